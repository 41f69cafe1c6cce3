#include "report/causes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "opt/regions/search_blocks.hpp"
#include "report/alignment.hpp"
#include "report/study.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

using store::Role;

/// What the passes mend that change the control flow. The instructions that they remove say little.
constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kTitlesByPass{{
    {"thread-jumps", "a jump leads to another, or to a test whose outcome is known"},
    {"merge-blocks", "needless jump between two blocks"},
    {"hoist-common", "both arms of a branch start with the same code"},
    {"if-convert", "a branch could be conditional instructions"},
    {"speculate", "one arm of a branch could run on both ways"},
    {"reorder-blocks", "the blocks could be in a better order"},
    {"hoist-invariants", "a loop repeats work that does not change"},
    {"merge-tails", "two paths end in the same code"},
    {"duplicate-tails", "a jump costs more than the code that it leads to"},
    {"unroll-loops", "a loop could be unrolled"},
    {"hide-stalls", "another order would avoid a stall"},
}};

constexpr std::string_view kNeedlessArithmetic = "arithmetic whose work is not needed";

struct Kind {
  std::string_view title;
  bool is_peephole = false;  ///< Whether it takes the instructions to tell one such cause from another.
  bool is_arithmetic = false;
};

/// The first of these that fits.
Kind kind_of(const store::Gain& gain) {
  using enum Role;
  const auto fewer = [&](Role role) {
    return std::ranges::count(gain.removed, role, &store::Line::role) -
           std::ranges::count(gain.added, role, &store::Line::role);
  };
  if (fewer(Divide) > 0) return {.title = "a division needs no divider"};
  if (fewer(Stack) > 0) return {.title = "needless saves, spills or stack frame"};
  if (fewer(Jump) > 0) return {.title = "needless branch or jump"};
  if (fewer(Nothing) > 0) return {.title = "empty delay slot or needless nop"};
  if (fewer(Multiply) < 0) return {.title = "a multiplication would be cheaper"};
  if (fewer(Multiply) > 0) return {.title = "a multiplication costs more than its alternative"};
  if (fewer(Memory) > 0) return {.title = "needless load or store"};
  if (fewer(Constant) > 0) return {.title = "a constant is built that is not needed", .is_peephole = true};
  if (fewer(Compare) > 0) return {.title = "needless comparison", .is_peephole = true};
  if (fewer(Compute) > 0 && gain.added.empty()) return {.title = kNeedlessArithmetic, .is_peephole = true};
  if (fewer(Compute) > 0) return {.title = "shorter arithmetic exists", .is_peephole = true, .is_arithmetic = true};
  if (fewer(Copy) > 0) return {.title = "needless register copy"};
  if (gain.removed.empty() && gain.added.empty()) return {.title = "a better order or better registers exist"};
  return {.title = "other instructions are cheaper", .is_peephole = true, .is_arithmetic = true};
}

/// Each mnemonic once. `beq` and `bne` are both "branch", so that they make one cause, and copies do not count.
std::string pattern_of(const std::vector<store::Line>& lines) {
  static const std::map<Role, std::string_view> classes{
      {Role::Jump, "branch"}, {Role::Constant, "constant"}, {Role::Memory, "access"}, {Role::Stack, "access"}};
  std::set<std::string_view> words;
  for (const store::Line& line : lines) {
    if (line.role != Role::Copy)
      words.insert(classes.contains(line.role) ? classes.at(line.role) : mnemonic_in(line.text));
  }
  return fmt::to_string(fmt::join(words, " "));
}

struct Edit {
  const store::Line* line = nullptr;
  bool is_added = false;
  size_t place = 0;  ///< How many unchanged lines come before it.
};

/// The instructions that were added or removed. One that only moved is neither.
std::vector<Edit> edits_between(const store::Code& old_code, const store::Code& new_code) {
  std::vector<Edit> edits;
  size_t old_at = 0;
  size_t new_at = 0;
  size_t place = 0;
  for (const char step : align(old_code, new_code)) {
    const store::Line& line = step == '+' ? new_code.lines[new_at] : old_code.lines[old_at];
    old_at += step == '+' ? 0 : 1;
    new_at += step == '-' ? 0 : 1;
    place += step == '=' ? 1 : 0;
    if (step == '=' || line.bytes == 0) continue;
    const auto twin = std::ranges::find_if(edits.rbegin(), edits.rend(), [&](const Edit& edit) {
      return edit.is_added != (step == '+') && mnemonic_in(edit.line->text) == mnemonic_in(line.text);
    });
    if (twin == edits.rend()) {
      edits.push_back({.line = &line, .is_added = step == '+', .place = place});
    } else {
      edits.erase(std::next(twin).base());
    }
  }
  return edits;
}

void absorb(store::Gain& gain, const store::Gain& other) {
  std::ranges::copy(other.removed, std::back_inserter(gain.removed));
  std::ranges::copy(other.added, std::back_inserter(gain.added));
  gain.saving += other.saving;
}

}  // namespace

Cause cause_of(const store::Gain& gain) {
  const auto* const by_pass =
      std::ranges::find(kTitlesByPass, gain.pass, &std::pair<std::string_view, std::string_view>::first);
  if (by_pass != kTitlesByPass.end()) return {.title = std::string(by_pass->second), .pass = gain.pass};
  const Kind kind = kind_of(gain);
  const bool is_search = contains(opt::kSearchNames, gain.pass);
  Cause cause{.title = std::string(kind.title), .pass = is_search ? std::string(Cause::kSearch) : gain.pass};
  if (kind.is_peephole && (is_search || gain.pass.empty())) cause.pattern = pattern_of(gain.removed);
  // The other passes find no new arithmetic, so whatever of it they remove has one cause.
  if (!is_search && !gain.pass.empty() && kind.is_arithmetic) cause.title = kNeedlessArithmetic;
  return cause;
}

std::vector<store::Gain> gains_by_listings(const store::Function& function, std::string_view goal) {
  constexpr size_t kFarApart = 3;
  std::vector<store::Gain> near;
  size_t last = 0;
  for (const Edit& edit : edits_between(function.original, function.best)) {
    if (near.empty() || edit.place >= last + kFarApart) near.emplace_back();
    last = edit.place;
    const store::Code alone{
        .cycles = std::max(1.0, 1.0 * edit.line->cycles), .bytes = edit.line->bytes, .instructions = 1};
    (edit.is_added ? near.back().added : near.back().removed).push_back(*edit.line);
    near.back().saving += (edit.is_added ? -1 : 1) * cost_by(goal, alone, false);
  }
  // What saves nothing is merged with its neighbour.
  std::vector<store::Gain> gains(1);
  for (const store::Gain& gain : near) {
    if (gains.back().saving > 0) gains.emplace_back();
    absorb(gains.back(), gain);
  }
  for (; gains.size() > 1 && gains.back().saving <= 0; gains.pop_back()) absorb(gains[gains.size() - 2], gains.back());
  if (gains[0].saving <= 0) gains[0].saving = 1;
  return gains;
}

}  // namespace whittle::report

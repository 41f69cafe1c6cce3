#include "sim/profile.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "support/text.hpp"

namespace whittle::sim {
namespace {

constexpr int kProfileFormat = 1;
constexpr std::string_view kProfileHeading = "whittle profile ";

/// A function's steps against the lines of a profile.
struct Pairing {
  std::vector<const Profile::Line*> lines;  ///< For each step, if it has one.
  size_t alike = 0;                         ///< How many have the same mnemonic.
};

bool is_like(const code::Step& step, const Profile::Line& line) {
  return step.instruction.form->mnemonic == line.mnemonic;
}

/// What it is worth to pair a step with a line. Counts change only at jumps, so those matter most.
int likeness(const code::Step& step, const Profile::Line& line) {
  constexpr int kImpossible = -1;
  const bool may_jump = bool{step.effect->target};
  if (line.count.taken > 0 && !may_jump) return kImpossible;
  return (is_like(step, line) ? 2 : 1) * (may_jump ? 3 : 1);
}

/// The pairing in order that is worth most. It looks only so far off the diagonal, which keeps it linear.
Pairing pair_up(const std::vector<code::Step>& steps, const std::vector<Profile::Line>& lines) {
  constexpr size_t kMostDrift = 512;
  const auto first = [&](size_t step) { return step - std::min(step, kMostDrift); };
  // The worth of the steps from one on, with the lines from one on.
  std::vector<std::vector<int>> table(steps.size() + 1);
  const auto worth = [&](size_t step, size_t line) {
    return line >= first(step) && line - first(step) < table[step].size() ? table[step][line - first(step)] : 0;
  };
  const auto paired = [&](size_t step, size_t line) {
    return likeness(steps[step], lines[line]) + worth(step + 1, line + 1);
  };
  for (size_t step = steps.size(); step-- > 0;) {
    const size_t end = std::max(first(step), std::min(lines.size(), step + kMostDrift));
    table[step].resize(end - first(step));
    for (size_t line = end; line-- > first(step);)
      table[step][line - first(step)] = std::max({paired(step, line), worth(step + 1, line), worth(step, line + 1)});
  }
  Pairing pairing{.lines = std::vector<const Profile::Line*>(steps.size())};
  for (size_t step = 0, line = 0; step < steps.size() && line < lines.size();) {
    if (worth(step, line) == paired(step, line)) {
      pairing.alike += is_like(steps[step], lines[line]) ? 1 : 0;
      pairing.lines[step++] = &lines[line++];
    } else {
      ++(worth(step, line) == worth(step + 1, line) ? step : line);
    }
  }
  return pairing;
}

}  // namespace

Profile Profile::parse(const std::string& file, std::string_view text) {
  const std::vector<std::string> rows = absl::StrSplit(std::string(without_byte_order_mark(text)), '\n');
  int format = 0;
  if (!rows[0].starts_with(kProfileHeading) || !absl::SimpleAtoi(rows[0].substr(kProfileHeading.size()), &format))
    fail("{}: not a profile; 'whittle run --profile' writes one", file);
  if (format != kProfileFormat) fail("{}: a profile of format {}; this whittle reads {}", file, format, kProfileFormat);
  Profile profile;
  Function* function = nullptr;
  for (size_t row = 1; row < rows.size(); ++row) {
    const std::vector<std::string> words = split(rows[row], " \t\r");
    if (words.empty()) continue;
    Line line{.mnemonic = words[0], .count = {}};
    if (Function next; words.size() == 4 && words[0] == "function" && absl::SimpleAtoi(words[3], &next.cycles)) {
      function = &profile.functions.emplace(words[1], next)->second;
    } else if (function != nullptr && words.size() == 3 && absl::SimpleAtoi(words[1], &line.count.runs) &&
               absl::SimpleAtoi(words[2], &line.count.taken) && line.count.taken <= line.count.runs) {
      function->lines.push_back(std::move(line));
    } else {
      fail_at({.file = file, .line = static_cast<int>(row + 1)},
              "expected 'function NAME cycles N', or below that 'MNEMONIC RUNS TAKEN'");
    }
  }
  return profile;
}

std::string Profile::text() const {
  std::string text = fmt::format("{}{}\n", kProfileHeading, kProfileFormat);
  for (const auto& [name, function] : functions) {
    if (std::ranges::any_of(name, is_space)) continue;
    text += fmt::format("function {} cycles {}\n", name, function.cycles);
    for (const Line& line : function.lines)
      text += fmt::format("  {} {} {}\n", line.mnemonic, line.count.runs, line.count.taken);
  }
  return text;
}

std::optional<std::vector<Profile::Count>> Profile::counts_of(const code::Function& function) const {
  Pairing best;
  // Several files may have a static function of one name.
  for (auto [named, end] = functions.equal_range(function.name); named != end; ++named) {
    if (Pairing pairing = pair_up(function.steps, named->second.lines); pairing.alike > best.alike)
      best = std::move(pairing);
  }
  if (3 * best.alike <= 2 * function.steps.size()) return std::nullopt;
  std::vector<Count> counts;
  Count previous;
  for (const Line* line : best.lines) {
    previous = line == nullptr ? Count{.runs = previous.runs - previous.taken} : line->count;
    counts.push_back(previous);
  }
  return counts;
}

}  // namespace whittle::sim

#include "sim/profile.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "support/text.hpp"

namespace whittle::sim {
namespace {

constexpr int kProfileFormat = 1;
constexpr std::string_view kProfileHeading = "whittle profile ";

/// An alignment of a function's instructions with the lines of a profile.
struct Pairing {
  std::vector<const Profile::Line*> lines;  ///< For each instruction, if it has one.
  size_t alike = 0;                         ///< How many have the same mnemonic.
};

bool is_like(const ir::Instruction& insn, const Profile::Line& line) {
  return insn.instruction.form->mnemonic == line.mnemonic;
}

/// The score for aligning an instruction with a line. Counts change only at jumps, so those matter most.
int likeness(const ir::Instruction& insn, const Profile::Line& line) {
  constexpr int kImpossible = -1;
  const bool may_jump = bool{insn.effect->target};
  if (line.count.taken > 0 && !may_jump) return kImpossible;
  return (is_like(insn, line) ? 2 : 1) * (may_jump ? 3 : 1);
}

/// The best-scoring sequence alignment. It searches only a band around the diagonal, which keeps it linear.
Pairing pair_up(const std::vector<ir::Instruction>& insns, const std::vector<Profile::Line>& lines) {
  constexpr size_t kMostDrift = 512;
  const auto first = [&](size_t insn) { return insn - std::min(insn, kMostDrift); };
  // The best score for each suffix of the instructions against each suffix of the lines.
  std::vector<std::vector<int>> table(insns.size() + 1);
  const auto worth = [&](size_t insn, size_t line) {
    return line >= first(insn) && line - first(insn) < table[insn].size() ? table[insn][line - first(insn)] : 0;
  };
  const auto paired = [&](size_t insn, size_t line) {
    return likeness(insns[insn], lines[line]) + worth(insn + 1, line + 1);
  };
  for (size_t insn = insns.size(); insn-- > 0;) {
    const size_t end = std::max(first(insn), std::min(lines.size(), insn + kMostDrift));
    table[insn].resize(end - first(insn));
    for (size_t line = end; line-- > first(insn);)
      table[insn][line - first(insn)] = std::max({paired(insn, line), worth(insn + 1, line), worth(insn, line + 1)});
  }
  Pairing pairing{.lines = std::vector<const Profile::Line*>(insns.size())};
  for (size_t insn = 0, line = 0; insn < insns.size() && line < lines.size();) {
    if (worth(insn, line) == paired(insn, line)) {
      pairing.alike += is_like(insns[insn], lines[line]) ? 1 : 0;
      pairing.lines[insn++] = &lines[line++];
    } else {
      ++(worth(insn, line) == worth(insn + 1, line) ? insn : line);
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

std::optional<std::vector<Profile::Count>> Profile::counts_of(const ir::Function& function) const {
  Pairing best;
  // Several files may have a static function of one name.
  for (auto [named, end] = functions.equal_range(function.name); named != end; ++named) {
    if (Pairing pairing = pair_up(function.insns, named->second.lines); pairing.alike > best.alike)
      best = std::move(pairing);
  }
  if (3 * best.alike <= 2 * function.insns.size()) return std::nullopt;
  std::vector<Count> counts;
  Count previous;
  for (const Line* line : best.lines) {
    previous = line == nullptr ? Count{.runs = previous.runs - previous.taken} : line->count;
    counts.push_back(previous);
  }
  return counts;
}

}  // namespace whittle::sim

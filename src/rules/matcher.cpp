#include "rules/matcher.hpp"

#include "rules/binding.hpp"

namespace whittle::rules {
namespace {

bool reaches(const isa::Instruction& branch, Bits distance) {
  const Bits middle = term::sign_bit(branch.form->isa->word);
  ir::Instruction placed(branch, 0);
  return ir::fit_to_label(placed, middle, middle + distance);
}

}  // namespace

std::array<int, 3> Saving::rank(sim::Goal goal) const {
  if (goal == sim::Goal::Speed) return {cycles, bytes, instructions};
  return goal == sim::Goal::Size ? std::array{bytes, cycles, instructions} : std::array{instructions, cycles, bytes};
}

Saving saving_of(const sim::Model& model, std::span<const isa::Instruction* const> before,
                 std::span<const isa::Instruction> after) {
  Saving saving;
  const auto count = [&](const isa::Instruction& instruction, int sign) {
    saving.bytes += sign * static_cast<int>(instruction.bytes());
    saving.cycles += sign * static_cast<int>(model.timing(*instruction.form).issue.facts().max);
    saving.instructions += sign;
  };
  for (const isa::Instruction* instruction : before) count(*instruction, 1);
  for (const isa::Instruction& instruction : after) count(instruction, -1);
  return saving;
}

void Matcher::add(const Rule& rule) {
  size_t node = 0;
  for (const Line& line : rule.match) {
    node = nodes_[node].next.try_emplace(line.form, nodes_.size()).first->second;
    if (node == nodes_.size()) nodes_.emplace_back();
  }
  nodes_[node].rules.push_back(&rule);
}

void Matcher::extend(const Block& block, size_t node, std::vector<size_t>& insns, std::vector<Match>& found) const {
  const size_t end = insns.empty() ? block.insns.size() : std::min(block.insns.size(), insns[0] + kWidestWindow);
  for (size_t insn = insns.empty() ? 0 : insns.back() + 1; insn < end; ++insn) {
    const auto next = nodes_[node].next.find(block.insns[insn].instruction.form);
    if (next == nodes_[node].next.end() || (block.insns[insn].effect->written & block.fixed).any()) continue;
    insns.push_back(insn);
    if (!nodes_[next->second].rules.empty()) try_rules(block, nodes_[next->second], insns, found);
    extend(block, next->second, insns, found);
    insns.pop_back();
  }
}

void Matcher::try_rules(const Block& block, const Node& node, const std::vector<size_t>& insns,
                        std::vector<Match>& found) const {
  absl::InlinedVector<const isa::Instruction*, kMostLines> old;
  for (const size_t insn : insns) old.push_back(&block.insns[insn].instruction);
  std::optional<std::vector<Window>> windows;
  for (const Rule* rule : node.rules) {
    if (!is_instance(*rule, old)) continue;
    if (!windows) windows = windows_of(block, insns);
    for (const Window& window : *windows) {
      const std::optional<Binding> binding = rules::bind(*rule, old, ~window.live, model_.target().abi.scratch);
      std::optional<std::vector<isa::Instruction>> code =
          binding ? instantiate(*rule, rule->replace, *binding) : std::nullopt;
      if (!code || (rule->has_branch() && block.distance && !reaches(code->back(), *block.distance))) continue;
      // A label that is out of a short branch's reach stays so.
      if (rule->has_branch() && old.back()->short_form == nullptr && isa::short_form_of(*old.back()) != nullptr)
        code->back().short_form = nullptr;
      const Saving saving = saving_of(model_, old, *code);
      if (saving.is_gain(goal_))
        found.push_back({.rule = rule, .window = window, .code = *std::move(code), .saving = saving});
      break;
    }
  }
}

std::vector<Match> Matcher::matches(const Block& block) const {
  std::vector<Match> found;
  std::vector<size_t> insns;
  extend(block, 0, insns, found);
  std::ranges::stable_sort(found, std::greater(), [&](const Match& match) { return match.saving.rank(goal_); });
  return found;
}

std::vector<Match> Matcher::choose(const Block& block) const {
  std::vector<Match> chosen;
  for (Match& match : matches(block)) {
    const auto overlaps = [&](const Match& other) {
      return other.window.insns.front() <= match.window.insns.back() &&
             match.window.insns.front() <= other.window.insns.back();
    };
    if (std::ranges::none_of(chosen, overlaps)) chosen.push_back(std::move(match));
  }
  return chosen;
}

}  // namespace whittle::rules

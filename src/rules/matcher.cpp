#include "rules/matcher.hpp"

#include "rules/binding.hpp"

namespace whittle::rules {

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

void Matcher::extend(const Block& block, size_t node, std::vector<size_t>& steps, std::vector<Match>& found) const {
  const size_t end = steps.empty() ? block.steps.size() : std::min(block.steps.size(), steps[0] + kWidestWindow);
  for (size_t step = steps.empty() ? 0 : steps.back() + 1; step < end; ++step) {
    const auto next = nodes_[node].next.find(block.steps[step].instruction.form);
    if (next == nodes_[node].next.end() || (block.steps[step].effect->written & block.fixed).any()) continue;
    steps.push_back(step);
    if (!nodes_[next->second].rules.empty()) try_rules(block, nodes_[next->second], steps, found);
    extend(block, next->second, steps, found);
    steps.pop_back();
  }
}

void Matcher::try_rules(const Block& block, const Node& node, const std::vector<size_t>& steps,
                        std::vector<Match>& found) const {
  absl::InlinedVector<const isa::Instruction*, kMostLines> old;
  for (const size_t step : steps) old.push_back(&block.steps[step].instruction);
  std::optional<std::vector<Window>> windows;
  for (const Rule* rule : node.rules) {
    if (!is_instance(*rule, old)) continue;
    if (!windows) windows = windows_of(block, steps);
    for (const Window& window : *windows) {
      const std::optional<Binding> binding = rules::bind(*rule, old, ~window.live, model_.target().abi.scratch);
      std::optional<std::vector<isa::Instruction>> code =
          binding ? instantiate(*rule, rule->replace, *binding) : std::nullopt;
      if (!code) continue;
      // A label that is out of a short branch's reach stays so.
      if (rule->has_branch() && old.back()->brief == nullptr && isa::short_form_of(*old.back()) != nullptr)
        code->back().brief = nullptr;
      const Saving saving = saving_of(model_, old, *code);
      if (saving.is_gain(goal_))
        found.push_back({.rule = rule, .window = window, .code = *std::move(code), .saving = saving});
      break;
    }
  }
}

std::vector<Match> Matcher::matches(const Block& block) const {
  std::vector<Match> found;
  std::vector<size_t> steps;
  extend(block, 0, steps, found);
  std::ranges::stable_sort(found, std::greater(), [&](const Match& match) { return match.saving.rank(goal_); });
  return found;
}

std::vector<Match> Matcher::choose(const Block& block) const {
  std::vector<Match> chosen;
  for (Match& match : matches(block)) {
    const auto overlaps = [&](const Match& other) {
      return other.window.steps.front() <= match.window.steps.back() &&
             match.window.steps.front() <= other.window.steps.back();
    };
    if (std::ranges::none_of(chosen, overlaps)) chosen.push_back(std::move(match));
  }
  return chosen;
}

}  // namespace whittle::rules

#pragma once

#include "rules/block.hpp"
#include "rules/rule.hpp"
#include "sim/cost.hpp"

namespace whittle::rules {

/// What new code saves on old. Cycles are those for which the instructions hold the pipeline at their slowest.
struct Saving {
  int bytes = 0;
  int cycles = 0;
  int instructions = 0;

  /// Higher is better. The goal comes first, and ties go to the other measures.
  std::array<int, 3> rank(sim::Goal goal) const;
  bool is_gain(sim::Goal goal) const { return rank(goal) > std::array<int, 3>{}; }
};

Saving saving_of(const sim::Model& model, std::span<const isa::Instruction* const> before,
                 std::span<const isa::Instruction> after);

struct Match {
  const Rule* rule = nullptr;
  Window window;
  std::vector<isa::Instruction> code;  ///< What takes the place of the window's instructions.
  Saving saving;
};

/// Finds where rules gain.
class Matcher {
 public:
  /// The model and the rules must outlive it.
  Matcher(const sim::Model& model, sim::Goal goal) : model_(model), goal_(goal) {}
  void add(const Rule& rule);
  bool has_rules() const { return nodes_.size() > 1; }

  /// Every match that gains, the best first.
  std::vector<Match> matches(const Block& block) const;
  /// The best matches that can all be applied together.
  std::vector<Match> choose(const Block& block) const;

 private:
  /// A node of a trie, keyed by the forms of a rule's match.
  struct Node {
    absl::flat_hash_map<const isa::Form*, size_t> next;
    std::vector<const Rule*> rules;
  };

  void extend(const Block& block, size_t node, std::vector<size_t>& insns, std::vector<Match>& found) const;
  void try_rules(const Block& block, const Node& node, const std::vector<size_t>& insns,
                 std::vector<Match>& found) const;

  const sim::Model& model_;
  sim::Goal goal_;
  std::vector<Node> nodes_{1};
};

}  // namespace whittle::rules

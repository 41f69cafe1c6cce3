#pragma once

#include "ir/blocks.hpp"

namespace whittle::opt {

/// A figure under three assumptions about branches. Without a profile, a change must not lose under any of them.
struct Scenarios {
  static constexpr size_t kCount = 3;
  /// Each branch goes by its probability; mostly its likelier way; mostly the other. Those that leave loops always go
  /// by their probability.
  std::array<double, kCount> values{};

  static Scenarios all(double value) { return {{value, value, value}}; }
  double expected() const { return values[0]; }
  Scenarios& operator+=(const Scenarios& more) {
    for (size_t i = 0; i < kCount; ++i) values.at(i) += more.values.at(i);
    return *this;
  }
  friend Scenarios operator*(Scenarios a, const Scenarios& b) {
    for (size_t i = 0; i < kCount; ++i) a.values.at(i) *= b.values.at(i);
    return a;
  }
  friend Scenarios operator-(Scenarios a, const Scenarios& b) { return a += b * all(-1); }
  bool operator==(const Scenarios&) const = default;
};

/// How often each block runs in one call of its function.
class BlockFrequencies {
 public:
  /// By how much the frequencies of some blocks change.
  using Difference = absl::btree_map<ir::BlockId, Scenarios>;

  BlockFrequencies(const ir::BlockGraph& graph, const FlowGraph<ir::BlockId>& flow);

  const Scenarios& operator[](ir::BlockId id) const { return runs_[id]; }
  /// How likely the jump that ends a block is to be taken. That of a goto counts as not taken.
  Scenarios taken(const ir::Terminator& end) const;
  /// How often control goes from one block to another.
  double on_edge(ir::BlockId from, ir::BlockId to) const;

  /// What a change, which the graph has just had, does. It follows the flow that has moved until that comes together
  /// again, or for a few hundred blocks.
  Difference difference_by(const ir::Change& change) const;
  void add(const Difference& difference);

 private:
  using Edges = absl::InlinedVector<std::pair<ir::BlockId, Scenarios>, 2>;
  Edges edges_of(const ir::Terminator& end) const;

  const ir::BlockGraph& graph_;
  const FlowGraph<ir::BlockId>& flow_;
  bool has_loop_;
  ir::PerBlock<Scenarios> runs_;
};

}  // namespace whittle::opt

#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace whittle {

/// The graph algorithms that all analyses of control flow share: reverse post-order, natural loops, and the worklist
/// solver for data-flow equations. `Id` numbers the nodes from zero, and node zero is the entry.
template <typename Id>
class FlowGraph {
 public:
  using Edges = absl::InlinedVector<Id, 2>;

  struct Loop {
    Id head{};
    std::set<Id> body;            ///< The head is among them.
    bool has_side_entry = false;  ///< Whether control can enter the body without passing the head.
  };

  FlowGraph() = default;
  /// `successors_of(id)` gives a range of nodes. It is asked only about those that can be reached.
  template <typename Successors>
  FlowGraph(size_t count, Successors successors_of) : vertices_(count) {
    std::vector<std::pair<Id, size_t>> stack;  // Each node, with the number of its successors that have been tried.
    uint32_t visits = 0;
    const auto open = [&](Id id) {
      const auto& successors = successors_of(id);
      at(id).successors.assign(successors.begin(), successors.end());
      at(id).first_visit = ++visits;
      stack.emplace_back(id, 0);
    };
    if (count > 0) open(Id{});
    while (!stack.empty()) {
      const auto [id, tried] = stack.back();
      if (tried == at(id).successors.size()) {
        at(id).last_visit = visits;
        order_.push_back(id);
        stack.pop_back();
        continue;
      }
      ++stack.back().second;
      if (const Id next = at(id).successors[tried]; !is_reached(next)) open(next);
    }
    std::ranges::reverse(order_);
    for (uint32_t rank = 0; rank < order_.size(); ++rank) at(order_[rank]).rank = rank;
    for (const Id id : order_) {
      for (const Id next : at(id).successors) {
        at(next).predecessors.push_back(id);
        has_loop_ = has_loop_ || goes_back(id, next);
      }
    }
  }

  /// The nodes that can be reached, in reverse post-order: only an edge that closes a loop leads to an earlier one.
  const std::vector<Id>& order() const { return order_; }
  /// The place of a node in `order()`.
  size_t rank(Id id) const { return at(id).rank; }
  bool is_reached(Id id) const { return static_cast<size_t>(id) < vertices_.size() && at(id).first_visit != 0; }
  const Edges& predecessors(Id id) const { return at(id).predecessors; }
  bool goes_back(Id from, Id to) const { return is_reached(to) && rank(to) <= rank(from); }
  bool has_loop() const { return has_loop_; }

  /// Outer loops come before the loops within them.
  std::vector<Loop> loops() const {
    std::vector<Loop> all;
    for (const Id head : has_loop_ ? std::span(order_) : std::span<const Id>()) {
      std::vector<Id> pending;
      std::ranges::copy_if(predecessors(head), std::back_inserter(pending), [&](Id id) { return goes_back(id, head); });
      if (pending.empty()) continue;
      Loop& loop = all.emplace_back(Loop{.head = head, .body = {head}});
      while (!pending.empty()) {
        const Id id = pending.back();
        pending.pop_back();
        if (at(id).first_visit < at(head).first_visit || at(id).first_visit > at(head).last_visit) {
          loop.has_side_entry = true;
        } else if (loop.body.insert(id).second) {
          pending.insert(pending.end(), predecessors(id).begin(), predecessors(id).end());
        }
      }
    }
    return all;
  }

  /// Calls `update` on each node, and again whenever it has returned true for one of the node's predecessors.
  template <typename Update>
  void solve_forward(Update update) const {
    solve(order_, &Vertex::successors, update);
  }
  /// The same against the edges, as for liveness.
  template <typename Update>
  void solve_backward(Update update) const {
    solve(std::views::reverse(order_), &Vertex::predecessors, update);
  }

 private:
  struct Vertex {
    Edges successors;
    Edges predecessors;
    uint32_t rank = 0;
    /// The depth-first search numbers the nodes from one. Those below this node have the numbers in this range.
    uint32_t first_visit = 0;
    uint32_t last_visit = 0;
  };

  Vertex& at(Id id) { return vertices_[static_cast<size_t>(id)]; }
  const Vertex& at(Id id) const { return vertices_[static_cast<size_t>(id)]; }

  template <typename Order, typename Update>
  void solve(const Order& order, Edges Vertex::* dependants, Update& update) const {
    std::vector<bool> is_pending(order_.size(), true);
    for (size_t pending = order_.size(); pending > 0;) {
      for (const Id id : order) {
        if (!is_pending[rank(id)]) continue;
        is_pending[rank(id)] = false;
        --pending;
        if (!update(id)) continue;
        for (const Id other : at(id).*dependants) {
          pending += is_pending[rank(other)] ? 0 : 1;
          is_pending[rank(other)] = true;
        }
      }
    }
  }

  std::vector<Vertex> vertices_;
  std::vector<Id> order_;
  bool has_loop_ = false;
};

}  // namespace whittle

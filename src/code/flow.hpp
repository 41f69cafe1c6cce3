#pragma once

#include <optional>
#include <vector>

#include "code/function.hpp"

namespace whittle::code {

/// Where an instruction sends control when it jumps.
enum class Transfer : uint8_t {
  None,
  Branch,  ///< To a label of the function.
  Call,
  Return,
  Exit,  ///< Elsewhere: a tail call, or a jump through a register.
};

/// An instruction together with its delay slot, if it has one. Nodes are numbered by their first step.
struct Node {
  Transfer transfer = Transfer::None;
  size_t size = 1;               ///< Its steps.
  std::optional<size_t> target;  ///< For a branch.
  /// Where control goes if it does not jump, or when a call returns. One past the last step is off the function's end.
  std::optional<size_t> next;
  std::string callee;  ///< The symbol that a call or an exit names, if it names one.
  int window = 0;      ///< For a call, how many registers further up the callee's window starts.

  std::vector<size_t> successors() const;
  bool names_function() const;
};

/// Whether `address` is the one in the link register. It may also depend on roughly where the code lies.
bool is_made_from_link(const Term& address, const isa::Abi& abi, const isa::Isa& isa);

/// A node that control can come back to, and the nodes on the ways back.
struct Loop {
  size_t head = 0;
  std::set<size_t> body;  ///< The head is among them.
};

/// The control-flow graph of the steps that can be reached. Building one throws `Unsupported` for a function with an
/// obstacle, or whose control flow is not understood.
class Flow {
 public:
  Flow(const Function& function, const isa::Target& target);

  const Node& operator[](size_t step) const { return nodes_[step]; }
  /// The nodes that can be reached, each before its successors but for the heads of loops that it is in.
  const std::vector<size_t>& order() const { return order_; }
  bool goes_back(size_t from, size_t to) const { return back_edges_.contains({from, to}); }
  bool has_loop() const { return !back_edges_.empty(); }
  /// In the order of their heads, so outer ones first. Throws `Unsupported` if one can be entered past its head.
  std::vector<Loop> loops() const;
  /// The ranges of steps, first and one past the last, that are entered only at the top and jump only at the bottom.
  std::vector<std::pair<size_t, size_t>> blocks() const;

 private:
  void find_returns(const Function& function, const isa::Abi& abi);

  std::vector<Node> nodes_;
  std::vector<size_t> order_;
  std::set<std::pair<size_t, size_t>> back_edges_;
};

}  // namespace whittle::code

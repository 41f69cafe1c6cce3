#pragma once

#include <optional>
#include <vector>

#include "ir/function.hpp"
#include "support/flow_graph.hpp"

namespace whittle::analysis {

using ir::Function;
using ir::Instruction;
using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// Where an instruction sends control when it jumps.
enum class Transfer : uint8_t {
  None,
  Branch,  ///< To a label of the function.
  Table,   ///< To one of several labels of the function, by an address that it computes.
  Call,
  Return,
  Exit,  ///< Elsewhere: a tail call, or a jump through a register.
};

/// One of the places that a jump through a table may go to.
struct Case {
  std::string label;
  size_t insn = 0;
};

/// An instruction together with its delay slot, if it has one. Nodes are numbered by their first instruction.
struct Node {
  Transfer transfer = Transfer::None;
  size_t size = 1;               ///< Its number of instructions.
  std::optional<size_t> target;  ///< For a branch.
  /// Where control goes if it does not jump, or when a call returns, if it does. One past the last instruction is off
  /// the function's end.
  std::optional<size_t> next;
  std::string callee;  ///< The symbol that a call or an exit names, if it names one.
  int window = 0;      ///< For a call, how many registers further up the callee's window starts.

  std::vector<Case> cases;        ///< For a table, in the order of their labels.
  std::string table;              ///< Identifies the table's contents, so that different tables compare unequal.
  bool may_leave = false;         ///< Whether a jump with cases might be an exit instead.
  std::optional<size_t> landing;  ///< For a call, where an exception from it arrives.

  FlowGraph<size_t>::Edges successors() const;
  bool names_function() const;
};

/// A node that describes only the callee of a call instruction.
Node call_node(const Instruction& call, const isa::Abi& abi);

/// Whether `address` is the one in the link register. It may also depend on roughly where the code lies.
bool is_made_from_link(const Term& address, const isa::Abi& abi, const isa::Isa& isa);

using Loop = FlowGraph<size_t>::Loop;

/// The control-flow graph of the instructions that can be reached. Building one throws `Unsupported` for a function
/// with an obstacle, or whose control flow is not understood.
class Cfg : public FlowGraph<size_t> {
 public:
  Cfg(const Function& function, const isa::Target& target);

  const Node& operator[](size_t insn) const { return nodes_[insn]; }
  /// The basic blocks, as half-open ranges of instructions.
  std::vector<std::pair<size_t, size_t>> blocks() const;

 private:
  void check_far_jumps(const Function& function, isa::Reg link) const;

  std::vector<Node> nodes_;
};

}  // namespace whittle::analysis

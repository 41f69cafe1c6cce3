#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/function.hpp"
#include "ir/instr_info.hpp"
#include "term/walk.hpp"

namespace whittle::opt {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// Straight-line code as dataflow: instructions read and make values, and registers are yet to be chosen.
///
/// The first values are those of the registers on entry, so that a register's index is that of its value.
class Dag {
 public:
  using ValueId = size_t;
  static constexpr ValueId kNone = SIZE_MAX;

  struct Value {
    Term term;
    Reg file = 0;
    std::optional<Reg> was_in{};  ///< The register that the original code kept it in.
    bool must_stay = false;       ///< Whether it must be in that register again.
  };

  struct Node {
    isa::Instruction instruction;  ///< The registers at its ports mean nothing, unless no value goes there.
    /// Port by port. A branch around some nodes writes one value more, which those read.
    std::vector<ValueId> reads;
    std::vector<ValueId> writes;
    /// Whether it does more than make values. Pinned nodes are all kept, in their order.
    bool is_pinned = false;
    std::vector<isa::Access> accesses{};  ///< Over the terms of values. The load of a literal is none.
    Term jumps{};

    const std::vector<isa::Port>& ports() const { return instruction.form->meaning().ports; }
    bool is_test() const { return writes.size() > ports().size(); }
    bool is_guarded() const { return reads.size() > ports().size(); }
  };

  /// No code of `function` yet, with `entry` in the registers. `reserved` ones may hold nothing but their own values.
  Dag(const ir::InstrInfo& instr_info, const isa::Abi& abi, const ir::Function& function,
      const std::vector<Term>& entry, const RegSet& reserved);

  /// Appends code, of which the last may be a jump. Copies between registers leave no node.
  void append(std::span<const ir::Instruction> insns);
  /// Makes the registers in `live` hold, at the end, what the code so far has left in them.
  void keep(const RegSet& live);

  /// For each value of code that was appended, the bits that anything depends on.
  std::vector<Bits> demanded() const;

  /// A node that is not yet among `nodes`, with new values for what it writes. `reads` is given port by port, and
  /// loses what its immediates make idle.
  Node make_node(isa::Instruction instruction, std::vector<ValueId> reads);
  /// Such a node that copies a value to one of the registers `to`, if the target has a way to.
  std::optional<Node> make_copy(ValueId value, const RegSet& to);
  /// Such nodes for lines that read no register before they write it, but `from`, which holds `value`.
  std::vector<Node> make_lines(const std::vector<isa::Instruction>& lines, Reg from, ValueId value);
  ValueId add_value(Term term, Reg file);
  /// The last value of a register file that a node writes.
  ValueId written(const Node& node, Reg file) const;
  /// Whether all that a node writes is known, as for the load of a literal.
  bool is_constant(const Node& node) const;
  void replace_uses(ValueId old_value, ValueId new_value);
  void remove_dead_nodes();

  bool is_entry(ValueId value) const { return value < isa->registers.size(); }
  bool is_wired(ValueId value) const { return is_entry(value) && isa->registers[value].value.is_const(); }

  const isa::Isa* isa;
  const ir::InstrInfo* info;
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::optional<Node> jump;
  std::vector<std::pair<Reg, ValueId>> exits;
  std::vector<Bits> exit_demands;  ///< By register, the bits that matter at the end. If it is empty, all do.
  std::vector<Reg> usable;         ///< The registers that values may be given, in order of preference.

 private:
  /// Tells `known` what the loads give.
  void add_accesses(Node& node, term::Substitution& with_immediates, term::Substitution& known) const;
  Node node_for(const ir::Instruction& insn);

  void note_copy(const isa::Effect& effect, const std::vector<ValueId>& before);

  std::shared_ptr<const ir::Literals> literals_;
  RegSet special_;  ///< The stack pointer and the reserved registers.
  std::vector<ValueId> contents_;
};

}  // namespace whittle::opt

#pragma once

#include <absl/container/flat_hash_map.h>

#include "ir/function.hpp"

namespace whittle::opt {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// How an instruction set says the few things that moving code about needs. All is found from what its forms do.
class InstrInfo {
 public:
  /// It offers no branch or conditional copy whose mnemonic is `withheld`.
  InstrInfo(const isa::Isa& isa, std::vector<std::string> withheld);

  /// Only a machine with delay slots needs to have one.
  const ir::Instruction& nop() const;
  /// The jump that always goes to a label nearby, and does nothing else.
  const std::optional<ir::Instruction>& jump() const { return jump_; }
  bool has_predicates() const { return has_predicates_; }

  /// The instruction that copies a register and changes none of `live` besides.
  std::optional<isa::Instruction> copy(Reg to, Reg from, const RegSet& live) const;
  /// The instruction that copies a register to or from one that it does not name, such as an accumulator.
  std::optional<isa::Instruction> transfer(Reg to, Reg from) const;
  /// The branch that jumps where this one does not.
  std::optional<ir::Instruction> inverse(const ir::Instruction& branch) const;
  /// The same branch with a slot that runs only if it is taken; or, if it has such a slot, with one that always runs.
  std::optional<ir::Instruction> with_other_slot(const ir::Instruction& branch) const;
  /// The instruction that does the same, and sets flags too.
  std::optional<ir::Instruction> setting_flags(const ir::Instruction& insn) const;
  /// The instruction that does what this one does where `condition` holds, and elsewhere nothing.
  std::optional<ir::Instruction> predicated(const ir::Instruction& insn, const Term& condition) const;

 private:
  using Twins = absl::flat_hash_map<const isa::Form*, const isa::Form*>;
  std::optional<ir::Instruction> twin_of(const ir::Instruction& branch, bool inverts, Twins& known) const;
  std::optional<ir::Instruction> conditional_copy(const ir::Instruction& insn, const Term& condition) const;

  const isa::Isa& isa_;
  std::vector<std::string> withheld_;
  mutable std::optional<ir::Instruction> nop_;
  std::optional<ir::Instruction> jump_;
  bool has_predicates_;
  mutable Twins inverses_;
  mutable Twins other_slots_;
  mutable term::TermMap<size_t> predicates_;  ///< The place of each condition among a form's predicated twins.
  mutable std::map<std::pair<Reg, Reg>, std::vector<ir::Instruction>> copies_;
  mutable std::optional<std::vector<const isa::Form*>> choosers_;
};

/// Those of the spec's ways to copy a register that take these two, as one instruction.
std::vector<isa::Instruction> moves_between(const isa::Isa& isa, Reg to, Reg from);

/// The register that an instruction copies and the one that it copies to, if it does no more than that and set flags.
std::optional<std::pair<Reg, Reg>> copied_by(const ir::Instruction& insn);

/// Whether an instruction changes nothing at all.
inline bool is_idle(const ir::Instruction& insn) {
  return insn.effect->written.none() && !insn.effect->touches_memory() && !insn.effect->transfers();
}

/// Whether two small terms agree on samples.
bool look_alike(const Term& a, const Term& b);

/// The instruction in its shortest form as an instruction that derives from `origin`, if it can be encoded.
std::optional<ir::Instruction> derived_from(const ir::Instruction& origin, isa::Instruction instruction);

}  // namespace whittle::opt

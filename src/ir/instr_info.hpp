#pragma once

#include "ir/function.hpp"
#include "support/memo.hpp"

namespace whittle::ir {

/// The few instructions that moving code about takes, such as the inverse of a branch. All are found from what the
/// spec's forms do. Threads may share it.
class InstrInfo {
 public:
  /// It offers no branch or conditional copy whose mnemonic is `withheld`.
  InstrInfo(const isa::Isa& isa, const isa::Abi& abi, std::vector<std::string> withheld);

  Reg stack_pointer() const { return stack_pointer_; }
  /// Only a machine with delay slots needs to have one.
  Instruction nop() const;
  /// The jump that always goes to a label nearby, and does nothing else.
  const std::optional<Instruction>& jump() const { return jump_; }
  bool has_predicates() const { return has_predicates_; }
  bool has_delay_slots() const { return jump_ && jump_->effect->has_slot; }

  /// Those of the spec's ways to copy a register that take these two, as one instruction.
  const std::vector<Instruction>& moves(Reg to, Reg from) const;
  /// The first of them that changes none of `live` besides.
  std::optional<isa::Instruction> copy(Reg to, Reg from, const RegSet& live) const;
  /// The instruction that copies a register to or from one that it does not name, such as an accumulator.
  const std::optional<isa::Instruction>& transfer(Reg to, Reg from) const;
  /// The forms that load or store several registers at a base register.
  const std::vector<const isa::Form*>& multiple_accesses() const;
  bool has_pooled_loads() const { return !pooled_loads_.empty(); }
  /// The instructions that load a number, or a symbol plus one, from a word that the assembler pools. The shortest is
  /// first.
  std::vector<Instruction> pooled_loads(Reg to, const Term& value) const;
  /// The forms that put the address of a label nearby into a register.
  const std::vector<const isa::Form*>& address_loads() const;
  /// The branch that is taken where this one is not.
  std::optional<Instruction> inverse(const Instruction& branch) const;
  /// The same branch with a delay slot that runs only if it is taken; or without `annuls`, one that always runs.
  std::optional<Instruction> annulling(const Instruction& branch, bool annuls) const;
  /// The instruction that does the same, and sets flags too.
  std::optional<Instruction> setting_flags(const Instruction& insn) const;
  /// Whether an instruction may be shorter for setting flags.
  bool has_short_flag_twins() const { return isa_.has_short_forms() && isa_.flags.any(); }
  /// The form's twin that sets flags, on a machine that has short ones.
  const isa::Form* flag_twin(const isa::Form& form) const;
  /// An instruction's twin that sets flags, if that is shorter.
  struct ShortTwin {
    Instruction insn;
    RegSet flags;  ///< Those that it changes.
  };
  const std::optional<ShortTwin>& short_twin(const isa::Instruction& instruction) const;
  /// The instruction in its shortest form, which may change any flags but those in `live`.
  isa::Instruction shortest(isa::Instruction instruction, const RegSet& live = {}) const;
  /// The instruction that does what this one does where `condition` holds, and elsewhere nothing.
  std::optional<Instruction> predicated(const Instruction& insn, const Term& condition) const;

 private:
  std::optional<Instruction> twin_of(const Instruction& branch, bool inverts) const;
  std::optional<Instruction> conditional_copy(const Instruction& insn, const Term& condition) const;
  const std::vector<const isa::Form*>& forms_like(const isa::Form& form) const;

  const isa::Isa& isa_;
  Reg stack_pointer_;
  std::vector<std::string> withheld_;
  std::optional<Instruction> jump_;
  bool has_predicates_;
  std::vector<const isa::Form*> conditional_copies_;  ///< The forms that might be one, by their operands.
  std::vector<const isa::Form*> pooled_loads_;
  Memo<bool, Instruction> nop_;
  Memo<bool, std::vector<const isa::Form*>> address_loads_;
  Memo<bool, std::vector<const isa::Form*>> multiple_accesses_;
  Memo<const isa::Form*, const isa::Form*> flag_twins_;
  Memo<isa::Instruction, std::optional<ShortTwin>> short_twins_;
  Memo<const isa::Form*, std::vector<const isa::Form*>> forms_like_;
  Memo<std::pair<isa::Instruction, bool>, const isa::Form*> twins_;
  Memo<std::pair<const isa::Form*, Term>, isa::Condition> conditions_;
  Memo<std::pair<Reg, Reg>, std::vector<Instruction>> moves_;
  Memo<std::pair<Reg, Reg>, std::optional<isa::Instruction>> transfers_;
};

/// The register that an instruction copies and the one that it copies to, if it does no more than that and set flags.
std::optional<std::pair<Reg, Reg>> copied_by(const Instruction& insn);

/// Whether one instruction can put a constant into a register, from an immediate.
bool fits_one_move(const isa::Isa& isa, const Term& constant);

/// Whether two small terms agree on samples.
bool look_alike(const Term& a, const Term& b);

/// `instruction` in its shortest form, with the source line, probability and frame offsets of `origin`. There is none
/// if it cannot be encoded.
std::optional<Instruction> derived_from(const Instruction& origin, isa::Instruction instruction);

}  // namespace whittle::ir

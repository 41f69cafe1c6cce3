#pragma once

#include <absl/container/flat_hash_map.h>

#include "code/function.hpp"

namespace whittle::opt {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// How an instruction set says the few things that moving code about needs. All is found from what its forms do.
class Phrasebook {
 public:
  /// It offers no branch or conditional copy whose mnemonic is `withheld`.
  Phrasebook(const isa::Isa& isa, std::vector<std::string> withheld);

  /// Only a machine with delay slots needs to have one.
  const code::Step& nop() const;
  /// The jump that always goes to a label nearby, and does nothing else.
  const std::optional<code::Step>& jump() const { return jump_; }
  bool has_predicates() const { return has_predicates_; }

  /// The instruction that copies a register and changes none of `live` besides.
  std::optional<isa::Instruction> copy(Reg to, Reg from, const RegSet& live) const;
  /// The instruction that copies a register to or from one that it does not name, such as an accumulator.
  std::optional<isa::Instruction> transfer(Reg to, Reg from) const;
  /// The branch that jumps where this one does not.
  std::optional<code::Step> inverse(const code::Step& branch) const;
  /// The same branch with a slot that runs only if it is taken; or, if it has such a slot, with one that always runs.
  std::optional<code::Step> with_other_slot(const code::Step& branch) const;
  /// The step that does the same, and sets flags too.
  std::optional<code::Step> setting_flags(const code::Step& step) const;
  /// The step that does what this one does where `condition` holds, and elsewhere nothing.
  std::optional<code::Step> predicated(const code::Step& step, const Term& condition) const;

 private:
  using Twins = absl::flat_hash_map<const isa::Form*, const isa::Form*>;
  std::optional<code::Step> twin_of(const code::Step& branch, bool inverts, Twins& known) const;
  std::optional<code::Step> conditional_copy(const code::Step& step, const Term& condition) const;

  const isa::Isa& isa_;
  std::vector<std::string> withheld_;
  mutable std::optional<code::Step> nop_;
  std::optional<code::Step> jump_;
  bool has_predicates_;
  mutable Twins inverses_;
  mutable Twins other_slots_;
  mutable term::TermMap<size_t> predicates_;  ///< The place of each condition among a form's predicated twins.
  mutable std::map<std::pair<Reg, Reg>, std::vector<code::Step>> copies_;
  mutable std::optional<std::vector<const isa::Form*>> choosers_;
};

/// Those of the spec's ways to copy a register that take these two, as one instruction.
std::vector<isa::Instruction> moves_between(const isa::Isa& isa, Reg to, Reg from);

/// The register that a step copies and the one that it copies to, if it does no more than that and set flags.
std::optional<std::pair<Reg, Reg>> copied_by(const code::Step& step);

/// Whether a step changes nothing at all.
inline bool is_idle(const code::Step& step) {
  return step.effect->written.none() && !step.effect->touches_memory() && !step.effect->transfers();
}

/// Whether two small terms agree on samples.
bool look_alike(const Term& a, const Term& b);

/// The instruction in its shortest form as a step that derives from `origin`, if it can be encoded.
std::optional<code::Step> derived_from(const code::Step& origin, isa::Instruction instruction);

}  // namespace whittle::opt

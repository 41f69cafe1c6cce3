#pragma once

#include "opt/tidy/edits.hpp"

namespace whittle::opt {

/// The one register that a pure instruction writes for others to read, and its value.
std::optional<std::pair<Reg, Term>> sole_result(const Survey& survey, size_t insn);

struct Readers {
  std::vector<size_t> insns;
  bool has_other_source = false;  ///< Whether a way joins between the write and one of them.
};
/// The instructions that may read what an instruction writes to a register, if they are few and can all be edited.
std::optional<Readers> readers_of(const Survey& survey, size_t insn, Reg reg);

/// The instruction that does the same with `other` in place of `reg`, which holds `distance` more.
std::optional<ir::Instruction> reading(const ir::Instruction& insn, Reg reg, Reg other, Bits distance = 0);
/// The instruction that puts in `other` what this one puts in `reg`.
std::optional<ir::Instruction> writing(const ir::Instruction& insn, Reg reg, Reg other);

/// An instruction from after a branch that can run before it, and the edits that go with that.
struct Early {
  size_t insn = 0;
  double chance = 0;  ///< That it would have run.
  Change edits;       ///< They take it from its place, and undo it on the other way if that needs its register.
};
/// Those of both ways, the likeliest first.
std::vector<Early> early_insns(const Survey& survey, size_t fork);

}  // namespace whittle::opt

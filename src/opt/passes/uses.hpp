#pragma once

#include "opt/editor.hpp"

/// Following a value to its uses, and rewriting those.
namespace whittle::opt {

/// The one live register that a pure instruction writes, if there is just one.
std::optional<Reg> sole_result(const Editor& editor, Position at);

struct Uses {
  std::vector<Position> positions;
  bool has_other_definition = false;  ///< Whether paths join between the definition and one of them.
};
/// The instructions that may read what one writes to a register, if they are few and can all be changed.
std::optional<Uses> uses_of(const Editor& editor, Position at, Reg reg);

/// The instruction that does the same with `other` in place of `reg`, which holds `distance` more.
std::optional<ir::Instruction> reading(const ir::Instruction& insn, Reg reg, Reg other, Bits distance = 0);
/// The instruction that puts in `other` what this one puts in `reg`.
std::optional<ir::Instruction> writing(const ir::Instruction& insn, Reg reg, Reg other);

/// An instruction from after a branch that can run before it.
struct Speculable {
  ir::Instruction insn;
  double probability = 0;  ///< That it would have run, less that of having to undo it.
  ir::Patch patch;         ///< It takes it from its place, and undoes it on the other edge if that needs its register.
};
/// Those of both successors of a block that ends with a branch, the likeliest first.
std::vector<Speculable> speculable_after(const Editor& editor, BlockId id);

}  // namespace whittle::opt

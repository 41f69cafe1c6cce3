#pragma once

#include "opt/tidy/edits.hpp"

namespace whittle::opt {

/// The one register that a pure step writes for others to read, and its value.
std::optional<std::pair<Reg, Term>> sole_result(const Survey& survey, size_t step);

struct Readers {
  std::vector<size_t> steps;
  bool has_other_source = false;  ///< Whether a way joins between the write and one of them.
};
/// The steps that may read what a step writes to a register, if they are few and can all be edited.
std::optional<Readers> readers_of(const Survey& survey, size_t step, Reg reg);

/// The step that does the same with `other` in place of `reg`, which holds `distance` more.
std::optional<code::Step> reading(const code::Step& step, Reg reg, Reg other, Bits distance = 0);
/// The step that puts in `other` what this one puts in `reg`.
std::optional<code::Step> writing(const code::Step& step, Reg reg, Reg other);

/// A step from after a branch that can run before it, and the edits that go with that.
struct Early {
  size_t step = 0;
  double chance = 0;  ///< That it would have run.
  Change edits;       ///< They take it from its place, and undo it on the other way if that needs its register.
};
/// Those of both ways, the likeliest first.
std::vector<Early> early_steps(const Survey& survey, size_t fork);

}  // namespace whittle::opt

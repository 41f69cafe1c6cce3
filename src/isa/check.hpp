#pragma once

#include <string>
#include <vector>

#include "isa/target.hpp"
#include "term/random.hpp"

namespace whittle::isa {

/// An instruction of this form with random arguments, or nothing if a thousand tries find none that it allows.
std::optional<Instruction> random_instruction(const Form& form, term::Random& random, Bits address = 0);

/// The faults of a spec, each with its file and line: wrong widths, encodings that overlap, spellings that are read
/// as something else, and aliases that stand for nothing.
std::vector<std::string> check(const Isa& isa);

/// The forms for which the target's core has no timing that can be worked out, and timings that name no operand.
std::vector<std::string> check_timings(const Target& target);

}  // namespace whittle::isa

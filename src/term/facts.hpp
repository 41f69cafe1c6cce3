#pragma once

#include "term/term.hpp"

namespace whittle::term {

/// The known bits and bounds of a shape, from those of its operands. They are exact if all operands are constants.
Facts infer_facts(const Shape& shape);

/// What `Term::sign_bits` is for a shape that has these facts.
unsigned infer_sign_bits(const Shape& shape, const Facts& facts);

}  // namespace whittle::term

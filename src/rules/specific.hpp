#pragma once

#include "rules/rule.hpp"

namespace whittle::rules {

/// Whether a rule holds a number that only some program has, such as the 33 in `li %a, 33; mul %b, %c, %a`. Powers of
/// two, their negatives and the masks below them are in every program, and so are the shifts that go with those.
bool has_specific_number(const Rule& rule);

}  // namespace whittle::rules

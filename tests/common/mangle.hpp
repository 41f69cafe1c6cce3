#pragma once

#include <string>

#include "term/random.hpp"

namespace whittle::test {

/// A text with a few of its bytes, words and lines changed, dropped, repeated or swapped.
std::string mangled(std::string text, term::Random& random);

}  // namespace whittle::test

#pragma once

#include <functional>
#include <string>

#include "term/term.hpp"

namespace whittle::exporter {

/// Spells a term as the caller wants it, or gives "" to leave it to the usual way. It must spell each variable and each
/// application, as a primary expression.
using Speller = std::function<std::string(const term::Term&)>;

/// A term in C and C++, without undefined behaviour and without need of a header. A truth has the value 0 or 1. Any
/// other value is an `unsigned`, or past 32 bits an `unsigned long long`, whose bits above the term's width are zero.
/// Throws `Unsupported` for floats.
std::string c_expression(const term::Term& term, const Speller& spell);

}  // namespace whittle::exporter

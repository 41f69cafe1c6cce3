#pragma once

#include <functional>
#include <string>

#include "term/term.hpp"

namespace whittle::exporter {

/// Prints a term in the caller's own way, or returns "" for the default. It must print every variable and function
/// application, as a primary expression.
using Speller = std::function<std::string(const term::Term&)>;

/// A term as a C and C++ expression that has no undefined behaviour and needs no header. A Boolean is 0 or 1. Any other
/// value is an `unsigned`, or past 32 bits an `unsigned long long`, whose bits above the term's width are zero. Throws
/// `Unsupported` for floats.
std::string c_expression(const term::Term& term, const Speller& spell);

}  // namespace whittle::exporter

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

/// The type that `c_expression` gives a value of this width, and its signed twin.
inline std::string unsigned_type(unsigned width) { return width <= 32 ? "unsigned" : "unsigned long long"; }
inline std::string signed_type(unsigned width) { return width <= 32 ? "int" : "long long"; }

/// An expression without the parentheses around all of it, if it has some.
std::string without_parentheses(const std::string& expression);
/// An expression with just the parentheses that it needs beside `&&`: `a < b` for `(a < b)`, and `(a||b)` for `a||b`.
std::string as_conjunct(const std::string& expression);

}  // namespace whittle::exporter

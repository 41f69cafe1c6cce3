#pragma once

#include <span>

#include "verify/solver.hpp"

/// Float operations in SMT-LIB. Each function takes the bit-vectors that stand for a term's operands, and gives one.
namespace whittle::verify {

/// The operation in the theory of floating-point numbers, bit for bit. If a `rounding` is given, it stands in for the
/// operation's own.
std::string exact_float(const Term& operation, std::span<const std::string> operands, std::string_view rounding = {});

/// The operation as a function of which little is known: that operands commute, and that only the product of the signs
/// of factors counts.
struct AbstractFloat {
  std::string declaration;
  std::string value;
};
AbstractFloat abstract_float(const Term& operation, std::span<const std::string> operands);

}  // namespace whittle::verify

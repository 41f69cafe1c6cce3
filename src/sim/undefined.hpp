#pragma once

#include <array>

#include "support/error.hpp"
#include "term/op.hpp"

namespace whittle::sim {

/// The bits of a register or of memory that the simulator cannot compute, such as those that the spec calls undefined.
/// They may be copied and masked away, but nothing that a run shows may depend on them.
struct Undefined {
  term::Bits bits = 0;
  const std::string* cause = nullptr;  ///< Where they come from, as a phrase. It lives as long as the machine.
};

/// The error of a run that depends on such bits.
class UndefinedValue : public InputError {
 public:
  /// `use` says what depends on them, and where.
  UndefinedValue(std::string_view use, const Undefined& value)
      : InputError(fmt::format("{} depends on {}", use, *value.cause)) {}
};

/// The bits of an operator's result that may depend on the `undefined` bits of its operands.
term::Bits undefined_bits(term::Operator how, const std::array<term::Bits, 3>& values,
                          const std::array<term::Bits, 3>& undefined);

}  // namespace whittle::sim

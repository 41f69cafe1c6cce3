#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "term/term.hpp"

namespace whittle::term {

/// One rewrite rule of the simplifier. Every proof trusts the simplifier, so the tests prove each rule with Z3.
///
/// The operands of the shape are already simplified, and a commutative operator has its constant on the right.
struct Rule {
  std::string_view identity;
  std::optional<Op> op;                 ///< The operator it applies to; any if empty.
  Term (*rewrite)(const Shape& shape);  ///< A null term if the rule does not match.
};

std::span<const Rule> rules();

}  // namespace whittle::term

#pragma once

#include <map>
#include <span>

#include "term/audit.hpp"

namespace whittle::test {

/// What Z3 says of the claims of one rule or method.
struct Findings {
  size_t claims = 0;
  size_t undecided = 0;
  std::vector<std::string> refuted;  ///< The query of each.
};

/// Has Z3 prove claims again in the theory of bit-vectors, on terms that neither the simplifier nor the normal forms
/// touch. The findings are by rule or method.
std::map<std::string, Findings> prove_again(std::span<const term::Claim> claims);

}  // namespace whittle::test

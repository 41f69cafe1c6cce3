#pragma once

#include <map>

#include "rules/rule.hpp"

namespace whittle::rules {

/// What lines do, over the constants and over what the registers held before them (`isa::Register::value`).
struct Trace {
  std::map<Reg, Term> registers;      ///< Those that they write.
  std::vector<isa::Access> accesses;  ///< In order. The one at index N loads the variable "@dataN".
  Term fault = term::truth(false);
  Term jumps = term::truth(false);
  Term skips_slot = term::truth(false);
  std::vector<Term> undefined;  ///< The variables for what they leave unpredictable.
};

/// `registers` holds one for each variable of the rule, and `lines` are some of its own.
Trace trace_of(const Rule& rule, std::span<const Line> lines, std::span<const Reg> registers);

}  // namespace whittle::rules

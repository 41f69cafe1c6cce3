#pragma once

#include "export/gcc/patterns.hpp"
#include "export/gcc/preparation.hpp"

namespace whittle::exporter::gcc {

using Insns = std::vector<Spelling>;

/// A `define_peephole2` that is being written: first by `write_match`, and then by `write_replacement`.
struct Draft {
  Draft(const Plan& for_plan, const Port& for_port, Predicates& shared)
      : plan(for_plan),
        port(for_port),
        predicates(shared),
        conditions(port.numbers.with_calls(plan.conditions, *plan.rule)),
        operands(port.word),
        preparation(plan, port, predicates, operands) {}

  /// An operation with `Peephole::kCodeMark` in place of its code, and with `operands_text` after that.
  std::string with_code_mark(const Rtl& rtl, const std::function<std::string()>& operands_text);
  /// The same with each operand as `spell` gives it; or "" for RTL whose code never varies, such as a `set`.
  std::string with_code_mark(const Rtl& rtl, const RtlSpeller& spell);

  const Plan& plan;
  const Port& port;
  Predicates& predicates;
  std::vector<Term> conditions;  ///< Those of the plan that no predicate has taken over.
  /// Further tests, in C++. They are spelled only after the match, since that may take operands of its own.
  std::vector<std::function<std::string()>> tests;
  Operands operands;
  Preparation preparation;
  term::TermMap<int> operand_of_formula;
  std::vector<std::pair<const Rtl*, int>> memories;  ///< Each `mem` of the match, with its operand.
  int label = 0;                                     ///< The operand of the branch's label.
  size_t matched_insns = 0;
  Peephole made;
};

/// Writes the insns to match and the predicates of their operands. Says whether the rule can hold for these spellings.
bool write_match(Draft& draft, const Insns& match);
/// Writes the new insns, the statements that make their operands, and all tests.
void write_replacement(Draft& draft, const Insns& replace);

}  // namespace whittle::exporter::gcc

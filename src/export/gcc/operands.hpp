#pragma once

#include "export/c_expression.hpp"
#include "export/gcc/rtl.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::gcc {

/// The operands of one pattern, and how the constants of its rule are got from them.
class Operands {
 public:
  int add() { return count_++; }
  /// Throws `Unsupported` if GCC has no room for so many.
  void check_count() const;

  /// What matches a number, or "" if that is the number itself.
  std::string match_number(const Term& value);

  /// Solves for the rule's constants in terms of the matched operands. Returns the conjuncts of the pattern's
  /// condition, over the operands; or nothing if it is unsatisfiable or leaves a constant undetermined.
  std::optional<std::vector<Term>> solve(const rules::Rule& rule, std::vector<Term> conditions);

  /// A term of the rule over the operands. This must follow `solve`.
  Term solved(const Term& term);

  /// The operand that holds a number of the replacement. Code that makes it is added to `statements`.
  int make_number(const Term& value, std::vector<std::string>& statements);

  /// A term over the operands in C++. `spell` is for registers.
  static std::string c(const Term& term, const Speller& spell = {});

 private:
  void isolate(const Term& formula, const Term& value);

  int count_ = 0;
  std::vector<std::pair<Term, Term>> matched_;  ///< A formula, and the operand that holds its value.
  term::TermMap<Term> constants_;
  term::TermMap<int> holders_;
};

/// Splits conditions at each `and`, and drops duplicates and those that always hold.
std::vector<Term> conjuncts_of(std::span<const Term> truths);

/// "operands[N]"
std::string operand_name(int number);

}  // namespace whittle::exporter::gcc

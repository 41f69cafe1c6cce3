#pragma once

#include "export/c_expression.hpp"
#include "export/gcc/rtl.hpp"
#include "export/number_tests.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::gcc {

/// The operands of one pattern, and how the constants of its rule are got from them.
class Operands {
 public:
  explicit Operands(unsigned word) : word_(word) {}

  int add() { return count_++; }
  /// Throws `Unsupported` if GCC has no room for so many.
  void check_count() const;

  /// A variable that stands for the value of a C expression of the type `HOST_WIDE_INT`, such as `INTVAL (op)`.
  Term integer_named(const std::string& expression) const { return term::variable(expression, word_); }
  /// That for the `const_int` in an operand.
  Term integer_in(int operand) const;

  /// Notes that the value of a formula can be read from what is matched: `holder` is a variable for that.
  void note_matched(const Term& formula, const Term& holder) { matched_.emplace_back(formula, holder); }
  /// Works out each constant of the rule from the holders, and says whether it could. A condition may fix one too.
  bool solve(const rules::Rule& rule, std::span<const Term> conditions);
  /// The conditions under which those constants give the matched values. These and the next must follow `solve`.
  std::vector<Term> equations() const;
  /// A term of the rule over the holders.
  Term solved(const Term& term) const;

 private:
  void isolate(const Term& formula, const Term& value);

  unsigned word_;
  int count_ = 0;
  std::vector<std::pair<Term, Term>> matched_;
  term::TermMap<Term> constants_;
};

/// `k` for each `-(-k)`.
Term without_double_negations(const Term& term);

/// "operands[N]"
std::string operand_name(int number);

/// The numbers that a condition allows, if it is a test for a range.
struct Range {
  Term value;  ///< It is signed if `low` is negative.
  int64_t low = 0;
  int64_t high = 0;
};
std::optional<Range> range_tested(const Term& truth);

/// A conversion to the type of a value of this width, as in `unsigned (x)`, or to its signed twin.
std::string converted(const std::string& value, unsigned width, bool is_signed = false);

/// A term in C++, with GCC's own helpers. `spell` is for all variables but those of `integer_named`.
std::string gcc_expression(const Term& term, const Speller& spell = {});

}  // namespace whittle::exporter::gcc

#pragma once

#include <absl/container/node_hash_map.h>

#include <map>

#include "opt/regions/region.hpp"
#include "search/vocabulary.hpp"

namespace whittle::opt {

/// Appends code for terms over a region's inputs to a candidate, operator by operator, and with no thought of its cost.
///
/// It finds the instructions for each operator by testing them, and throws `Unsupported` where there are none.
class Lowerer {
 public:
  /// Without `may_branch`, a choice is made by a predicate or by masks.
  Lowerer(const Region& region, const search::Vocabulary& vocabulary, bool may_branch, uint64_t& work);

  /// The value that holds a term, with zeros above it.
  size_t lower(const Term& term);
  /// Makes an access, and gives the value loaded or the store check.
  size_t make(const search::Access& access);
  /// Gives the step's first output.
  size_t append(search::Candidate::Step step);

  search::Candidate candidate;

 private:
  /// A value of the candidate, or a constant that has none yet.
  struct Operand {
    size_t value = 0;
    std::optional<Bits> constant{};
  };
  using Recipe = std::optional<search::Candidate>;

  Operand operand(const Term& term);
  Operand number(Bits bits) const { return {.constant = bits & term::ones(word_)}; }
  size_t held(const Operand& operand);
  Operand lower_operator(const Term& term);
  Operand lower_variable(const Term& variable);
  bool is_rotated_load(const Term& rotation) const;
  Operand lower_slice(const Term& term);
  Operand lower_choice(const Term& condition, const Term& then, const Term& otherwise);
  std::optional<size_t> lower_test(const Term& condition);
  Operand compare(term::Op op, const Operand& a, const Operand& b);
  Operand sign_extended(const Term& term);
  Operand cut(const Operand& value, unsigned width);

  Operand apply(term::Op op, const Operand& a, const Operand& b);
  /// Code for a term over `a_` and `b_`, of up to `length` instructions. The term is a word, or a truth for a test.
  std::optional<size_t> apply(const Term& shape, std::span<const Operand> operands, size_t length);
  const Recipe& recipe_for(const Term& shape, size_t operands, size_t length);
  search::Problem problem_for(const Term& shape, size_t operands) const;
  Recipe match(const search::Problem& problem) const;

  const Region& region_;
  const search::Vocabulary& vocabulary_;
  uint64_t& work_;
  unsigned word_;
  search::Kind kind_;
  Term a_;
  Term b_;
  std::optional<search::Operation::Role> guard_;  ///< The kind of test that makes choices.
  size_t value_count_;
  term::TermMap<Operand> lowered_;
  std::map<Bits, size_t> constants_;
  std::optional<size_t> zero_;  ///< The input that is wired to zero.
  absl::node_hash_map<Term, Recipe> recipes_;
};

}  // namespace whittle::opt

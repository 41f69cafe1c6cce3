#pragma once

#include <map>
#include <vector>

#include "term/random.hpp"
#include "term/walk.hpp"
#include "verify/solver.hpp"

namespace whittle::test {

/// Random terms over a few variables. Operands are drawn from the terms made so far, so that they recur and overlap.
class TermMaker {
 public:
  TermMaker(uint64_t seed, std::vector<unsigned> widths) : random(seed), widths_(std::move(widths)) {}

  /// A new operator over earlier terms, as yet unsimplified.
  term::Shape shape();
  /// The last of `steps` new terms, simplified.
  term::Term grow(int steps);
  term::Term remember(term::Term made);
  void forget() { made_.clear(); }
  verify::Assignment assignment(const term::Term& term);

  term::Random random;

 private:
  term::Term operand(unsigned width);

  std::vector<unsigned> widths_;
  std::map<unsigned, std::vector<term::Term>> made_;
};

/// A term of exactly this shape, which the simplifier has not seen.
inline term::Term raw(term::Op op, unsigned width, const term::Term& a, const term::Term& b = {}) {
  return term::intern({.op = op, .width = width, .args = {a, b}});
}

/// Whether the variables have these values and `term` has `value`.
term::Term at_point(const verify::Assignment& point, const term::Term& term, term::Bits value);

}  // namespace whittle::test

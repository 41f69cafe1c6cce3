#pragma once

#include "search/constants/derive.hpp"
#include "search/constants/maker.hpp"

namespace whittle::search::derivation {

/// One output of a problem, as a function of the inputs that it is seen to depend on.
class Subject {
 public:
  /// An argument of a function of one word, and its result.
  struct Point {
    Word x;
    Word y;
  };
  /// The values of one input: all of some number of bits, extended with zeros or with their sign.
  struct Domain {
    unsigned bits = 0;
    bool is_signed = false;
  };

  Subject(const Problem& problem, size_t output, unsigned word, const std::vector<Example>& known, Meter& meter);

  /// The same function of the low halves of its variables, for only the low half of its result. Both are read as
  /// extended with their sign, or with zeros.
  Subject on_low_halves(bool is_signed) const;
  /// Whether every example's result is the sign extension of its low half, on a machine whose words have halves.
  bool gives_half() const;

  /// The example in which the variables have these values, as far as they can.
  std::optional<Example> example_at(std::span<const Word> values) const;
  Word result(const Example& example) const { return read(example.outputs[output_]); }
  /// Whether a function of an example's inputs gives its result in every one.
  template <typename Function>
  bool is(Function function) const {
    return std::ranges::all_of(examples, [&](const Example& example) {
      return ((function(example.inputs) ^ result(example)) & demanded) == 0;
    });
  }

  // These are for a function of one variable. Where its result is unconstrained, `at` gives zero.
  Point at(Word x) const;
  template <typename Function>
  bool is_of_one(Function function) const {
    return is([&](const std::vector<Word>& inputs) { return function(read(inputs[variables[0]])); });
  }
  /// A point for each result in the examples, if there are just two.
  std::optional<std::array<Point, 2>> two_results() const;
  /// Bisects for the first of `from + 1` to `from + count` at which `holds`. It must hold at the last.
  template <typename Predicate>
  Word first_where(Word from, Word count, Predicate holds) const {
    while (count > 1) {
      const Word half = count / 2;
      if (holds(at(from + half))) {
        count = half;
      } else {
        from += half;
        count -= half;
      }
    }
    return words.cut(from + 1);
  }
  const std::vector<Word>& hints() const { return problem_.hints; }

  const Words words;
  Word demanded;
  const std::vector<Example>& examples;
  std::vector<size_t> variables;
  Domain domain;  ///< If there is one variable.

 private:
  std::optional<Example> sample(const std::vector<Word>& inputs) const;
  Word read(Word value) const {
    return reading_.is_signed ? words.extended(value, reading_.bits) : value & term::ones(reading_.bits);
  }
  bool depends_on(size_t input) const;
  void find_domain();

  const Problem& problem_;
  size_t output_;
  Meter& meter_;
  Domain reading_{.bits = term::kMaxWidth};
};

/// Gives code for a subject from the values of its variables.
using Plan = std::function<Values(Maker& maker, const Values& variables)>;

// Each of these recognizes one shape of function. It gives an empty plan unless all examples have that shape.

Plan as_constant(const Subject& subject);
/// A constant, plus a multiple of each variable.
Plan as_affine(const Subject& subject);
/// One constant within an interval, and another outside it.
Plan as_interval(const Subject& subject);
/// One constant where some bits have given values, and another elsewhere.
Plan as_pattern(const Subject& subject);
/// The quotient or the remainder by a constant, or a test for divisibility by one.
Plan as_division(const Subject& subject);
/// A sum of multiples or a division on the low halves of words, as a 64-bit machine computes with an `int`.
Plan as_affine_on_halves(const Subject& subject);
Plan as_division_on_halves(const Subject& subject);
/// Two or three steps on one or two variables, with several constants. With a solver, the plan may come to nothing.
Plan as_series(const Subject& subject, Meter& meter, const Solver& solver);

/// A function of one word that gives `inside` where the bits under `mask` are those of `match`, and else `outside`.
struct BitPattern {
  Word mask = 0;
  Word match = 0;
  Word inside = 0;
  Word outside = 0;
};
std::optional<BitPattern> pattern_of(const Subject& subject);

/// Code that gives `inside` where `x` is among the `count` words from `first` on, and `outside` elsewhere.
Values choose_by_interval(Maker& maker, Value x, Word first, Word count, Word inside, Word outside);

/// The constants that agree with `value` in the bits that matter, and are likely to be the easiest.
std::vector<Word> fillings(const Words& words, Word value, Word matters);

}  // namespace whittle::search::derivation

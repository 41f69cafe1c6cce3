#pragma once

#include "search/constants/value.hpp"

namespace whittle::search::derivation {

/// A way for a branch to test whether a word equals a constant: by itself, or after a compare.
struct EqualityTest {
  /// How it takes the constant.
  enum class Operand : uint8_t { Zero, Immediate, NegatedImmediate, Register };

  const Operation* compare = nullptr;
  const Operation* test = nullptr;
  Operand operand = Operand::Zero;
  bool holds_if_equal = false;

  /// Appends its steps to code over so many inputs, whose results are the word and, for a register, the constant. The
  /// test becomes the one result. Says whether the constant can be encoded.
  bool append_to(Candidate& candidate, size_t inputs, Word constant) const;
};

/// Finds them by running the vocabulary's tests on words of `kind`.
std::vector<EqualityTest> equality_tests_of(const Vocabulary& vocabulary, Kind kind);

}  // namespace whittle::search::derivation

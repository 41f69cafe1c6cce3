#pragma once

#include "search/constants/verb.hpp"
#include "search/vocabulary.hpp"

namespace whittle::search::derivation {

inline constexpr size_t kMostArguments = 3;
using Immediates = std::array<Word, 2>;

/// An operation as a function from up to three words to one.
struct Move {
  /// In `wiring`: the register that is always zero.
  static constexpr uint8_t kZero = kMostArguments;

  const Operation* operation = nullptr;
  std::vector<uint8_t> wiring;  ///< The argument that each input takes.
  size_t arguments = 0;
  size_t output = 0;
  /// If that output is not a word (flags or an accumulator, say), the operation that turns it into one. Its other
  /// inputs do not matter, and take argument 0.
  const Operation* tail = nullptr;
  Term result;  ///< Over `argument`s and the operands of the form.

  static Term argument(size_t index, unsigned width);
};

/// The moves on words of `kind`.
std::vector<Move> moves_of(const Vocabulary& vocabulary, Kind kind, bool has_zero);

/// The variables for the immediates of an operation.
std::vector<Term> immediates_of(const Operation& operation);
std::optional<Variant> variant_with(const Operation& operation, const Immediates& immediates);
/// All immediates that an operation can encode, or none if there are too many to list.
std::vector<Immediates> list_immediates(const Operation& operation);

}  // namespace whittle::search::derivation

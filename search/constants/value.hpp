#pragma once

#include "search/constants/repertoire.hpp"
#include "search/problem.hpp"

namespace whittle::search::derivation {

struct Node;
/// A word, with the code that gives it. Null if there is no such code; whatever is made from null is null.
using Value = const Node*;
using Values = std::vector<Value>;

inline void append(Values& to, const Values& more) { to.insert(to.end(), more.begin(), more.end()); }

struct Node {
  /// The verb and operands that a node computes, so that a later step can fuse with it.
  struct Meaning {
    Verb verb = Verb::Set;
    Value a = nullptr;
    Value b = nullptr;  ///< If null, it is `immediate`.
    Word immediate = 0;
  };

  Choice choice;  ///< An input has none.
  std::array<Value, kMostArguments> arguments{};
  size_t input = 0;
  std::optional<Meaning> meaning{};
};

/// The steps that some values need, each after its arguments.
Values steps_of(std::span<const Value> values);
Price price_of(std::span<const Value> values);
inline Price price_of(Value value) { return price_of({&value, 1}); }
inline Value cheaper(Value one, Value other) { return price_of(other) < price_of(one) ? other : one; }

/// The code for some results. `zero` is the input that is always zero, if there is one.
std::optional<Candidate> candidate_of(std::span<const Value> results, size_t inputs, Value zero);

}  // namespace whittle::search::derivation

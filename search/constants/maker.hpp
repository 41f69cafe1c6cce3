#pragma once

#include <deque>

#include "search/constants/chains.hpp"
#include "search/constants/equality_tests.hpp"

namespace whittle::search::derivation {

/// A machine's `Repertoire`, and its tables of multiplication chains and of tests, which are built on first use.
class MachineTables {
 public:
  MachineTables(const Vocabulary& vocabulary, const sim::Model& model, sim::Goal goal, Kind kind, bool has_zero)
      : repertoire(vocabulary, model, goal, kind, has_zero), vocabulary_(vocabulary), kind_(kind) {}

  const Chains& chains() const {
    std::call_once(once_, [&] { chains_ = std::make_unique<Chains>(repertoire); });
    return *chains_;
  }

  const std::vector<EqualityTest>& equality_tests() const {
    return equality_tests_.get(true, [&] { return equality_tests_of(vocabulary_, kind_); });
  }

  const Repertoire repertoire;

 private:
  const Vocabulary& vocabulary_;
  Kind kind_;
  Memo<bool, std::vector<EqualityTest>> equality_tests_;
  mutable std::once_flag once_;
  mutable std::unique_ptr<Chains> chains_;
};

/// A value times a constant.
struct Multiple {
  Value value;
  Word factor;
};
inline constexpr size_t kMostMultiples = 4;

/// Instruction selection: turns verbs into the cheapest moves. `bound` prunes its searches, but a result may cost more.
///
/// Some methods return several alternatives, because their real cost is not known yet: a multiplication's time can
/// depend on its operands, and its latency on the schedule.
class Maker {
 public:
  Maker(const MachineTables& machine_tables, Meter& meter, Price bound)
      : words(machine_tables.repertoire.words),
        machine_tables_(machine_tables),
        repertoire_(machine_tables.repertoire),
        meter_(meter),
        bound_(bound) {}

  Value input(size_t index);
  /// Records that `value` already holds this constant.
  void know(Word constant, Value value) { known_.emplace(constant, value); }
  Value known(Word constant) const {
    const auto found = known_.find(constant);
    return found == known_.end() ? nullptr : found->second;
  }

  // maker.cpp: a single move, fused with the last step of an argument where that is cheaper.
  Value with_immediate(Verb verb, Value a, Word immediate);
  Value combine(Verb verb, Value a, Value b);
  Value subtract(Value a, Value b) { return combine(Verb::SubtractFrom, b, a); }

  // build.cpp
  Value constant(Word value) { return constant(value, bound_); }
  /// Applies a verb with any constant, even one that no immediate can hold.
  Value apply(Verb verb, Value a, Word constant);

  // halves.cpp
  /// The low half of a word with copies of its sign. The last step of `a` is made to do that, if it can.
  Value sign_extended(Value a);

  // multiply.cpp
  Values sum_of(std::vector<Multiple> multiples);
  Values times(Value value, Word factor) { return sum_of({{.value = value, .factor = factor}}); }

  Term is_immediate(Verb verb, const Term& value) const { return repertoire_.is_immediate(verb, value); }

  const Words& words;

 private:
  using Meaning = Node::Meaning;
  using Sources = std::array<Value, kMostArguments>;

  Value node(const Choice& choice, Sources arguments, std::optional<Meaning> meaning = std::nullopt);
  Value fused(const Meaning& outer, Value inner);
  /// What steps on top of `base` must cost less than, to beat `best`.
  Price bound_for(Value best, Value base) const {
    const Price price = price_of(best);
    return std::min(bound_, price - std::min(price, price_of(base)));
  }

  Value constant(Word value, Price bound);
  template <typename Visit>
  void each_piece(Verb verb, Word whole, Visit visit);
  template <typename Visit>
  void each_earlier_constant(Word value, Visit visit);
  template <typename Visit>
  void each_earlier_half(Word value, Visit visit);
  Value in_steps(Word value, Price bound);
  Value from_halves(Word value, Price bound);
  Value in_pieces(Verb verb, Value a, Word whole, Price bound);
  Value through_register(Verb verb, Value a, Word operand, Price bound);
  Value by_shifts(Value a, Word mask);

  Value follow(const Chain& chain, Value value);
  Value chained(const std::vector<Multiple>& multiples, Price bound);
  Value multiplied(Value value, Word factor);
  Value one_by_one(const std::vector<Multiple>& multiples, bool may_chain);

  const MachineTables& machine_tables_;
  const Repertoire& repertoire_;
  Meter& meter_;
  Price bound_;
  std::deque<Node> nodes_;
  absl::flat_hash_map<std::tuple<const Move*, Immediates, Sources>, Value> made_;
  std::map<Word, Value> known_;
  /// What each search for a constant gave, and its bound.
  absl::flat_hash_map<Word, std::pair<Value, Price>> constants_;
  std::vector<Word> pieces_;
};

}  // namespace whittle::search::derivation

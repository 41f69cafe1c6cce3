#include "term/bdd.hpp"

#include "term/audit.hpp"
#include "term/walk.hpp"

namespace whittle::term {
namespace {

/// Reduced, ordered binary decision diagrams, each named by the number of its root.
class Diagrams {
 public:
  using Id = uint32_t;
  static constexpr Id kFalse = 0;
  static constexpr Id kTrue = 1;

  explicit Diagrams(size_t most_steps) : most_steps_(most_steps) {}

  /// An input bit. Higher levels, which start at 1, are tested first.
  Id input(uint32_t level) { return node(level, kFalse, kTrue); }
  Id negation(Id a) { return choose(a, kFalse, kTrue); }
  Id exclusive_or(Id a, Id b) { return choose(a, negation(b), b); }

  /// `condition ? then : otherwise`. The result means nothing once `has_given_up()`.
  Id choose(Id condition, Id then, Id otherwise) {
    if (condition == kTrue || then == otherwise) return then;
    if (condition == kFalse || has_given_up()) return otherwise;
    if (then == kTrue && otherwise == kFalse) return condition;
    const std::tuple key(condition, then, otherwise);
    if (const auto known = chosen_.find(key); known != chosen_.end()) return known->second;
    const uint32_t level = std::max({tests_[condition].level, tests_[then].level, tests_[otherwise].level});
    const auto where_bit_is = [&](size_t bit) {
      const auto rest = [&](Id id) { return tests_[id].level == level ? tests_[id].next[bit] : id; };
      return choose(rest(condition), rest(then), rest(otherwise));
    };
    const Id clear = where_bit_is(0);
    const Id result = node(level, clear, where_bit_is(1));
    return chosen_[key] = result;
  }

  bool has_given_up() const { return chosen_.size() > most_steps_; }
  size_t steps() const { return chosen_.size(); }

  /// A satisfying assignment, as the levels of the inputs that are true. The diagram must not be `kFalse`.
  std::vector<uint32_t> way_to_true(Id id) const {
    std::vector<uint32_t> levels;
    while (id != kTrue) {
      const bool must_set = tests_[id].next[0] == kFalse;
      if (must_set) levels.push_back(tests_[id].level);
      id = tests_[id].next[must_set ? 1 : 0];
    }
    return levels;
  }

 private:
  struct Test {
    uint32_t level = 0;
    std::array<Id, 2> next{};  ///< If the bit is clear, and if it is set.
  };

  Id node(uint32_t level, Id clear, Id set) {
    if (clear == set) return clear;
    const auto [found, is_new] = ids_.try_emplace({level, clear, set}, static_cast<Id>(tests_.size()));
    if (is_new) tests_.push_back({.level = level, .next = {clear, set}});
    return found->second;
  }

  size_t most_steps_;
  std::vector<Test> tests_ = std::vector<Test>(2);
  absl::flat_hash_map<std::tuple<uint32_t, Id, Id>, Id> ids_;
  absl::flat_hash_map<std::tuple<Id, Id, Id>, Id> chosen_;
};

/// Builds a diagram for each bit of a term.
class BitBlaster {
 public:
  explicit BitBlaster(size_t most_steps) : diagrams_(most_steps) {}

  Satisfiability satisfy(const Term& truth) {
    const bool is_built = build(truth);
    Satisfiability result{.steps = diagrams_.steps()};
    if (!is_built) return result;
    const Id root = words_.at(truth)[0];
    result.can_hold = root != kFalse;
    for (const uint32_t level : root == kFalse ? std::vector<uint32_t>() : diagrams_.way_to_true(root))
      result.model[variables_[(level - 1) % kMostParts]] |= Bits{1} << ((level - 1) / kMostParts);
    return result;
  }

  std::optional<Bits> constant_value(const Term& root) {
    if (!build(root)) return std::nullopt;
    Bits value = 0;
    for (unsigned i = 0; i < root.width(); ++i) {
      const Id bit = words_.at(root)[i];
      if (bit != kFalse && bit != kTrue) return std::nullopt;
      value |= Bits{bit} << i;
    }
    return value;
  }

 private:
  using Id = Diagrams::Id;
  using Word = std::vector<Id>;  ///< The lowest bit first.
  static constexpr Id kFalse = Diagrams::kFalse;
  static constexpr Id kTrue = Diagrams::kTrue;
  static constexpr uint32_t kMostParts = 256;

  bool build(const Term& root) {
    const std::vector<Term> parts = subterms(root);
    return parts.size() <= kMostParts && std::ranges::all_of(parts, [&](const Term& part) {
             Word word = bits_of(part);
             return !(words_[part] = std::move(word)).empty() && !diagrams_.has_given_up();
           });
  }

  /// Empty for an operator that it does not know.
  Word bits_of(const Term& t) {
    const auto at = [&](size_t operand, unsigned bit) { return words_.at(t[operand])[bit]; };
    const auto each = [&](const auto& bit_at) {
      Word word(t.width());
      for (unsigned i = 0; i < t.width(); ++i) word[i] = bit_at(i);
      return word;
    };
    switch (t.op()) {
      case Op::Const: return each([&](unsigned i) { return static_cast<Id>(t.value() >> i & 1); });
      case Op::Var:
        // Sums stay small if the bits of all variables are interleaved.
        variables_.push_back(t);
        return each(
            [&](unsigned i) { return diagrams_.input((i * kMostParts) + static_cast<uint32_t>(variables_.size())); });
      case Op::Not: return each([&](unsigned i) { return diagrams_.negation(at(0, i)); });
      case Op::And: return each([&](unsigned i) { return diagrams_.choose(at(0, i), at(1, i), kFalse); });
      case Op::Or: return each([&](unsigned i) { return diagrams_.choose(at(0, i), kTrue, at(1, i)); });
      case Op::Xor: return each([&](unsigned i) { return diagrams_.exclusive_or(at(0, i), at(1, i)); });
      case Op::Ite: return each([&](unsigned i) { return diagrams_.choose(at(0, 0), at(1, i), at(2, i)); });
      case Op::Add:
      case Op::Sub: return sum(words_.at(t[0]), words_.at(t[1]), t.is(Op::Sub));
      case Op::Mul: return t[1].is_const() ? product(words_.at(t[0]), t[1].value()) : Word();
      case Op::Eq:
      case Op::Ult:
      case Op::Slt: return {comparison(t)};
      case Op::Concat: return each([&](unsigned i) { return i < t[1].width() ? at(1, i) : at(0, i - t[1].width()); });
      case Op::Shl:
      case Op::LShr:
      case Op::AShr:
      case Op::Rotr: return t[1].is_const() ? moved(t, words_.at(t[0]), t[1].value()) : shifted(t);
      case Op::Extract:
      case Op::ZExt:
      case Op::SExt: return moved(t, words_.at(t[0]), 0);
      default: return {};
    }
  }

  /// `a - b` is `a + ~b + 1`.
  Word sum(Word word, const Word& other, bool subtracts) {
    Id carry = subtracts ? kTrue : kFalse;
    for (size_t i = 0; i < word.size(); ++i) {
      const Id addend = subtracts ? diagrams_.negation(other[i]) : other[i];
      const Id differ = diagrams_.exclusive_or(word[i], addend);
      word[i] = diagrams_.exclusive_or(differ, carry);
      carry = diagrams_.choose(differ, carry, addend);
    }
    return word;
  }

  /// A run of ones in the factor takes one subtraction and one addition, as 7 is 8 - 1.
  Word product(Word word, Bits factor) {
    Word total(word.size(), kFalse);
    for (size_t i = 0; i < word.size(); ++i, factor >>= 1) {
      const bool subtracts = (factor & 3) == 3;
      if ((factor & 1) != 0) total = sum(std::move(total), word, subtracts);
      factor += subtracts ? 1 : 0;
      word.pop_back();
      word.insert(word.begin(), kFalse);
    }
    return total;
  }

  /// A barrel shifter: each bit of the amount chooses whether to shift by its weight.
  Word shifted(const Term& t) {
    Word word = words_.at(t[0]);
    for (unsigned place = 0; place < t.width(); ++place) {
      const Id is_set = words_.at(t[1])[place];
      if (is_set == kFalse) continue;
      const Word further = moved(t, word, Bits{1} << place);
      for (unsigned i = 0; i < t.width(); ++i) word[i] = diagrams_.choose(is_set, further[i], word[i]);
    }
    return word;
  }

  /// The highest bit in which the operands differ decides.
  Id comparison(const Term& t) {
    const Word& a = words_.at(t[0]);
    const Word& b = words_.at(t[1]);
    Id holds = t.is(Op::Eq) ? kTrue : kFalse;
    for (size_t i = 0; i < a.size(); ++i) {
      const Id is_less = t.is(Op::Slt) && i + 1 == a.size() ? a[i] : b[i];
      holds = diagrams_.choose(diagrams_.exclusive_or(a[i], b[i]), t.is(Op::Eq) ? kFalse : is_less, holds);
    }
    return holds;
  }

  /// For an operator that only copies the bits of its first operand. `compute` says where each goes.
  static Word moved(const Term& t, const Word& from, Bits amount) {
    Word word(t.width(), kFalse);
    for (unsigned i = 0; i < t[0].width(); ++i) {
      for (Bits places = compute(t.how(), Bits{1} << i, amount, 0); places != 0; places &= places - 1)
        word[std::countr_zero(places)] = from[i];
    }
    return word;
  }

  Diagrams diagrams_;
  TermMap<Word> words_;
  std::vector<Term> variables_;
};

}  // namespace

Satisfiability satisfy(const Term& truth, size_t most_steps) {
  Satisfiability result = BitBlaster(most_steps).satisfy(truth);
  if (result.can_hold == false && Audit::is_on())
    Audit::record({.by = "decision diagrams", .before = truth, .after = like(truth, 0)});
  return result;
}

std::optional<Bits> constant_value(const Term& term) {
  constexpr size_t kMostSteps = 20'000;
  if (term.is_const()) return term.value();
  // Each analysis of each version of a function asks about the same few addresses.
  constexpr size_t kMostRemembered = 1024;
  thread_local TermMap<std::optional<Bits>> remembered;
  if (remembered.size() > kMostRemembered) remembered.clear();
  const auto [known, is_new] = remembered.try_emplace(term);
  if (is_new) known->second = BitBlaster(kMostSteps).constant_value(term);
  const std::optional<Bits> value = known->second;
  if (value && Audit::is_on()) Audit::record({.by = "decision diagrams", .before = term, .after = like(term, *value)});
  return value;
}

}  // namespace whittle::term

#include "search/constants/maker.hpp"

#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::search::derivation {

Value Maker::input(size_t index) { return &nodes_.emplace_back(Node{.choice = {}, .input = index}); }

Value Maker::node(const Choice& choice, Sources arguments, std::optional<Meaning> meaning) {
  meter_.work += budgets::price::kDerivedStep;
  if (!choice || contains(std::span(arguments).first(choice.move->arguments), nullptr)) return nullptr;
  std::fill(arguments.begin() + static_cast<ptrdiff_t>(choice.move->arguments), arguments.end(), nullptr);
  Value& made = made_[{choice.move, choice.immediates, arguments}];
  if (made == nullptr) made = &nodes_.emplace_back(Node{.choice = choice, .arguments = arguments, .meaning = meaning});
  return made;
}

/// A single move that computes both `outer` and its operand `inner`, such as an add with a shifted operand, or null.
Value Maker::fused(const Meaning& outer, Value inner) {
  if (!inner->meaning) return nullptr;
  const Meaning& first = *inner->meaning;
  Sources leaves{};
  size_t count = 0;
  for (const Value leaf : {first.a, first.b, outer.a, outer.b}) {
    if (leaf != nullptr && leaf != inner && !contains(leaves, leaf)) leaves[count++] = leaf;
  }
  const auto both = [&](const Arguments& at) {
    const auto run = [&](const Meaning& meaning, Word between) {
      const auto operand = [&](Value value) {
        if (value == nullptr) return meaning.immediate;
        return value == inner ? between : at[static_cast<size_t>(std::ranges::find(leaves, value) - leaves.begin())];
      };
      return words.compute(meaning.verb, operand(meaning.a), operand(meaning.b));
    };
    return run(outer, run(first, 0));
  };
  return is_comparison(outer.verb) || is_comparison(first.verb) ? nullptr : node(repertoire_.find(both), leaves);
}

Value Maker::with_immediate(Verb verb, Value a, Word immediate) {
  if (a == nullptr) return nullptr;
  const auto keeps = [&](Word any) { return words.compute(verb, any, immediate) == any; };
  if (keeps(0) && keeps(1) && keeps(words.sign) && keeps(words.all)) return a;
  const Meaning meaning{.verb = verb, .a = a, .immediate = immediate};
  return cheaper(node(repertoire_.find(verb, immediate), {a}, meaning), fused(meaning, a));
}

Value Maker::combine(Verb verb, Value a, Value b) {
  if (a == nullptr || b == nullptr) return nullptr;
  const Meaning meaning{.verb = verb, .a = a, .b = b};
  return cheaper(cheaper(node(repertoire_.find(verb), {a, b}, meaning), fused(meaning, b)), fused(meaning, a));
}

}  // namespace whittle::search::derivation

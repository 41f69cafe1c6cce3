// Sums of multiples: by chains of linear moves, and by the multiplier.

#include <numeric>

#include "search/constants/descent.hpp"
#include "search/constants/maker.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::search::derivation {
namespace {

/// The factor of each value in a sum.
using Factors = std::array<Word, kMostMultiples>;

/// The last step of a sum: the partial sum is multiplied by `chain`, or `sum` combines it with value number `joiner`.
struct Link {
  const Chain* chain = nullptr;
  const Repertoire::Sum* sum = nullptr;
  size_t joiner = 0;
};

unsigned digits_of(const Words& words, const Factors& factors) {
  unsigned digits = 0;
  for (const Word factor : factors) digits += factor == 0 ? 0 : words.signed_digits(factor);
  return digits;
}

unsigned roughness(const Words& words, const Factors& factors) {
  unsigned bits = 0;
  for (const Word factor : factors) bits += static_cast<unsigned>(std::bit_width(words.magnitude(factor)));
  return (4 * digits_of(words, factors)) + bits;
}

/// The index of the one factor that is not zero.
std::optional<size_t> sole(const Factors& factors) {
  if (std::ranges::count(factors, 0) + 1 != std::ssize(factors)) return std::nullopt;
  return static_cast<size_t>(std::ranges::max_element(factors) - factors.begin());
}

/// Visits the steps that could end a sum, except those whose remaining factors have over one signed digit more.
class LastSteps {
 public:
  LastSteps(const Repertoire& repertoire, const Chains& chains, Meter& meter)
      : repertoire_(repertoire), chains_(chains), meter_(meter) {
    for (const Repertoire::Sum& sum : repertoire.sums) firsts_.emplace_back(sum.first);
  }

  template <typename Visit>
  void operator()(const Factors& whole, Visit visit) const {
    const Words& words = repertoire_.words;
    const unsigned most_digits = digits_of(words, whole) + 1;
    const auto take_out = [&](Factors rest, const Factor& factor, const Link& link, Price price) {
      meter_.work += budgets::price::kFactor;
      for (Word& each : rest) {
        if (!factor.divides(each)) return;
        if (each != 0) each = words.quotient(each, factor);
      }
      if (const unsigned digits = digits_of(words, rest); digits > 0 && digits <= most_digits) visit(rest, link, price);
    };
    for (const auto& [factor, chain] : chains_.factors) take_out(whole, factor, {.chain = chain}, chain->price);
    for (size_t joiner = 0; joiner < whole.size(); ++joiner) {
      for (size_t i = 0; i < firsts_.size() && whole[joiner] != 0; ++i) {
        const Repertoire::Sum& sum = repertoire_.sums[i];
        Factors rest = whole;
        rest[joiner] = words.cut(rest[joiner] - sum.second);
        take_out(rest, firsts_[i], {.sum = &sum, .joiner = joiner}, sum.choice.price);
      }
    }
  }

 private:
  const Repertoire& repertoire_;
  const Chains& chains_;
  Meter& meter_;
  std::vector<Factor> firsts_;  ///< The first factor of each of the repertoire's sums.
};

}  // namespace

Value Maker::follow(const Chain& chain, Value value) {
  Values values{value};
  for (const auto& [sum, first, second] : std::span(chain.steps).first(chain.length)) {
    values.push_back(sum->second == 0 ? with_immediate(Verb::Multiply, values[first], sum->first)
                                      : node(sum->choice, {values[first], values[second]}));
  }
  return values.back();
}

Value Maker::chained(const std::vector<Multiple>& multiples, Price bound) {
  const Chains& chains = machine_tables_.chains();
  const auto foot_price = [&](const Factors& factors) {
    const std::optional<size_t> index = sole(factors);
    const Chain* chain = index ? chains.find(factors[*index]) : nullptr;
    return chain == nullptr ? kInfinitePrice : chain->price;
  };
  Factors top{};
  std::ranges::transform(multiples, top.begin(), &Multiple::factor);
  // The table is exhaustive up to its depth, so its chain needs no search.
  if (const Chain* chain = multiples.size() == 1 ? chains.find(top[0]) : nullptr)
    return follow(*chain, multiples[0].value);
  const auto path = descend<Link>(top, bound, repertoire_.least_price, meter_, LastSteps(repertoire_, chains, meter_),
                                  foot_price, [&](const Factors& factors) { return roughness(words, factors); });
  Value value = nullptr;
  if (path) {
    const size_t first = sole(path->foot).value_or(0);
    value = follow(*chains.find(path->foot[first]), multiples[first].value);
    for (const auto& [chain, sum, joiner] : path->links)
      value = chain != nullptr ? follow(*chain, value) : node(sum->choice, {value, multiples[joiner].value});
  }
  // The beam search reuses no value but the multiplicand. That seldom loses more than two steps, so seek a chain with
  // reuse only if the path is short.
  constexpr Price kMostLost = 3;
  const Price price = std::min(bound, bound_for(value, multiples[0].value));
  const auto steps = static_cast<Price>(chains.depth + 1);
  if (multiples.size() > 1 || price <= steps * repertoire_.least_price || (path && path->links.size() > kMostLost) ||
      words.signed_digits(top[0]) > 2 * steps)
    return value;
  const std::optional<Chain> shorter = chains.seek(top[0], price, meter_);
  return shorter ? follow(*shorter, multiples[0].value) : value;
}

Value Maker::multiplied(Value value, Word factor) {
  Value best = apply(Verb::Multiply, value, factor);
  if (best == nullptr || best == value) return best;
  // Try taking out the sign or a power of two: the simpler constant may save more than the extra step costs.
  for (const Word outer : {words.all, factor & -factor}) {
    const Word inner = words.quotient(factor, Factor(outer));
    if (outer != 1) best = cheaper(best, with_immediate(Verb::Multiply, apply(Verb::Multiply, value, inner), outer));
  }
  return best;
}

/// Makes each multiple apart, and adds or subtracts it.
Value Maker::one_by_one(const std::vector<Multiple>& multiples, bool may_chain) {
  const auto product = [&](Value value, Word factor) {
    const Value plain = multiplied(value, factor);
    return may_chain ? cheaper(plain, chained({{.value = value, .factor = factor}}, bound_for(plain, value))) : plain;
  };
  Value total = product(multiples[0].value, multiples[0].factor);
  for (const auto& [value, factor] : std::span(multiples).subspan(1)) {
    Value next = cheaper(combine(Verb::Add, total, product(value, factor)),
                         subtract(total, product(value, words.negated(factor))));
    // The last shift of a chain may fuse with the addition, as in a + (b << 2).
    if (const Word twos = factor & -factor; may_chain && twos != 1) {
      const Word odd = words.quotient(factor, Factor(twos));
      const auto scaled = [&](Word by) { return with_immediate(Verb::Multiply, product(value, by), twos); };
      next =
          cheaper(next, cheaper(combine(Verb::Add, total, scaled(odd)), subtract(total, scaled(words.negated(odd)))));
    }
    total = next;
  }
  return total;
}

Values Maker::sum_of(std::vector<Multiple> multiples) {
  std::erase_if(multiples, [](const Multiple& multiple) { return multiple.factor == 0; });
  if (multiples.empty()) return {constant(0)};
  if (std::ranges::any_of(multiples, [](const Multiple& multiple) { return multiple.value == nullptr; })) return {};
  // Start from a value whose factor is 1, or else from one whose factor is positive.
  std::ranges::stable_sort(multiples, {}, [&](const Multiple& multiple) {
    return std::pair(multiple.factor != 1, words.is_negative(multiple.factor));
  });
  Values found{one_by_one(multiples, false)};
  // A chain is of interest if it can tie with the multiplier at its worst.
  Values sources(multiples.size());
  std::ranges::transform(multiples, sources.begin(), &Multiple::value);
  Price worst = price_of(found[0]) - price_of(sources);
  for (const Value step : steps_of(found))
    worst += contains(steps_of(sources), step) ? 0 : repertoire_.cost_table.risk(*step->choice.move);
  found.push_back(chained(multiples, std::min(bound_, ((worst / kUnit) + 1) * kUnit)));
  if (multiples.size() == 1) return found;
  found.push_back(one_by_one(multiples, true));
  Word common = 0;
  for (const Multiple& multiple : multiples) common = std::gcd(common, words.magnitude(multiple.factor));
  if (common == 1) return found;
  for (Multiple& multiple : multiples) {
    const Word smaller = words.magnitude(multiple.factor) / common;
    multiple.factor = words.is_negative(multiple.factor) ? words.negated(smaller) : smaller;
  }
  for (const Value inner : sum_of(multiples)) append(found, times(inner, common));
  return found;
}

}  // namespace whittle::search::derivation

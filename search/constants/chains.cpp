#include "search/constants/chains.hpp"

#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::search::derivation {

Chains::Chains(const Repertoire& repertoire) : repertoire_(repertoire) {
  constexpr uint64_t kMostTabled = 500'000;
  constexpr size_t kMostFactors = 320;
  for (const Repertoire::Action& scaling : repertoire.scalings) {
    if (scaling.verb == Verb::Multiply)
      scalings_.push_back({.first = scaling.immediate, .second = 0, .choice = scaling.choice});
  }
  while (depth + 1 < Chain::kLongest && count(depth + 1) <= kMostTabled) ++depth;
  by_factor_[1] = {};
  Chain chain;
  Multiples multiples{1};
  extend(chain, multiples, depth, kInfinitePrice, [&](Word factor) {
    const auto [entry, is_new] = by_factor_.try_emplace(factor, chain);
    if (chain.price < entry->second.price) entry->second = chain;
  });
  by_factor_.erase(0);

  for (const auto& [factor, found] : by_factor_) {
    if (found.length == 1 || (found.length == 2 && factor % 2 == 1)) factors.emplace_back(Factor(factor), &found);
  }
  std::ranges::sort(factors, {}, [&](const auto& entry) {
    return std::tuple(entry.second->length, repertoire.words.magnitude(entry.first.value), entry.first.value);
  });
  if (factors.size() > kMostFactors) factors.erase(factors.begin() + kMostFactors, factors.end());
}

uint64_t Chains::count(size_t length) const {
  uint64_t total = 1;
  for (size_t step = 1; step <= length; ++step) {
    const size_t newest = step == length ? step - 1 : 0;
    total *= ((step - newest) * scalings_.size()) +
             (repertoire_.sums.size() * (step == length ? step - 1 : step * (step - 1) / 2));
  }
  return total;
}

/// Visits the factor of each longer chain. The sums come in both orders, so their first argument is the later value.
template <typename Visit>
void Chains::extend(Chain& chain, Multiples& multiples, size_t length, const Price& bound, const Visit& visit) const {
  const size_t newest = chain.length++;
  const Price before = chain.price;
  const auto add = [&](const Repertoire::Sum& sum, size_t first, size_t second) {
    const Word factor = repertoire_.words.cut((sum.first * multiples[first]) + (sum.second * multiples[second]));
    chain.price = before + sum.choice.price;
    if (chain.price >= bound) return;
    chain.steps[newest] = {.sum = &sum, .first = static_cast<uint8_t>(first), .second = static_cast<uint8_t>(second)};
    if (first == newest) visit(factor);
    if (chain.length == length || factor == 0 || contains(std::span(multiples).first(newest + 1), factor)) return;
    multiples[newest + 1] = factor;
    extend(chain, multiples, length, bound, visit);
  };
  for (size_t first = chain.length == length ? newest : 0; first <= newest; ++first) {
    for (const Repertoire::Sum& scaling : scalings_) add(scaling, first, first);
    for (size_t second = 0; second < first; ++second) {
      for (const Repertoire::Sum& sum : repertoire_.sums) add(sum, first, second);
    }
  }
  chain.length = newest;
  chain.price = before;
}

std::optional<Chain> Chains::seek(Word factor, Price bound, Meter& meter) const {
  constexpr uint64_t kShare = 4;
  const uint64_t work = count(depth) * (budgets::price::kChain + (repertoire_.sums.size() * (depth - 1)));
  if (depth < 2 || work > meter.left() / kShare || meter.is_spent()) return std::nullopt;
  meter.work += work;
  std::optional<Chain> best;
  Chain chain;
  Multiples multiples{1};
  extend(chain, multiples, depth, bound, [&](Word newest) {
    for (size_t other = 1; other < chain.length; ++other) {
      for (const Repertoire::Sum& sum : repertoire_.sums) {
        if (repertoire_.words.cut((sum.first * newest) + (sum.second * multiples[other])) != factor ||
            chain.price + sum.choice.price >= bound)
          continue;
        best = chain;
        best->steps[best->length++] = {
            .sum = &sum, .first = static_cast<uint8_t>(chain.length), .second = static_cast<uint8_t>(other)};
        bound = best->price += sum.choice.price;
      }
    }
  });
  return best;
}

}  // namespace whittle::search::derivation

#pragma once

#include "search/constants/meter.hpp"
#include "search/constants/repertoire.hpp"

namespace whittle::search::derivation {

/// A shift-and-add sequence that multiplies by a constant, such as t = x + (x << 2); t << 1 for 10. Value 0 is the
/// multiplicand, and each step defines the next value.
struct Chain {
  static constexpr size_t kLongest = 4;
  struct Step {
    const Repertoire::Sum* sum = nullptr;  ///< If its second factor is zero, the step has one argument.
    uint8_t first = 0;
    uint8_t second = 0;
  };

  std::array<Step, kLongest> steps{};
  size_t length = 0;
  Price price = 0;
};

/// The cheapest chain for every factor that a few steps reach, found by trying them all.
class Chains {
 public:
  explicit Chains(const Repertoire& repertoire);

  const Chain* find(Word factor) const {
    const auto found = by_factor_.find(factor);
    return found == by_factor_.end() ? nullptr : &found->second;
  }
  /// The cheapest chain under `bound` that is one step longer than the table's, and whose last step adds two values
  /// that earlier steps made. Nothing if that is too much work.
  std::optional<Chain> seek(Word factor, Price bound, Meter& meter) const;

  size_t depth = 0;
  /// The factors that are worth taking out of a product: those of one step, and the smallest odd ones of two.
  std::vector<std::pair<Factor, const Chain*>> factors;

 private:
  using Multiples = std::array<Word, Chain::kLongest + 1>;

  /// A bound on the number of chains of a length.
  uint64_t count(size_t length) const;
  template <typename Visit>
  void extend(Chain& chain, Multiples& multiples, size_t length, const Price& bound, const Visit& visit) const;

  const Repertoire& repertoire_;
  std::vector<Repertoire::Sum> scalings_;
  absl::flat_hash_map<Word, Chain> by_factor_;
};

}  // namespace whittle::search::derivation

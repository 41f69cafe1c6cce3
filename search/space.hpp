#pragma once

#include <map>
#include <mutex>
#include <string>

#include "search/problem.hpp"

namespace whittle::search {

/// The operations of a target, cheapest first.
class Vocabulary {
 public:
  /// With `mnemonics`, only those instructions; it fails if one is unknown or does more than compute. Otherwise all
  /// that only compute and cannot fault.
  Vocabulary(const sim::Model& model, sim::Goal goal, const std::vector<std::string>& mnemonics = {});

  const std::vector<Operation>& operations() const { return operations_; }
  unsigned word() const { return word_; }
  /// `variant_of`, remembered.
  const std::optional<Variant>& variant(const Operation& operation, const std::vector<Bits>& values) const;

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::pair<const Operation*, std::vector<Bits>>, std::optional<Variant>> variants_;
  std::vector<Operation> operations_;
  unsigned word_;
};

/// An operation, and the immediates to try for it.
struct Family {
  const Operation* operation = nullptr;
  std::vector<Variant> variants;
  std::vector<Row> parameters;  ///< Parameter by parameter, a row for each variant.

  const Row* parameter(size_t index) const { return &parameters[index * variants.size()]; }
};

/// Which immediates the last two steps may have besides those that are listed.
enum class Solving : uint8_t { None, OneToOne, All };

/// The candidates that one stage of a search covers.
struct Space {
  std::vector<Family> families;
  std::vector<Word> constants;
  bool has_all_small_immediates = false;
  Solving solving = Solving::None;
  std::vector<const Operation*> solved;  ///< The operations whose immediates are solved for.

  std::vector<std::string> mnemonics() const;
};

struct Recipe {
  std::function<bool(const Operation&)> admits;
  std::vector<Word> constants;
  /// Whether wide immediates also take the high and low parts of constants that do not fit, and their own extremes.
  bool splits_constants = false;
  bool has_all_small_immediates = false;
  /// An operation with several immediates takes at most this many combinations, unless all small ones are wanted.
  size_t most_combinations = SIZE_MAX;
  Solving solving = Solving::None;
};

Space make_space(const Vocabulary& vocabulary, const Recipe& recipe);

}  // namespace whittle::search

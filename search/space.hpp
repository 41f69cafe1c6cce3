#pragma once

#include <set>
#include <string>

#include "search/problem.hpp"
#include "search/vocabulary.hpp"

namespace whittle::search {

/// An operation, and the immediates to try for it.
struct Family {
  const Operation* operation = nullptr;
  std::vector<Variant> variants;
  lanes::FilledRows parameters;  ///< Parameter by parameter, a row for each variant.
  bool is_unusual = false;       ///< Whether it counts towards `Shape`'s limit on unusual steps.

  template <typename Row>
  const Row* parameter(size_t index) const {
    return &parameters.as<Row>()[index * variants.size()];
  }
};

/// Which immediates the last two steps may have besides those that are listed.
enum class Solving : uint8_t { None, OneToOne, All };

/// The candidates that one stage of a search covers.
struct Space {
  static constexpr unsigned kNever = UINT32_MAX / 64;

  std::vector<Family> families;
  std::vector<Family> tests;  ///< The conditions that the last steps may be put under.
  std::vector<Word> constants;
  bool has_all_small_immediates = false;
  Solving solving = Solving::None;
  std::vector<const Operation*> solved;  ///< The operations whose immediates are solved for.

  /// The least costs: of a step that is no test, of a step that could give a target, and of a guard's test.
  unsigned least_cost = kNever;
  unsigned least_last_cost = kNever;
  unsigned least_test_cost = kNever;
  /// The kinds of several outputs of one step that a last step could read together (see `Pattern`).
  std::set<Kinds> joint_kinds{};
  size_t most_inputs = 0;
  size_t most_targets = 0;  ///< The most targets that one step could give.

  /// The least that the last `steps` steps of a candidate cost, with so many tests to guard them.
  size_t floor_of(size_t steps, size_t guard_tests) const {
    return steps == 0 ? 0 : ((steps - 1) * least_cost) + least_last_cost + (guard_tests * least_test_cost);
  }
  std::vector<std::string> mnemonics() const;
};

struct Recipe {
  std::function<bool(const Operation&)> admits;
  std::function<bool(const Operation&)> is_unusual{};
  std::vector<Word> constants;
  /// Whether wide immediates also take the high and low parts of constants that do not fit, and their own extremes.
  bool splits_constants = false;
  bool has_all_small_immediates = false;
  bool has_predicated_compares = false;
  /// An operation with several immediates takes at most this many combinations, unless all small ones are wanted.
  size_t most_combinations = SIZE_MAX;
  Solving solving = Solving::None;
};

/// The problem adds what it alone needs: loads and stores, and tests as ordinary steps.
Space make_space(const Vocabulary& vocabulary, const Recipe& recipe, const Problem& problem = {});

}  // namespace whittle::search

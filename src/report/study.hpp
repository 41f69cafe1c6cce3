#pragma once

#include "store/store.hpp"

namespace whittle::report {

/// A function's cost by a goal. That in cycles is zero if there is no figure.
double cost_by(std::string_view goal, const store::Code& code, bool as_measured);
std::string_view unit_of(std::string_view goal);

/// One function as one compiler wrote it, beside the best that is known for it.
struct Entry {
  const store::Result* result = nullptr;
  const store::Function* function = nullptr;
  size_t setup = 0;
  size_t kernel = 0;
  bool is_measured = false;  ///< Whether its costs are cycles on its benchmark's data.
  double cost = 0;           ///< By its goal.
  double improved = 0;       ///< The cost of whittle's version, or else `cost`.
  double best = 0;
  size_t best_entry = 0;     ///< Whose version that is...
  bool best_is_new = false;  ///< ...and whether as whittle rewrote it.
  int veneers = 0;

  /// By how much it costs more than the best, as a fraction.
  double gap() const { return best > 0 ? (cost / best) - 1 : 0; }
};

/// One function on one target, in all of its versions.
struct Kernel {
  struct Version {
    size_t entry = 0;
    bool is_new = false;
    const store::Code* code = nullptr;
  };
  /// Those that were run come first, by their cycles.
  std::vector<Version> versions;
  bool results_differ = false;  ///< Whether two versions did different things with the same data.
};

/// The totals of one target, compiler, set of flags and goal.
struct Setup {
  store::Name name;  ///< Without an input.
  std::string compiler_version;
  size_t units = 0;
  size_t failed = 0;  ///< Of those.
  size_t functions = 0;
  size_t changed = 0;
  size_t skipped = 0;
  size_t benchmarked = 0;
  size_t at_best = 0;
  double gap = 0;     ///< The geometric mean of cost over best, less one.
  double saving = 0;  ///< One less the geometric mean of whittle's cost over the compiler's.
  double cost = 0;
  double best = 0;
  int slots = 0;
  int empty_slots = 0;
  int empty_slots_after = 0;
  int veneers = 0;

  /// Whether any function counts for `gap` and `saving`.
  bool has_score() const { return cost > 0; }
};

/// Something that a reader should know before trusting the figures.
struct Problem {
  store::Name name;
  std::string function;
  std::string kind;
  std::string message;
};

/// What the results of a store say when they are laid side by side.
class Study {
 public:
  explicit Study(store::Contents from);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  bool has_differing_results() const;
  /// The versions of whittle and the efforts that the results come from, each once.
  std::vector<std::string> whittles() const;
  std::vector<int64_t> efforts() const;

  const store::Contents contents;
  std::vector<Entry> entries;
  std::vector<Kernel> kernels;
  std::vector<Setup> setups;
  std::vector<Problem> problems;

 private:
  void gather();
  void rank(Kernel& kernel);
  void find_best(size_t index);
  void count_veneers();
  void add_up();
};

}  // namespace whittle::report

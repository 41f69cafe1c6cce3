#pragma once

#include <span>

#include "search/problem.hpp"
#include "search/rows.hpp"

namespace whittle::search::inline WHITTLE_LANES {

/// How many lanes of the screen serve as probes.
inline constexpr size_t kProbes = 8;

/// Seeded examples that tell functions apart well: rare results get their share, and so do the inputs on either side
/// of a jump in the result. Any leading run of them is a good sample too.
///
/// Where it can, it gives the lanes that `lanes::compare_pairs` compares examples that differ in one bit of one input,
/// and in their results. A value that is the same in both has lost that bit, which the result needs.
std::vector<Example> make_examples(const Problem& problem);

/// The test examples, transposed for the SIMD kernels: each row holds one input or output for 16 examples.
///
/// The first 16 examples are called the *screen*. The enumerator works on those alone, and uses the others only to
/// confirm a match.
class Bank {
 public:
  explicit Bank(std::vector<Example> examples);

  const std::vector<Example>& examples() const { return examples_; }
  size_t rows() const { return rows_; }
  const Row* input(size_t index) const { return &inputs_[index * rows_]; }
  const Row* output(size_t index) const { return &outputs_[index * rows_]; }

  /// The most discriminating lanes of the screen, the best first: those whose bits alternate most, and the one that was
  /// promoted last.
  const std::array<size_t, kProbes>& probes() const { return probes_; }

  /// Adds an example and puts it on the screen. Says whether it is new.
  bool add(const Example& example);
  /// Moves an example into the screen. The lanes that may be replaced take turns.
  void promote(size_t index);

 private:
  void transpose();
  void choose_probes();

  std::vector<Example> examples_;
  size_t rows_ = 0;
  size_t promotions_ = 0;
  std::array<size_t, kProbes> probes_{};
  std::vector<Row> inputs_;
  std::vector<Row> outputs_;
};

}  // namespace whittle::search::inline WHITTLE_LANES

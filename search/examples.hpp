#pragma once

#include <span>

#include "lanes/kernels.hpp"
#include "search/problem.hpp"

namespace whittle::search {

/// Seeded examples that tell functions apart well: rare results get their share, and so do the inputs on either side
/// of a jump in the result. Any leading run of them is a good sample too.
std::vector<Example> make_examples(const Problem& problem);

/// The examples by value rather than by test: the form in which the SIMD kernels take them.
///
/// The first row of each value, the screen, is what the enumerator works on. The other rows only confirm its finds.
class Bank {
 public:
  explicit Bank(std::vector<Example> examples);

  const std::vector<Example>& examples() const { return examples_; }
  size_t rows() const { return rows_; }
  const Row* input(size_t index) const { return &inputs_[index * rows_]; }
  const Row* output(size_t index) const { return &outputs_[index * rows_]; }

  /// The few lanes of the screen that tell most: those with the busiest bits, and the one that was promoted last.
  const std::array<size_t, lanes::kPlanes>& probes() const { return probes_; }

  /// Adds an example and puts it on the screen. Says whether it is new.
  bool add(const Example& example);
  /// Puts an example on the screen, in place of the one that has been there longest.
  void promote(size_t index);

 private:
  void transpose();
  void choose_probes();

  std::vector<Example> examples_;
  size_t rows_ = 0;
  size_t promotions_ = 0;
  std::array<size_t, lanes::kPlanes> probes_{};
  std::vector<Row> inputs_;
  std::vector<Row> outputs_;
};

}  // namespace whittle::search

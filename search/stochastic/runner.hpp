#pragma once

#include "search/enumerate/examples.hpp"
#include "search/rows.hpp"
#include "search/stochastic/draft.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

size_t bits_in(const Row& row);

/// Runs drafts: on a screen of 16 examples, whose values it keeps, and on the whole bank.
///
/// Each runner has its own screen. An example that refutes a draft on the bank is moved into it.
class Runner {
 public:
  Runner(const Problem& problem, const Bank& bank);

  /// Evaluates a draft on the screen, from `first_step` on. It is then the *shown* draft, whose values `row` gives.
  void show(const Draft& draft, size_t first_step = 0);
  const Row& row(ValueId value) const { return rows_[value]; }
  const Row& wanted(size_t output) const { return wanted_[output]; }

  /// The bits of a value of the shown draft that change a result when they are flipped alone.
  Row observed_bits(const Draft& draft, ValueId value);
  /// Whether the shown draft is right on the screen if a value is replaced with another.
  bool allows(const Draft& draft, ValueId value, const Row& replacement);
  /// For each of `replacements` of a value of the shown draft, the bits of the results that are then wrong.
  std::span<const Row> errors(const Draft& draft, ValueId value, std::span<const Row> replacements);
  /// Whether a draft is right on the bank. If not, the screen changes, and the draft must be shown again.
  bool confirm(const Draft& draft);

  /// The share of the first result's bits that are wrong on some rows of the bank, as parts of `whole`.
  int64_t wrong_bits(const Draft& draft, int64_t whole);

  /// Runs a variant on `count` rows. `sources` are its inputs, and `more` follow its parameters.
  std::span<const lanes::Source> run(const lanes::Program& program, const Variant& variant,
                                     std::span<const lanes::Source> sources, std::span<const lanes::Source> more,
                                     size_t count, std::span<Row* const> destinations = {});
  std::span<const lanes::Source> run(const lanes::Program& program, std::span<const lanes::Source> sources,
                                     size_t count, std::span<Row* const> destinations = {});

  uint64_t work = 0;

 private:
  /// Runs some steps on `sources_`, which it updates. The outputs of a value's step go to `store + value * count`.
  void run_steps(const Draft& draft, StepSet steps, size_t count, Row* store);
  Row* scratch(const Draft& draft, size_t count);
  void put_on_screen(size_t example, size_t lane);

  const Problem& problem_;
  const Bank& bank_;
  std::vector<Row> rows_;
  std::vector<Row> wanted_;
  size_t promotions_ = 0;
  std::vector<lanes::Source> sources_;
  std::vector<Row> scratch_;
  std::vector<Row> parameters_;
  std::vector<Row> errors_;
  lanes::Batch batch_;
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic

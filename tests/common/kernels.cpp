// This file is compiled for each width of lanes.

#include "common/simd.hpp"
#include "lanes/batch.hpp"
#include "term/random.hpp"
#include "term/tape.hpp"
#include "term/walk.hpp"

namespace whittle::test {

bool kernels_agree(lanes::Width<lanes::kLaneBits> /*width*/, const term::Term& term, uint64_t seed) {
  constexpr size_t kRows = 3;
  using Rows = std::array<lanes::Row, kRows>;
  const std::vector<term::Term> variables = term::variables(term);
  const lanes::Program program = lanes::compile(variables, std::array{term}, lanes::kLaneBits);
  term::Evaluator scalar(variables, std::array{term});
  term::Random random(seed);
  std::vector<Rows> inputs(variables.size());
  Rows expected;
  for (size_t test = 0; test < kRows * lanes::kLanes; ++test) {
    const auto word = [&](Rows& rows) -> lanes::Lane& { return rows[test / lanes::kLanes].lane[test % lanes::kLanes]; };
    std::vector<term::Bits> values(variables.size());
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = word(inputs[i]) = static_cast<lanes::Lane>(random.edgy(variables[i].width()));
    word(expected) = static_cast<lanes::Lane>(scalar(values)[0]);
  }
  std::vector<lanes::Source> sources(inputs.size());
  std::ranges::transform(inputs, sources.begin(), [](const Rows& rows) { return lanes::each(rows.data()); });

  bool agrees = true;
  with_each_kernel_set([&] {
    Rows got;
    lanes::Batch().run(program, sources, kRows, std::array{got.data()});
    agrees = agrees && got == expected;
  });
  return agrees;
}

}  // namespace whittle::test

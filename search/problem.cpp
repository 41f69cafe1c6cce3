#include "search/problem.hpp"

#include "lanes/batch.hpp"

namespace whittle::search {

bool passes(const Candidate& candidate, const Example& example) {
  std::vector<Row> values;
  for (const Word input : example.inputs) values.push_back(Row::filled(input));
  lanes::Batch batch;
  for (const auto& [variant, inputs] : candidate.steps) {
    std::vector<Row> operands;
    for (const size_t input : inputs) operands.push_back(values[input]);
    for (const Word parameter : variant.parameters) operands.push_back(Row::filled(parameter));
    std::vector<lanes::Source> sources(operands.size());
    std::ranges::transform(operands, sources.begin(), lanes::same);
    for (const lanes::Source& output : batch.run(variant.operation->forward, sources, 1)) values.push_back(output[0]);
  }
  return std::ranges::equal(candidate.results, example.outputs, {},
                            [&](size_t value) { return values[value].lane[0]; });
}

}  // namespace whittle::search

#include "search/problem.hpp"

#include "lanes/batch.hpp"

namespace whittle::search {

std::vector<Word> outputs_of(const Candidate& candidate, const std::vector<Word>& inputs) {
  std::vector<Row> values;
  values.reserve(inputs.size() + candidate.steps.size());
  for (const Word input : inputs) values.push_back(Row::filled(input));
  lanes::Batch batch;
  for (const auto& [variant, reads] : candidate.steps) {
    std::vector<Row> operands;
    operands.reserve(reads.size() + variant.parameters.size());
    for (const size_t value : reads) operands.push_back(values[value]);
    for (const Word parameter : variant.parameters) operands.push_back(Row::filled(parameter));
    std::vector<lanes::Source> sources(operands.size());
    std::ranges::transform(operands, sources.begin(), lanes::same);
    for (const lanes::Source& output : batch.run(variant.operation->forward, sources, 1)) values.push_back(output[0]);
  }
  std::vector<Word> outputs(candidate.results.size());
  std::ranges::transform(candidate.results, outputs.begin(), [&](size_t value) { return values[value].lane[0]; });
  return outputs;
}

}  // namespace whittle::search

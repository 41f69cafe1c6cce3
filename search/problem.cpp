#include "search/problem.hpp"

#include "lanes/batch.hpp"
#include "term/walk.hpp"

namespace whittle::search {

std::vector<Word> outputs_of(const Candidate& candidate, const std::vector<Word>& inputs) {
  std::vector<Row> values;
  values.reserve(inputs.size() + candidate.steps.size());
  for (const Word input : inputs) values.push_back(Row::filled(input));
  lanes::Batch batch;
  for (const auto& [variant, reads, guard] : candidate.steps) {
    std::vector<Row> operands;
    operands.reserve(reads.size() + variant.parameters.size());
    for (const size_t value : reads) operands.push_back(values[value]);
    for (const Word parameter : variant.parameters) operands.push_back(Row::filled(parameter));
    std::vector<lanes::Source> sources(operands.size());
    std::ranges::transform(operands, sources.begin(), lanes::same);
    for (const lanes::Source& output : batch.run(variant.operation->forward, sources, 1)) values.push_back(output[0]);
    if (const auto under = guard; under && values[under->test].lane[0] == 0) values.back() = values[under->otherwise];
  }
  std::vector<Word> outputs(candidate.results.size());
  std::ranges::transform(candidate.results, outputs.begin(), [&](size_t value) { return values[value].lane[0]; });
  return outputs;
}

std::vector<Term> outputs_of(const Candidate& candidate, std::vector<Term> values) {
  for (const auto& [variant, reads, guard] : candidate.steps) {
    const Operation& operation = *variant.operation;
    term::Substitution known;
    for (size_t i = 0; i < reads.size(); ++i) known.set(operation.inputs[i].term, values[reads[i]]);
    for (size_t i = 0; i < variant.parameters.size(); ++i)
      known.set(operation.parameter_variables[i], term::like(operation.parameter_variables[i], variant.parameters[i]));
    for (const Operation::Place& output : operation.outputs) values.push_back(known(output.term));
    if (const auto under = guard)
      values.back() = term::ite(values[under->test], values.back(), values[under->otherwise]);
  }
  std::vector<Term> outputs(candidate.results.size());
  std::ranges::transform(candidate.results, outputs.begin(), [&](size_t value) { return values[value]; });
  return outputs;
}

bool passes(const Problem& problem, const Candidate& candidate, const Example& example) {
  std::vector<Word> outputs = outputs_of(candidate, example.inputs);
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] &= problem.outputs[i].demanded;
  return outputs == example.outputs;
}

}  // namespace whittle::search

#include "search/problem.hpp"

#include "term/walk.hpp"

namespace whittle::search {

std::vector<Word> outputs_of(const Candidate& candidate, std::vector<Word> values) {
  for (const Candidate::Step& step : candidate.steps) {
    const Operation& operation = *step.variant.operation;
    const auto value_of = [&](const Term& variable) {
      const auto input = std::ranges::find(operation.inputs, variable, &Operation::Place::term);
      if (input != operation.inputs.end()) return values[step.inputs[input - operation.inputs.begin()]];
      const std::vector<Term>& parameters = operation.parameter_variables;
      return step.variant.parameters[std::ranges::find(parameters, variable) - parameters.begin()];
    };
    for (const Operation::Place& output : operation.outputs) values.push_back(term::evaluate(output.term, value_of));
    if (const auto under = step.guard; under && values[under->test] == 0) values.back() = values[under->otherwise];
  }
  std::vector<Word> outputs(candidate.results.size());
  std::ranges::transform(candidate.results, outputs.begin(), [&](size_t value) { return values[value]; });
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

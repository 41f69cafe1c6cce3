// This file is compiled for each width of lanes.

#include "search/plain_enumerator.hpp"

#include "search/enumerate/examples.hpp"

namespace whittle::test {
namespace {

class PlainEnumerator {
 public:
  PlainEnumerator(const search::Problem& problem, const search::Space& space, search::Judge& judge)
      : space_(space), judge_(judge), bank_(search::make_examples(problem)), kind_(problem.inputs[0].kind) {
    values_.reserve(64);
    for (size_t i = 0; i < problem.inputs.size(); ++i) values_.emplace_back(kind_, *bank_.input(i));
  }

  void extend(size_t left) {
    if (left == 0) {
      choose_results();
      return;
    }
    for (const search::Family& family : space_.families) {
      for (size_t i = 0; i < family.variants.size(); ++i) {
        trial_.steps.push_back({.variant = family.variants[i], .inputs = {}});
        if (cost_of(trial_) + left - 1 <= judge_.cost_limit()) choose_inputs(family, i, left);
        trial_.steps.pop_back();
      }
    }
  }

 private:
  void choose_inputs(const search::Family& family, size_t variant, size_t left) {
    const search::Operation& operation = *family.operation;
    const size_t count = values_.size();
    if (const size_t chosen = trial_.steps.back().inputs.size(); chosen < operation.inputs.size()) {
      for (size_t value = 0; value < count; ++value) {
        if (values_[value].first != operation.inputs[chosen].kind) continue;
        trial_.steps.back().inputs.push_back(value);
        choose_inputs(family, variant, left);
        trial_.steps.back().inputs.pop_back();
      }
      return;
    }
    sources_.clear();
    for (const size_t value : trial_.steps.back().inputs) sources_.push_back(lanes::same(values_[value].second));
    for (size_t i = 0; i < operation.parameters.size(); ++i)
      sources_.push_back(lanes::same(family.parameter<lanes::Row>(i)[variant]));
    const std::span<const lanes::Source> outputs = batch_.run(operation.forward, sources_, 1);
    for (size_t i = 0; i < outputs.size(); ++i) values_.emplace_back(operation.outputs[i].kind, outputs[i][0]);
    extend(left - 1);
    values_.resize(count);
  }

  void choose_results() {
    const size_t output = trial_.results.size();
    if (output == bank_.examples()[0].outputs.size()) {
      judge_.consider(trial_);
      return;
    }
    for (size_t value = 0; value < values_.size(); ++value) {
      if (values_[value].second.lane != bank_.output(output)->lane || values_[value].first != kind_) continue;
      trial_.results.push_back(value);
      choose_results();
      trial_.results.pop_back();
    }
  }

  const search::Space& space_;
  search::Judge& judge_;
  search::Bank bank_;
  search::Kind kind_;
  std::vector<std::pair<search::Kind, lanes::Row>> values_;
  std::vector<lanes::Source> sources_;
  search::Candidate trial_;
  lanes::Batch batch_;
};

}  // namespace

void enumerate_plainly(lanes::Width<lanes::kLaneBits> /*width*/, const search::Problem& problem,
                       const search::Space& space, search::Judge& judge, size_t length) {
  PlainEnumerator enumerator(problem, space, judge);
  for (size_t steps = 0; steps <= length; ++steps) enumerator.extend(steps);
}

}  // namespace whittle::test

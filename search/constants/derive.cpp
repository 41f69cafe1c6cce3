#include "search/constants/derive.hpp"

#include <numeric>

#include "isa/isa.hpp"
#include "search/constants/field_tests.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"
#include "term/random.hpp"

namespace whittle::search {
namespace derivation {
namespace {

constexpr size_t kExamples = 40;
constexpr size_t kMostCandidates = 10;
/// Each counterexample starts a new round, since the function may then be recognized as another shape.
constexpr int kMostRounds = 10;

std::vector<Example> first_examples(const Problem& problem, Meter& meter) {
  term::Random random(0);
  const std::vector<Bits> known(problem.hints.begin(), problem.hints.end());
  std::vector<Example> examples;
  std::vector<Word> inputs(problem.inputs.size());
  for (size_t i = 0; i < kExamples; ++i) {
    std::ranges::transform(problem.inputs, inputs.begin(), [&](const Problem::Value& input) {
      return i % 2 == 0 ? random.next() & term::ones(input.width) : random.edgy(input.width, known);
    });
    if (std::optional<Example> example = problem.sample(inputs)) examples.push_back(std::move(*example));
  }
  meter.work += kExamples * budgets::price::kExample;
  return examples;
}

std::vector<Plan> plans_for(const Subject& subject, Meter& meter, const Solver& solver) {
  if (Plan plan = as_constant(subject)) return {plan};
  std::vector<Plan> plans{as_affine(subject)};
  if (!plans[0]) plans.push_back(as_affine_on_halves(subject));
  if (subject.variables.size() == 1) {
    plans.insert(plans.end(), {as_interval(subject), as_pattern(subject), as_division(subject)});
    if (!plans.back()) plans.push_back(as_division_on_halves(subject));
  }
  const bool has_shape = std::ranges::any_of(plans, [](const Plan& plan) { return plan != nullptr; });
  if (subject.variables.size() == 1 || subject.variables.size() == 2)
    plans.push_back(as_series(subject, meter, has_shape ? nullptr : solver));
  std::erase_if(plans, std::logical_not());
  return plans;
}

class Deriver {
 public:
  Deriver(const Problem& problem, const ConstantTables& constant_tables, Judge& judge, const Options& options,
          const Solver& solver)
      : problem_(problem),
        constant_tables_(constant_tables),
        judge_(judge),
        options_(options),
        solver_(solver),
        is_branch_(problem.outputs.size() == 1 && problem.outputs[0].kind == kTruth && !problem.inputs.empty()),
        kind_((is_branch_ ? problem.inputs : problem.outputs)[0].kind),
        meter_(options) {}

  uint64_t run() {
    if (!std::ranges::all_of(is_branch_ ? problem_.inputs : problem_.outputs,
                             [&](const auto& value) { return is_word(value); }))
      return 0;
    if (is_branch_ && std::ranges::count(problem_.inputs, false, &Problem::Value::is_constant) != 1) return 0;
    examples_ = first_examples(problem_, meter_);
    for (int round = 0; round < kMostRounds && !examples_.empty() && !meter_.is_spent(); ++round) {
      if (!(is_branch_ ? try_field_tests() : try_shapes())) break;
    }
    return meter_.work;
  }

 private:
  unsigned word() const { return constant_tables_.vocabulary.isa().word; }
  bool is_word(const Problem::Value& value) const {
    return value.kind == kind_ && kind_ < isa::kMaxRegisters && value.width == word();
  }

  bool is_constant(size_t input) const { return problem_.inputs[input].is_constant && is_word(problem_.inputs[input]); }

  /// Matches each output against the known shapes and submits the resulting code. Returns whether that gave a new
  /// counterexample.
  bool try_shapes() {
    std::deque<Subject> subjects;
    std::vector<std::vector<Plan>> plans;
    for (size_t output = 0; output < problem_.outputs.size(); ++output) {
      const Subject& subject = subjects.emplace_back(problem_, output, word(), examples_, meter_);
      if (!std::ranges::all_of(subject.variables, [&](size_t input) { return is_word(problem_.inputs[input]); }))
        return false;
      if (plans.emplace_back(plans_for(subject, meter_, solver_)).empty()) return false;
    }
    Maker maker(machine_tables(), meter_, bound());
    const Values inputs = inputs_for(maker);
    const Value zero = maker.known(0);
    std::vector<Values> drafts(1);
    for (size_t output = 0; output < subjects.size(); ++output)
      drafts = extended(drafts, ways_to(subjects[output], plans[output], maker, inputs));
    const size_t before = examples_.size();
    for (const Values& draft : drafts) {
      // The cheapest draft is submitted even if the budget is spent, or that work would be wasted.
      const bool is_over = &draft == drafts.data() ? options_.deadline.passed() : meter_.is_spent();
      if (is_over || examples_.size() > before || price_of(draft) >= bound()) break;
      if (const std::optional<Candidate> candidate = candidate_of(draft, inputs.size(), zero)) present(*candidate);
    }
    return examples_.size() > before;
  }

  /// The same for a branch.
  bool try_field_tests() {
    const Subject subject(problem_, 0, word(), examples_, meter_);
    std::optional<BitPattern> pattern = pattern_of(subject);
    if (const Word only = subject.result(examples_[0]); !subject.two_results()) {
      // No example has matched yet. The judge will give one that does, if it is shown a test for any other word.
      pattern = {.mask = subject.words.all, .match = 1, .inside = 1 - only, .outside = only};
      while (!subject.is_of_one([&](Word x) { return x == pattern->match ? pattern->inside : only; })) ++pattern->match;
    }
    if (!pattern || pattern->mask == 0) return false;
    const MachineTables& tables = machine_tables();
    Maker maker(tables, meter_, bound());
    const Value x = inputs_for(maker)[subject.variables[0]];
    const size_t before = examples_.size();
    for (const Candidate& candidate : tests_of_field(problem_, *pattern, tables.equality_tests(), maker, x, bound())) {
      if (examples_.size() == before && !options_.deadline.passed()) present(candidate);
    }
    return examples_.size() > before;
  }

  const MachineTables& machine_tables() const {
    bool has_zero = false;
    for (size_t i = 0; i < problem_.inputs.size(); ++i)
      has_zero = has_zero || (is_constant(i) && examples_[0].inputs[i] == 0);
    return constant_tables_.machine_tables(kind_, has_zero);
  }

  Values inputs_for(Maker& maker) const {
    Values inputs;
    for (size_t i = 0; i < problem_.inputs.size(); ++i) {
      inputs.push_back(maker.input(i));
      if (is_constant(i)) maker.know(examples_[0].inputs[i], inputs.back());
    }
    return inputs;
  }

  Price bound() const { return (std::min(judge_.cost_limit(), kInfinitePrice / kUnit / 4) + 1) * kUnit; }

  static Values ways_to(const Subject& subject, const std::vector<Plan>& plans, Maker& maker, const Values& inputs) {
    Values variables;
    for (const size_t input : subject.variables) variables.push_back(inputs[input]);
    Values ways;
    for (const Plan& plan : plans) {
      for (const Value way : plan(maker, variables)) {
        if (way != nullptr && !contains(ways, way)) ways.push_back(way);
      }
    }
    // A later result may be made from a constant one.
    const Word some = subject.result(subject.examples[0]);
    if (!ways.empty() && subject.demanded == maker.words.all && subject.is([&](const auto&) { return some; }))
      maker.know(some, ways[0]);
    return ways;
  }

  /// Extends each draft with each way to compute one more output, and keeps the cheapest. Shared steps count once.
  static std::vector<Values> extended(const std::vector<Values>& drafts, const Values& ways) {
    std::vector<Values> longer;
    for (const Values& draft : drafts) {
      for (const Value way : ways) longer.emplace_back(draft).push_back(way);
    }
    std::ranges::stable_sort(longer, {}, [](const Values& draft) { return price_of(draft); });
    longer.resize(std::min(longer.size(), kMostCandidates));
    return longer;
  }

  void present(const Candidate& candidate) {
    meter_.work += budgets::price::kDerivedStepTest * candidate.steps.size();
    const auto is_passed = [&](const Example& example) { return passes(problem_, candidate, example); };
    if (candidate.steps.size() > options_.max_length || !std::ranges::all_of(examples_, is_passed)) return;
    Judge::Ruling ruling = judge_.consider(candidate);
    meter_.work += ruling.work;
    if (!ruling.counterexample) return;
    for (size_t input = 0; input < problem_.inputs.size(); ++input) {
      for (const Word direction : {Word{1}, ~Word{0}}) add_edge(candidate, *ruling.counterexample, input, direction);
    }
    examples_.push_back(std::move(*ruling.counterexample));
  }

  /// Bisects from a counterexample, along one input, to where the candidate becomes right, and keeps the examples on
  /// both sides. Such a boundary reveals a constant exactly; other counterexamples only bound it.
  void add_edge(const Candidate& candidate, const Example& wrong, size_t input, Word direction) {
    const Bits mask = problem_.inputs[input].is_constant ? 0 : term::ones(problem_.inputs[input].width);
    const auto at = [&](Bits distance) {
      meter_.work += budgets::price::kEdgeProbe;
      std::vector<Word> inputs = wrong.inputs;
      inputs[input] = (inputs[input] + (direction * distance)) & mask;
      return problem_.sample(inputs).value_or(wrong);
    };
    Bits far = 1;
    while ((far & mask) != 0 && !passes(problem_, candidate, at(far))) far *= 2;
    if ((far & mask) == 0) return;
    for (Bits near = far / 2; near + 1 < far;) {
      const Bits middle = std::midpoint(near, far);
      (passes(problem_, candidate, at(middle)) ? far : near) = middle;
    }
    examples_.insert(examples_.end(), {at(far), at(far - 1)});
  }

  const Problem& problem_;
  const ConstantTables& constant_tables_;
  Judge& judge_;
  const Options& options_;
  const Solver& solver_;
  bool is_branch_;  ///< Whether the one output is the test of a branch.
  Kind kind_;
  Meter meter_;
  std::vector<Example> examples_;
};

}  // namespace
}  // namespace derivation

const derivation::MachineTables& ConstantTables::machine_tables(Kind kind, bool has_zero) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const derivation::MachineTables>& machine_tables = tables_by_kind_[{kind, has_zero}];
  if (!machine_tables)
    machine_tables = std::make_shared<derivation::MachineTables>(vocabulary, model_, goal_, kind, has_zero);
  return *machine_tables;
}

uint64_t derive(const Problem& problem, const ConstantTables& constant_tables, Judge& judge, const Options& options,
                const Solver& solver) {
  if (options.constants || problem.outputs.empty() || !problem.accesses.empty()) return 0;
  return derivation::Deriver(problem, constant_tables, judge, options, solver).run();
}

}  // namespace whittle::search

#include "opt/regions/solve.hpp"

#include <sstream>

#include "opt/regions/schedule.hpp"
#include "opt/regions/seed.hpp"
#include "opt/regions/unknowns.hpp"
#include "search/serial.hpp"
#include "search/stochastic/stochastic.hpp"
#include "verify/trial.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kMostTiesKept = 3;
constexpr size_t kTests = 1024;

unsigned least_cost_of(const search::Candidate& candidate) {
  unsigned cost = 0;
  for (const search::Candidate::Step& step : candidate.steps) cost += step.variant.least_cost;
  return cost;
}

class SliceJudge : public search::Judge {
 public:
  SliceJudge(const OptimizerContext& context, const Region& region, const SliceQuery& query, const Deadline& deadline)
      : problem(problem_of(region, !context.settings.from_nothing)),
        prover(context.solver),
        region_(region),
        query_(query),
        deadline_(deadline),
        best_(own_cost_of(context, region)) {}

  unsigned cost_limit() const override {
    return best_ - (best_ > 0 && (!query_.wants_ties || ties_ == kMostTiesKept) ? 1 : 0);
  }

  Ruling consider(const search::Candidate& candidate) override {
    Ruling ruling{.work = budgets::price::kCandidateTest * (1 + candidate.steps.size())};
    const unsigned cost = least_cost_of(candidate);
    // The stochastic search also counts copies and stalls, so even a dearer candidate of its may gain.
    const bool is_tie = cost >= best_;
    if ((cost > cost_limit() && query_.method != SearchMethod::Stochastic) || (is_tie && ties_ == kMostTiesKept) ||
        is_old_code(candidate))
      return ruling;
    const Term failure = goes_wrong(region_, candidate);
    std::optional<verify::Assignment> counterexample =
        failure.is_zero() ? std::nullopt : verify::try_samples(failure, kTests);
    if (!counterexample && is_tie) {
      ++ties_;
      result.found.push_back({.candidate = candidate, .proof_work = std::nullopt});
    } else if (!counterexample) {
      const verify::Decision decision = prover.exclude({&failure, 1}, {.work = proof_work(), .deadline = deadline_});
      ruling.work += decision.work;
      if (decision.verdict == verify::Verdict::Refuted) counterexample = decision.counterexample;
      if (decision.verdict == verify::Verdict::Proved) {
        result.found.push_back({.candidate = candidate, .proof_work = decision.work});
        std::tie(best_, ties_) = std::pair(cost, 0);
        ruling.kind = Ruling::Kind::Right;
      }
    }
    if (!counterexample) return ruling;
    ruling.kind = Ruling::Kind::Wrong;
    ruling.counterexample = problem.sample(inputs_at(region_, *counterexample));
    return ruling;
  }

  search::Problem problem;
  verify::Prover prover;
  SliceResult result;

 private:
  uint64_t proof_work() const {
    return std::clamp(query_.work * 4, budgets::limit::kLeastRegionProof, budgets::limit::kMostRegionProof);
  }

  /// Whether it has the instructions of the old code, and they make the same values.
  bool is_old_code(const search::Candidate& candidate) const {
    const auto is_old = [&](const search::Candidate::Step& step) {
      const auto is_same = [&](const isa::Instruction& old) {
        return &old.form->always() == &step.variant.operation->form->always();
      };
      return step.variant.operation->is_test() || std::ranges::any_of(region_.old_code, is_same);
    };
    if (candidate.steps.size() != region_.old_code.size() || !std::ranges::all_of(candidate.steps, is_old))
      return false;
    search::Candidate all = candidate;
    all.results.clear();
    size_t value = region_.inputs.size();
    for (const search::Candidate::Step& step : candidate.steps) {
      for (const search::Operation::Place& output : step.variant.operation->outputs) {
        if (output.kind < isa::kMaxRegisters) all.results.push_back(value);
        ++value;
      }
    }
    std::vector<Term> inputs(region_.inputs.size());
    std::ranges::transform(region_.inputs, inputs.begin(), &Region::Value::term);
    uint64_t sum = 0;
    for (const Term& made : search::outputs_of(all, std::move(inputs))) sum += made.hash();
    return sum == region_.old_values || candidate.steps.size() == 1;
  }

  const Region& region_;
  const SliceQuery& query_;
  const Deadline& deadline_;
  unsigned best_;
  size_t ties_ = 0;
};

SliceResult search_region(const OptimizerContext& context, const Region& region, const SliceQuery& query,
                          const Deadline& deadline) {
  const isa::Isa& isa = *region.dag->isa;
  SliceJudge judge(context, region, query, deadline);
  SliceResult& result = judge.result;
  search::Options options = context.settings.search;
  options.max_length = std::min(options.max_length, query.max_length);
  options.wants_ties = false;
  options.shard.reset();
  options.may_branch = query.may_branch;
  options.work = query.work;
  options.deadline = deadline;
  if (region.outputs.empty()) {
    result.work = judge.consider({}).work;
    result.is_final = true;
  } else if (query.method == SearchMethod::Constants) {
    options.max_length = std::min(context.settings.longest_derived, query.max_length);
    result.work = search::derive(judge.problem, context.constant_tables(isa), judge, options,
                                 solver_with(judge.prover, deadline));
    result.is_final = result.work < query.work / 2;
  } else if (query.method == SearchMethod::Enumeration) {
    const search::Summary summary = search::search(judge.problem, context.vocabulary(isa), judge, options);
    result.work = summary.work;
    result.is_final = !summary.is_cut_short && query.wants_ties && (query.may_branch || context.settings.constant_time);
  } else {
    const search::Start start{.seeds = seeds_for(context, region, nullptr, result.work),
                              .registers = isa::set_of(region.dag->usable)};
    if (!start.seeds.empty())
      result.work += search::search_stochastically(judge.problem, context.vocabulary(isa), start, judge, options);
    result.is_final = start.seeds.empty();
  }
  std::ranges::reverse(result.found);
  std::ranges::stable_sort(result.found, {}, [](const SliceResult::Found& found) {
    return std::pair(least_cost_of(found.candidate), !found.proof_work);
  });
  return std::move(result);
}

std::string text_of(const SliceResult& result, const search::Vocabulary& vocabulary) {
  std::ostringstream text;
  text << result.work << ' ' << result.is_final;
  for (const auto& [candidate, proof_work] : result.found) {
    text << '\n' << proof_work.has_value() << ' ' << proof_work.value_or(0) << ' ';
    search::write_candidate(text, candidate, vocabulary);
  }
  return std::move(text).str();
}

SliceResult result_in(const std::string& stored, const OptimizerContext& context, const isa::Isa& isa) {
  std::istringstream text(stored);
  SliceResult result;
  text >> result.work >> result.is_final;
  uint64_t proof_work = 0;
  for (bool is_proved = false; text >> is_proved >> proof_work;) {
    result.found.push_back({.candidate = search::read_candidate(text, context.vocabulary(isa)),
                            .proof_work = is_proved ? std::optional(proof_work) : std::nullopt});
  }
  return result;
}

}  // namespace

unsigned own_cost_of(const OptimizerContext& context, const Region& region) {
  const Dag& dag = *region.dag;
  unsigned cost = region.old_cost;
  for (const size_t index : region.nodes) cost += cost_of(context, region, dag.nodes[index]);
  // A new predicate leaves the jump itself as it is.
  if (region.has_jump && dag.jump && dag.jump->instruction.form->unpredicated == nullptr)
    cost += cost_of(context, region, *dag.jump);
  return cost;
}

std::string key_of(const Region& region, const OptimizerContext& context) {
  std::vector<uint64_t> key{region.dag->isa->state, region.has_jump ? 1U : 0U, own_cost_of(context, region),
                            region.old_values, region.counts.hash()};
  for (const std::vector<Region::Value>* values : {&region.inputs, &region.outputs}) {
    key.push_back(values->size());
    for (const Region::Value& value : *values) key.insert(key.end(), {value.term.hash(), value.kind, value.demanded});
  }
  for (const Region::Touch& touch : region.touches)
    key.push_back((2 * touch.access.bytes) + (touch.access.may_narrow ? 1 : 0));
  // The search takes hints from the forms and the immediates of the old code.
  for (const isa::Instruction& old : region.old_code) {
    key.push_back(old.form->number);
    for (size_t i = 0; i < old.arguments.size(); ++i) {
      if (!old.form->operands[i].is_register() && !old.arguments[i].symbolic) key.push_back(old.arguments[i].value);
    }
  }
  return {reinterpret_cast<const char*>(key.data()), key.size() * sizeof(uint64_t)};
}

std::shared_ptr<const SliceResult> solve(const OptimizerContext& context, const Region& region, const std::string& key,
                                         const SliceQuery& query, const Deadline& deadline) {
  const auto search = [&] { return search_region(context, region, query, deadline); };
  // The seeds of a stochastic search depend on more of the block than the key has, and a deadline on the clock.
  if (query.method == SearchMethod::Stochastic || deadline.is_set()) return std::make_shared<SliceResult>(search());
  const std::string name = fmt::format("slice {} {} {} {} {} {} {}", static_cast<int>(query.method), query.work,
                                       query.wants_ties, query.may_branch, query.max_length, context.key, key);
  return context.slice_results.get(name, [&] {
    ResultCache* const cache = context.settings.cache;
    const isa::Isa& isa = *region.dag->isa;
    if (const std::optional<std::string> stored = cache == nullptr ? std::nullopt : cache->find(name))
      return std::make_shared<const SliceResult>(result_in(*stored, context, isa));
    auto result = std::make_shared<const SliceResult>(search());
    if (cache != nullptr) cache->keep(name, text_of(*result, context.vocabulary(isa)));
    return result;
  });
}

unsigned cost_of(const OptimizerContext& context, const Region& region, const Dag::Node& node) {
  const sim::Goal goal = context.settings.goal;
  if (goal == sim::Goal::Length) return 1;
  if (goal == sim::Goal::Size) {
    // The load of a literal takes the literal with it.
    const std::vector<isa::Access>& accesses = node.instruction.form->meaning().actions.accesses;
    return region.dag->info->shortest(node.instruction).bytes() +
           (node.is_pinned || accesses.empty() ? 0 : accesses[0].bytes());
  }
  if (!node.jumps.is_const())
    return static_cast<unsigned>(context.model.timing(*node.instruction.form).issue.facts().min);
  const sim::Figures figures = figures_of(*region.dag, node, context.model);
  return static_cast<unsigned>(region.is_whole ? figures.issue : std::max(figures.issue, figures.latency));
}

}  // namespace whittle::opt

#include "opt/explore.hpp"

#include "opt/schedule.hpp"
#include "opt/seed.hpp"
#include "opt/splice.hpp"
#include "opt/unknowns.hpp"
#include "search/stochastic/stochastic.hpp"
#include "verify/trial.hpp"

namespace whittle::opt {
namespace {

/// A candidate that would be the best is worth a long proof, and a runner-up is not.
constexpr uint64_t kLeastProofWork = 400'000'000;
constexpr uint64_t kRunnerUpProofWork = 30'000'000;
constexpr size_t kMostSwaps = 3;
constexpr uint64_t kMostProofWork = 20'000'000'000;
constexpr size_t kTests = 2048;
constexpr uint64_t kWorkPerTestedStep = 20;

class RegionJudge : public search::Judge {
 public:
  RegionJudge(OptimizerContext& workshop, BestVersions& contest, const ir::Function& base, const Region& region,
              const search::Options& options)
      : workshop_(workshop),
        contest_(contest),
        base_(base),
        region_(region),
        options_(options),
        is_whole_(region.is_whole),
        problem_(problem_of(region, !workshop.settings.from_nothing)) {
    const Graph& graph = region.stretch.graph;
    own_cost_ = region.old_cost;
    for (const size_t index : region.nodes) own_cost_ += cost_of(graph.nodes[index]);
    if (is_whole_ && graph.jump) own_cost_ = cost_of(*graph.jump);
    // A new predicate leaves the jump itself as it is.
    if (region.has_jump && graph.jump && graph.jump->instruction.form->unpredicated == nullptr)
      own_cost_ += cost_of(*graph.jump);
  }

  const search::Problem& problem() const { return problem_; }

  /// For long candidates, of which many do as well as any one: tests come before the scheduler, and a proof gets more
  /// work only as others fail.
  void expect_many() {
    expects_many_ = true;
    most_proof_work_ = std::clamp(options_.work / 4, kLeastProofWork / 4, kLeastProofWork);
  }

  unsigned cost_limit() const override {
    const Settings& settings = workshop_.settings;
    if (!is_whole_) return own_cost_ - gained_;
    if (settings.from_nothing && contest_.finalists().empty()) return UINT32_MAX / 2;
    const auto best = static_cast<unsigned>(contest_.leader().cost.by(settings.goal));
    return best - std::min(best, own_cost_);
  }

  Ruling consider(const search::Candidate& candidate) override {
    const uint64_t before = contest_.work;
    Ruling ruling = rule_on(candidate);
    ruling.work = std::exchange(contest_.work, before) - before;
    return ruling;
  }

 private:
  /// By the goal, with what is known of its operands.
  unsigned cost_of(const Graph::Node& node) const {
    if (workshop_.settings.goal != sim::Goal::Speed)
      return workshop_.settings.goal == sim::Goal::Size ? node.instruction.bytes() + literal_bytes(node) : 1;
    if (!node.jumps.is_const())
      return static_cast<unsigned>(workshop_.model.timing(*node.instruction.form).issue.facts().min);
    const sim::Figures figures = figures_of(region_.stretch.graph, node, workshop_.model);
    return static_cast<unsigned>(is_whole_ ? figures.issue : std::max(figures.issue, figures.latency));
  }

  static unsigned literal_bytes(const Graph::Node& node) {
    const std::vector<isa::Access>& accesses = node.instruction.form->meaning().actions.accesses;
    return node.is_pinned || accesses.empty() ? 0 : accesses[0].bytes();
  }

  /// The search tries one order of commutative operands, but the other may be quicker or save a copy.
  std::optional<Version> best_draft(const search::Candidate& candidate) {
    std::vector<size_t> swappable;
    for (size_t i = 0; i < candidate.steps.size() && swappable.size() < kMostSwaps; ++i) {
      const search::Operation& operation = *candidate.steps[i].variant.operation;
      const bool is_timed = !workshop_.model.timing(*operation.form).latency.is_const();
      const bool is_constrained =
          !operation.form->rules().conditions.empty() || !operation.form->isa->shorthands_of(*operation.form).empty();
      if (operation.is_commutative && (is_timed || is_constrained || operation.form->works_in_place()))
        swappable.push_back(i);
    }
    std::optional<Version> best;
    const auto rank = [&](const Version& version) {
      return std::pair(workshop_.settings.constant_time && contest_.gains_data_timing(version),
                       version.cost.rank(workshop_.settings.goal));
    };
    for (unsigned swaps = 0; swaps < 1U << swappable.size(); ++swaps) {
      search::Candidate swapped = candidate;
      for (size_t i = 0; i < swappable.size(); ++i) {
        std::vector<size_t>& inputs = swapped.steps[swappable[i]].inputs;
        if ((swaps >> i & 1) != 0) std::swap(inputs[0], inputs[1]);
      }
      std::optional<Graph> graph = splice(region_, swapped);
      std::optional<Version> version = graph ? contest_.draft(base_, region_.stretch, std::move(*graph)) : std::nullopt;
      if (version && (!best || rank(*version) < rank(*best))) best = std::move(version);
    }
    return best;
  }

  Ruling refuted_by(const verify::Assignment& counterexample) const {
    return {.kind = Ruling::Kind::Wrong, .counterexample = problem_.sample(inputs_at(region_, counterexample))};
  }

  Ruling rule_on(const search::Candidate& candidate) {
    if (expects_many_) {
      contest_.work += kTests * kWorkPerTestedStep * candidate.steps.size();
      if (const auto found = verify::try_samples(goes_wrong(region_, candidate), kTests)) return refuted_by(*found);
    }
    std::optional<Version> version = best_draft(candidate);
    if (!version || !contest_.would_place(*version, is_whole_)) return {};
    const uint64_t work = contest_.would_place(*version, false) || options_.wants_ties
                              ? std::max(options_.work / 4, kLeastProofWork)
                              : kRunnerUpProofWork;
    const verify::Budget budget{.work = std::min(work, most_proof_work_),
                                .deadline = workshop_.settings.search.deadline};
    const verify::Decision decision = workshop_.prover.exclude(std::array{goes_wrong(region_, candidate)}, budget);
    contest_.work += decision.work;
    if (decision.verdict == verify::Verdict::Refuted) return refuted_by(decision.counterexample);
    if (decision.verdict != verify::Verdict::Proved && work >= most_proof_work_)
      most_proof_work_ = std::min(2 * most_proof_work_, kMostProofWork);
    if (decision.verdict != verify::Verdict::Proved || !contest_.admit(std::move(*version), budget)) return {};
    if (!is_whole_) workshop_.records[key_of(region_)].winner = candidate;
    unsigned cost = 0;
    for (const search::Candidate::Step& step : candidate.steps) cost += step.variant.operation->least_cost;
    gained_ = own_cost_ - std::min(own_cost_, cost);
    return {.kind = Ruling::Kind::Right};
  }

  OptimizerContext& workshop_;
  BestVersions& contest_;
  const ir::Function& base_;
  const Region& region_;
  const search::Options& options_;
  bool is_whole_;
  search::Problem problem_;
  unsigned own_cost_ = 0;  ///< Of a slice's nodes, or of the whole function's return.
  unsigned gained_ = 0;
  bool expects_many_ = false;
  uint64_t most_proof_work_ = kMostProofWork;
};

}  // namespace

search::Summary explore(OptimizerContext& workshop, BestVersions& contest, const ir::Function& base,
                        const Region& region, search::Options options) {
  if (workshop.settings.on_progress) {
    options.on_progress = [&](const search::Progress& progress) { workshop.settings.on_progress(base.name, progress); };
  }

  RegionJudge judge(workshop, contest, base, region, options);
  search::Summary summary;
  if (region.outputs.empty()) {
    summary.work = judge.consider({}).work;
  } else {
    summary = search::search(judge.problem(), workshop.vocabulary(*base.isa), judge, options);
  }
  contest.work += summary.work;
  return summary;
}

void retry(OptimizerContext& workshop, BestVersions& contest, const ir::Function& base, const Region& region,
           const search::Candidate& candidate, const search::Options& options) {
  const uint64_t work = RegionJudge(workshop, contest, base, region, options).consider(candidate).work;
  contest.work += work;
}

void derive(OptimizerContext& workshop, BestVersions& contest, const ir::Function& base, const Region& region,
            search::Options options) {
  if (region.outputs.empty()) return;
  options.max_length = workshop.settings.longest_derived;
  RegionJudge judge(workshop, contest, base, region, options);
  const uint64_t work = search::derive(judge.problem(), workshop.constant_tables(*base.isa), judge, options,
                                       solver_with(workshop.prover, options.deadline));
  contest.work += work;
}

void roam(OptimizerContext& workshop, BestVersions& contest, const ir::Function& base, const Region& region,
          const Graph* best, const search::Options& options) {
  if (region.outputs.empty()) return;

  RegionJudge judge(workshop, contest, base, region, options);
  judge.expect_many();
  const search::Start start{.seeds = seeds_for(workshop, region, best, contest.work),
                            .registers = isa::set_of(region.stretch.graph.usable)};
  if (start.seeds.empty() && !workshop.settings.from_nothing) return;
  const uint64_t work =
      search::search_stochastically(judge.problem(), workshop.vocabulary(*base.isa), start, judge, options);
  contest.work += work;
}

}  // namespace whittle::opt

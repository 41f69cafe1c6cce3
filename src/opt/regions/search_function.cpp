#include "opt/regions/search_function.hpp"

#include "opt/regions/schedule.hpp"
#include "opt/regions/search_blocks.hpp"
#include "opt/regions/seed.hpp"
#include "opt/regions/solve.hpp"
#include "opt/regions/splice.hpp"
#include "opt/regions/stretch.hpp"
#include "opt/regions/unknowns.hpp"
#include "opt/regions/whole.hpp"
#include "search/stochastic/stochastic.hpp"
#include "verify/trial.hpp"

namespace whittle::opt {
namespace {

using namespace budgets::limit;

constexpr size_t kLongestWhole = 400;
/// The enumerator beats code of this length in a moment, if that can be done...
constexpr size_t kShortEnough = 4;
/// ...and code that is longer than this only with a narrow vocabulary, or not at all.
constexpr size_t kHorizon = 5;
constexpr double kShareBeforeStochastic = 1.0 / 8;

/// The search adds up the costs of steps, and this many of them may share a cycle.
unsigned steps_per_cycle(const FunctionContext& context) {
  return context.goal == sim::Goal::Speed && context.model.target().core.issues_pairs ? 2 : 1;
}

/// Schedules, costs and proves the candidates for a whole function, and ranks them among its versions.
class FunctionJudge : public search::Judge {
 public:
  FunctionJudge(FunctionContext& context, BestVersions& versions, const Region& region, const search::Options& options)
      : problem(problem_of(region, !context.settings.from_nothing)),
        context_(context),
        versions_(versions),
        region_(region),
        options_(options),
        return_cost_(region.dag->jump ? cost_of(context.shared, region, *region.dag->jump) : 0) {}

  /// For long candidates, of which many do as well as any one: tests come before the scheduler, and a proof gets more
  /// work only as others fail.
  void expect_many() {
    expects_many_ = true;
    most_proof_work_ = std::clamp(options_.work / 4, kLeastWholeProof / 4, kLeastWholeProof);
  }

  unsigned cost_limit() const override {
    if (context_.settings.from_nothing && versions_.finalists().empty()) return UINT32_MAX / 2;
    const auto best = static_cast<unsigned>(versions_.best().cost.by(context_.goal));
    const unsigned width = steps_per_cycle(context_);
    return (width * (best - std::min(best, return_cost_))) + width - 1;
  }

  Ruling consider(const search::Candidate& candidate) override {
    const uint64_t before = context_.work;
    Ruling ruling = rule_on(candidate);
    ruling.work = std::exchange(context_.work, before) - before;
    return ruling;
  }

  const search::Problem problem;

 private:
  std::optional<Version> best_version(const search::Candidate& candidate) {
    const ir::Function& original = versions_.original().function;
    const auto rank = [&](const Version& version) {
      return std::pair(context_.settings.constant_time && versions_.gains_data_timing(version),
                       version.cost.rank(context_.goal));
    };
    std::optional<Version> best;
    for (Dag& dag : splices_of(context_.model, region_, candidate)) {
      std::optional<ir::Fragment> code = schedule(std::move(dag), context_.model, context_.goal, context_.work);
      std::optional<Version> version =
          code ? versions_.costed(original.with(start_of_whole(original), original.insns.size(), *std::move(code)))
               : std::nullopt;
      if (version && (!best || rank(*version) < rank(*best))) best = std::move(version);
    }
    return best;
  }

  Ruling refuted_by(const verify::Assignment& counterexample) const {
    return {.kind = Ruling::Kind::Wrong, .counterexample = problem.sample(inputs_at(region_, counterexample))};
  }

  Ruling rule_on(const search::Candidate& candidate) {
    constexpr size_t kSamples = 2048;
    if (expects_many_) {
      context_.work += budgets::price::kCandidateTest * candidate.steps.size();
      if (const auto found = verify::try_samples(goes_wrong(region_, candidate), kSamples)) return refuted_by(*found);
    }
    PassStatistics& statistics = context_.statistics[search_name::kFunction];
    std::optional<Version> version = best_version(candidate);
    if (!version || !versions_.would_place(*version, true)) return {};
    // A candidate that would be the best is worth a long proof, and a runner-up is not.
    const bool leads = versions_.would_place(*version, false);
    const uint64_t work = leads || options_.wants_ties ? std::max(options_.work / 4, kLeastWholeProof) : kRunnerUpProof;
    const verify::Budget budget{.work = std::min(work, most_proof_work_),
                                .deadline = context_.settings.search.deadline};
    const verify::Decision decision = context_.prover.exclude(std::array{goes_wrong(region_, candidate)}, budget);
    context_.work += decision.work;
    if (decision.verdict == verify::Verdict::Refuted) return refuted_by(decision.counterexample);
    if (decision.verdict != verify::Verdict::Proved && work >= most_proof_work_)
      most_proof_work_ = std::min(2 * most_proof_work_, kMostRegionProof);

    const sim::Cost before = versions_.best().cost;
    const std::optional<Refusal> refusal =
        decision.verdict == verify::Verdict::Proved ? versions_.admit(*std::move(version), budget) : Refusal::Unproved;
    if (leads) ++statistics.proposed;
    if (leads && refusal) statistics.count(*refusal);
    if (refusal) return {};
    statistics.kept += leads ? 1 : 0;
    statistics.bytes += int64_t{before.bytes} - versions_.best().cost.bytes;
    statistics.cycles += before.cycles - versions_.best().cost.cycles;
    return {.kind = Ruling::Kind::Right};
  }

  FunctionContext& context_;
  BestVersions& versions_;
  const Region& region_;
  const search::Options& options_;
  unsigned return_cost_;
  bool expects_many_ = false;
  uint64_t most_proof_work_ = kMostRegionProof;
};

class FunctionSearch {
 public:
  FunctionSearch(FunctionContext& context, BestVersions& versions, CurrentEditor& editor)
      : context_(context), settings_(context.settings), versions_(versions), editor_(editor) {}

  search::Summary run(const verify::Budget& budget) {
    const bool has_work = settings_.from_nothing || context_.work_left(budget) >= kLeastForWhole;
    const bool may_search_whole = has_work && !budget.deadline.passed() && context_.shared.runs(search_name::kFunction);
    const std::optional<Region> region = may_search_whole ? whole() : std::nullopt;
    search::Summary summary;
    if (!region) {
      // Slices are quick to search, and are left to the merge.
      if (settings_.search.shard.value_or(search::Shard{.number = 0}).number > 0) return summary;
      summary.is_cut_short = !search_by_blocks(budget, false);
    } else {
      if (settings_.from_nothing) versions_.disregard_original();
      derive(*region, budget);
      summary = settings_.from_nothing ? find(*region, budget) : improve(*region, budget);
    }
    summary.work = context_.work;
    return summary;
  }

 private:
  std::optional<Region> whole() const {
    const ir::Function& original = versions_.original().function;
    const analysis::Cfg cfg(original, context_.model.target());
    const auto calls = [&](size_t node) { return cfg[node].transfer == analysis::Transfer::Call; };
    if (original.insns.size() > kLongestWhole || cfg.has_loop() || std::ranges::any_of(cfg.order(), calls) ||
        std::ranges::any_of(original.insns, &ir::Instruction::is_pinned))
      return std::nullopt;
    const verify::Behaviour behaviour =
        verify::behaviour_of(original, context_.contract, {.memory = verify::MemoryRule::Strict});
    if (versions_.checker().shares_frame() && behaviour.has_frame_access) return std::nullopt;
    return whole_region(context_.info, original, context_.contract, behaviour,
                        verify::memory_rule_of(context_.contract));
  }

  /// A fraction of what is left of a budget.
  verify::Budget share_of(const verify::Budget& budget, unsigned parts, unsigned of) const {
    return {.work = context_.work + (context_.work_left(budget) / of * parts),
            .deadline = budget.deadline.share(1.0 * parts / of)};
  }

  /// What the stochastic search and the slices gain lowers the bound for the enumerator, which then gets the rest of
  /// the budget. The further the best code is beyond its horizon, the less that is.
  search::Summary improve(const Region& region, const verify::Budget& budget) {
    if (is_beyond(kShortEnough)) {
      verify::Budget first = share_of(budget, 1, 2);
      const size_t excess = versions_.best().function.insns.size() - kShortEnough;
      first.work = std::min(first.work, context_.work + (kFirstStochasticPerInstruction * excess));
      search_stochastically(region, first);
    }
    search_by_blocks(share_of(budget, 1, 4), true);
    if (is_beyond(kHorizon)) search_stochastically(region, share_of(budget, is_beyond(kHorizon + 1) ? 3 : 2, 4));
    return enumerate(region, budget);
  }

  /// If the enumerator does not soon finish, the stochastic search gets a turn before it goes on. That keeps to no
  /// length, so it stays out if one was set, and it cannot list all ties.
  search::Summary find(const Region& region, const verify::Budget& budget) {
    const search::Options& options = settings_.search;
    if (options.shard) return enumerate_shard(region, budget);
    search::Checkpoint checkpoint;
    if (settings_.is_stochastic && settings_.longest_derived > options.max_length && !options.wants_ties &&
        budget.work > kLeastForStochasticFromNothing) {
      search::Summary first = enumerate(region, budget, &checkpoint, {}, kShareBeforeStochastic);
      if (!first.is_cut_short) return first;
      if (versions_.finalists().empty() || is_beyond(kHorizon)) search_stochastically(region, share_of(budget, 1, 4));
    }
    return enumerate(region, budget, &checkpoint);
  }

  search::Summary enumerate_shard(const Region& region, const verify::Budget& budget) {
    const std::string key = context_.shared.key + key_of(region, context_.shared);
    search::Checkpoint checkpoint = settings_.load_checkpoint(key);
    const auto save = [&](const search::Checkpoint& now) { settings_.save_checkpoint(key, now, false); };
    search::Summary summary = enumerate(region, budget, &checkpoint, save);
    settings_.save_checkpoint(key, checkpoint, true);
    return summary;
  }

  /// Whether the best code has more instructions than these, besides its return.
  bool is_beyond(size_t length) const {
    return settings_.is_stochastic && versions_.best().function.insns.size() > length + 1;
  }

  bool search_by_blocks(const verify::Budget& budget, bool is_searched_whole) {
    Editor* const editor = editor_.get();
    const bool is_done = editor == nullptr || search_blocks(*editor, budget, is_searched_whole);
    if (is_searched_whole) editor_.commit();
    return is_done;
  }

  /// Runs one method on the whole function. `method` gives the work that it did.
  template <typename Method>
  void with_judge(const Region& region, const verify::Budget& budget, Method method) {
    editor_.commit();
    const PassTimer timer(context_.statistics[search_name::kFunction], context_.work);
    search::Options options = settings_.search;
    options.work = context_.work_left(budget);
    options.deadline = budget.deadline;
    options.may_branch = !settings_.constant_time;
    const Version before = versions_.best();
    FunctionJudge judge(context_, versions_, region, options);
    const uint64_t work = method(judge, options);
    context_.work += work;
    const bool has_changed = versions_.best().cost.rank(context_.goal) != before.cost.rank(context_.goal);
    if (has_changed && settings_.records_gains) record_gain(before, versions_.best());
    if (has_changed || settings_.from_nothing) editor_.reset();
  }

  /// A gain that follows another of the whole function is merged into it, since the code between is no compiler's.
  void record_gain(const Version& before, const Version& after) {
    std::vector<Gain>& gains = context_.gains;
    if (gains.empty() || gains.back().pass != search_name::kFunction)
      gains.push_back({.pass = search_name::kFunction, .before = before.function.insns});
    Gain& gain = gains.back();
    gain.cycles += before.cost.cycles - after.cost.cycles;
    gain.bytes += int64_t{before.cost.bytes} - after.cost.bytes;
    gain.length += int64_t{before.cost.length} - after.cost.length;
    gain.after = after.function.insns;
  }

  void derive(const Region& region, const verify::Budget& budget) {
    if (region.outputs.empty()) return;
    with_judge(region, budget, [&](FunctionJudge& judge, search::Options& options) {
      options.max_length = settings_.longest_derived;
      return search::derive(judge.problem, context_.shared.constant_tables(context_.isa), judge, options,
                            solver_with(context_.prover, options.deadline));
    });
  }

  search::Summary enumerate(const Region& region, const verify::Budget& budget,
                            search::Checkpoint* checkpoint = nullptr,
                            std::function<void(const search::Checkpoint&)> on_checkpoint = {}, double pauses_at = 1) {
    search::Summary summary;
    with_judge(region, budget, [&](FunctionJudge& judge, search::Options& options) {
      if (region.outputs.empty()) return judge.consider({}).work;
      if (settings_.on_progress)
        options.on_progress = std::bind_front(settings_.on_progress, versions_.original().function.name);
      options.on_checkpoint = std::move(on_checkpoint);
      options.wants_bounds = settings_.from_nothing;
      options.pauses_at = pauses_at;
      summary = search::search(judge.problem, context_.shared.vocabulary(context_.isa), judge, options, checkpoint);
      return summary.work;
    });
    const unsigned width = steps_per_cycle(context_);
    for (search::Exhausted& space : summary.exhausted) space.least_cost = (space.least_cost + width - 1) / width;
    return summary;
  }

  void search_stochastically(const Region& region, const verify::Budget& budget) {
    if (region.outputs.empty()) return;
    with_judge(region, budget, [&](FunctionJudge& judge, const search::Options& options) -> uint64_t {
      Editor* const editor = versions_.has_gain() || !settings_.from_nothing ? editor_.get() : nullptr;
      const std::optional<Dag> best = editor == nullptr ? std::nullopt : dag_of_straight_function(*editor);
      judge.expect_many();
      const search::Start start{.seeds = seeds_for(context_.shared, region, best ? &*best : nullptr, context_.work),
                                .registers = isa::set_of(region.dag->usable)};
      if (start.seeds.empty() && !settings_.from_nothing) return 0;
      return search::search_stochastically(judge.problem, context_.shared.vocabulary(context_.isa), start, judge,
                                           options);
    });
  }

  FunctionContext& context_;
  const Settings& settings_;
  BestVersions& versions_;
  CurrentEditor& editor_;
};

}  // namespace

search::Summary search_function(FunctionContext& context, BestVersions& versions, CurrentEditor& editor,
                                const verify::Budget& budget) {
  return FunctionSearch(context, versions, editor).run(budget);
}

std::optional<Dag> dag_of_straight_function(Editor& editor) {
  editor.begin({});
  const ir::BlockGraph& graph = editor.graph();
  const std::vector<BlockId>& blocks = editor.analyses().flow().order();
  const std::vector<Stretch> stretches = blocks.size() == 2 ? stretches_of(graph, blocks[1]) : std::vector<Stretch>();
  if (stretches.size() != 1) return std::nullopt;
  const ir::Block& block = graph[blocks[1]];
  const bool is_all =
      stretches[0].first == (block[0].effect->rotation ? 1U : 0U) && stretches[0].last == block.body.size();
  return is_all && block.end.is(ir::Terminator::Kind::Return) ? std::optional(dag_of(editor, stretches[0]))
                                                              : std::nullopt;
}

}  // namespace whittle::opt

#include "search/search.hpp"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>

#include <deque>
#include <set>

#include "search/stages.hpp"
#include "search/walker.hpp"

namespace whittle::search {
namespace {

constexpr double kWorkPerTask = 1.5e6;
constexpr size_t kFirstRound = 8;
constexpr size_t kLargestRound = 2048;
/// Unless all ties are wanted, a length at which only ties are left is searched if it is this cheap...
constexpr double kCheapForTies = 3e7;
/// ...and a length is left when this many of its candidates have not been wrong.
constexpr size_t kEnoughCandidates = 200;

/// What tells a candidate from any other.
std::vector<uint64_t> key_of(const Candidate& candidate) {
  std::vector<uint64_t> key(candidate.results.begin(), candidate.results.end());
  for (const auto& [variant, inputs, guard] : candidate.steps) {
    if (guard) key.push_back(guard->otherwise);
    key.push_back(reinterpret_cast<uintptr_t>(variant.operation));
    key.insert(key.end(), variant.parameters.begin(), variant.parameters.end());
    key.insert(key.end(), inputs.begin(), inputs.end());
  }
  return key;
}

struct Stage {
  Stage(const Problem& problem, Plan planned, const Bank& bank)
      : plan(std::move(planned)),
        walkers([this, &problem, &bank] { return std::make_unique<Walker>(problem, space, bank); }),
        next{.steps = plan.guards, .guards = plan.guards} {}

  void open(const Vocabulary& vocabulary, const Problem& problem) {
    space = make_space(vocabulary, plan.recipe, problem);
    is_open = true;
    for (const Family& family : space.families) {
      unsigned& least = family.operation->is_test() ? least_test_cost : least_cost;
      least = std::min(least, family.operation->least_cost);
      ends_in_test = ends_in_test || family.operation->is_test();
    }
    for (const Family& test : space.tests) {
      least_test_cost = std::min(least_test_cost, test.operation->least_cost);
      has_branches = has_branches || test.operation->role == Operation::Role::Branch;
    }
  }

  size_t length_of(Shape shape) const { return shape.steps + (has_branches ? shape.guards : 0); }
  size_t floor_of(Shape shape) const {
    const size_t tests = ends_in_test && shape.steps > 0 ? 1 : 0;
    return ((shape.steps - tests) * least_cost) + ((shape.guards + tests) * least_test_cost);
  }

  Plan plan;
  Space space;
  tbb::enumerable_thread_specific<std::unique_ptr<Walker>> walkers;
  unsigned least_cost = UINT32_MAX / 64;
  unsigned least_test_cost = UINT32_MAX / 64;
  bool has_branches = false;
  bool ends_in_test = false;
  Shape next;
  size_t empty_below = 0;  ///< Lengths below this are exhausted, and hold no right candidate.
  bool is_open = false;
  bool is_closed = false;
};

class Search {
 public:
  Search(const Problem& problem, std::vector<Example> examples, const Vocabulary& vocabulary, Judge& judge,
         const Options& options)
      : problem_(problem), vocabulary_(vocabulary), judge_(judge), options_(options), bank_(std::move(examples)) {
    constexpr uint64_t kSetUpWork = 3'000'000;
    summary_.work = kSetUpWork;
    size_t most_outputs = 1;
    for (const Operation& operation : vocabulary.operations())
      most_outputs = std::max(most_outputs, operation.outputs.size());
    max_length_ = std::min(options.max_length, (kMaxValues - 1 - problem.inputs.size()) / most_outputs);
    for (Plan& plan : plan_stages(problem, bank_.examples(), vocabulary, options))
      stages_.emplace_back(problem, std::move(plan), bank_);
  }

  Summary run() {
    for (std::optional<size_t> next = choose(); next; next = choose()) {
      if (is_out_of_budget()) {
        summary_.is_cut_short = true;
        break;
      }
      if (Stage& stage = stages_[*next]; stage.is_open) {
        run_shape(*next);
      } else {
        stage.open(vocabulary_, problem_);
        summary_.work += stage.plan.toll;
      }
    }
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Stage& stage = stages_[i];
      const bool is_covered = std::any_of(
          stages_.begin() + static_cast<ptrdiff_t>(i) + 1, stages_.end(),
          [&](const Stage& wider) { return wider.plan.holds(stage.plan) && wider.empty_below >= stage.empty_below; });
      if (is_covered || stage.empty_below < 2) continue;
      summary_.exhausted.push_back({.mnemonics = stage.space.mnemonics(),
                                    .constants = stage.space.constants,
                                    .has_all_small_immediates = stage.space.has_all_small_immediates,
                                    .length = stage.empty_below - 1});
    }
    return std::move(summary_);
  }

 private:
  /// How one pass over a length went.
  struct Pass {
    bool is_complete = true;
    bool is_truncated = false;  ///< Whether a task found more than it could keep.
    bool learnt = false;        ///< Whether the bank grew.
    size_t survivors = 0;       ///< Candidates that were not shown to be wrong.
  };

  bool is_out_of_budget() const { return summary_.work >= options_.work || options_.deadline.passed(); }

  /// The stage whose next length is cheapest to search, of those that could still hold something better.
  std::optional<size_t> choose() {
    const auto threads =
        static_cast<double>(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
    std::optional<size_t> best;
    double least = 0;
    for (size_t i = 0; i < stages_.size(); ++i) {
      Stage& stage = stages_[i];
      const size_t floor = stage.floor_of(stage.next);
      if (stage.is_closed ||
          (stage.is_open && (stage.length_of(stage.next) > max_length_ || floor > judge_.cost_limit())))
        continue;
      auto work = static_cast<double>(stage.plan.toll);
      if (stage.is_open) {
        const Forecast size = forecast(problem_, stage.space, stage.next);
        const bool only_ties = floor == judge_.cost_limit() && (found_right_ || !options_.is_bounded);
        if (only_ties && size.work > kCheapForTies && (!options_.wants_ties || has_ties_)) continue;
        stage.is_closed = size.bytes_per_thread * threads > static_cast<double>(options_.max_bytes);
        summary_.is_narrowed = summary_.is_narrowed || stage.is_closed;
        work = size.work + size.work_to_lay_out;
      }
      if (stage.is_closed || (best && work >= least)) continue;
      best = i;
      least = work;
    }
    return best;
  }

  void run_shape(size_t index) {
    Stage& stage = stages_[index];
    const Shape shape = stage.next;
    ++stage.next.steps;
    summary_.work += static_cast<uint64_t>(forecast(problem_, stage.space, shape).work_to_lay_out);
    Pass pass;
    // Steps were passed over on the evidence of the old bank, so only a pass that learns nothing is exhaustive.
    do {
      pass = run_pass(index, shape);
    } while (pass.learnt && pass.is_complete && pass.survivors == 0);
    if (pass.is_complete && !pass.is_truncated && pass.survivors == 0 && stage.empty_below == shape.steps)
      ++stage.empty_below;
    has_ties_ = has_ties_ ||
                (found_right_ && pass.is_complete && pass.survivors > 0 && stage.plan.is_wide && shape.guards == 0);
  }

  Pass run_pass(size_t index, Shape shape) {
    Stage& stage = stages_[index];
    const Forecast size = forecast(problem_, stage.space, shape);
    const double per_task =
        std::clamp(size.work / 256, 20 * size.work_per_prefix, std::max(kWorkPerTask, 20 * size.work_per_prefix));
    Walker::Cursor cursor(*stage.walkers.local(), shape, static_cast<size_t>(2 * per_task / size.work_per_prefix));
    Pass pass;
    for (size_t count = kFirstRound; !cursor.is_done();) {
      const unsigned limit = judge_.cost_limit();
      const bool has_enough = pass.survivors >= kEnoughCandidates && !options_.wants_ties;
      const bool only_ties =
          found_right_ && !options_.wants_ties && stage.floor_of(shape) >= limit && size.work > kCheapForTies;
      if (has_enough || only_ties || is_out_of_budget()) {
        summary_.is_cut_short = summary_.is_cut_short || (!has_enough && !only_ties);
        pass.is_complete = false;
        break;
      }
      const std::vector<Task> tasks = cursor.take(count, limit);
      std::vector<Findings> findings(tasks.size());
      const auto run_task = [&](size_t i) {
        findings[i] = stage.walkers.local()->run(tasks[i], shape, limit, options_.deadline);
      };
      tbb::parallel_for(size_t{0}, tasks.size(), run_task, tbb::simple_partitioner());
      const uint64_t work = digest(findings, pass);
      count = next_round(count, work);
      if (options_.on_progress)
        options_.on_progress({.length = stage.length_of(shape),
                              .stage = index + 1,
                              .stages = stages_.size(),
                              .share = cursor.progress()});
    }
    return pass;
  }

  /// Rounds grow, so that threads seldom wait for one another, but stay small against the work done and the work left.
  size_t next_round(size_t count, uint64_t work) const {
    const uint64_t left = options_.work - std::min(options_.work, summary_.work);
    const uint64_t wanted = std::min(std::max<uint64_t>(summary_.work / 4, 20'000'000), left);
    return std::clamp<size_t>(wanted / ((work / count) + 1), kFirstRound, std::min(4 * count, kLargestRound));
  }

  /// Judges a round's finds, and returns the work of the round.
  uint64_t digest(const std::vector<Findings>& round, Pass& pass) {
    constexpr uint64_t kAlarmWork = 400;
    uint64_t work = 0;
    uint64_t alarms = 0;
    std::vector<uint64_t> kills(bank_.examples().size());
    for (const Findings& findings : round) {
      work += findings.work;
      alarms += findings.false_alarms;
      for (size_t i = 0; i < findings.kills.size(); ++i) kills[i] += findings.kills[i];
    }
    summary_.work += work;
    if (alarms * kAlarmWork > work / 50)
      bank_.promote(static_cast<size_t>(std::ranges::max_element(kills) - kills.begin()));
    std::vector<Example> learnt;
    for (const Findings& findings : round) {
      for (const Candidate& candidate : findings.candidates) consider(candidate, learnt, pass);
      pass.is_truncated = pass.is_truncated || findings.is_truncated;
    }
    return work;
  }

  void consider(const Candidate& candidate, std::vector<Example>& learnt, Pass& pass) {
    if (std::ranges::any_of(learnt, [&](const Example& example) { return !passes(problem_, candidate, example); }))
      return;
    const bool is_new = seen_.insert(key_of(candidate)).second;
    // A little past the budget is allowed, or the last round's finds would be lost.
    const bool is_overdrawn = summary_.work - (summary_.work / 4) >= options_.work || options_.deadline.passed();
    if (is_new && !is_overdrawn && (pass.survivors < kEnoughCandidates || options_.wants_ties)) {
      const Judge::Ruling ruling = judge_.consider(candidate);
      summary_.work += ruling.work;
      found_right_ = found_right_ || ruling.kind == Judge::Ruling::Kind::Right;
      if (ruling.counterexample && !passes(problem_, candidate, *ruling.counterexample) &&
          bank_.add(*ruling.counterexample)) {
        learnt.push_back(*ruling.counterexample);
        pass.learnt = true;
        return;
      }
    }
    ++pass.survivors;
  }

  const Problem& problem_;
  const Vocabulary& vocabulary_;
  Judge& judge_;
  const Options& options_;
  Bank bank_;
  size_t max_length_ = 0;
  std::deque<Stage> stages_;
  std::set<std::vector<uint64_t>> seen_;
  bool found_right_ = false;
  bool has_ties_ = false;
  Summary summary_;
};

}  // namespace

Summary search(const Problem& problem, const Vocabulary& vocabulary, Judge& judge, const Options& options) {
  std::vector<Example> examples = make_examples(problem);
  if (examples.empty()) return {};
  return Search(problem, std::move(examples), vocabulary, judge, options).run();
}

}  // namespace whittle::search

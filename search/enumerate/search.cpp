#include "search/enumerate/search.hpp"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <deque>
#include <set>

#include "search/enumerate/enumerator.hpp"
#include "search/enumerate/forecast.hpp"
#include "search/enumerate/stages.hpp"
#include "support/budgets.hpp"

namespace whittle::search {
namespace {

constexpr double kWorkPerTask = 2e6;
constexpr size_t kFirstRound = 8;
/// A pass with less work than this is too small to calibrate the next forecast.
constexpr uint64_t kWorkToTrust = 500'000;
constexpr size_t kLargestRound = 8192;
/// Unless all ties are wanted, a length at which only ties are left is searched if it is this cheap...
constexpr double kCheapForTies = 3e7;
/// ...and a length is left when this many of its candidates have not been wrong.
constexpr size_t kEnoughCandidates = 200;

/// A key that identifies a candidate, for finding duplicates.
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

/// Cuts a shape into tasks as near to the root as their size allows, since each starts by replaying its path.
Enumerator::Cursor cursor_for(const Forecast& size, double trust) {
  constexpr double kLeastTasks = 256;
  constexpr double kLeastWorkPerTask = 2e5;
  constexpr double kLeastPrefixes = 16;
  constexpr double kMostWorkPerTask = 1e7;
  const std::vector<double>& per_move = size.work_per_move;
  if (per_move.empty()) return {0, 1};
  const double wanted = std::clamp(size.work * trust / kLeastTasks, kLeastWorkPerTask, kWorkPerTask);
  size_t depth = 0;
  while (depth + 1 < per_move.size() && per_move[depth] * trust > wanted) ++depth;
  const double each = per_move[depth] * trust;
  const double most = std::max(kMostWorkPerTask, size.work * trust / kLeastTasks);
  const double moves =
      std::max(wanted / each, depth + 1 == per_move.size() ? std::min(kLeastPrefixes, most / each) : 0);
  return {depth, std::max<size_t>(static_cast<size_t>(moves), 1)};
}

/// One enumeration of the candidates of a shape.
struct Pass {
  Enumerator::Cursor cursor;
  bool wants_ties = false;
  size_t round = kFirstRound;  ///< The number of tasks to take next.
  bool is_truncated = false;   ///< Whether candidates were left out.
  bool learnt = false;         ///< Whether its counterexamples made the bank grow.
  bool is_stale = false;       ///< Whether any stage's counterexamples did so during this pass.
  size_t survivors = 0;        ///< Candidates that were not shown to be wrong.
  uint64_t work = 0;
};

struct Stage {
  explicit Stage(Plan planned) : plan(std::move(planned)), shape(plan.first) {}

  size_t length() const {
    const auto is_branch = [](const Family& test) { return test.operation->role == Operation::Role::Branch; };
    return shape.steps + (std::ranges::any_of(space.tests, is_branch) ? shape.guards : 0);
  }
  /// The work of its present shape. A forecast that proves too low is raised, so that the other stages get their turn.
  double work() const { return std::max((size.work * trust) + size.work_to_lay_out, static_cast<double>(spent)); }
  size_t bytes() const {
    size_t total = 0;
    for (const auto& enumerator : enumerators) total += enumerator ? enumerator->bytes() : 0;
    return total;
  }
  Pass& start_pass(bool wants_ties) {
    return pass.emplace(Pass{.cursor = cursor_for(size, trust), .wants_ties = wants_ties});
  }

  Plan plan;
  Space space;
  Shape shape;
  Forecast size;
  double trust = 1;    ///< Actual work divided by forecast work, for an earlier shape.
  uint64_t spent = 0;  ///< On this shape.
  std::optional<Pass> pass;
  std::vector<std::unique_ptr<Enumerator>> enumerators;  ///< One for each thread at work.
  size_t empty_below = 0;  ///< Lengths below this are exhausted, and hold no right candidate.
  bool is_open = false;
};

class Search {
 public:
  Search(const Problem& problem, std::vector<Example> examples, const Vocabulary& vocabulary, Judge& judge,
         const Options& options)
      : problem_(problem), vocabulary_(vocabulary), judge_(judge), options_(options), bank_(std::move(examples)) {
    summary_.work = budgets::price::kEnumeratorSetUp;
    // The rest of the program needs memory too.
    constexpr size_t kMostBytesForOthers = size_t{256} << 20;
    max_bytes_ = std::max(options.max_bytes / 4, options.max_bytes - std::min(options.max_bytes, kMostBytesForOthers));
    size_t most_outputs = 1;
    for (const Operation& operation : vocabulary.operations())
      most_outputs = std::max(most_outputs, operation.outputs.size());
    max_length_ = std::min(options.max_length, (kMaxValues - 1 - problem.inputs.size()) / most_outputs);
    for (Plan& plan : plan_stages(problem, bank_.examples(), vocabulary, options))
      stages_.emplace_back(std::move(plan));
  }

  Summary run() {
    for (std::optional<size_t> next = choose(); next; next = choose()) {
      if (is_out_of_budget()) {
        summary_.is_cut_short = true;
        break;
      }
      if (Stage& stage = stages_[*next]; stage.is_open) {
        advance(stage, *next);
      } else {
        stage.space = make_space(vocabulary_, stage.plan.recipe, problem_);
        stage.size = forecast(problem_, stage.space, stage.shape);
        stage.is_open = true;
        summary_.work += stage.plan.setup_work;
      }
    }
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Stage& stage = stages_[i];
      const bool is_covered = std::any_of(
          stages_.begin() + static_cast<ptrdiff_t>(i) + 1, stages_.end(),
          [&](const Stage& wider) { return wider.plan.holds(stage.plan) && wider.empty_below >= stage.empty_below; });
      if (is_covered || stage.empty_below < 2) continue;
      summary_.exhausted.push_back(
          {.mnemonics = stage.space.mnemonics(),
           .constants = stage.space.constants,
           .has_all_small_immediates = stage.space.has_all_small_immediates,
           .length = stage.empty_below - 1,
           .least_cost = std::min(stage.space.floor_of(stage.empty_below, 0), size_t{judge_.cost_limit()} + 1)});
    }
    return std::move(summary_);
  }

 private:
  bool is_out_of_budget() const { return summary_.work >= options_.work || options_.deadline.passed(); }

  /// Whether the present shape of an open stage could hold something better, or a tie that is worth its work.
  bool is_promising(const Stage& stage) const {
    const size_t floor = stage.space.floor_of(stage.shape.steps, stage.shape.guards);
    if (stage.length() > max_length_ || floor > judge_.cost_limit()) return false;
    if (floor < judge_.cost_limit() || (options_.is_bounded && !found_right_)) return true;
    return !stage.plan.is_speculative() && (stage.work() <= kCheapForTies || (options_.wants_ties && !has_ties_));
  }

  /// The promising stage whose present shape is cheapest to search.
  std::optional<size_t> choose() {
    // A speculative stage is not even set up until the exhaustive ones have become expensive.
    constexpr double kSpeculativeStart = 2e7;
    std::optional<size_t> best;
    double least = 0;
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Stage& stage = stages_[i];
      if (stage.is_open && !is_promising(stage)) continue;
      if (stage.size.bytes_per_thread > static_cast<double>(max_bytes_)) {
        summary_.is_narrowed = true;
        continue;
      }
      const double to_open =
          static_cast<double>(stage.plan.setup_work) + (stage.plan.is_speculative() ? kSpeculativeStart : 0);
      const double work = stage.plan.reluctance() * (stage.is_open ? stage.work() : to_open);
      if (best && work >= least) continue;
      best = i;
      least = work;
    }
    return best;
  }

  /// Runs one round of a stage.
  void advance(Stage& stage, size_t index) {
    if (!stage.pass) summary_.work += static_cast<uint64_t>(stage.size.work_to_lay_out);
    Pass& pass = stage.pass ? *stage.pass : stage.start_pass(false);
    make_room(stage);
    const RoundOptions round_options{
        .shape = stage.shape, .cost_limit = judge_.cost_limit(), .wants_ties = pass.wants_ties};
    const uint64_t work = digest(
        run_round(stage, pass.cursor.take(enumerator(stage, 0), round_options, pass.round), round_options), pass);
    pass.work += work;
    stage.spent += work;
    pass.round = next_round(pass.round, work);
    if (options_.on_progress)
      options_.on_progress(
          {.length = stage.length(), .stage = index + 1, .stages = stages_.size(), .share = pass.cursor.progress()});
    const bool has_enough = pass.survivors >= kEnoughCandidates && !options_.wants_ties;
    if (pass.cursor.is_done() || has_enough) end_pass(stage, pass);
  }

  void end_pass(Stage& stage, const Pass& pass) {
    const bool is_whole = pass.cursor.is_done() && !pass.is_truncated;
    const bool is_next = stage.empty_below == stage.shape.steps;
    // Steps were pruned by comparing values on the bank, so a pass is exhaustive only if the bank did not grow during
    // it.
    const bool is_doubtful = pass.survivors == 0 && (pass.learnt || (pass.is_stale && is_next));
    const bool lacks_ties = pass.survivors > 0 && options_.wants_ties && !pass.wants_ties;
    if (is_doubtful || lacks_ties) {
      stage.start_pass(pass.wants_ties || lacks_ties);
      return;
    }
    summary_.is_cut_short = summary_.is_cut_short || (pass.is_truncated && options_.deadline.passed());
    if (is_whole && is_next && pass.survivors == 0) ++stage.empty_below;
    if (is_whole && stage.shape.steps > 1 && pass.work > kWorkToTrust)
      stage.trust = std::clamp(static_cast<double>(pass.work) / stage.size.work, 0.05, 100.0);
    has_ties_ = has_ties_ || (found_right_ && pass.survivors > 0 && stage.plan.is_wide && stage.shape.guards == 0);
    ++stage.shape.steps;
    stage.size = forecast(problem_, stage.space, stage.shape);
    stage.spent = 0;
    stage.pass.reset();
  }

  /// Gives a stage an enumerator for each thread, or as many as fit in memory, freeing those of other stages if need
  /// be. None of that changes what is found, or the work that is counted.
  void make_room(Stage& stage) {
    const size_t threads = std::min(static_cast<size_t>(tbb::this_task_arena::max_concurrency()),
                                    tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
    size_t each = static_cast<size_t>(stage.size.bytes_per_thread) + 1;
    for (const auto& enumerator : stage.enumerators) each = std::max(each, enumerator ? enumerator->bytes() : 0);
    if (each > max_bytes_) stage.enumerators.clear();
    stage.enumerators.resize(std::clamp<size_t>(max_bytes_ / each, 1, threads));
    summary_.is_slowed = summary_.is_slowed || stage.enumerators.size() < threads;
    size_t total = each * stage.enumerators.size();
    for (Stage& other : stages_) {
      if (&other == &stage) continue;
      const size_t bytes = other.bytes();
      if (total + bytes > max_bytes_) {
        other.enumerators.clear();
      } else {
        total += bytes;
      }
    }
  }

  Enumerator& enumerator(Stage& stage, size_t number) {
    if (!stage.enumerators[number])
      stage.enumerators[number] = std::make_unique<Enumerator>(problem_, stage.space, bank_);
    return *stage.enumerators[number];
  }

  std::vector<Findings> run_round(Stage& stage, const std::vector<Task>& tasks, const RoundOptions& round_options) {
    std::vector<Findings> findings(tasks.size());
    std::atomic<size_t> next = 0;
    const auto work_through = [&](size_t number) {
      for (size_t i = next++; i < tasks.size(); i = next++)
        findings[i] = enumerator(stage, number).run(tasks[i], round_options, options_.deadline);
    };
    tbb::parallel_for(size_t{0}, std::min(stage.enumerators.size(), tasks.size()), work_through,
                      tbb::simple_partitioner());
    return findings;
  }

  /// Rounds grow, so that threads seldom wait for one another, but stay small against the work done and the work left.
  size_t next_round(size_t count, uint64_t work) const {
    const uint64_t left = options_.work - std::min(options_.work, summary_.work);
    const uint64_t wanted = std::min(std::max<uint64_t>(summary_.work / 8, 20'000'000), left);
    return std::clamp<size_t>(wanted / ((work / count) + 1), kFirstRound, std::min(4 * count, kLargestRound));
  }

  /// Judges a round's finds, and returns the work of the round.
  uint64_t digest(const std::vector<Findings>& round, Pass& pass) {
    uint64_t work = 0;
    uint64_t false_positives = 0;
    std::vector<uint64_t> kills(bank_.examples().size());
    for (const Findings& findings : round) {
      work += findings.work;
      false_positives += findings.false_positives;
      for (size_t i = 0; i < findings.kills.size(); ++i) kills[i] += findings.kills[i];
    }
    summary_.work += work;
    if (false_positives * budgets::price::kFalsePositive > work / 50)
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
        for (Stage& stage : stages_) {
          if (stage.pass) stage.pass->is_stale = true;
        }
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
  size_t max_bytes_ = 0;  ///< The memory limit for all enumerators together.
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

#include "search/enumerate/search.hpp"

#include <tbb/parallel_for.h>

#include <atomic>
#include <cmath>
#include <set>
#include <sstream>

#include "search/enumerate/schedule.hpp"
#include "search/serial.hpp"
#include "support/budgets.hpp"

namespace whittle::search::inline WHITTLE_LANES {
namespace {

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

class Search {
 public:
  Search(const Problem& problem, std::vector<Example> examples, const Vocabulary& vocabulary, Judge& judge,
         const Options& options, Checkpoint& checkpoint)
      : problem_(problem),
        vocabulary_(vocabulary),
        judge_(judge),
        options_(options),
        checkpoint_(checkpoint),
        seconds_(options.deadline.seconds_left()),
        bank_(std::move(examples)) {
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
    resume();
    for (Stage* next = choose(); next != nullptr && !summary_.is_cut_short; next = choose()) {
      const bool lacks_share = is_split(*next) && options_.shard.value_or(Shard()).number == 0;
      summary_.is_cut_short = summary_.work >= options_.work || options_.deadline.passed() || lacks_share;
      if (!summary_.is_cut_short) next->is_open ? advance(*next) : open(*next);
    }
    checkpoint_.stages.assign(stages_.begin(), stages_.end());
    list_exhausted();
    return std::move(summary_);
  }

 private:
  void resume() {
    for (size_t i = 0; i < checkpoint_.stages.size(); ++i)
      static_cast<StageProgress&>(stages_.at(i)) = checkpoint_.stages[i];
    for (Stage& stage : stages_) {
      if (stage.steps > stage.plan.first.steps) open(stage);
      // The budget may now be too small for the rounds that it had come to.
      stage.pass.round = std::min(stage.pass.round, kFirstRound);
    }
    for (const Example& example : checkpoint_.counterexamples) bank_.add(example);
    for (const Checkpoint::Find& find : checkpoint_.finds) {
      std::istringstream text(find.candidate);
      const Candidate candidate = read_candidate(text, vocabulary_);
      if (seen_.insert(key_of(candidate)).second) summary_.work += judge_.consider(candidate).work;
    }
  }

  void open(Stage& stage) {
    stage.space = make_space(vocabulary_, stage.plan.recipe, problem_);
    stage.size = forecast(problem_, stage.space, stage.shape());
    stage.is_open = true;
    summary_.work += stage.plan.setup_work;
  }

  void list_exhausted() {
    for (auto stage = stages_.begin(); stage != stages_.end(); ++stage) {
      const bool is_covered = std::any_of(stage + 1, stages_.end(), [&](const Stage& wider) {
        return wider.plan.holds(stage->plan) && wider.empty_below >= stage->empty_below;
      });
      if (is_covered || stage->empty_below < 2) continue;
      summary_.exhausted.push_back(
          {.mnemonics = stage->space.mnemonics(),
           .constants = stage->space.constants,
           .has_all_small_immediates = stage->space.has_all_small_immediates,
           .length = stage->empty_below - 1,
           .least_cost = std::min(stage->space.floor_of(stage->empty_below, 0), size_t{judge_.cost_limit()} + 1)});
    }
  }

  /// Whether the present shape of an open stage could hold something better, or a tie that is worth its work.
  bool is_promising(const Stage& stage) const {
    const size_t floor = stage.space.floor_of(stage.steps, stage.plan.first.tests());
    if (stage.length() > max_length_ || floor > judge_.cost_limit()) return false;
    if (floor < judge_.cost_limit() || (options_.is_bounded && checkpoint_.finds.empty())) return true;
    return !stage.plan.is_speculative() &&
           (stage.work() <= kCheapForTies || (options_.wants_ties && !checkpoint_.has_ties));
  }

  bool is_split(const Stage& stage) const {
    const std::optional<Shard>& shard = options_.shard;
    return shard && stage.is_open && stage.length() == max_length_ && stage.shape().prefix() > 0 &&
           stage.work() >= shard->least_work;
  }

  /// What is left of the budget. Time counts at the pace of the work so far.
  double work_left() const {
    const auto left = static_cast<double>(options_.work - std::min(options_.work, summary_.work));
    if (!options_.deadline.is_set()) return left;
    const double seconds = options_.deadline.seconds_left();
    return std::min(left, static_cast<double>(summary_.work) * seconds / (seconds_ - seconds));
  }

  Stage* choose() {
    std::vector<Stage*> promising;
    for (Stage& stage : stages_) {
      if (stage.is_open && !is_promising(stage)) continue;
      const bool fits = stage.size.bytes_per_thread <= static_cast<double>(max_bytes_);
      if (fits) promising.push_back(&stage);
      summary_.is_narrowed = summary_.is_narrowed || !fits;
    }
    const auto done = static_cast<double>(summary_.work);
    const double left = options_.wants_bounds ? work_left() : HUGE_VAL;
    const auto has_used = [&](double share) { return done > share * (done + left); };
    // The narrow spaces, which are likelier to hold code, have the first part of the budget to themselves.
    constexpr double kFirstPart = 1.0 / 32;
    if (Stage* const widest = has_used(kFirstPart) ? widest_within(promising, left) : nullptr) return widest;
    summary_.is_cut_short = summary_.is_cut_short || (!promising.empty() && has_used(options_.pauses_at));
    return cheapest_of(promising);
  }

  void start_pass(Stage& stage, bool wants_ties) const {
    stage.pass = {
        .cursor = cursor_for(stage), .wants_ties = wants_ties, .is_split = is_split(stage), .round = kFirstRound};
  }

  /// Runs one round of a stage.
  void advance(Stage& stage) {
    Pass& pass = stage.pass;
    if (pass.round == 0) {
      summary_.work += static_cast<uint64_t>(stage.size.work_to_lay_out);
      start_pass(stage, false);
    }
    summary_.is_slowed = !make_room(stage, stages_, max_bytes_) || summary_.is_slowed;
    const RoundOptions round_options{.shape = stage.shape(),
                                     .cost_limit = judge_.cost_limit(),
                                     .wants_ties = pass.wants_ties,
                                     .shard = pass.is_split ? options_.shard : std::nullopt};
    const Pass before = pass;
    const std::vector<Task> tasks = enumerator(stage, 0).take_tasks(pass.cursor, round_options, pass.round);
    const uint64_t work = digest(run_round(stage, tasks, round_options), stage);
    if (summary_.is_cut_short || (pass.is_truncated && options_.deadline.passed())) {
      // The round has not been finished, so a search that goes on from here must do it again.
      summary_.is_cut_short = true;
      const Pass now = std::exchange(pass, before);
      pass.learnt = now.learnt;
      pass.is_stale = now.is_stale;
      return;
    }
    pass.work += work;
    stage.spent += work;
    pass.round = next_round(pass.round, work);
    if (options_.on_progress)
      options_.on_progress({.length = stage.length(),
                            .stage = number_of(stage) + size_t{1},
                            .stages = stages_.size(),
                            .share = pass.cursor.share});
    const bool has_enough = pass.survivors >= kEnoughCandidates && !options_.wants_ties;
    if (pass.cursor.is_done || has_enough) end_pass(stage);
    if (!options_.on_checkpoint) return;
    checkpoint_.stages.assign(stages_.begin(), stages_.end());
    options_.on_checkpoint(checkpoint_);
  }

  uint32_t number_of(const Stage& stage) const {
    const auto is_it = [&](const Stage& other) { return &other == &stage; };
    return static_cast<uint32_t>(std::ranges::find_if(stages_, is_it) - stages_.begin());
  }

  void end_pass(Stage& stage) {
    const Pass pass = stage.pass;
    const bool is_whole = pass.cursor.is_done && !pass.is_truncated;
    const bool is_next = stage.empty_below == stage.steps;
    // Unless it is split, steps were pruned by comparing values on the bank. So a pass is exhaustive only if the bank
    // did not grow during it.
    const bool is_doubtful =
        pass.is_split ? pass.learnt && pass.is_truncated : pass.learnt || (pass.is_stale && is_next);
    const bool lacks_ties = pass.survivors > 0 && options_.wants_ties && !pass.wants_ties;
    if ((is_doubtful && pass.survivors == 0) || lacks_ties) {
      start_pass(stage, pass.wants_ties || lacks_ties);
      return;
    }
    if (is_whole && stage.steps > 1 && pass.work > kWorkToTrust && !pass.is_split)
      stage.trust = std::clamp(static_cast<double>(pass.work) / stage.size.work, 0.05, 100.0);
    const bool is_wide = stage.plan.is_wide && stage.plan.first.guards == 0;
    checkpoint_.has_ties = checkpoint_.has_ties || (!checkpoint_.finds.empty() && pass.survivors > 0 && is_wide);
    const bool is_empty = is_whole && is_next && pass.survivors == 0;
    const size_t steps = stage.steps + 1;
    for (Stage& other : stages_) {
      // What a wider space does not hold, a narrower one need not be searched for.
      const bool is_held = is_empty && !pass.is_split && other.is_open && !other.plan.is_speculative() &&
                           stage.plan.holds(other.plan) && other.steps < steps && other.steps == other.empty_below;
      if (&other != &stage && !is_held) continue;
      other.steps = steps;
      if (is_empty) other.empty_below = steps;
      other.size = forecast(problem_, other.space, other.shape());
      other.spent = 0;
      other.pass = {};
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
  uint64_t digest(const std::vector<Findings>& round, Stage& stage) {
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
    const size_t known = checkpoint_.counterexamples.size();
    for (const Findings& findings : round) {
      for (const Findings::Find& find : findings.finds) {
        const auto is_met = [&](const Example& example) { return passes(problem_, find.candidate, example); };
        if (std::ranges::all_of(std::span(checkpoint_.counterexamples).subspan(known), is_met)) consider(find, stage);
      }
      stage.pass.is_truncated = stage.pass.is_truncated || findings.is_truncated;
    }
    return work;
  }

  void consider(const Findings::Find& find, Stage& stage) {
    const Candidate& candidate = find.candidate;
    Pass& pass = stage.pass;
    if (!seen_.insert(key_of(candidate)).second || (pass.survivors >= kEnoughCandidates && !options_.wants_ties)) {
      ++pass.survivors;
      return;
    }
    // A little past the budget is allowed, or the last round's finds would be lost.
    summary_.is_cut_short = summary_.work - (summary_.work / 4) >= options_.work || options_.deadline.passed();
    if (summary_.is_cut_short) return;
    const Judge::Ruling ruling = judge_.consider(candidate);
    summary_.work += ruling.work;
    if (ruling.kind == Judge::Ruling::Kind::Right) {
      std::ostringstream text;
      write_candidate(text, candidate, vocabulary_);
      checkpoint_.finds.push_back({.candidate = std::move(text).str()});
      if (pass.is_split)
        checkpoint_.finds.back().place = {find.is_only_in_shard ? 1U : 0U, number_of(stage), find.start[0],
                                          find.start[1]};
    }
    const std::optional<Example>& counterexample = ruling.counterexample;
    if (!counterexample || passes(problem_, candidate, *counterexample) || !bank_.add(*counterexample)) {
      ++pass.survivors;
      return;
    }
    checkpoint_.counterexamples.push_back(*counterexample);
    pass.learnt = true;
    for (Stage& any : stages_) any.pass.is_stale = true;
  }

  const Problem& problem_;
  const Vocabulary& vocabulary_;
  Judge& judge_;
  const Options& options_;
  Checkpoint& checkpoint_;  ///< Its stages are brought up to date only before it is shown.
  double seconds_;          ///< Until the deadline, at the start.
  Bank bank_;
  size_t max_length_ = 0;
  size_t max_bytes_ = 0;  ///< The memory limit for all enumerators together.
  std::deque<Stage> stages_;
  std::set<std::vector<uint64_t>> seen_;
  Summary summary_;
};

}  // namespace
}  // namespace whittle::search::inline WHITTLE_LANES

namespace whittle::search {

Summary search(lanes::Width<lanes::kLaneBits> /*width*/, const Problem& problem, const Vocabulary& vocabulary,
               Judge& judge, const Options& options, Checkpoint* checkpoint) {
  std::vector<Example> examples = make_examples(problem);
  if (examples.empty()) return {};
  Checkpoint own;
  return Search(problem, std::move(examples), vocabulary, judge, options, checkpoint != nullptr ? *checkpoint : own)
      .run();
}

}  // namespace whittle::search

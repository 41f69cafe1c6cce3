#include "mine/mine.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "isa/syntax.hpp"
#include "mine/generalise.hpp"
#include "mine/harvest.hpp"
#include "mine/rank.hpp"
#include "opt/peephole.hpp"
#include "rules/specific.hpp"
#include "support/text.hpp"

namespace whittle::mine {
namespace {

constexpr size_t kLongestWindow = 4;
/// The number of workers. It is fixed, so that results do not depend on the number of threads.
constexpr size_t kWorkers = 4;
/// Between rounds, each worker learns the rules of the others.
constexpr size_t kSamplesPerRound = 200;

/// Whether an instruction, as people write it, has a number.
bool spells_number(const std::string& instruction) {
  return std::ranges::any_of(split(instruction, " ,#()[]-"), [](const std::string& word) { return is_digit(word[0]); });
}

/// A worker that searches windows and generalises the rewrites, one at a time.
class SearchWorker {
 public:
  SearchWorker(const isa::Target& target, const opt::Settings& settings)
      : context_(target, settings), prover_(context_.solver), rule_checker_(target.abi, prover_) {}

  /// The rule must outlive the worker.
  void learn(const rules::Rule& rule) { context_.matcher.add(rule); }

  /// Skips a window that a known rule already improves, so that rules contain no needless instructions.
  void search(const Sample& sample, uint64_t work) {
    const auto is_inside = [&](const rules::Match& match) {
      return std::ranges::includes(sample.insns, match.window.insns);
    };
    if (std::ranges::any_of(context_.matcher.matches(*sample.block), is_inside)) return;
    ++tally.searched;
    if (const std::optional<Rewrite> rewrite = smallest_rewrite(sample, work)) widen(*rewrite);
  }

  void widen(const Rewrite& rewrite) {
    const bool has_constant = std::ranges::any_of(rewrite.before, spells_number, isa::print);
    ++tally.rewrites;
    tally.with_constants += has_constant ? 1 : 0;
    std::optional<rules::Rule> rule = generalise(rewrite, rule_checker_);
    if (!rule) return;
    tally.beyond_constants += has_constant && !rule->constants.empty() ? 1 : 0;
    learn(found.emplace_back(*std::move(rule)));
  }

  std::deque<rules::Rule> found;
  size_t shared = 0;  ///< How many of `found` the other workers know.
  Tally tally;

 private:
  /// The rewrite of a part of the window, if a part can be improved by itself.
  std::optional<Rewrite> smallest_rewrite(const Sample& sample, uint64_t work) {
    std::optional<Instructions> code = opt::improve_alone(context_, sample.code, sample.dead, work);
    if (!code) return std::nullopt;
    for (size_t left_out = 0; left_out < sample.insns.size() && sample.insns.size() > 2; ++left_out) {
      std::vector<size_t> steps = sample.insns;
      std::erase(steps, sample.insns[left_out]);
      for (const rules::Window& window : rules::windows_of(*sample.block, steps)) {
        if (std::optional<Rewrite> smaller = smallest_rewrite({*sample.block, window}, work)) return smaller;
      }
    }
    return Rewrite{.before = sample.code, .after = *std::move(code), .dead = sample.dead};
  }

  opt::OptimizerContext context_;
  verify::Prover prover_;
  RuleChecker rule_checker_;
};

class Miner {
 public:
  Miner(const Corpus& corpus, const Options& options) : corpus_(corpus), options_(options) {
    settings_.goal = options.goal;
    settings_.search.deadline = options.deadline;
    for (size_t i = 0; i < kWorkers; ++i) workers_.emplace_back(corpus.target, settings_);
  }

  Mined run() {
    const std::vector<Rewrite>& known = corpus_.rewrites;
    each_worker([&](SearchWorker& worker, size_t number) {
      for (size_t i = number; i < known.size() && !options_.deadline.passed(); i += kWorkers) worker.widen(known[i]);
    });
    for (size_t length = 2; length <= kLongestWindow; ++length)
      search(harvest(corpus_, length, options_.most_windows),
             options_.deadline.share(1.0 / static_cast<double>(kLongestWindow + 1 - length)));

    Mined mined{.rule_set = {.target = &corpus_.target}};
    std::map<std::string, rules::Rule> by_name;
    for (const SearchWorker& worker : workers_) {
      for (const rules::Rule& rule : worker.found) by_name.emplace(rule.name, rule);
      for (int Tally::* count : {&Tally::searched, &Tally::rewrites, &Tally::with_constants, &Tally::beyond_constants})
        mined.tally.*count += worker.tally.*count;
    }
    for (auto& [name, rule] : by_name) mined.rule_set.rules.push_back(std::move(rule));
    mined.tally.rules = static_cast<int>(mined.rule_set.rules.size());
    if (!options_.keeps_specific)
      mined.tally.specific = static_cast<int>(std::erase_if(mined.rule_set.rules, rules::has_specific_number));
    rank(mined.rule_set.rules, corpus_, options_.goal, options_.least_hits);
    return mined;
  }

 private:
  template <typename Work>
  void each_worker(Work work) {
    // A thread that waits within one worker's search must not steal another worker's task.
    tbb::parallel_for(size_t{0}, kWorkers,
                      [&](size_t number) { tbb::task_arena(1).execute([&] { work(workers_[number], number); }); });
    for (SearchWorker& from : workers_) {
      for (; from.shared < from.found.size(); ++from.shared) {
        for (SearchWorker& to : workers_) {
          if (&to != &from) to.learn(from.found[from.shared]);
        }
      }
    }
  }

  void search(std::span<const Sample> samples, const Deadline& end) {
    while (!samples.empty() && !end.passed()) {
      const std::span<const Sample> turn = samples.first(std::min(samples.size(), kSamplesPerRound));
      samples = samples.subspan(turn.size());
      each_worker([&](SearchWorker& worker, size_t number) {
        for (const Sample& sample : turn) {
          if (sample.shape % kWorkers == number && !end.passed()) worker.search(sample, options_.work);
        }
      });
    }
  }

  const Corpus& corpus_;
  const Options& options_;
  opt::Settings settings_;
  std::deque<SearchWorker> workers_;
};

}  // namespace

Mined mine(const Corpus& corpus, const Options& options) { return Miner(corpus, options).run(); }

}  // namespace whittle::mine

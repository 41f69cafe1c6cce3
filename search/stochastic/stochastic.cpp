#include "search/stochastic/stochastic.hpp"

#include <tbb/parallel_for.h>

#include "search/stochastic/climber.hpp"
#include "search/stochastic/pending_finds.hpp"
#include "support/budgets.hpp"

namespace whittle::search::inline WHITTLE_LANES {
namespace {

using stochastic::Chain;

using stochastic::Find;

constexpr size_t kBankSize = 768;
/// Chains are added as the work mounts up, so that a short search is deep enough and a long one keeps many threads
/// busy.
constexpr size_t kFewestChains = 4;
constexpr size_t kMostChains = 128;
constexpr size_t kMostSeeds = 12;

/// The enumerator settles code of this length in a moment.
constexpr size_t kShortEnough = 3;

/// Only the bank keeps a chain right over many moves, so it gets a larger bank than the enumerator does.
std::vector<Example> with_more_examples(const Problem& problem, std::vector<Example> examples) {
  const std::vector<Bits> known(problem.hints.begin(), problem.hints.end());
  term::Random random(1);
  for (size_t tries = 0; tries < 2 * kBankSize && examples.size() < kBankSize; ++tries) {
    std::vector<Word> inputs = random.pick(examples).inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!random.one_in(3)) inputs[i] = random.edgy(problem.inputs[i].width, known);
    }
    if (std::optional<Example> example = problem.sample(inputs)) examples.push_back(std::move(*example));
  }
  return examples;
}

class StochasticSearch {
 public:
  StochasticSearch(const Problem& problem, const stochastic::Repertoire& repertoire, std::vector<Example> examples,
                   Judge& judge, const Options& options)
      : problem_(problem),
        options_(options),
        repertoire_(repertoire),
        bank_(std::move(examples)),
        pending_finds_(problem, repertoire, bank_, judge, options) {}

  uint64_t run(std::span<const Candidate> seeds) {
    for (const Candidate& seed : seeds) {
      if (std::optional<Find> find = pending_finds_.examine(seed)) seeds_.push_back(std::move(*find));
    }
    std::ranges::stable_sort(seeds_, {}, &Find::energy);
    for (const Find& seed : seeds_) pending_finds_.add(seed);
    const bool may_climb = stochastic::Climber::suits(problem_, repertoire_);
    for (size_t round = 1; work() < options_.work && !options_.deadline.passed(); ++round) {
      if (start_chains()) {
        // Code synthesized from scratch may have a structure that no chain from the seeds would reach.
        const bool climbs = may_climb && search_work_ > budgets::limit::kBeforeClimbing && round % 4 == 0;
        climbs ? run_climbers() : run_chains();
      } else if (may_climb && seeds.empty() && seeds_.empty() && pending_finds_.best() == nullptr) {
        run_climbers();
      } else {
        break;
      }
      pending_finds_.submit_some(search_work_);
    }
    pending_finds_.submit_rest(search_work_);
    return work();
  }

 private:
  uint64_t work() const { return search_work_ + pending_finds_.work; }

  /// Starts new chains, and restarts those that were refuted or have stalled: mostly from the best so far, or else from
  /// a seed. Returns whether running them is worthwhile.
  bool start_chains() {
    std::erase_if(seeds_, [&](const Find& seed) { return !pending_finds_.examine(seed.candidate); });
    const Find* best = pending_finds_.best() != nullptr || seeds_.empty() ? pending_finds_.best() : seeds_.data();
    if (best == nullptr || best->candidate.steps.size() <= kShortEnough) return false;
    const auto seed = [&](size_t turn) { return seeds_.empty() ? best : &seeds_[turn % seeds_.size()]; };
    const uint64_t patience =
        std::max(budgets::limit::kLeastPatience, search_work_ / std::max<uint64_t>(chains_.size(), 1) / 4);
    for (Chain& chain : chains_) {
      if (chain.work_since_best > (chain.best > best->energy ? patience : 2 * patience) || !chain.is_sound())
        chain.start_from((++restarts_ % 3 == 0 ? seed(restarts_ / 3) : best)->candidate);
    }
    while (chains_.size() < chains_wanted()) {
      // The random seed depends on the budget and the start, so that a repeated search tries other paths.
      const size_t number = chains_.size();
      chains_.emplace_back(problem_, repertoire_, bank_, (term::mix(options_.work + best->hash) << 8) + number)
          .start_from(seed(number / 2)->candidate);
    }
    return true;
  }

  /// Runs each chain or climber for one round, in parallel.
  template <typename Sampler>
  void run_round(std::deque<Sampler>& samplers) {
    const uint64_t round = std::min(search_work_ / 4, options_.work - work());
    const uint64_t each = std::clamp<uint64_t>(round / samplers.size(), budgets::limit::kShortestChainRun,
                                               budgets::limit::kLongestChainRun);
    std::vector<uint64_t> spent(samplers.size());
    const auto run_one = [&](size_t i) { spent[i] = samplers[i].run(each, options_.deadline); };
    tbb::parallel_for(size_t{0}, samplers.size(), run_one, tbb::simple_partitioner());
    for (const uint64_t work : spent) search_work_ += std::max(work, budgets::limit::kShortestChainRun);
  }

  size_t chains_wanted() const {
    return std::min<uint64_t>(kFewestChains * (1 + (search_work_ / budgets::limit::kBeforeMoreChains)), kMostChains);
  }

  void run_chains() {
    run_round(chains_);
    for (Chain& chain : chains_) {
      for (Find& find : chain.finds) pending_finds_.add(std::move(find));
    }
  }

  void run_climbers() {
    while (climbers_.size() < chains_wanted())
      climbers_.emplace_back(problem_, repertoire_, bank_, term::mix(options_.work) + climbers_.size());
    run_round(climbers_);
    for (const stochastic::Climber& climber : climbers_) {
      if (!climber.find) continue;
      if (seeds_.size() == kMostSeeds) seeds_.pop_back();
      seeds_.push_back(*climber.find);
      pending_finds_.add(*climber.find);
    }
  }

  const Problem& problem_;
  const Options& options_;
  const stochastic::Repertoire& repertoire_;
  Bank bank_;
  stochastic::PendingFinds pending_finds_;
  std::deque<Chain> chains_;
  std::deque<stochastic::Climber> climbers_;
  std::vector<Find> seeds_;  ///< Of those that were given, the best first.
  size_t restarts_ = 0;
  uint64_t search_work_ = budgets::price::kStochasticSetUp;
};

}  // namespace
}  // namespace whittle::search::inline WHITTLE_LANES

namespace whittle::search {

uint64_t search_stochastically(lanes::Width<lanes::kLaneBits> /*width*/, const Problem& problem,
                               const Vocabulary& vocabulary, const Start& start, Judge& judge, const Options& options) {
  const std::vector<Example> examples = make_examples(problem);
  if (examples.empty()) return 0;
  const stochastic::Repertoire repertoire(problem, vocabulary, examples, start.registers, options);
  if (repertoire.is_empty()) return 0;
  return StochasticSearch(problem, repertoire, with_more_examples(problem, examples), judge, options).run(start.seeds);
}

}  // namespace whittle::search

#include "search/stochastic/pending_finds.hpp"

#include "support/budgets.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

PendingFinds::PendingFinds(const Problem& problem, const Repertoire& repertoire, Bank& bank, Judge& judge,
                           const Options& options)
    : problem_(problem),
      repertoire_(repertoire),
      bank_(bank),
      judge_(judge),
      options_(options),
      runner_(problem, bank),
      planner_(problem, repertoire) {}

std::optional<Find> PendingFinds::examine(const Candidate& candidate) {
  if (!Draft::fits(problem_, candidate)) return std::nullopt;
  const Draft draft(problem_, candidate);
  return runner_.confirm(draft) ? std::optional(planner_.describe(draft)) : std::nullopt;
}

void PendingFinds::add(Find find) {
  const auto is_same = [&](const Find& other) { return other.hash == find.hash; };
  if (judged_.contains(find.hash) || std::ranges::any_of(waiting_, is_same)) return;
  if (find.energy < record_) search_work_at_record_.reset();
  record_ = std::min(record_, find.energy);
  waiting_.push_back(std::move(find));
}

bool PendingFinds::is_gain(const Find& find) const {
  return find.energy < judge_.cost_limit() && (!proved_ || find.energy < proved_->energy);
}

const Find* PendingFinds::best() const {
  if (!waiting_.empty() && is_gain(waiting_[0])) return waiting_.data();
  return proved_ ? &*proved_ : nullptr;
}

/// Orders the queue. It keeps a few finds of each energy, as fallbacks in case the best prove wrong or impractical. The
/// earliest are the most like their seed, and so the easiest to prove. An energy whose finds keep going unproved loses
/// priority.
void PendingFinds::sort() {
  constexpr unsigned kMostAlike = 6;
  std::map<unsigned, unsigned> counts;
  std::erase_if(waiting_, [&](const Find& find) {
    return find.cost > judge_.cost_limit() || ++counts[find.energy] > kMostAlike;
  });
  std::ranges::stable_sort(waiting_, {}, [&](const Find& find) {
    const unsigned penalty = undecided_[find.energy] / 2 * repertoire_.unit;
    return std::tuple(!is_gain(find), find.energy < preferred_energy_, find.energy + penalty, find.cost);
  });
}

void PendingFinds::submit_some(uint64_t search_work) {
  sort();
  // A likely gain waits for about as long as a proof takes, in case a greater one follows.
  search_work_at_record_ = search_work_at_record_.value_or(search_work);
  if (search_work - *search_work_at_record_ < std::min(proof_work_, options_.work / 6)) return;
  for (; !waiting_.empty() && search_work + work < options_.work && !options_.deadline.passed(); sort()) {
    if (lost_work_ > (is_gain(waiting_[0]) ? search_work : search_work / 6)) return;
    const Find find = std::move(waiting_[0]);
    waiting_.erase(waiting_.begin());
    judge(find);
  }
}

void PendingFinds::submit_rest(uint64_t search_work) {
  const uint64_t most = work + (search_work / 4);
  size_t last_resorts = 2;
  for (sort(); !waiting_.empty() && is_gain(waiting_[0]); sort()) {
    if (work > most && (proved_ || last_resorts-- == 0)) return;
    const Find find = std::move(waiting_[0]);
    waiting_.erase(waiting_.begin());
    judge(find);
  }
}

void PendingFinds::judge(const Find& find) {
  using enum Judge::Ruling::Kind;
  const bool was_gain = is_gain(find);
  judged_.insert(find.hash);
  const Judge::Ruling ruling = judge_.consider(find.candidate);
  work += ruling.work + budgets::price::kLeastJudgement;
  if (ruling.kind != Right || !was_gain) lost_work_ += ruling.work + budgets::price::kLeastJudgement;
  if (ruling.kind == Open && was_gain) {
    ++undecided_[find.energy];
    if (ruling.work > budgets::limit::kLongProof)
      preferred_energy_ = find.energy + 1 + ((std::min(judge_.cost_limit(), 4 * find.energy) - find.energy) / 4);
  }
  if (ruling.counterexample) learn(find.candidate, *ruling.counterexample);
  if (ruling.kind != Right) return;
  if (was_gain) proof_work_ = ruling.work;
  preferred_energy_ = 0;
  if (!proved_ || find.energy <= proved_->energy) proved_ = find;
}

/// A chain easily overfits to a single counterexample, so neighbours that also refute the candidate join the bank too.
void PendingFinds::learn(const Candidate& refuted, const Example& counterexample) {
  constexpr size_t kTries = 100;
  constexpr size_t kMostNeighbours = 12;
  std::vector<Example> learnt{counterexample};
  for (size_t tries = 0; tries < kTries && learnt.size() <= kMostNeighbours && !problem_.inputs.empty(); ++tries) {
    std::vector<Word> inputs = random_.pick(learnt).inputs;
    const size_t index = random_.below(inputs.size());
    const unsigned width = problem_.inputs[index].width;
    inputs[index] ^= random_.one_in(2) ? Bits{1} << random_.below(width) : random_.edgy(width);
    const std::optional<Example> neighbour = problem_.sample(inputs);
    if (neighbour && !passes(problem_, refuted, *neighbour)) learnt.push_back(*neighbour);
    work += budgets::price::kNeighbourTry;
  }
  for (const Example& example : learnt) bank_.add(example);
  std::erase_if(waiting_, [&](const Find& find) { return !runner_.confirm(Draft(problem_, find.candidate)); });
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic

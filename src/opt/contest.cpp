#include "opt/contest.hpp"

#include "opt/schedule.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kFinalists = 4;
constexpr size_t kMostTies = 1000;
constexpr uint64_t kWorkPerStep = 15'000;

/// Versions that use the same instructions are too alike to be shown side by side.
std::multiset<const isa::Form*> makeup(const Version& version) {
  std::multiset<const isa::Form*> forms;
  for (const code::Step& step : version.function.steps) forms.insert(step.instruction.form);
  return forms;
}

}  // namespace

Contest::Contest(Workshop& workshop, const code::Function& original, const code::Contract& contract)
    : workshop_(workshop),
      settings_(workshop.settings),
      contract_(contract),
      original_{.function = original, .cost = sim::cost_of(workshop.model, original, contract)} {}

bool Contest::is_won() const {
  if (finalists_.empty() || disregards_original_) return !finalists_.empty();
  // The later measures only break ties between new versions. They are no reason to touch the code.
  constexpr size_t kMeasures = 3;
  return std::ranges::lexicographical_compare(std::span(finalists_[0].cost.rank(settings_.goal).data(), kMeasures),
                                              std::span(original_.cost.rank(settings_.goal).data(), kMeasures));
}

std::optional<Version> Contest::draft(const code::Function& base, const Stretch& stretch, Graph graph) {
  std::optional<code::Fragment> code = schedule(std::move(graph), workshop_.model, settings_.goal, work);
  if (!code) return std::nullopt;
  code::Function function = base.with(stretch.first, stretch.last, std::move(*code));
  work += kWorkPerStep * function.steps.size();
  sim::Cost cost = sim::cost_of(workshop_.model, function, contract_);
  return Version{.function = std::move(function), .cost = std::move(cost)};
}

bool Contest::gains_data_timing(const Version& version) const {
  return version.cost.branches > original_.cost.branches ||
         !std::ranges::all_of(version.cost.data_timed,
                              [&](const Term& timing) { return contains(original_.cost.data_timed, timing); });
}

bool Contest::would_place(const Version& version, bool as_runner_up) const {
  if (settings_.constant_time && gains_data_timing(version)) return false;
  const auto rank = version.cost.rank(settings_.goal);
  const auto beats = [&](const Version& other) { return rank < other.cost.rank(settings_.goal); };
  if (!disregards_original_ && !beats(original_)) return false;
  if (finalists_.empty() || beats(finalists_.front())) return true;
  if (!as_runner_up) return false;
  if (settings_.search.wants_ties) {
    const auto is_same = [&](const Version& other) {
      return std::ranges::equal(other.function.steps, version.function.steps, {}, &code::Step::instruction,
                                &code::Step::instruction);
    };
    return rank[0] == finalists_[0].cost.by(settings_.goal) && finalists_.size() < kMostTies &&
           std::ranges::none_of(finalists_, is_same);
  }
  const auto twin = std::ranges::find(finalists_, makeup(version), makeup);
  return twin != finalists_.end() ? beats(*twin) : finalists_.size() < kFinalists || beats(finalists_.back());
}

bool Contest::enter(code::Function function, const verify::Budget& budget) try {
  work += kWorkPerStep * function.steps.size();
  sim::Cost cost = sim::cost_of(workshop_.model, function, contract_);
  Version version{.function = std::move(function), .cost = std::move(cost)};
  return would_place(version, false) && admit(std::move(version), budget);
} catch (const Unsupported&) {
  return false;
}

verify::Answer Contest::prove(const code::Function& function, const verify::Budget& budget,
                              const code::Contract* theirs) {
  const verify::Question question{
      .memory = settings_.memory, .excuses_states = false, .is_frame_volatile = settings_.is_frame_volatile};
  verify::Answer answer = verify::may_replace(
      workshop_.prover, {.function = original_.function, .contract = contract_},
      {.function = function, .contract = theirs == nullptr ? contract_ : *theirs}, question, budget);
  work += answer.work + (4 * kWorkPerStep * (function.steps.size() + original_.function.steps.size()));
  return answer;
}

bool Contest::admit(Version version, const verify::Budget& budget) {
  const verify::Answer answer = prove(version.function, budget);
  if (answer.verdict != verify::Verdict::Proved) return false;
  version.method = answer.method;
  const bool wants_ties = settings_.search.wants_ties;
  std::erase_if(finalists_, [&](const Version& other) {
    return wants_ties ? other.cost.by(settings_.goal) > version.cost.by(settings_.goal)
                      : makeup(other) == makeup(version);
  });
  const auto rank = [&](const Version& any) { return any.cost.rank(settings_.goal); };
  const auto place = std::ranges::upper_bound(finalists_, rank(version), {}, rank);
  finalists_.insert(place, std::move(version));
  if (!wants_ties && finalists_.size() > kFinalists) finalists_.pop_back();
  return true;
}

}  // namespace whittle::opt

#include "opt/tidy.hpp"

#include "opt/edits.hpp"
#include "verify/behaviour.hpp"

namespace whittle::opt {
namespace {

constexpr uint64_t kProofWork = 200'000'000;
constexpr uint64_t kSurveyWorkPerStep = 20'000;
constexpr int kMostRounds = 6;

/// Of changes that overlap, the first is made.
code::Function with(code::Function function, std::span<const Change* const> changes) {
  std::vector<bool> is_taken(function.steps.size());
  std::map<size_t, Edit, std::greater<>> edits;
  for (const Change* change : changes) {
    std::vector<size_t> steps;
    for (const Edit& edit : *change) {
      for (size_t step = edit.first; step < edit.last; ++step) steps.push_back(step);
      if (const std::optional<size_t> target = edit.target) steps.push_back(*target - 1);
    }
    if (std::ranges::any_of(steps, [&](size_t step) { return is_taken[step]; })) continue;
    for (const size_t step : steps) is_taken[step] = true;
    for (Edit edit : *change) {
      if (edit.target) function.aim(edit.code[0], edit.first, *edit.target);
      edits.emplace(edit.first, std::move(edit));
    }
  }
  for (auto& [first, edit] : edits) function.replace(first, edit.last, {.instructions = std::move(edit.code)});
  function.relax();
  return function;
}

class Tidier {
 public:
  Tidier(const Settings& settings, Contest& contest, const code::Module& module, const code::Contract& contract,
         const verify::Budget& budget)
      : settings_(settings), contest_(contest), module_(module), contract_(contract), budget_(budget) {}

  void run() {
    const verify::Behaviour behaviour = verify::behaviour_of(contest_.original().function, contract_, {});
    if (behaviour.uses_red_zone || contest_.original().function.is_rigid) return;
    const bool is_private = !behaviour.escapes && !behaviour.indexes_frame && !settings_.is_frame_volatile;
    for (int round = 0; round < kMostRounds && std::exchange(has_gained_, false); ++round) {
      pass([&](const Survey& survey) { return reuse_values(survey, is_private); });
      // A store that the original never reads can only be deliberate.
      if (is_private && !behaviour.has_unread_store) pass(drop_idle_stores);
      pass([&](const Survey& survey) { return rename_registers(survey, settings_.goal, contest_.work); });
      pass([&](const Survey& survey) { return improve_jumps(survey, settings_.goal); });
    }
  }

 private:
  bool is_spent() const { return contest_.work >= budget_.work || budget_.deadline.passed(); }

  template <typename Propose>
  void pass(Propose propose) {
    if (is_spent()) return;
    base_ = contest_.leader().function;
    contest_.work += kSurveyWorkPerStep * base_.steps.size();
    const std::vector<Change> changes = propose(Survey(module_, base_, contract_));
    kept_.clear();
    attempt(changes);
  }

  /// Makes the changes together with those that were kept, and if that fails, by halves.
  void attempt(std::span<const Change> changes) {
    if (changes.empty() || is_spent()) return;
    const size_t before = kept_.size();
    for (const Change& change : changes) kept_.push_back(&change);
    if (contest_.enter(with(base_, kept_), {.work = kProofWork, .deadline = budget_.deadline})) {
      has_gained_ = true;
      return;
    }
    kept_.resize(before);
    if (changes.size() == 1) return;
    attempt(changes.first(changes.size() / 2));
    attempt(changes.subspan(changes.size() / 2));
  }

  const Settings& settings_;
  Contest& contest_;
  const code::Module& module_;
  const code::Contract& contract_;
  const verify::Budget& budget_;
  code::Function base_;
  std::vector<const Change*> kept_;
  bool has_gained_ = true;
};

}  // namespace

void tidy(const Settings& settings, Contest& contest, const code::Module& module, const code::Contract& contract,
          const verify::Budget& budget) {
  Tidier(settings, contest, module, contract, budget).run();
}

}  // namespace whittle::opt

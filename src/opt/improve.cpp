#include "opt/improve.hpp"

#include <absl/container/flat_hash_map.h>

#include "opt/explore.hpp"
#include "opt/parts.hpp"
#include "opt/whole.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kLongestWhole = 400;
constexpr uint64_t kFirstWalkWorkPerInsn = 30'000'000;
constexpr uint64_t kLeastWorkToClimb = 2'000'000'000;
/// The enumerator beats code of this length in a moment, if that can be done...
constexpr size_t kShortEnough = 4;
/// ...and code that is longer than this only with a narrow vocabulary, or not at all.
constexpr size_t kHorizon = 5;

class Improver {
 public:
  Improver(OptimizerContext& workshop, BestVersions& contest, const Site& site)
      : workshop_(workshop), settings_(workshop.settings), contest_(contest), site_(site) {}

  search::Summary run(const verify::Budget& budget) {
    const ir::Function& original = contest_.original().function;
    const bool is_late = budget.deadline.passed();
    const std::optional<Region> whole = is_late ? std::nullopt : this->whole();
    search::Summary summary;
    if (!whole) {
      summary.is_cut_short = !improve_parts(workshop_, contest_, site_, budget, false);
    } else {
      if (settings_.from_nothing) contest_.disregard_original();
      derive(workshop_, contest_, original, *whole, options_for(settings_, contest_, budget));
      summary = settings_.from_nothing ? find_whole(*whole, budget) : improve_whole(*whole, budget);
    }
    summary.work = contest_.work;
    return summary;
  }

 private:
  std::optional<Region> whole() const {
    const ir::Function& original = contest_.original().function;
    const analysis::Cfg cfg(original, site_.module.target);
    const auto calls = [&](size_t node) { return cfg[node].transfer == analysis::Transfer::Call; };
    if (original.insns.size() > kLongestWhole || cfg.has_loop() || std::ranges::any_of(cfg.order(), calls) ||
        std::ranges::any_of(original.insns, &ir::Instruction::is_pinned))
      return std::nullopt;
    const verify::Behaviour behaviour =
        verify::behaviour_of(original, site_.contract, {.memory = verify::MemoryRule::Strict});
    if (contest_.checker().shares_frame() && behaviour.has_frame_access) return std::nullopt;
    return whole_region(original, site_.contract, behaviour, verify::memory_rule_of(site_.contract));
  }

  /// A fraction of what is left of a budget.
  verify::Budget share_of(const verify::Budget& budget, unsigned parts, unsigned of) const {
    return {.work = contest_.work + ((budget.work - std::min(budget.work, contest_.work)) / of * parts),
            .deadline = budget.deadline.share(1.0 * parts / of)};
  }

  /// What the walks and the slices gain lowers the bound for the enumerator, which then gets the rest of the budget.
  /// The further the best code is beyond its horizon, the less that is.
  search::Summary improve_whole(const Region& whole, const verify::Budget& budget) {
    if (is_beyond(kShortEnough)) {
      verify::Budget first = share_of(budget, 1, 2);
      first.work = std::min(first.work, contest_.work + (kFirstWalkWorkPerInsn *
                                                         (contest_.leader().function.insns.size() - kShortEnough)));
      roam_whole(whole, first);
    }
    improve_parts(workshop_, contest_, site_, share_of(budget, 1, 4), true);
    if (is_beyond(kHorizon)) roam_whole(whole, share_of(budget, is_beyond(kHorizon + 1) ? 3 : 2, 4));
    return explore_whole(whole, budget);
  }

  /// If the enumerator does not soon finish, walks get a turn before it goes on. They keep to no length, so they stay
  /// out if one was set, and they cannot list all ties.
  search::Summary find_whole(const Region& whole, const verify::Budget& budget) {
    const search::Options& options = settings_.search;
    if (settings_.is_stochastic && settings_.longest_derived > options.max_length && !options.wants_ties &&
        budget.work > kLeastWorkToClimb) {
      search::Summary first = explore_whole(whole, share_of(budget, 1, 8));
      if (!first.is_cut_short) return first;
      if (contest_.finalists().empty() || is_beyond(kHorizon)) roam_whole(whole, share_of(budget, 1, 3));
    }
    return explore_whole(whole, budget);
  }

  search::Summary explore_whole(const Region& whole, const verify::Budget& budget) {
    return explore(workshop_, contest_, contest_.original().function, whole, options_for(settings_, contest_, budget));
  }

  /// Whether the best code has more instructions than these, besides its return.
  bool is_beyond(size_t length) const {
    return settings_.is_stochastic && contest_.leader().function.insns.size() > length + 1;
  }

  void roam_whole(const Region& whole, const verify::Budget& budget) {
    const Survey survey(site_, contest_.leader().function);
    const std::vector<std::pair<size_t, size_t>> parts = parts_of(survey);
    std::optional<Stretch> code;
    if ((contest_.is_won() || !settings_.from_nothing) && parts.size() == 1 &&
        is_all_of(survey.function, parts[0].first, parts[0].second))
      code = stretch_of(survey, parts[0].first, parts[0].second);
    roam(workshop_, contest_, contest_.original().function, whole, code ? &code->graph : nullptr,
         options_for(settings_, contest_, budget));
  }

  OptimizerContext& workshop_;
  const Settings& settings_;
  BestVersions& contest_;
  const Site& site_;
};

}  // namespace

search::Summary improve(OptimizerContext& workshop, BestVersions& contest, const Site& site,
                        const verify::Budget& budget) {
  return Improver(workshop, contest, site).run(budget);
}

}  // namespace whittle::opt

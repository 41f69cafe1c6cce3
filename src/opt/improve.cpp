#include "opt/improve.hpp"

#include <absl/container/flat_hash_map.h>

#include "opt/explore.hpp"
#include "opt/slices.hpp"
#include "opt/transfer.hpp"
#include "opt/whole.hpp"

namespace whittle::opt {
namespace {

constexpr uint64_t kFirstSliceWork = 8'000'000;
constexpr uint64_t kRescheduleProofWork = 200'000'000;
constexpr uint64_t kFirstWalkWorkPerStep = 30'000'000;
constexpr uint64_t kLeastWorkToClimb = 2'000'000'000;
/// The enumerator beats code of this length in a moment, if that can be done...
constexpr size_t kShortEnough = 4;
/// ...and code that is longer than this only with a narrow vocabulary, or not at all.
constexpr size_t kHorizon = 5;

/// Whether the function holds something that has no effect and so can only be deliberate: a nop outside a delay
/// slot, or a store to its frame that it never reads.
bool has_deliberate_waste(const code::Function& function, const isa::Target& target,
                          const verify::Behaviour& behaviour) {
  const code::Flow flow(function, target);
  return behaviour.has_unread_store || std::ranges::any_of(flow.order(), [&](size_t node) {
           const isa::Effect& effect = *function.steps[node].effect;
           return effect.written.none() && !effect.touches_memory() && !effect.transfers();
         });
}

/// Whether a stretch is all of a version, but for what may open a register window.
bool is_all_of(const Version& version, const Stretch& stretch) {
  const std::vector<code::Step>& steps = version.function.steps;
  return stretch.last == steps.size() && stretch.first == (steps[0].effect->rotation ? 1U : 0U);
}

using Key = std::pair<std::vector<Term>, std::vector<const isa::Form*>>;

/// Slices that are the same up to their registers are searched once.
Key key_of(const Region& slice) {
  Key key;
  auto& [terms, forms] = key;
  for (const auto* values : {&slice.inputs, &slice.outputs})
    std::ranges::transform(*values, std::back_inserter(terms), &Region::Value::term);
  for (const Region::Value& output : slice.outputs) terms.push_back(term::like(output.term, output.demanded));
  std::ranges::transform(slice.old_code, std::back_inserter(forms), &isa::Instruction::form);
  return key;
}

class Improver {
 public:
  Improver(Workshop& workshop, Contest& contest, const code::Module& module, const code::Contract& contract)
      : workshop_(workshop), settings_(workshop.settings), contest_(contest), module_(module), contract_(contract) {}

  search::Summary run(const verify::Budget& budget) {
    const code::Function& original = contest_.original().function;
    const verify::Behaviour behaviour =
        verify::behaviour_of(original, contract_, {.memory = verify::MemoryRule::Strict});
    if (behaviour.uses_red_zone)
      throw Unsupported("it keeps data beyond the stack pointer, where an interrupt could overwrite it");
    const bool must_keep_shape = has_deliberate_waste(original, module_.target, behaviour) ||
                                 (settings_.is_frame_volatile && behaviour.has_frame_access);
    const std::optional<Region> whole =
        must_keep_shape ? std::nullopt : whole_region(original, contract_, behaviour, settings_.memory);
    search::Summary summary;
    has_whole_ = whole.has_value();
    if (!whole) {
      summary.is_cut_short = !improve_parts(budget);
    } else {
      if (settings_.from_nothing) contest_.disregard_original();
      derive(workshop_, contest_, original, *whole, options_for(budget, UINT64_MAX));
      summary = settings_.from_nothing ? find_whole(*whole, budget) : improve_whole(*whole, budget);
    }
    summary.work = contest_.work;
    return summary;
  }

 private:
  bool is_spent(const verify::Budget& budget) const { return contest_.work >= budget.work || budget.deadline.passed(); }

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
      first.work = std::min(first.work, contest_.work + (kFirstWalkWorkPerStep *
                                                         (contest_.leader().function.steps.size() - kShortEnough)));
      roam_whole(whole, first);
    }
    improve_parts(share_of(budget, 1, 4));
    if (is_beyond(kHorizon)) roam_whole(whole, share_of(budget, is_beyond(kHorizon + 1) ? 3 : 2, 4));
    return explore_whole(whole, budget);
  }

  /// If the enumerator does not soon finish, walks get a turn before it goes on. They keep to no length, so they stay
  /// out if one was set, and they cannot list all ties.
  search::Summary find_whole(const Region& whole, const verify::Budget& budget) {
    const search::Options& options = settings_.search;
    if (settings_.may_wander && settings_.longest_derived > options.max_length && !options.wants_ties &&
        budget.work > kLeastWorkToClimb) {
      search::Summary first = explore_whole(whole, share_of(budget, 1, 8));
      if (!first.is_cut_short) return first;
      if (contest_.finalists().empty() || is_beyond(kHorizon)) roam_whole(whole, share_of(budget, 1, 3));
    }
    return explore_whole(whole, budget);
  }

  search::Summary explore_whole(const Region& whole, const verify::Budget& budget) {
    return explore(workshop_, contest_, contest_.original().function, whole, options_for(budget, UINT64_MAX));
  }

  /// Whether the best code has more instructions than these, besides its return.
  bool is_beyond(size_t length) const {
    return settings_.may_wander && contest_.leader().function.steps.size() > length + 1;
  }

  void roam_whole(const Region& whole, const verify::Budget& budget) {
    const Version leader = contest_.leader();
    const std::vector<Stretch> stretches = stretches_of(module_, leader.function, contract_);
    const bool has_code =
        (contest_.is_won() || !settings_.from_nothing) && stretches.size() == 1 && is_all_of(leader, stretches[0]);
    roam(workshop_, contest_, contest_.original().function, whole, has_code ? &stretches[0].graph : nullptr,
         options_for(budget, UINT64_MAX));
  }

  search::Options options_for(const verify::Budget& budget, uint64_t most) const {
    search::Options options = settings_.search;
    options.work = std::min(most, budget.work - std::min(budget.work, contest_.work));
    options.deadline = budget.deadline;
    options.may_branch = !settings_.constant_time;
    return options;
  }

  /// Goes round the stretches, with more work for each slice every time. Says whether nothing is left to try.
  bool improve_parts(const verify::Budget& budget) {
    for (uint64_t turn = kFirstSliceWork; !is_spent(budget); turn *= 4) {
      is_open_ = false;
      for (size_t index = 0; !is_spent(budget);) {
        const Version leader = contest_.leader();
        const std::vector<Stretch> stretches = stretches_of(module_, leader.function, contract_);
        while (index < stretches.size() && !improve_stretch(leader, stretches[index], budget, turn)) ++index;
        if (index >= stretches.size()) break;
      }
      if (!is_open_ && !is_spent(budget)) return true;
    }
    return false;
  }

  bool is_overtaken(const Version& leader) const {
    return contest_.leader().cost.rank(settings_.goal) < leader.cost.rank(settings_.goal);
  }

  /// Says whether the contest has a new leader.
  bool improve_stretch(const Version& leader, const Stretch& stretch, const verify::Budget& budget, uint64_t turn) {
    if (is_spent(budget)) return false;
    if (turn == kFirstSliceWork) reschedule(leader, stretch, budget);
    const auto gains = [&](const Region& slice) { return search_slice(leader, slice, budget, turn); };
    const auto gains_by_walks = [&](const Region& slice) { return roam_slice(leader, slice, budget, turn); };
    const bool is_roamed_whole =
        has_whole_ && is_all_of(leader, stretch) && std::ranges::none_of(stretch.graph.nodes, &Graph::Node::is_pinned);
    return is_overtaken(leader) ||
           (settings_.may_wander && !is_roamed_whole && std::ranges::any_of(wide_slices_of(stretch), gains_by_walks)) ||
           std::ranges::any_of(slices_of(stretch, settings_.memory), gains);
  }

  void reschedule(const Version& leader, const Stretch& stretch, const verify::Budget& budget) {
    std::vector<Graph> graphs = with_literals_built(stretch.graph, module_.target.abi);
    graphs.push_back(stretch.graph);
    for (Graph& graph : graphs) {
      std::optional<Version> version = contest_.draft(leader.function, stretch, std::move(graph));
      if (version && contest_.would_place(*version, false))
        contest_.admit(std::move(*version), {.work = kRescheduleProofWork, .deadline = budget.deadline});
    }
  }

  /// Branches wait for the second turn, or a quick gain could cut up a block before the greater ones are found.
  search::Options slice_options(const verify::Budget& budget, uint64_t turn, uint64_t most) const {
    search::Options options = options_for(budget, most);
    options.wants_ties = false;
    options.may_branch = options.may_branch && turn > kFirstSliceWork;
    return options;
  }

  bool search_slice(const Version& leader, const Region& slice, const verify::Budget& budget, uint64_t turn) {
    if (is_spent(budget)) return false;
    uint64_t& spent = searched_[key_of(slice)];
    if (spent >= turn) return false;
    if (spent == 0) derive(workshop_, contest_, leader.function, slice, slice_options(budget, turn, UINT64_MAX));
    if (is_overtaken(leader)) return true;
    const search::Options options = slice_options(budget, turn, turn);
    const search::Summary summary = explore(workshop_, contest_, leader.function, slice, options);
    if (is_overtaken(leader)) return true;
    const bool is_open = summary.is_cut_short || (!options.may_branch && !settings_.constant_time);
    spent = is_open ? turn : UINT64_MAX;
    is_open_ = is_open_ || is_open;
    return false;
  }

  bool roam_slice(const Version& leader, const Region& slice, const verify::Budget& budget, uint64_t turn) {
    if (is_spent(budget)) return false;
    if (std::exchange(roamed_[key_of(slice)], turn) == turn) return false;
    roam(workshop_, contest_, leader.function, slice, nullptr,
         slice_options(budget, turn, turn * slice.nodes.size() / 2));
    return is_overtaken(leader);
  }

  Workshop& workshop_;
  const Settings& settings_;
  Contest& contest_;
  const code::Module& module_;
  const code::Contract& contract_;
  /// The work that each slice has had, to no avail.
  absl::flat_hash_map<Key, uint64_t> searched_;
  absl::flat_hash_map<Key, uint64_t> roamed_;
  bool has_whole_ = false;  ///< Whether the function can be searched as a whole.
  bool is_open_ = false;    ///< Whether more work could find something.
};

}  // namespace

search::Summary improve(Workshop& workshop, Contest& contest, const code::Module& module,
                        const code::Contract& contract, const verify::Budget& budget) {
  return Improver(workshop, contest, module, contract).run(budget);
}

}  // namespace whittle::opt

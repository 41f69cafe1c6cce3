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
    if (!whole) {
      summary.is_cut_short = !improve_parts(budget);
    } else if (settings_.from_nothing) {
      contest_.disregard_original();
    } else {
      // What the parts gain lowers the bound for the whole, which then gets the rest of the budget.
      constexpr uint64_t kShare = 4;
      improve_parts({.work = budget.work / kShare, .deadline = budget.deadline.share(1.0 / kShare)});
    }
    if (whole) summary = explore(workshop_, contest_, original, *whole, options_for(budget, UINT64_MAX));
    summary.work = contest_.work;
    return summary;
  }

 private:
  bool is_spent(const verify::Budget& budget) const { return contest_.work >= budget.work || budget.deadline.passed(); }

  search::Options options_for(const verify::Budget& budget, uint64_t most) const {
    search::Options options = settings_.search;
    options.work = std::min(most, budget.work - std::min(budget.work, contest_.work));
    options.deadline = budget.deadline;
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

  /// Says whether the contest has a new leader.
  bool improve_stretch(const Version& leader, const Stretch& stretch, const verify::Budget& budget, uint64_t turn) {
    const auto is_overtaken = [&] {
      return contest_.leader().cost.rank(settings_.goal) < leader.cost.rank(settings_.goal);
    };
    if (is_spent(budget)) return false;
    if (turn == kFirstSliceWork) {
      std::vector<Graph> graphs = with_literals_built(stretch.graph, module_.target.abi);
      graphs.push_back(stretch.graph);
      for (Graph& graph : graphs) {
        std::optional<Version> version = contest_.draft(leader.function, stretch, std::move(graph));
        if (version && contest_.would_place(*version, false))
          contest_.admit(std::move(*version), {.work = kRescheduleProofWork, .deadline = budget.deadline});
      }
      if (is_overtaken()) return true;
    }
    for (const Region& slice : slices_of(stretch, settings_.memory)) {
      if (is_spent(budget)) break;
      // Slices that are the same up to their registers are searched once.
      std::vector<Term> key;
      for (const auto* values : {&slice.inputs, &slice.outputs})
        std::ranges::transform(*values, std::back_inserter(key), &Region::Value::term);
      for (const Region::Value& output : slice.outputs) key.push_back(term::like(output.term, output.demanded));
      std::vector<const isa::Form*> forms(slice.old_code.size());
      std::ranges::transform(slice.old_code, forms.begin(), &isa::Instruction::form);
      uint64_t& spent = searched_[{key, forms}];
      if (spent >= turn) continue;
      search::Options options = options_for(budget, turn);
      options.wants_ties = false;
      const search::Summary summary = explore(workshop_, contest_, leader.function, slice, options);
      if (is_overtaken()) return true;
      spent = summary.is_cut_short ? turn : UINT64_MAX;
      is_open_ = is_open_ || summary.is_cut_short;
    }
    return false;
  }

  Workshop& workshop_;
  const Settings& settings_;
  Contest& contest_;
  const code::Module& module_;
  const code::Contract& contract_;
  /// The work that each slice has had, to no avail.
  absl::flat_hash_map<std::pair<std::vector<Term>, std::vector<const isa::Form*>>, uint64_t> searched_;
  bool is_open_ = false;  ///< Whether more work could find something.
};

}  // namespace

search::Summary improve(Workshop& workshop, Contest& contest, const code::Module& module,
                        const code::Contract& contract, const verify::Budget& budget) {
  return Improver(workshop, contest, module, contract).run(budget);
}

}  // namespace whittle::opt

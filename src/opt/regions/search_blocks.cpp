#include "opt/regions/search_blocks.hpp"

#include "opt/regions/accumulators.hpp"
#include "opt/regions/diamonds.hpp"
#include "opt/regions/literals.hpp"
#include "opt/regions/multiple_accesses.hpp"
#include "opt/regions/schedule.hpp"
#include "opt/regions/slices.hpp"
#include "opt/regions/solve.hpp"
#include "opt/regions/splice.hpp"
#include "term/random.hpp"

namespace whittle::opt {
namespace {

using budgets::SliceRound;

/// Later rounds enumerate, which gains too little for the time of a build.
constexpr size_t kRoundsOfBuild = 3;
constexpr size_t kMostWorkFactor = 16;

SliceRound round_of(size_t level) {
  constexpr size_t kListed = budgets::kSliceRounds.size();
  constexpr size_t kMostDoublings = 24;
  SliceRound round = budgets::kSliceRounds[std::min(level, kListed - 1)];
  const size_t doublings = std::min(2 * (std::max(level, kListed - 1) - (kListed - 1)), kMostDoublings);
  round.enumeration <<= doublings;
  round.stochastic <<= doublings;
  return round;
}

class BlockSearch {
 public:
  BlockSearch(Editor& editor, const verify::Budget& budget, bool is_searched_whole)
      : editor_(editor),
        graph_(editor.graph()),
        context_(editor.context),
        budget_(budget),
        is_searched_whole_(is_searched_whole) {}

  bool run() {
    constexpr size_t kAccumulatorLevel = 2;
    if (context_.goal == sim::Goal::Speed) {
      editor_.allow_growth();
      try_slow_instructions();
    }
    for (size_t level = 0; !context_.has_spent(budget_); ++level) {
      is_open_ = level + 1 < budgets::kSliceRounds.size();
      run_round(level);
      if (level == kAccumulatorLevel) try_accumulators();
      // Early rounds are too quick to be worth a proof each.
      if (level >= kAccumulatorLevel) editor_.commit();
      if (!is_open_ && !context_.has_spent(budget_)) return true;
      if (context_.settings.is_build && level + 1 == kRoundsOfBuild) break;
    }
    return false;
  }

 private:
  using PatchMaker = std::function<ir::Patch(ir::Fragment)>;

  /// One division can gain more than all else in a function, so each is tried first, wherever it stands.
  void try_slow_instructions() {
    constexpr int kSlow = 8;
    const auto is_slow = [&](const ir::Instruction& insn) {
      const sim::Figures& figures = editor_.costs().timing_of(insn).figures[0];
      return !insn.effect->touches_memory() && std::max(figures.issue, figures.latency) >= kSlow;
    };
    editor_.begin(budget_);
    round_ = round_of(0);
    round_.largest_slice = 1;
    for (const BlockId id : editor_.blocks()) {
      const auto gains = [&](const Stretch& stretch) { return improve(stretch, true); };
      while (graph_.contains(id) && std::ranges::any_of(graph_[id].body, is_slow) &&
             std::ranges::any_of(stretches_of(graph_, id), gains))
        continue;
    }
  }

  /// For speed, a block waits a round for each sixteenth by which it runs less than the hottest.
  void run_round(size_t level) {
    constexpr double kColder = 16;
    editor_.begin(budget_);
    const std::vector<BlockId> blocks = editor_.blocks();
    for (const BlockId id : blocks) {
      const auto is_colder = [&](double factor) {
        return context_.goal == sim::Goal::Speed && editor_.frequency(id) * factor < editor_.frequency(blocks[0]);
      };
      const size_t wait = (is_colder(kColder) ? 1 : 0) + (is_colder(kColder * kColder) ? 1 : 0);
      is_open_ = is_open_ || level < wait + budgets::kSliceRounds.size() - 1;
      level_ = level - std::min(level, wait);
      round_ = round_of(level_);
      while (graph_.contains(id) && !editor_.is_spent() && improve(id)) continue;
    }
  }

  /// Says whether the block has changed.
  bool improve(BlockId id) {
    const auto gains = [&](const Stretch& stretch) { return improve(stretch); };
    return std::ranges::any_of(stretches_of(graph_, id), gains) || (!is_searched_whole_ && try_diamonds(id));
  }

  /// A hash of the code and of what is live after it.
  uint64_t signature_of(const Stretch& stretch) const {
    uint64_t signature =
        std::hash<RegSet>()(editor_.analyses().liveness().after({.block = stretch.block, .index = stretch.last - 1}));
    for (size_t index = stretch.first; index < stretch.last; ++index) {
      const ir::Instruction& insn = graph_[stretch.block][index];
      signature = term::mix(signature ^ insn.statement) ^ insn.instruction.form->number;
      for (const isa::Argument& argument : insn.instruction.arguments)
        signature = term::mix(signature) ^ argument.value;
    }
    return signature;
  }

  bool improve(const Stretch& stretch, bool wants_only_slow = false) {
    const uint64_t signature = signature_of(stretch);
    if (editor_.is_spent() || searched_.contains({signature, level_})) return false;
    std::optional<Slicer> slicer;
    std::shared_ptr<const Dag> dag;
    std::vector<Slice> slices;
    editor_.run_as("(slicing)", Threshold::Gain, [&] {
      dag = std::make_shared<Dag>(dag_of(editor_, stretch));
      slices = slicer.emplace(dag, verify::memory_rule_of(context_.contract)).slices(round_.largest_slice);
    });
    if (!slicer) return false;
    const PatchMaker patch = [&](ir::Fragment code) { return patch_for(editor_, stretch, std::move(code)); };
    const auto gains = [&](const Slice& slice, bool is_wide) {
      std::optional<Region> region;
      editor_.run_as("(slicing)", Threshold::Gain, [&] {
        context_.work += budgets::price::kRegion * slice.size();
        region = slicer->region_of(slice, is_wide);
      });
      if (region && wants_only_slow && worth_of(*region) <= 2) return false;
      return region && (is_wide ? try_stochastic(*region, patch) : try_slice(*region, patch));
    };
    const bool is_whole_function =
        is_searched_whole_ && graph_.id_count() <= 3 && std::ranges::none_of(dag->nodes, &Dag::Node::is_pinned);
    const bool wants_wide = round_.stochastic > 0 && context_.settings.is_stochastic && !is_whole_function;
    if (reschedule(*dag, signature, patch)) return true;
    for (const Slice& slice : wants_wide ? slicer->wide_slices() : std::vector<Slice>()) {
      if (!editor_.is_spent() && gains(slice, true)) return true;
    }
    for (const Slice& slice : slices) {
      if (editor_.is_spent()) return false;
      if (gains(slice, false)) return true;
    }
    if (!wants_only_slow) searched_.insert({signature, level_});
    return false;
  }

  bool run_pass(std::string_view pass, const std::function<void()>& work) {
    return context_.shared.runs(pass) && !editor_.is_spent() && editor_.run_as(pass, Threshold::Gain, work);
  }

  /// A better order and better registers for the code that there is; literals that are built and not loaded; and
  /// multiple loads and stores.
  bool reschedule(const Dag& dag, uint64_t signature, const PatchMaker& patch) {
    if (level_ == 0 || !rescheduled_.insert({signature, round_.orders}).second) return false;
    return run_pass(search_name::kReschedule, [&] {
      std::vector<Dag> dags = with_literals_built(dag, context_.abi);
      std::ranges::move(with_multiple_accesses(dag, context_.contract.has_plain_memory), std::back_inserter(dags));
      dags.push_back(dag);
      for (Dag& one : dags) {
        std::optional<ir::Fragment> code =
            schedule(std::move(one), context_.model, context_.goal, context_.work, round_.orders);
        if (code && editor_.propose(patch(*std::move(code)))) return;
      }
    });
  }

  bool try_slice(const Region& region, const PatchMaker& patch) {
    const std::string key = key_of(region, context_.shared);
    return run_pass(
               search_name::kConstants,
               [&] { search(region, key, {.method = SearchMethod::Constants, .work = round_.constants}, patch); }) ||
           run_pass(search_name::kSlices, [&] { search(region, key, {.work = round_.enumeration}, patch); });
  }

  bool try_stochastic(const Region& region, const PatchMaker& patch) {
    return run_pass(search_name::kStochastic, [&] {
      search(region, key_of(region, context_.shared),
             {.method = SearchMethod::Stochastic, .work = round_.stochastic * region.nodes.size()}, patch);
    });
  }

  bool try_diamonds(BlockId id) {
    return level_ > 0 && run_pass(search_name::kDiamonds, [&] {
             for (const Diamond& diamond : diamonds_at(editor_, id)) {
               const PatchMaker patch = [&](ir::Fragment code) { return patch_for(editor_, diamond, std::move(code)); };
               const std::string key = key_of(diamond.region, context_.shared);
               if (search(diamond.region, key, {.method = SearchMethod::Constants, .work = round_.constants}, patch) ||
                   search(diamond.region, key, {.work = round_.enumeration}, patch))
                 return;
             }
           });
  }

  /// To move a sum into an accumulator, the loop is first made to fetch and put back the sum in each iteration. The
  /// search then finds that it need not.
  void try_accumulators() {
    round_ = round_of(budgets::kSliceRounds.size() - 2);
    const auto search_in = [&](const Stretch& stretch) {
      Slicer slicer(std::make_shared<Dag>(dag_of(editor_, stretch)), verify::MemoryRule::Strict);
      const PatchMaker patch = [&](ir::Fragment code) { return patch_for(editor_, stretch, std::move(code)); };
      return std::ranges::any_of(slicer.wide_slices(), [&](const Slice& slice) {
        const std::optional<Region> region = slicer.region_of(slice, true);
        return region && search(*region, key_of(*region, context_.shared),
                                {.work = budgets::limit::kAccumulators, .max_length = 2}, patch);
      });
    };
    const auto try_one = [&](WithAccumulators& other) {
      return !editor_.is_spent() && editor_.propose_with(std::move(other.patch), [&] {
        for (const Stretch& stretch : stretches_of(graph_, other.block)) {
          if (search_in(stretch)) return;
        }
      });
    };
    while (run_pass(search_name::kAccumulators, [&] {
      editor_.begin(budget_);
      for (WithAccumulators& other : with_accumulators(editor_)) {
        if (try_one(other)) return;
      }
    }))
      continue;
  }

  /// How many plain instructions cost as much as a region. A division is worth dozens for speed, and the load of a
  /// literal two or three for size.
  size_t worth_of(const Region& region) const {
    const size_t length = region.old_code.size();
    size_t plain = 0;
    for (const isa::Instruction& old : region.old_code)
      plain += context_.goal == sim::Goal::Size ? context_.info.shortest(old).bytes() : 1;
    return std::max(length, ((own_cost_of(context_.shared, region) * length) + plain - 1) / std::max<size_t>(plain, 1));
  }

  /// Says whether new code has taken the region's place.
  bool search(const Region& region, const std::string& key, SliceQuery query, const PatchMaker& patch) {
    if (query.work == 0) return false;
    query.wants_ties = round_.wants_ties;
    const size_t length = region.old_code.size();
    const size_t worth = worth_of(region);
    if (worth > 2 * length) query.work *= std::min(worth / length, kMostWorkFactor);
    if (!round_.may_lengthen) query.max_length = std::min(query.max_length, worth);
    query.may_branch = round_.may_branch && !context_.settings.constant_time;
    Record& record = records_[{key, query.method}];
    if (!record.result || (!record.result->is_final && record.work < query.work)) {
      record.work = query.work;
      // What is left of a large budget is worth using, but that of a small one would only make keys that seldom recur.
      if (query.work > budgets::limit::kLeastForWhole) query.work = std::min(query.work, context_.work_left(budget_));
      record.result = solve(context_.shared, region, key, query, budget_.deadline);
      context_.work += record.result->work;
    }
    is_open_ = is_open_ || (!record.result->is_final && query.method != SearchMethod::Constants);
    return std::ranges::any_of(record.result->found,
                               [&](const SliceResult::Found& found) { return apply(region, found, patch); });
  }

  bool apply(const Region& region, const SliceResult::Found& found, const PatchMaker& patch) {
    Editor::Notes notes{.proof_work = found.proof_work.value_or(0)};
    const auto is_proved = [&] {
      if (found.proof_work) return true;
      const verify::Budget budget{.work = std::max(round_.enumeration, budgets::limit::kLeastRegionProof),
                                  .deadline = budget_.deadline};
      const verify::Decision decision =
          context_.prover.exclude(std::array{goes_wrong(region, found.candidate)}, budget);
      context_.work += notes.proof_work = decision.work;
      return decision.verdict == verify::Verdict::Proved;
    };
    return std::ranges::any_of(splices_of(context_.model, region, found.candidate), [&](Dag& dag) {
      std::optional<ir::Fragment> code =
          schedule(std::move(dag), context_.model, context_.goal, context_.work, round_.orders);
      return code && editor_.propose(patch(*std::move(code)), notes, is_proved);
    });
  }

  struct Record {
    uint64_t work = 0;  ///< What the search was allowed.
    std::shared_ptr<const SliceResult> result;
  };

  Editor& editor_;
  const ir::BlockGraph& graph_;
  FunctionContext& context_;
  const verify::Budget& budget_;
  bool is_searched_whole_;
  size_t level_ = 0;  ///< The round that the present block is in.
  SliceRound round_{};
  bool is_open_ = false;  ///< Whether more work could find something.
  absl::node_hash_map<std::pair<std::string, SearchMethod>, Record> records_;
  /// By a signature of a stretch: the levels, and the numbers of orders, that it has had to no avail.
  absl::flat_hash_set<std::pair<uint64_t, size_t>> searched_;
  absl::flat_hash_set<std::pair<uint64_t, size_t>> rescheduled_;
};

}  // namespace

bool search_blocks(Editor& editor, const verify::Budget& budget, bool is_searched_whole) {
  return BlockSearch(editor, budget, is_searched_whole).run();
}

}  // namespace whittle::opt

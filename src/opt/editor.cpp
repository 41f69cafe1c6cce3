#include "opt/editor.hpp"

#include "isa/syntax.hpp"
#include "opt/align_loops.hpp"
#include "support/text.hpp"
#include "term/random.hpp"

namespace whittle::opt {
namespace {

/// For speed, a function may grow by a quarter, or by this many bytes.
constexpr int64_t kFreeGrowth = 96;
/// Proofs of what has been found may go on for this long after the time is up.
constexpr double kSecondsToCommit = 1;

uint64_t signature_of(const ir::Change& change) {
  uint64_t sum = 0;
  for (const auto& [id, entry] : change.entries) {
    sum += term::mix(entry.is_placed_anew && entry.before.block ? ir::BlockGraph::index_of(id) : 0);
    ir::each_difference(entry,
                        [&](const ir::Instruction& insn) { sum += term::mix(insn.instruction.form->fixed_bits); });
    const bool is_redirected = entry.before.block && entry.after.block &&
                               entry.before.block->end.successors() != entry.after.block->end.successors();
    if (entry.before.block && entry.before.block != entry.after.block)
      sum += term::mix((ir::BlockGraph::index_of(id) * 2) + (is_redirected ? 1 : 0));
  }
  return sum;
}

/// The instructions that a change removes (-) and adds (+), block by block.
std::string diff_of(const ir::Change& change) {
  std::string text;
  const auto line_with = [&](char sign) {
    return [&text, sign](const ir::Instruction& insn) {
      text += fmt::format("{}\t{}\n", sign, isa::print(insn.instruction));
    };
  };
  for (const auto& [id, entry] : change.entries) ir::each_difference(entry, line_with('-'), line_with('+'));
  return text;
}

Gain gain_of(const ir::Change& change, std::string_view pass, const BlockCost& difference) {
  Gain gain{
      .pass = pass, .cycles = -difference.cycles.expected(), .bytes = -difference.bytes, .length = -difference.length};
  const auto add = [](const ir::PlacedBlock& placed, std::vector<ir::Instruction>& code) {
    for (size_t index = 0; placed.block && index < placed.block->size(); ++index)
      code.push_back((*placed.block)[index]);
  };
  for (const auto& [id, entry] : change.entries) {
    if (entry.before.block == entry.after.block) continue;
    add(entry.before, gain.before);
    add(entry.after, gain.after);
  }
  return gain;
}

void add_to(BlockCost& sum, const BlockCost& more) {
  sum.cycles += more.cycles;
  sum.bytes += more.bytes;
  sum.length += more.length;
  sum.branches += more.branches;
  sum.withheld += more.withheld;
  sum.out_of_reach += more.out_of_reach;
  for (const auto& [timing, count] : more.data_timed) sum.data_timed[timing] += count;
}

ir::BlockGraph graph_of(const ir::Function& function, const FunctionContext& context) {
  ir::BlockGraph graph = heuristic::blocks_of(function, context.contract);
  if (!context.info.has_short_flag_twins()) return graph;
  return heuristic::without_dead_flags(std::move(graph), context.contract);
}

}  // namespace

Editor::Editor(FunctionContext& function, BestVersions& versions)
    : context(function),
      versions_(versions),
      graph_(graph_of(versions.best().function, function)),
      flags_(graph_, function.contract),
      layout_(graph_, function.info, std::bind_front(&heuristic::FlagLiveness::is_any_live_after, &flags_)),
      analyses_(function, graph_,
                {.is_private = [&checker = versions.checker()](int64_t offset) { return checker.is_private(offset); },
                 .survives_calls =
                     [&checker = versions.checker()](int64_t offset) { return checker.survives_calls(offset); }}),
      costs_(function, graph_, layout_, analyses_),
      committed_(versions.best().cost),
      spare_work_(budgets::limit::kLeastForPasses * versions.original().function.insns.size()) {
  start_afresh();
}

std::vector<BlockId> Editor::blocks() const {
  std::vector<BlockId> ids = analyses_.flow().order();
  if (context.goal == sim::Goal::Speed)
    std::ranges::stable_sort(ids, std::greater(), [&](BlockId id) { return frequency(id); });
  return ids;
}

void Editor::begin(const verify::Budget& budget) {
  budget_ = budget;
  analyses_.refresh();
  if (std::exchange(is_stale_, false)) costs_.refresh();
}

bool Editor::run_as(std::string_view pass, Threshold threshold, const std::function<void()>& work) {
  const size_t before = history_.size();
  pass_ = pass;
  threshold_ = threshold;
  {
    const PassTimer timer(context.statistics[pass], context.work);
    work();
  }
  const bool has_changed = history_.size() > before;
  const std::vector<std::string>& shown = context.settings.print_after;
  if (has_changed && (contains(shown, pass) || contains(shown, "all"))) {
    context.trace += fmt::format("*** {} after {}\n", graph_.function().name, pass);
    for (const std::string& line : ir::listing(layout_.function()))
      context.trace += (line.ends_with(':') ? "" : "\t") + line + '\n';
  }
  return has_changed;
}

void Editor::allow_growth() {
  most_growth_ = std::max<int64_t>(versions_.original().cost.bytes / 4, kFreeGrowth);
  is_at_fixed_point_ = false;
}

std::optional<Refusal> Editor::objection(const BlockCost& difference) const {
  const std::partial_ordering order = difference.compare_to_zero(context.goal);
  if (order > 0 || (order == 0 && threshold_ != Threshold::Tie)) return Refusal::NoGain;
  if (difference.bytes > 0 && excess_.bytes + difference.bytes > most_growth_) return Refusal::Grows;
  if (difference.withheld > 0) return Refusal::Withheld;
  if (difference.out_of_reach > 0) return Refusal::OutOfReach;
  const auto loses = [](double cycles) { return cycles > 1e-4; };
  if (threshold_ == Threshold::Robust && context.goal == sim::Goal::Speed && !context.has_profile &&
      std::ranges::any_of(difference.cycles.values, loses))
    return Refusal::BranchBias;
  const auto adds_timing = [](const auto& timed) { return timed.second > 0; };
  if (context.settings.constant_time &&
      (difference.branches > 0 || std::ranges::any_of(difference.data_timed, adds_timing)))
    return Refusal::Timing;
  return std::nullopt;
}

bool Editor::propose(ir::Patch patch, const Notes& notes, const std::function<bool()>& confirm) {
  if (patch.is_empty()) return false;
  Entry entry{.change = graph_.apply(std::move(patch)), .pass = pass_, .notes = {}, .difference = {}};
  entry.signature = signature_of(entry.change);
  if (!banned_.contains(entry.signature)) {
    PassStatistics& statistics = context.statistics[pass_];
    ++statistics.proposed;
    std::optional<Refusal> refusal = Refusal::Unwritable;
    try {
      const PatchCosts::Estimate estimate = costs_.estimate(entry.change);
      refusal = objection(estimate.difference);
      if (!refusal && confirm && !confirm()) refusal = Refusal::Unproved;
      if (!refusal) {
        entry.notes = notes;
        keep(std::move(entry), estimate);
        return true;
      }
    } catch (const Unsupported&) {
      graph_.restore(entry.change);  // Layout lacks an instruction for it.
    }
    statistics.count(*refusal);
  }
  graph_.undo(entry.change);
  return false;
}

void Editor::keep(Entry entry, const PatchCosts::Estimate& estimate) {
  entry.difference = estimate.difference;
  add_to(excess_, estimate.difference);
  costs_.keep(estimate);
  analyses_.update(entry.change);
  history_.push_back(std::move(entry));
  applied_ = history_.size();
  note_change();
}

void Editor::note_change() {
  is_stale_ = true;
  is_at_fixed_point_ = false;
}

bool Editor::propose_with(ir::Patch patch, const std::function<void()>& more) {
  const size_t first = history_.size();
  const BlockCost excess = excess_;
  Entry entry{.change = graph_.apply(std::move(patch)), .pass = pass_, .notes = {}, .difference = {}};
  const PatchCosts::Estimate estimate = costs_.estimate(entry.change);
  keep(std::move(entry), estimate);
  ++context.statistics[pass_].proposed;
  begin(budget_);
  more();
  // They stand or fall together, so they become one entry.
  Entry& all = history_[first];
  for (const Entry& later : std::span(history_).subspan(first + 1)) {
    for (const auto& [id, own] : later.change.entries)
      all.change.entries.try_emplace(id, own).first->second.after = own.after;
    add_to(all.difference, later.difference);
    all.notes.proof_work += later.notes.proof_work;
    --context.statistics[pass_].proposed;
  }
  history_.erase(history_.begin() + static_cast<ptrdiff_t>(first) + 1, history_.end());
  applied_ = history_.size();
  all.signature = signature_of(all.change);
  const BlockCost excess_with_all = std::exchange(excess_, excess);
  const std::optional<Refusal> refusal =
      banned_.contains(all.signature) ? Refusal::Unproved : objection(all.difference);
  if (refusal) {
    context.statistics[pass_].count(*refusal);
    go_to(first);
    history_.pop_back();
    analyses_.invalidate();
    is_stale_ = true;
  } else {
    excess_ = excess_with_all;
  }
  begin(budget_);
  return !refusal;
}

std::optional<ir::Function> Editor::laid_out() const try { return layout_.function(); } catch (const Unsupported&) {
  return std::nullopt;
}

std::optional<Version> Editor::costed() {
  std::optional<ir::Function> function = laid_out();
  return function ? versions_.costed(*std::move(function)) : std::nullopt;
}

verify::Budget Editor::proof_budget() const {
  using namespace budgets::limit;
  uint64_t work = kFunctionProof + (kFunctionProofPerInstruction * analyses_.size());
  for (const Entry& entry : history_) work += 2 * entry.notes.proof_work;
  // A greater effort is worth a longer proof.
  work += std::min(budget_.work / 8, kMostRegionProof);
  const Deadline& end = context.settings.search.deadline;
  return {.work = work, .deadline = end.or_after_grace(kSecondsToCommit)};
}

/// Whether the graph as it is now passes one check. `NoGain` stands for that of its exact cost.
bool Editor::passes(Refusal check) {
  std::optional<ir::Function> function = laid_out();
  if (!function) return false;
  const bool needs_cost = check == Refusal::NoGain || check == Refusal::Timing;
  std::optional<Version> version =
      needs_cost ? versions_.costed(*std::move(function)) : Version{.function = *std::move(function), .cost = {}};
  if (!version) return false;
  if (check == Refusal::NoGain) return version->cost.compare(committed_, context.goal) <= 0;
  return versions_.passes(check, *version, proof_budget());
}

/// Leaves the graph with the first `count` patches of the history.
void Editor::go_to(size_t count) {
  while (applied_ > count) graph_.undo(history_[--applied_].change);
  while (applied_ < count) graph_.restore(history_[applied_++].change);
}

/// The first patch after which a check fails.
size_t Editor::bisect(Refusal check) {
  size_t good = 0;
  for (size_t bad = history_.size(); bad - good > 1;) {
    const size_t middle = std::midpoint(good, bad);
    go_to(middle);
    (passes(check) ? good : bad) = middle;
  }
  return good;
}

/// Of the patches to a few blocks, the one whose change comes last in the source without being after `statement`.
std::optional<size_t> Editor::nearest_patch(size_t statement) const {
  constexpr size_t kMostBlocks = 8;
  std::optional<std::pair<size_t, size_t>> nearest;
  for (size_t place = 0; place < history_.size(); ++place) {
    if (history_[place].change.entries.size() > kMostBlocks) continue;
    for (const auto& [id, entry] : history_[place].change.entries) {
      ir::each_difference(entry, [&](const ir::Instruction& insn) {
        if (insn.statement <= statement) nearest = std::max(nearest, std::optional(std::pair(insn.statement, place)));
      });
    }
  }
  return nearest ? std::optional(nearest->second) : std::nullopt;
}

/// A bisection of many patches takes several proofs. So it is kept for when a proof has failed at the same place
/// before, which shows that the nearest patch was not to blame.
size_t Editor::find_culprit(Refusal check) {
  constexpr size_t kFewPatches = 8;
  const std::optional<size_t> statement = check == Refusal::Unproved ? versions_.stuck_at() : std::nullopt;
  const bool may_guess = statement && history_.size() > kFewPatches && stuck_at_.insert(*statement).second;
  const std::optional<size_t> guess = may_guess ? nearest_patch(*statement) : std::nullopt;
  return guess ? *guess : bisect(check);
}

/// Drops a patch, and the later ones that change the same blocks.
void Editor::drop(size_t culprit, Refusal check) {
  go_to(culprit);
  std::vector<Entry> later(std::make_move_iterator(history_.begin() + static_cast<ptrdiff_t>(culprit)),
                           std::make_move_iterator(history_.end()));
  history_.erase(history_.begin() + static_cast<ptrdiff_t>(culprit), history_.end());
  banned_.insert(later[0].signature);
  context.statistics[later[0].pass].count(check);
  if (!context.settings.print_after.empty())
    context.trace += fmt::format("*** a patch of {} is dropped: {}\n{}", later[0].pass,
                                 kRefusalNames.at(static_cast<size_t>(check)), diff_of(later[0].change));
  for (Entry& entry : std::span(later).subspan(1)) {
    if (graph_.redo(entry.change)) {
      history_.push_back(std::move(entry));
    } else {
      --context.statistics[entry.pass].proposed;  // Its pass will propose it again, if it still applies.
    }
  }
  applied_ = history_.size();
}

void Editor::credit() {
  for (const Entry& entry : history_) {
    PassStatistics& statistics = context.statistics[entry.pass];
    ++statistics.kept;
    statistics.bytes -= entry.difference.bytes;
    statistics.cycles -= entry.difference.cycles.expected();
    if (entry.notes.rule != nullptr) ++context.applied_rules[entry.notes.rule->name];
    if (context.settings.records_gains) context.gains.push_back(gain_of(entry.change, entry.pass, entry.difference));
  }
  history_.clear();
  applied_ = 0;
}

void Editor::start_afresh() {
  excess_ = {.bytes = int64_t{committed_.bytes} - versions_.original().cost.bytes};
  for (const Entry& entry : history_) add_to(excess_, entry.difference);
}

/// Layout may gain without any patch, by shorter forms, fewer prefixes or aligned loops.
void Editor::commit_layout() {
  const bool may_gain = context.info.has_short_flag_twins() || pads_loops(context);
  std::optional<Version> version = may_gain && !has_laid_out_ ? costed() : std::nullopt;
  if (!version || version->cost.compare(versions_.best().cost, context.goal) >= 0) return;
  const sim::Cost cost = version->cost;
  if (!versions_.admit(*std::move(version), proof_budget())) committed_ = cost;
}

bool Editor::commit() {
  const PassTimer timer(context.statistics[stage_name::kProofs], context.work);
  const uint64_t start = context.work;
  const uint64_t most_work = start + std::max(context.work_left(budget_) / 2, proof_budget().work) + spare_work_;
  bool has_kept_all = true;
  bool is_last_try = false;
  if (history_.empty()) commit_layout();
  has_laid_out_ = true;
  while (!history_.empty()) {
    std::optional<Version> version = costed();
    std::optional<Refusal> failure = Refusal::NoGain;
    if (version && version->cost.compare(committed_, context.goal) <= 0) {
      // Ties wait until something gains by them.
      if (version->cost.compare(versions_.best().cost, context.goal) >= 0) break;
      const sim::Cost cost = version->cost;
      failure = versions_.admit(*std::move(version), proof_budget());
      if (!failure) committed_ = cost;
    }
    if (!failure) {
      credit();
      break;
    }
    has_kept_all = false;
    const size_t culprit = find_culprit(*failure);
    drop(culprit, *failure);
    if (culprit == 0) {
      // If the function fails without any patch, as when it is beyond the prover, more bisections would be in vain.
      go_to(0);
      is_last_try = is_last_try || !passes(*failure);
      go_to(history_.size());
    }
    if (!is_last_try && context.work < most_work && !proof_budget().deadline.passed()) continue;
    // With no more work for bisections, only what came before the culprit gets one more try.
    const size_t count = std::exchange(is_last_try, true) ? 0 : culprit;
    go_to(count);
    for (; history_.size() > count; history_.pop_back())
      context.statistics[history_.back().pass].count(Refusal::Unproved);
  }
  start_afresh();
  if (!has_kept_all) {
    spare_work_ -= std::min(spare_work_, context.work - start);
    analyses_.invalidate();
    note_change();
  }
  return has_kept_all;
}

}  // namespace whittle::opt

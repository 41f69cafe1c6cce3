// Orders of a block's instructions in which fewer wait for a result.

#include <numeric>

#include "opt/tidy/passes.hpp"
#include "opt/tidy/readers.hpp"

namespace whittle::opt {

namespace {

constexpr size_t kFurthestMove = 10;
constexpr size_t kInsnsOfContext = 2;

/// Slides one instruction at a time, for as long as that saves a cycle.
class Shuffler {
 public:
  /// For the plain steps from `first` to `last - 1`.
  Shuffler(const Survey& survey, size_t first, size_t last)
      : survey_(survey), first_(first), last_(last), own_(last - first) {
    std::iota(own_.begin(), own_.end(), first);
    if (const std::optional<size_t> from = survey.falls_from(first); from && survey.is_plain(*from))
      lead_.push_back(*from);
    for (size_t node = last; node < survey.size() && trail_.size() < kInsnsOfContext;) {
      const analysis::Node& own = survey.cfg[node];
      for (size_t insn = node; insn < survey.end_of(node); ++insn) trail_.push_back(insn);
      if (own.transfer == analysis::Transfer::Call) break;
      node = (survey.frequencies.taken(node) > 0.5 ? own.target : own.next).value_or(survey.size());
    }
  }

  void run(Changes& changes) {
    const int64_t before = stalls(own_);
    if (before == 0) return;
    const Order best = improved(own_);
    const int64_t least = stalls(best);
    for (Early& early : least > 0 && survey_.is_fork(last_) ? early_insns(survey_, last_) : std::vector<Early>()) {
      bool crosses = true;
      for (size_t insn = last_; insn < survey_.end_of(last_); ++insn)
        crosses = crosses && survey_.commute(early.insn, insn);
      if (!crosses) continue;
      Order longer = best;
      longer.push_back(early.insn);
      longer = improved(std::move(longer));
      if (stalls(longer) >= least) continue;
      early.edits.push_back(edit_for(longer));
      changes.push_back(std::move(early.edits));
    }
    if (least < before) changes.push_back({edit_for(best)});
  }

 private:
  using Order = std::vector<size_t>;

  Edit edit_for(const Order& order) const {
    Edit edit{.first = first_, .last = last_};
    for (const size_t insn : order) edit.code.push_back({.insn = survey_[insn]});
    return edit;
  }

  const std::pair<sim::Usage, sim::Figures>& timing_of(size_t insn) {
    const auto [entry, is_new] = timings_.try_emplace(insn);
    if (is_new && survey_[insn].bytes() > 0) {
      const isa::Instruction& instruction = survey_[insn].instruction;
      entry->second = {survey_.site.model.usage(instruction),
                       sim::estimate(survey_.site.model, instruction, survey_.values.operands(insn), false).slowest};
    }
    return entry->second;
  }

  int64_t stalls(const Order& order) {
    sim::Pipeline pipeline;
    int64_t sum = 0;
    for (const Order* part : {&std::as_const(lead_), &order, &std::as_const(trail_)}) {
      for (const size_t insn : *part) {
        const auto& [usage, figures] = timing_of(insn);
        sum += pipeline.issue(usage, figures).cycles;
      }
    }
    return sum;
  }

  Order improved(Order order) {
    for (int64_t least = stalls(order), before = least + 1; least > 0 && least < std::exchange(before, least);) {
      for (size_t at = 0; at < order.size() && least > 0; ++at) {
        for (const int direction : {-1, 1}) slide(order, at, direction, least);
      }
    }
    return order;
  }

  void slide(Order& best, size_t at, int direction, int64_t& least) {
    Order order = best;
    for (size_t moves = 0, next = at + direction; next < order.size() && moves < kFurthestMove;
         next += direction, ++moves) {
      // Flags that both set may be set again before anything reads them.
      const RegSet idle = ~survey_.live_after(order[at]) & ~survey_.live_after(order[next]);
      if (!survey_.commute(order[at], order[next], idle)) return;
      std::swap(order[std::exchange(at, next)], order[next]);
      if (const int64_t now = stalls(order); now < least) std::tie(least, best) = std::pair(now, order);
    }
  }

  const Survey& survey_;
  size_t first_;
  size_t last_;
  Order own_;
  Order lead_;  ///< What is likely to run before and after.
  Order trail_;
  absl::flat_hash_map<size_t, std::pair<sim::Usage, sim::Figures>> timings_;
};

}  // namespace

Changes hide_stalls(const Survey& survey) {
  constexpr size_t kLongestRun = 64;
  Changes changes;
  for (size_t first = 0; first < survey.size();) {
    const size_t last = std::min(survey.plain_end(first), first + kLongestRun);
    if (last > first) Shuffler(survey, first, last).run(changes);
    first = std::max(last, first + 1);
  }
  return changes;
}

}  // namespace whittle::opt

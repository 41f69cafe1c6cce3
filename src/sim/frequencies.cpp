#include "sim/frequencies.hpp"

#include <absl/container/btree_map.h>

#include <ranges>

namespace whittle::sim {

namespace {

constexpr double kStaysInLoop = kLoopIterations / (kLoopIterations + 1);

/// The assumed probability that an equality test holds, unless it compares with zero.
constexpr double kAreEqual = 0.25;

bool goes_either_way(const ir::Instruction& insn) { return !insn.effect->jumps.is_const(); }

}  // namespace

void FrequencySolver::add_edge(size_t from, size_t to, double probability) {
  if (to > from) from_earlier_[to].emplace_back(from, probability);
  if (to <= from) back_[from][to] += probability;
}

/// Gaussian elimination, from the last node to the first, and then back substitution.
std::vector<double> FrequencySolver::solve() {
  std::vector<double> runs(back_.size());
  for (size_t node = runs.size(); node-- > 0;) runs[node] = eliminate(node);
  for (size_t node = 1; node < runs.size(); ++node) {
    double arrivals = 0;
    for (const auto& [from, probability] : from_earlier_[node]) arrivals += runs[from] * probability;
    runs[node] *= arrivals;
  }
  return runs;
}

/// Gives how often the node runs for each arrival from an earlier one.
double FrequencySolver::eliminate(size_t node) {
  constexpr double kNeverLeaves = 1 - 1e-9;
  double repeats = 1;
  if (const auto own = back_[node].find(node); own != back_[node].end()) {
    repeats = 1 / (1 - (own->second > kNeverLeaves ? kStaysInLoop : own->second));
    back_[node].erase(own);
  }
  for (const auto& [from, probability] : from_earlier_[node]) {
    for (const auto& [to, onward] : back_[node]) add_edge(from, to, probability * repeats * onward);
  }
  return repeats;
}

Frequencies::Frequencies(const ir::Function& function, const analysis::Cfg& cfg)
    : function_(function), cfg_(cfg), taken_(function.insns.size()), runs_(function.insns.size() + 1) {
  bool must_guess = false;
  for (const size_t node : cfg.order()) {
    const ir::Instruction& insn = function.insns[node];
    taken_[node] = goes_either_way(insn) ? 0.5 : static_cast<double>(insn.effect->jumps.value());
    must_guess = must_guess || (goes_either_way(insn) && !insn.probability);
  }
  if (must_guess) cfg.has_loop() ? guess_by_loops() : guess_by_paths();
  for (const size_t node : cfg.order()) {
    if (const ir::Instruction& insn = function.insns[node]; goes_either_way(insn))
      taken_[node] = insn.probability.value_or(taken_[node]);
  }
  count_runs();
}

std::vector<Frequencies::Way> Frequencies::ways(size_t node) const {
  const analysis::Node& from = cfg_[node];
  const term::Term& jumps = function_.insns[node].effect->jumps;
  std::vector<Way> list;
  if (!jumps.is_ones()) list.push_back({.is_taken = false, .to = from.next, .chance = 1 - taken_[node]});
  if (jumps.is_zero()) return list;
  for (const analysis::Case& one : from.cases)
    list.push_back({.is_taken = true, .to = one.insn, .chance = taken_[node] / static_cast<double>(from.cases.size())});
  if (from.cases.empty()) {
    const bool calls = from.transfer == analysis::Transfer::Call;
    list.push_back({.is_taken = true, .to = calls ? from.next : from.target, .chance = taken_[node]});
  }
  return list;
}

/// Whether a branch only skips straight-line code. Its two edges then count as one path, so that adding or removing
/// such a branch does not shift the weight of other paths.
bool Frequencies::skips_straight_code(size_t node) const {
  std::optional<size_t> at = cfg_[node].next;
  const std::optional<size_t> target = cfg_[node].target;
  while (at && target && *at < *target && cfg_[*at].transfer == analysis::Transfer::None) at = cfg_[*at].next;
  return target && at == target;
}

void Frequencies::guess_by_paths() {
  constexpr double kMostPaths = 1e100;
  std::vector<double> paths(runs_.size(), 1);
  for (const size_t node : std::views::reverse(cfg_.order())) {
    std::array<double, 2> by_way{};
    for (const Way& way : ways(node)) by_way.at(way.is_taken ? 1 : 0) += way.to ? paths[*way.to] : 1;
    taken_[node] = by_way[1] / (by_way[0] + by_way[1]);
    paths[node] = std::min((by_way[0] + by_way[1]) / (skips_straight_code(node) ? 2 : 1), kMostPaths);
  }
}

/// Inner loops are visited last, so their guesses override those of outer loops.
void Frequencies::guess_by_loops() {
  for (const size_t node : cfg_.order()) {
    const term::Term& jumps = function_.insns[node].effect->jumps;
    const bool is_negated = jumps.is(term::Op::Not);
    const term::Term& test = is_negated ? jumps[0] : jumps;
    if (test.is(term::Op::Eq) && !test[1].is_zero()) taken_[node] = is_negated ? 1 - kAreEqual : kAreEqual;
  }
  for (const analysis::Loop& loop : cfg_.loops()) guess_exits(loop);
}

/// Divides the probability of leaving a loop equally among its exits.
void Frequencies::guess_exits(const analysis::Loop& loop) {
  std::vector<std::pair<size_t, bool>> exits;
  for (const size_t node : loop.body) {
    if (!goes_either_way(function_.insns[node]) || !cfg_[node].cases.empty()) continue;
    for (const Way& way : ways(node)) {
      if (!way.to || !loop.body.contains(*way.to)) exits.emplace_back(node, way.is_taken);
    }
  }
  const double leaves = (1 - kStaysInLoop) / static_cast<double>(std::max<size_t>(exits.size(), 1));
  for (const auto& [node, is_taken] : exits) taken_[node] = is_taken ? leaves : 1 - leaves;
}

void Frequencies::count_runs() {
  const std::vector<size_t>& order = cfg_.order();
  std::vector<size_t> place(runs_.size(), SIZE_MAX);
  for (size_t i = 0; i < order.size(); ++i) place[order[i]] = i;
  FrequencySolver solver(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    for (const Way& way : ways(order[i])) {
      if (way.to && place[*way.to] != SIZE_MAX) solver.add_edge(i, place[*way.to], way.chance);
    }
  }
  const std::vector<double> visits = solver.solve();
  for (size_t i = 0; i < order.size(); ++i) runs_[order[i]] = visits[i];
}

ir::Function weighed(ir::Function function, const isa::Target& target, std::span<const Profile::Count> counts) {
  // The static guess counts as a fraction of one run, so that no edge has probability zero.
  constexpr double kGuessed = 0.125;
  const analysis::Cfg cfg(function, target);
  const Frequencies frequencies(function, cfg);
  for (const size_t node : cfg.order()) {
    if (!goes_either_way(function.insns[node])) continue;
    const Profile::Count count = counts.empty() ? Profile::Count{} : counts[node];
    // Bias the guess slightly, so that the edges of a 50:50 branch can be told apart after it is inverted.
    const double guess = frequencies.taken(node) * (1 - 1e-9);
    function.insns[node].probability =
        (static_cast<double>(count.taken) + (kGuessed * guess)) / (static_cast<double>(count.runs) + kGuessed);
  }
  return function;
}

}  // namespace whittle::sim

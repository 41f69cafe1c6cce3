#include "opt/block_frequencies.hpp"

#include "sim/frequencies.hpp"

namespace whittle::opt {

using ir::BlockId;

BlockFrequencies::BlockFrequencies(const ir::BlockGraph& graph, const FlowGraph<BlockId>& flow)
    : graph_(graph), flow_(flow), has_loop_(flow.has_loop()) {
  std::vector solvers(Scenarios::kCount, sim::FrequencySolver(flow.order().size()));
  for (const BlockId id : flow.order()) {
    for (const auto& [to, probability] : edges_of(graph[id].end)) {
      for (size_t i = 0; i < Scenarios::kCount; ++i)
        solvers[i].add_edge(flow.rank(id), flow.rank(to), probability.values.at(i));
    }
  }
  for (size_t i = 0; i < Scenarios::kCount; ++i) {
    const std::vector<double> runs = solvers[i].solve();
    for (const BlockId id : flow.order()) runs_[id].values.at(i) = runs[flow.rank(id)];
  }
}

Scenarios BlockFrequencies::taken(const ir::Terminator& end) const {
  constexpr double kSeldom = 0.125;
  if (!end.jump || end.is(ir::Terminator::Kind::Goto)) return {};
  if (!end.next) return Scenarios::all(1);
  const double probability = end.jump->probability.value_or(0.5);
  if (!end.jump->probability || (has_loop_ && std::min(probability, 1 - probability) < kSeldom))
    return Scenarios::all(probability);
  const double likelier = probability > 0.5 ? 1 - kSeldom : kSeldom;
  return {{probability, likelier, 1 - likelier}};
}

BlockFrequencies::Edges BlockFrequencies::edges_of(const ir::Terminator& end) const {
  const Scenarios jumps = taken(end);
  Edges edges;
  if (end.taken) edges.emplace_back(*end.taken, jumps);
  for (const BlockId to : end.cases ? std::span(*end.cases) : std::span<const BlockId>())
    edges.emplace_back(to, jumps * Scenarios::all(1 / static_cast<double>(end.cases->size())));
  if (end.next) edges.emplace_back(*end.next, Scenarios::all(1) - jumps);
  return edges;
}

double BlockFrequencies::on_edge(BlockId from, BlockId to) const {
  const ir::Terminator& end = graph_[from].end;
  const double jumps = taken(end).expected();
  const double share = end.cases ? 1 / static_cast<double>(end.cases->size()) : static_cast<double>(end.taken == to);
  return runs_[from].expected() * ((share * jumps) + (end.next == to ? 1 - jumps : 0));
}

BlockFrequencies::Difference BlockFrequencies::difference_by(const ir::Change& change) const {
  constexpr int kMostSteps = 400;
  constexpr double kNegligible = 1e-6;
  // Flow that has yet to pass through a block. In reverse post-order, flow that parts meets again before it goes on.
  absl::btree_map<std::pair<size_t, BlockId>, Scenarios> pending;
  const auto send = [&](const Edges& edges, const Scenarios& flow) {
    for (const auto& [to, probability] : edges)
      pending[{flow_.is_reached(to) ? flow_.rank(to) : 0, to}] += flow * probability;
  };
  const auto end_of = [](const ir::PlacedBlock& placed) { return placed.block ? placed.block->end : ir::Terminator(); };
  for (const auto& [id, entry] : change.entries) {
    if (!entry.before.block || entry.before.block == entry.after.block) continue;
    const Edges before = edges_of(entry.before.block->end);
    const Edges after = edges_of(end_of(entry.after));
    if (before == after) continue;
    send(before, Scenarios() - runs_[id]);
    send(after, runs_[id]);
  }
  Difference difference;
  for (int step = 0; step < kMostSteps && !pending.empty(); ++step) {
    const BlockId id = pending.begin()->first.second;
    const Scenarios flow = pending.begin()->second;
    pending.erase(pending.begin());
    if (std::ranges::all_of(flow.values, [](double value) { return std::abs(value) < kNegligible; })) continue;
    difference[id] += flow;
    if (graph_.contains(id) && !graph_[id].end.cases) send(edges_of(graph_[id].end), flow);
  }
  return difference;
}

void BlockFrequencies::add(const Difference& difference) {
  for (const auto& [id, more] : difference) runs_[id] += more;
}

}  // namespace whittle::opt

#include "search/checkpoint.hpp"

namespace whittle::search {

Checkpoint merged(std::span<const Checkpoint> shards) {
  Checkpoint whole{.stages = shards.front().stages};
  for (const Checkpoint& shard : shards) {
    for (size_t i = 0; i < whole.stages.size(); ++i) {
      const StageProgress& own = shard.stages.at(i);
      StageProgress& all = whole.stages[i];
      all = {.steps = std::min(all.steps, own.steps),
             .empty_below = std::min(all.empty_below, own.empty_below),
             .trust = std::max(all.trust, own.trust)};
    }
    whole.counterexamples.insert(whole.counterexamples.end(), shard.counterexamples.begin(),
                                 shard.counterexamples.end());
    whole.finds.insert(whole.finds.end(), shard.finds.begin(), shard.finds.end());
    whole.has_ties = whole.has_ties || shard.has_ties;
  }
  std::ranges::stable_sort(whole.finds, {}, &Checkpoint::Find::place);
  return whole;
}

}  // namespace whittle::search

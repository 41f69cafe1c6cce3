#include "search/enumerate/needs.hpp"

#include "support/budgets.hpp"

namespace whittle::search::inline WHITTLE_LANES {

bool is_telling(const Row& mask) {
  constexpr int kLeastBits = 48;
  int count = 0;
  for (size_t lane = 0; lane < lanes::kLanes && count < kLeastBits; ++lane) count += std::popcount(mask.lane[lane]);
  return count >= kLeastBits;
}

lanes::PairSet pairs_left(const Move& last, Layer& known, const Target& target) {
  unsigned left = target.pairs;
  for (const ValueId input : last.operands()) {
    lanes::PairSet pairs = 0;
    if (!is_unknown(input)) lanes::compare_pairs({&known.row_of(input), 1}, &pairs);
    left &= ~unsigned{pairs};
  }
  return static_cast<lanes::PairSet>(left);
}

void Needs::keep(size_t count) {
  if (exact.starts.size() <= count) return;
  for (List* list : {&exact, &telling, &vague}) {
    const size_t size = list->starts[count];
    list->steps.resize(size);
    list->values.resize(size);
    if (list != &exact) list->masks.resize(size);
    if (list != &exact) list->pairs.resize(size);
    list->starts.resize(count);
  }
  table.truncate(exact.size());
}

void Needs::add_exact(const Layer::Backward::Entry& step, const Row& value, Hash hash) {
  table.push(hash, static_cast<uint32_t>(exact.size()));
  exact.steps.push_back(&step);
  exact.values.push_back(value);
}

void Needs::gather(Prefix& prefix, const Target& target, unsigned cost_limit) {
  while (exact.starts.size() <= prefix.depth()) {
    const Prefix::Level& level = prefix.levels()[exact.starts.size()];
    for (List* list : {&exact, &telling, &vague}) list->starts.push_back(list->size());
    Layer::Backward& backward = level.layer->backward(target);
    backward.batch.run();
    lanes::hash_rows(std::span(backward.values).first(backward.one_to_one), backward.hashes.data());
    for (size_t i = 0; i < backward.one_to_one; ++i)
      add_exact(backward.entries[i], backward.values[i], backward.hashes[i]);
    const size_t count = backward.entries.size();
    prefix.work += backward.batch.work() + count + (budgets::price::kNeed * backward.one_to_one);
    const auto next = [&](size_t from) {
      return lanes::find_match(lanes::each(backward.impossible.data()), from, count, Row{}, Row::filled(1));
    };
    for (size_t i = next(backward.one_to_one); i < count; i = next(i + 1)) {
      const Layer::Backward::Entry& step = backward.entries[i];
      prefix.work += 2 * budgets::price::kNeed;
      if (level.cost + step.cost() > cost_limit) continue;
      const bool is_joint = step.pattern->is_joint();
      if (!is_joint && backward.masks[i] == Row::filled(step.pattern->every_bit)) {
        Hash hash = 0;
        lanes::hash_rows({&backward.values[i], 1}, &hash);
        add_exact(step, backward.values[i], hash);
        continue;
      }
      List& list = !is_joint && is_telling(backward.masks[i]) ? telling : vague;
      list.steps.push_back(&step);
      list.values.push_back(backward.values[i]);
      list.masks.push_back(backward.masks[i]);
      list.pairs.push_back(pairs_left(step, *level.layer, target));
    }
  }
}

}  // namespace whittle::search::inline WHITTLE_LANES

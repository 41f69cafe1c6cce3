#include "search/enumerate/planes.hpp"

#include "search/enumerate/sieve.hpp"

namespace whittle::search::inline WHITTLE_LANES {

void Planes::reset() {
  for (Plane& own : planes_) {
    own.needed.clear();
    own.reachable.clear();
  }
  for (std::vector<Level>& levels : levels_) levels.clear();
}

void Planes::set_prefix(const Needs& needs, Layer& after) {
  needs_ = &needs;
  after_ = &after;
  frame_ = &frames_[{&after, prefix_.key_target().number}];
  frame_->last_steps = &after.backward(prefix_.key_target());
  with_prefix_ = 0;
}

void Planes::set_moves(std::span<const Row* const> rows) {
  moves_ = rows;
  with_moves_ = with_forward_ = 0;
}

void Planes::set_block(size_t block, uint64_t must_read) {
  if (std::exchange(block_, block) != block) with_forward_ = 0;
  must_read_ = must_read;
}

Planes::Layout& Planes::layout(size_t probe) {
  std::unique_ptr<Layout>& known = frame_->layouts[probe];
  if (known) return *known;
  while (planes_.size() <= probe) planes_.emplace_back();
  Plane& own = planes_[probe];
  known = std::make_unique<Layout>(Layer(space_, own.values, after_->kinds(), after_->first_value(), false, {}));
  const size_t count = probe == 0 ? last_steps().entries.size() : last_steps().one_to_one;
  Inverses& results = known->inverses;
  for (std::vector<Row>* rows : {&results.impossible, &results.needed, &results.masks}) rows->resize(count * kBlocks);
  for (size_t i = 0; i < count; ++i) {
    const Layer::Backward::Entry& step = last_steps().entries[i];
    Sieve::Sources sources;
    for (const ValueId input : step.operands()) {
      if (!is_unknown(input)) sources.push_back(source_of(input, probe));
    }
    for (const Word parameter : step.variant->parameters)
      sources.push_back(lanes::same(frame_->parameters.emplace_back(Row::filled(parameter))));
    sources.insert(sources.end(), {lanes::same(own.wanted), lanes::same(own.demanded)});
    const size_t at = i * kBlocks;
    known->backward.add(step.pattern->program, sources, kBlocks,
                        std::array{&results.impossible[at], &results.needed[at], &results.masks[at]});
  }
  return *known;
}

lanes::Source Planes::source_of(ValueId value, size_t probe) {
  Layer& layer = layout(probe).layer;
  return value == layer.first_value() ? lanes::each(planes_[probe].moves.data()) : lanes::same(layer.row_of(value));
}

void Planes::load_prefix(size_t probe) {
  Layer& layer = layout(probe).layer;
  Plane& own = planes_[probe];
  own.lane = bank_.probes()[probe];
  const auto filled = [&](const Row& row) { return Row::filled(row.lane[own.lane]); };
  for (size_t value = 0; value < prefix_.value_count(); ++value)
    layer.row_of(static_cast<ValueId>(value)) = filled(after_->row_of(static_cast<ValueId>(value)));
  own.wanted = filled(prefix_.key_target().value);
  own.demanded = filled(prefix_.key_target().mask);
  own.needed.truncate(0);
  own.needed.add(own.wanted.lane[0]);
  for (const Row& value : needs_->exact.values) own.needed.add(value.lane[own.lane]);
  prefix_.work += budgets::price::kKernelCall + (2 * (prefix_.value_count() + own.needed.size()));
  if (space_.solved.empty()) return;
  own.need_values.clear();
  own.need_masks.clear();
  for (const Needs::List* list : {&needs_->exact, &needs_->telling}) {
    std::ranges::transform(list->values, std::back_inserter(own.need_values), filled);
    std::ranges::transform(list->masks, std::back_inserter(own.need_masks), filled);
  }
  prefix_.work += 2 * own.need_values.size();
}

void Planes::load_moves(size_t probe) {
  Plane& own = planes_[probe];
  for (size_t i = 0; i < moves_.size(); ++i)
    own.moves[i / lanes::kLanes].lane[i % lanes::kLanes] = moves_[i]->lane[own.lane];
  const size_t blocks = moves_.size() / lanes::kLanes;
  const lanes::Batch& backward = layout(probe).backward;
  backward.run(static_cast<uint32_t>(blocks));
  prefix_.work += (moves_.size() / 2) + (backward.work() * (blocks + 4) / (2 * kBlocks));
}

Planes::Plane& Planes::plane(size_t probe) {
  for (; with_prefix_ <= probe; ++with_prefix_) load_prefix(with_prefix_);
  for (; with_moves_ <= probe; ++with_moves_) load_moves(with_moves_);
  return planes_[probe];
}

const Planes::Inverses& Planes::inverses(size_t probe) {
  plane(probe);
  return layout(probe).inverses;
}

const lanes::KeySet& Planes::reachable(size_t probe) {
  Plane& own = plane(probe);
  std::vector<Level>& levels = levels_[probe];
  const auto is_current = [&](size_t depth) {
    const Layer* const layer = prefix_.levels()[depth].layer;
    return levels[depth].layer == layer && levels[depth].run == layer->runs();
  };
  size_t kept = 0;
  while (kept < std::min(levels.size(), prefix_.levels().size()) && is_current(kept)) ++kept;
  levels.resize(kept);
  own.reachable.truncate(levels.empty() ? 0 : levels.back().end);
  for (const Prefix::Level& level : std::span(prefix_.levels()).subspan(kept)) {
    for (const Row& row : level.layer->rows) own.reachable.add(row.lane[own.lane]);
    levels.push_back({.layer = level.layer, .run = level.layer->runs(), .end = own.reachable.size()});
    prefix_.work += 2 * level.layer->rows.size();
  }
  return own.reachable;
}

Layer& Planes::forward(size_t probe) {
  for (; with_forward_ <= probe; ++with_forward_) {
    const Row& moves = plane(with_forward_).moves[block_];
    Layer& steps = layout(with_forward_).layer.beside({.must_read = must_read_});
    steps.row_of(static_cast<ValueId>(steps.first_value())) = moves;
    prefix_.work += steps.run() / 2;
    forward_[with_forward_] = &steps;
  }
  return *forward_[probe];
}

size_t Planes::bytes() const {
  size_t total = 0;
  for (const auto& [key, frame] : frames_) {
    for (const auto& own : frame.layouts) {
      if (!own) continue;
      total += own->layer.bytes() + own->backward.bytes() + (sizeof(Row) * 3 * own->inverses.needed.size());
    }
  }
  return total;
}

}  // namespace whittle::search::inline WHITTLE_LANES

#include "search/enumerate/prefilter.hpp"

#include <absl/container/inlined_vector.h>

namespace whittle::search {

using lanes::kLanes;
using lanes::kPlanes;

namespace {

Word prefilter_key(const Row& row, const std::array<size_t, kPlanes>& probes) {
  Word key = lanes::kKeySeed;
  for (size_t plane = 0; plane < kPlanes; ++plane) key += row.lane[probes[plane]] * lanes::kKeyFactors[plane];
  return key;
}

}  // namespace

void Prefilter::reset(unsigned cost_limit) {
  cost_limit_ = cost_limit;
  filtered_ = let_through_ = 0;
}

bool Prefilter::is_of_use() const {
  constexpr size_t kTrial = 400;
  return suits(space_) && std::has_single_bit(prefix_.top().missing) &&
         (filtered_ < kTrial || 4 * let_through_ < 3 * filtered_);
}

size_t Prefilter::bytes() const {
  size_t total = 0;
  for (const auto& [key, frame] : frames_)
    total += (kPlanes * frame.planes[0]->bytes()) + frame.backward.bytes() +
             (sizeof(Block) * (frame.impossible.size() + frame.needed.size()));
  return total;
}

std::span<const uint32_t> Prefilter::filter(const Needs& needs, std::span<const uint32_t> moves) {
  passed_.clear();
  frame_ = nullptr;
  filtered_ += moves.size();
  absl::InlinedVector<uint32_t, kLanes> group;
  for (const uint32_t number : moves) {
    const Reach reach = prefix_.reach(number);
    const Operation& operation = reach.move().operation();
    // Only the steps that give one value, in the first register file, are many enough to be worth it.
    if (operation.outputs.size() > 1 || operation.outputs[0].kind != 0) {
      passed_.push_back(number);
      continue;
    }
    if (frame_ == nullptr) {
      frame_ = &frame_for(operation);
      load(needs);
    }
    block_[group.size()] = reach.values();
    group.push_back(number);
    if (group.size() < kLanes) continue;
    work_backwards(group);
    group.clear();
  }
  if (!group.empty()) work_backwards(group);
  if (!held_.empty()) work_forwards();
  std::ranges::sort(passed_);
  let_through_ += passed_.size();
  return passed_;
}

Prefilter::Frame& Prefilter::frame_for(const Operation& operation) {
  Layer& layer = prefix_.top().layer->after(operation);
  const auto [entry, is_new] = frames_.try_emplace({&layer, prefix_.key_target().number});
  Frame& frame = entry->second;
  if (!is_new) return frame;
  for (RowsByKind& rows_by_kind : rows_by_kind_)
    frame.planes
        .emplace_back(std::make_unique<Layer>(space_, rows_by_kind, layer.kinds(), prefix_.value_count(), false))
        ->lay_out();
  lay_out_backward(frame, layer);
  return frame;
}

void Prefilter::lay_out_backward(Frame& frame, Layer& layer) {
  const Target& target = prefix_.key_target();
  frame.last_steps = &layer.backward(target);
  frame.impossible.resize(frame.last_steps->entries.size());
  frame.needed.resize(frame.last_steps->one_to_one);
  for (size_t i = 0; i < frame.impossible.size(); ++i) {
    const Layer::Backward::Entry& step = frame.last_steps->entries[i];
    std::vector<lanes::Source> sources;
    for (const ValueId input : std::span(step.inputs).first(step.operation().inputs.size())) {
      if (input == kUnknown) continue;
      sources.push_back(input == prefix_.value_count() ? lanes::each(block_.data()) : lanes::same(layer.row_of(input)));
    }
    for (const Word parameter : step.variant->parameters)
      sources.push_back(lanes::same(frame.parameters.emplace_back(Row::filled(parameter))));
    sources.insert(sources.end(), {lanes::same(target.value), lanes::same(target.mask)});
    std::vector<Row*> destinations{frame.impossible[i].data()};
    if (i < frame.needed.size()) destinations.push_back(frame.needed[i].data());
    frame.backward.add(step.pattern->program, sources, kLanes, destinations);
  }
}

/// Broadcasts the prefix's values into the planes, and puts the keys of its exact needs in the hash table.
void Prefilter::load(const Needs& needs) {
  constexpr size_t kSparseness = 24;
  needs_ = &needs;
  for (size_t number = 0; number < prefix_.value_count(); ++number) {
    const auto value = static_cast<ValueId>(number);
    const Row& row = prefix_.top().layer->row_of(value);
    for (size_t plane = 0; plane < kPlanes; ++plane)
      frame_->planes[plane]->row_of(value) = Row::filled(row.lane[bank_.probes()[plane]]);
  }
  keys_.assign(frame_->needed.size(), Row{});
  table_.assign(std::bit_ceil(kSparseness * (needs.exact.size() + 1)), 0);
  const int shift = static_cast<int>(lanes::kLaneBits) - std::countr_zero(table_.size());
  for (const Row& value : needs.exact.values) {
    const Word key = prefilter_key(value, bank_.probes());
    Word& slot = table_[key >> shift];
    if (slot == 0) slot = key;
    if (slot != key || key == 0) keys_.push_back(Row::filled(key));
  }
  prefix_.work += budgets::price::kKernelCall * (prefix_.value_count() + (needs.exact.size() / 4));
}

/// Inverts the last steps for each move in `block_`. A move passes at once if it gives a feasible partial need, or an
/// exact need that one step from the prefix already meets. The others are queued in the planes for `work_forwards`.
void Prefilter::work_backwards(std::span<const uint32_t> moves) {
  Frame& frame = *frame_;

  frame.backward.run();
  prefix_.work += (frame.backward.work() / 2) + (kLanes * (8 + frame.impossible.size() + (4 * frame.needed.size())));
  unsigned passes = 0;
  for (size_t step = frame.needed.size(); step < frame.impossible.size(); ++step) {
    if (prefix_.top().cost + (2 * space_.least_cost) + frame.last_steps->entries[step].cost() > cost_limit_) continue;
    passes |= lanes::zero_rows(frame.impossible[step]);
  }
  for (const Block& needed : frame.needed) {
    std::array<Word, kLanes> hashes{};
    lanes::hash_rows(needed, hashes.data());
    for (size_t i = 0; i < moves.size(); ++i) prefix_.find(hashes[i], [&](const Reach&) { passes |= 1U << i; });
  }
  const std::array<size_t, kPlanes> probes = bank_.probes();
  std::array<Row*, kPlanes> newest{};
  for (size_t plane = 0; plane < kPlanes; ++plane)
    newest[plane] = &frame.planes[plane]->row_of(static_cast<ValueId>(prefix_.value_count()));
  for (size_t i = 0; i < moves.size(); ++i) {
    if ((passes >> i & 1) != 0) {
      passed_.push_back(moves[i]);
      continue;
    }
    const size_t lane = held_.size();
    held_.push_back(moves[i]);
    for (size_t plane = 0; plane < kPlanes; ++plane) newest[plane]->lane[lane] = block_[i].lane[probes[plane]];
    for (size_t step = 0; step < frame.needed.size(); ++step)
      keys_[step].lane[lane] = prefilter_key(frame.needed[step][i], probes);
    if (held_.size() == kLanes) work_forwards();
  }
}

/// Goes one step further from each move in the planes, and passes those that then meet a need.
void Prefilter::work_forwards() {
  lanes::Planes rows{};
  for (size_t plane = 0; plane < kPlanes; ++plane) {
    const Layer& layer = *frame_->planes[plane];
    layer.batch.run();
    rows[plane] = layer.rows.data();
    prefix_.work += layer.batch.work();
  }
  const size_t count = frame_->planes[0]->rows.size();
  unsigned passes = lanes::meet_keys(rows, count, table_, keys_);
  prefix_.work += count * (6 + (keys_.size() / 2));
  for (const Needs::List* list : {&needs_->telling, &needs_->vague}) {
    for (size_t need = 0; need < list->size(); ++need) passes |= meet(*list, need);
  }
  for (size_t lane = 0; lane < held_.size(); ++lane) {
    if ((passes >> lane & 1) != 0) passed_.push_back(held_[lane]);
  }
  held_.clear();
}

/// The lanes in which a row has the bits of a partial need, and the last step then gives the target.
Prefilter::LaneSet Prefilter::meet(const Needs::List& list, size_t need) {
  const Layer::Backward::Entry& last = *list.steps[need];
  const Operation& operation = last.operation();
  const Target& target = prefix_.key_target();
  const size_t count = frame_->planes[0]->rows.size();
  auto any = static_cast<LaneSet>(term::ones(static_cast<unsigned>(held_.size())));
  alive_.assign(count, any);
  const auto narrow = [&](lanes::Source rows, const Row& value, const Row& mask, size_t plane) {
    const size_t probe = bank_.probes()[plane];
    if (mask.lane[probe] == 0) return;
    any = lanes::narrow_lanes(rows, value.lane[probe], mask.lane[probe], alive_);
    prefix_.work += budgets::price::kKernelCall + count;
  };
  for (size_t plane = 0; plane < kPlanes && any != 0; ++plane)
    narrow(lanes::each(frame_->planes[plane]->rows.data()), list.values[need], list.masks[need], plane);
  for (size_t plane = 0; plane < kPlanes && any != 0; ++plane) {
    Layer& layer = *frame_->planes[plane];
    absl::InlinedVector<lanes::Source, 8> sources;
    for (const ValueId input : std::span(last.inputs).first(operation.inputs.size()))
      sources.push_back(input == kUnknown ? lanes::each(layer.rows.data()) : lanes::same(layer.row_of(input)));
    operands_.resize(operation.parameters.size());
    for (size_t i = 0; i < operands_.size(); ++i)
      sources.push_back(lanes::same(operands_[i] = Row::filled(last.variant->parameters[i])));
    narrow(batch_.run(operation.forward, sources, count)[last.pattern->output], target.value, target.mask, plane);
    prefix_.work += budgets::price::kKernelCall + batch_.work();
  }
  return any;
}

}  // namespace whittle::search

#include "search/enumerate/layer.hpp"

#include <ranges>

namespace whittle::search {

Layer::Layer(const Space& space, RowsByKind& rows_by_kind, std::vector<Kind> kinds, size_t old, bool is_root, Part part)
    : space_(space), rows_by_kind_(rows_by_kind), kinds_(std::move(kinds)), old_(old), is_root_(is_root), part_(part) {
  for (size_t value = 0; value < kinds_.size(); ++value) {
    std::vector<ValueId>& same_kind = by_kind_[kinds_[value]];
    value_rows_.push_back(&rows_by_kind.row(kinds_[value], same_kind.size()));
    same_kind.push_back(static_cast<ValueId>(value));
  }
}

void Layer::lay_out() {
  if (std::exchange(is_laid_out_, true)) return;
  std::vector<Run> runs;
  for (const Family& family : part_ == Part::Tests ? space_.tests : space_.families)
    part_ == Part::Joint ? plan_joint(family, runs) : plan(family, nullptr, runs);
  size_t total = 0;
  for (const Run& run : runs) total += run.count * run.family->operation->outputs.size();
  rows.resize(total);
  hashes.resize(total);
  column.resize((total + lanes::kLanes - 1) / lanes::kLanes);
  for (const Run& run : runs) {
    const Operation& operation = *run.family->operation;
    const size_t first_row = makers.size();
    std::vector<Row*> destinations;
    for (size_t output = 0; output < operation.outputs.size(); ++output) {
      destinations.push_back(&rows[makers.size()]);
      for (size_t i = 0; i < run.count; ++i) makers.emplace_back(moves.size() + i, output);
    }
    for (size_t i = 0; i < run.count; ++i) {
      moves.push_back({move_of(run, i), static_cast<uint32_t>(first_row + i), static_cast<uint32_t>(run.count),
                       run.family->is_unusual});
    }
    batch.add(operation.forward, sources_of(run), run.count, destinations);
  }
}

size_t Layer::bytes() const {
  constexpr size_t kBytesPerRow = 250;
  constexpr size_t kBytesPerLastStep = 400;
  size_t total = batch.bytes() + (kBytesPerRow * rows.size());
  for (const auto& backward : backwards_)
    total += backward ? backward->batch.bytes() + (kBytesPerLastStep * backward->entries.size()) : 0;
  for (const auto& part : parts_) total += part ? part->bytes() : 0;
  for (const auto& child : children_) total += child->bytes();
  return total;
}

Layer& Layer::after(const Operation& operation) {
  const auto added = operation.outputs | std::views::transform(&Operation::Place::kind);
  for (const auto& child : children_) {
    if (std::ranges::equal(child->kinds_ | std::views::drop(kinds_.size()), added)) return *child;
  }
  std::vector<Kind> kinds = kinds_;
  kinds.insert(kinds.end(), added.begin(), added.end());
  return *children_.emplace_back(
      std::make_unique<Layer>(space_, rows_by_kind_, std::move(kinds), kinds_.size(), false));
}

Layer& Layer::beside(Part part) {
  std::unique_ptr<Layer>& layer = parts_[static_cast<size_t>(part)];
  if (!layer) layer = std::make_unique<Layer>(space_, rows_by_kind_, kinds_, old_, is_root_, part);
  layer->lay_out();
  return *layer;
}

Layer::Backward& Layer::backward(const Target& target) {
  if (backwards_.size() <= target.number) backwards_.resize(target.number + 1);
  if (backwards_[target.number]) return *backwards_[target.number];
  Backward& result = *(backwards_[target.number] = std::make_unique<Backward>());
  const Kind kind = target.kind;
  std::vector<Run> runs;
  for (const Family& family : space_.families) {
    if (family.operation->role == Operation::Role::SetFlags && kind != kFlags) continue;
    for (const Pattern& pattern : family.operation->patterns(target.is_all_demanded)) {
      if (family.operation->outputs[pattern.output].kind == kind) plan(family, &pattern, runs);
    }
  }
  std::ranges::stable_partition(runs, [](const Run& run) { return run.pattern->is_one_to_one; });
  for (const Run& run : runs) {
    for (size_t i = 0; i < run.count; ++i) result.entries.push_back({move_of(run, i), run.pattern});
    if (run.pattern->is_one_to_one) result.one_to_one = result.entries.size();
  }
  for (std::vector<Row>* list : {&result.impossible, &result.values, &result.masks})
    list->resize(result.entries.size());
  result.hashes.resize(result.one_to_one);
  size_t at = 0;
  for (const Run& run : runs) {
    std::vector<lanes::Source> sources = sources_of(run);
    sources.insert(sources.end(), {lanes::same(target.value), lanes::same(target.mask)});
    result.batch.add(run.pattern->program, sources, run.count,
                     std::array{&result.impossible[at], &result.values[at], &result.masks[at]}, true);
    at += run.count;
  }
  return result;
}

Layer::Ranges Layer::all_choices(const Family& family, unsigned unknown) {
  const std::vector<Operation::Place>& inputs = family.operation->inputs;
  Ranges ranges;
  ranges.fill({0, 1});
  ranges[kMaxInputs] = {0, family.variants.size()};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if ((unknown >> i & 1) == 0) ranges[i] = {0, by_kind_[inputs[i].kind].size()};
  }
  return ranges;
}

size_t Layer::old_of(Kind kind) {
  const std::vector<ValueId>& values = by_kind_[kind];
  return static_cast<size_t>(std::ranges::lower_bound(values, old_) - values.begin());
}

/// Plans the moves that read a new value, each once: every input in turn is the first to take a new value, and those
/// before it take old ones.
void Layer::plan(const Family& family, const Pattern* pattern, std::vector<Run>& runs) {
  const Operation& operation = *family.operation;
  const unsigned unknown = pattern == nullptr ? 0 : pattern->unknown;
  const bool is_symmetric = operation.is_commutative && (unknown & 3U) == 0;
  Ranges ranges = all_choices(family, unknown);
  if (is_root_ && std::cmp_equal(std::popcount(unknown), operation.inputs.size()))
    plan_product(family, pattern, ranges, runs);
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    if ((unknown >> i & 1) != 0) continue;
    const size_t old = ranges[i].first = old_of(operation.inputs[i].kind);
    if (!is_symmetric || i != 1) plan_product(family, pattern, ranges, runs);
    ranges[i] = {0, old};
  }
}

void Layer::plan_joint(const Family& family, std::vector<Run>& runs) {
  const std::vector<Operation::Place>& inputs = family.operation->inputs;
  if (family.operation->role == Operation::Role::SetFlags && !space_.ends_in_flags) return;
  // Each way for an input to take a new value.
  std::vector<std::pair<size_t, size_t>> takes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t at = old_of(inputs[i].kind); at < by_kind_[inputs[i].kind].size(); ++at) takes.emplace_back(i, at);
  }
  for (const auto& [i, first] : takes) {
    for (const auto& [j, second] : takes) {
      if (i >= j || (inputs[i].kind == inputs[j].kind && first == second)) continue;
      Ranges ranges = all_choices(family, 0);
      ranges[i] = {first, first + 1};
      ranges[j] = {second, second + 1};
      plan_product(family, nullptr, ranges, runs);
    }
  }
}

void Layer::plan_product(const Family& family, const Pattern* pattern, Ranges ranges, std::vector<Run>& runs) {
  const Operation& operation = *family.operation;
  const unsigned unknown = pattern == nullptr ? 0 : pattern->unknown;
  const auto size_of = [](const auto& range) { return range.second - range.first; };
  if (std::ranges::any_of(ranges, [&](const auto& range) { return size_of(range) == 0; })) return;
  const auto varying = static_cast<size_t>(std::ranges::max_element(ranges, {}, size_of) - ranges.begin());
  const size_t count = size_of(ranges[varying]);
  ranges[varying].second = ranges[varying].first + 1;
  size_t combinations = 1;
  for (const auto& range : ranges) combinations *= size_of(range);
  for (size_t combination = 0; combination < combinations; ++combination) {
    size_t digits = combination;
    const auto pick = [&](size_t i) {
      return ranges[i].first + (std::exchange(digits, digits / size_of(ranges[i])) % size_of(ranges[i]));
    };
    Move first{.variant = &family.variants[pick(kMaxInputs)]};
    for (size_t i = 0; i < operation.inputs.size(); ++i)
      first.inputs[i] = (unknown >> i & 1) != 0 ? kUnknown : by_kind_[operation.inputs[i].kind][pick(i)];
    runs.push_back({.family = &family, .pattern = pattern, .first = first, .varying = varying, .count = count});
  }
}

Move Layer::move_of(const Run& run, size_t index) {
  Move move = run.first;
  if (run.varying == kMaxInputs) {
    move.variant += index;
  } else if (index > 0) {
    const std::vector<ValueId>& values = by_kind_[kinds_[move.inputs[run.varying]]];
    move.inputs[run.varying] = *(std::ranges::find(values, move.inputs[run.varying]) + static_cast<ptrdiff_t>(index));
  }
  return move;
}

std::vector<lanes::Source> Layer::sources_of(const Run& run) {
  const Operation& operation = *run.family->operation;
  std::vector<lanes::Source> sources;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    if (run.first.inputs[i] != kUnknown)
      sources.push_back({.rows = value_rows_[run.first.inputs[i]], .stride = run.varying == i ? 1U : 0U});
  }
  for (size_t i = 0; i < operation.parameters.size(); ++i) {
    sources.push_back({.rows = run.family->parameter(i) + (run.first.variant - run.family->variants.data()),
                       .stride = run.varying == kMaxInputs ? 1U : 0U});
  }
  return sources;
}

}  // namespace whittle::search

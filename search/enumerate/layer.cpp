#include "search/enumerate/layer.hpp"

#include <ranges>

#include "support/text.hpp"

namespace whittle::search::inline WHITTLE_LANES {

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
  for (const Family& family : part_.is_tests ? space_.tests : space_.families) plan(family, nullptr, runs);
  size_t total = 0;
  for (const Run& run : runs) total += run.count * run.family->operation->outputs.size();
  rows.resize(total);
  for (const Bundle bundle : bundles_of(runs)) {
    const Operation& operation = *bundle[0].family->operation;
    const size_t count = size_of(bundle);
    auto row = static_cast<uint32_t>(makers.size());
    std::vector<Row*> destinations;
    for (size_t output = 0; output < operation.outputs.size(); ++output) {
      destinations.push_back(&rows[makers.size()]);
      for (size_t i = 0; i < count; ++i) makers.emplace_back(moves.size() + i, output);
    }
    for (const Run& run : bundle) {
      for (size_t i = 0; i < run.count; ++i) {
        Forward& move = moves.emplace_back(Forward{move_of(run, i)});
        move.row = row++;
        move.stride = static_cast<uint32_t>(count);
        move.is_unusual = run.family->is_unusual;
        move.is_plain = operation.outputs.size() == 1 && operation.outputs[0].kind == 0;
        move.least_cost = move.cost();
        move.read_set = move.reads();
      }
    }
    batch_.add(operation.forward, sources_of(bundle, batch_), count, destinations);
  }
}

size_t Layer::bytes() const {
  constexpr size_t kBytesPerRow = 250;
  constexpr size_t kBytesPerLastStep = 400;
  size_t total = batch_.bytes() + (kBytesPerRow * rows.size());
  for (const auto& backward : backwards_)
    total += backward ? backward->batch.bytes() + (kBytesPerLastStep * backward->entries.size()) : 0;
  for (const auto& [part, layer] : parts_) total += layer->bytes();
  for (const auto& child : children_) total += child->bytes();
  return total;
}

uint64_t Layer::run() {
  lay_out();
  batch_.run();
  ++runs_;
  has_hashes_ = has_pairs_ = false;
  return batch_.work();
}

std::span<const Hash> Layer::hashes(uint64_t& work) {
  if (std::exchange(has_hashes_, true)) return hashes_;
  hashes_.resize(rows.size());
  lanes::hash_rows(rows, hashes_.data());
  work += 2 * rows.size();
  return hashes_;
}

std::span<const lanes::PairSet> Layer::pairs(uint64_t& work) {
  if (std::exchange(has_pairs_, true)) return pairs_;
  pairs_.resize(rows.size());
  lanes::compare_pairs(rows, pairs_.data());
  work += rows.size();
  return pairs_;
}

Layer::Outputs& Layer::outputs_of(const Kinds& kinds) {
  if (const auto known = std::ranges::find(outputs_, kinds, &Outputs::kinds); known != outputs_.end()) return *known;
  Outputs& found = outputs_.emplace_back(Outputs{.kinds = kinds});
  std::vector<uint32_t> chosen;
  const auto choose = [&](const auto& self, const Forward& move) -> void {
    if (chosen.size() == kinds.size()) {
      // Unless its flags are read, a step that sets none gives the same.
      if (move.operation().role != Operation::Role::SetFlags || kinds.back() == kFlags)
        found.rows.insert(found.rows.end(), chosen.begin(), chosen.end());
      return;
    }
    for (uint32_t output = 0; output < move.operation().outputs.size(); ++output) {
      const uint32_t row = move.row + (output * move.stride);
      if (move.operation().outputs[output].kind != kinds[chosen.size()] || contains(chosen, row)) continue;
      chosen.push_back(row);
      self(self, move);
      chosen.pop_back();
    }
  };
  for (const Forward& move : moves) choose(choose, move);
  return found;
}

Columns& Layer::columns(const Kinds& kinds, lanes::PairSet pairs, uint64_t& work) {
  Outputs& outputs = outputs_of(kinds);
  auto& [run, selected] = outputs.columns[pairs];
  if (std::exchange(run, runs_) == runs_) return selected;
  selected.select(rows, outputs.rows, kinds.size(), this->pairs(work), pairs);
  work += outputs.rows.size();
  return selected;
}

Layer& Layer::after(const Operation& operation) {
  Kinds added;
  for (const Operation::Place& output : operation.outputs) added.push_back(output.kind);
  return after(added);
}

Layer& Layer::after(const Kinds& added) {
  for (const auto& child : children_) {
    if (std::ranges::equal(child->kinds_ | std::views::drop(kinds_.size()), added)) return *child;
  }
  std::vector<Kind> kinds = kinds_;
  kinds.insert(kinds.end(), added.begin(), added.end());
  return *children_.emplace_back(
      std::make_unique<Layer>(space_, rows_by_kind_, std::move(kinds), kinds_.size(), false, Part()));
}

Layer& Layer::beside(Part part) {
  std::unique_ptr<Layer>& layer = parts_[part];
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
    const auto plan_all = [&](const std::vector<Pattern>& patterns) {
      for (const Pattern& pattern : patterns) {
        if (family.operation->outputs[pattern.output].kind == kind) plan(family, &pattern, runs);
      }
    };
    plan_all(family.operation->patterns(target.is_all_demanded));
    for (const Kinds& kinds : space_.joint_kinds)
      plan_all(family.operation->joint_patterns(kinds, target.is_all_demanded));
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
  for (const Bundle bundle : bundles_of(runs)) {
    std::vector<lanes::Source> sources = sources_of(bundle, result.batch);
    sources.insert(sources.end(), {lanes::same(target.value), lanes::same(target.mask)});
    result.batch.add(bundle[0].pattern->program, sources, size_of(bundle),
                     std::array{&result.impossible[at], &result.values[at], &result.masks[at]}, true);
    at += size_of(bundle);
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

void Layer::plan_product(const Family& family, const Pattern* pattern, Ranges ranges, std::vector<Run>& runs) {
  const Operation& operation = *family.operation;
  const unsigned unknown = pattern == nullptr ? 0 : pattern->unknown;
  const auto length = [](const auto& range) { return range.second - range.first; };
  if (std::ranges::any_of(ranges, [&](const auto& range) { return length(range) == 0; })) return;
  const auto varying = static_cast<size_t>(std::ranges::max_element(ranges, {}, length) - ranges.begin());
  const size_t count = length(ranges[varying]);
  ranges[varying].second = ranges[varying].first + 1;
  size_t combinations = 1;
  for (const auto& range : ranges) combinations *= length(range);
  for (size_t combination = 0; combination < combinations; ++combination) {
    size_t digits = combination;
    const auto pick = [&](size_t i) {
      return ranges[i].first + (std::exchange(digits, digits / length(ranges[i])) % length(ranges[i]));
    };
    Move first{.variant = &family.variants[pick(kMaxInputs)]};
    for (size_t i = 0; i < operation.inputs.size(); ++i)
      first.inputs[i] = (unknown >> i & 1) != 0 ? static_cast<ValueId>(kUnknown - pattern->which[i])
                                                : by_kind_[operation.inputs[i].kind][pick(i)];
    add_run({.family = &family, .pattern = pattern, .first = first, .varying = varying, .count = count}, runs);
  }
}

/// Adds the moves of a run that read all that they must.
void Layer::add_run(const Run& run, std::vector<Run>& runs) {
  bool follows = false;
  for (size_t i = 0; i < run.count && part_.must_read != 0; ++i) {
    const Move move = move_of(run, i);
    const bool is_kept = (part_.must_read & ~move.reads()) == 0;
    if (is_kept && follows) ++runs.back().count;
    if (is_kept && !follows)
      runs.push_back({.family = run.family, .pattern = run.pattern, .first = move, .varying = run.varying, .count = 1});
    follows = is_kept;
  }
  if (part_.must_read == 0) runs.push_back(run);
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
    if (!is_unknown(run.first.inputs[i]))
      sources.push_back({.rows = value_rows_[run.first.inputs[i]], .stride = run.varying == i ? 1U : 0U});
  }
  for (size_t i = 0; i < operation.parameters.size(); ++i) {
    sources.push_back({.rows = run.family->parameter<Row>(i) + (run.first.variant - run.family->variants.data()),
                       .stride = run.varying == kMaxInputs ? 1U : 0U});
  }
  return sources;
}

std::vector<Layer::Bundle> Layer::bundles_of(std::span<const Run> runs) {
  constexpr size_t kLongRun = 8;
  std::vector<Bundle> bundles;
  size_t rows = 0;
  for (const Run& run : runs) {
    const Operation& operation = *run.family->operation;
    const lanes::Program& program = run.pattern == nullptr ? operation.forward : run.pattern->program;
    const bool gains =
        run.count < kLongRun && program.steps.size() > 2 * (operation.inputs.size() + operation.parameters.size());
    const Run* const last = bundles.empty() ? nullptr : &bundles.back().back();
    if (gains && last != nullptr && last->family == run.family && last->pattern == run.pattern &&
        rows + run.count <= kBundleRows) {
      bundles.back() = {bundles.back().data(), &run + 1};
      rows += run.count;
    } else {
      bundles.emplace_back(&run, 1);
      rows = run.count;
    }
  }
  return bundles;
}

size_t Layer::size_of(Bundle bundle) {
  size_t count = 0;
  for (const Run& run : bundle) count += run.count;
  return count;
}

std::vector<lanes::Source> Layer::sources_of(Bundle bundle, lanes::Batch& batch) {
  if (bundle.size() == 1) return sources_of(bundle[0]);
  std::vector<lanes::Source> together;
  size_t at = 0;
  for (const Run& run : bundle) {
    const std::vector<lanes::Source> sources = sources_of(run);
    bundled_.resize(std::max(bundled_.size(), sources.size()));
    for (size_t i = 0; i < sources.size(); ++i) {
      batch.copy(sources[i], run.count, &bundled_[i][at]);
      if (at == 0) together.push_back(lanes::each(bundled_[i].data()));
    }
    at += run.count;
  }
  return together;
}

}  // namespace whittle::search::inline WHITTLE_LANES

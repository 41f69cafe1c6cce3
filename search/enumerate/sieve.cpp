#include "search/enumerate/sieve.hpp"

#include "support/budgets.hpp"

namespace whittle::search::inline WHITTLE_LANES {

void Sieve::start(std::span<const LaneSet> usable, LaneSet lanes) {
  alive_.resize(usable.size());
  std::ranges::transform(usable, alive_.begin(), [&](LaneSet own) { return static_cast<LaneSet>(own & lanes); });
}

lanes::Source Sieve::run(const Layer::Backward::Entry& last, Sources inputs, size_t count) {
  const std::vector<Word>& parameters = last.variant->parameters;
  parameters_.resize(std::max(parameters_.size(), parameters.size()));
  for (size_t i = 0; i < parameters.size(); ++i)
    inputs.push_back(lanes::same(parameters_[i] = Row::filled(parameters[i])));
  // Last steps often differ only in their immediates, and then the batch can stay as it is.
  if (bound_.operation != &last.operation() || bound_.count != count || bound_.inputs != inputs) {
    last_batch_.clear();
    const std::span<const lanes::Source> outputs = last_batch_.add(last.operation().forward, inputs, count);
    bound_ = {.operation = &last.operation(), .count = count, .inputs = std::move(inputs), .outputs = outputs};
  }
  last_batch_.run();
  prefix_.work += budgets::price::kKernelCall + (last_batch_.work() / 2);
  return bound_.outputs[last.pattern->output];
}

Sieve::LaneSet Sieve::keep_bits(lanes::Source rows, const Row& value, const Row& mask, size_t lane) {
  prefix_.work += (budgets::price::kKernelCall + alive_.size()) / 2;
  // Mostly nothing matches, which is quicker to see than what does.
  if (!lanes::any_lane_has(rows, alive_.size(), value.lane[lane], mask.lane[lane])) return 0;
  prefix_.work += alive_.size();
  return lanes::narrow_lanes(rows, value.lane[lane], mask.lane[lane], alive_);
}

Sieve::LaneSet Sieve::keep_giving(const Layer::Backward::Entry& last, Sources inputs, const Target& target,
                                  size_t lane) {
  return keep_bits(run(last, std::move(inputs), alive_.size()), target.value, target.mask, lane);
}

Sieve::LaneSet Sieve::keep_keys(const Row* rows, const lanes::KeySet& keys, std::span<const Row> others) {
  const size_t tested = alive_.size() - static_cast<size_t>(std::ranges::count(alive_, 0));
  prefix_.work += (budgets::price::kKernelCall / 2) + (tested * (budgets::price::kGather + (others.size() / 2)));
  return lanes::narrow_to_keys(rows, keys, others, alive_);
}

Sieve::LaneSet Sieve::keep_solvable(const lanes::Program& solver, absl::FunctionRef<Sources(size_t)> inputs_on) {
  const std::span<const lanes::Source> first = first_batch_.run(solver, inputs_on(0), alive_.size());
  prefix_.work += (2 * budgets::price::kKernelCall) + first_batch_.work();
  LaneSet any = lanes::kAllLanes;
  for (size_t probe = 1; probe < kProbes && any != 0; ++probe) {
    any = lanes::narrow_to_agreeing(first, batch_.run(solver, inputs_on(probe), alive_.size()), alive_);
    prefix_.work += (2 * budgets::price::kKernelCall) + batch_.work() + (2 * alive_.size());
  }
  return any;
}

bool Sieve::sift(Columns& columns, const Layer::Backward::Entry& last, const Row& value, const Row& mask, Layer& known,
                 const Target& target, size_t few) {
  if (columns.size() == 0) return false;
  start(columns.height(), lanes::kAllLanes);
  alive_.back() >>= (columns.height() * lanes::kLanes) - columns.size();
  const auto has_many = [&] {
    size_t count = 0;
    for (size_t row = 0; row < alive_.size() && count <= few; ++row)
      count += alive_[row] == 0 ? 0 : static_cast<size_t>(std::popcount(alive_[row]));
    return count > few;
  };
  for (size_t probe = 0; probe < kProbes && (probe == 0 || has_many()); ++probe) {
    const size_t lane = bank_.probes()[probe];
    const auto column = [&](size_t which) { return lanes::each(columns.column(which, bank_, probe, prefix_.work)); };
    if (mask.lane[lane] != 0 && keep_bits(column(0), value, mask, lane) == 0) return false;
    if (mask.lane[lane] != 0 && !has_many()) break;
    Sources inputs;
    for (const ValueId input : last.operands()) {
      inputs.push_back(is_unknown(input)
                           ? column(kUnknown - input)
                           : lanes::same(operands_[inputs.size()] = Row::filled(known.row_of(input).lane[lane])));
    }
    if (keep_giving(last, std::move(inputs), target, lane) == 0) return false;
  }
  return true;
}

}  // namespace whittle::search::inline WHITTLE_LANES

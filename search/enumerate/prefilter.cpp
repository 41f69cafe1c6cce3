#include "search/enumerate/prefilter.hpp"

namespace whittle::search::inline WHITTLE_LANES {

using lanes::kLanes;

void Prefilter::reset(unsigned cost_limit, bool wants_ties) {
  cost_limit_ = cost_limit;
  filtered_ = let_through_ = 0;
  groups_.reset(wants_ties);
  planes_.reset();
}

bool Prefilter::is_of_use() const {
  constexpr size_t kTrial = 400;
  return suits(space_) && std::has_single_bit(prefix_.top().missing) &&
         (filtered_ < kTrial || 4 * let_through_ < 3 * filtered_);
}

std::span<const uint32_t> Prefilter::filter(const Needs& needs, size_t first, size_t last, const Allowance& allowance) {
  passed_.clear();
  needs_ = &needs;
  target_ = &prefix_.key_target();
  after_ = &prefix_.top().layer->after(Kinds{0});
  planes_.set_prefix(needs, *after_);
  groups_.sort(first, last, allowance, passed_);
  filtered_ += last - first;
  for (const MoveGroups::Group& group : groups_.groups()) {
    for (size_t start = 0; start < group.rows.size(); start += kLanes) {
      const size_t count = std::min(kLanes, group.rows.size() - start);
      for (size_t lane = 0; lane < kLanes; ++lane)
        slots_[(block_count_ * kLanes) + lane] = group.rows[start + std::min(lane, count - 1)];
      Block& block = blocks_[block_count_++];
      block.group = &group;
      block.numbers = &group.numbers[start];
      block.open = static_cast<LaneSet>(term::ones(static_cast<unsigned>(count)));
      block.partial.clear();
      if (block_count_ == Planes::kBlocks) test_blocks();
    }
  }
  if (block_count_ > 0) test_blocks();
  std::ranges::sort(passed_);
  let_through_ += passed_.size();
  return passed_;
}

void Prefilter::test_blocks() {
  planes_.set_moves(std::span(slots_).first(block_count_ * kLanes));
  const Layer::Backward& last_steps = planes_.last_steps();
  test_exact_needs();
  // With a solved immediate, a step can give anything on one example.
  const bool reaches_target = !space_.solved.empty() || planes_.reachable(0).may_hold(planes_.plane(0).wanted.lane[0]);
  for (size_t block = 0; block < block_count_; ++block) {
    blocks_[block].may_reach_target = reaches_target;
    test_prefix_needs(block);
  }
  for (size_t step = last_steps.one_to_one; step < last_steps.entries.size(); ++step) test_partial_needs(step);
  for (size_t block = 0; block < block_count_; ++block) {
    for (const Entry* last : blocks_[block].partial) test_forwards(block, [&] { return meet(*last); });
  }
  for (const Operation* operation : space_.solved) {
    for (size_t step = 0; step < last_steps.one_to_one; ++step) solve_for_own_needs(*operation, step);
  }
  block_count_ = 0;
}

void Prefilter::pass(Block& block, unsigned lanes) {
  for (lanes &= block.open; lanes != 0; lanes &= lanes - 1) {
    passed_.push_back(block.numbers[std::countr_zero(lanes)]);
    block.open &= static_cast<LaneSet>(~(lanes & -lanes));
  }
}

void Prefilter::test_exact_needs() {
  const size_t steps = planes_.last_steps().one_to_one;
  sieve_.start(steps * Planes::kBlocks, 0);
  for (size_t step = 0; step < steps; ++step) {
    for (size_t block = 0; block < block_count_; ++block)
      sieve_.alive()[(step * Planes::kBlocks) + block] = blocks_[block].open;
  }
  for (size_t probe = 0; probe < kProbes; ++probe) {
    if (sieve_.keep_keys(planes_.inverses(probe).needed.data(), planes_.reachable(probe)) == 0) return;
  }
  for (size_t row = 0; row < sieve_.alive().size(); ++row) pass(blocks_[row % Planes::kBlocks], sieve_.alive()[row]);
}

/// Works a last step backwards on the screen, from the moves with which it is possible on the first probe.
void Prefilter::test_partial_needs(size_t step) {
  const Entry& last = planes_.last_steps().entries[step];
  if (!is_affordable(last)) return;
  const Planes::Inverses& inverses = planes_.inverses(0);
  const auto lanes_with = [&](const std::vector<Row>& rows, const Row& value) {
    std::array<LaneSet, Planes::kBlocks> equal{};
    lanes::compare_rows(std::span(rows).subspan(step * Planes::kBlocks, block_count_), value, Row::filled(~Word{0}),
                        equal.data());
    return equal;
  };
  prefix_.work += budgets::price::kKernelCall;
  auto possible = lanes_with(inverses.impossible, Row{});
  if (possible == decltype(possible){}) return;
  // A last step that changes nothing on the probe, such as a shift by zero, needs the target itself there.
  const auto is_exact = lanes_with(inverses.masks, Row::filled(last.pattern->every_bit));
  const auto is_target = lanes_with(inverses.needed, planes_.plane(0).wanted);
  copied_slots_.clear();
  for (size_t block = 0; block < block_count_; ++block) {
    if (!blocks_[block].may_reach_target)
      possible[block] &= static_cast<LaneSet>(~(is_exact[block] & is_target[block]));
    for (unsigned lanes = possible[block] & blocks_[block].open; lanes != 0; lanes &= lanes - 1)
      copied_slots_.push_back((block * kLanes) + static_cast<size_t>(std::countr_zero(lanes)));
  }
  prefix_.work += budgets::price::kKernelCall;
  const size_t count = copied_slots_.size();
  if (count == 0) return;
  copies_.resize(std::max(copies_.size(), count + last.variant->parameters.size()));
  for (size_t i = 0; i < count; ++i) copies_[i] = *slots_[copied_slots_[i]];
  Sieve::Sources sources;
  for (const ValueId input : last.operands()) {
    if (is_unknown(input)) continue;
    sources.push_back(input == after_->first_value() ? lanes::each(copies_.data())
                                                     : lanes::same(after_->row_of(input)));
  }
  for (size_t i = 0; i < last.variant->parameters.size(); ++i)
    sources.push_back(lanes::same(copies_[count + i] = Row::filled(last.variant->parameters[i])));
  sources.insert(sources.end(), {lanes::same(target_->value), lanes::same(target_->mask)});
  const std::span<const lanes::Source> inverse = batch_.run(last.pattern->program, sources, count);
  prefix_.work += (2 * budgets::price::kKernelCall) + (batch_.work() / 2) + (2 * count);
  const auto next = [&](size_t from) { return lanes::find_match(inverse[0], from, count, Row{}, Row::filled(1)); };
  for (size_t i = next(0); i < count; i = next(i + 1))
    test_partial_need(copied_slots_[i], last, inverse[1][i], inverse[2][i]);
}

void Prefilter::test_partial_need(size_t slot, const Entry& last, const Row& value, const Row& mask) {
  Block& block = blocks_[slot / kLanes];
  const unsigned lane = 1U << (slot % kLanes);
  prefix_.work += budgets::price::kNeed / 2;
  // Each plane looks for the target itself among the steps that read the move.
  if (value == target_->value && mask == Row::filled(last.pattern->every_bit)) {
    size_t probe = 0;
    while (probe < kProbes && planes_.reachable(probe).may_hold(value.lane[bank_.probes()[probe]])) ++probe;
    if (probe == kProbes) pass(block, lane);
    return;
  }
  if (block.partial.empty() || block.partial.back() != &last) block.partial.push_back(&last);
  after_->row_of(static_cast<ValueId>(after_->first_value())) = *slots_[slot];
  const lanes::PairSet pairs = pairs_left(last, *after_, *target_);
  const auto has_match = [&](const Prefix::Level& level) {
    Columns& columns = level.layer->columns(last.pattern->kinds, pairs, prefix_.work);
    return sieve_.sift(columns, last, value, mask, *after_, *target_, 0);
  };
  if ((!space_.solved.empty() && is_telling(mask)) || std::ranges::any_of(prefix_.levels(), has_match))
    pass(block, lane);
}

template <typename Test>
void Prefilter::test_forwards(size_t number, Test test) {
  Block& block = blocks_[number];
  if (block.open == 0 || block.group->steps.empty()) return;
  planes_.set_block(number, block.group->unread);
  sieve_.start(block.group->steps, block.open);
  pass(block, test());
}

void Prefilter::test_prefix_needs(size_t block) {
  test_forwards(block, [&] { return meet_exact_needs(block); });
  for (const Needs::List* list : {&needs_->telling, &needs_->vague}) {
    for (size_t i = 0; i < list->size(); ++i) {
      if (!is_affordable(*list->steps[i])) continue;
      test_forwards(block, [&] { return meet(*list->steps[i], &list->values[i], &list->masks[i]); });
    }
  }
  for (const Operation* operation : space_.solved) {
    if (operation->inputs.empty() || blocks_[block].open == 0) continue;
    solve_last_step(*operation, block);
    solve_for_prefix_needs(*operation, block);
  }
}

Prefilter::LaneSet Prefilter::meet_exact_needs(size_t block) {
  const size_t steps = planes_.last_steps().one_to_one;
  LaneSet any = lanes::kAllLanes;
  for (size_t probe = 0; probe < kProbes && any != 0; ++probe) {
    const std::vector<Row>& needed = planes_.inverses(probe).needed;
    lanes::KeySet& keys = planes_.plane(probe).needed;
    const size_t size = keys.size();
    for (size_t step = 0; step < steps; ++step) {
      const Row& row = needed[(step * Planes::kBlocks) + block];
      if (steps <= kMostCompared) {
        own_needs_[step] = row;
      } else {
        for (const Lane key : row.lane) keys.add(key);
      }
    }
    prefix_.work += steps + (2 * (keys.size() - size));
    any = sieve_.keep_keys(planes_.forward(probe).rows.data(), keys,
                           std::span(own_needs_).first(steps <= kMostCompared ? steps : 0));
    keys.truncate(size);
    blocks_[block].may_reach_target = blocks_[block].may_reach_target || any != 0;
  }
  return any;
}

/// Runs a last step on the values that follow the block. If its need is known, that is tested first.
Prefilter::LaneSet Prefilter::meet(const Entry& last, const Row* value, const Row* mask) {
  LaneSet any = lanes::kAllLanes;
  for (size_t probe = 0; probe < kProbes && any != 0; ++probe) {
    Layer& steps = planes_.forward(probe);
    const lanes::Source rows = lanes::each(steps.rows.data());
    const size_t lane = bank_.probes()[probe];
    if (mask != nullptr && mask->lane[lane] != 0 && sieve_.keep_bits(rows, *value, *mask, lane) == 0) return 0;
    Sieve::Sources inputs;
    for (const ValueId input : last.operands())
      inputs.push_back(is_unknown(input) ? rows : lanes::same(steps.row_of(input)));
    any = sieve_.keep_giving(last, std::move(inputs), *target_, lane);
  }
  return any;
}

void Prefilter::solve_last_step(const Operation& operation, size_t block) {
  if (operation.outputs[0].kind != target_->kind) return;
  const ImmediateSolver& solver = *operation.solver();
  const auto operands = [&](size_t probe) {
    const Planes::Plane& plane = planes_.plane(probe);
    return Sieve::Sources{lanes::each(planes_.forward(probe).rows.data()), lanes::same(plane.wanted),
                          lanes::same(plane.demanded)};
  };
  test_forwards(
      block, [&] { return sieve_.keep_solvable(target_->is_all_demanded ? solver.exact : solver.program, operands); });
}

/// Solves an operation on the moves, for the needs of the prefix.
void Prefilter::solve_for_prefix_needs(const Operation& operation, size_t block) {
  const ImmediateSolver& solver = *operation.solver();
  const size_t exact = needs_->exact.size();
  for (const bool is_exact : {true, false}) {
    sieve_.start(is_exact ? exact : needs_->telling.size(), blocks_[block].open);
    if (sieve_.alive().empty()) continue;
    pass(blocks_[block], sieve_.keep_solvable(is_exact ? solver.exact : solver.program, [&](size_t probe) {
      const Planes::Plane& plane = planes_.plane(probe);
      return Sieve::Sources{lanes::same(plane.moves[block]), lanes::each(&plane.need_values[is_exact ? 0 : exact]),
                            lanes::each((is_exact ? plane.need_values : plane.need_masks).data())};
    }));
  }
}

/// Solves an operation, on each value that it could read, for the exact need of a last step that reads the move.
void Prefilter::solve_for_own_needs(const Operation& operation, size_t step) {
  const std::span<const ValueId> inputs =
      operation.inputs.empty() ? std::span(&kUnknown, 1) : std::span(after_->values_of(operation.inputs[0].kind));
  for (const ValueId input : inputs) {
    sieve_.start(block_count_, lanes::kAllLanes);
    const LaneSet any = sieve_.keep_solvable(operation.solver()->exact, [&](size_t probe) {
      const lanes::Source needed = lanes::each(&planes_.inverses(probe).needed[step * Planes::kBlocks]);
      if (is_unknown(input)) return Sieve::Sources{needed, needed};
      return Sieve::Sources{planes_.source_of(input, probe), needed, needed};
    });
    for (size_t block = 0; any != 0 && block < block_count_; ++block) pass(blocks_[block], sieve_.alive()[block]);
  }
}

}  // namespace whittle::search::inline WHITTLE_LANES

#include "lanes/batch.hpp"

#include <algorithm>
#include <bit>

namespace whittle::lanes::inline WHITTLE_LANES {

Source Batch::emit(Code code, const std::array<Source, 3>& args, size_t count, Row* results) {
  constexpr size_t kDispatchWork = 2;
  Sweep& sweep = sweeps_.emplace_back();
  sweep.code = code;
  sweep.count = static_cast<uint32_t>(count);
  sweep.results = results;
  for (size_t i = 0; i < args.size(); ++i) {
    sweep.args[i] = args[i].rows;
    sweep.strides[i] = static_cast<uint8_t>(args[i].stride);
  }
  work_ += kDispatchWork + (count * weight_of(code) * kRowWork);
  return {.rows = results, .stride = count > 1 ? 1U : 0U};
}

void Batch::deliver(const Program& program, size_t output, size_t count, Row* destination) {
  const Program::Ref ref = program.outputs[output];
  const Source value = values_[ref];
  if (ref >= program.inputs && ref < program.inputs + program.constants.size()) {
    std::fill_n(destination, count, *value.rows);
  } else if (value.rows != destination) {
    copy(value, count, destination);
  }
}

void Batch::copy(Source from, size_t count, Row* to) { emit(Code::Copy, {from, from, from}, count, to); }

std::span<const Source> Batch::add(const Program& program, std::span<const Source> inputs, size_t count,
                                   std::span<Row* const> destinations, bool gated) {
  const size_t most = program.slots * count;
  if (scratch_.empty() || scratch_.back().size() < most) scratch_.emplace_back(std::bit_ceil(most));
  Row* const scratch = scratch_.back().data();
  values_.assign(inputs.begin(), inputs.end());
  for (const Row& row : program.constants.as<Row>()) values_.push_back(same(row));

  const auto add_steps = [&](size_t first, size_t last) {
    for (const auto& [code, refs, slot] : std::span(program.steps).subspan(first, last - first)) {
      const std::array args{values_[refs[0]], values_[refs[1]], values_[refs[2]]};
      // A step whose operands are the same for all rows is done once.
      const size_t rows = (args[0].stride | args[1].stride | args[2].stride) == 0 ? 1 : count;
      const auto output =
          static_cast<size_t>(std::ranges::find(program.outputs, values_.size()) - program.outputs.begin());
      const bool is_direct = output < destinations.size() && rows == count;
      values_.push_back(emit(code, args, rows, is_direct ? destinations[output] : scratch + (slot * count)));
    }
  };

  add_steps(0, program.first_output_steps);
  if (!destinations.empty()) deliver(program, 0, count, destinations[0]);
  const Source first = values_[program.outputs[0]];
  gated = gated && program.first_output_steps > 0;
  if (gated) emit(Code::Gate, {first, first, first}, first.stride == 0 ? 1 : count, nullptr);
  const size_t gate = sweeps_.size();
  const size_t work = work_;
  if (destinations.size() != 1) add_steps(program.first_output_steps, program.steps.size());
  for (size_t i = 1; i < destinations.size(); ++i) deliver(program, i, count, destinations[i]);
  if (gated) {
    sweeps_[gate - 1].skip = static_cast<uint32_t>(sweeps_.size() - gate);
    work_ = work;
  }

  outputs_.clear();
  const size_t given = destinations.empty() ? program.outputs.size() : destinations.size();
  for (const Program::Ref ref : std::span(program.outputs).first(given)) outputs_.push_back(values_[ref]);
  return outputs_;
}

size_t Batch::bytes() const {
  size_t total = sweeps_.capacity() * sizeof(Sweep);
  for (const std::vector<Row>& rows : scratch_) total += rows.size() * sizeof(Row);
  return total;
}

}  // namespace whittle::lanes::inline WHITTLE_LANES

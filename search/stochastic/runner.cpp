#include "search/stochastic/runner.hpp"

#include "support/budgets.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {
namespace {

using lanes::kLanes;
using lanes::Source;

const lanes::Program& select_program() {
  static const lanes::Program program{.inputs = 3,
                                      .constants = lanes::FilledRows(lanes::kLaneBits),
                                      .steps = {{.code = lanes::Code::Select, .args = {0, 1, 2}}},
                                      .outputs = {3},
                                      .first_output_steps = 1};
  return program;
}

}  // namespace

size_t bits_in(const Row& row) {
  // Counted in parallel within each lane, which the compiler turns into vector code on any processor.
  constexpr Lane kAll = ~Lane{0};
  Lane count = 0;
  for (Lane lane : row.lane) {
    lane -= (lane >> 1) & (kAll / 3);
    lane = (lane & (kAll / 5)) + ((lane >> 2) & (kAll / 5));
    count += (lane + (lane >> 4)) & (kAll / 17);
  }
  count = (count & (kAll / 257)) + ((count >> 8) & (kAll / 257));
  return (count * (kAll / UINT16_MAX)) >> (lanes::kLaneBits - 16);
}

Runner::Runner(const Problem& problem, const Bank& bank)
    : problem_(problem), bank_(bank), rows_(kNone), wanted_(problem.outputs.size()), sources_(kNone) {
  for (size_t lane = 0; lane < kLanes; ++lane) put_on_screen(lane % bank.examples().size(), lane);
}

void Runner::put_on_screen(size_t example, size_t lane) {
  const auto& [inputs, outputs] = bank_.examples()[example];
  for (size_t i = 0; i < inputs.size(); ++i) rows_[i].lane[lane] = inputs[i];
  for (size_t i = 0; i < outputs.size(); ++i) wanted_[i].lane[lane] = outputs[i];
}

std::span<const Source> Runner::run(const lanes::Program& program, std::span<const Source> sources, size_t count,
                                    std::span<Row* const> destinations) {
  const std::span<const Source> outputs = batch_.run(program, sources, count, destinations);
  work += budgets::price::kStochasticKernelCall + (8 * program.steps.size()) + batch_.work();
  return outputs;
}

std::span<const Source> Runner::run(const lanes::Program& program, const Variant& variant,
                                    std::span<const Source> sources, std::span<const Source> more, size_t count,
                                    std::span<Row* const> destinations) {
  absl::InlinedVector<Source, 12> all(sources.begin(), sources.end());
  if (parameters_.size() < variant.parameters.size()) parameters_.resize(variant.parameters.size());
  for (size_t i = 0; i < variant.parameters.size(); ++i)
    all.push_back(lanes::same(parameters_[i] = Row::filled(variant.parameters[i])));
  all.insert(all.end(), more.begin(), more.end());
  return run(program, all, count, destinations);
}

void Runner::run_steps(const Draft& draft, StepSet steps, size_t count, Row* store) {
  for (; steps != 0; steps &= steps - 1) {
    const Step& step = draft.steps[std::countr_zero(steps)];
    const Operation& operation = step.operation();
    std::array<Source, kMaxInputs> inputs;
    for (size_t i = 0; i < std::min(operation.inputs.size(), kMaxInputs); ++i) inputs[i] = sources_[step.inputs[i]];
    absl::InlinedVector<Row*, 4> outputs;
    for (size_t value = step.first_output; outputs.size() < operation.outputs.size(); ++value) {
      outputs.push_back(store + (value * count));
      sources_[value] = lanes::each(outputs.back());
    }
    run(operation.forward, *step.variant, std::span(inputs).first(operation.inputs.size()), {}, count, outputs);
    if (step.is_guarded())
      run(select_program(), std::array{sources_[step.test], sources_[step.first_output], sources_[step.otherwise]},
          count, outputs);
  }
}

Row* Runner::scratch(const Draft& draft, size_t count) {
  scratch_.resize(std::max(scratch_.size(), draft.values.size() * count));
  return scratch_.data();
}

void Runner::show(const Draft& draft, size_t first_step) {
  for (size_t value = 0; value < draft.values.size(); ++value) sources_[value] = lanes::same(rows_[value]);
  const auto below = [](size_t count) { return term::ones(static_cast<unsigned>(count)); };
  run_steps(draft, below(draft.steps.size()) & ~below(first_step), 1, rows_.data());
}

std::span<const Row> Runner::errors(const Draft& draft, ValueId value, std::span<const Row> replacements) {
  const size_t count = replacements.size();
  for (size_t other = 0; other < draft.values.size(); ++other) sources_[other] = lanes::same(rows_[other]);
  sources_[value] = lanes::each(replacements.data());
  StepSet later = 0;
  for (size_t index = draft.values[value].step + size_t{1}; index < draft.steps.size(); ++index) {
    if (draft.depends_on(draft.steps[index].first_output, value)) later |= StepSet{1} << index;
  }
  run_steps(draft, later & draft.needed_without(value), count, scratch(draft, count));
  errors_.assign(count, Row{});
  for (size_t i = 0; i < draft.results.size(); ++i) {
    const Lane demanded = problem_.outputs[i].demanded;
    const Row wanted = wanted_[i];
    for (size_t row = 0; row < count; ++row) {
      const Row got = sources_[draft.results[i]][row];
      for (size_t lane = 0; lane < kLanes; ++lane)
        errors_[row].lane[lane] |= (got.lane[lane] ^ wanted.lane[lane]) & demanded;
    }
  }
  work += budgets::price::kStochasticKernelCall + (3 * count * draft.results.size());
  return errors_;
}

Row Runner::observed_bits(const Draft& draft, ValueId value) {
  const auto width = static_cast<size_t>(std::bit_width(draft.values[value].every_bit));
  std::array<Row, lanes::kLaneBits> flipped;
  for (size_t bit = 0; bit < width; ++bit) {
    for (size_t lane = 0; lane < kLanes; ++lane) flipped[bit].lane[lane] = rows_[value].lane[lane] ^ (Lane{1} << bit);
  }
  const std::span<const Row> wrong = errors(draft, value, std::span(flipped).first(width));
  Row observed;
  for (size_t bit = 0; bit < width; ++bit) {
    for (size_t lane = 0; lane < kLanes; ++lane) observed.lane[lane] |= wrong[bit].lane[lane] != 0 ? Lane{1} << bit : 0;
  }
  work += 8 * width;
  return observed;
}

bool Runner::allows(const Draft& draft, ValueId value, const Row& replacement) {
  return replacement == rows_[value] || errors(draft, value, {&replacement, 1})[0] == Row{};
}

int64_t Runner::wrong_bits(const Draft& draft, int64_t whole) {
  const size_t count = std::min<size_t>(bank_.rows(), 12);
  for (size_t i = 0; i < problem_.inputs.size(); ++i) sources_[i] = lanes::each(bank_.input(i));
  run_steps(draft, term::ones(static_cast<unsigned>(draft.steps.size())), count, scratch(draft, count));
  const Lane demanded = problem_.outputs[0].demanded & draft.values[draft.results[0]].every_bit;
  size_t wrong = 0;
  for (size_t row = 0; row < count; ++row) {
    Row errors = sources_[draft.results[0]][row];
    for (size_t lane = 0; lane < kLanes; ++lane)
      errors.lane[lane] = (errors.lane[lane] ^ bank_.output(0)[row].lane[lane]) & demanded;
    wrong += bits_in(errors);
  }
  work += 15 * count;
  return whole * static_cast<int64_t>(wrong) /
         static_cast<int64_t>(count * kLanes * std::max(std::popcount(demanded), 1));
}

bool Runner::confirm(const Draft& draft) {
  // The first few examples are varied, and stay.
  constexpr size_t kKept = 5;
  constexpr size_t kChunk = 16;
  for (size_t first = 0; first < bank_.rows(); first += kChunk) {
    const size_t count = std::min(kChunk, bank_.rows() - first);
    for (size_t i = 0; i < problem_.inputs.size(); ++i) sources_[i] = lanes::each(bank_.input(i) + first);
    run_steps(draft, term::ones(static_cast<unsigned>(draft.steps.size())), count, scratch(draft, count));
    for (size_t i = 0; i < draft.results.size(); ++i) {
      const Row demanded = Row::filled(problem_.outputs[i].demanded);
      for (size_t row = 0; row < count; ++row) {
        const Row& got = sources_[draft.results[i]][row];
        const Row& wanted = bank_.output(i)[first + row];
        work += 3;
        if (got.matches(wanted, demanded)) continue;
        size_t lane = 0;
        while (((got.lane[lane] ^ wanted.lane[lane]) & demanded.lane[0]) == 0) ++lane;
        put_on_screen((((first + row) * kLanes) + lane) % bank_.examples().size(),
                      kKept + (promotions_++ % (kLanes - kKept)));
        return false;
      }
    }
  }
  return true;
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic

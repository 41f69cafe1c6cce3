#include "search/stages.hpp"

#include "search/constants.hpp"
#include "support/text.hpp"

namespace whittle::search {
namespace {

/// The adds, logic, shifts and comparisons that most short code is made of.
bool is_basic(const Operation& operation) {
  const std::vector<lanes::Program::Step>& steps = operation.forward.steps;
  return operation.inputs.size() <= 2 && operation.outputs.size() == 1 && steps.size() <= 1 &&
         operation.parameters.size() + operation.inputs.size() > 0 &&
         std::ranges::all_of(operation.inputs,
                             [&](const auto& input) { return input.kind == operation.outputs[0].kind; }) &&
         (steps.empty() || steps[0].code < lanes::Code::Popcount);
}

bool is_cheap_to_try(const Operation& operation) {
  constexpr unsigned kHeaviest = 12;
  return operation.inputs.size() <= 3 && operation.forward.weight() < kHeaviest;
}

std::vector<Word> first_of(const std::vector<Word>& constants, size_t count) {
  return {constants.begin(), constants.begin() + static_cast<ptrdiff_t>(std::min(count, constants.size()))};
}

}  // namespace

std::vector<Recipe> plan_stages(const Problem& problem, std::span<const Example> examples, unsigned word,
                                const Options& options) {
  if (options.constants) return {{.admits = {}, .constants = *options.constants}};
  const std::vector<Word> constants = likely_constants(problem, examples, word);
  const auto is_favourite = [&problem](const Operation& operation) {
    return contains(problem.favourites, operation.form);
  };
  const auto narrow = [=](const Operation& operation) { return is_basic(operation) || is_favourite(operation); };
  const auto middling = [=](const Operation& operation) {
    return is_cheap_to_try(operation) || is_favourite(operation);
  };
  const size_t fewest = 3 + std::min<size_t>(problem.hints.size(), 4);
  std::vector<Recipe> stages{{.admits = narrow, .constants = first_of(constants, fewest), .most_combinations = 8},
                             {.admits = middling,
                              .constants = first_of(constants, fewest + 7),
                              .most_combinations = 24,
                              .solving = Solving::OneToOne},
                             {.admits = {},
                              .constants = first_of(constants, 28),
                              .splits_constants = true,
                              .most_combinations = 80,
                              .solving = Solving::All},
                             {.admits = {},
                              .constants = first_of(constants, 80),
                              .splits_constants = true,
                              .has_all_small_immediates = true,
                              .solving = Solving::All}};
  if (options.is_bounded) stages.pop_back();
  return stages;
}

Forecast forecast(const Problem& problem, const Space& space, size_t length) {
  // The share of moves that are neither redundant nor out of order, and the work of a row besides computing it.
  constexpr double kSurvivors = 0.45;
  const double overhead = space.solved.empty() ? 8 : 16;
  const Kind usual = problem.outputs[0].kind;
  const auto moves_over = [&](double values, bool weighted) {
    double total = 0;
    for (const Family& family : space.families) {
      const Operation& operation = *family.operation;
      auto count = static_cast<double>(family.variants.size()) * (operation.is_commutative ? 0.5 : 1);
      for (const Operation::Place& input : operation.inputs) count *= input.kind == usual ? values : 0.2;
      total += count * (weighted ? overhead + operation.forward.weight() : 1);
    }
    return total;
  };
  auto values = static_cast<double>(problem.inputs.size());
  double prefixes = 1;
  for (size_t step = 2; step < length; ++step) prefixes *= std::max(1.0, kSurvivors * moves_over(values++, false));
  const double per_prefix = moves_over(values, true) - (length > 2 ? moves_over(values - 1, true) : 0) + 200;
  // Forward and backward rows, for each of the few shapes that a prefix can have.
  constexpr double kBytesPerMove = 4000;
  return {.work = prefixes * per_prefix,
          .work_per_prefix = per_prefix,
          .bytes_per_thread = kBytesPerMove * moves_over(values + 1, false)};
}

}  // namespace whittle::search

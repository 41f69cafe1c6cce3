#include "search/stages.hpp"

#include <numeric>
#include <ranges>

#include "isa/isa.hpp"
#include "search/constants.hpp"
#include "support/text.hpp"

namespace whittle::search {
namespace {

using Role = Operation::Role;
using Filter = std::function<bool(const Operation&)>;

/// The adds, logic, shifts and comparisons in a term, with a high count for anything else. Widening, complementing and
/// cutting a shift's amount are free.
unsigned operators_in(const Term& t) {
  using enum term::Op;
  constexpr unsigned kMany = 100;
  if (t.args().empty()) return 0;
  if (t.is(ZExt) || t.is(Not) || (t.is(Extract) && t[0].args().empty())) return operators_in(t[0]);
  if (t.is(Shl) || t.is(LShr) || t.is(AShr)) return 1 + operators_in(t[0]);
  if (!contains(std::array{And, Or, Xor, Add, Sub, Ult, Slt}, t.op())) return kMany;
  return 1 + operators_in(t[0]) + operators_in(t[1]);
}

size_t register_inputs(const Operation& operation) {
  return operation.inputs.size() - (!operation.inputs.empty() && operation.inputs.back().kind == kFlags ? 1 : 0);
}

/// The adds, logic, shifts and comparisons that most short code is made of, with or without a carry.
bool is_basic(const Operation& operation) {
  constexpr size_t kPlainestCompare = 16;
  const Operation::Place& result = operation.outputs[0];
  if (register_inputs(operation) > 2) return false;
  if (result.kind == kFlags)
    return operation.forward.steps.size() <= kPlainestCompare &&
           operation.inputs.size() + operation.immediates.size() <= 2;
  const auto is_alike = [&](const Operation::Place& input) {
    return input.kind == result.kind || input.kind == kFlags;
  };
  return operation.outputs.size() == (operation.role == Role::SetFlags ? 2 : 1) &&
         operation.parameters.size() + operation.inputs.size() > 0 && std::ranges::all_of(operation.inputs, is_alike) &&
         operators_in(result.term) <= 1 + operation.inputs.size() - register_inputs(operation) &&
         register_inputs(operation) + operation.immediates.size() <= 2;
}

bool is_cheap_to_try(const Operation& operation, size_t most_inputs) {
  const unsigned heaviest = operation.role == Role::SetFlags ? 32 : 12;
  return register_inputs(operation) <= most_inputs && operation.forward.weight() < heaviest;
}

/// Whether an operation keeps to the register files that the problem has. A lone register may serve any problem.
Filter keeps_to_files(const Problem& problem, const isa::Isa& isa) {
  isa::RegSet foreign;
  for (size_t reg = 0; reg < isa.registers.size(); ++reg) {
    if (isa.registers[reg].file != reg && isa.registers[reg].file != isa.registers[0].file)
      foreign.set(isa.registers[reg].file);
  }
  for (const auto* values : {&problem.inputs, &problem.outputs}) {
    for (const Problem::Value& value : *values) {
      if (value.kind < foreign.size()) foreign.reset(value.kind);
    }
  }
  return [kinds = isa::members(foreign)](const Operation& operation) {
    return std::ranges::none_of(kinds, [&](Kind kind) { return operation.involves(kind); });
  };
}

std::vector<Recipe> tiers_for(const Problem& problem, std::span<const Example> examples, unsigned word,
                              const Options& options) {
  if (options.constants) return {{.admits = {}, .constants = *options.constants}};
  const std::vector<Word> constants = likely_constants(problem, examples, word);
  const auto first = [&](size_t count) {
    return std::vector(constants.begin(),
                       constants.begin() + static_cast<ptrdiff_t>(std::min(count, constants.size())));
  };
  const auto up_to = [&problem](size_t inputs) {
    return [&problem, inputs](const Operation& operation) {
      return operation.is_test() || is_basic(operation) || contains(problem.favourites, operation.form) ||
             (inputs > 0 && is_cheap_to_try(operation, inputs));
    };
  };
  const size_t fewest = 3 + std::min<size_t>(problem.hints.size(), 4);
  std::vector<Recipe> tiers{
      {.admits = up_to(0), .constants = first(fewest), .most_combinations = 8},
      {.admits = up_to(2), .constants = first(fewest + 3), .most_combinations = 16, .solving = Solving::OneToOne},
      {.admits = up_to(3), .constants = first(fewest + 9), .most_combinations = 32, .solving = Solving::OneToOne},
      {.constants = first(28), .splits_constants = true, .most_combinations = 80, .solving = Solving::All},
      {.constants = first(80), .splits_constants = true, .has_all_small_immediates = true, .solving = Solving::All}};
  if (options.is_bounded) tiers.pop_back();
  return tiers;
}

/// A narrow space in which to look for code that is too long for any tier.
struct Scout {
  Recipe recipe;
  size_t tier = 0;  ///< That it takes its constants from.
  Shape first;
};

/// Long code mostly has few constants and plain steps, and can be put in an order in which each reads the one before.
std::vector<Scout> scouts_for(std::span<const Recipe> tiers) {
  constexpr Shape kChain{.steps = 5, .is_chain = true};
  if (tiers.size() == 1) return {};
  const Recipe bare{.admits = tiers[0].admits, .constants = {}};
  Recipe rich = tiers[2];
  rich.admits = [](const Operation& operation) { return register_inputs(operation) <= 2; };
  rich.is_odd = [plain = bare.admits](const Operation& operation) {
    return !operation.immediates.empty() || !plain(operation);
  };
  rich.solving = Solving::None;
  return {{bare, 0, {.steps = 4}},
          {bare, 0, kChain},
          {tiers[0], 0, kChain},
          {rich, 2, {.steps = 4, .is_chain = true, .oddities = 1}}};
}

}  // namespace

std::vector<Plan> plan_stages(const Problem& problem, std::span<const Example> examples, const Vocabulary& vocabulary,
                              const Options& options) {
  constexpr uint64_t kWorkPerVariant = 250;
  const std::vector<Operation>& operations = vocabulary.operations();
  const auto has_role = [&](Role role) { return contains(operations | std::views::transform(&Operation::role), role); };
  const bool has_flags = has_role(Role::SetFlags);
  size_t most_guards = options.may_branch && has_role(Role::Branch) ? 1 : 0;
  if (has_role(Role::Predicate)) most_guards = 2;
  if (problem.takes_test) most_guards = 0;
  const auto is_flags = [](const Problem::Value& value) { return value.kind == kFlags || value.kind == kTruth; };
  const bool needs_flags =
      has_flags && (std::ranges::any_of(problem.inputs, is_flags) || std::ranges::any_of(problem.outputs, is_flags));
  const Filter is_at_home = keeps_to_files(problem, vocabulary.isa());

  std::vector<Plan> plans;
  const std::vector<Recipe> tiers = tiers_for(problem, examples, vocabulary.isa().word, options);
  const auto add = [&](const Recipe& recipe, size_t tier, bool with_flags, Shape first) {
    const size_t guards = first.guards;
    Plan& plan = plans.emplace_back(
        Plan{.recipe = recipe, .tier = tier, .has_flags = with_flags, .is_wide = !recipe.admits, .first = first});
    plan.recipe.admits = [=, &options, &problem, admits = recipe.admits](const Operation& operation) {
      const bool may_guard = guards > 0 && (operation.role != Role::Branch || options.may_branch);
      if (operation.is_test() && !(problem.takes_test ? problem.takes_test(operation) : may_guard)) return false;
      return (with_flags || !operation.involves(kFlags)) && is_at_home(operation) && (!admits || admits(operation));
    };
    if (guards > 0) plan.recipe.solving = Solving::None;
    for (const Operation& operation : operations) {
      if (plan.recipe.admits(operation))
        plan.toll += kWorkPerVariant * (operation.immediates.empty() ? 1 : plan.recipe.constants.size());
    }
  };
  for (size_t tier = 0; tier < tiers.size(); ++tier) {
    if (!needs_flags) add(tiers[tier], tier, false, {});
    if (has_flags) add(tiers[tier], tier, true, {});
    for (size_t guards = 1; guards <= most_guards && !tiers[tier].has_all_small_immediates; ++guards)
      add(tiers[tier], tier, has_flags, {.steps = guards, .guards = guards});
  }
  if (options.is_bounded) return plans;
  for (const auto& [recipe, tier, first] : scouts_for(tiers)) add(recipe, tier, needs_flags, first);
  return plans;
}

Forecast forecast(const Problem& problem, const Space& space, Shape shape) {
  // The share of moves that are neither redundant nor out of order, and the work of a row besides computing it.
  constexpr double kSurvivors = 0.45;
  constexpr double kSurvivorsInChain = 0.65;
  constexpr double kWorkPerTwin = 150;
  const double overhead = space.solved.empty() ? 8 : 16;
  const auto is_shelved = [](const Problem::Value& value) { return is_held(value.kind) && value.kind != kFlags; };
  const auto first = std::ranges::find_if(problem.outputs, is_shelved);
  const Kind usual = first == problem.outputs.end() ? Kind{0} : first->kind;
  const auto sum_over = [&](const std::vector<Family>& families, double values, const auto& weigh) {
    double total = 0;
    for (const Family& family : families) {
      const Operation& operation = *family.operation;
      auto count = static_cast<double>(family.variants.size()) * (operation.is_commutative ? 0.5 : 1);
      for (const Operation::Place& input : operation.inputs)
        count *= input.kind == usual ? values : (is_held(input.kind) ? 0.3 : 1);
      total += count * weigh(family);
    }
    return total;
  };
  const auto moves_over = [&](double values) {
    return sum_over(space.families, values, [](const Family&) { return 1; });
  };
  auto values = std::max(1.0, static_cast<double>(std::ranges::count_if(problem.inputs, is_shelved)));
  std::vector<double> choices;
  // The prefixes so far, by how many odd steps they have.
  std::vector<double> prefixes(shape.oddities + 1);
  prefixes[0] = 1;
  for (size_t step = 0; step < shape.prefix(); ++step, ++values) {
    const auto moves = [&](bool is_odd) {
      const auto weigh = [&](const Family& family) { return family.is_odd == is_odd ? 1 : 0; };
      const double all = sum_over(space.families, values, weigh);
      return shape.is_chain && step > 0 ? kSurvivorsInChain * (all - sum_over(space.families, values - 1, weigh))
                                        : kSurvivors * all;
    };
    const double before = std::accumulate(prefixes.begin(), prefixes.end(), 0.0);
    for (size_t odd = prefixes.size(); odd-- > 0;)
      prefixes[odd] = (prefixes[odd] * std::max(1.0, moves(false))) + (odd > 0 ? prefixes[odd - 1] * moves(true) : 0);
    choices.push_back(std::accumulate(prefixes.begin(), prefixes.end(), 0.0) / before);
  }

  const auto newest = [&](const std::vector<Family>& families) {
    const auto weigh = [&](const Family& family) { return overhead + family.operation->forward.weight(); };
    return sum_over(families, values, weigh) - (shape.prefix() > 0 ? sum_over(families, values - 1, weigh) : 0);
  };
  double per_prefix = 200 + newest(space.tests) + (newest(space.families) * (shape.guards == 1 ? 0.3 : 1));
  if (shape.guards == 0 && shape.steps > 1) {
    per_prefix += sum_over(space.families, values, [&](const Family& family) {
      return space.twins.contains(family.operation) ? kWorkPerTwin : 0;
    });
  }
  // Forward and backward rows, for each of the few shapes that a prefix can have.
  constexpr double kBytesPerMove = 2500;
  constexpr double kWorkPerMove = 150;
  double work = per_prefix;
  std::vector<double> per_move(choices.size());
  for (size_t step = choices.size(); step-- > 0; work *= choices[step]) per_move[step] = work;
  return {.work = work,
          .work_per_move = std::move(per_move),
          .work_to_lay_out = shape.steps == 0 ? 0 : kWorkPerMove * moves_over(values),
          .bytes_per_thread = kBytesPerMove * moves_over(values + 1)};
}

}  // namespace whittle::search

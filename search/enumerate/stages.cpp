#include "search/enumerate/stages.hpp"

#include <ranges>

#include "isa/isa.hpp"
#include "search/likely_constants.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::search::inline WHITTLE_LANES {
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

bool shifts_or_compares(const Operation& operation) {
  using enum term::Op;
  return std::ranges::any_of(term::subterms(operation.outputs[0].term), [](const Term& part) {
    return contains(std::array{Shl, LShr, AShr, Ult, Slt}, part.op());
  });
}

bool is_cheap_to_try(const Operation& operation, size_t most_inputs) {
  const unsigned heaviest = operation.role == Role::SetFlags ? 32 : 12;
  return register_inputs(operation) <= most_inputs && operation.forward.weight() < heaviest;
}

/// Whether an operation uses only the register files of the problem. The first file is always allowed, and so is any
/// file of one register, such as an accumulator.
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

/// The speculative stages: narrow spaces in which to look for code that is too long for any tier. Long code mostly has
/// few constants and plain steps, and can be put in an order in which each reads the one before.
std::vector<Plan> speculative_plans(std::span<const Recipe> tiers) {
  constexpr Shape kChain{.steps = 5, .is_chain = true};
  if (tiers.size() == 1) return {};
  const Recipe bare{.admits = tiers[0].admits, .constants = {}};
  Recipe rich = tiers[2];
  rich.admits = [](const Operation& operation) { return register_inputs(operation) <= 2; };
  rich.is_unusual = [plain = bare.admits](const Operation& operation) {
    return !operation.immediates.empty() || !plain(operation);
  };
  rich.solving = Solving::None;
  // A chain of adds and logic, and then any three steps.
  Recipe rich_end = rich;
  rich_end.is_unusual = [is_unusual = rich.is_unusual](const Operation& operation) {
    return is_unusual(operation) || shifts_or_compares(operation);
  };
  return {{.recipe = bare, .first = {.steps = 4}},
          {.recipe = bare, .first = kChain},
          {.recipe = tiers[0], .first = kChain},
          {.recipe = rich_end, .tier = 1, .first = {.steps = 5, .is_chain = true, .unusual = Shape::Unusual::Last}},
          {.recipe = rich, .tier = 2, .first = {.steps = 4, .is_chain = true, .unusual = Shape::Unusual::AnyOne}}};
}

constexpr size_t kTiersOfOtherGuards = 2;

/// The stages whose guarded steps are not just the last ones, each under its own test.
void add_other_guards(const Recipe& recipe, size_t tier, bool has_flags, const Problem& problem,
                      const Vocabulary& vocabulary, std::vector<Plan>& plans) {
  using enum Shape::Guarding;
  const auto add = [&](Shape first) -> Plan& {
    return plans.emplace_back(Plan{.recipe = recipe, .tier = tier, .has_flags = has_flags, .first = first});
  };
  add({.steps = 2, .guards = 1, .guarding = BeforeLast});
  if (problem.outputs.size() > 1) add({.steps = 2, .guards = 2, .guarding = Together});
  if (!contains(vocabulary.operations() | std::views::transform(&Operation::role), Role::Predicate)) return;
  add({.steps = 3, .guards = 2, .guarding = BeforeLast});
  // A compare, another under a predicate, and then the guarded steps.
  for (size_t guards = 1; guards <= 2 && tier == 0; ++guards)
    add({.steps = 2 + guards, .guards = guards}).recipe.has_predicated_compares = true;
}

/// Removes from a plan's recipe the tests, the flags and the register files that it has no use for.
void restrict_recipe(Plan& plan, const Problem& problem, const Filter& is_at_home, bool may_branch) {
  const bool has_guards = plan.first.guards > 0;
  plan.is_wide = !plan.recipe.admits;
  if (has_guards) plan.recipe.solving = Solving::None;
  plan.recipe.admits = [=, &problem, has_flags = plan.has_flags,
                        admits = plan.recipe.admits](const Operation& operation) {
    const bool may_guard = has_guards && (operation.role != Role::Branch || may_branch);
    if (operation.is_test() && !(problem.takes_test ? problem.takes_test(operation) : may_guard)) return false;
    return (has_flags || !operation.involves(kFlags)) && is_at_home(operation) && (!admits || admits(operation));
  };
}

uint64_t setup_work_of(const Recipe& recipe, const Vocabulary& vocabulary) {
  uint64_t variants = 0;
  for (const Operation& operation : vocabulary.operations()) {
    if (recipe.admits(operation)) variants += operation.immediates.empty() ? 1 : recipe.constants.size();
  }
  return (budgets::price::kVariant * variants) +
         (recipe.has_predicated_compares ? budgets::price::kPredicatedCompares : 0);
}

}  // namespace

std::vector<Plan> plan_stages(const Problem& problem, std::span<const Example> examples, const Vocabulary& vocabulary,
                              const Options& options) {
  const std::vector<Operation>& operations = vocabulary.operations();
  const auto has_role = [&](Role role) { return contains(operations | std::views::transform(&Operation::role), role); };
  const bool has_flags = has_role(Role::SetFlags);
  size_t most_guards = options.may_branch && has_role(Role::Branch) ? 1 : 0;
  if (has_role(Role::Predicate)) most_guards = 2;
  // See `Candidate::Step::Guard`.
  const auto may_be_guarded = [](const Problem::Value& output) { return output.kind != kFlags; };
  if (problem.takes_test || std::ranges::none_of(problem.outputs, may_be_guarded)) most_guards = 0;
  const auto is_flags = [](const Problem::Value& value) { return value.kind == kFlags || value.kind == kTruth; };
  const bool needs_flags =
      has_flags && (std::ranges::any_of(problem.inputs, is_flags) || std::ranges::any_of(problem.outputs, is_flags));
  const Filter is_at_home = keeps_to_files(problem, vocabulary.isa());

  std::vector<Plan> plans;
  const std::vector<Recipe> tiers = tiers_for(problem, examples, vocabulary.isa().word, options);
  for (size_t tier = 0; tier < tiers.size(); ++tier) {
    const auto add = [&](bool with_flags, size_t guards) {
      plans.push_back(
          {.recipe = tiers[tier], .tier = tier, .has_flags = with_flags, .first = {.steps = guards, .guards = guards}});
    };
    if (!needs_flags) add(false, 0);
    if (has_flags) add(true, 0);
    plans.back().is_widest = tier + 1 == tiers.size();
    for (size_t guards = 1; guards <= most_guards && !tiers[tier].has_all_small_immediates; ++guards)
      add(has_flags, guards);
    if (most_guards > 0 && tier < kTiersOfOtherGuards)
      add_other_guards(tiers[tier], tier, has_flags, problem, vocabulary, plans);
  }
  if (!options.is_bounded) {
    for (Plan& speculative : speculative_plans(tiers))
      plans.emplace_back(std::move(speculative)).has_flags = needs_flags;
  }
  for (Plan& plan : plans) {
    restrict_recipe(plan, problem, is_at_home, options.may_branch);
    plan.setup_work = setup_work_of(plan.recipe, vocabulary);
  }
  return plans;
}

}  // namespace whittle::search::inline WHITTLE_LANES

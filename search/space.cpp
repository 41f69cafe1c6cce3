#include "search/space.hpp"

#include <ranges>
#include <set>

#include "support/text.hpp"

namespace whittle::search {
namespace {

constexpr unsigned kSmallImmediate = 6;

/// The values to try for one immediate, the likeliest first.
std::vector<Bits> values_for(const Operation& operation, const isa::Operand& operand, const Recipe& recipe,
                             unsigned word) {
  const unsigned width = operand.width;
  const bool is_unsigned = operand.kind == isa::Operand::Kind::Unsigned;
  std::vector<Bits> values;
  const auto add = [&](Bits value) {
    if (!contains(values, value & term::ones(width))) values.push_back(value & term::ones(width));
  };
  const auto fits = [&](Word constant) {
    return is_unsigned ? constant <= term::ones(width)
                       : term::as_signed(constant & term::ones(width), width) == term::as_signed(constant, word);
  };
  // An immediate that is loaded above some zeros is chosen by the constant that it makes.
  const bool is_load = operation.inputs.empty() && operation.parameters.size() == 1 && width < word;
  const unsigned gap = is_load ? std::countr_one(operation.parameters[0].facts().zeros) : 0;
  const bool is_upper = gap > kSmallImmediate;
  bool needs_extremes = false;
  for (const Word constant : recipe.constants) {
    const Bits size = std::min(constant, -constant & term::ones(word));
    if (is_upper) {
      if ((constant & term::ones(gap)) == 0) add(constant >> gap);
      if (!recipe.splits_constants || size < term::sign_bit(gap)) continue;
      add(constant >> gap);
      add((constant + term::sign_bit(gap)) >> gap);
    } else if (fits(constant)) {
      add(constant);
    } else if (recipe.splits_constants && width > kSmallImmediate && size >= term::sign_bit(width)) {
      add(constant);
      needs_extremes = needs_extremes || size <= Bits{2} << width;
    }
  }
  if (needs_extremes && !is_unsigned) {
    add(term::sign_bit(width) - 1);
    add(term::sign_bit(width));
  }
  for (Bits value = 0; recipe.has_all_small_immediates && width <= kSmallImmediate && value <= term::ones(width);
       ++value)
    add(value);
  return values;
}

Family family_of(const Operation& operation, const Recipe& recipe, const Vocabulary& vocabulary) {
  // Each combination of immediates, with the sum of their ranks.
  std::vector<std::pair<size_t, std::vector<Bits>>> combinations(1);
  for (const size_t operand : operation.immediates) {
    const std::vector<Bits> values =
        values_for(operation, operation.form->operands[operand], recipe, vocabulary.isa().word);
    for (const auto& [rank, chosen] : std::exchange(combinations, {})) {
      for (size_t i = 0; i < values.size(); ++i)
        combinations.emplace_back(rank + i, chosen).second.push_back(values[i]);
    }
  }
  std::ranges::stable_sort(combinations, {}, [](const auto& combination) { return combination.first; });
  Family family{.operation = &operation,
                .variants = {},
                .parameters = lanes::FilledRows(operation.lane_bits()),
                .is_unusual = recipe.is_unusual && recipe.is_unusual(operation)};
  std::set<std::vector<Word>> seen;
  for (const auto& [rank, values] : combinations) {
    if (operation.immediates.size() > 1 && family.variants.size() == recipe.most_combinations) break;
    const std::optional<Variant>& variant = vocabulary.variant(operation, values);
    if (variant && seen.insert(variant->parameters).second) family.variants.push_back(*variant);
  }
  for (size_t i = 0; i < operation.parameters.size(); ++i) {
    for (const Variant& variant : family.variants) family.parameters.push_back(variant.parameters[i]);
  }
  return family;
}

void add_accesses(Space& space, const Vocabulary& vocabulary, const Recipe& recipe, const Problem& problem) {
  for (const Access& access : problem.accesses) {
    for (const Operation& operation : vocabulary.operations(access)) {
      // Leave scaled indexing with write-back to the widest spaces: it is seldom needed, and expensive to try.
      const size_t parts = operation.inputs.size() + operation.immediates.size() - (access.is_store ? 3 : 2);
      if (parts > 2 && operation.outputs.size() > 1 && recipe.admits && !recipe.splits_constants) continue;
      if (Family family = family_of(operation, {.constants = problem.offsets}, vocabulary); !family.variants.empty())
        space.families.push_back(std::move(family));
    }
  }
}

/// The kinds of each set of two or more of an operation's outputs, in ascending order.
void add_output_sets(const Operation& operation, std::set<Kinds>& sets) {
  for (unsigned set = 1; set < 1U << operation.outputs.size(); ++set) {
    if (std::has_single_bit(set)) continue;
    Kinds kinds;
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      if ((set >> i & 1) != 0) kinds.push_back(operation.outputs[i].kind);
    }
    std::ranges::sort(kinds);
    sets.insert(std::move(kinds));
  }
}

bool can_read(const Operation& operation, const Kinds& kinds) {
  return std::ranges::all_of(kinds, [&](Kind kind) {
    return std::ranges::count(operation.inputs, kind, &Operation::Place::kind) >= std::ranges::count(kinds, kind);
  });
}

/// Works out what the steps of a space cost at least, and how they can end a candidate.
void scan(Space& space, const Problem& problem) {
  const auto is_target = [&](const Operation::Place& place) {
    return contains(problem.outputs | std::views::transform(&Problem::Value::kind), place.kind);
  };
  const auto least_cost_of = [](const Family& family) {
    return std::ranges::min(family.variants | std::views::transform(&Variant::least_cost));
  };
  for (const Family& test : space.tests) space.least_test_cost = std::min(space.least_test_cost, least_cost_of(test));
  for (const Family& family : space.families) {
    const Operation& operation = *family.operation;
    const auto targets = static_cast<size_t>(std::ranges::count_if(operation.outputs, is_target));
    const unsigned cost = least_cost_of(family);
    space.most_inputs = std::max(space.most_inputs, operation.inputs.size());
    space.most_targets = std::max(space.most_targets, targets);
    if (!operation.is_test()) space.least_cost = std::min(space.least_cost, cost);
    if (targets > 0) space.least_last_cost = std::min(space.least_last_cost, cost);
    add_output_sets(operation, space.joint_kinds);
  }
  std::erase_if(space.joint_kinds, [&](const Kinds& kinds) {
    return std::ranges::none_of(space.families, [&](const Family& last) {
      return can_read(*last.operation, kinds) && std::ranges::any_of(last.operation->outputs, is_target);
    });
  });
  for (const Operation* operation : space.solved) {
    space.least_cost = std::min(space.least_cost, operation->least_cost);
    if (is_target(operation->outputs[0]))
      space.least_last_cost = std::min(space.least_last_cost, operation->least_cost);
  }
}

}  // namespace

std::vector<std::string> Space::mnemonics() const {
  std::vector<std::string> names;
  for (const Family& family : families) {
    if (!contains(names, family.operation->form->mnemonic)) names.push_back(family.operation->form->mnemonic);
  }
  return names;
}

Space make_space(const Vocabulary& vocabulary, const Recipe& recipe, const Problem& problem) {
  Space space{.families = {},
              .tests = {},
              .constants = recipe.constants,
              .has_all_small_immediates = recipe.has_all_small_immediates,
              .solving = recipe.solving,
              .solved = {}};
  for (const Operation& operation : vocabulary.operations()) {
    if (recipe.admits && !recipe.admits(operation)) continue;
    if (Family family = family_of(operation, recipe, vocabulary); !family.variants.empty())
      (operation.is_test() && !problem.takes_test ? space.tests : space.families).push_back(std::move(family));
    if (recipe.solving == Solving::None) continue;
    const ImmediateSolver* const solver = operation.solver();
    if (solver != nullptr && (solver->is_one_to_one || recipe.solving == Solving::All))
      space.solved.push_back(&operation);
  }
  for (const Operation& compare :
       recipe.has_predicated_compares ? vocabulary.predicated_compares() : std::span<const Operation>()) {
    if (Family family = family_of(compare, recipe, vocabulary); !family.variants.empty())
      space.families.push_back(std::move(family));
  }
  add_accesses(space, vocabulary, recipe, problem);
  scan(space, problem);
  return space;
}

}  // namespace whittle::search

#include "verify/semantics.hpp"

#include <fmt/format.h>

#include "analysis/cfg.hpp"
#include "support/text.hpp"
#include "term/audit.hpp"
#include "term/demand.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::verify {
namespace {

constexpr size_t kMostEvaluations = 200'000;

uint64_t key_of(const isa::Instruction& instruction) {
  uint64_t key = absl::Hash<const isa::Form*>()(instruction.form);
  for (const isa::Argument& argument : instruction.arguments)
    key = term::mix(key ^ (argument.symbolic ? argument.symbolic->value.hash() : argument.value));
  return key;
}

bool has_symbol(const Term& term) {
  return std::ranges::any_of(term::variables(term),
                             [](const Term& part) { return isa::symbol_name(part).has_value(); });
}

std::vector<Term> node_values(const Formula& formula, std::span<const Term* const> inputs) {
  std::vector<Term> values;
  values.reserve(formula.nodes.size());
  for (const Formula::Node& node : formula.nodes) {
    if (node.term.args().empty()) {
      values.push_back(node.input < 0 ? node.term : *inputs[static_cast<size_t>(node.input)]);
      continue;
    }
    term::Shape shape{
        .op = node.term.op(), .width = node.term.width(), .value = node.term.value(), .name = node.term.name()};
    for (size_t i = 0; i < node.term.args().size(); ++i) shape.args[i] = values[node.operands[i]];
    values.push_back(term::make(std::move(shape)));
  }
  return values;
}

/// An instruction under a predicate reads what those before it under the same predicate have written.
Term result_of(const Formula& formula, std::span<const Term* const> inputs) {
  const auto values = node_values(formula, inputs);
  const Formula::Node& root = formula.nodes.back();
  if (!root.term.is(term::Op::Ite)) return values.back();
  const Term& condition = values[root.operands[0]];
  const bool is_denial = condition.is(term::Op::Not);
  const auto is_choice = [&](const Term* input) {
    return input->is(term::Op::Ite) && (*input)[0] == (is_denial ? condition[0] : condition);
  };
  if (std::ranges::none_of(inputs, is_choice)) return values.back();
  const auto arm = [&](bool holds) {
    absl::InlinedVector<const Term*, 4> settled;
    for (const Term* input : inputs)
      settled.push_back(is_choice(input) ? &(*input)[holds == is_denial ? 2 : 1] : input);
    return node_values(formula, settled)[root.operands[holds ? 1 : 2]];
  };
  Term result = term::ite(condition, arm(true), arm(false));
  if (term::Audit::is_on()) term::Audit::record({.by = "a shared predicate", .before = values.back(), .after = result});
  return result;
}

}  // namespace

absl::InlinedVector<Bits, 4> Formula::demands(Bits mask) const {
  const Bits all = term::ones(nodes.back().term.width());
  if ((mask & all) == all && needs.size() == widths.size()) return {needs.begin(), needs.end()};
  absl::InlinedVector<Bits, 4> result(widths.size());
  absl::InlinedVector<Bits, 16> masks(nodes.size());
  masks.back() = mask;
  for (size_t index = nodes.size(); index-- > 0;) {
    const Node& node = nodes[index];
    const Bits own = masks[index] & term::ones(node.term.width());
    if (own == 0) continue;
    if (node.input >= 0) result[static_cast<size_t>(node.input)] = own;
    for (size_t i = 0; i < node.term.args().size(); ++i) masks[node.operands[i]] |= term::demand_on(node.term, i, own);
  }
  return result;
}

const Formula& SemanticsCache::formula_of(const Term& generic, std::span<const Term> inputs) {
  const auto [found, is_new] = formulas_.try_emplace(generic);
  Formula& formula = found->second;
  if (!is_new) return formula;
  term::TermMap<uint16_t> numbers;
  for (const Term& part : term::subterms(generic)) {
    numbers[part] = static_cast<uint16_t>(formula.nodes.size());
    Formula::Node& node = formula.nodes.emplace_back(Formula::Node{.term = part});
    for (size_t i = 0; i < part.args().size(); ++i) node.operands[i] = numbers.at(part[i]);
    if (const auto input = std::ranges::find(inputs, part); input != inputs.end())
      node.input = static_cast<int>(input - inputs.begin());
  }
  for (const Term& input : inputs) formula.widths.push_back(input.width());
  const auto needs = formula.demands(~Bits{0});
  formula.needs.assign(needs.begin(), needs.end());
  return formula;
}

Expression SemanticsCache::express(const Term& term, const isa::Effect& effect, const isa::Isa& isa) {
  Expression expression;
  std::vector<Term> inputs;
  // A condition and its opposite then differ only by a negation.
  term::Substitution number(
      [](const Term& part) { return part.is(term::Op::Or) && part.width() == 1 ? ~(~part[0] & ~part[1]) : part; });
  for (const Term& variable : term::variables(term)) {
    const auto load = std::ranges::find_if(
        effect.accesses, [&](const isa::Access& access) { return !access.is_store && access.value == variable; });
    if (variable == isa.pc) {
      expression.inputs.push_back(Expression::kAddress);
    } else if (const std::optional<isa::Reg> reg = isa.register_of(variable)) {
      expression.inputs.push_back(*reg);
    } else if (load != effect.accesses.end()) {
      expression.inputs.push_back(place_of(isa, Temporary::Loaded) +
                                  static_cast<Place>(load - effect.accesses.begin()));
    } else if (contains(effect.undefined, variable)) {
      expression.inputs.push_back(Expression::kUndefined);
    } else {
      continue;
    }
    number.set(variable, inputs.emplace_back(term::variable(fmt::format("@in{}", inputs.size()), variable.width())));
  }
  const Term generic = number(term);
  // Renaming reorders operands, and the simplifier may then find that an input does not matter.
  if (!std::ranges::all_of(inputs, [&](const Term& input) { return term::mentions(generic, input); }))
    throw Unsupported("an instruction's behaviour is beyond the analysis");
  expression.formula = &formula_of(generic, inputs);
  return expression;
}

void SemanticsCache::add_rotation(Compiled& made, const isa::Isa& isa) {
  const isa::Effect& effect = made.effect;
  // Registers are named as in the function's own window, and leaving that brings back the caller's stack pointer.
  const Term& stack = isa.registers[abi_.stack_pointer].value;
  if (term::mentions(effect.rotation, stack)) throw Unsupported("the stack pointer moves the register window");
  Expression sum = express(stack + effect.rotation, effect, isa);
  std::ranges::replace(sum.inputs, Place{abi_.stack_pointer}, place_of(isa, Temporary::Rotation));
  made.results.writes.emplace_back(place_of(isa, Temporary::Rotation), std::move(sum));
  if (effect.target) {
    std::erase_if(made.results.writes, [&](const auto& write) { return write.first == abi_.stack_pointer; });
    made.results.writes.emplace_back(abi_.stack_pointer, express(stack, effect, isa)).second.inputs = {
        place_of(isa, Temporary::Origin)};
  }
}

Compiled SemanticsCache::translate(const isa::Instruction& instruction, const ir::Function& function) {
  const isa::Isa& isa = *function.isa;
  Compiled made;
  made.effect = effect_of(function.literals->aligned(instruction), isa::Hazards::Tracked);
  const isa::Effect& effect = made.effect;
  const auto of = [&](const Term& term) { return express(term, effect, isa); };
  const auto set = [&](Assignments& list, Temporary temporary, const Term& term) {
    list.writes.emplace_back(place_of(isa, temporary), of(term));
  };
  if (effect.accesses.size() > kMostAccesses) throw Unsupported("an instruction makes too many accesses");
  if (effect.predicate) set(made.test, Temporary::Test, effect.predicate);
  if (!effect.fault.is_zero()) made.event.fault = made.results.fault = of(effect.fault);
  if (effect.event != isa::Event::None) {
    set(made.event, Temporary::Test, effect.raises);
    set(made.event, Temporary::Code, term::resize(effect.code, term::kMaxWidth));
  }
  const auto move = std::ranges::find(effect.writes, abi_.stack_pointer, &std::pair<isa::Reg, Term>::first);
  const bool is_push = move != effect.writes.end() && std::ranges::all_of(effect.accesses, &isa::Access::is_store);
  for (const isa::Access& access : effect.accesses) {
    made.accesses.push_back(
        {.is_store = access.is_store,
         .bytes = access.bytes(),
         .guard = of(access.guard),
         .requested = of(access.requested),
         .rounded = access.address == access.requested ? std::nullopt : std::optional(of(access.address)),
         .stored = access.is_store ? std::optional(of(access.value)) : std::nullopt,
         .pushed_to = is_push && made.accesses.empty() ? std::optional(of(move->second)) : std::nullopt,
         .loaded = place_of(isa, Temporary::Loaded) + static_cast<Place>(made.accesses.size()),
         .is_restartable = is_restartable(instruction)});
  }
  for (const auto& [reg, value] : effect.writes) made.results.writes.emplace_back(reg, of(value));
  if (effect.target) {
    set(made.results, Temporary::Jumps, effect.jumps);
    set(made.results, Temporary::Target, effect.target);
    set(made.results, Temporary::State, effect.state ? effect.state : term::like(effect.target, isa.state));
  }
  if (effect.rotation) add_rotation(made, isa);
  if (isa.linker_relaxes && !effect.target && (effect.touches_memory() || !effect.writes.empty())) {
    const Term& result = effect.touches_memory() ? effect.accesses[0].address : effect.writes[0].second;
    if (has_symbol(result)) made.relocated = of(result);
  }
  return made;
}

const Compiled& SemanticsCache::compile(const isa::Instruction& instruction, const ir::Function& function) {
  const bool has_symbols = instruction.has_symbol();
  std::vector<Entry>& entries = compiled_[key_of(instruction)];
  for (const Entry& entry : entries) {
    if (entry.instruction == instruction && entry.instruction.bytes() == instruction.bytes() &&
        entry.instruction.place == instruction.place && (!has_symbols || entry.literals == function.literals))
      return *entry.compiled;
  }
  entries.push_back({.instruction = instruction,
                     .literals = function.literals,
                     .compiled = std::make_unique<Compiled>(translate(instruction, function))});
  return *entries.back().compiled;
}

Term SemanticsCache::evaluate(const Formula& formula, std::span<const Term* const> inputs) {
  const Formula::Node& root = formula.nodes.back();
  if (inputs.empty()) return root.term;
  if (root.input >= 0) return *inputs[0];
  uint64_t key = root.term.hash();
  for (const Term* input : inputs) key = term::mix(key ^ input->hash());
  if (evaluations_.size() > kMostEvaluations) evaluations_.clear();
  Evaluation& known = evaluations_[key];
  const auto is_same = [](const Term& a, const Term* b) { return a == *b; };
  if (known.formula == &formula && std::ranges::equal(known.inputs, inputs, is_same)) return known.result;

  known = {.formula = &formula, .inputs = {}, .result = result_of(formula, inputs)};
  for (const Term* input : inputs) known.inputs.push_back(*input);
  return known.result;
}

}  // namespace whittle::verify

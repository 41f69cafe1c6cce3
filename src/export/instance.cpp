#include "export/instance.hpp"

#include "rules/encoding.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::exporter {
namespace {

bool meets_conditions(const rules::Rule& rule, const rules::Binding& binding) {
  const term::Term all = rule.condition() & rules::registers_fit(rule.match) & rules::registers_fit(rule.replace);
  return rules::evaluate(rule, all, binding) != 0;
}

void move_apart(const rules::Rule& rule, const isa::Abi& abi, rules::Binding& binding) {
  const isa::RegSet fixed = rules::fixed_registers(rule).set(abi.stack_pointer);
  std::vector<isa::Reg> spare = abi.scratch;
  std::ranges::copy(isa::members(abi.saved), std::back_inserter(spare));
  for (size_t i = binding.registers.size(); i-- > 0;) {
    const isa::Reg own = binding.registers[i];
    if (!fixed[own] && std::ranges::count(binding.registers, own) == 1) continue;
    const auto fresh = std::ranges::find_if(spare, [&](isa::Reg reg) {
      return rule.variables[i].allowed[reg] && !fixed[reg] && !contains(binding.registers, reg);
    });
    if (fresh == spare.end()) continue;
    binding.registers[i] = *fresh;
    if (!meets_conditions(rule, binding)) binding.registers[i] = own;
  }
}

}  // namespace

std::optional<rules::Binding> widest_example(const rules::Rule& rule, const isa::Abi& abi) {
  std::optional<rules::Binding> example = rules::example_of(rule, abi);
  if (!example) return std::nullopt;
  rules::Binding binding = *example;
  binding.dead = rule.isa->writable().reset(abi.stack_pointer);
  if (!meets_conditions(rule, binding)) return example;
  move_apart(rule, abi, binding);
  for (const isa::Reg reg : isa::members(binding.dead)) {
    binding.dead.reset(reg);
    binding.dead[reg] = rules::evaluate(rule, rule.condition(), binding) == 0;
  }
  for (size_t i = 0; i < rule.variables.size(); ++i) {
    if (rule.variables[i].is_scratch) binding.dead.set(binding.registers[i]);
  }
  return binding;
}

term::Term demands_on_constants(const rules::Rule& rule, const rules::Binding& binding) {
  term::Substitution known([&](const term::Term& part) {
    return part.is(term::Op::Apply) ? term::truth(binding.dead[part[0].value()]) : part;
  });
  for (size_t i = 0; i < rule.variables.size(); ++i)
    known.set(rule.variables[i].index(), term::constant(binding.registers[i], isa::kRegBits));
  const auto fits = [](const rules::Lines& lines) { return rules::numbers_fit(lines) & rules::registers_fit(lines); };
  return known(fits(rule.match) & rule.condition() & fits(rule.replace));
}

term::Term with_constants(const rules::Rule& rule, const term::Term& term, const rules::Binding& binding) {
  term::Substitution known;
  for (size_t i = 0; i < rule.constants.size(); ++i)
    known.set(rule.constants[i], term::like(rule.constants[i], binding.constants[i]));
  return known(term);
}

}  // namespace whittle::exporter

#include "rules/binding.hpp"

#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "rules/encoding.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::rules {
namespace {

size_t variable_at(const Rule& rule, const Term& index) {
  return static_cast<size_t>(std::ranges::find(rule.variables, index.name(), &Variable::name) - rule.variables.begin());
}

size_t constant_at(const Rule& rule, const Term& name) {
  return static_cast<size_t>(std::ranges::find(rule.constants, name) - rule.constants.begin());
}

/// Binds a rule's variables and constants by matching it against code.
class Binder {
 public:
  explicit Binder(const Rule& rule) : rule_(rule) {
    binding.registers.resize(rule.variables.size());
    binding.constants.resize(rule.constants.size());
  }

  bool take(std::span<const isa::Instruction* const> code) {
    const auto each_operand = [&](auto visit) {
      for (size_t line = 0; line < code.size(); ++line) {
        const std::vector<Argument>& arguments = rule_.match[line].arguments;
        for (size_t i = 0; i < arguments.size(); ++i) {
          if (!visit(arguments[i], code[line]->form->operands[i], code[line]->arguments[i])) return false;
        }
      }
      return true;
    };
    return std::ranges::equal(code, rule_.match, {}, &isa::Instruction::form, &Line::form) &&
           each_operand(std::bind_front(&Binder::take_name, this)) &&
           each_operand(std::bind_front(&Binder::agrees, this));
  }

  bool take_scratch(std::span<const Reg> spare) {
    if (rule_.variables.empty() || !rule_.variables.back().is_scratch) return true;
    RegSet free = binding.dead & ~named_ & ~fixed_registers(rule_);
    for (size_t i = 0; i < rule_.variables.size(); ++i) {
      if (!rule_.variables[i].is_scratch) continue;
      const auto found =
          std::ranges::find_if(spare, [&](Reg reg) { return free[reg] && rule_.variables[i].allowed[reg]; });
      if (found == spare.end()) return false;
      free.reset(binding.registers[i] = *found);
    }
    return true;
  }

  Binding binding;

 private:
  bool take_name(const Argument& wanted, const isa::Operand& operand, const isa::Argument& given) {
    if (wanted.kind == Argument::Kind::Label) binding.label = given;
    if (!wanted.value) return true;
    if (given.symbolic) return false;
    if (wanted.kind == Argument::Kind::Register) {
      named_.set(given.value);
      if (wanted.value.is_const()) return wanted.value.value() == given.value;
      const size_t index = variable_at(rule_, wanted.value);
      const bool is_new = !std::exchange(is_bound_[index], true);
      return (std::exchange(binding.registers[index], given.value) == given.value || is_new) &&
             rule_.variables[index].allowed[given.value];
    }
    if (wanted.value.is(term::Op::Var))
      binding.constants[constant_at(rule_, wanted.value)] = written_number(operand, given.value, rule_.isa->word);
    return true;
  }

  bool agrees(const Argument& wanted, const isa::Operand& operand, const isa::Argument& given) const {
    return wanted.kind != Argument::Kind::Number ||
           evaluate(rule_, wanted.value, binding) == written_number(operand, given.value, rule_.isa->word);
  }

  const Rule& rule_;
  std::array<bool, kMostVariables> is_bound_{};
  RegSet named_;
};

/// Takes out of `binding.dead` each register that the conditions do not need there.
Binding with_least_dead(const Rule& rule, Binding binding) {
  const Term condition = rule.condition();
  for (const Reg reg : isa::members(binding.dead)) {
    binding.dead.reset(reg);
    binding.dead[reg] = evaluate(rule, condition, binding) == 0;
  }
  for (size_t i = 0; i < rule.variables.size(); ++i) {
    if (rule.variables[i].is_scratch) binding.dead.set(binding.registers[i]);
  }
  return binding;
}

/// The match with seeded values for its names.
std::optional<std::vector<isa::Instruction>> some_match(const Rule& rule, std::span<const Reg> spare,
                                                        term::Random& random) {
  Binding guess{.label = {.symbolic = isa::symbolic(".L1", rule.isa->word)}};
  for (const Variable& variable : rule.variables) {
    const auto is_fresh = [&](Reg reg) { return variable.allowed[reg] && !contains(guess.registers, reg); };
    const auto fresh = std::ranges::find_if(spare, is_fresh);
    guess.registers.push_back(fresh != spare.end() && !random.one_in(8) ? *fresh
                                                                        : random.pick(isa::members(variable.allowed)));
  }
  for (size_t i = 0; i < rule.constants.size(); ++i) {
    const Bits edgy = random.edgy(1 + static_cast<unsigned>(random.below(rule.isa->word)), guess.constants);
    guess.constants.push_back((random.one_in(4) ? -edgy : edgy) & term::ones(rule.isa->word));
  }
  return instantiate(rule, rule.match, guess);
}

}  // namespace

RegSet fixed_registers(const Rule& rule) {
  RegSet fixed;
  for (const Lines* side : {&rule.match, &rule.replace}) {
    for (const Line& line : *side) {
      for (const isa::Port& port : line.form->meaning().ports) {
        const Term index =
            port.operand < 0 ? term::constant(port.fixed, isa::kRegBits) : line.arguments[port.operand].value;
        if (index.is_const()) fixed.set(index.value());
      }
    }
  }
  for (const Term& part : term::subterms(rule.condition())) {
    if (part.is_const() && part.width() == isa::kRegBits && part.value() < rule.isa->registers.size())
      fixed.set(part.value());
  }
  return fixed;
}

Bits evaluate(const Rule& rule, const Term& term, const Binding& binding) {
  return term::evaluate(term, [&](const Term& leaf) -> Bits {
    if (leaf.is(term::Op::Apply)) return binding.dead[evaluate(rule, leaf[0], binding)] ? 1 : 0;
    return leaf.name().starts_with('%') ? binding.registers[variable_at(rule, leaf)]
                                        : binding.constants[constant_at(rule, leaf)];
  });
}

std::optional<std::vector<isa::Instruction>> instantiate(const Rule& rule, const Lines& lines, const Binding& binding) {
  std::vector<isa::Instruction> code;
  for (const Line& line : lines) {
    isa::Instruction made{.form = line.form, .arguments = isa::Arguments(line.arguments.size())};
    for (size_t i = 0; i < line.arguments.size(); ++i) {
      const Argument& argument = line.arguments[i];
      const isa::Operand& operand = line.form->operands[i];
      if (argument.kind == Argument::Kind::Label) made.arguments[i] = binding.label;
      if (!argument.value) continue;
      const Bits value = evaluate(rule, argument.value, binding);
      const Bits bits = operand.is_register() ? value : value & term::ones(operand.width);
      if (written_number(operand, bits, rule.isa->word) != value) return std::nullopt;
      made.arguments[i].value = bits;
    }
    if (!isa::solve_fields(made)) return std::nullopt;
    made.short_form = isa::short_form_of(made);
    code.push_back(std::move(made));
  }
  return code;
}

bool is_instance(const Rule& rule, std::span<const isa::Instruction* const> code) { return Binder(rule).take(code); }

std::optional<Binding> bind(const Rule& rule, std::span<const isa::Instruction* const> code, const RegSet& dead,
                            std::span<const Reg> spare) {
  Binder binder(rule);
  binder.binding.dead = dead;
  const auto holds = [&](const Condition& condition) { return evaluate(rule, condition.holds, binder.binding) != 0; };
  if (!binder.take(code) || !binder.take_scratch(spare) || !std::ranges::all_of(rule.conditions, holds))
    return std::nullopt;
  return std::move(binder.binding);
}

std::optional<Binding> example_of(const Rule& rule, const isa::Abi& abi) {
  constexpr int kTrials = 20'000;
  const auto bound = [&](const std::vector<isa::Instruction>& code) -> std::optional<Binding> {
    std::vector<const isa::Instruction*> lines(code.size());
    std::ranges::transform(code, lines.begin(), [](const isa::Instruction& line) { return &line; });
    std::optional<Binding> binding =
        rules::bind(rule, lines, rule.isa->writable().reset(abi.stack_pointer), abi.scratch);
    if (!binding || !instantiate(rule, rule.replace, *binding)) return std::nullopt;
    return with_least_dead(rule, *std::move(binding));
  };
  std::vector<isa::Instruction> own;
  for (const std::string& line : rule.evidence.example)
    std::ranges::copy(isa::parse(*rule.isa, line).instructions, std::back_inserter(own));
  std::optional<Binding> found = bound(own);
  term::Random random(1);
  for (int trial = 0; trial < kTrials && !found; ++trial) {
    if (const auto code = some_match(rule, abi.scratch, random)) found = bound(*code);
  }
  return found;
}

}  // namespace whittle::rules

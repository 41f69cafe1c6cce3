#include "export/gcc/operands.hpp"
#include "export/gcc/patterns.hpp"
#include "rules/encoding.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

/// No variable of a rule has such a name.
Term fresh_register(size_t number) { return term::variable(fmt::format("%{}", number), isa::kRegBits); }

bool is_operation_on_words(const Rtl& rtl, const Port& port) {
  const auto is_word_leaf = [&](const Rtl& part) {
    return part.is_number() || (part.is_register() && part.mode == port.word_mode() && !part.value.is_const());
  };
  return contains(port.plain_codes, rtl.code) && rtl.mode == port.word_mode() && rtl.parts[0].is_register() &&
         std::ranges::all_of(rtl.parts, is_word_leaf);
}

/// Whether GCC's combiner keeps a tree in this shape. It folds adjacent constants, and moves `not` and `neg` inwards.
bool is_left_alone(const Rtl& tree) {
  return std::ranges::none_of(parts_of(tree), [](const Rtl* outer) {
    if (outer->is_leaf() || std::ranges::all_of(outer->parts, &Rtl::is_leaf)) return false;
    return outer->parts.size() == 1 || (outer->parts[1].is_number() && outer->parts[0].parts.back().is_number());
  });
}

/// The match as one expression, if each line's result is read once.
std::optional<Rtl> tree_of(const Plan& plan, const Port& port) {
  term::TermMap<Rtl> unread;
  std::vector<Term> written;
  for (const std::vector<Spelling>& spellings : plan.match) {
    const Rtl& to = spellings[0].rtl.parts[0];
    Rtl from = spellings[0].rtl.parts[1];
    if (!to.is_register() || !is_operation_on_words(from, port) || !spellings[0].conditions.empty())
      return std::nullopt;
    for (Rtl& part : from.parts) {
      if (!part.is_register() || !contains(written, part.value)) continue;
      auto source = unread.extract(part.value);
      if (!source) return std::nullopt;
      part = std::move(source.mapped());
    }
    written.push_back(to.value);
    if (!unread.try_emplace(to.value, ordered(from)).second) return std::nullopt;
  }
  if (unread.size() != 1 || !is_left_alone(unread.begin()->second)) return std::nullopt;
  return unread.begin()->second;
}

/// The replacement with a fresh register for each result, and number 0 for the last; if it reads only the tree's
/// leaves.
std::optional<std::vector<Rtl>> steps_of(const Plan& plan, const Port& port, const Rtl& tree) {
  term::TermMap<Term> homes;
  for (const Rtl* part : parts_of(tree)) {
    if (part->is_register()) homes[part->value] = part->value;
  }
  std::vector<Rtl> steps;
  for (const Spelling& line : plan.replace) {
    Rtl& step = steps.emplace_back(line.rtl);
    if (!step.parts[0].is_register() || !is_operation_on_words(step.parts[1], port)) return std::nullopt;
    for (Rtl& part : step.parts[1].parts) {
      if (!part.is_register()) continue;
      if (!homes.contains(part.value)) return std::nullopt;
      part.value = homes.at(part.value);
    }
    const Term home = fresh_register(steps.size() % plan.replace.size());
    homes[std::exchange(step.parts[0].value, home)] = home;
  }
  return steps;
}

/// The rule's conditions on its constants, assuming that all variables are distinct and only the result is live.
std::vector<Term> conditions_on_constants(const Plan& plan, const Port& port, const Term& result) {
  term::Substitution apart;
  RegSet taken;
  for (const rules::Variable& variable : plan.rule->variables) {
    const std::vector<Reg> free = isa::members(variable.allowed & port.registers & ~taken);
    if (free.empty()) return {term::truth(false)};
    taken.set(free[0]);
    apart.set(variable.index(), term::constant(free[0], isa::kRegBits));
  }
  const Term needed = apart(result);
  term::Substitution others_dead(
      [&](const Term& term) { return term.is(term::Op::Apply) ? term::truth(term[0] != needed) : term; });
  std::vector<Term> conditions;
  conditions.reserve(plan.conditions.size());
  for (const Term& condition : plan.conditions) conditions.push_back(others_dead(apart(condition)));
  return conditions;
}

/// Whether it saves an instruction, and no bytes are lost even if only the match has short forms.
bool always_gains(const Plan& plan) {
  Bits longest = 0;
  for (const rules::Line& line : plan.rule->replace) longest += line.form->bytes;
  return !plan.replace.empty() && plan.replace.size() < plan.match.size() && !plan.costs_cycles &&
         longest <= rules::bytes_of(plan.rule->match).facts().min;
}

/// Works out the rule's constants from the operands, and gives the pattern's tests. There are none if it cannot match.
std::vector<std::string> tests_of(const Plan& plan, const Port& port, const Term& result, Operands& operands) {
  std::vector<Term> conditions = conditions_on_constants(plan, port, result);
  if (!operands.solve(*plan.rule, conditions)) return {};
  for (Term& condition : conditions) condition = operands.solved(condition);
  std::ranges::copy(operands.equations(), std::back_inserter(conditions));
  std::vector<std::string> tests{port.guard.empty() ? "1" : as_conjunct(port.guard)};
  for (const Term& conjunct : conjuncts_of(conditions)) {
    if (conjunct.is_zero()) return {};
    tests.push_back(gcc_expression(conjunct));
  }
  return tests;
}

}  // namespace

std::string combined_form(const Plan& plan, const Port& port) {
  const std::optional<Rtl> tree = always_gains(plan) ? tree_of(plan, port) : std::nullopt;
  if (!tree) return "";
  const Term result = plan.match.back()[0].rtl.parts[0].value;
  const std::optional<std::vector<Rtl>> steps = steps_of(plan, port, *tree);
  if (!steps || plan.replace.back().rtl.parts[0].value != result) return "";

  Operands operands(port.word);
  term::TermMap<int> numbers;
  const auto declare = [&](std::string_view how, const Term& index, std::string_view rest) {
    return fmt::format("({}:{} {} {}{}\")", how, port.word_mode(), numbers[index] = operands.add(), rest,
                       port.constraint);
  };
  std::string pattern =
      fmt::format("(set {} ", declare("match_operand", fresh_register(0), R"("register_operand" "=)"));
  pattern += print(*tree,
                   [&](const Rtl& part) -> std::string {
                     if (part.is_number() && !part.value.is_const()) {
                       const int number = numbers[part.value] = operands.add();
                       operands.note_matched(part.value, operands.integer_in(number));
                       return fmt::format("(match_operand {} \"const_int_operand\")", number);
                     }
                     if (!part.is_register()) return "";
                     return numbers.contains(part.value)
                                ? fmt::format("(match_dup {})", numbers.at(part.value))
                                : declare("match_operand", part.value, R"("register_operand" ")");
                   }) +
             ')';
  // A pass may make this insn after the first split, and then the register allocator must provide for it.
  std::vector<std::string> statements;
  for (size_t i = 1; i < steps->size(); ++i) {
    pattern += fmt::format("\n   (clobber {})", declare("match_scratch", fresh_register(i), "\"=&"));
    statements.push_back(fmt::format("if (GET_CODE ({0}) == SCRATCH)\n    {0} = gen_reg_rtx ({1}mode);",
                                     operand_name(numbers.at(fresh_register(i))), port.word_mode()));
  }
  const std::vector<std::string> tests = tests_of(plan, port, result, operands);
  if (tests.empty()) return "";
  std::vector<std::string> insns;
  for (const Rtl& step : *steps) {
    insns.push_back(print(step, [&](const Rtl& part) -> std::string {
      if (!part.is_leaf() || (part.is_number() && part.value.is_const())) return "";
      if (!numbers.contains(part.value)) {
        statements.push_back(fmt::format("{} = gen_int_mode ({}, {}mode);",
                                         operand_name(numbers[part.value] = operands.add()),
                                         gcc_expression(operands.solved(part.value)), port.word_mode()));
      }
      return fmt::format("(match_dup {})", numbers.at(part.value));
    }));
  }
  statements.push_back(dump_statement(plan));
  return fmt::format(
      "(define_insn_and_split \"*whittle-{}\"\n  [{}]\n  \"{}\"\n  \"#\"\n  \"&& 1\"\n  [{}]\n{{\n  {}\n}})\n",
      plan.name, pattern, fmt::join(tests, "\n   && "), fmt::join(insns, "\n   "), fmt::join(statements, "\n  "));
}

}  // namespace whittle::exporter::gcc

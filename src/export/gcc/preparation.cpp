#include "export/gcc/preparation.hpp"

#include <fmt/ranges.h>

#include "rules/encoding.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

using term::Op;

/// The condition that some test fails.
std::string any_fails(const std::vector<std::string>& tests) {
  const bool is_negated = tests[0].starts_with('!');
  const std::string first = tests[0].substr(is_negated ? 1 : 0);
  const std::string arguments(trim(first.substr(leading(first, is_word).size())));
  const bool is_primary = without_parentheses(arguments) != arguments;
  if (tests.size() == 1 && is_primary) return is_negated ? without_parentheses(first) : '!' + first;
  return fmt::format("!({})", joined_tests(tests, "        "));
}

bool is_worth_a_name(const Term& formula) {
  constexpr size_t kLargestUnnamed = 4;
  const std::vector<Term> parts = term::subterms(std::array{formula});
  return parts.size() > kLargestUnnamed ||
         std::ranges::any_of(parts, [](const Term& part) { return part.is(Op::Clz) || part.is(Op::Ctz); });
}

bool is_shift(const Term& term) { return term.is(Op::Shl) || term.is(Op::LShr) || term.is(Op::AShr); }

}  // namespace

std::string joined_tests(const std::vector<std::string>& tests, std::string_view indent) {
  constexpr size_t kLongestToShare = 48;
  std::string text;
  bool has_room = false;
  for (const std::string& test : tests) {
    const bool is_short = test.size() <= kLongestToShare;
    const bool shares = has_room && is_short;
    if (!text.empty()) text += shares ? " && " : fmt::format("\n{}&& ", indent);
    text += test;
    has_room = is_short && !shares;
  }
  return text;
}

void Preparation::note_register(const Term& index, const std::string& mode, int operand, bool is_matched) {
  registers_.push_back({.index = index, .mode = mode, .operand = operand, .is_matched = is_matched});
  std::ranges::stable_partition(registers_, &Register::is_matched);
}

void Preparation::note_register_expression(const Term& index, const std::string& mode, std::string expression) {
  registers_.push_back({.index = index, .mode = mode, .expression = std::move(expression)});
}

std::optional<int> Preparation::matched_register(const Rtl& reg) const {
  const auto found = std::ranges::find_if(registers_, [&](const Register& known) {
    return known.is_matched && known.index == reg.value && (reg.mode.empty() || known.mode == reg.mode);
  });
  return found == registers_.end() ? std::nullopt : found->operand;
}

void Preparation::begin(size_t insns, std::span<const Term> formulas) {
  insns_ = insns;
  const std::function<void(const Term&)> count = [&](const Term& part) {
    if (++uses_[part] > 1) return;
    if (const std::optional<Range> range = range_tested(part))
      count(range->value);
    else
      std::ranges::for_each(part.args(), count);
  };
  std::ranges::for_each(formulas, count);
}

int Preparation::new_operand(const std::string& expression) {
  const int number = operands_.add();
  statements_.push_back(fmt::format("{} = {};", operand_name(number), expression));
  is_prepared_ = true;
  return number;
}

int Preparation::register_operand(const Term& index, const std::string& mode) {
  const auto found = std::ranges::find_if(
      registers_, [&](const Register& known) { return known.index == index && (mode.empty() || known.mode == mode); });
  if (found == registers_.end()) {
    if (mode.empty()) throw Unsupported("the port's RTL does not show all of its registers");
    const int number = new_operand(fmt::format("gen_rtx_REG ({}mode, {})", mode, regno(index)));
    note_register(index, mode, number, false);
    return number;
  }
  is_prepared_ = is_prepared_ || !found->is_matched;
  if (!found->operand) found->operand = new_operand(found->expression);
  return found->operand.value_or(0);
}

/// GCC's number for a register.
std::string Preparation::regno(const Term& index) {
  if (index.is_const()) return std::to_string(port_.number_of(static_cast<Reg>(index.value())));
  return fmt::format("REGNO ({})", operand_name(register_operand(index)));
}

bool Preparation::is_register(const Term& term) const {
  return std::ranges::count(plan_.rule->variables, term, &rules::Variable::index) > 0;
}

std::string Preparation::local_for(const Term& term, const std::string& name,
                                   const std::function<std::string()>& value) {
  is_prepared_ = true;
  if (!locals_.contains(term)) {
    statements_.push_back(fmt::format("{} {} = {};", unsigned_type(term.width()), name, value()));
    locals_[term] = name;
  }
  return locals_.at(term);
}

/// Tests of registers, in GCC's words.
std::string Preparation::spell_truth(const Term& truth) {
  if (rules::is_test_of_liveness(truth)) {
    if (truth[0].is_const()) return fmt::format("peep2_regno_dead_p ({}, {})", insns_, regno(truth[0]));
    return fmt::format("peep2_reg_dead_p ({}, {})", insns_, operand_name(register_operand(truth[0])));
  }
  const Term& test = truth.is(Op::Not) ? truth[0] : truth;
  if (test.is(Op::Eq) && is_register(test[0]) && (test[1].is_const() || is_register(test[1]))) {
    std::array sides{regno(test[0]), regno(test[1])};
    if (!test[1].is_const()) std::ranges::sort(sides);
    return fmt::format("({} {} {})", sides[0], truth.is(Op::Not) ? "!=" : "==", sides[1]);
  }
  if (!truth.is(Op::Ult)) return "";
  const std::vector<Term> names = term::variables(truth);
  if (names.size() != 1 || !is_register(names[0])) return "";
  const RegSet allowed = rules::registers_meeting(truth, port_.registers);
  return fmt::format("{} ({}, VOIDmode)", predicates_.for_registers(allowed, false),
                     operand_name(register_operand(names[0])));
}

std::string Preparation::spell(const Term& part) {
  const rules::Rule& rule = *plan_.rule;
  if (part.width() == 1) return spell_truth(part);
  if (is_register(part)) {
    const int shift = port_.first_register - port_.first_number;
    return shift == 0 ? regno(part) : fmt::format("(({} + {}) & {})", regno(part), shift, term::ones(isa::kRegBits));
  }
  if (const auto constant = std::ranges::find(rule.constants, part); constant != rule.constants.end()) {
    // A rule's own name might be a word of C++.
    const std::string name =
        part.name().size() == 1 ? part.name() : fmt::format("constant{}", constant - rule.constants.begin() + 1);
    return local_for(part, name, [&] {
      const Term value = operands_.solved(part);
      return value.is(Op::Var) ? value.name() : without_parentheses(gcc_expression(value));
    });
  }
  if (part.width() != port_.word || part.args().empty()) return "";
  if (part != defining_ && uses_[part] > 1 && is_worth_a_name(part)) {
    return local_for(part, locals_.contains(part) ? "" : fmt::format("t{}", ++common_parts_), [&] {
      const Term outer = std::exchange(defining_, part);
      const std::string value = without_parentheses(in_cpp(part));
      defining_ = outer;
      return value;
    });
  }
  if (part.is(Op::Sub) && part[0].is_zero()) return "(-" + in_cpp(part[1]) + ')';
  // A count that the match's own shift has held needs no test.
  if (is_shift(part) && part[1].is(Op::Var) &&
      contains(conjuncts_of(std::array{rules::numbers_fit(rule.match)}),
               term::ult(part[1], term::like(part[1], port_.word)))) {
    if (part.is(Op::AShr))
      return converted(converted(without_parentheses(in_cpp(part[0])), port_.word, true) + " >> " + in_cpp(part[1]),
                       port_.word);
    return fmt::format("({} {} {})", in_cpp(part[0]), part.is(Op::Shl) ? "<<" : ">>", in_cpp(part[1]));
  }
  return "";
}

std::string Preparation::in_cpp(const Term& term) {
  return gcc_expression(term, std::bind_front(&Preparation::spell, this));
}

void Preparation::require(const std::function<std::string()>& test) {
  is_prepared_ = false;
  const std::string text = as_conjunct(test());
  std::vector<std::string>& list = is_prepared_ ? later_tests_ : tests_;
  if (!text.empty() && !contains(list, text)) list.push_back(text);
}

void Preparation::require(const Term& truth) {
  require([&] { return in_cpp(truth); });
}

std::vector<std::string> Preparation::statements() const {
  std::vector<std::string> all = statements_;
  if (!later_tests_.empty()) all.push_back(fmt::format("if ({})\n    FAIL;", any_fails(later_tests_)));
  return all;
}

}  // namespace whittle::exporter::gcc

// The left side of a define_peephole2.

#include <absl/strings/str_replace.h>

#include "export/gcc/draft.hpp"
#include "rules/encoding.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

/// Removes the conditions that concern nothing but `variable`, and gives them. Liveness is never such a one.
std::vector<Term> take_those_on(const Term& variable, std::vector<Term>& conditions) {
  const auto others = std::ranges::stable_partition(conditions, [&](const Term& condition) {
    return term::variables(condition) == std::vector{variable} &&
           std::ranges::none_of(term::subterms(std::array{condition}), rules::is_test_of_liveness);
  });
  std::vector<Term> taken(conditions.begin(), others.begin());
  conditions.erase(conditions.begin(), others.begin());
  return taken;
}

class MatchWriter {
 public:
  explicit MatchWriter(Draft& draft) : draft_(draft), rule_(*draft.plan.rule) {
    for (const rules::Variable& variable : rule_.variables) {
      RegSet& allowed = allowed_[variable.index()] = draft_.port.registers;
      for (const Term& condition : take_those_on(variable.index(), draft_.conditions))
        allowed &= rules::registers_meeting(condition, allowed);
    }
    // An operand's predicate already excludes the other registers.
    term::Substitution excluded([&](const Term& part) {
      const bool is_such = part.is(term::Op::Eq) && part[1].is_const() && allowed_.contains(part[0]);
      return is_such && !allowed_.at(part[0])[part[1].value()] ? term::truth(false) : part;
    });
    for (Term& condition : draft_.conditions) condition = excluded(condition);
    draft_.conditions = conjuncts_of(draft_.conditions);
  }

  bool write(const Insns& match) {
    for (line_ = 0; line_ < match.size(); ++line_) {
      if (draft_.made.has_intervening_insn && line_ + 1 == match.size()) match_intervening_insn();
      draft_.made.match.push_back(print(match[line_].rtl, std::bind_front(&MatchWriter::match_part, this)));
    }
    draft_.made.matched_codes = draft_.made.codes.size();
    draft_.matched_insns = draft_.made.match.size();
    match_scratch_registers();
    return choose_number_predicates(match);
  }

 private:
  /// A number of the match. The name of its predicate is known only once the rule's constants are.
  struct Number {
    Term holder;
    size_t line = 0;
    std::string mark;  ///< What stands for that name meanwhile.
    std::string base;  ///< If it is an offset, the predicate for the register that it is added to.
  };

  RegSet allowed_of(const Term& index) const {
    return index.is_const() ? isa::set_of({static_cast<Reg>(index.value())}) : allowed_.at(index);
  }
  std::string predicate_for(const Term& index) {
    return draft_.predicates.for_registers(allowed_of(index), contains(draft_.plan.written, index));
  }

  static std::string operand(std::string_view mode, int number, std::string_view predicate) {
    return fmt::format("(match_operand{}{} {} \"{}\")", mode.empty() ? "" : ":", mode, number, predicate);
  }

  /// Adds the test `function (REGISTER, argument)`.
  void add_register_test(const std::string& function, const Term& index, const std::string& argument) {
    draft_.tests.emplace_back([=, &preparation = draft_.preparation] {
      return fmt::format("{} ({}, {})", function, operand_name(preparation.register_operand(index)), argument);
    });
  }

  /// Notes that an expression gives a register which no operand has matched, and that `predicate` holds for it.
  void bind(const Rtl& reg, const std::string& predicate, const std::string& expression) {
    const Term& index = reg.value;
    draft_.preparation.note_register_expression(index, reg.mode, expression);
    first_expression_of_[index] = expression;
    if (predicate != predicate_for(index)) add_register_test(predicate_for(index), index, "VOIDmode");
  }

  void add_test(std::string test) {
    draft_.tests.emplace_back([test = std::move(test)] { return test; });
  }

  /// `match_dup` compares modes, so a register that is seen in another mode needs another operand.
  std::string match_register(const Rtl& rtl) {
    if (const std::optional<int> same = draft_.preparation.matched_register(rtl))
      return fmt::format("(match_dup {})", *same);
    const int number = draft_.operands.add();
    const Term index = rtl.value;
    if (const auto [earlier, is_new] = first_expression_of_.try_emplace(index, operand_name(number)); !is_new)
      add_test(fmt::format("REGNO ({}) == REGNO ({})", operand_name(number), earlier->second));
    draft_.preparation.note_register(index, rtl.mode, number);
    return operand(rtl.mode, number, predicate_for(index));
  }

  /// GCC has the two registers of a sum in either order. One pattern takes both, if an earlier line names one of them.
  std::string match_either_order(const Rtl& rtl) {
    const std::optional<Rtl> other = swapped(rtl);
    if (!other || other->code != rtl.code || *other == rtl || !std::ranges::all_of(rtl.parts, &Rtl::is_register))
      return "";
    // With operations on half words, one register may be seen in two modes.
    const bool has_halves = !draft_.port.extending_codes.empty();
    const auto operand_of = [&](const Rtl& reg) {
      return draft_.preparation.matched_register(has_halves ? register_rtl(reg.value, "") : reg);
    };
    const bool is_first_known = operand_of(rtl.parts[0]).has_value();
    const Rtl& known = rtl.parts[is_first_known ? 0 : 1];
    const Rtl& second = rtl.parts[is_first_known ? 1 : 0];
    const std::optional<int> known_operand = operand_of(known);
    // GCC puts a register with a constant second in a comparison: `li t, 5; beq t, x` is always (eq x t).
    if (!known_operand || known.value.is_const() || second.value.is_const() ||
        (rtl.mode.empty() && contains(constant_registers_, rtl.parts[1].value)))
      return "";
    const std::string predicate =
        draft_.predicates.for_registers(allowed_.at(known.value) | allowed_.at(second.value), false);
    const std::array numbers{draft_.operands.add(), draft_.operands.add()};
    const auto is = [&](size_t side, const std::string& reg) {
      const std::string own = operand_name(numbers.at(side));
      return has_halves ? fmt::format("REGNO ({}) == REGNO ({})", own, reg)
                        : fmt::format("rtx_equal_p ({}, {})", own, reg);
    };
    const std::string first = operand_name(*known_operand);
    if (first_expression_of_.contains(second.value)) {
      const std::string& last = first_expression_of_.at(second.value);
      add_test(fmt::format("(({} && {}) || ({} && {}))", is(0, first), is(1, last), is(1, first), is(0, last)));
    } else {
      add_test(fmt::format("({} || {})", is(0, first), is(1, first)));
      bind(second, predicate,
           fmt::format("{} ? {} : {}", is(0, first), operand_name(numbers[1]), operand_name(numbers[0])));
    }
    return draft_.with_code_mark(rtl, [&] {
      return operand(known.mode, numbers[0], predicate) + ' ' + operand(known.mode, numbers[1], predicate);
    });
  }

  std::string note_number(const Term& formula, const Term& holder, const std::string& base = "") {
    draft_.operands.note_matched(formula, holder);
    return numbers_
        .emplace_back(
            Number{.holder = holder, .line = line_, .mark = fmt::format("<{}>", numbers_.size()), .base = base})
        .mark;
  }

  /// An address has no offset if that is zero. So one that may have any is left to a predicate.
  std::string match_memory(const Rtl& rtl) {
    const int number = draft_.operands.add();
    draft_.memories.emplace_back(&rtl, number);
    const Rtl& address = rtl.parts[0];
    if (!has_offset(rtl) || address.parts[1].value.is_const() || !address.parts[0].is_register()) {
      return fmt::format("(match_operator:{} {} \"memory_operand\" [{}])", rtl.mode, number,
                         print(address, std::bind_front(&MatchWriter::match_part, this)));
    }
    const Term& base = address.parts[0].value;
    const bool is_known = first_expression_of_.contains(base);
    const std::string predicate =
        is_known ? draft_.predicates.for_registers(allowed_of(base), false) : predicate_for(base);
    const std::string sum = fmt::format("XEXP ({}, 0)", operand_name(number));
    if (is_known)
      add_test(fmt::format("reg_mentioned_p ({}, {})", first_expression_of_.at(base), operand_name(number)));
    else
      bind(address.parts[0], predicate, fmt::format("REG_P ({0}) ? {0} : XEXP ({0}, 0)", sum));
    return operand(rtl.mode, number,
                   note_number(address.parts[1].value,
                               draft_.operands.integer_named(fmt::format("get_integer_term ({})", sum)), predicate));
  }

  std::string match_part(const Rtl& rtl) {
    if (rtl.is("set") && rtl.parts[0].is_register() && rtl.parts[1].is_number())
      constant_registers_.push_back(rtl.parts[0].value);
    if (rtl.is("set")) source_ = &rtl.parts[1];
    if (rtl.is_register()) return match_register(rtl);
    if (rtl.is_number() && rtl.value.is_const()) return "";
    if (rtl.is_number()) {
      const int number = draft_.operands.add();
      draft_.operand_of_formula.try_emplace(rtl.value, number);
      const bool is_source = &rtl == source_;
      return operand(is_source ? draft_.port.word_mode() : "", number,
                     note_number(rtl.value, draft_.operands.integer_in(number)));
    }
    if (rtl.is("label_ref")) return fmt::format("(label_ref (match_operand {}))", draft_.label = draft_.operands.add());
    if (rtl.is("mem")) return match_memory(rtl);
    const std::string either = match_either_order(rtl);
    return either.empty() ? draft_.with_code_mark(rtl, RtlSpeller(std::bind_front(&MatchWriter::match_part, this)))
                          : either;
  }

  /// Matches an insn that can change places with all lines before this one. It goes before the replacement.
  void match_intervening_insn() {
    const std::string insn = fmt::format("peep2_next_insn ({})", draft_.made.match.size());
    const int to = draft_.operands.add();
    const int from = draft_.operands.add();
    draft_.made.match.push_back(fmt::format("(set (match_operand {}) (match_operand {}))", to, from));
    draft_.made.replace.push_back(fmt::format("(set (match_dup {}) (match_dup {}))", to, from));
    add_test(fmt::format("NONJUMP_INSN_P ({0}) && !side_effects_p (PATTERN ({0}))", insn));
    add_test(fmt::format("(MEM_P ({0}) || (REG_P ({0}) && !fixed_regs[REGNO ({0})]))", operand_name(to)));
    for (const Footprint& passed : std::span(draft_.plan.footprints).first(line_)) {
      for (const Term& index : passed.writes)
        add_register_test("!reg_overlap_mentioned_p", index, fmt::format("PATTERN ({})", insn));
      for (const Term& index : passed.reads) add_register_test("!reg_set_p", index, insn);
      if (passed.touches_memory) add_test(fmt::format("!contains_mem_rtx_p (PATTERN ({}))", insn));
    }
  }

  /// GCC finds a register that is free from the `match_scratch` to the `match_dup`.
  void match_scratch_registers() {
    for (const rules::Variable& variable : rule_.variables) {
      if (!variable.is_scratch) continue;
      const int number = draft_.operands.add();
      draft_.made.match.insert(
          draft_.made.match.begin(),
          fmt::format("(match_scratch:{} {} \"{}\")", draft_.port.word_mode(), number, draft_.port.constraint));
      draft_.made.match.push_back(fmt::format("(match_dup {})", number));
      draft_.preparation.note_register(variable.index(), draft_.port.word_mode(), number, false);
      add_register_test(predicate_for(variable.index()), variable.index(), "VOIDmode");
    }
  }

  /// Gives each number of the match a predicate for what its line can hold, such as `whittle_simm12` for that of
  /// `addi`. Says whether the conditions can still be met.
  bool choose_number_predicates(const Insns& match) {
    std::vector<Term> encodable;
    for (const rules::Line& line : rule_.match) encodable.push_back(draft_.port.numbers.fits(line));
    for (const Spelling& line : match) std::ranges::copy(line.conditions, std::back_inserter(encodable));
    encodable = conjuncts_of(encodable);
    std::erase_if(draft_.conditions, [&](const Term& condition) { return contains(encodable, condition); });
    std::vector<Term> all = draft_.conditions;
    std::ranges::copy(encodable, std::back_inserter(all));
    if (!draft_.operands.solve(rule_, all)) return false;
    const auto solved = [&](const Term& condition) { return draft_.operands.solved(condition); };
    if (std::ranges::any_of(all, &Term::is_zero, solved)) return false;

    std::ranges::transform(encodable, encodable.begin(), solved);
    std::ranges::copy(draft_.operands.equations(), std::back_inserter(encodable));
    encodable = conjuncts_of(encodable);
    const std::vector<Term> known = encodable;
    for (const Number& number : numbers_) {
      std::string name = draft_.predicates.for_numbers(take_those_on(number.holder, encodable), number.holder,
                                                       rule_.match[number.line].form->mnemonic);
      if (!number.base.empty()) name = draft_.predicates.for_memory(number.base, name);
      for (std::string& line : draft_.made.match) absl::StrReplaceAll({{number.mark, name}}, &line);
    }
    std::erase_if(draft_.conditions, [&](const Term& condition) {
      return solved(condition).is_ones() || contains(known, solved(condition));
    });
    std::ranges::copy(encodable, std::back_inserter(draft_.conditions));
    return !contains(draft_.conditions, term::truth(false));
  }

  Draft& draft_;
  const rules::Rule& rule_;
  term::TermMap<RegSet> allowed_;
  size_t line_ = 0;                                 ///< The one that is being written.
  const Rtl* source_ = nullptr;                     ///< That of its `set`, for which genrecog wants a mode.
  std::vector<Term> constant_registers_;            ///< Those that the match sets to a number.
  term::TermMap<std::string> first_expression_of_;  ///< The C++ that first gave each register.
  std::vector<Number> numbers_;
};

}  // namespace

bool write_match(Draft& draft, const Insns& match) { return MatchWriter(draft).write(match); }

}  // namespace whittle::exporter::gcc

// The right side of a define_peephole2, and its tests.

#include <map>

#include "export/gcc/draft.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

/// Whether an operation has a number first, as one on a wired register may. No pattern of a port has that.
bool starts_with_number(const Rtl& rtl) {
  return std::ranges::any_of(parts_of(rtl),
                             [](const Rtl* part) { return !part->parts.empty() && part->parts[0].is_number(); });
}

class ReplacementWriter {
 public:
  explicit ReplacementWriter(Draft& draft) : draft_(draft), rule_(*draft.plan.rule) {}

  void write(const Insns& replace) {
    std::vector<Term> formulas = draft_.conditions;
    formulas.push_back(draft_.plan.gains);
    for (const Spelling& line : replace) {
      for (const Rtl* part : parts_of(line.rtl))
        formulas.insert(formulas.end(), part->is_number() ? 1 : 0, part->value);
    }
    draft_.preparation.begin(draft_.matched_insns, formulas);
    for (size_t line = 0; line < replace.size(); ++line) add_new_line(rule_.replace[line], replace[line].rtl);
    if (made_memories_.size() != draft_.memories.size()) throw Unsupported("its two sides make different accesses");
    add_tests(replace);
    draft_.operands.check_count();
    draft_.made.tests = draft_.preparation.tests();
    draft_.made.statements = draft_.preparation.statements();
  }

 private:
  int make_number(const Term& value) {
    if (!draft_.operand_of_formula.contains(value)) {
      const int number = draft_.preparation.new_operand(fmt::format(
          "gen_int_mode ({}, {}mode)", without_parentheses(draft_.preparation.in_cpp(value)), draft_.port.word_mode()));
      draft_.operand_of_formula[value] = number;
      prepared_.push_back(number);
    }
    return draft_.operand_of_formula.at(value);
  }

  /// The replacement reuses the matched memory operand, which keeps its attributes.
  int make_memory(const Rtl& rtl) {
    if (made_memories_.size() == draft_.memories.size()) throw Unsupported("its two sides make different accesses");
    const auto [old, number] = draft_.memories[made_memories_.size()];
    if (*old == rtl) return made_memories_[&rtl] = number;
    const Rtl& address = rtl.parts[0];
    std::string text = has_offset(rtl) ? build(address.parts[0]) : build(address);
    if (has_offset(rtl)) {
      const Term& offset = address.parts[1].value;
      text = fmt::format("plus_constant (Pmode, {}, {})", text,
                         offset.is_const() ? std::to_string(term::as_signed(offset.value(), offset.width()))
                                           : draft_.operands.integer_in(make_number(offset)).name());
    }
    text = fmt::format("replace_equiv_address_nv ({}, {})", operand_name(number), text);
    if (old->mode != rtl.mode) text = fmt::format("adjust_address_nv ({}, {}mode, 0)", text, rtl.mode);
    const int made = draft_.preparation.new_operand(text);
    return made_memories_[&rtl] = made;
  }

  /// The operand that holds a part of the replacement, if one does.
  std::optional<int> holder_of(const Rtl& rtl) {
    if (rtl.is_register()) return draft_.preparation.register_operand(rtl.value, rtl.mode);
    if (rtl.is_number() && !rtl.value.is_const()) return make_number(rtl.value);
    if (rtl.is("mem")) return made_memories_.contains(&rtl) ? made_memories_.at(&rtl) : make_memory(rtl);
    return std::nullopt;
  }

  std::string build(const Rtl& rtl) {
    return constructor(rtl, [&](const Rtl& part) {
      if (part.is("label_ref")) return fmt::format("gen_rtx_LABEL_REF (VOIDmode, {})", operand_name(draft_.label));
      const std::optional<int> holder = holder_of(part);
      return holder ? operand_name(*holder) : "";
    });
  }

  std::string new_part(const Rtl& part) {
    if (part.is("label_ref")) return fmt::format("(label_ref (match_dup {}))", draft_.label);
    if (const std::optional<int> holder = holder_of(part)) return fmt::format("(match_dup {})", *holder);
    return draft_.with_code_mark(part, RtlSpeller(std::bind_front(&ReplacementWriter::new_part, this)));
  }

  /// If the line has one number, a predicate tests that it fits: `whittle_simm12 (operands[3], VOIDmode)` takes the
  /// place of a formula.
  void add_new_line(rules::Line line, const Rtl& rtl) {
    draft_.made.replace.push_back(print(rtl, std::bind_front(&ReplacementWriter::new_part, this)));
    const std::optional<size_t> formula = sole_formula(line);
    if (!formula || !draft_.operand_of_formula.contains(line.arguments[*formula].value)) return;
    const std::vector<Term> old = conjuncts_of(std::array{draft_.port.numbers.fits(line)});
    if (std::erase_if(draft_.conditions, [&](const Term& condition) { return contains(old, condition); }) == 0) return;
    Term& value = line.arguments[*formula].value;
    const int number = draft_.operand_of_formula.at(value);
    value = draft_.operands.integer_in(number);
    const std::string predicate = draft_.predicates.for_numbers(
        conjuncts_of(std::array{draft_.port.numbers.fits(line)}), value, line.form->mnemonic);
    draft_.tests.emplace_back([=, this] {
      if (contains(prepared_, number)) draft_.preparation.note_prepared();
      return fmt::format("{} ({}, VOIDmode)", predicate, operand_name(number));
    });
  }

  void add_tests(const Insns& replace) {
    const bool needs_short_forms = !draft_.port.short_forms.empty() && draft_.plan.gains_in_full.is_zero();
    draft_.preparation.require([&] { return draft_.port.guard; });
    draft_.preparation.require([&] { return needs_short_forms ? draft_.port.short_forms : ""; });
    draft_.preparation.require([&] { return draft_.plan.costs_cycles ? "optimize_insn_for_size_p ()" : ""; });
    for (const auto& test : draft_.tests) draft_.preparation.require(test);
    for (const Term& condition : draft_.conditions) draft_.preparation.require(condition);
    if (draft_.port.short_forms.empty() || needs_short_forms) {
      for (const Term& conjunct : conjuncts_of(std::array{draft_.plan.gains})) draft_.preparation.require(conjunct);
    } else if (!draft_.plan.gains.is_ones()) {
      draft_.preparation.require([&] {
        return fmt::format("(!({}) || {})", draft_.port.short_forms, draft_.preparation.in_cpp(draft_.plan.gains));
      });
    }
    // An insn that the port does not know, perhaps only under these options, would crash the compiler later.
    for (size_t line = 0; line < replace.size(); ++line) {
      if (contains(draft_.port.recognized, rule_.replace[line].form->mnemonic) &&
          !starts_with_number(replace[line].rtl))
        continue;
      draft_.preparation.require([&] {
        draft_.preparation.note_prepared();
        return fmt::format("{} ({}, VOIDmode)", draft_.predicates.for_valid_insn(), build(replace[line].rtl));
      });
    }
  }

  Draft& draft_;
  const rules::Rule& rule_;
  std::vector<int> prepared_;  ///< The operands with numbers that the statements make.
  std::map<const Rtl*, int> made_memories_;
};

}  // namespace

void write_replacement(Draft& draft, const Insns& replace) { ReplacementWriter(draft).write(replace); }

}  // namespace whittle::exporter::gcc

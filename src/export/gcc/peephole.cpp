#include <map>

#include "export/gcc/operands.hpp"
#include "export/gcc/patterns.hpp"
#include "export/gcc/spelling.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

using Insns = std::vector<Spelling>;

void add_once(std::vector<std::string>& list, std::string text) {
  if (!contains(list, text)) list.push_back(std::move(text));
}

/// Writes one `define_peephole2`. Insns that stand between the lines of the match go before the replacement.
class PeepholeWriter {
 public:
  PeepholeWriter(const Plan& plan, const Port& port) : plan_(plan), rule_(*plan.rule), port_(port) {
    if (!port.guard.empty()) tests_.push_back(port.guard);
    if (plan.costs_cycles) tests_.emplace_back("optimize_insn_for_size_p ()");
  }

  /// "" if the rule cannot hold for these spellings.
  std::string write(const Insns& match, const Insns& replace, const Gaps& gaps) {
    std::vector<Term> conditions = plan_.conditions;
    for (size_t line = 0; line < match.size(); ++line) {
      for (int i = 0; i < gaps[line]; ++i) match_other(line);
      old_.push_back(print(match[line].rtl, std::bind_front(&PeepholeWriter::match_part, this)));
      std::ranges::copy(match[line].conditions, std::back_inserter(conditions));
    }
    const std::optional<std::vector<Term>> conjuncts = operands_.solve(rule_, conditions);
    if (!conjuncts) return "";
    add_conditions(*conjuncts);
    add_replacement(replace);
    operands_.check_count();
    statements_.push_back(dump_statement(plan_));
    if (new_.empty()) {
      new_ = {"(const_int 0)"};
      statements_.emplace_back("emit_note (NOTE_INSN_DELETED);\n  DONE;");
    }
    return fmt::format("(define_peephole2\n  [{}]\n  \"{}\"\n  [{}]\n{{\n  {}\n}})\n", fmt::join(old_, "\n   "),
                       fmt::join(tests_, "\n   && "), fmt::join(new_, "\n   "), fmt::join(statements_, "\n  "));
  }

 private:
  struct Register {
    Term index;
    std::string mode;
    int operand = 0;
  };

  const Register* find(const Term& index) const {
    const auto found = std::ranges::find(registers_, index, &Register::index);
    return found == registers_.end() ? nullptr : &*found;
  }

  const Register* find(const Rtl& rtl) const {
    const auto found = std::ranges::find_if(registers_, [&](const Register& known) {
      return known.index == rtl.value && known.mode == rtl.mode && !rtl.mode.empty();
    });
    return found == registers_.end() ? nullptr : &*found;
  }

  /// GCC's number for a register.
  std::string regno(const Term& index) const {
    if (index.is_const()) return std::to_string(index.value() - port_.first_register + port_.first_number);
    const Register* known = find(index);
    if (known == nullptr) throw Unsupported(fmt::format("the port's RTL does not show {}", index.name()));
    return fmt::format("REGNO ({})", operand_name(known->operand));
  }

  std::string c(const Term& term) const {
    return Operands::c(term, [&](const Term& part) -> std::string {
      if (part.is(term::Op::Apply)) return fmt::format("peep2_regno_dead_p ({}, {})", old_.size(), regno(part[0]));
      if (!part.is(term::Op::Var)) return "";
      const int shift = port_.first_register - port_.first_number;
      return shift == 0 ? regno(part) : fmt::format("(({} + {}) & {})", regno(part), shift, term::ones(isa::kRegBits));
    });
  }

  /// `match_dup` compares modes, so a register that is seen in another mode needs another operand.
  std::string match_register(const Rtl& rtl) {
    if (const Register* same = find(rtl)) return fmt::format("(match_dup {})", same->operand);
    const int number = operands_.add();
    const std::string name = operand_name(number);
    tests_.push_back(fmt::format("REG_P ({})", name));
    if (rtl.mode.empty())
      tests_.push_back(fmt::format("known_le (GET_MODE_SIZE (GET_MODE ({})), {})", name, kWordBits / 8));
    if (rtl.value.is_const() || find(rtl.value) != nullptr)
      tests_.push_back(fmt::format("REGNO ({}) == {}", name, regno(rtl.value)));
    registers_.push_back({.index = rtl.value, .mode = rtl.mode, .operand = number});
    return fmt::format("(match_operand{}{} {} \"register_operand\")", rtl.mode.empty() ? "" : ":", rtl.mode, number);
  }

  std::string match_part(const Rtl& rtl) {
    if (rtl.is_register()) return match_register(rtl);
    if (rtl.is_number()) return operands_.match_number(rtl.value);
    if (rtl.is("label_ref")) return fmt::format("(label_ref (match_operand {}))", label_ = operands_.add());
    if (!rtl.is("mem")) return "";
    const int number = memories_.emplace_back(operands_.add());
    if (rtl.mode.empty())
      tests_.push_back(
          fmt::format("known_eq (GET_MODE_SIZE (GET_MODE ({})), {})", operand_name(number), kWordBits / 8));
    return fmt::format("(match_operator{}{} {} \"memory_operand\" [{}])", rtl.mode.empty() ? "" : ":", rtl.mode, number,
                       print(rtl.parts[0], std::bind_front(&PeepholeWriter::match_part, this)));
  }

  /// Matches an insn that can change places with all lines before `line`.
  void match_other(size_t line) {
    const std::string insn = fmt::format("peep2_next_insn ({})", old_.size());
    const int to = operands_.add();
    const int from = operands_.add();
    old_.push_back(fmt::format("(set (match_operand {}) (match_operand {}))", to, from));
    new_.push_back(fmt::format("(set (match_dup {}) (match_dup {}))", to, from));
    tests_.push_back(fmt::format("NONJUMP_INSN_P ({0}) && !side_effects_p (PATTERN ({0}))", insn));
    tests_.push_back(fmt::format("(MEM_P ({0}) || (REG_P ({0}) && !fixed_regs[REGNO ({0})]))", operand_name(to)));
    const auto named = [&](const Term& index) {
      const Register* known = find(index);
      if (known == nullptr) throw Unsupported("the port's RTL does not show all of its registers");
      return operand_name(known->operand);
    };
    for (const Footprint& passed : std::span(plan_.footprints).first(line)) {
      for (const Term& index : passed.writes)
        add_once(tests_, fmt::format("!reg_overlap_mentioned_p ({}, PATTERN ({}))", named(index), insn));
      for (const Term& index : passed.reads) add_once(tests_, fmt::format("!reg_set_p ({}, {})", named(index), insn));
      if (passed.touches_memory) add_once(tests_, fmt::format("!contains_mem_rtx_p (PATTERN ({}))", insn));
    }
  }

  std::string gain() {
    std::string short_form = c(operands_.solved(plan_.gains));
    if (port_.short_forms.empty() || plan_.gains == plan_.gains_in_full) return short_form;
    return fmt::format("({} ? {} : {})", port_.short_forms, short_form, c(plan_.gains_in_full));
  }

  /// Conditions on a scratch register are tested while choosing it, since not every free register allows a short form.
  void add_conditions(const std::vector<Term>& conjuncts) {
    std::vector<Term> scratch;
    std::string choices;
    for (const rules::Variable& variable : rule_.variables) {
      if (!variable.is_scratch) continue;
      scratch.push_back(variable.index());
      registers_.push_back({.index = variable.index(), .mode = kWordMode, .operand = operands_.add()});
      choices += fmt::format(
          "      {0} = peep2_find_free_register (0, {1}, \"{2}\", {3}mode, &tried);\n      if (!{0})\n        FAIL;\n",
          operand_name(registers_.back().operand), old_.size(), port_.constraint, kWordMode);
    }
    for (const Term& index : plan_.written) {
      if (!contains(scratch, index)) add_once(tests_, fmt::format("!fixed_regs[{}]", regno(index)));
    }
    std::vector<std::string> late;
    for (const Term& conjunct : conjuncts) {
      const bool is_late =
          std::ranges::any_of(scratch, [&](const Term& index) { return term::mentions(conjunct, index); });
      (is_late ? late : tests_).push_back(c(conjunct));
    }
    const std::string gains = gain();
    if (scratch.empty()) {
      if (gains != "1") statements_.push_back(fmt::format("bool gains = {};\n  if (!gains)\n    FAIL;", gains));
      return;
    }
    late.push_back(gains);
    statements_.push_back(
        fmt::format("HARD_REG_SET tried;\n  CLEAR_HARD_REG_SET (tried);\n  do\n    {{\n{}    }}\n  while (!({}));",
                    choices, fmt::join(late, "\n           && ")));
  }

  int make_register(const Rtl& rtl) {
    if (const Register* same = find(rtl)) return same->operand;
    const int number = operands_.add();
    statements_.push_back(
        fmt::format("{} = gen_rtx_REG ({}mode, {});", operand_name(number), rtl.mode, regno(rtl.value)));
    registers_.push_back({.index = rtl.value, .mode = rtl.mode, .operand = number});
    return number;
  }

  /// The replacement reuses the matched memory operand, which keeps its attributes.
  int make_memory(const Rtl& rtl) {
    if (made_memories_.size() == memories_.size()) throw Unsupported("its two sides make different accesses");
    const Rtl& address = rtl.parts[0];
    const bool has_offset = address.is("plus") && address.parts[1].is_number();
    const std::string text = has_offset ? fmt::format("plus_constant (Pmode, {}, INTVAL ({}))", build(address.parts[0]),
                                                      build(address.parts[1]))
                                        : build(address);
    const int number = operands_.add();
    statements_.push_back(fmt::format("{} = adjust_address_nv (replace_equiv_address_nv ({}, {}), {}mode, 0);",
                                      operand_name(number), operand_name(memories_[made_memories_.size()]), text,
                                      rtl.mode));
    return made_memories_[&rtl] = number;
  }

  /// The operand that holds a part of the replacement, if one does.
  std::optional<int> holder_of(const Rtl& rtl) {
    if (rtl.is_register()) return make_register(rtl);
    if (rtl.is_number() && !rtl.value.is_const()) return operands_.make_number(rtl.value, statements_);
    if (rtl.is("mem")) return made_memories_.contains(&rtl) ? made_memories_.at(&rtl) : make_memory(rtl);
    return std::nullopt;
  }

  std::string build(const Rtl& rtl) {
    return constructor(rtl, [&](const Rtl& part) {
      if (part.is("label_ref")) return fmt::format("gen_rtx_LABEL_REF (VOIDmode, {})", operand_name(label_));
      const std::optional<int> holder = holder_of(part);
      return holder ? operand_name(*holder) : "";
    });
  }

  /// An insn that the port does not know, perhaps only under these options, would crash the compiler later.
  void add_replacement(const Insns& replace) {
    std::vector<std::string> built;
    for (const Spelling& line : replace) {
      built.push_back(build(line.rtl));
      new_.push_back(print(line.rtl, [&](const Rtl& part) {
        if (part.is("label_ref")) return fmt::format("(label_ref (match_dup {}))", label_);
        const std::optional<int> holder = holder_of(part);
        return holder ? fmt::format("(match_dup {})", *holder) : "";
      }));
    }
    if (made_memories_.size() != memories_.size()) throw Unsupported("its two sides make different accesses");
    if (built.empty()) return;
    statements_.push_back(fmt::format(R"(rtx patterns[] = {{
    {}
  }};
  recog_data_d matched = recog_data;
  bool invalid = false;
  for (rtx pattern : patterns)
    invalid |= insn_invalid_p (make_insn_raw (pattern), false);
  recog_data = matched;
  if (invalid)
    FAIL;)",
                                      fmt::join(built, ",\n    ")));
  }

  const Plan& plan_;
  const rules::Rule& rule_;
  const Port& port_;
  Operands operands_;
  std::vector<Register> registers_;
  std::vector<int> memories_;
  std::map<const Rtl*, int> made_memories_;
  int label_ = 0;
  std::vector<std::string> old_;
  std::vector<std::string> tests_;
  std::vector<std::string> new_;
  std::vector<std::string> statements_;
};

std::vector<Insns> spellings_of_match(const Plan& plan, size_t most) {
  // Each combination has a rank: the sum of its spellings' positions in their lines' lists.
  std::vector<std::pair<int, Insns>> all{{}};
  for (const std::vector<Spelling>& line : plan.match) {
    std::vector<std::pair<int, Insns>> longer;
    for (const auto& [unusual, start] : all) {
      for (const Spelling& spelling : line)
        longer.emplace_back(unusual + static_cast<int>(&spelling - line.data()), start).second.push_back(spelling);
    }
    std::ranges::stable_sort(longer, {}, &std::pair<int, Insns>::first);
    longer.resize(std::min(longer.size(), most));
    all = std::move(longer);
  }
  std::vector<Insns> spellings;
  spellings.reserve(all.size());
  for (auto& [unusual, insns] : all) spellings.push_back(std::move(insns));
  return spellings;
}

/// Blocks are laid out after peephole2, so a branch may yet be the other way round.
bool reverse_branch(Insns& insns) {
  const std::optional<Spelling> other = insns.empty() ? std::nullopt : reversed(insns.back());
  if (other) insns.back() = *other;
  return other.has_value();
}

}  // namespace

std::vector<std::string> peepholes_for(const Plan& plan, const Port& port, const Gaps& gaps) {
  std::vector<std::string> all;
  // Rare spellings with gaps as well would add much to the port's build, and seldom apply.
  const size_t most = std::ranges::max(gaps) == 0 ? 32 : 6;
  for (Insns& match : spellings_of_match(plan, most)) {
    Insns replace = plan.replace;
    const std::string text = PeepholeWriter(plan, port).write(match, replace, gaps);
    if (text.empty() && all.empty()) throw Unsupported("its constants cannot be worked out from its RTL");
    if (text.empty()) continue;
    add_once(all, text);
    if (reverse_branch(match) && reverse_branch(replace))
      add_once(all, PeepholeWriter(plan, port).write(match, replace, gaps));
  }
  return all;
}

}  // namespace whittle::exporter::gcc

#include "export/gcc/derive.hpp"

#include <map>

#include "rules/encoding.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::gcc {
namespace {

using term::Op;

Term index_at(const rules::Line& line, const isa::Port& use) {
  return use.operand < 0 ? term::constant(use.fixed, isa::kRegBits) : line.arguments[use.operand].value;
}

bool is_hidden(const isa::Port& use, const isa::Isa& isa, const Port& port) {
  return use.operand < 0 && (port.hidden[use.fixed] || isa.hazards[use.fixed]);
}

class Deriver {
 public:
  Deriver(const rules::Line& line, const Port& port)
      : line_(line), port_(port), isa_(*line.form->isa), meaning_(line.form->meaning()) {
    const std::vector<Term> operands = rules::encoding_of(line).operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      const isa::Operand& operand = line.form->operands[i];
      if (!operands[i] || operand.is_register()) continue;
      const Term& generic = meaning_.operands[i];
      number_names_.push_back(generic);
      numbers_.set(generic, operands[i]);
      // A number that fits is its own extension.
      if (operand.kind == isa::Operand::Kind::Signed)
        numbers_.set(term::sext(generic, isa_.word), line.arguments[i].value);
      if (operand.kind == isa::Operand::Kind::Unsigned)
        numbers_.set(term::zext(generic, isa_.word), line.arguments[i].value);
    }
  }

  Rtl insn() {
    const isa::Actions& actions = meaning_.actions;
    const Rtl pc = operation("pc", "", {});
    if (actions.target)
      return set(pc,
                 operation("if_then_else", "", {comparison(actions.jumps, ""), operation("label_ref", "", {}), pc}));
    term::Substitution aligned;
    if (!actions.accesses.empty()) {
      const isa::Access& access = actions.accesses[0];
      Term address = access.address;
      // GCC's accesses are aligned, so it does not show what a machine does about those that are not.
      if (address.is(Op::And) && address[1].is_const(term::ones(isa_.word) - access.bytes() + 1)) {
        address = Term(address[0]);
        const auto bits = static_cast<unsigned>(std::countr_zero(access.bytes()));
        aligned.set(term::extract(address, 0, bits), term::constant(0, bits));
      }
      memory_ = operation("mem", mode_of(access.value.width()), {as_address(value(address))});
      if (access.is_store) return set(memory_, value(access.value));
    }
    const auto result = std::ranges::find_if(
        meaning_.ports, [&](const isa::Port& use) { return use.after && !is_hidden(use, isa_, port_); });
    return set(register_rtl(index_at(line_, *result), port_.word_mode()), value(aligned(result->after)));
  }

 private:
  [[noreturn]] static void give_up() {
    throw Unsupported("no RTL follows from what it does, and the port's file gives none");
  }
  static Rtl set(Rtl to, Rtl from) { return operation("set", "", {std::move(to), std::move(from)}); }
  /// An operation in the mode of the term that it is for.
  static Rtl like(const Term& term, std::string code, std::vector<Rtl> parts) {
    return ordered(operation(std::move(code), mode_of(term.width()), std::move(parts)));
  }
  /// Machines compute on words, and those of 64 bits on half words too.
  bool is_operable(const Term& term) const { return term.width() == isa_.word || term.width() == 32; }
  Rtl zero() const { return number_rtl(term::constant(0, isa_.word)); }

  /// Within an address, GCC writes a shift as a product.
  static Rtl as_address(Rtl rtl) {
    for (Rtl& part : rtl.parts) part = as_address(part);
    if (!rtl.is("ashift") || !rtl.parts[1].is_number()) return rtl;
    const Term& count = rtl.parts[1].value;
    return operation("mult", rtl.mode, {rtl.parts[0], number_rtl(term::like(count, 1) << count)});
  }

  bool is_number(const Term& term) const {
    return std::ranges::all_of(term::variables(term), [&](const Term& name) { return contains(number_names_, name); });
  }

  Rtl in_register(const Term& term, const std::string& mode) const {
    const auto use = std::ranges::find(meaning_.ports, term, &isa::Port::before);
    if (use == meaning_.ports.end()) give_up();
    if (is_hidden(*use, isa_, port_))
      throw Unsupported(fmt::format("it reads {}, which RTL does not show", isa_.registers[use->fixed].name));
    return operand_rtl(isa_, index_at(line_, *use), mode);
  }

  Rtl comparison(const Term& truth, const std::string& mode) {
    if (truth.is(Op::Not)) return reversed(comparison(truth[0], mode)).value_or(Rtl());
    if (truth.is(Op::Var)) in_register(truth, mode);
    if (truth.is(Op::Extract) && truth.value() == truth[0].width() - 1)
      return operation("lt", mode, {whole(truth[0]), zero()});
    static const std::map<Op, std::string> codes{{Op::Eq, "eq"}, {Op::Ult, "ltu"}, {Op::Slt, "lt"}};
    if (!codes.contains(truth.op())) give_up();
    return ordered(operation(codes.at(truth.op()), mode, parts(truth)));
  }

  /// The RTL of a shift count. RTL does not show how many of its bits the machine uses.
  Rtl count(Term term) {
    if (is_number(term)) return value(term);
    while (term.is(Op::ZExt) || (term.is(Op::Extract) && term.value() == 0)) term = Term(term[0]);
    return in_register(term, port_.count_mode);
  }

  Rtl complement(const Term& term) {
    if (term.is(Op::Or)) return like(term, "and", {complement(term[0]), complement(term[1])});
    return like(term, "not", {whole(term)});
  }

  Rtl difference(const Term& term) {
    const Rtl a = whole(term[0]);
    const Rtl b = whole(term[1]);
    if (b.is_number()) return like(term, "plus", {a, number_rtl(-b.value)});
    return a == zero() ? like(term, "neg", {b}) : like(term, "minus", {a, b});
  }

  Rtl whole(const Term& term) {
    if (!is_operable(term)) give_up();
    return value(term);
  }

  Rtl value(const Term& term) {
    // A `const_int` has copies of the sign of its mode.
    if (term.width() <= isa_.word && is_number(term))
      return number_rtl(numbers_((is_operable(term) ? term::sext : term::zext)(term, isa_.word)));
    if (!meaning_.actions.accesses.empty() && term == meaning_.actions.accesses[0].value &&
        !meaning_.actions.accesses[0].is_store)
      return memory_;
    if (term.is(Op::Var)) return in_register(term, port_.word_mode());
    if (term.is(Op::Extract) && term.value() == 0) return in_register(term[0], mode_of(term.width()));
    if (!is_operable(term)) give_up();
    static const std::map<Op, std::string> shifts{
        {Op::Shl, "ashift"}, {Op::LShr, "lshiftrt"}, {Op::AShr, "ashiftrt"}, {Op::Rotr, "rotatert"}};
    if (shifts.contains(term.op())) return like(term, shifts.at(term.op()), {whole(term[0]), count(term[1])});
    switch (term.op()) {
      case Op::Not: return complement(term[0]);
      case Op::Sub: return difference(term);
      case Op::Ite: return like(term, "if_then_else", {comparison(term[0], ""), whole(term[1]), whole(term[2])});
      case Op::ZExt:
        return term[0].width() == 1 ? comparison(term[0], port_.word_mode())
                                    : like(term, "zero_extend", {value(term[0])});
      case Op::SExt: return like(term, "sign_extend", {value(term[0])});
      default: return plain(term);
    }
  }

  Rtl plain(const Term& term) {
    static const std::map<Op, std::string> codes{{Op::And, "and"},   {Op::Or, "ior"},   {Op::Xor, "xor"},
                                                 {Op::Add, "plus"},  {Op::Mul, "mult"}, {Op::UDiv, "udiv"},
                                                 {Op::URem, "umod"}, {Op::SDiv, "div"}, {Op::SRem, "mod"},
                                                 {Op::Clz, "clz"},   {Op::Ctz, "ctz"},  {Op::Popcount, "popcount"}};
    if (!codes.contains(term.op())) give_up();
    return like(term, codes.at(term.op()), parts(term));
  }

  /// Terms keep the operands of a commutative operator in any order, but GCC prints them in that of its RTL.
  std::vector<Rtl> parts(const Term& term) {
    std::vector<Term> terms(term.args().begin(), term.args().end());
    if (term::is_commutative(term.op())) {
      std::ranges::stable_sort(terms, {}, [&](const Term& part) {
        const auto use = std::ranges::find(meaning_.ports, part, &isa::Port::before);
        return use == meaning_.ports.end() ? -1 : use->operand;
      });
    }
    std::vector<Rtl> all;
    all.reserve(terms.size());
    for (const Term& part : terms) all.push_back(whole(part));
    return all;
  }

  const rules::Line& line_;
  const Port& port_;
  const isa::Isa& isa_;
  const isa::Meaning& meaning_;
  std::vector<Term> number_names_;
  term::Substitution numbers_;
  Rtl memory_;
};

void check_actions(const isa::Actions& actions) {
  if (actions.predicate) throw Unsupported("it has a predicate");
  if (!actions.skips_slot.is_zero()) throw Unsupported("GCC makes a branch that annuls its slot only after peephole2");
  if (actions.target && actions.jumps.is_const()) throw Unsupported("it always jumps");
  if (actions.accesses.empty() && !actions.fault.is_zero())
    throw Unsupported("it may trap, which its RTL would not show");
  if (actions.accesses.size() > 1 || (!actions.accesses.empty() && !actions.accesses[0].guard.is_ones()))
    throw Unsupported("it makes no one plain access");
}

}  // namespace

Footprint footprint_of(const rules::Line& line, const Port& port) {
  const isa::Isa& isa = *line.form->isa;
  const isa::Meaning& meaning = line.form->meaning();
  check_actions(meaning.actions);
  Footprint footprint{.touches_memory = !meaning.actions.accesses.empty()};
  for (const isa::Port& use : meaning.ports) {
    if (is_hidden(use, isa, port)) continue;
    const Term index = index_at(line, use);
    if (index.is_const() && isa.registers[index.value()].value.is_const()) continue;
    if (index.is_const() && !port.registers[index.value()])
      throw Unsupported(fmt::format("it uses {}, which is no general register", isa.registers[index.value()].name));
    if (use.is_read) footprint.reads.push_back(index);
    if (use.after) footprint.writes.push_back(index);
  }
  const bool has_other_result =
      meaning.actions.target || (footprint.touches_memory && meaning.actions.accesses[0].is_store);
  const size_t results = footprint.writes.size() + (has_other_result ? 1 : 0);
  if (results != 1) throw Unsupported(results == 0 ? "it has no result that RTL shows" : "it has several results");
  return footprint;
}

Rtl operand_rtl(const isa::Isa& isa, const Term& index, const std::string& mode) {
  const bool is_wired = index.is_const() && isa.registers[index.value()].value.is_const();
  return is_wired ? number_rtl(isa.registers[index.value()].value) : register_rtl(index, mode);
}

Rtl derive_rtl(const rules::Line& line, const Port& port) {
  footprint_of(line, port);
  return Deriver(line, port).insn();
}

}  // namespace whittle::exporter::gcc

#include "opt/instr_info.hpp"

#include "isa/encoding.hpp"
#include "isa/shorthand.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"
#include "verify/trial.hpp"

namespace whittle::opt {

namespace {

bool is_label(const isa::Operand& operand) { return operand.kind == isa::Operand::Kind::Label; }

bool is_own_instruction(const isa::Form& form) { return !form.is_alias() && !form.is_pseudo() && form.bytes > 0; }

/// The form with its registers all wired, if it then jumps to its label from wherever it stands.
std::optional<ir::Instruction> plain_jump(const isa::Form& form) {
  if (!is_own_instruction(form) || form.unpredicated != nullptr || std::ranges::none_of(form.operands, is_label))
    return std::nullopt;
  const isa::Isa& isa = *form.isa;
  const auto zero = std::ranges::find_if(isa.registers, [](const isa::Register& reg) { return reg.value.is_zero(); });
  const Bits middle = term::sign_bit(isa.word);
  isa::Instruction jump{.form = &form, .arguments = {}};
  for (const isa::Operand& operand : form.operands) {
    if (operand.is_register() && zero == isa.registers.end()) return std::nullopt;
    const auto value = static_cast<Bits>(operand.is_register() ? zero - isa.registers.begin() : 0);
    jump.arguments.push_back({.value = is_label(operand) ? middle - 64 : value});
  }
  if (isa::Instruction placed = jump; !isa::solve_fields(placed, middle + 64)) return std::nullopt;
  jump.arguments[std::ranges::find_if(form.operands, is_label) - form.operands.begin()] = {
      .symbolic = isa::symbolic(".", isa.word)};
  ir::Instruction insn(std::move(jump), 0);
  const isa::Effect& effect = *insn.effect;
  const bool fits = effect.jumps.is_ones() && effect.target == isa::symbol(".", isa.word) && !effect.state &&
                    effect.written.none() && !effect.touches_memory();
  return fits ? std::optional(insn) : std::nullopt;
}

/// Of several, the one that reaches furthest: it spends the fewest bits on registers.
std::optional<ir::Instruction> find_jump(const isa::Isa& isa) {
  std::optional<ir::Instruction> best;
  for (const isa::Form& form : isa.forms) {
    const auto registers = [](const isa::Form& any) {
      return std::ranges::count_if(any.operands, &isa::Operand::is_register);
    };
    std::optional<ir::Instruction> jump = plain_jump(form);
    const auto is_idiom = [&] { return isa::print(jump->instruction) != isa::print_exact(jump->instruction); };
    if (jump &&
        (!best || (registers(form) < registers(*best->instruction.form) && (registers(form) == 0 || is_idiom()))))
      best = std::move(jump);
  }
  return best;
}

bool has_like_operands(const isa::Form& a, const isa::Form& b) {
  return std::ranges::equal(a.operands, b.operands, [](const isa::Operand& x, const isa::Operand& y) {
    return x.kind == y.kind && x.width == y.width && x.registers == y.registers;
  });
}

}  // namespace

bool look_alike(const Term& a, const Term& b) {
  constexpr size_t kSamples = 192;
  return a == b || (a.width() == b.width() && !verify::try_samples(~term::eq(a, b), kSamples));
}

std::optional<ir::Instruction> derived_from(const ir::Instruction& origin, isa::Instruction instruction) {
  instruction.brief = nullptr;
  if (!isa::solve_fields(instruction)) return std::nullopt;
  ir::Instruction insn(isa::shortened(std::move(instruction)), origin.statement);
  insn.probability = origin.probability;
  return insn;
}

InstrInfo::InstrInfo(const isa::Isa& isa, std::vector<std::string> withheld)
    : isa_(isa),
      withheld_(std::move(withheld)),
      jump_(find_jump(isa)),
      has_predicates_(std::ranges::any_of(isa.forms, [](const isa::Form& form) { return !form.predicated.empty(); })) {}

const ir::Instruction& InstrInfo::nop() const {
  return nop_ ? *nop_ : nop_.emplace(isa::parse_one(isa_, isa_.dialect.nop), 0);
}

std::optional<isa::Instruction> InstrInfo::copy(Reg to, Reg from, const RegSet& live) const {
  const auto [ways, is_new] = copies_.try_emplace({to, from});
  for (const isa::Instruction& move : is_new ? moves_between(isa_, to, from) : std::vector<isa::Instruction>()) {
    const ir::Instruction insn(isa::shortened(move), 0);
    if (copied_by(insn) == std::pair(from, to)) ways->second.push_back(insn);
  }
  for (const ir::Instruction& insn : ways->second) {
    if (RegSet(insn.effect->written & live).reset(to).none()) return insn.instruction;
  }
  return std::nullopt;
}

std::optional<isa::Instruction> InstrInfo::transfer(Reg to, Reg from) const {
  for (const isa::Form& form : isa_.forms) {
    if (!is_own_instruction(form) || form.operands.size() != 1 || !form.operands[0].is_register()) continue;
    const RegSet& members = form.operands[0].registers->members;
    if (members[to] == members[from]) continue;
    isa::Instruction instruction{.form = &form, .arguments = {{.value = members[to] ? to : from}}};
    const isa::Effect effect = effect_of(instruction);
    if (!effect.transfers() && effect.writes == std::vector{std::pair(to, isa_.registers[from].value)})
      return instruction;
  }
  return std::nullopt;
}

std::optional<ir::Instruction> InstrInfo::twin_of(const ir::Instruction& branch, bool inverts, Twins& known) const {
  const isa::Form& own = *branch.instruction.form;
  const isa::Effect& old = *branch.effect;
  const auto with_form = [&](const isa::Form& form) {
    return derived_from(branch, {.form = &form, .arguments = branch.instruction.arguments});
  };
  const auto fits = [&](const isa::Form& form) {
    if (!is_own_instruction(form) || !has_like_operands(form, own) || form.timing != own.timing) return false;
    if (contains(withheld_, form.mnemonic)) return false;
    const std::optional<ir::Instruction> twin = with_form(form);
    if (!twin) return false;
    const isa::Effect& effect = *twin->effect;
    return effect.target == old.target && effect.written.none() &&
           (effect.skips_slot.is_zero() == old.skips_slot.is_zero()) == inverts &&
           look_alike(effect.jumps, inverts ? ~old.jumps : old.jumps);
  };
  // With some operands, such as one register twice, forms agree that otherwise do not.
  const isa::Form*& form = known[&own];
  if (form == nullptr || !fits(*form)) {
    const auto found = std::ranges::find_if(isa_.forms, fits);
    if (found == isa_.forms.end()) return std::nullopt;
    form = &*found;
  }
  return with_form(*form);
}

std::optional<ir::Instruction> InstrInfo::inverse(const ir::Instruction& branch) const {
  const isa::Effect& effect = *branch.effect;
  if (!effect.skips_slot.is_zero() || effect.jumps.is_const()) return std::nullopt;
  std::optional<ir::Instruction> twin = effect.predicate
                                            ? predicated({branch.unconditional(), branch.statement}, ~effect.predicate)
                                            : twin_of(branch, true, inverses_);
  if (twin && branch.probability) twin->probability = 1 - *branch.probability;
  return twin;
}

std::optional<ir::Instruction> InstrInfo::with_other_slot(const ir::Instruction& branch) const {
  return branch.effect->has_slot ? twin_of(branch, false, other_slots_) : std::nullopt;
}

std::optional<ir::Instruction> InstrInfo::setting_flags(const ir::Instruction& insn) const {
  const isa::Form& own = *insn.instruction.form;
  if ((insn.effect->written & isa_.flags).any()) return insn;
  for (const isa::Form& form : isa_.forms) {
    if (form.entry != own.entry || form.unpredicated != nullptr || !form.mnemonic.starts_with(own.mnemonic) ||
        !has_like_operands(form, own))
      continue;
    std::optional<ir::Instruction> twin = derived_from(insn, {.form = &form, .arguments = insn.instruction.arguments});
    const auto is_kept = [&](const std::pair<Reg, Term>& write) { return contains(twin->effect->writes, write); };
    if (twin && (twin->effect->written & isa_.flags).any() && std::ranges::all_of(insn.effect->writes, is_kept))
      return twin;
  }
  return std::nullopt;
}

std::optional<ir::Instruction> InstrInfo::predicated(const ir::Instruction& insn, const Term& condition) const {
  const std::vector<const isa::Form*>& twins = insn.instruction.form->always().predicated;
  if (twins.empty()) return conditional_copy(insn, condition);
  const Term wanted = insn.effect->predicate ? condition & insn.effect->predicate : condition;
  const auto with_form = [&](const isa::Form* form) {
    return isa::Instruction{.form = form, .arguments = insn.instruction.arguments};
  };
  const auto [place, is_new] = predicates_.try_emplace(wanted);
  if (is_new) {
    const auto fits = [&](const isa::Form* form) { return look_alike(effect_of(with_form(form)).predicate, wanted); };
    place->second = static_cast<size_t>(std::ranges::find_if(twins, fits) - twins.begin());
  }
  return place->second < twins.size() ? derived_from(insn, with_form(twins[place->second])) : std::nullopt;
}

/// A machine without predicates may still copy a register on a test of another.
std::optional<ir::Instruction> InstrInfo::conditional_copy(const ir::Instruction& insn, const Term& condition) const {
  const isa::Effect& effect = *insn.effect;
  const std::vector<Term> tested = term::variables(condition);
  if (effect.writes.size() != 1 || effect.touches_memory() || effect.transfers() || tested.size() != 1)
    return std::nullopt;
  const auto& [to, value] = effect.writes[0];
  const auto from = std::ranges::find(isa_.registers, value, &isa::Register::value);
  const std::optional<Reg> test = isa_.register_of(tested[0]);
  if (from == isa_.registers.end() || !test) return std::nullopt;
  if (!choosers_) {
    choosers_.emplace();
    for (const isa::Form& form : isa_.forms) {
      if (is_own_instruction(form) && std::ranges::count_if(form.operands, &isa::Operand::is_register) == 3 &&
          form.operands.size() == 3 && form.works_in_place() && !contains(withheld_, form.mnemonic))
        choosers_->push_back(&form);
    }
  }
  const Term wanted = term::ite(condition, value, isa_.registers[to].value);
  for (const isa::Form* form : *choosers_) {
    const std::array registers{to, static_cast<Reg>(from - isa_.registers.begin()), *test};
    isa::Instruction instruction{.form = form, .arguments = {}};
    for (size_t i = 0; i < registers.size(); ++i) {
      if (form->operands[i].registers->members[registers.at(i)])
        instruction.arguments.push_back({.value = registers.at(i)});
    }
    std::optional<ir::Instruction> made =
        instruction.arguments.size() == registers.size() ? derived_from(insn, instruction) : std::nullopt;
    if (made && made->effect->written == effect.written && look_alike(made->effect->writes[0].second, wanted))
      return made;
  }
  return std::nullopt;
}

std::vector<isa::Instruction> moves_between(const isa::Isa& isa, Reg to, Reg from) {
  std::vector<isa::Instruction> moves;
  for (const std::string& move : isa.dialect.moves) {
    isa::Parsed parsed =
        isa::parse(isa, fmt::format(fmt::runtime(move), isa::print_register(isa, to), isa::print_register(isa, from)));
    if (parsed.instructions.size() == 1) moves.push_back(std::move(parsed.instructions[0]));
  }
  return moves;
}

std::optional<std::pair<Reg, Reg>> copied_by(const ir::Instruction& insn) {
  const isa::Isa& isa = *insn.instruction.form->isa;
  const isa::Effect& effect = *insn.effect;
  if (effect.touches_memory() || effect.transfers() || (effect.written & ~isa.flags).count() != 1) return std::nullopt;
  for (const auto& [to, value] : effect.writes) {
    const std::optional<Reg> from = isa.flags[to] ? std::nullopt : isa.register_of(value);
    if (from && isa.registers[*from].file == isa.registers[to].file) return std::pair(*from, to);
  }
  return std::nullopt;
}

}  // namespace whittle::opt

#include "ir/instr_info.hpp"

#include "ir/own_literals.hpp"
#include "isa/encoding.hpp"
#include "isa/flag_twins.hpp"
#include "isa/shorthand.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/invert.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::ir {

namespace {

bool is_label(const isa::Operand& operand) { return operand.kind == isa::Operand::Kind::Label; }

bool is_own_instruction(const isa::Form& form) { return !form.is_alias() && !form.is_pseudo() && form.bytes > 0; }

/// The form with its registers all wired, if it then jumps to its label from wherever it stands.
std::optional<Instruction> plain_jump(const isa::Form& form) {
  if (!is_own_instruction(form) || std::ranges::none_of(form.operands, is_label)) return std::nullopt;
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
  Instruction insn(std::move(jump), 0);
  const isa::Effect& effect = *insn.effect;
  const bool fits = effect.jumps.is_ones() && effect.target == isa::symbol(".", isa.word) && !effect.state &&
                    effect.written.none() && !effect.touches_memory();
  return fits ? std::optional(insn) : std::nullopt;
}

/// Of several, the one that reaches furthest: it spends the fewest bits on registers.
std::optional<Instruction> find_jump(const isa::Isa& isa) {
  std::optional<Instruction> best;
  for (const isa::Form& form : isa.forms) {
    const auto registers = [](const isa::Form& any) {
      return std::ranges::count_if(any.operands, &isa::Operand::is_register);
    };
    std::optional<Instruction> jump = plain_jump(form);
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

bool fits_one_move(const isa::Isa& isa, const Term& constant) {
  const auto can_make_it = [&](const isa::Form& form) {
    const auto is_immediate = [](const isa::Operand& operand) {
      return !operand.is_register() && operand.kind != isa::Operand::Kind::Field;
    };
    if (!is_own_instruction(form) || form.has_label() || std::ranges::count_if(form.operands, is_immediate) != 1 ||
        std::ranges::count_if(form.operands, &isa::Operand::is_register) != 1)
      return false;
    const isa::Meaning& meaning = form.meaning();
    const auto operand = static_cast<size_t>(std::ranges::find_if(form.operands, is_immediate) - form.operands.begin());
    const Term& immediate = meaning.operands[operand];
    return std::ranges::any_of(meaning.ports, [&](const isa::Port& port) {
      if (!port.after || port.after.width() != isa.word || term::variables(port.after) != std::vector{immediate})
        return false;
      const Term value = term::invert(port.after, immediate, term::exactly(constant)).demand.value;
      if (!value.is_const() || term::substitute(port.after, immediate, value) != constant) return false;
      isa::Instruction move{.form = &form, .arguments = isa::Arguments(form.operands.size())};
      move.arguments[operand].value = value.value();
      return isa::solve_fields(move);
    });
  };
  return std::ranges::any_of(isa.forms, can_make_it);
}

bool look_alike(const Term& a, const Term& b) {
  constexpr int kSamples = 96;
  if (a == b || a.width() != b.width()) return a == b;
  const std::vector<Term> variables = term::variables(std::array{a, b});
  std::vector<Bits> values(variables.size());
  const auto value_of = [&](const Term& variable) {
    return values[std::ranges::find(variables, variable) - variables.begin()];
  };
  term::Random random(0);
  for (int sample = 0; sample < kSamples; ++sample) {
    for (size_t i = 0; i < values.size(); ++i) {
      const unsigned width = variables[i].width();
      values[i] = width == 1 ? random.next() : random.edgy(width, std::span(values).first(i));
    }
    if (term::evaluate(a, value_of) != term::evaluate(b, value_of)) return false;
  }
  return true;
}

std::optional<Instruction> derived_from(const Instruction& origin, isa::Instruction instruction) {
  instruction.short_form = nullptr;
  instruction.is_long = false;
  if (!isa::solve_fields(instruction)) return std::nullopt;
  Instruction insn(isa::shortened(std::move(instruction)), origin.statement);
  insn.probability = origin.probability;
  if (insn.effect->accesses.size() == origin.frame_offsets.size()) insn.frame_offsets = origin.frame_offsets;
  return insn;
}

InstrInfo::InstrInfo(const isa::Isa& isa, const isa::Abi& abi, std::vector<std::string> withheld)
    : isa_(isa),
      stack_pointer_(abi.stack_pointer),
      withheld_(std::move(withheld)),
      jump_(find_jump(isa)),
      has_predicates_(std::ranges::any_of(isa.forms, [](const isa::Form& form) { return form.conditions > 0; })) {
  for (const isa::Form& form : isa.forms) {
    if (!has_predicates_ && is_own_instruction(form) && form.operands.size() == 3 &&
        std::ranges::all_of(form.operands, &isa::Operand::is_register) && !contains(withheld_, form.mnemonic))
      conditional_copies_.push_back(&form);
    if (form.is(isa::spec::Entry::Kind::Pooled)) pooled_loads_.push_back(&form);
  }
}

Instruction InstrInfo::nop() const {
  return nop_.get(true, [&] { return Instruction(isa::parse_one(isa_, isa_.dialect.nop), 0); });
}

const std::vector<Instruction>& InstrInfo::moves(Reg to, Reg from) const {
  return moves_.get({to, from}, [&] {
    std::vector<Instruction> found;
    for (const std::string& move : isa_.dialect.moves) {
      isa::Parsed parsed = isa::parse(
          isa_, fmt::format(fmt::runtime(move), isa::print_register(isa_, to), isa::print_register(isa_, from)));
      if (parsed.instructions.size() == 1) found.emplace_back(isa::shortened(std::move(parsed.instructions[0])), 0);
    }
    return found;
  });
}

std::optional<isa::Instruction> InstrInfo::copy(Reg to, Reg from, const RegSet& live) const {
  for (const Instruction& move : moves(to, from)) {
    if (copied_by(move) == std::pair(from, to) && RegSet(move.effect->written & live).reset(to).none())
      return move.instruction;
  }
  return std::nullopt;
}

const std::optional<isa::Instruction>& InstrInfo::transfer(Reg to, Reg from) const {
  return transfers_.get({to, from}, [&]() -> std::optional<isa::Instruction> {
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
  });
}

const std::vector<const isa::Form*>& InstrInfo::multiple_accesses() const {
  return multiple_accesses_.get(true, [&] {
    std::vector<const isa::Form*> found;
    // Working out the behaviour of every form would take long, so the first of a timing class speaks for the rest.
    std::map<std::string_view, bool> by_timing;
    for (const isa::Form& form : isa_.forms) {
      if (!is_own_instruction(form) || form.has_label() || contains(withheld_, form.mnemonic) ||
          std::ranges::none_of(form.operands, &isa::Operand::is_register))
        continue;
      const auto [known, is_new] = by_timing.try_emplace(form.timing);
      if (is_new)
        known->second = form.meaning().actions.accesses.size() > 1 && form.meaning().actions.event == isa::Event::None;
      if (known->second) found.push_back(&form);
    }
    return found;
  });
}

std::vector<Instruction> InstrInfo::pooled_loads(Reg to, const Term& value) const {
  isa::Argument word{.value = value.is_const() ? value.value() : 0};
  if (const auto address = label_plus(value)) word.symbolic = isa::symbolic(address->first, isa_.word, address->second);
  std::vector<Instruction> loads;
  for (const isa::Form* form : pooled_loads_) {
    isa::Instruction load{.form = form, .arguments = {}};
    for (const isa::Operand& operand : form->operands)
      load.arguments.push_back(operand.is_register() ? isa::Argument{.value = to} : word);
    const auto lacks_it = [&](const isa::Operand& operand) {
      return operand.is_register() && !operand.registers->members[to];
    };
    if (std::ranges::none_of(form->operands, lacks_it)) loads.emplace_back(std::move(load), 0);
  }
  std::ranges::stable_sort(loads, {}, &Instruction::bytes);
  return loads;
}

const std::vector<const isa::Form*>& InstrInfo::address_loads() const {
  return address_loads_.get(true, [&] {
    std::vector<const isa::Form*> found;
    for (const isa::Form& form : isa_.forms) {
      if (!is_own_instruction(form) || !form.has_label() || form.is(isa::spec::Entry::Kind::Short)) continue;
      const isa::Meaning& meaning = form.meaning();
      const Term& label = meaning.operands[isa::label_operand({.form = &form, .arguments = {}})];
      if (meaning.ports.size() == 1 && meaning.ports[0].after == label && !meaning.actions.target)
        found.push_back(&form);
    }
    return found;
  });
}

/// The forms that take the same operands.
const std::vector<const isa::Form*>& InstrInfo::forms_like(const isa::Form& form) const {
  return forms_like_.get(&form, [&] {
    std::vector<const isa::Form*> found;
    for (const isa::Form& other : isa_.forms) {
      if (is_own_instruction(other) && has_like_operands(other, form) && !contains(withheld_, other.mnemonic))
        found.push_back(&other);
    }
    return found;
  });
}

/// The branch with the opposite condition; or the one with the same condition and the other kind of delay slot.
std::optional<Instruction> InstrInfo::twin_of(const Instruction& branch, bool inverts) const {
  isa::Instruction generic{.form = branch.instruction.form, .arguments = branch.instruction.arguments};
  for (isa::Argument& argument : generic.arguments) {
    if (argument.symbolic) argument = {.symbolic = isa::symbolic(".", isa_.word)};
  }
  const isa::Form* const twin = twins_.get({generic, inverts}, [&]() -> const isa::Form* {
    const isa::Effect old = effect_of(generic);
    for (const isa::Form* form : forms_like(*generic.form)) {
      isa::Instruction other{.form = form, .arguments = generic.arguments};
      if (form->timing != generic.form->timing || !isa::solve_fields(other)) continue;
      const isa::Effect effect = effect_of(other);
      if (effect.target == old.target && effect.written.none() &&
          (effect.skips_slot.is_zero() == old.skips_slot.is_zero()) == inverts &&
          look_alike(effect.jumps, inverts ? ~old.jumps : old.jumps))
        return form;
    }
    return nullptr;
  });
  return twin == nullptr ? std::nullopt
                         : derived_from(branch, {.form = twin, .arguments = branch.instruction.arguments});
}

std::optional<Instruction> InstrInfo::inverse(const Instruction& branch) const {
  const isa::Effect& effect = *branch.effect;
  if (!effect.skips_slot.is_zero() || effect.jumps.is_const()) return std::nullopt;
  std::optional<Instruction> twin = effect.predicate
                                        ? predicated({branch.unconditional(), branch.statement}, ~effect.predicate)
                                        : twin_of(branch, true);
  if (twin && branch.probability) twin->probability = 1 - *branch.probability;
  return twin;
}

std::optional<Instruction> InstrInfo::annulling(const Instruction& branch, bool annuls) const {
  if (branch.effect->skips_slot.is_zero() != annuls) return branch;
  return branch.effect->has_slot ? twin_of(branch, false) : std::nullopt;
}

std::optional<Instruction> InstrInfo::setting_flags(const Instruction& insn) const {
  if ((insn.effect->written & isa_.flags).any()) return insn;
  std::optional<isa::Instruction> twin = isa::with_flags(insn.instruction);
  return twin && !contains(withheld_, twin->form->mnemonic) ? derived_from(insn, *std::move(twin)) : std::nullopt;
}

const isa::Form* InstrInfo::flag_twin(const isa::Form& form) const {
  return has_short_flag_twins() ? flag_twins_.get(&form, [&] { return isa::flag_setting_twin(form); }) : nullptr;
}

const std::optional<InstrInfo::ShortTwin>& InstrInfo::short_twin(const isa::Instruction& instruction) const {
  static const std::optional<ShortTwin> none;
  if (instruction.bytes() <= isa_.granule || flag_twin(*instruction.form) == nullptr || instruction.has_symbol())
    return none;
  return short_twins_.get(instruction, [&]() -> std::optional<ShortTwin> {
    std::optional<isa::Instruction> twin = isa::with_flags(instruction);
    if (!twin || twin->bytes() >= instruction.bytes() || contains(withheld_, twin->form->mnemonic)) return std::nullopt;
    Instruction insn(*std::move(twin), 0);
    const RegSet flags = isa::flags_changed_by(*insn.effect, isa_);
    return ShortTwin{.insn = std::move(insn), .flags = flags};
  });
}

isa::Instruction InstrInfo::shortest(isa::Instruction instruction, const RegSet& live) const {
  instruction = isa::shortened(std::move(instruction));
  const std::optional<ShortTwin>& twin = short_twin(instruction);
  return twin && (twin->flags & live).none() ? twin->insn.instruction : instruction;
}

std::optional<Instruction> InstrInfo::predicated(const Instruction& insn, const Term& condition) const {
  const isa::Form& form = insn.instruction.form->always();
  if (form.conditions == 0) return conditional_copy(insn, condition);
  const Term wanted = insn.effect->predicate ? condition & insn.effect->predicate : condition;
  const auto under = [&](isa::Condition row) {
    return isa::Instruction{.form = &form.under(row), .arguments = insn.instruction.arguments};
  };
  const isa::Condition found = conditions_.get({&form, wanted}, [&]() -> isa::Condition {
    for (isa::Condition row = 0; row < form.conditions;) {
      const isa::Instruction twin = under(++row);
      if (look_alike(isa::instantiate(twin, twin.form->meaning().actions.predicate), wanted)) return row;
    }
    return 0;
  });
  return found == 0 ? std::nullopt : derived_from(insn, under(found));
}

/// A machine without predicates may still copy a register on a test of another.
std::optional<Instruction> InstrInfo::conditional_copy(const Instruction& insn, const Term& condition) const {
  const isa::Effect& effect = *insn.effect;
  const std::vector<Term> tested = term::variables(condition);
  if (effect.writes.size() != 1 || effect.touches_memory() || effect.transfers() || tested.size() != 1)
    return std::nullopt;
  const auto& [to, value] = effect.writes[0];
  const auto from = std::ranges::find(isa_.registers, value, &isa::Register::value);
  const std::optional<Reg> test = isa_.register_of(tested[0]);
  if (from == isa_.registers.end() || !test) return std::nullopt;
  const Term wanted = term::ite(condition, value, isa_.registers[to].value);
  for (const isa::Form* form : conditional_copies_) {
    if (!form->works_in_place()) continue;
    const std::array registers{to, static_cast<Reg>(from - isa_.registers.begin()), *test};
    isa::Instruction instruction{.form = form, .arguments = {}};
    for (size_t i = 0; i < registers.size(); ++i) {
      if (form->operands[i].registers->members[registers.at(i)])
        instruction.arguments.push_back({.value = registers.at(i)});
    }
    std::optional<Instruction> made =
        instruction.arguments.size() == registers.size() ? derived_from(insn, instruction) : std::nullopt;
    if (made && made->effect->written == effect.written && look_alike(made->effect->writes[0].second, wanted))
      return made;
  }
  return std::nullopt;
}

std::optional<std::pair<Reg, Reg>> copied_by(const Instruction& insn) {
  const isa::Isa& isa = *insn.instruction.form->isa;
  const isa::Effect& effect = *insn.effect;
  if (effect.touches_memory() || effect.transfers() || (effect.written & ~isa.flags).count() != 1) return std::nullopt;
  for (const auto& [to, value] : effect.writes) {
    const std::optional<Reg> from = isa.flags[to] ? std::nullopt : isa.register_of(value);
    if (from && isa.registers[*from].file == isa.registers[to].file) return std::pair(*from, to);
  }
  return std::nullopt;
}

}  // namespace whittle::ir

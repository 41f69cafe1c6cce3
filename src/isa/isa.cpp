#include "isa/isa.hpp"

#include <fmt/format.h>

#include <numeric>

#include "isa/expand.hpp"
#include "support/text.hpp"

namespace whittle::isa {

Isa::Isa(spec::Spec source, bool is_big_endian, unsigned in_state)
    : spec(std::move(source)), big_endian(is_big_endian), state(in_state) {
  using enum spec::Entry::Kind;
  read_settings();
  pc = term::variable("@pc", word);
  size = term::variable("@size", word);
  nearby = term::variable("@nearby", word);
  declare_registers();
  read_register_settings();
  for (const spec::Entry& entry : spec.entries) expand(*this, entry, forms, rows_);
  for (const bool is_legacy : {true, false}) {
    for (const Form& form : forms) {
      if (form.is(Legacy) == is_legacy) by_mnemonic_[form.mnemonic].push_back(&form);
    }
  }
  for (const Form& form : forms) {
    if (form.is(Idiom) || form.is(Short)) add_shorthands(form);
    if (form.is_decodable()) granule = std::gcd(granule, form.bytes);
  }
}

void Isa::add_shorthands(const Form& short_form) {
  const bool is_short = short_form.is(spec::Entry::Kind::Short);
  if (!is_short && short_form.entry->expansion.size() > 1)
    fail_at(short_form.where(), "an idiom stands for one instruction; make this an alias");
  for (const std::vector<spec::Output>& line : short_form.entry->expansion) {
    const auto [mnemonic, syntax] = source_of(short_form, line);
    const LongLine long_line(short_form, syntax);
    bool is_found = false;
    for (const Form* full : forms_of(mnemonic)) {
      const std::optional<Shorthand> shorthand = full->is_alias() ? std::nullopt : long_line.correspond(*full);
      if (!shorthand) continue;
      shorthands_[full].push_back(*shorthand);
      if (is_short) meanings_.emplace(&short_form, *shorthand);
      is_found = true;
    }
    if (!is_found) fail_at(short_form.where(), "no instruction '{}' is spelled with such operands", mnemonic);
  }
}

void Isa::declare_registers() {
  for (const spec::RegisterDeclaration& declared : spec.registers) {
    if (registers.size() == kMaxRegisters)
      fail_at(declared.where, "more than the limit of {} registers", kMaxRegisters);
    const auto reg = static_cast<Reg>(registers.size());
    for (const std::string& name : declared.names) {
      if (!by_name_.emplace(lower(name), reg).second) fail_at(declared.where, "register '{}' is declared twice", name);
    }
    const std::string& name = declared.names.front();
    Term value = declared.is_here ? term::resize(pc + term::like(pc, fetch_ahead), declared.width)
                                  : term::permanent(term::variable(name, declared.width));
    if (const std::optional<Bits> constant = declared.constant) value = term::constant(*constant, declared.width);
    registers.push_back({.name = name, .value = value, .file = reg, .is_wired = declared.constant || declared.is_here});
    hazards[reg] = declared.is_hazard;
    flags[reg] = declared.is_flag;
    if (!registers.back().is_wired) by_value_[value] = reg;
  }
  for (const spec::ClassDeclaration& declared : spec.classes) declare_class(declared);
}

void Isa::declare_class(const spec::ClassDeclaration& declared) {
  if (classes.contains(declared.name)) fail_at(declared.where, "class '{}' is declared twice", declared.name);
  RegisterClass& added = classes[declared.name];
  added.name = declared.name;
  for (const std::string& name : declared.members) {
    added.by_code.emplace_back();
    if (name == "_") continue;
    const Reg reg = register_named(name, declared.where);
    if (added.members.none()) added.first = reg;
    if (registers[reg].value.width() != registers[added.first].value.width()) {
      fail_at(declared.where, "the registers of class '{}' differ in width", declared.name);
    }
    registers[reg].file = registers[added.first].file;
    added.by_code.back() = reg;
    added.members.set(reg);
  }
  if (added.members.none()) fail_at(declared.where, "class '{}' has no register", declared.name);
  added.code_width = static_cast<unsigned>(std::bit_width(added.by_code.size() - 1));
}

std::optional<Reg> Isa::find_register(std::string_view name) const {
  const auto found = by_name_.find(lower(name));
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

Reg Isa::register_named(std::string_view name, const Location& where) const {
  if (name.starts_with(dialect.register_prefix)) name.remove_prefix(dialect.register_prefix.size());
  const std::optional<Reg> reg = find_register(name);
  if (!reg) fail_at(where, "{}", unknown_name("register", name, register_names()));
  return *reg;
}

std::optional<Reg> Isa::register_of(const Term& value) const {
  const auto found = by_value_.find(value);
  return found == by_value_.end() ? std::nullopt : std::optional(found->second);
}

RegSet Isa::writable() const {
  RegSet set;
  for (size_t reg = 0; reg < registers.size(); ++reg) set[reg] = !registers[reg].is_wired;
  return set & ~hazards;
}

std::string Isa::names(const RegSet& set) const {
  std::vector<std::string> list;
  for (const Reg reg : members(set)) list.push_back(registers[reg].name);
  return fmt::to_string(fmt::join(list, ", "));
}

RegSet Isa::rotated(const RegSet& set, int count) const {
  if (count == 0) return set;
  RegSet result = set & ~window->members;
  for (int code = std::max(0, count); code < std::ssize(window->by_code) + std::min(0, count); ++code)
    result[window->by_code[code - count].value_or(0)] = set[window->by_code[code].value_or(0)];
  return result;
}

Term Isa::first_byte(const Term& requested, unsigned bytes) const {
  if (misaligned != Misaligned::Rounds) return requested;
  return requested & term::like(requested, -Bits{alignment_of(bytes, word)});
}

Bits Isa::state_mask() const {
  unsigned all = 0;
  for (const spec::State& known : spec.states) all |= known.number;
  return term::ones(static_cast<unsigned>(std::bit_width(all)));
}

std::span<const Form* const> Isa::forms_of(const std::string& mnemonic) const {
  const auto found = by_mnemonic_.find(mnemonic);
  return found == by_mnemonic_.end() ? std::span<const Form* const>() : found->second;
}

std::vector<std::string> Isa::mnemonics() const {
  std::vector<std::string> all = keys_of(by_mnemonic_);
  std::ranges::sort(all);
  return all;
}

std::span<const Shorthand> Isa::shorthands_of(const Form& form) const {
  const auto found = shorthands_.find(&form);
  return found == shorthands_.end() ? std::span<const Shorthand>() : found->second;
}

std::span<const Form* const> Isa::candidates(Bits bytes) const {
  std::call_once(once_, [&] {
    std::vector<const Form*> decodable;
    for (const Form& form : forms) {
      if (form.is_decodable()) decodable.push_back(&form);
    }
    index_ = std::make_unique<FormIndex>(std::move(decodable));
  });
  return index_->find(bytes);
}

}  // namespace whittle::isa

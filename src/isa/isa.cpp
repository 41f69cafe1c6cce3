#include "isa/isa.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <numeric>

#include "support/text.hpp"

namespace whittle::isa {
namespace {

Shorthand under(const Shorthand& shorthand, Condition condition) {
  return {.short_form = &shorthand.short_form->under(condition),
          .full = &shorthand.full->under(condition),
          .sources = shorthand.sources};
}

}  // namespace

const Form& Form::under(Condition other) const {
  return other == 0 ? always() : isa->maker_.predicated(always(), other);
}

std::span<const Shorthand> Form::shorthands() const {
  std::call_once(has_shorthands_, [&] {
    const auto declared_for = [&](const Form* form) {
      const auto found = isa->shorthands_.find(form);
      return found == isa->shorthands_.end() ? std::span<const Shorthand>() : found->second;
    };
    std::ranges::copy(declared_for(this), std::back_inserter(shorthands_));
    for (const Shorthand& shorthand : declared_for(unpredicated)) {
      if (shorthand.short_form->conditions == conditions) shorthands_.push_back(isa::under(shorthand, condition));
    }
    std::erase_if(shorthands_, [](const Shorthand& shorthand) { return shorthand.short_form->is_void(); });
  });
  return shorthands_;
}

Isa::Isa(spec::Spec source, bool is_big_endian, unsigned in_state)
    : spec(std::move(source)), big_endian(is_big_endian), state(in_state) {
  using enum spec::Entry::Kind;
  read_settings();
  pc = term::variable("@pc", word);
  size = term::variable("@size", word);
  nearby = term::variable("@nearby", word);
  declare_registers();
  read_register_settings();
  for (const spec::Entry& entry : spec.entries) maker_.expand(entry, forms);
  for (const bool is_legacy : {true, false}) {
    for (const Form& form : forms) {
      if (form.is(Legacy) == is_legacy) by_mnemonic_[form.mnemonic].push_back(&form);
    }
  }
  for (const Form& form : forms) {
    if (form.is(Idiom) || form.is(Short)) add_shorthands(form);
    if (form.is_decodable()) granule = std::gcd(granule, form.bytes);
    has_prefixes_ = has_prefixes_ || form.is(Prefix);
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
      if (is_short && short_form.conditions > 0 && short_form.conditions != full->conditions)
        fail_at(short_form.where(), "it has a predicate that '{}' lacks", mnemonic);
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
  added.span = declared.span;
  added.stem = lower(declared.stem);
  for (const std::string& name : declared.members) {
    added.by_code.emplace_back();
    if (name == "_") continue;
    const Reg reg = register_named(name, declared.where);
    if (added.members.none()) added.first = reg;
    if (registers[reg].value.width() != registers[added.first].value.width()) {
      fail_at(declared.where, "the registers of class '{}' differ in width", declared.name);
    }
    if (reg + added.span > registers.size() || added.span * registers[reg].value.width() > term::kMaxWidth)
      fail_at(declared.where, "'{}' does not start {} registers of at most 64 bits in all", name, added.span);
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

std::optional<Reg> Isa::find_register(std::string_view name, const RegisterClass& within) const {
  if (within.span == 1) return find_register(name);
  const std::string text = lower(name);
  size_t code = 0;
  const bool is_numbered = text.starts_with(within.stem) && absl::SimpleAtoi(text.substr(within.stem.size()), &code);
  return is_numbered && code < within.by_code.size() ? within.by_code[code] : std::nullopt;
}

std::vector<Reg> Isa::find_registers(std::string_view name) const {
  if (const std::optional<Reg> reg = find_register(name)) return {*reg};
  for (const auto& [class_name, known] : classes) {
    if (const std::optional<Reg> first = known.span > 1 ? find_register(name, known) : std::nullopt)
      return known.spanned_by(*first);
  }
  return {};
}

RegSet Isa::registers_named(std::string_view name, const Location& where) const {
  const RegSet spanned = set_of(
      find_registers(name.substr(name.starts_with(dialect.register_prefix) ? dialect.register_prefix.size() : 0)));
  return spanned.any() ? spanned : RegSet().set(register_named(name, where));
}

unsigned Isa::dwarf_number(Reg reg, unsigned span) const {
  for (const auto& [known, first] : dwarf_classes_) {
    if (known->span == span && known->members[reg]) return first + static_cast<unsigned>(known->code_of(reg));
  }
  return reg;
}

std::vector<Reg> Isa::dwarf_registers(uint64_t number) const {
  for (const auto& [known, first] : dwarf_classes_) {
    const std::optional<Reg> reg =
        number - first < known->by_code.size() ? known->by_code[number - first] : std::nullopt;
    if (reg) return known->spanned_by(*reg);
  }
  const auto reg = static_cast<Reg>(number);
  return number < registers.size() && dwarf_number(reg) == number ? std::vector{reg} : std::vector<Reg>();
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

const Form& Isa::form(uint32_t number) const {
  return forms[number % forms.size()].under(static_cast<Condition>(number / forms.size()));
}

std::vector<const Form*> Isa::all_forms() const {
  std::vector<const Form*> all;
  for (const Form& form : forms) {
    for (unsigned condition = 0; condition <= form.conditions; ++condition)
      all.push_back(&form.under(static_cast<Condition>(condition)));
  }
  return all;
}

std::span<const Form* const> Isa::forms_of(const std::string& mnemonic) const {
  const auto found = by_mnemonic_.find(mnemonic);
  const auto unconditional = found == by_mnemonic_.end() ? std::span<const Form* const>() : found->second;
  if (!maker_.has_predicated(mnemonic)) return unconditional;
  return with_predicated_.get(mnemonic, [&] {
    std::vector<const Form*> all = maker_.predicated(mnemonic);
    all.insert(all.end(), unconditional.begin(), unconditional.end());
    std::ranges::sort(all, {}, [](const Form* form) {
      return std::tuple(!form->is(spec::Entry::Kind::Legacy), form->always().number, form->condition);
    });
    return all;
  });
}

std::vector<std::string> Isa::mnemonics() const {
  std::vector<std::string> all = maker_.predicated_mnemonics();
  std::ranges::copy(keys_of(by_mnemonic_), std::back_inserter(all));
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

const Shorthand& Isa::meaning_of(const Form& short_form) const {
  const Shorthand& unconditional = meanings_.at(&short_form.always());
  if (short_form.condition == 0) return unconditional;
  return predicated_meanings_.get(&short_form, [&] { return under(unconditional, short_form.condition); });
}

const Prefixes& Isa::prefixes() const {
  std::call_once(once_[0], [&] { prefixes_ = std::make_unique<Prefixes>(*this); });
  return *prefixes_;
}

std::span<const Form* const> Isa::candidates(Bits bytes) const {
  std::call_once(once_[1], [&] {
    std::vector<const Form*> decodable;
    for (const Form& form : forms) {
      for (unsigned condition = 0; form.is_decodable() && condition <= (has_prefixes_ ? 0U : form.conditions);
           ++condition)
        decodable.push_back(&form.under(static_cast<Condition>(condition)));
    }
    index_ = std::make_unique<FormIndex>(std::move(decodable));
  });
  return index_->find(bytes);
}

}  // namespace whittle::isa

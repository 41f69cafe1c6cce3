#include "isa/isa.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "isa/expand.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

template <typename Table>
std::span<const Form* const> look_up(const Table& table, const std::string& mnemonic) {
  const auto found = table.find(mnemonic);
  if (found == table.end()) return {};
  return found->second;
}

Dialect::Mode mode_of(const spec::Setting& setting) try {
  if (setting.values.size() > 2)
    fail_at(setting.where, "'{}' takes the pattern that starts it, and one that ends it", setting.name);
  return {.on = std::regex(setting.values[0]),
          .off = std::regex(setting.values.size() == 2 ? setting.values[1] : ""),
          .is_foreign = setting.name == "foreign_mode"};
} catch (const std::regex_error& error) {
  fail_at(setting.where, "not a regular expression: {}", error.what());
}

}  // namespace

Isa::Isa(spec::Spec source, bool is_big_endian) : spec(std::move(source)), big_endian(is_big_endian) {
  read_settings();
  pc = term::variable("@pc", word);
  declare_registers();
  for (const spec::Entry& entry : spec.entries) expand(*this, entry, forms);
  for (const Form& form : forms) {
    by_mnemonic_[form.mnemonic].push_back(&form);
    if (form.entry->kind == spec::Entry::Kind::Idiom) idioms_[idiom_source(form).first].push_back(&form);
  }
}

void Isa::read_settings() {
  std::string word_text;
  std::string misaligned = "faults";
  std::string linker = "literal";
  const std::map<std::string, std::string*> singles{{"word", &word_text},
                                                    {"misaligned", &misaligned},
                                                    {"linker", &linker},
                                                    {"register_prefix", &dialect.register_prefix},
                                                    {"nop", &dialect.nop},
                                                    {"move", &dialect.move},
                                                    {"temporary", &dialect.temporary}};
  const std::map<std::string, Dialect::Words*> lists{{"comment", &dialect.comment},
                                                     {"manual_slots", &dialect.manual_slots},
                                                     {"automatic_slots", &dialect.automatic_slots},
                                                     {"save_modes", &dialect.save_modes},
                                                     {"restore_modes", &dialect.restore_modes},
                                                     {"verbatim", &dialect.verbatim},
                                                     {"function_start", &dialect.function_start},
                                                     {"function_end", &dialect.function_end},
                                                     {"frame_notes", &dialect.frame_notes},
                                                     {"harmless", &dialect.harmless},
                                                     {"half_words", &dialect.half_words},
                                                     {"words", &dialect.words}};
  for (const auto& [where, name, values] : spec.settings) {
    if (contains(values, "")) fail_at(where, "'{}' cannot be empty", name);
    if (name == "foreign_mode" || name == "narrow_mode") {
      dialect.modes.push_back(mode_of({.where = where, .name = name, .values = values}));
    } else if (const auto list = lists.find(name); list != lists.end()) {
      list->second->insert(list->second->end(), values.begin(), values.end());
    } else if (const auto single = singles.find(name); single != singles.end()) {
      if (values.size() != 1) fail_at(where, "'{}' takes one value", name);
      *single->second = values[0];
    } else {
      std::vector<std::string> valid = keys_of(singles);
      std::ranges::copy(keys_of(lists), std::back_inserter(valid));
      valid.insert(valid.end(), {"foreign_mode", "narrow_mode"});
      fail_at(where, "{}", unknown_name("setting", name, valid));
    }
    if (name == "word" && (!absl::SimpleAtoi(word_text, &word) || word < 8 || word > 32)) {
      fail_at(where, "a word has 8 to 32 bits");
    }
    if (misaligned != "faults" && misaligned != "works") fail_at(where, R"('misaligned' is "faults" or "works")");
    if (linker != "literal" && linker != "relaxes") fail_at(where, R"('linker' is "literal" or "relaxes")");
  }
  if (word == 0) fail("the spec of {} lacks 'set word = BITS'", spec.name);
  linker_relaxes = linker == "relaxes";
  misaligned_faults = misaligned == "faults";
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
    const Term value =
        declared.constant ? term::constant(*declared.constant, declared.width) : term::variable(name, declared.width);
    registers.push_back({.name = name, .value = value, .file = reg});
    hazards[reg] = declared.is_hazard;
    if (!declared.constant) by_value_[value] = reg;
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
  for (size_t reg = 0; reg < registers.size(); ++reg) set[reg] = !registers[reg].value.is_const();
  return set & ~hazards;
}

std::string Isa::names(const RegSet& set) const {
  std::vector<std::string> list;
  for (const Reg reg : members(set)) list.push_back(registers[reg].name);
  return fmt::to_string(fmt::join(list, ", "));
}

std::span<const Form* const> Isa::forms_of(const std::string& mnemonic) const {
  return look_up(by_mnemonic_, mnemonic);
}

std::span<const Form* const> Isa::idioms_for(const std::string& mnemonic) const { return look_up(idioms_, mnemonic); }

}  // namespace whittle::isa

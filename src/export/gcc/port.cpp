#include "export/gcc/port.hpp"

#include "isa/settings.hpp"
#include "rules/notation.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

Port::Exception read_exception(const isa::Isa& isa, const isa::Settings& table, const std::string& key) {
  const Location where = table.where(key);
  const rules::Wording::Text line{.text = key, .where = where};
  const rules::Rule names = rules::parse_rule(isa, {.match = {line}, .replace = {line}}, where);
  const std::string text = table.text(key);
  constexpr std::string_view kIf = " if ";
  const size_t end = text.find(kIf);
  Spelling spelling{.rtl = parse_rtl(std::string_view(text).substr(0, end), names, where)};
  if (end != std::string::npos)
    spelling.conditions = {
        rules::parse_condition(names, {.text = text.substr(end + kIf.size()), .where = where}).holds};
  for (const rules::Argument& argument : names.match[0].arguments) {
    if (argument.value && !argument.value.is_const() && !argument.value.is(term::Op::Var))
      fail_at(where, "a number of the instruction must be a name or a literal");
  }
  return {.line = names.match[0], .spelling = std::move(spelling)};
}

/// The file, with its table `only.STATE` laid over it.
isa::Settings for_state(const isa::Isa& isa, const isa::Settings& file) {
  const isa::Settings only = file.table("only");
  std::vector<std::string> names = isa.spec.extensions;
  std::ranges::copy(isa.spec.state_names, std::back_inserter(names));
  only.allow(names);
  for (const std::string& name : only.keys()) only.table(name).allow({"port", "instead", "also", "numbers"});
  const auto state = std::ranges::find(isa.spec.states, isa.state, &isa::spec::State::number);
  if (state == isa.spec.states.end()) return file;
  isa::Settings both = only.table(state->name);
  both.extend(file);
  return both;
}

/// The target may lack the instructions of a section that `is_extension`.
void read_exceptions(const isa::Isa& isa, const isa::Settings& section, bool is_extension, Port& port) {
  for (const std::string_view kind : {"instead", "also"}) {
    const isa::Settings spellings = section.table(kind);
    for (const std::string& key : spellings.keys()) {
      if (is_extension && isa.forms_of(key.substr(0, key.find(' '))).empty()) continue;
      port.exceptions.emplace_back(read_exception(isa, spellings, key)).replaces = kind == "instead";
    }
  }
}

void read_registers(const isa::Isa& isa, const isa::Settings& table, Port& port) {
  constexpr int kHighestNumber = 255;
  port.first_register = isa.register_named(table.text("first_register"), table.where("first_register"));
  port.first_number = table.number("first_number", 0, kHighestNumber, 0);
  port.register_names = split(table.text("register_names"), " \n");
  for (size_t i = 0; i < port.register_names.size(); ++i) {
    const size_t reg = port.first_register + i;
    // A variant of the instruction set may have fewer.
    if (reg >= isa.registers.size() || isa.registers[reg].file != isa.registers[port.first_register].file) break;
    port.registers.set(reg);
  }
  for (const std::string& name : table.list("hidden")) port.hidden.set(isa.register_named(name, table.where("hidden")));
}

/// The text stands within a string of the machine description.
std::string c_text(const isa::Settings& table, std::string_view key, const std::optional<std::string>& fallback) {
  std::string text = table.text(key, fallback);
  if (text.find_first_of("\"\\") != std::string::npos)
    fail_at(table.where(key), "'{}' must hold no quote or backslash", key);
  return text;
}

}  // namespace

Port read_port(const isa::Isa& isa, std::filesystem::path file) {
  if (isa.word != 32 && isa.word != 64) fail("rules for GCC need a machine of 32 or 64 bits");
  if (file.empty()) {
    file = program_folder() / "isa-specs" / "gcc" / (isa.spec.name + ".toml");
    if (!exists(file)) fail("no port of GCC is described for '{}'; give a file that does with --port", isa.spec.name);
  }
  const isa::Settings whole = isa::Settings::read(file);
  whole.allow({"format", "port", "instead", "also", "numbers", "only"});
  const isa::Settings all = for_state(isa, whole);
  const isa::Settings table = all.table("port");
  table.allow({"description", "guard", "short_forms", "constraint", "count_mode", "first_register", "first_number",
               "register_names", "hidden", "plain_codes", "extending_codes", "recognized", "include_between"});
  Port port{.word = isa.word,
            .description = table.text("description"),
            .include_between = table.list("include_between"),
            .guard = c_text(table, "guard", ""),
            .short_forms = c_text(table, "short_forms", ""),
            .constraint = c_text(table, "constraint", std::nullopt),
            .count_mode = c_text(table, "count_mode", mode_of(isa.word)),
            .plain_codes = table.list("plain_codes"),
            .extending_codes = table.list("extending_codes"),
            .recognized = table.list("recognized"),
            .numbers = NumberTests(isa, all.table("numbers"))};
  if (!port.include_between.empty() && port.include_between.size() != 2)
    fail_at(table.where("include_between"), "'include_between' has two lines");
  read_registers(isa, table, port);
  read_exceptions(isa, all, false, port);
  for (const std::string& name : whole.table("only").keys()) {
    if (contains(isa.spec.extensions, name)) read_exceptions(isa, whole.table("only").table(name), true, port);
  }
  std::ranges::stable_sort(port.exceptions, std::greater(), [](const Port::Exception& exception) {
    return std::ranges::count_if(exception.line.arguments,
                                 [](const auto& given) { return given.value && given.value.is_const(); });
  });
  return port;
}

}  // namespace whittle::exporter::gcc

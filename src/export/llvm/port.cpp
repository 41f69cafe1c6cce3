#include "export/llvm/port.hpp"

#include <absl/strings/str_replace.h>

#include "isa/settings.hpp"
#include "rules/notation.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::exporter::llvm {
namespace {

std::string without_spaces(std::string text) {
  std::erase_if(text, is_space);
  return text;
}

/// A form's spelling with a mark for the kind of each operand.
std::string outline_of(const isa::Form& form) {
  std::string outline;
  for (const isa::Piece& piece : form.syntax) {
    if (piece.operand < 0) {
      outline += piece.text;
    } else if (form.operands[piece.operand].is_register()) {
      outline += '%';
    } else {
      outline += form.operands[piece.operand].kind == isa::Operand::Kind::Label ? "@" : "{}";
    }
  }
  return form.mnemonic + ' ' + without_spaces(outline);
}

void check_operands(const Opcode& opcode, const isa::Isa& isa) {
  rules::Rule scope{.name = "", .isa = &isa};
  for (const std::string& name : opcode.names) {
    if (name[0] == '{') scope.constants.push_back(term::variable(name.substr(1, name.size() - 2), isa.word));
  }
  for (const std::string& operand : opcode.operands) {
    if (operand.starts_with('{') && operand.ends_with('}')) {
      rules::parse_number(scope, {.text = operand.substr(1, operand.size() - 2), .where = opcode.where});
    } else if (!contains(opcode.names, operand) && (operand.empty() || leading(operand, is_word) != operand)) {
      fail_at(opcode.where, "{}", unknown_name("operand", operand, opcode.names));
    }
  }
}

/// Each mnemonic of a group's `names` may have each of its `forms`.
void read_group(const isa::Settings& group, const isa::Isa& isa, std::map<std::string, Opcode>& opcodes) {
  static const std::regex operand(R"(([%@])\w+|(\{)\w+(\}))");
  group.allow({"names", "forms", "predicates", "clobbers"});
  const isa::Settings names = group.table("names");
  const isa::Settings forms = group.table("forms");
  for (const std::string& spelling : forms.keys()) {
    const std::string text = forms.text(spelling);
    const std::string_view head = leading(text, [](char c) { return !is_space(c); });
    if (head.empty()) fail_at(forms.where(spelling), "'{}' needs the name of an instruction", spelling);
    Opcode opcode{
        .predicates = group.list("predicates"), .clobbers = group.flag("clobbers"), .where = forms.where(spelling)};
    for (const std::string& part : split(text.substr(head.size()), ",")) opcode.operands.emplace_back(trim(part));
    for (std::sregex_iterator at(spelling.begin(), spelling.end(), operand); at != std::sregex_iterator(); ++at)
      opcode.names.push_back(at->str());
    check_operands(opcode, isa);
    const std::string outline = without_spaces(std::regex_replace(spelling, operand, "$1$2$3"));
    for (const std::string& mnemonic : names.keys()) {
      opcode.name = absl::StrReplaceAll(std::string(head), {{"*", names.text(mnemonic)}});
      opcodes[fmt::format("{} {}", mnemonic, outline)] = opcode;
    }
  }
}

isa::Settings settings_for(const std::filesystem::path& file, const isa::Isa& isa) {
  const isa::Settings top = isa::Settings::read(file);
  const auto state = std::ranges::find(isa.spec.states, isa.state, &isa::spec::State::number);
  isa::Settings settings = top.table("state").table(state == isa.spec.states.end() ? "" : state->name);
  settings.extend(top);
  settings.allow({"format", "isa", "include", "include_between", "type", "class", "wired", "predicates",
                  "aligning_predicates", "lacks", "branch", "branch_compares", "idle", "numbers", "instructions",
                  "state"});
  if (top.text("isa") != isa.spec.name)
    fail_at(top.where("isa"), "this port is for {}, but the rules are for {}", top.text("isa"), isa.spec.name);
  return settings;
}

}  // namespace

Port::Port(const std::filesystem::path& file, const isa::Isa& isa) {
  const isa::Settings settings = settings_for(file, isa);
  include = settings.text("include");
  include_between = settings.list("include_between");
  if (!include_between.empty() && include_between.size() != 2)
    fail_at(settings.where("include_between"), "'include_between' has two lines");
  type = settings.text("type");
  register_class = settings.text("class");
  predicates = settings.list("predicates");
  aligning_predicates = settings.list("aligning_predicates");
  lacks = settings.list("lacks");
  branch = settings.text("branch", "");
  branch_compares = settings.flag("branch_compares");
  idle_text = settings.text("idle");
  try {
    idle = std::regex(idle_text, std::regex::extended);
  } catch (const std::regex_error&) {
    fail_at(settings.where("idle"), "'idle' must be a POSIX extended regular expression");
  }
  const isa::Settings registers = settings.table("wired");
  for (const std::string& name : registers.keys()) {
    const Reg reg = isa.register_named(name, registers.where(name));
    if (!isa.registers[reg].value.is_const()) fail_at(registers.where(name), "{} is not wired to a number", name);
    wired[reg] = registers.text(name);
  }
  numbers = NumberTests(isa, settings.table("numbers"));
  const isa::Settings groups = settings.table("instructions");
  for (const std::string& name : groups.keys()) read_group(groups.table(name), isa, opcodes_);
}

std::filesystem::path Port::built_in(const isa::Isa& isa) {
  return program_folder() / "isa-specs" / "llvm" / (isa.spec.name + ".toml");
}

const Opcode* Port::find(const isa::Form& form) const {
  const auto found = opcodes_.find(outline_of(form));
  return found == opcodes_.end() ? nullptr : &found->second;
}

}  // namespace whittle::exporter::llvm

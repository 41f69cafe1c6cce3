// The part of the parser that reads declarations.

#include "isa/spec/parser.hpp"

#include <filesystem>
#include <functional>

#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::isa::spec {
namespace {

constexpr unsigned kFormat = 1;

/// Calls `plain` and `hole` for the stretches of `text` outside and inside braces. `{{` and `}}` are plain braces.
template <typename Plain, typename Hole>
void scan_template(std::string_view text, const Location& where, Plain plain, Hole hole) {
  while (!text.empty()) {
    size_t length = std::min(text.find_first_of("{}"), text.size());
    if (length > 0) {
      plain(text.substr(0, length));
    } else if (text.starts_with("{{") || text.starts_with("}}")) {
      plain(text.substr(0, 1));
      length = 2;
    } else {
      length = text.find('}') + 1;
      if (length < 2) fail_at(where, "unbalanced braces in the spelling; write a plain brace twice");
      hole(text.substr(1, length - 2));
    }
    text.remove_prefix(length);
  }
}

class DeclarationParser {
 public:
  DeclarationParser(Lexer& lexer, const std::vector<std::string>& enabled) : lexer_(lexer), enabled_(enabled) {}

  void heading(Spec& spec) {
    lexer_.expect("format");
    const Location where = lexer_.where();
    if (const unsigned format = lexer_.number(1, 1000); format != kFormat) {
      fail_at(where, "format {} needs a newer whittle; this one reads format {}", format, kFormat);
    }
    spec.is_addition = lexer_.accept("extend");
    if (!spec.is_addition) lexer_.expect("isa");
    spec.name = lexer_.name();
  }

  void file(Spec& spec) {
    heading(spec);
    isa_name_ = spec.name;
    states_ = spec.state_names;
    while (!lexer_.at(Token::Kind::End)) declaration(spec);
    spec.state_names = states_;
  }

  void identity(Spec& spec) {
    heading(spec);
    while (!lexer_.at(Token::Kind::End)) {
      const bool is_declaration = lexer_.at(Token::Kind::Name) && lexer_.peek(2).text == "=";
      const std::string keyword = lexer_.take().text;
      if (!is_declaration || !lexer_.at(Token::Kind::Name)) continue;
      if (keyword == "set" && (lexer_.at("word") || lexer_.at("elf_machine"))) spec.settings.push_back(setting());
      if (keyword == "state" && !contains(states_, lexer_.peek().text)) state(spec);
    }
  }

 private:
  /// What the condition of a block names.
  enum class Subject : uint8_t { Extension, State, InstructionSet };

  /// The block counts if all that it names is on, and all that follows a `!` is off. Of `a | b`, one will do.
  void block(Spec& spec, Subject subject) {
    bool counts = true;
    do {
      bool holds = false;
      do holds = condition(spec, subject) || holds;
      while (lexer_.accept("|"));
      counts = counts && holds;
    } while (lexer_.accept(","));
    Spec ignored;
    const bool outer = std::exchange(counts_, counts_ && counts);
    descend();
    lexer_.expect("{");
    while (!lexer_.accept("}")) declaration(counts ? spec : ignored);
    spec.extensions.insert(spec.extensions.end(), ignored.extensions.begin(), ignored.extensions.end());
    counts_ = outer;
    --depth_;
  }

  bool condition(Spec& spec, Subject subject) {
    const bool wanted = !lexer_.accept("!");
    const Location where = lexer_.where();
    const std::string name = lexer_.name();
    if (subject == Subject::InstructionSet) return (name == isa_name_) == wanted;
    if (subject == Subject::Extension) spec.extensions.push_back(name);
    if (subject == Subject::State && !contains(states_, name))
      fail_at(where, "{}", unknown_name("state", name, states_));
    return contains(enabled_, name) == wanted;
  }

  void descend() {
    constexpr int kMaxDepth = 8;
    if (++depth_ > kMaxDepth)
      fail_at(lexer_.where(), "blocks and included files nest deeper than the limit of {}", kMaxDepth);
  }

  /// The file is not read within a block that does not count.
  void include(Spec& spec) {
    const Location where = lexer_.where();
    const std::filesystem::path file = std::filesystem::path(where.file).parent_path() / lexer_.string();
    if (!counts_) return;
    if (!probe_file(file)) fail_at(where, "there is no file {}", file.string());
    descend();
    Lexer outer = std::exchange(lexer_, Lexer(read_text(file), {.file = file, .line = 1}));
    while (!lexer_.at(Token::Kind::End)) declaration(spec);
    lexer_ = std::move(outer);
    --depth_;
  }

  using Readers = std::map<std::string, std::function<void(Spec&)>>;
  Readers readers() {
    using enum Entry::Kind;
    return {
        {"set", [this](Spec& spec) { spec.settings.push_back(setting()); }},
        {"extension", [this](Spec& spec) { block(spec, Subject::Extension); }},
        {"only", [this](Spec& spec) { block(spec, Subject::InstructionSet); }},
        {"in", [this](Spec& spec) { block(spec, Subject::State); }},
        {"include", [this](Spec& spec) { include(spec); }},
        {"state", [this](Spec& spec) { state(spec); }},
        {"flags", [this](Spec& spec) { flags(spec); }},
        {"predicate", [this](Spec& spec) { declare(spec.choices, lexer_.name(), &DeclarationParser::predicate); }},
        {"elf", [this](Spec& spec) { elf_relocation(spec); }},
        {"register", [this](Spec& spec) { spec.registers.push_back(single_register()); }},
        {"hazard", [this](Spec& spec) { spec.registers.emplace_back(register_names(1)).is_hazard = true; }},
        {"registers", [this](Spec& spec) { register_file(spec); }},
        {"class", [this](Spec& spec) { spec.classes.push_back(register_class()); }},
        {"choice", [this](Spec& spec) { declare(spec.choices, lexer_.name(), &DeclarationParser::choice); }},
        {"define", [this](Spec& spec) { declare(spec.helpers, lexer_.name(), &DeclarationParser::helper); }},
        {"relocation", [this](Spec& spec) { declare(spec.relocations, lexer_.string(), &DeclarationParser::helper); }},
        {"insn", [this](Spec& spec) { spec.entries.push_back(instruction(Instruction)); }},
        {"prefix", [this](Spec& spec) { spec.entries.push_back(instruction(Prefix)); }},
        {"pseudo", [this](Spec& spec) { spec.entries.push_back(instruction(Pseudo)); }},
        {"pooled", [this](Spec& spec) { spec.entries.push_back(instruction(Pooled)); }},
        {"short", [this](Spec& spec) { spec.entries.push_back(alias(Short)); }},
        {"legacy", [this](Spec& spec) { spec.entries.push_back(alias(Legacy)); }},
        {"alias", [this](Spec& spec) { spec.entries.push_back(alias(Alias)); }},
        {"idiom", [this](Spec& spec) { spec.entries.push_back(alias(Idiom)); }},
    };
  }

  void declaration(Spec& spec) {
    if (!lexer_.at(Token::Kind::Name)) lexer_.expected("a declaration");
    const auto reader = readers_.find(lexer_.peek().text);
    if (reader == readers_.end()) {
      fail_at(lexer_.where(), "{}", unknown_name("declaration", lexer_.peek().text, keys_of(readers_)));
    }
    lexer_.take();
    reader->second(spec);
  }

  template <typename Value>
  void declare(std::map<std::string, Value>& table, const std::string& name, Value (DeclarationParser::*read)()) {
    if (table.contains(name)) fail_at(lexer_.where(), "'{}' is declared twice", name);
    table[name] = (this->*read)();
  }

  Setting setting() {
    Setting result{.where = lexer_.where(), .name = lexer_.name(), .values = {}};
    lexer_.expect("=");
    do {
      result.values.push_back(lexer_.at(Token::Kind::Number) ? lexer_.take().text : lexer_.string());
    } while (lexer_.accept(","));
    return result;
  }

  void state(Spec& spec) {
    const Location where = lexer_.where();
    State result;
    result.name = states_.emplace_back(lexer_.name());
    lexer_.expect("=");
    result.number = lexer_.number(0, 3);
    if (lexer_.accept("mapping")) result.mapping_symbol = lexer_.string();
    for (bool more = lexer_.accept("after"); more; more = lexer_.accept(","))
      result.directives.push_back(lexer_.string());
    for (const State& other : spec.states) {
      if (other.name == result.name || other.number == result.number)
        fail_at(where, "state '{}' has this name or number already", other.name);
    }
    spec.states.push_back(std::move(result));
  }

  void elf_relocation(Spec& spec) {
    const std::vector<std::string> kinds{"hint", "word", "relative", "absolute", "pseudo"};
    const Location where = lexer_.where();
    const std::string name = lexer_.name();
    lexer_.expect("=");
    ElfRelocation& added = spec.elf_relocations[lexer_.number(0, UINT32_MAX)] = {.name = name, .where = where};
    if (lexer_.at(Token::Kind::String)) {
      added.kind = ElfRelocation::Kind::Operator;
      added.symbol = lexer_.string();
      added.has_whole_addend = lexer_.accept("whole");
      if (lexer_.accept("with")) added.low_part = lexer_.number(0, UINT32_MAX);
      return;
    }
    const std::string kind = lexer_.name();
    if (!contains(kinds, kind)) fail_at(where, "{}", unknown_name("kind of relocation", kind, kinds));
    added.kind = static_cast<ElfRelocation::Kind>(std::ranges::find(kinds, kind) - kinds.begin());
    if (added.kind == ElfRelocation::Kind::Word && lexer_.at(Token::Kind::Number))
      added.bytes = lexer_.number(8, 64) / 8;
  }

  void flags(Spec& spec) {
    lexer_.expect("{");
    do {
      spec.registers.emplace_back(register_names(1)).is_flag = true;
    } while (!lexer_.accept("}"));
  }

  /// A register's name may be a number, as it is in `$31`.
  std::string register_name() { return lexer_.at(Token::Kind::Number) ? lexer_.take().text : lexer_.name(); }

  RegisterDeclaration register_names(unsigned width) {
    RegisterDeclaration result{.where = lexer_.where(), .names = {}, .width = width, .constant = {}};
    do {
      result.names.push_back(register_name());
    } while (lexer_.accept("/"));
    if (!lexer_.accept("=")) return result;
    result.is_here = lexer_.accept("here");
    if (!result.is_here) result.constant = lexer_.number(0, UINT32_MAX);
    return result;
  }

  unsigned width() {
    lexer_.expect(":");
    return lexer_.number(1, term::kMaxWidth);
  }

  RegisterDeclaration single_register() {
    RegisterDeclaration result = register_names(0);
    result.width = width();
    return result;
  }

  void register_file(Spec& spec) {
    ClassDeclaration all{.where = lexer_.where(), .name = lexer_.name(), .members = {}};
    const unsigned bits = width();
    const std::optional<std::string> stem = lexer_.accept("numbered") ? std::optional(lexer_.string()) : std::nullopt;
    lexer_.expect("{");
    do {
      RegisterDeclaration& added = spec.registers.emplace_back(register_names(bits));
      const std::string numbered = stem.value_or("") + std::to_string(all.members.size());
      if (stem && !contains(added.names, numbered)) added.names.push_back(numbered);
      all.members.push_back(added.names.front());
    } while (!lexer_.accept("}"));
    spec.classes.push_back(std::move(all));
  }

  ClassDeclaration register_class() {
    ClassDeclaration result{.where = lexer_.where(), .name = lexer_.name(), .members = {}};
    if (lexer_.accept("spanning")) {
      result.span = lexer_.number(2, term::kMaxWidth);
      lexer_.expect("numbered");
      result.stem = lexer_.string();
    }
    lexer_.expect("{");
    do {
      result.members.push_back(register_name());
    } while (!lexer_.accept("}"));
    return result;
  }

  std::vector<std::string> names_in_parentheses() {
    std::vector<std::string> names;
    lexer_.expect("(");
    while (!lexer_.accept(")")) {
      if (!names.empty()) lexer_.expect(",");
      names.push_back(lexer_.name());
    }
    return names;
  }

  Signature signature() {
    Signature result;
    if (lexer_.at("(")) result.parameters = names_in_parentheses();
    if (lexer_.accept("->")) result.members = names_in_parentheses();
    return result;
  }

  Helper helper() {
    Helper result{.signature = signature(), .body = {}};
    const Location where = lexer_.where();
    result.body = lexer_.accept("=")
                      ? Block{{.kind = Statement::Kind::Return, .where = where, .args = parse_expressions(lexer_)}}
                      : parse_block(lexer_);
    return result;
  }

  Choice choice() {
    Choice result{.signature = signature(), .rows = {}};
    lexer_.expect("{");
    do {
      Row& row = result.rows.emplace_back(Row{.pattern = pattern(), .values = {}});
      if (lexer_.accept("=")) row.values = parse_expressions(lexer_);
      clauses(row.pattern);
      if (lexer_.accept("timing")) row.pattern.timing = lexer_.name();
      lexer_.accept(";");
    } while (!lexer_.accept("}"));
    return result;
  }

  Choice predicate() {
    const Location where = lexer_.where();
    Choice result = choice();
    result.is_predicate = true;
    if (std::ranges::count_if(result.rows, [](const Row& row) { return row.values.empty(); }) != 1)
      fail_at(where, "a predicate has one row without a value, for the instruction that always runs");
    return result;
  }

  Entry instruction(Entry::Kind kind) {
    Entry result{.kind = kind, .pattern = pattern(), .body = {}, .expansion = {}};
    if (result.pattern.units.empty()) lexer_.expected("an encoding in brackets");
    if (!lexer_.at(Token::Kind::Name)) lexer_.expected("a timing class");
    result.pattern.timing = lexer_.name();
    clauses(result.pattern);
    if (kind == Entry::Kind::Prefix) {
      lexer_.expect("=");
      result.guards = parse_expressions(lexer_);
    } else {
      result.body = parse_block(lexer_);
    }
    return result;
  }

  Entry alias(Entry::Kind kind) {
    Entry result{.kind = kind, .pattern = pattern(), .body = {}, .expansion = {}};
    if (kind == Entry::Kind::Short && result.pattern.units.empty()) lexer_.expected("an encoding in brackets");
    if (kind != Entry::Kind::Short && !result.pattern.units.empty())
      fail_at(result.pattern.where, "an alias has no encoding; a 'short' form does");
    clauses(result.pattern);
    lexer_.expect("=");
    do {
      const Location where = lexer_.where();
      std::vector<Output>& line = result.expansion.emplace_back();
      scan_template(
          lexer_.string(), where,
          [&](std::string_view text) { line.push_back({.text = std::string(text), .value = {}}); },
          [&](std::string_view text) { line.push_back({.text = "", .value = parse_expression(text, where)}); });
    } while (lexer_.accept(","));
    return result;
  }

  Pattern pattern() {
    Pattern result;
    result.where = lexer_.where();
    scan_template(
        lexer_.string(), result.where,
        [&](std::string_view text) { result.spelling.push_back({.text = std::string(text), .type = ""}); },
        [&](std::string_view text) {
          const std::vector<std::string> parts = split(text, ": ");
          const bool is_list = parts.size() == 3 && parts[1] == "list";
          if (parts.size() != 2 && !is_list) fail_at(result.where, "expected {{name:type}}, found {{{}}}", text);
          result.spelling.push_back({.text = parts[0], .type = parts.back(), .is_list = is_list});
        });
    while (lexer_.accept("[")) {
      std::vector<BitsItem>& unit = result.units.emplace_back();
      while (!lexer_.accept("]")) unit.push_back(bits_item());
    }
    return result;
  }

  BitsItem bits_item() {
    BitsItem item;
    if (lexer_.at(Token::Kind::Number)) {
      const std::string& digits = lexer_.peek().text;
      if (digits.find_first_not_of("01") != std::string::npos || digits.size() > term::kMaxWidth)
        lexer_.expected("bits");
      item.width = static_cast<unsigned>(digits.size());
      item.value = std::stoull(lexer_.take().text, nullptr, 2);
      return item;
    }
    item.name = lexer_.name();
    if (lexer_.at(":")) {
      item.declares = true;
      item.width = width();
    } else if (lexer_.accept("[")) {
      const unsigned high = lexer_.number(0, term::kMaxWidth - 1);
      const unsigned low = lexer_.accept(":") ? lexer_.number(0, high) : high;
      lexer_.expect("]");
      item.value = low;
      item.width = high - low + 1;
    }
    return item;
  }

  void clauses(Pattern& pattern) {
    for (bool more = lexer_.accept("with"); more; more = lexer_.accept(",")) {
      std::string name = lexer_.name();
      lexer_.expect("=");
      pattern.definitions.push_back({.name = std::move(name), .value = parse_expression(lexer_)});
    }
    if (lexer_.accept("where")) pattern.conditions = parse_expressions(lexer_);
  }

  Lexer& lexer_;
  const std::vector<std::string>& enabled_;
  std::vector<std::string> states_;
  int depth_ = 0;
  std::string isa_name_;
  bool counts_ = true;  ///< Whether all the blocks around the present declaration do.
  Readers readers_ = readers();
};

}  // namespace

Spec parse_heading(std::string_view text, const std::string& file) {
  Lexer lexer(text, {.file = file, .line = 1});
  Spec spec;
  DeclarationParser(lexer, {}).heading(spec);
  return spec;
}

void parse_identity(std::string_view text, const std::string& file, Spec& spec) {
  Lexer lexer(text, {.file = file, .line = 1});
  DeclarationParser(lexer, {}).identity(spec);
}

void parse_spec(std::string_view text, const std::string& file, const std::vector<std::string>& enabled, Spec& spec) {
  Lexer lexer(text, {.file = file, .line = 1});
  DeclarationParser(lexer, enabled).file(spec);
}

}  // namespace whittle::isa::spec

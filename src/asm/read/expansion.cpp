#include "asm/read/expansion.hpp"

#include <absl/container/flat_hash_set.h>

#include <filesystem>

#include "asm/read/macro.hpp"
#include "isa/expression.hpp"
#include "isa/instruction.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::assembly {
namespace {

using Kind = Statement::Kind;
using term::Term;

bool is_directive(const Statement& statement, std::initializer_list<std::string_view> names) {
  return statement.kind == Kind::Directive && contains(names, statement.name);
}
bool opens_condition(const Statement& statement) {
  return statement.kind == Kind::Directive && statement.name.starts_with(".if");
}
bool closes_condition(const Statement& statement) { return is_directive(statement, {".endif", ".endc"}); }
bool opens_repetition(const Statement& statement) {
  return is_directive(statement, {".rept", ".rep", ".irp", ".irpc"});
}
bool closes_repetition(const Statement& statement) { return is_directive(statement, {".endr"}); }
bool opens_macro(const Statement& statement) { return is_directive(statement, {".macro"}); }
bool closes_macro(const Statement& statement) { return is_directive(statement, {".endm"}); }

bool names_subsection(const Statement& statement) {
  const auto is_other = [](const std::string& number) { return !number.empty() && number != "0" && number[0] != '"'; };
  if (is_directive(statement, {".text", ".data", ".bss"}))
    return is_other(statement.rest) && !contains(statement.rest, ',');
  return is_directive(statement, {".pushsection"}) && statement.arguments().size() > 1 &&
         is_other(statement.arguments()[1]);
}

std::string unquoted(std::string_view text) {
  text = trim(text);
  const bool is_quoted = text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

/// Statements, the text that they are part of, and the statement of the file that brought them in.
struct Passage {
  std::string_view text;
  std::span<const Statement> statements;
  const Statement* origin = nullptr;
  bool has_own_places = true;

  /// The statement that closes the block opened by statement `first`, such as the `.endm` of a `.macro`.
  size_t end_of(size_t first, bool (*opens)(const Statement&), bool (*closes)(const Statement&)) const {
    size_t depth = 0;
    for (size_t i = first; i < statements.size(); ++i) {
      if (opens(statements[i]) && ++depth > kMaxNesting)
        fail_at(place_of(i), "the nesting is deeper than the limit of {}", kMaxNesting);
      if (closes(statements[i]) && --depth == 0) return i;
    }
    fail_at(place_of(first), "'{}' is not closed", statements[first].name);
  }

  std::string_view between(size_t first, size_t last) const {
    return first + 1 == last
               ? ""
               : text.substr(statements[first + 1].begin, statements[last].begin - statements[first + 1].begin);
  }
  const Location& place_of(size_t index) const { return has_own_places ? statements[index].where : origin->where; }
  Passage part(size_t first, size_t last) const {
    return {.text = text,
            .statements = statements.subspan(first, last - first),
            .origin = origin,
            .has_own_places = has_own_places};
  }
};

class SourceExpander {
 public:
  SourceExpander(Source& source, const isa::Isa& isa, const Reading& reading)
      : source_(source), isa_(isa), reading_(reading) {}

  void run() {
    const std::vector<Statement> written = std::exchange(source_.statements, {});
    const std::vector<size_t> marks = std::exchange(source_.skip_marks, {});
    source_.statements.reserve(written.size());
    const Location where{.file = source_.file};
    for (const auto& [name, value] : reading_.symbols)
      keep({.kind = Kind::Assignment, .where = where, .name = name, .rest = value, .is_expanded = true});
    read({.text = source_.text, .statements = written});
    for (const size_t mark : marks) {
      const size_t offset = mark < written.size() ? written[mark].begin : SIZE_MAX;
      source_.skip_marks.push_back(static_cast<size_t>(
          std::ranges::lower_bound(source_.statements, offset, {}, &Statement::begin) - source_.statements.begin()));
    }
    std::ranges::sort(source_.skip_marks);
  }

 private:
  void read(const Passage& passage) {
    if (++depth_ > 2 * kMaxNesting)
      fail_at(passage.place_of(0), "the nesting is deeper than the limit of {}", kMaxNesting);
    for (size_t i = 0; i < passage.statements.size() && !is_leaving_; ++i) {
      if (!source_.doubt.empty()) {
        keep(placed(passage, i));
        continue;
      }
      try {
        i = carry_out(passage, i);
      } catch (const Unsupported& limit) {
        source_.doubt = located(passage.place_of(i), limit.what());
        source_.first_in_doubt = source_.statements.size();
      }
    }
    --depth_;
  }

  /// Expands the statement at `index`, and returns the index of the last statement consumed.
  size_t carry_out(const Passage& passage, size_t index) {
    const Statement& statement = passage.statements[index];
    if (statement.kind == Kind::Directive) {
      if (opens_condition(statement)) return choose(passage, index);
      if (opens_repetition(statement)) return repeat(passage, index);
      if (opens_macro(statement)) return define(passage, index);
    }
    const bool may_invoke = statement.kind == Kind::Directive || statement.kind == Kind::Instruction;
    if (const auto macro = may_invoke ? macros_.find(statement.name) : macros_.end(); macro != macros_.end()) {
      invoke(macro->second, placed(passage, index));
    } else if (!obey(passage, index)) {
      keep(placed(passage, index));
    }
    return index;
  }

  /// Executes a directive that only controls the expansion. Returns whether the statement was one.
  bool obey(const Passage& passage, size_t index) {
    const Statement& statement = passage.statements[index];
    if (statement.kind == Kind::Instruction) return name_register(passage, index);
    if (statement.kind != Kind::Directive) return false;
    const std::string& name = statement.name;
    // Only the assembler reads this file. But its size moves the code after it, so a `ReadLog` must learn of it.
    if (const std::string& rest = statement.rest; name == ".incbin")
      find_included(unquoted(rest.substr(0, rest.find('"', 1) + 1)), statement.where, reading_);
    if (name == ".include") {
      include(placed(passage, index));
    } else if (name == ".purgem") {
      macros_.erase(lower(statement.rest));
    } else if (name == ".exitm") {
      is_leaving_ = invocations_ > 0;
    } else if (!isa_.dialect.register_alias.empty() && name == isa_.dialect.register_alias[1]) {
      registers_.erase(lower(statement.rest));
    } else if (is_directive(statement, {".else", ".elseif", ".endif", ".endr", ".endm"})) {
      fail_at(passage.place_of(index), "'{}' closes nothing", name);
    } else if (is_directive(statement, {".altmacro", ".mri", ".struct", ".offset", ".subsection"}) ||
               names_subsection(statement)) {
      throw Unsupported(fmt::format("whittle does not follow '{}'", statement.text()));
    } else {
      return is_directive(statement, {".noaltmacro", ".print", ".warning"});
    }
    return true;
  }

  bool name_register(const Passage& passage, size_t index) {
    const Statement& statement = passage.statements[index];
    const std::vector<std::string>& alias = isa_.dialect.register_alias;
    if (alias.empty() || !statement.rest.starts_with('.') ||
        lower(leading(statement.rest, isa::is_symbol_character)) != alias[0])
      return false;
    registers_.emplace(statement.name, with_registers(trim(std::string_view(statement.rest).substr(alias[0].size()))));
    return true;
  }

  /// Replaces register aliases by their registers. An alias from a directive such as `.req` is case-insensitive.
  std::string with_registers(std::string_view text) const {
    std::string result;
    while (!text.empty()) {
      const std::string_view word = text.substr(0, std::max<size_t>(leading(text, isa::is_symbol_character).size(), 1));
      const auto alias = registers_.find(isa_.dialect.register_alias.empty() ? std::string(word) : lower(word));
      result += alias == registers_.end() ? word : alias->second;
      text.remove_prefix(word.size());
    }
    return result;
  }

  static Statement placed(const Passage& passage, size_t index) {
    Statement statement = passage.statements[index];
    if (passage.origin == nullptr) return statement;
    statement.where = passage.place_of(index);
    statement.begin = passage.origin->begin;
    statement.end = passage.origin->end;
    statement.is_inline = passage.origin->is_inline;
    statement.is_expanded = true;
    return statement;
  }

  void keep(Statement statement) {
    if (statement.kind == Kind::Instruction && !registers_.empty()) statement.rest = with_registers(statement.rest);
    if (statement.kind == Kind::Label || statement.kind == Kind::Assignment) defined_.insert(statement.name);
    if (statement.kind == Kind::Assignment) {
      const std::string& prefix = isa_.dialect.register_prefix;
      const std::string value = with_registers(statement.rest);
      if (!prefix.empty() && value.starts_with(prefix) && isa_.find_register(value.substr(prefix.size()))) {
        registers_[statement.name] = value;
        return;
      }
      const Term number = value_of(statement.rest);
      values_[statement.name] = number;
      // Within an expansion a symbol may be reassigned from its last value, as in `.set i, i + 1`.
      if (number && statement.is_expanded) statement.rest = std::to_string(static_cast<int64_t>(number.value()));
    }
    source_.statements.push_back(std::move(statement));
  }

  /// The value of an expression, or null unless it is a constant at this point.
  Term value_of(std::string_view text) const {
    const auto resolve = [&](std::string_view name) {
      const auto found = values_.find(std::string(name));
      return found == values_.end() ? Term() : found->second;
    };
    const auto number = isa::read_expression(isa_, text, resolve, true);
    return number && number->value.is_const() && trim(text).empty() ? number->value : Term();
  }

  int64_t number_of(const Statement& statement) const {
    const Term value = value_of(statement.rest);
    if (!value) throw Unsupported(fmt::format("whittle cannot work out '{:.80}'", statement.text()));
    return static_cast<int64_t>(value.value());
  }

  bool holds(const Statement& condition) const {
    const std::string_view kind = std::string_view(condition.name).substr(condition.name.find("if") + 2);
    if (kind == "def" || kind == "ndef" || kind == "notdef")
      return defined_.contains(condition.rest) == (kind == "def");
    if (kind == "b" || kind == "nb") return condition.rest.empty() == (kind == "b");
    if (kind == "c" || kind == "nc" || kind == "eqs" || kind == "nes") {
      const std::string_view rest = condition.rest;
      const size_t comma = std::min(rest.find(',', rest.starts_with('"') ? rest.find('"', 1) : 0), rest.size());
      return (unquoted(rest.substr(0, comma)) == unquoted(rest.substr(std::min(comma + 1, rest.size())))) ==
             (kind == "c" || kind == "eqs");
    }
    const int64_t value = number_of(condition);
    const std::map<std::string_view, bool> tests{{"", value != 0},  {"ne", value != 0}, {"eq", value == 0},
                                                 {"gt", value > 0}, {"ge", value >= 0}, {"lt", value < 0},
                                                 {"le", value <= 0}};
    if (!tests.contains(kind)) throw Unsupported(fmt::format("whittle does not know '{}'", condition.name));
    return tests.at(kind);
  }

  size_t choose(const Passage& passage, size_t first) {
    const size_t last = passage.end_of(first, opens_condition, closes_condition);
    // A conditional that only emits diagnostics need not be evaluated.
    const auto complains = [](const Statement& one) {
      return is_directive(one, {".err", ".error", ".warning", ".print", ".fail"});
    };
    if (std::ranges::all_of(passage.part(first + 1, last).statements, complains)) return last;
    for (size_t start = first; start < last;) {
      size_t end = start + 1;
      for (; end < last && !is_directive(passage.statements[end], {".else", ".elseif"}); ++end) {
        if (opens_condition(passage.statements[end])) end = passage.end_of(end, opens_condition, closes_condition);
      }
      if (passage.statements[start].name == ".else" || holds(passage.statements[start])) {
        if (start + 1 < end) read(passage.part(start + 1, end));
        break;
      }
      start = end;
    }
    return last;
  }

  size_t define(const Passage& passage, size_t first) {
    const size_t last = passage.end_of(first, opens_macro, closes_macro);
    Macro macro(passage.statements[first].rest, std::string(passage.between(first, last)), passage.place_of(first));
    const std::string name = macro.name;
    if (!macros_.emplace(name, std::move(macro)).second)
      fail_at(passage.place_of(first), "the macro '{}' is defined twice", name);
    return last;
  }

  void invoke(const Macro& macro, const Statement& invocation) {
    Bindings bindings = macro.bind(invocation.rest, invocation.where);
    bindings["@"] = std::to_string(invoked_++);
    ++invocations_;
    insert(fill_in(macro.body, bindings, kMaxExpandedBytes), invocation);
    --invocations_;
    is_leaving_ = false;
  }

  size_t repeat(const Passage& passage, size_t first) {
    const size_t last = passage.end_of(first, opens_repetition, closes_repetition);
    Statement whole = placed(passage, first);
    if (passage.origin == nullptr) whole.end = passage.statements[last].end;
    const std::string_view body = passage.between(first, last);
    if (!whole.name.starts_with(".irp")) {
      const auto count = static_cast<size_t>(std::max<int64_t>(number_of(whole), 0));
      if (count > kMaxExpandedStatements / std::max<size_t>(last - first - 1, 1)) refuse_growth(whole);
      for (size_t turn = 0; turn < count && !is_leaving_; ++turn) insert(std::string(body), whole);
      return last;
    }
    std::string_view values = whole.rest;
    const std::string name = take_argument(values);
    const std::string letters = whole.name == ".irpc" ? unquoted(values) : "";
    if (whole.name == ".irpc") values = letters;
    do {
      const std::string value =
          letters.empty() ? take_argument(values) : std::string(std::exchange(values, values.substr(1)).substr(0, 1));
      insert(fill_in(body, {{name, value}}, kMaxExpandedBytes), whole);
    } while (!values.empty() && !is_leaving_);
    return last;
  }

  void include(const Statement& statement) {
    const std::string name = unquoted(statement.rest);
    const std::optional<std::string> path = find_included(name, statement.where, reading_);
    if (!path) throw Unsupported(fmt::format("the included file '{}' is not found; name its folder with -I", name));
    if (!contains(source_.included, *path)) source_.included.push_back(*path);
    insert(read_text(*path), statement, *path);
  }

  [[noreturn]] static void refuse_growth(const Statement& origin) {
    fail_at(origin.where, "the expansion is larger than the limit of {} statements or {} MiB", kMaxExpandedStatements,
            kMaxExpandedBytes >> 20);
  }

  /// `file` is given for included text, whose statements have their own source locations.
  void insert(std::string text, const Statement& origin, const std::string& file = "") {
    if (++insertions_ > kMaxNesting) fail_at(origin.where, "the nesting is deeper than the limit of {}", kMaxNesting);
    bytes_ += text.size();
    if (bytes_ > kMaxExpandedBytes) refuse_growth(origin);
    const Source inserted = split_source(file.empty() ? origin.where.file : file, std::move(text), isa_.dialect);
    count_ += std::max<size_t>(inserted.statements.size(), 1);
    if (count_ > kMaxExpandedStatements) refuse_growth(origin);
    const size_t start = source_.statements.size();
    if (!inserted.statements.empty())
      read({.text = inserted.text,
            .statements = inserted.statements,
            .origin = &origin,
            .has_own_places = !file.empty()});
    if (!inserted.skip_marks.empty()) source_.skip_marks.push_back(std::max(start + 1, source_.statements.size()) - 1);
    --insertions_;
  }

  Source& source_;
  const isa::Isa& isa_;
  const Reading& reading_;
  std::map<std::string, Macro> macros_;
  std::map<std::string, std::string> registers_;  ///< Registers, by alias.
  absl::flat_hash_map<std::string, Term> values_;
  absl::flat_hash_set<std::string> defined_;
  size_t depth_ = 0;
  size_t insertions_ = 0;   ///< The current nesting of inserted texts.
  size_t invocations_ = 0;  ///< The current nesting of macros.
  size_t invoked_ = 0;
  size_t count_ = 0;
  size_t bytes_ = 0;
  bool is_leaving_ = false;  ///< Whether `.exitm` has ended the innermost macro.
};

}  // namespace

std::optional<std::string> find_included(const std::string& name, const Location& where, const Reading& reading) {
  std::vector<std::filesystem::path> folders{""};
  folders.insert(folders.end(), reading.include_folders.begin(), reading.include_folders.end());
  folders.push_back(std::filesystem::path(where.file).parent_path());
  for (const std::filesystem::path& folder : folders) {
    if (probe_file(folder / name)) return folder / name;
  }
  return std::nullopt;
}

Source expand_source(std::string file, std::string text, const isa::Isa& isa, const Reading& reading) {
  if (text.size() > kMaxSourceBytes) fail("{} is larger than the limit of {} MiB", file, kMaxSourceBytes >> 20);
  Source source = split_source(std::move(file), std::move(text), isa.dialect, reading.is_preprocessed);
  SourceExpander(source, isa, reading).run();
  return source;
}

}  // namespace whittle::assembly

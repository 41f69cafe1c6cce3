#include "asm/read/source.hpp"

#include <absl/strings/numbers.h>

#include <bit>
#include <map>

#include "isa/expression.hpp"
#include "support/text.hpp"

namespace whittle::assembly {
namespace {

/// The length of the string or character constant at the start of `text`, or 1 if there is none.
size_t quoted_length(std::string_view text) {
  if (text.starts_with("\\@")) return 2;
  if (text[0] != '"' && text[0] != '\'') return 1;
  size_t length = 1;
  const auto is_on_line = [&](size_t at) { return at < text.size() && text[at] != '\n'; };
  const auto insn = [&] { length += text[length] == '\\' && is_on_line(length + 1) ? 2 : 1; };
  if (text[0] == '"') {
    while (is_on_line(length) && text[length] != '"') insn();
  } else if (is_on_line(length)) {
    insn();
  }
  return is_on_line(length) && text[length] == text[0] ? length + 1 : length;
}

class Splitter {
 public:
  Splitter(Source& source, const isa::Dialect& dialect, bool preprocessed)
      : source_(source),
        dialect_(dialect),
        preprocessed_(preprocessed),
        rest_(source.text),
        where_{.file = source.file, .line = 1} {}

  void run() {
    while (!rest_.empty()) {
      if (rest_.starts_with("/*")) {
        block_comment();
      } else if (starts_comment()) {
        line_comment();
      } else if (rest_[0] == '\n' || rest_[0] == ';') {
        finish();
        if (rest_[0] == '\n') ++where_.line;
        rest_.remove_prefix(1);
      } else if (rest_[0] == ':' && !std::exchange(has_colon_, true) && is_name(trim(pending_))) {
        rest_.remove_prefix(1);
        end_ = offset();
        emit(Statement::Kind::Label, trim(pending_), "");
      } else {
        take(std::max(quoted_length(rest_), leading(rest_, is_word).size()));
      }
    }
    finish();
  }

 private:
  static bool is_name(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, isa::is_symbol_character);
  }
  size_t offset() const { return source_.text.size() - rest_.size(); }

  bool starts_comment() const {
    return rest_.starts_with("//") || (rest_[0] == '#' && pending_.empty()) ||
           std::ranges::any_of(dialect_.comment, [&](const std::string& mark) { return rest_.starts_with(mark); });
  }

  void take(size_t length) {
    const bool is_blank = is_space(rest_[0]);
    if (pending_.empty()) begin_ = offset();
    if (!is_blank || !pending_.empty()) pending_ += rest_.substr(0, length);
    rest_.remove_prefix(length);
    if (!is_blank) end_ = offset();
  }

  void block_comment() {
    const size_t end = rest_.find("*/", 2);
    if (end == std::string_view::npos) fail_at(where_, "the comment is not closed");
    const std::string_view comment = rest_.substr(0, end + 2);
    if (const auto lines = std::ranges::count(comment, '\n'); lines > 0) {
      finish();
      where_.line += static_cast<int>(lines);
    }
    if (!pending_.empty()) pending_ += ' ';
    rest_.remove_prefix(comment.size());
    note_skip_mark(comment);
  }

  void line_comment() {
    finish();
    const std::string_view comment = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(comment.size());
    note_skip_mark(comment);
    const std::string_view body = trim(comment.substr(1));
    if (body == "APP" || body == "NO_APP") set_inline(body == "APP", comment);
    // LINE "FILE" FLAGS comes from the preprocessor, or from GCC around inline assembly.
    const size_t open = body.find('"');
    const size_t close = body.rfind('"');
    int line = 0;
    if (open == close || !absl::SimpleAtoi(std::string(body.substr(0, open)), &line)) return;
    if (preprocessed_) {
      where_ = {.file = std::string(body.substr(open + 1, close - open - 1)), .line = line - 1};
    } else if (comment[0] != '#') {
      set_inline(line != 0, comment);
    }
  }

  void set_inline(bool is_inline, std::string_view comment) {
    if (std::exchange(is_inline_, is_inline) == is_inline) return;
    begin_ = offset() - comment.size();
    end_ = begin_ + trim(comment).size();
    emit(Statement::Kind::Directive, Statement::kInlineMark, "");
  }

  void note_skip_mark(std::string_view comment) {
    const size_t mark = comment.find("whittle:");
    if (mark != std::string_view::npos && trim(comment.substr(mark + 8)).starts_with("skip")) {
      source_.skip_marks.push_back(source_.statements.size());
    }
  }

  void finish() {
    const std::string_view text = trim(pending_);
    if (text.empty()) return;
    const std::string_view first = leading(text, isa::is_symbol_character);
    const std::string_view rest = trim(text.substr(first.size()));
    const std::string keyword = lower(first);
    const size_t comma = rest.find(',');
    if (!first.empty() && rest.starts_with('=')) {
      emit(Statement::Kind::Assignment, first, trim(rest.substr(rest.starts_with("==") ? 2 : 1)));
    } else if ((keyword == ".set" || keyword == ".equ" || keyword == ".equiv" || keyword == ".eqv") &&
               comma != std::string_view::npos) {
      emit(Statement::Kind::Assignment, trim(rest.substr(0, comma)), trim(rest.substr(comma + 1)));
    } else {
      emit(keyword.starts_with('.') ? Statement::Kind::Directive : Statement::Kind::Instruction, keyword, rest);
    }
  }

  void emit(Statement::Kind kind, std::string_view name, std::string_view rest) {
    source_.statements.push_back({.kind = kind,
                                  .where = where_,
                                  .begin = begin_,
                                  .end = end_,
                                  .name = std::string(name),
                                  .rest = std::string(rest),
                                  .is_inline = is_inline_});
    pending_.clear();
    has_colon_ = false;
  }

  Source& source_;
  const isa::Dialect& dialect_;
  bool preprocessed_;
  std::string_view rest_;
  Location where_;
  std::string pending_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool is_inline_ = false;
  bool has_colon_ = false;  ///< Whether the statement has had one, and so is no label.
};

}  // namespace

bool Statement::is_one_of(const std::vector<std::string>& directives) const {
  return kind == Kind::Directive && std::ranges::any_of(directives, [&](const std::string& directive) {
           return directive.starts_with(name) && (directive.size() == name.size() || directive == lower(text()));
         });
}

bool Statement::matches(const std::regex& pattern) const {
  return kind == Kind::Directive && whittle::matches(lower(text()), pattern);
}

std::vector<std::string> Statement::arguments() const {
  std::vector<std::string> list;
  const std::string_view all = rest;
  for (size_t start = 0, at = 0; !all.empty() && at <= all.size();) {
    if (at == all.size() || all[at] == ',') {
      list.emplace_back(trim(all.substr(start, at - start)));
      start = ++at;
    } else {
      at += quoted_length(all.substr(at));
    }
  }
  return list;
}

unsigned datum_size(const Statement& statement, const isa::Dialect& dialect) {
  static const std::map<std::string, unsigned> sizes{{".byte", 1},  {".2byte", 2}, {".short", 2}, {".hword", 2},
                                                     {".4byte", 4}, {".long", 4},  {".int", 4},   {".8byte", 8},
                                                     {".quad", 8},  {".dword", 8}};
  if (statement.is_one_of(dialect.half_words)) return 2;
  if (statement.is_one_of(dialect.words)) return 4;
  return statement.kind == Statement::Kind::Directive && sizes.contains(statement.name) ? sizes.at(statement.name) : 0;
}

std::optional<term::Bits> alignment_of(const Statement& statement, const isa::Dialect& dialect) {
  constexpr unsigned kLargestPower = 16;
  const bool counts_bytes = statement.name == ".balign" || (statement.name == ".align" && dialect.aligns_by_bytes);
  if (!counts_bytes && statement.name != ".align" && statement.name != ".p2align") return std::nullopt;
  // A third argument lets the assembler skip it.
  const std::vector<std::string> arguments = statement.arguments();
  unsigned amount = 0;
  if (arguments.empty() || arguments.size() > 2 ||
      !(arguments[0].starts_with("0x") ? absl::SimpleHexAtoi(arguments[0], &amount)
                                       : absl::SimpleAtoi(arguments[0], &amount)))
    return std::nullopt;
  return counts_bytes ? std::bit_floor(std::max(amount, 1U)) : 1U << std::min(amount, kLargestPower);
}

std::optional<unsigned> state_entered(const Statement& statement, const isa::Isa& isa) {
  for (const isa::spec::State& state : isa.spec.states) {
    if (statement.is_one_of(state.directives)) return state.number;
  }
  return std::nullopt;
}

bool is_cfi_state_directive(const Statement& statement) {
  static const std::vector<std::string> others{".cfi_startproc",    ".cfi_endproc", ".cfi_sections",
                                               ".cfi_personality",  ".cfi_lsda",    ".cfi_signal_frame",
                                               ".cfi_return_column"};
  return statement.name.starts_with(".cfi_") && !statement.is_one_of(others);
}

Source split_source(std::string file, std::string text, const isa::Dialect& dialect, bool preprocessed) {
  text.erase(0, text.size() - without_byte_order_mark(text).size());
  if (!contains(text, '\n')) std::ranges::replace(text, '\r', '\n');
  Source source{.file = std::move(file), .text = std::move(text), .statements = {}, .skip_marks = {}};
  Splitter(source, dialect, preprocessed).run();
  // Clang writes such bytes into comments.
  const auto has_nul = [](const Statement& statement) {
    return contains(statement.name, '\0') || contains(statement.rest, '\0');
  };
  if (contains(source.text, '\0') && std::ranges::any_of(source.statements, has_nul))
    fail("{}: not UTF-8 text: it holds NUL bytes", source.file);
  return source;
}

}  // namespace whittle::assembly

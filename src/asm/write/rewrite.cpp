#include "asm/write/rewrite.hpp"

#include <fmt/format.h>

#include <deque>

#include "asm/read/split_functions.hpp"
#include "asm/write/debug/variables.hpp"
#include "asm/write/guards.hpp"
#include "asm/write/low_parts.hpp"
#include "asm/write/pools.hpp"
#include "asm/write/reach.hpp"
#include "asm/write/unwind.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::assembly {
namespace {

/// What happens to one statement.
struct TextEdit {
  bool goes = false;
  std::vector<std::string> lines;  ///< What follows it, or takes its place.
};
using TextEdits = std::map<size_t, TextEdit>;

/// A changed function, fitted into the text of its original.
struct Fitted {
  Fitted(const Module& module, const Function& changed)
      : original(*module.find(changed.name)),
        pruned(prune_literals(module, changed)),
        placement(place_code(module, original, pruned.function)) {
    placement.dropped.insert(pruned.dropped.begin(), pruned.dropped.end());
    place_new_literals(module, original, pruned.function, placement);
  }

  const Function& original;
  Pruned pruned;
  Placement placement;
};

/// The text of an instruction that is written after a statement. Numbered labels are named as they are seen from there.
std::string text_of(const Module& module, const Function& function, size_t insn, size_t after) {
  isa::Instruction instruction = function.insns[insn].instruction;
  for (isa::Argument& argument : instruction.arguments) {
    if (!argument.symbolic) continue;
    const std::string label = isa::symbol_name(argument.symbolic->value).value_or("");
    const std::string number(leading(label, is_digit));
    const auto fits = [&](const std::string& text) {
      std::string_view rest = text;
      const auto read = isa::read_expression(*function.isa, rest, module.symbols.resolver(after + 1), true);
      return read && read->value == argument.symbolic->value;
    };
    std::string text = argument.symbolic->text;
    if (function.new_labels.contains(label)) {
      text = fmt::format("{}{}", number, function.labels.at(label) > insn ? 'f' : 'b');
    } else if (!number.empty() && contains(label, '^')) {
      text = number + 'f';
      if (!fits(text)) text.back() = 'b';
      if (!fits(text))
        throw Unsupported(fmt::format("its new code cannot name the label {} from where it stands", number));
    }
    argument.symbolic = std::make_shared<isa::Symbolic>(isa::Symbolic{.value = argument.symbolic->value, .text = text});
  }
  std::string line = isa::print(instruction);
  if (const size_t gap = line.find(' '); gap != std::string::npos) line[gap] = '\t';
  return line;
}

class FunctionWriter {
 public:
  FunctionWriter(const Module& module, const Fitted& fitted, TextEdits& edits)
      : module_(module),
        function_(fitted.pruned.function),
        placement_(fitted.placement),
        dialect_(function_.isa->dialect),
        unwind_(update_unwind_directives(module, fitted.original, function_, placement_)),
        edits_(edits) {
    for (const size_t index : function_.statements) {
      if (module.source.statements[index].name == ".loc") locations_.push_back(index);
    }
  }

  void run() {
    for (const size_t statement : placement_.dropped) edits_[statement].goes = true;
    for (const auto& [statement, lines] : unwind_.replaced) edits_[statement] = {.goes = true, .lines = lines};
    for (const auto& [statement, run] : placement_.kept) {
      if (unwind_.after_insn.contains(run.last - 1))
        append(edits_[statement].lines, unwind_.after_insn.at(run.last - 1));
    }
    for (const auto& [statement, pieces] : placement_.after)
      append(edits_[statement].lines, lines_for(pieces, statement));
    if (placement_.pool) edits_[*placement_.pool].lines.push_back(dialect_.pool[0]);
  }

 private:
  using Lines = std::vector<std::string>;

  static void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

  /// The file, line and column that hold at a statement, as a directive; or nothing.
  std::string location_at(size_t statement) const {
    const auto next = std::ranges::upper_bound(locations_, statement);
    if (next == locations_.begin()) return "";
    Lines words = split(module_.source.statements[*(next - 1)].rest, " \t");
    words.erase(std::ranges::find_if_not(words, [](const std::string& word) { return is_digit(word[0]); }),
                words.end());
    return fmt::format(".loc {}", fmt::join(words, " "));
  }

  Lines lines_for(const std::vector<Placement::Piece>& pieces, size_t statement) const {
    Lines lines;
    RegSet used;
    const std::string local = location_at(statement);
    std::string location = local;
    bool has_insn = false;
    for (const auto& [index, label, is_padding] : pieces) {
      if (!label.empty() || is_padding) {
        lines.push_back(is_padding ? dialect_.align_code : label.substr(0, label.find('^')) + ':');
        continue;
      }
      const Instruction& insn = function_.insns[index];
      if (const std::string own = location_at(insn.statement); !own.empty() && own != location)
        lines.push_back(location = own);
      lines.push_back(text_of(module_, function_, index, statement));
      if (unwind_.after_insn.contains(index)) append(lines, unwind_.after_insn.at(index));
      used |= insn.effect->reads | insn.effect->written;
      has_insn = true;
    }
    if (has_insn) wrap(lines, module_.lines[statement], used);
    if (location != local && !local.empty() && has_old_insn_at(statement)) lines.push_back(local);
    return lines;
  }

  /// Whether more code follows a statement under the location that holds there.
  bool has_old_insn_at(size_t statement) const {
    const auto location = std::ranges::upper_bound(locations_, statement);
    const size_t end = location == locations_.end() ? SIZE_MAX : *location;
    const auto run = placement_.kept.upper_bound(statement);
    const auto pieces = placement_.after.upper_bound(statement);
    return (run != placement_.kept.end() && function_.insns[run->second.first].statement < end) ||
           (pieces != placement_.after.end() && pieces->first < end);
  }

  /// Makes the assembler take the lines as they are written, whatever its modes.
  void wrap(Lines& lines, const Line& modes, const RegSet& used) const {
    const bool uses_temporary =
        !dialect_.temporary.empty() && used[function_.isa->register_named(dialect_.temporary, {})];
    if (modes.automatic_slots || uses_temporary) {
      lines.insert(lines.begin(), dialect_.verbatim.begin(), dialect_.verbatim.end());
      lines.insert(lines.begin(), dialect_.save_modes.begin(), dialect_.save_modes.end());
      append(lines, dialect_.restore_modes);
    }
    if (modes.is_legacy) {
      lines.insert(lines.begin(), dialect_.legacy_syntax[1]);
      lines.push_back(dialect_.legacy_syntax[0]);
    }
  }

  const Module& module_;
  const Function& function_;
  const Placement& placement_;
  const isa::Dialect& dialect_;
  UnwindEdits unwind_;
  TextEdits& edits_;
  std::vector<size_t> locations_;
};

/// Copies a text, with edits.
class TextWriter {
 public:
  explicit TextWriter(const Source& source)
      : statements_(source.statements),
        text_(source.text),
        newline_(text_.find("\r\n") == std::string_view::npos ? "\n" : "\r\n") {}

  void apply(size_t index, const TextEdit& edit) {
    const Statement& statement = statements_[index];
    const size_t line_end = std::min(text_.find_first_of("\r\n", statement.end), text_.size());
    const std::string_view tail = text_.substr(statement.end, line_end - statement.end);
    const bool is_last = index + 1 == statements_.size() || statements_[index + 1].begin > line_end;
    // The rest of the line may hold another statement, or open a comment.
    const bool ends_line = is_last && tail.find("/*") == std::string_view::npos && !trim(tail).starts_with(';');
    const size_t end = ends_line ? line_end : statement.end;
    // A comment after a deleted statement described the old code, so it goes too.
    copy_to(edit.goes ? statement.begin : end);
    copied_ = std::max(copied_, end);
    for (const std::string& line : edit.lines) add(line, edit.goes && &line == edit.lines.data());
    if (ends_line && is_line_blank()) {
      result_.resize(line_start());
      copied_ = std::min(text_.find('\n', copied_), text_.size() - 1) + 1;
    } else if (!ends_line && !edit.lines.empty() && !trim(tail).starts_with(';')) {
      result_ += newline_;
    }
  }

  const std::string& newline() const { return newline_; }

  std::string finish() {
    copy_to(text_.size());
    return std::move(result_);
  }

 private:
  void copy_to(size_t end) {
    if (end > copied_) result_ += text_.substr(copied_, end - copied_);
    copied_ = std::max(copied_, end);
  }

  size_t line_start() const { return result_.rfind('\n') + 1; }
  bool is_line_blank() const { return trim(std::string_view(result_).substr(line_start())).empty(); }

  void add(const std::string& line, bool takes_place) {
    const bool is_label = line.ends_with(':');
    if (!takes_place) {
      result_ += newline_;
    } else if (is_label && is_line_blank()) {
      result_.resize(line_start());
    }
    if (!is_label && line_start() == result_.size() && !takes_place) result_ += '\t';
    result_ += line;
  }

  const std::vector<Statement>& statements_;
  std::string_view text_;
  std::string newline_;
  std::string result_;
  size_t copied_ = 0;
};

/// A file may be for a processor that has only a part of the target's instructions.
void check_mnemonics(const Module& module, const Function& original, const Function& changed) {
  std::set<const std::regex*> refused;
  for (const size_t index : original.statements)
    refused.insert(module.lines[index].refused.begin(), module.lines[index].refused.end());
  if (refused.empty()) return;
  std::set<std::string_view> seen;
  for (const Instruction& insn : original.insns) seen.insert(insn.instruction.form->always().mnemonic);
  for (const Instruction& insn : changed.insns) {
    const std::string& mnemonic = insn.instruction.form->always().mnemonic;
    const auto refuses = [&](const std::regex* pattern) { return matches(mnemonic, *pattern); };
    if (seen.insert(mnemonic).second && std::ranges::any_of(refused, refuses))
      throw Unsupported(fmt::format("its file does not allow '{}'", mnemonic));
  }
}

}  // namespace

std::string rewrite(const Module& module, std::span<const Function> changed) {
  TextEdits edits;
  std::deque<Fitted> all;
  std::vector<debug::Rewritten> rewritten;
  for (const Function& function : changed) {
    const Fitted& fitted = all.emplace_back(module, function);
    FunctionWriter(module, fitted, edits).run();
    rewritten.push_back({.function = &fitted.pruned.function, .placement = &fitted.placement});
  }
  for (auto& [statement, lines] : debug::withdraw_locations(module, rewritten))
    edits[statement] = {.goes = true, .lines = std::move(lines)};
  TextWriter writer(module.source);
  for (const auto& [index, edit] : edits) writer.apply(index, edit);
  std::string guards;
  for (const std::string& line : changed.empty() ? std::vector<std::string>() : symbol_guards(module))
    guards += '\t' + line + writer.newline();
  return guards + writer.finish();
}

void check_writable(const Module& module, const Function& changed) {
  const Fitted fitted(module, changed);
  const Function& function = fitted.pruned.function;
  check_mnemonics(module, fitted.original, function);
  check_literal_addresses(function);
  check_low_parts(module, fitted.original, function);
  check_reach(module, fitted.original, function, fitted.placement);
  check_later_data(module, fitted.original, function, fitted.placement);
  for (const auto& [statement, pieces] : fitted.placement.after) {
    for (const Placement::Piece& piece : pieces) {
      if (piece.is_insn() && function.insns[piece.insn].instruction.has_symbol())
        text_of(module, function, piece.insn, statement);
    }
  }
  if (may_invalidate_unwind_directives(module, fitted.original, function, fitted.placement))
    update_unwind_directives(module, fitted.original, function, fitted.placement);
}

}  // namespace whittle::assembly

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/isa.hpp"

namespace whittle::assembly {

/// A label, an assignment, a directive or an instruction of an assembly file.
struct Statement {
  enum class Kind : uint8_t { Label, Assignment, Directive, Instruction };
  Kind kind = Kind::Instruction;
  Location where;
  size_t begin = 0;  ///< The bytes of the file that hold it.
  size_t end = 0;
  std::string name{};      ///< The symbol that it defines, or the directive or mnemonic in lower case.
  std::string rest;        ///< What follows that, without comments.
  bool is_inline = false;  ///< Whether the compiler marked it as inline assembly.

  bool is_expanded = false;  ///< Whether it comes from a macro, a repetition or another file. Its bytes are then those
  ///< of the statement that brought it in.

  /// The directive that stands for the comment with which a compiler starts or ends inline assembly.
  static constexpr std::string_view kInlineMark = ".^inline";
  bool is_inline_mark() const { return name == kInlineMark; }
  std::string text() const { return rest.empty() ? name : name + ' ' + rest; }
  /// Whether this is one of `directives`, which may include their first argument.
  bool is_one_of(const std::vector<std::string>& directives) const;
  /// Whether this is a directive that, in lower case, matches `pattern`.
  bool matches(const std::regex& pattern) const;
  /// `rest`, split at the commas outside of strings.
  std::vector<std::string> arguments() const;
};

/// The bytes of each value of a directive that lists numbers, or zero.
unsigned datum_size(const Statement& statement, const isa::Dialect& dialect);
/// The bytes that a directive aligns to, if it plainly does.
std::optional<term::Bits> alignment_of(const Statement& statement, const isa::Dialect& dialect);
/// The state that a directive makes the assembler enter, if it does.
std::optional<unsigned> state_entered(const Statement& statement, const isa::Isa& isa);
/// Whether a directive changes the unwind state (where the frame or a saved register is), as `.cfi_offset` does.
bool is_cfi_state_directive(const Statement& statement);

struct Source {
  std::string file;
  std::string text;
  std::vector<Statement> statements;
  /// For each `whittle: skip` comment, the number of statements before it.
  std::vector<size_t> skip_marks;
  std::vector<std::string> included{};  ///< The paths of the files that it includes.
  std::string doubt{};  ///< Why the statements from `first_in_doubt` on may not be what the assembler reads.
  size_t first_in_doubt = SIZE_MAX;
};

/// Splits a file into statements. A byte-order mark is removed, as are carriage returns that stand for line feeds. If
/// the file is `preprocessed`, source locations follow the preprocessor's line markers.
Source split_source(std::string file, std::string text, const isa::Dialect& dialect, bool preprocessed = false);

}  // namespace whittle::assembly

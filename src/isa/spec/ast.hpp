#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "term/op.hpp"

/// A spec as it is written. docs/specs.md describes the language.
namespace whittle::isa::spec {

struct Expr {
  enum class Kind : uint8_t { Number, Name, Call, Member, Slice, Operator };
  Kind kind = Kind::Number;
  Location where{};
  std::string text{};  ///< The name, member or operator.
  std::vector<Expr> args{};
  term::Bits value = 0;  ///< A number's value, or the lowest bit of a slice.
  unsigned width = 0;    ///< Of a slice or a binary number; zero for a number that takes any width.
};

struct Statement {
  enum class Kind : uint8_t {
    Let,
    Assign,
    If,
    For,
    Do,
    Rotate,
    Goto,
    DelayedGoto,
    SkipSlot,
    Fault,
    Trap,
    System,
    Barrier,
    Leave,
    Return
  };
  Kind kind = Kind::Do;
  Location where{};
  std::vector<std::string> names{};  ///< Those that it binds.
  std::vector<Expr> args{};
  std::vector<Statement> then{};
  std::vector<Statement> otherwise{};
};
using Block = std::vector<Statement>;

/// A part of a quoted assembly syntax: plain text, or a `{name:type}` placeholder.
struct Spelling {
  std::string text;  ///< The text, or the placeholder's name.
  std::string type;  ///< Empty for plain text.
  bool is_list = false;
};

/// An item between an encoding's brackets.
struct BitsItem {
  std::string name;      ///< Empty for fixed bits.
  term::Bits value = 0;  ///< The fixed bits, or the lowest bit of a slice.
  unsigned width = 0;    ///< Zero for all of `name`.
  bool declares = false;
};

struct Definition {
  std::string name;
  Expr value;
};

/// What instructions, aliases and the rows of choices have in common.
struct Pattern {
  Location where;
  std::vector<Spelling> spelling;
  std::vector<std::vector<BitsItem>> units;  ///< One per pair of brackets.
  std::vector<Definition> definitions;       ///< `with`
  std::vector<Expr> conditions;              ///< `where`
  std::string timing;
};

struct Signature {
  std::vector<std::string> parameters;
  std::vector<std::string> members;
};

struct Row {
  Pattern pattern;
  std::vector<Expr> values;
};

struct Choice {
  Signature signature;
  std::vector<Row> rows;
  /// Whether an instruction that mentions it runs only if its row's value holds. A row without a value always does.
  bool is_predicate = false;
};

struct Helper {
  Signature signature;
  Block body;
};

/// A part of an alias's expansion: plain text, or a `{value}`.
struct Output {
  std::string text;
  std::optional<Expr> value;
};

struct Entry {
  enum class Kind : uint8_t { Instruction, Prefix, Pseudo, Pooled, Short, Alias, Legacy, Idiom };
  Kind kind = Kind::Instruction;
  Pattern pattern;
  Block body;
  std::vector<std::vector<Output>> expansion;
  std::vector<Expr> guards{};  ///< For a prefix: the predicate of each instruction that it covers.
};

struct RegisterDeclaration {
  Location where;
  std::vector<std::string> names;
  unsigned width = 0;
  std::optional<term::Bits> constant;
  bool is_here = false;  ///< Whether it reads as the address that is being fetched.
  bool is_hazard = false;
  bool is_flag = false;
};

struct ClassDeclaration {
  Location where;
  std::string name;
  std::vector<std::string> members;  ///< By encoding. "_" leaves a gap.
  unsigned span = 1;                 ///< How many registers in a row each member starts.
  std::string stem{};                ///< If that is several, a member is spelled as this and its code.
};

struct Setting {
  Location where;
  std::string name;
  std::vector<std::string> values;
};

/// One of several encodings that a processor switches between.
struct State {
  std::string name;
  unsigned number = 0;  ///< A pointer to code in this state has it in its low bits.
  std::string mapping_symbol;
  std::vector<std::string> directives;  ///< Those that make the assembler enter it.
};

/// What a type of ELF relocation does to the code or data that it applies to.
struct ElfRelocation {
  enum class Kind : uint8_t {
    Hint,      ///< Nothing that changes the meaning.
    Word,      ///< A word of data becomes the symbol's address.
    Relative,  ///< A label becomes the symbol. An addend in the instruction is a distance.
    Absolute,  ///< Likewise, but an addend in the instruction is an address.
    Pseudo,    ///< As `Relative`, for the instructions of a `pseudo` together.
    Operator,
  };
  std::string name;
  Location where{};
  Kind kind = Kind::Hint;
  std::optional<unsigned> bytes{};     ///< Those of a `Word`, unless they are those of the machine's.
  std::string symbol{};                ///< Of the operator.
  std::optional<unsigned> low_part{};  ///< The type of a later relocation that holds the rest of the addend.
  bool has_whole_addend = false;  ///< Whether the operand holds the addend itself, and not the operator's part of it.
};

struct Spec {
  std::string name;
  bool is_addition = false;  ///< Whether the file began with `extend`.
  std::vector<std::string> extensions;
  std::vector<State> states;
  std::vector<std::string> state_names;  ///< Also of those that the target lacks.
  std::vector<Setting> settings;
  std::vector<RegisterDeclaration> registers;
  std::vector<ClassDeclaration> classes;
  std::map<std::string, Choice> choices;
  std::map<std::string, Helper> helpers;
  std::map<std::string, Helper> relocations;
  std::map<unsigned, ElfRelocation> elf_relocations;
  std::vector<Entry> entries;
};

}  // namespace whittle::isa::spec

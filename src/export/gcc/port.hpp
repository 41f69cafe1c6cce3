#pragma once

#include <filesystem>

#include "export/gcc/rtl.hpp"
#include "export/number_tests.hpp"

namespace whittle::exporter::gcc {

/// One way in which GCC represents an instruction in RTL.
struct Spelling {
  Rtl rtl;
  std::vector<Term> conditions{};  ///< The conditions on the immediates under which it is used.
};

/// Describes a GCC back end: the contents of a file in isa-specs/gcc.
struct Port {
  /// An RTL pattern that cannot be derived from the instruction's semantics.
  struct Exception {
    rules::Line line;
    Spelling spelling;
    bool replaces = false;  ///< Whether GCC never uses the derived pattern.
  };

  unsigned word = 0;
  std::string description;                   ///< The file, from GCC's top folder, that is to include the rules.
  std::vector<std::string> include_between;  ///< Two lines of it, between which a patch puts that; or none.
  std::string guard;        ///< The C condition under which the port makes code of this instruction set.
  std::string short_forms;  ///< The C condition under which the assembler uses short forms, unless it always does.
  std::string constraint;   ///< The letter for the registers below.
  std::string count_mode;   ///< The machine mode of a shift count in a register.
  Reg first_register = 0;
  int first_number = 0;                     ///< GCC's number for it.
  std::vector<std::string> register_names;  ///< GCC's names for it and those after it.
  RegSet registers;
  RegSet hidden;  ///< RTL does not show these, and nothing is kept in them from one insn to the next.
  /// The codes whose patterns take any three registers, or any number that the instruction can hold.
  std::vector<std::string> plain_codes;
  /// The codes whose patterns on half words extend their result, even where their RTL sets only half a register.
  std::vector<std::string> extending_codes;
  /// The mnemonics of the instructions whose usual RTL the port recognizes, with any operands, wherever `guard` holds.
  std::vector<std::string> recognized;
  std::vector<Exception> exceptions{};  ///< Those for the fewest instructions come first.
  NumberTests numbers;

  std::string word_mode() const { return mode_of(word); }
  int number_of(Reg reg) const { return reg - first_register + first_number; }
  const std::string& name_of(Reg reg) const { return register_names[reg - first_register]; }
};

/// An empty path stands for the built-in file. Throws `InputError`.
Port read_port(const isa::Isa& isa, std::filesystem::path file);

}  // namespace whittle::exporter::gcc

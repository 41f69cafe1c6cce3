#pragma once

#include <filesystem>

#include "export/gcc/rtl.hpp"

namespace whittle::exporter::gcc {

/// One way in which an instruction stands in RTL.
struct Spelling {
  Rtl rtl;
  std::vector<Term> conditions{};  ///< The numbers for which it does.
};

/// How a port of GCC spells a machine: the contents of a file of isa-specs/gcc.
struct Port {
  /// A spelling that does not follow from what an instruction does.
  struct Exception {
    rules::Line line;
    Spelling spelling;
    bool replaces = false;  ///< Whether the spelling that does follow is never seen.
  };

  std::string description;  ///< The file, from GCC's top folder, that is to include the rules.
  std::string guard;        ///< The C condition under which the port makes code of this instruction set.
  std::string short_forms;  ///< The one under which the assembler uses short forms, unless it always does.
  std::string constraint;   ///< The letter for the registers below.
  std::string count_mode;   ///< That of a register by which another is shifted.
  Reg first_register = 0;
  int first_number = 0;                     ///< GCC's number for it.
  std::vector<std::string> register_names;  ///< GCC's names for it and those after it.
  RegSet registers;
  RegSet hidden;  ///< RTL does not show these, and nothing is kept in them from one insn to the next.
  /// The codes whose patterns take any three registers, or any number that the instruction can hold.
  std::vector<std::string> plain_codes;
  std::vector<Exception> exceptions;  ///< Those for the fewest instructions come first.

  const std::string& name_of(Reg reg) const { return register_names[reg - first_register]; }
};

/// An empty path stands for the built-in file. Throws `InputError`.
Port read_port(const isa::Isa& isa, std::filesystem::path file);

}  // namespace whittle::exporter::gcc

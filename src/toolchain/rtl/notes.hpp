#pragma once

#include <set>

#include "support/process.hpp"
#include "toolchain/rtl/dump.hpp"

namespace whittle::toolchain::rtl {

/// What the dump says of one function, tied to the lines of the assembly.
struct FunctionNotes {
  std::string name{};
  /// Whether the dump was understood, and agrees with the assembly. If not, only the last three members count.
  bool is_lined_up = false;
  Registers at_exit{};
  Registers globals{};
  Registers always_live{};
  std::vector<Call> calls{};
  std::set<int> spill_lines{};
  std::set<int> volatile_lines{};
  /// The lines of the insns that do something to volatile memory which RTL cannot express, as the stack protector's do.
  std::set<int> fixed_lines{};
  bool has_volatile = false;
  bool has_vague_access = false;
  bool has_asm = false;
  bool has_unmarked_asm = false;   ///< Whether the place of an empty `asm` could not be found.
  bool has_throwing_insn = false;  ///< Whether an exception from an insn that is no call may be caught.
};

/// A compiler's assembly, with what is known of it.
struct Annotated {
  std::string assembly;
  std::vector<FunctionNotes> functions{};
  bool lists_all_functions = false;  ///< Whether any other function is known not to be the compiler's own.
};

/// The options that make GCC number the insns in its assembly, and write its dump to `file`. The code stays the same.
Command dump_options(const std::string& file);

/// Lines up GCC's assembly with its dump. The text loses the comments that `dump_options` added, and gains the usual
/// marks of inline assembly where an empty `asm` stands.
Annotated annotate(std::string_view assembly, std::string_view dump);

/// The assembly, with the facts from the dump in a comment on its last line.
std::string pack(const Annotated& annotated);
/// The inverse of `pack`. A text that has no such line, or that has been edited since, gives no facts.
Annotated unpack(std::string text);

}  // namespace whittle::toolchain::rtl

#pragma once

#include <map>
#include <memory>

#include "isa/instruction.hpp"
#include "support/process.hpp"

namespace whittle::isa {

/// How far a timing can be trusted, best first.
enum class Confidence : uint8_t { Documented, Derived, Unconfirmed };
std::string_view name_of(Confidence confidence);

/// The cycles of one timing class. Each figure is an expression in the operands of the forms of that class.
struct Timing {
  Location where;
  spec::Expr issue;    ///< How long it holds the pipeline.
  spec::Expr latency;  ///< From its start to the earliest start of an instruction that reads its result.
  std::string unit;    ///< A unit that serves one instruction at a time, if it needs one.
  spec::Expr busy;     ///< From its start to the earliest start of the next instruction on that unit.
  std::map<std::string, int> reads_at;  ///< Operands that are needed later, or earlier, than at its start.
  std::string source;
  Confidence confidence = Confidence::Unconfirmed;
};

/// A processor's pipeline.
struct Core {
  std::string name;
  std::string description;
  Location where;
  unsigned wait_states = 0;  ///< Extra cycles for each word of code that is fetched.
  /// Whether the core predicts the last backward branch that it took to be taken again, and all others not taken.
  bool remembers_loop = false;
  std::map<std::string, Timing> timings;
};

/// A timing as terms over a form's operands and ports, `taken()` and `predicted()`.
struct FormTiming {
  const Timing* timing = nullptr;
  Term issue;
  Term latency;
  Term busy;
};

FormTiming timing_of(const Core& core, const Form& form);
inline Term taken() { return term::variable("@taken", 1); }
inline Term predicted() { return term::variable("@predicted", 1); }

struct Abi {
  std::vector<Reg> arguments;
  std::vector<Reg> results;
  std::vector<Reg> scratch;  ///< What new code may use for its own values, in order of preference.
  RegSet saved;
  RegSet reserved;     ///< Always live, and never scratch.
  RegSet always_live;  ///< Live at every call and exit, such as a heap pointer.
  Reg stack_pointer = 0;
  Reg link = 0;
  RegSet indirect_arguments;  ///< What a call through a register may pass as well, such as a static chain.
  std::map<Reg, std::string> symbol_registers;  ///< Those that start-up code points at a symbol.
  bool stack_grows_up = false;
  unsigned stack_alignment = 1;
  unsigned home_area = 0;     ///< Bytes at the stack pointer that any callee may overwrite.
  bool aligns_pairs = false;  ///< Whether a two-word argument starts at an even argument register.
  Instruction return_instruction;
};

/// How C is compiled for a target.
struct Tools {
  Command compiler;  ///< Empty if the target has none.
  Command flags;
  Command clang_flags;  ///< In place of `flags`, for a compiler whose name holds "clang".
  std::string package;  ///< The Debian package that holds the compiler.
};

struct Target {
  std::string name;
  std::string description;
  std::shared_ptr<const Isa> isa;
  Core core;
  Abi abi;
  Tools tools;
};

}  // namespace whittle::isa

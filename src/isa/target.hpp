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
  std::map<std::string, int> ready_at;  ///< Results whose latency is this, rather than `latency`.
  /// It starts a cycle early right after an instruction of one of these classes. `kShort` stands for any of the
  /// shortest size that takes one cycle.
  std::vector<std::string> overlaps;
  static constexpr std::string_view kShort = "short";
  std::string source;
  Confidence confidence = Confidence::Unconfirmed;
};

/// A processor's pipeline.
struct Core {
  std::string name;
  std::string description;
  Location where;
  unsigned wait_states = 0;   ///< Extra cycles for each word of code that is fetched.
  int straddle = 0;           ///< Extra cycles for a jump to an instruction that lies in two words.
  bool issues_pairs = false;  ///< Whether an instruction may start in the same cycle as the one before it.
  /// Whether the core predicts the last backward branch that it took to be taken again, and all others not taken.
  bool remembers_loop = false;
  std::map<std::string, Timing> timings;
};

/// A timing as terms over a form's operands and ports, `taken()`, `predicted()` and `executes()`.
struct FormTiming {
  const Timing* timing = nullptr;
  Term issue;
  Term latency;
  Term busy;
};

FormTiming timing_of(const Core& core, const Form& form);
inline Term taken() { return term::variable("@taken", 1); }
inline Term predicted() { return term::variable("@predicted", 1); }
/// Whether its predicate holds. If not, it has the timing of the class "skipped".
inline Term executes() { return term::variable("@executes", 1); }

struct Abi {
  std::vector<Reg> arguments;
  std::vector<Reg> results;
  /// Further registers for a result too wide for `results`, such as a complex number or a vector.
  RegSet wide_results;
  std::vector<Reg> float_arguments;  ///< If floats are passed in registers of their own...
  std::vector<Reg> float_results;
  unsigned float_bits = 0;           ///< ...the widest that are.
  unsigned float_register_bits = 0;  ///< A wider float takes two registers, from an even one.
  /// Whether a function may be declared to pass floats as integers all the same, which debug information does not show.
  bool mixes_float_conventions = false;
  std::vector<Reg> scratch;  ///< What new code may use for its own values, in order of preference.
  RegSet saved;
  RegSet reserved;     ///< Always live, and never scratch.
  RegSet always_live;  ///< Live at every call and exit, such as a heap pointer.
  Reg stack_pointer = 0;
  Reg link = 0;
  RegSet indirect_arguments;  ///< What a call through a register may pass as well, such as a static chain.
  RegSet call_clobbers;       ///< What any call may change on its way, as a linker's veneer does.
  std::optional<std::regex> custom_callees;  ///< Functions with a convention of their own, which may read any register.
  /// The compiler's run-time helpers, by how many of `arguments` they read.
  std::map<size_t, std::regex> helpers;
  std::optional<std::regex> function_labels;    ///< Labels that start a function, whatever else is said of them.
  std::map<Reg, std::string> symbol_registers;  ///< Those that start-up code points at a symbol.
  bool stack_grows_up = false;
  unsigned stack_alignment = 1;
  unsigned stack_granule = 1;  ///< The alignment of the stack pointer between calls.
  unsigned save_area = 0;      ///< Bytes at the start of a frame into which the processor may spill a window.
  unsigned home_area = 0;      ///< Bytes at the stack pointer that any callee may overwrite.
  bool aligns_pairs = false;   ///< Whether a two-word argument starts at an even argument register.
  /// Integers of this many bits are passed with copies of their top bit, even if they are unsigned.
  unsigned sign_extends = 0;
  std::string return_text;

  bool is_custom(const std::string& callee) const;  ///< Whether it is one of `custom_callees`.
  /// How many float registers a float of so many bits takes: none if it is passed as an integer.
  unsigned float_span(unsigned bits) const {
    const unsigned span = (bits + float_register_bits - 1) / float_register_bits;
    return bits <= float_bits && span <= float_results.size() ? span : 0;
  }
  RegSet all_arguments() const { return set_of(arguments) | set_of(float_arguments); }
  RegSet all_results() const { return set_of(results) | set_of(float_results); }
};

/// What a program may ask of the simulator.
enum class Service : uint8_t {
  Exit,
  Halt,  ///< Exits with status 0.
  Write,
  PrintInteger,
  PrintUnsigned,
  PrintHex,
  PrintBinary,
  PrintString,
  PrintCharacter,
  ReadInteger,
  ReadString,
  ReadCharacter,
  Allocate,
};

/// How programs call the system.
struct SystemCalls {
  std::string mnemonic;
  Reg number = 0;
  std::vector<Reg> arguments;
  Reg result = 0;
  std::optional<Reg> failure;  ///< It says whether a write failed.
  std::map<Bits, Service> services;

  /// How a program makes a semihosting request: by one of some instructions, which may have to stand between two
  /// others.
  struct Semihosting {
    std::vector<std::string> instructions;  ///< As text, since each state has its own.
    std::optional<Instruction> before;
    std::optional<Instruction> after;
  };
  Semihosting semihosting{};
  /// Whether a program starts from a table whose first word is the stack pointer, and whose second points to its code.
  bool has_vector_table = false;
  std::vector<Reg> set_at_entry{};  ///< Bits of state that are 1 when a linked program starts from its entry.
};

/// Which ELF files of its instruction set are for a target.
struct ElfMatch {
  Bits flags_mask = 0;
  Bits flags = 0;
  /// Some build attribute, as "TAG=VALUE", must match this.
  std::optional<std::regex> attributes;
};

/// How C is compiled for a target.
struct Tools {
  Command compiler;  ///< Empty if the target has none.
  Command flags;
  Command clang_flags;  ///< In place of `flags`, for a compiler whose name holds "clang".
  std::string package;  ///< The Debian package that holds the compiler.
  /// The folders with the headers of the target's C library, which `compiler` and Clang do not find by themselves.
  std::vector<std::string> headers;
  std::vector<std::string> clang_headers;
  std::string library_package;  ///< The Debian package that holds that library.
  /// If set, the compiler makes an intermediate form with `front_flags`, and this program turns that into assembly.
  Command back_end;
  Command front_flags;
  Command assembler;                  ///< If set, it assembles what the compiler cannot.
  std::vector<std::string> lacks;     ///< Instructions that its assembler does not know, so that new code avoids them.
  std::optional<std::regex> refused;  ///< Options under which the code is not what the target describes.
  std::vector<std::string> harmless;  ///< Shell patterns for options that demand nothing of new code.
};

/// An instruction set in each of its states. Each is worked out when it is first needed.
class States {
 public:
  States(std::map<unsigned, spec::Spec> specs, bool big_endian) : specs_(std::move(specs)), big_endian_(big_endian) {}

  /// Null if there is no such state.
  const Isa* find(unsigned number);

 private:
  std::mutex mutex_;
  std::map<unsigned, spec::Spec> specs_;
  std::map<unsigned, Isa> isas_;
  bool big_endian_;
};

struct Target {
  std::string name;
  std::string description;
  std::string rules;  ///< The target whose installed rules it borrows, if it has none of its own.
  std::shared_ptr<States> states;
  const Isa* isa = nullptr;  ///< In the state that the target's code is in, unless a file says otherwise.
  Core core;
  Abi abi;
  SystemCalls system;
  Tools tools;
  std::optional<Tools> fallback_tools;  ///< For when the compiler of `tools` is not installed.

  /// The instruction set in each state.
  std::vector<const Isa*> isas() const;
};

}  // namespace whittle::isa

#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// What a batch job finds, as plain data. docs/batch.md describes how it is stored.
namespace whittle::store {

/// What an instruction is for, as far as its behaviour shows.
enum class Role : uint8_t { Compute, Nothing, Copy, Constant, Compare, Multiply, Divide, Stack, Memory, Jump };

/// A label or an instruction of a listing.
struct Line {
  std::string text;
  int bytes = 0;       ///< Zero for a label.
  int cycles = 0;      ///< Its stall included; for a branch, when it is not taken.
  std::string note{};  ///< Why that is more than one.
  Role role = Role::Compute;

  auto operator<=>(const Line&) const = default;
};

/// How a function fared on its benchmark's data.
struct Measurement {
  int calls = 0;      ///< Zero if it was not run.
  double cycles = 0;  ///< For each call, with its callees.
  double veneer_cycles = 0;
  std::string data;     ///< A digest of what it was given.
  std::string results;  ///< A digest of what it gave back.
  std::string trouble;  ///< Why it could not be run.
};

/// One way to write a function.
struct Code {
  std::vector<Line> lines;
  double cycles = 0;     ///< As modelled, or zero if its control flow is not understood.
  int worst_cycles = 0;  ///< No run takes more. Zero if no such bound is known.
  int bytes = 0;         ///< Of its code and its literals.
  int data_bytes = 0;    ///< Of the other read-only data that only it needs.
  int instructions = 0;
  int slots = 0;  ///< Delay slots.
  int empty_slots = 0;
  bool has_loop = false;
  std::vector<std::string> callees;      ///< Each once. That of a call through a register has no name.
  std::vector<std::string> plain_calls;  ///< The callee of each direct call that cannot switch state.
  std::vector<std::string> literals;     ///< Those that the lines name, each as a line of assembly.
  Measurement measured;

  int size() const { return bytes + data_bytes; }
  std::vector<std::string> texts() const;
};

/// One change on the way from a compiler's code to whittle's.
struct Gain {
  std::string pass;
  double saving = 0;  ///< By the goal, and as modelled.
  /// The instructions that go and those that come. One that only moves, or gets other registers, is neither.
  std::vector<Line> removed;
  std::vector<Line> added;
  /// If the removed instructions lie close together: they, with those between them and a few on either side.
  std::vector<std::string> slice;
  std::vector<size_t> removed_at;  ///< Their places in `slice`.
};

/// A space that holds no better sequence of up to `length` instructions.
struct Exhausted {
  int length = 0;
  int lower_bound = 0;
  std::vector<std::string> instructions;
  std::vector<int64_t> constants;
  bool all_small_immediates = false;
};

struct Function {
  enum class Status : uint8_t { Changed, Unchanged, Skipped, Measured };

  std::string name;
  Status status = Status::Measured;
  std::string reason;  ///< Why it was skipped.
  unsigned state = 0;  ///< Of the instruction set.
  bool is_veneer = false;
  std::vector<std::string> live_out;
  Code original;
  Code best;  ///< Empty unless it is changed.
  std::vector<Gain> gains;
  std::string proved_by;
  std::vector<Exhausted> exhausted;
  bool cut_short = false;
  bool gains_data_timing = false;
  bool gain_unconfirmed = false;

  bool is_changed() const { return status == Status::Changed; }
};

/// What tells a unit of work from the others of its store.
struct Name {
  std::string input;
  std::string target;
  std::string compiler;  ///< Empty for assembly and ELF files, like the flags.
  std::string flags;
  std::string goal;

  auto operator<=>(const Name&) const = default;
  /// All but the input, for people.
  std::string setup() const;
};

/// Says whether a result still holds.
struct Stamp {
  std::string recipe;              ///< A digest of all that is known before the work starts.
  std::vector<std::string> files;  ///< What else the work read.
  std::string key;                 ///< A digest of the recipe and of those files.
};

/// What it takes to treat another C file as a unit's input was treated.
struct Invocation {
  std::vector<std::string> specs;
  std::string target;
  std::string core;  ///< Empty for the target's own, like `compiler`.
  std::vector<std::string> compiler{};
  std::vector<std::string> flags{};
  std::vector<std::string> reserve;
  std::string memory;
  bool constant_time = false;
};

/// What came of one unit.
struct Result {
  enum class Status : uint8_t { Done, Failed, TimedOut, Crashed };

  Name name;
  Stamp stamp;
  Status status = Status::Done;
  std::string message;  ///< What went wrong. One that is done may have a warning here.
  std::string core;
  std::string command;  ///< A line for a shell that prints the compiler's assembly, in the job's folder.
  Invocation invocation;
  std::string compiler_version;
  std::string whittle;  ///< Its version, and a digest of the program.
  int64_t effort = 0;   ///< Zero if it was only measured.
  double seconds = 0;
  std::string source;        ///< If the input is compiled.
  std::string preprocessed;  ///< If it is C.
  bool counts_data = true;   ///< Whether `Code::data_bytes` is known.
  std::vector<Function> functions;

  /// `command`, completed if it is from whittle 0.1, which named neither an input nor an output.
  std::string command_line() const;
};

std::string_view name_of(Function::Status status);
std::string_view name_of(Result::Status status);

/// One line of JSON. Bytes that are not UTF-8 are replaced.
std::string encode(const Result& result);
/// Throws `InputError` if `encode` did not make the text.
Result decode(std::string_view text);

}  // namespace whittle::store

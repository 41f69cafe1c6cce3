#pragma once

#include <map>
#include <string>

#include "analysis/privacy.hpp"
#include "verify/solver.hpp"

namespace whittle::verify {

enum class MemoryRule : uint8_t {
  Strict,  ///< Every access may be to a device: it keeps its address, width and order, and a load may give anything.
  Plain,
};

inline MemoryRule memory_rule_of(const analysis::Contract& contract) {
  return contract.has_plain_memory ? MemoryRule::Plain : MemoryRule::Strict;
}

/// Something about a run that the outside can see.
struct Observation {
  Term value;
  Term when;               ///< Where it matters.
  bool is_certain = true;  ///< False if it only may be seen, so that a difference is no refutation.
  bool is_result = false;  ///< Whether it is a register at an exit.
};

/// An access outside the private frame.
struct Touch {
  isa::Access access;  ///< Under the strict rule, the value of a load is what it read.
  Term calls;          ///< How many calls came before it.
  Term number;         ///< How many accesses did.
  int64_t depth = 0;   ///< The bytes of stack in use, if the frame is shared and so may be what it touches.
};

/// A register that holds, at the head of a loop, what others do.
struct Carried {
  isa::Reg reg = 0;
  std::string value;  ///< The name that they share.
  std::string shown;  ///< What it is observed as, if it is.
};

/// The registers on the ways to the head of a loop.
struct Head {
  std::vector<Term> entering;
  std::vector<Term> repeating;
};

/// How a function leaves. A return is a jump.
enum class Exit : uint8_t { Jump, Trap, Leave, OffTheEnd };

/// All runs of a function, as terms over its initial state. A loop is run for one turn, from a state that stands for
/// the start of any: see `Setting::carried`.
///
/// What a callee or a device gives back is an uninterpreted function of the number of the call or access. That is
/// sound because both functions of a pair must have shown the outside the same things up to there.
struct Behaviour {
  std::map<std::string, Observation> observations;  ///< By a description such as "v0" or "a1 at call 2".
  std::vector<Touch> touches;
  std::map<size_t, Head> heads;  ///< By the number of the loop.
  Term fault;                    ///< When it takes an incidental fault.
  Term returns;                  ///< When it leaves by a return.
  Term unfinished;               ///< When it needs more turns than the setting allows...
  Term accesses_by_then;         ///< ...and how many accesses and calls it has made by then.
  Term calls_by_then;
  /// The stack pointer's values, as bytes of stack in use. Negative ones lie in the caller's frame.
  std::set<int64_t> depths;
  std::set<int64_t> slots;      ///< The bytes of its private frame that it stores to, by offset.
  std::set<int64_t> save_area;  ///< The bytes that it touches where the processor may spill a window, by depth.

  isa::RegSet written;
  bool only_returns = true;    ///< Whether it makes no call and has no other exit.
  bool escapes = false;        ///< Whether an address in its frame is stored or passed on.
  bool indexes_frame = false;  ///< Whether it reaches its frame at an offset that is not constant.
  bool uses_red_zone = false;  ///< Whether it touches the stack beyond the stack pointer.
  bool regrows_frame = false;  ///< Whether it takes stack again after giving some back.
  bool has_misaligned_slot = false;
  bool indexes_relocation = false;  ///< Whether it adds part of a symbol to anything but the rest of it.
  bool has_frame_access = false;
  bool is_presumed = false;  ///< Whether a value rests on a guess about what a callee does to the frame.
  bool has_table = false;    ///< Whether it jumps through a table, which is taken to hold anything.
};

struct Setting {
  MemoryRule memory = MemoryRule::Strict;
  bool is_frame_private = true;
  /// Whether an interrupt overwrites the stack beyond the stack pointer after every instruction.
  bool is_interrupted = false;
  std::optional<Deadline> deadline{};
  /// For each loop, the registers that both functions of a pair hold alike at its head. Each shows them on the way in
  /// and on the way back, and goes on with the same variables for them. What else the loop changes, it does not know.
  std::vector<std::vector<Carried>> carried{};
  /// The bytes of the frame that count at the head of a loop even on a way that has not stored to them: an earlier turn
  /// may have.
  std::set<int64_t> slots{};
  /// If set, loops are unrolled instead: paths are followed until they have gone back this often.
  std::optional<size_t> turns{};
  /// That of the original. Without it, a callee may read and write each slot. What it lists as private of a shared
  /// frame or of the home area counts only with `turns`.
  const analysis::FramePrivacy* privacy = nullptr;
};

/// Whether a variable stands for an unpredictable value.
inline bool is_unpredictable(const Term& variable) { return variable.is_undefined(); }

/// Whether it stands for one that an instruction makes, rather than for what happens to lie on the stack.
inline bool is_undefined_result(const Term& variable) { return variable.is(term::VariableKind::UndefinedResult); }

/// The bits of `value` that change when all that is unpredictable is cleared or set. More may be unpredictable, but
/// excusing too few is safe.
Term undefined_bits(const Term& value, bool (*is_loose)(const Term& variable) = is_unpredictable);

/// Whether an interrupt may abandon an instruction half way, so that its accesses are made again.
bool is_restartable(const isa::Instruction& instruction);

/// What tells a barrier from others.
std::string barrier_identity(const isa::Instruction& barrier);

/// Throws `Unsupported` if the function is beyond the analysis.
Behaviour behaviour_of(const ir::Function& function, const analysis::Contract& contract, const Setting& setting);

}  // namespace whittle::verify

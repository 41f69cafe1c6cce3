#pragma once

#include "analysis/contract.hpp"

/// Equivalence is defined once, as docs/equivalence.md words it. `Program` says what a function does and what the
/// outside sees of that, and this file has the rules that concern a function as a whole. `lockstep/` and `whole/` are
/// two ways to compare two `Program`s.
namespace whittle::verify {

using term::Bits;
using term::Term;

/// A function with its contract, which says what its calls do.
struct Subject {
  const ir::Function& function;
  const analysis::Contract& contract;
};

enum class MemoryRule : uint8_t {
  Strict,  ///< Every access may be to a device: it keeps its address, width and order, and a load may give anything.
  Plain,
};

inline MemoryRule memory_rule_of(const analysis::Contract& contract) {
  return contract.has_plain_memory ? MemoryRule::Plain : MemoryRule::Strict;
}

/// How a function leaves. A return is a jump.
enum class Exit : uint8_t { Jump, Trap, Leave, OffTheEnd };

/// Properties of a function over all its runs. A replacement may have each only if the original does.
struct Footprint {
  /// The stack pointer's values, as bytes of stack in use. Negative ones lie in the caller's frame.
  std::set<int64_t> depths{0};
  std::set<int64_t> save_area;  ///< The bytes that it touches where the processor may spill a window, by depth.
  isa::RegSet written;
  bool has_variable_depth = false;
  bool has_misaligned_slot = false;
  bool uses_red_zone = false;       ///< Whether it touches the stack beyond the stack pointer.
  bool indexes_relocation = false;  ///< Whether it adds part of a symbol, such as `%lo(x)`, to anything but the rest.
};

struct Objection {
  std::string what;        ///< Such as "adds a misaligned access".
  bool is_certain = true;  ///< False if it only may be wrong.
};

/// The reasons why the replacement's footprint is not allowed, given the original's. Empty if it is.
std::vector<Objection> objections_to(const Footprint& replacement, const Footprint& original,
                                     const analysis::Contract& contract);

/// Whether a term is small, and made of nothing but symbols and numbers.
bool is_link_time(const Term& term, int depth = 12);

/// Whether a variable stands for an unpredictable value.
inline bool is_unpredictable(const Term& variable) { return variable.is_undefined(); }

/// Whether it stands for an instruction's unpredictable result, rather than for uninitialized stack.
inline bool is_undefined_result(const Term& variable) { return variable.is(term::VariableKind::UndefinedResult); }

/// The bits of `value` that differ between setting all unpredictable variables to zero and to all ones. This may miss
/// some undefined bits, which is safe: the replacement must then match them.
Term undefined_bits(const Term& value, bool (*is_loose)(const Term& variable) = is_unpredictable);

/// Whether an interrupt may abandon an instruction half way, so that its accesses are made again.
bool is_restartable(const isa::Instruction& instruction);

/// A key that is equal for two barriers only if they match.
std::string barrier_identity(const isa::Instruction& barrier);

}  // namespace whittle::verify

#pragma once

#include <optional>
#include <vector>

#include "lanes/program.hpp"
#include "sim/cost.hpp"

namespace whittle::search {

using lanes::Row;
using lanes::Word;
using term::Bits;
using term::Term;

/// What a value is: the register file that can hold it. A flag or an accumulator is a kind of its own.
using Kind = isa::Reg;

inline constexpr size_t kMaxInputs = 4;

/// A way to work backwards through an operation: from one of its results to the value at some of its inputs.
struct Pattern {
  size_t output = 0;
  unsigned unknown = 0;  ///< A bit for each input that takes the unknown value.
  Kind kind = 0;         ///< Of the unknown.
  bool is_one_to_one = false;
  /// From the known inputs, the parameters and the result, to `term::Inverse`'s impossible, value and mask.
  lanes::Program program;
};

/// A way to find an operation's immediate, where it has one that is too wide to try every value of.
struct ImmediateSolver {
  bool is_one_to_one = false;
  /// From the inputs and a demand on the result, to impossible, value and mask of the parameter.
  lanes::Program program;
  /// The same for a result of which every bit is demanded.
  lanes::Program exact;
  /// The immediate, in terms of a demand on the parameter.
  Term immediate;
  std::array<Term, 2> demand;
};

/// An instruction form as a function from values to values, with no registers assigned.
struct Operation {
  struct Place {
    size_t port;  ///< Among the ports of the form's meaning.
    Kind kind;
  };

  const isa::Form* form = nullptr;
  std::vector<Place> inputs;
  std::vector<Place> outputs;      ///< Registers that it only leaves unpredictable are not among them.
  std::vector<size_t> immediates;  ///< The operands that are numbers, and written.
  /// The largest parts of its behaviour that depend on immediates alone. They are worked out once for each variant.
  std::vector<Term> parameters;
  lanes::Program forward;  ///< From the inputs and the parameters to the outputs.
  std::vector<Pattern> patterns;
  std::optional<ImmediateSolver> solver;
  bool is_commutative = false;  ///< In its first two inputs.
  unsigned least_cost = 1;      ///< By the goal, over all operands.
  unsigned most_cost = 1;
};

/// An operation with its immediates chosen.
struct Variant {
  const Operation* operation = nullptr;
  std::vector<isa::Argument> arguments;  ///< One per operand of the form. Those for registers are placeholders.
  std::vector<Word> parameters;
};

/// The operation for a form, if the form computes values and does nothing else.
std::optional<Operation> operation_of(const isa::Form& form, const sim::Model& model, sim::Goal goal);

/// The variant with these values for the `immediates`, if they can be encoded.
std::optional<Variant> variant_of(const Operation& operation, std::span<const Bits> values);

}  // namespace whittle::search

#pragma once

#include <absl/container/inlined_vector.h>

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "isa/instruction.hpp"
#include "isa/isa.hpp"
#include "lanes/program.hpp"
#include "sim/cost.hpp"
#include "support/memo.hpp"

namespace whittle::search {

using term::Bits;
using term::Term;
/// A word of the machine, or a narrower value. Bits above its width are zero.
using Word = Bits;

/// What a value is: the register file that can hold it. An accumulator is a kind of its own, and so are all the flags
/// together, packed into one value in the order of their registers.
using Kind = isa::Reg;
/// The kind of a test's outcome.
inline constexpr Kind kTruth = UINT8_MAX;
inline constexpr Kind kFlags = UINT8_MAX - 1;

/// A load or store of the original code, which a candidate must make too. The original address and data are extra
/// inputs, each of a kind of its own that no instruction produces.
///
/// A load gives the original data if its address matches, and a poison value otherwise. A store is searched as a value,
/// its `store_check`, that is 0 exactly when its address and data match the original store's.
struct Access {
  static constexpr size_t kMost = 4;

  size_t number = 0;
  bool is_store = false;
  unsigned bytes = 0;
  bool may_narrow = false;  ///< Whether a load may take only some of the bytes.

  Kind address() const { return static_cast<Kind>(isa::kMaxRegisters + (3 * number)); }
  Kind data() const { return static_cast<Kind>(address() + 1); }
  Kind store_check() const { return static_cast<Kind>(address() + 2); }
  auto operator<=>(const Access&) const = default;
};
/// Whether values of this kind are held in registers.
inline bool is_held(Kind kind) { return kind < isa::kMaxRegisters || kind == kFlags; }

inline constexpr size_t kMaxInputs = 5;

using Kinds = absl::InlinedVector<Kind, 4>;

/// A way to work backwards through an operation: from one of its results to the value at some of its inputs.
///
/// A *joint* pattern has several unknown values, which are outputs of one step: say a sum and the carry out of it. It
/// gives the bits that the first must have, whatever the others are.
struct Pattern {
  size_t output = 0;
  unsigned unknown = 0;                     ///< A bit for each input that takes an unknown value.
  std::array<uint8_t, kMaxInputs> which{};  ///< For each of those inputs, which unknown value it takes.
  Kinds kinds;                              ///< For each unknown value.
  Word every_bit = 0;                       ///< A mask of all bits of the first.
  bool is_one_to_one = false;
  /// From the known inputs, the parameters, the result and its demanded bits, to `term::Inverse`'s impossible, value
  /// and mask.
  lanes::Program program;

  bool is_joint() const { return kinds.size() > 1; }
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
class Operation {
 public:
  /// One form can serve in several ways.
  enum class Role : uint8_t {
    Compute,    ///< It gives the registers that it writes, but no flags.
    SetFlags,   ///< It gives those and the flags, and is of use only if they are read.
    Predicate,  ///< It is no instruction, and gives whether the form's predicate holds.
    Branch,     ///< It gives whether the one instruction that it guards would run.
  };
  struct Place {
    int operand = -1;  ///< If negative, it is implicit: the only register of its kind, or the flags.
    Kind kind = 0;
    Term term;  ///< An input's variable; or an output, over the inputs and `parameter_variables`.
  };

  const isa::Form* form = nullptr;
  Role role = Role::Compute;
  std::optional<Access> access;
  std::vector<Place> inputs;
  std::vector<Place> outputs;      ///< Registers that it only leaves unpredictable are not among them.
  std::vector<size_t> immediates;  ///< The indices of the numeric operands in its assembly syntax.
  /// The largest parts of its behaviour that depend on immediates alone. They are worked out once for each variant.
  std::vector<Term> parameters;
  std::vector<Term> parameter_variables;
  lanes::Program forward;       ///< From the inputs and the parameters to the outputs.
  bool is_commutative = false;  ///< In its first two inputs.
  unsigned least_cost = 1;      ///< By the goal, over all operands.
  unsigned most_cost = 1;
  bool costs_bytes = false;  ///< Whether the goal is size.
  /// The short encodings of its form, and of the twin that sets flags.
  std::vector<const isa::Shorthand*> short_forms;

  unsigned lane_bits() const { return lanes::lane_bits_for(form->isa->word); }
  bool is_test() const { return role == Role::Predicate || role == Role::Branch; }
  /// Whether it is useless unless it gives a target: no ordinary step reads a store check or a test's outcome.
  bool must_give_target() const { return is_test() || (access && access->is_store); }
  bool involves(Kind kind) const;
  // These are worked out on first use, since most searches never need those of most operations.
  const std::vector<Pattern>& patterns(bool is_all_demanded = true) const;
  /// Those whose unknowns are of these kinds, which are in ascending order.
  const std::vector<Pattern>& joint_patterns(const Kinds& kinds, bool is_all_demanded) const;
  /// Null if it has no immediate that can be solved for.
  const ImmediateSolver* solver() const;

 private:
  struct Inverses {
    std::array<std::once_flag, 3> once;
    std::array<std::vector<Pattern>, 2> patterns;
    Memo<std::pair<Kinds, bool>, std::vector<Pattern>> joint_patterns;
    std::optional<ImmediateSolver> solver;
  };
  std::unique_ptr<Inverses> inverses_ = std::make_unique<Inverses>();
};

/// An operation with its immediates chosen.
struct Variant {
  const Operation* operation = nullptr;
  isa::Arguments arguments;  ///< One per operand of the form. Those for registers are placeholders.
  std::vector<Word> parameters;
  unsigned least_cost = 0;  ///< The operation's, or more if no short form can hold these immediates.
};

/// The operation for a form in a role, or nothing if the form does not suit the role or has other effects.
std::optional<Operation> operation_of(const isa::Form& form, Operation::Role role, const sim::Model& model,
                                      sim::Goal goal, std::optional<Access> access = std::nullopt);
/// The variant with these values for the `immediates`, if they can be encoded.
std::optional<Variant> variant_of(const Operation& operation, std::span<const Bits> values);

}  // namespace whittle::search

#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "verify/definition.hpp"

namespace whittle::verify {

/// Something that holds a value: a register, by its number; after those the temporaries; and then the frame's cells.
using Place = uint32_t;

/// Values that are carried between the micro-ops of an instruction, or from a jump to the end of its delay slot.
enum class Temporary : uint8_t {
  Jumps,
  Target,
  State,
  Test,      ///< A predicate, or whether an event happens.
  Code,      ///< Of an event.
  Rotation,  ///< How far the register window has moved.
  Origin,    ///< The stack pointer on entry.
  Loaded,    ///< One for each access.
};
inline constexpr Place kMostAccesses = 32;

inline Place place_of(const isa::Isa& isa, Temporary temporary) {
  return static_cast<Place>(isa.registers.size()) + static_cast<Place>(temporary);
}

/// A small term as a function of numbered inputs. Instructions that differ only in their registers share it.
struct Formula {
  struct Node {
    Term term;
    std::array<uint16_t, 3> operands{};
    int input = -1;
  };
  std::vector<Node> nodes;       ///< Each after its operands.
  std::vector<unsigned> widths;  ///< Of the inputs.
  std::vector<Bits> needs;       ///< The bits of each input that the whole result depends on.

  /// The bits of each input that the bits `mask` of the result depend on.
  absl::InlinedVector<Bits, 4> demands(Bits mask) const;
};

struct Expression {
  /// Pseudo-places for the instruction's address and for an undefined value.
  static constexpr Place kAddress = ~Place{0};
  static constexpr Place kUndefined = kAddress - 1;

  const Formula* formula = nullptr;
  absl::InlinedVector<Place, 4> inputs;

  const Term& generic() const { return formula->nodes.back().term; }
};

/// Writes that happen at once.
struct Assignments {
  std::vector<std::pair<Place, Expression>> writes;
  std::optional<Expression> fault;
};

/// An instruction in terms of places.
struct Compiled {
  struct Access {
    bool is_store = false;
    unsigned bytes = 0;
    Expression guard;
    Expression requested;               ///< Its address, before the machine rounds that.
    std::optional<Expression> rounded;  ///< The same after, if the machine does.
    std::optional<Expression> stored;
    /// For a push, the new stack pointer. No interrupt comes between its stores and its move of that.
    std::optional<Expression> pushed_to;
    Place loaded = 0;
    bool is_restartable = false;  ///< Whether an interrupt may cause it to be made twice.
  };
  isa::Effect effect;
  Assignments test;   ///< Of its predicate.
  Assignments event;  ///< Of the condition and the code of its event.
  std::vector<Access> accesses;
  Assignments results;
  /// Its result or its address, if that adds part of a symbol to a register, and the linker relies on how.
  std::optional<Expression> relocated;
};

/// Compiles instructions and evaluates their formulas. It remembers both, since one candidate is much like the last.
class SemanticsCache {
 public:
  explicit SemanticsCache(const isa::Abi& abi) : abi_(abi) {}

  /// It stays valid as long as this does.
  const Compiled& compile(const isa::Instruction& instruction, const ir::Function& function);
  Term evaluate(const Formula& formula, std::span<const Term* const> inputs);

 private:
  struct Entry {
    isa::Instruction instruction;
    std::shared_ptr<const ir::Literals> literals;
    std::unique_ptr<Compiled> compiled;
  };
  struct Evaluation {
    const Formula* formula = nullptr;
    absl::InlinedVector<Term, 2> inputs;
    Term result;
  };

  Compiled translate(const isa::Instruction& instruction, const ir::Function& function);
  void add_rotation(Compiled& made, const isa::Isa& isa);
  Expression express(const Term& term, const isa::Effect& effect, const isa::Isa& isa);
  const Formula& formula_of(const Term& generic, std::span<const Term> inputs);

  const isa::Abi& abi_;
  absl::flat_hash_map<uint64_t, std::vector<Entry>> compiled_;
  absl::node_hash_map<Term, Formula> formulas_;
  absl::flat_hash_map<uint64_t, Evaluation> evaluations_;
};

}  // namespace whittle::verify

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "isa/target.hpp"

namespace whittle::data {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// How far before an object the base of an index is expected to lie: `table[c - 'a']` has the base `table - 97`.
inline constexpr term::Bits kLargestBias = 256;

/// A dataflow analysis that follows a function's constants and symbols through its registers, to find their uses.
///
/// The *origin* of a value is the instruction that introduces it: one that computes it without reading a register, has
/// a symbol as an operand, or loads it as a literal.
class Tracker {
 public:
  struct Step {
    isa::Effect effect;  ///< When its predicate holds.
    bool is_predicated = false;
    bool is_call = false;
    bool is_origin = true;          ///< Whether the constants and the symbols in it are to be followed.
    bool may_leave = false;         ///< Whether it may jump out of the function.
    std::vector<size_t> targets{};  ///< The instructions that it may jump to.
  };

  /// A value derived from one origin.
  struct Track {
    term::Term value;          ///< With the constants that have been added to it.
    bool is_indexed = false;   ///< Whether more has been added to it, by an amount that is not known.
    bool is_computed = false;  ///< Whether it has gone through an operation other than a sum, such as a product.
    bool is_stale = false;     ///< Whether a callee has most likely overwritten it.

    bool operator==(const Track&) const = default;
  };

  struct Use {
    enum class Kind : uint8_t {
      Access,   ///< As the address of a load or a store.
      Escape,   ///< It is compared, stored, passed on or returned.
      Spill,    ///< It is stored in the frame, from where it may come back for any use.
      Operand,  ///< Of an operation other than a sum or a comparison.
      Jump,     ///< As the target of a jump.
      Table,    ///< As the address from which the target of a jump, or a part of it, has been loaded.
    };
    Kind kind;
    size_t step;
    size_t origin;
    Track track;
    unsigned bytes = 0;  ///< Of an access.
  };

  /// The origin of the registers in `entry`.
  static constexpr size_t kEntry = SIZE_MAX;
  /// Gives what a load from an address reads, if that is a literal.
  using Literals = std::function<std::optional<term::Term>(const term::Term& address, unsigned bytes)>;

  /// `entry` gives the registers that hold known values on entry, such as a global pointer.
  Tracker(const isa::Target& target, std::span<const Step> steps, const std::map<isa::Reg, term::Term>& entry,
          Literals literals);

  const std::vector<Use>& uses() const { return uses_; }
  /// The values that a register may hold before an instruction, by origin.
  std::map<size_t, Track> tracks(size_t step, isa::Reg reg) const;
  /// What a register holds there on every path, or null.
  term::Term known(size_t step, isa::Reg reg) const;
  /// For each instruction that loads a literal: the word and its address.
  const std::map<size_t, std::pair<term::Term, term::Term>>& literals() const { return loaded_literals_; }
  /// The jumps whose target may be the result of arithmetic, rather than a word that has been loaded or passed in.
  const std::set<size_t>& computed_jumps() const { return computed_jumps_; }

 private:
  /// What a register may hold.
  struct Held {
    term::Term known{};
    std::map<size_t, Track> tracks{};
    std::map<size_t, Track> tables{};  ///< The addresses that it has been loaded from by an index.
    bool is_in_frame = false;          ///< Whether it may be made from the stack pointer.
    bool is_arithmetic = false;

    bool operator==(const Held&) const = default;
    void join(const Held& other);
  };
  /// Indexed by register. Entries are shared, since an instruction changes few of them. Null means that nothing is
  /// known.
  using State = std::vector<std::shared_ptr<const Held>>;

  void arrive(size_t index, const State& state);
  void visit(size_t index);
  void transfer(size_t jump, size_t next, State state);
  State run(size_t index, const State& before);
  void hand_over(size_t index, const State& state, const isa::RegSet& registers);
  Held follow(size_t index, const term::Term& value, const State& state);
  Held follow_sum(size_t index, const term::Term& value, const State& state);
  Held follow_operation(size_t index, const term::Term& value, const State& state);
  Held follow_load(size_t index, const isa::Access& load, const State& state);
  void note(Use::Kind kind, size_t index, const std::map<size_t, Track>& tracks, unsigned bytes = 0);

  const isa::Isa& isa_;
  const isa::Abi& abi_;
  std::span<const Step> steps_;
  Literals literals_;
  std::vector<State> before_;  ///< Empty for an instruction that has not been reached.
  std::set<size_t> pending_;
  bool is_settled_ = false;  ///< Uses are recorded only after the fixed point is reached.
  std::vector<Use> uses_;
  std::map<size_t, std::pair<term::Term, term::Term>> loaded_literals_;
  std::set<size_t> computed_jumps_;
};

}  // namespace whittle::data

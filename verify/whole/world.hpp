#pragma once

#include <map>
#include <set>

#include "verify/whole/behaviour.hpp"

namespace whittle::verify {

/// The machine on the paths that reach one point of a function.
struct State {
  Term guard;                     ///< When control is here.
  std::vector<Term> values;       ///< By `Place`. A temporary may be null.
  std::map<int64_t, Term> frame;  ///< The bytes that it has written, by offset from the stack pointer on entry.
  Term accesses;                  ///< How many accesses, and calls, it has made.
  Term calls;
  int64_t depth = 0;  ///< The bytes of stack in use.
  bool has_shrunk = false;
};

/// A function's environment: its frame, the rest of memory, and the record of what can be observed.
class World {
 public:
  World(const Program& program, const Setting& setting);

  State initial_state() const;
  /// Joins `other`, which has the same depth and a guard that excludes that of `state`, into `state`.
  void merge(State& state, const State& other);
  Term unpredictable(unsigned width);

  /// Carries out an access whose terms are over the initial state, and returns what a load reads.
  Term access(State& state, const isa::Access& access, bool may_restart);
  /// To be called when the stack pointer may have moved.
  void follow_stack(State& state, const Term& pointer);

  void observe(const Observable& what, const Term& guard, const Term& value, const Term& when);
  /// Calls `visit` with each number that `counter` may hold, counted from one, and with when it does.
  template <typename Visit>
  static void each_count(const State& state, const Term& counter, Visit visit) {
    for (Bits count = counter.facts().min; count <= counter.facts().max; ++count)
      visit(count + 1, state.guard & term::eq(counter, count));
  }
  /// Shows memory to the outside. Of the frame, it sees all that is in use if `whole_frame`, and else what may be a
  /// callee's arguments.
  void show_memory(const State& state, const Moment& moment, const Term& guard, bool whole_frame);
  /// Records that `value` escapes to other code.
  void leak(const Term& value) { leaked_.push_back(value); }
  /// Lets a callee change whatever it may, and counts the call.
  void yield_to_callee(State& state, bool whole_frame);
  /// Drops what the function has kept in its home area, as a return does.
  void give_up_home_area(State& state) const;
  /// Puts the setting's slots into the frame, as they are.
  void open_slots(State& state) const;

  /// Whether a byte of the frame is part of a save that nobody else reads or writes.
  bool holds_saved_register(int64_t offset, const Term& byte) const;
  /// The state without those bytes of its frame that outlast a callee.
  State without_saves(State state) const;
  /// Throws `Unsupported` if the time is up.
  void check_deadline() const;

  Behaviour& behaviour() { return behaviour_; }
  Behaviour finish();

 private:
  /// A store, or a call that may have changed all of memory.
  struct Change {
    Term guard;
    Term address;  ///< Null for a call.
    Term value;    ///< A byte, or the number of calls made.
  };
  struct ShownByte {
    Observable what;
    bool is_saved_register;
  };

  std::optional<int64_t> offset_of(const Term& address) const;
  /// The stack depth at which the byte at `offset` is allocated. It is zero or negative in the caller's frame.
  int64_t depth_at(int64_t offset) const { return analysis_.depth_at(offset); }
  Term frame_byte(const State& state, int64_t offset) const;

  Term access_frame(State& state, const isa::Access& access, int64_t offset);
  Term access_memory(State& state, const isa::Access& access, bool may_restart);
  Term read_byte(const Term& address) const;
  Term byte_of(const Term& value, unsigned index) const;
  Term join(const std::vector<Term>& bytes) const;

  const Program& program_;
  const analysis::Contract& contract_;
  const isa::Isa& isa_;
  const isa::Abi& abi_;
  const Setting& setting_;
  const analysis::StackAnalysis& analysis_;
  Term stack_;  ///< The stack pointer on entry.
  Behaviour behaviour_;
  std::vector<Change> changes_;
  std::vector<Term> leaked_;
  std::vector<Term> addresses_;
  std::vector<ShownByte> shown_;
  std::set<int64_t> loaded_;
  int undefined_count_ = 0;
};

}  // namespace whittle::verify

#pragma once

#include "isa/emulator.hpp"
#include "isa/stepper.hpp"
#include "isa/target.hpp"
#include "term/random.hpp"

namespace whittle::test {

/// One instruction in a memory of its own, in which an illegal instruction waits wherever the spec says that it goes.
struct Trial {
  isa::Instruction instruction;
  Bits address = 0;
  State start;
  /// How the spec says that it ends, with undefined values all zeros and all ones.
  std::array<State, 2> ends;
  bool stops = false;
  bool calls_system = false;
};

class TrialMaker {
 public:
  TrialMaker(const isa::Target& target, uint64_t seed);

  /// A trial of `form` in the next free memory. With a predicate, `runs` says whether that holds.
  Trial make(const isa::Form& form, bool runs);

 private:
  bool place(const isa::Form& form, Trial& trial);
  void fill_registers(const isa::Effect& effect, Trial& trial);
  void fill_doubles(Bits last, Trial& trial);
  Bits float_value(unsigned width, Bits other);
  void aim(const term::Term& address, const isa::Effect& effect, Trial& trial);
  bool is_sound(const isa::Effect& effect, const Trial& trial) const;
  Bits lead_in(Trial& trial) const;
  bool can_land(const State& end, Bits first, Bits next) const;
  void refuse_call(State& end, Bits junk) const;
  bool finish(const isa::Effect& effect, Trial& trial);
  void put(std::string_view line, Bits address, State& state) const;

  const isa::Target& target_;
  const isa::Isa& isa_;
  term::Random random_;
  Bits next_slot_ = kFirstSlot;
  /// Whether the machine drops the low bits of a misaligned address, which QEMU does not.
  bool needs_alignment_;
};

/// Whether an operand is a register for floats.
bool has_floats(const isa::Form& form);

}  // namespace whittle::test

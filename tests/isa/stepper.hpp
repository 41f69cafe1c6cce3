#pragma once

#include "isa/instruction.hpp"
#include "support/extent.hpp"

/// What the spec says that one instruction does to a state. It uses neither the simulator nor the prover.
namespace whittle::test {

using term::Bits;

/// The value of an optional that must have one.
template <typename Value>
Value must(std::optional<Value> given) {
  if (!given) throw std::logic_error("an instruction cannot be made, encoded or decoded");
  return std::move(*given);
}

struct State {
  Bits address = 0;   ///< Of the next instruction.
  unsigned mode = 0;  ///< The number of the instruction set's state.
  std::vector<Bits> registers;
  Bits base = 0;  ///< The address of `memory`.
  std::string memory;

  bool holds(Bits at, Bits bytes) const { return lies_within(at - base, bytes, memory.size()); }
  Bits load(Bits at, unsigned bytes, bool big_endian) const;
  void store(Bits at, unsigned bytes, Bits value, bool big_endian);
};

/// Works out the terms of an effect in a state. Whatever is undefined, or loaded from outside the memory, is `junk`.
class Valuation {
 public:
  Valuation(const isa::Instruction& instruction, const isa::Effect& effect, const State& state, Bits junk = 0)
      : isa_(*instruction.form->isa), effect_(effect), state_(state), junk_(junk) {}

  Bits operator()(const term::Term& term) const;
  /// The access that loads this variable, if one does.
  const isa::Access* source_of(const term::Term& variable) const;
  /// Whether the instruction faults, or leaves the program.
  bool stops() const;

 private:
  const isa::Isa& isa_;
  const isa::Effect& effect_;
  const State& state_;
  Bits junk_;
};

/// The state after an instruction that does not stop. A delay slot is passed over, and no window moves.
State step(const isa::Instruction& instruction, const isa::Effect& effect, const State& before, Bits junk = 0);

}  // namespace whittle::test

#include "isa/stepper.hpp"

#include "term/walk.hpp"

namespace whittle::test {

using term::Term;

Bits State::load(Bits at, unsigned bytes, bool big_endian) const {
  Bits value = 0;
  for (unsigned i = 0; i < bytes; ++i)
    value = value << 8 | static_cast<uint8_t>(memory.at(at - base + (big_endian ? i : bytes - 1 - i)));
  return value;
}

void State::store(Bits at, unsigned bytes, Bits value, bool big_endian) {
  for (unsigned i = 0; i < bytes; ++i)
    memory.at(at - base + (big_endian ? bytes - 1 - i : i)) = static_cast<char>(value >> (8 * i));
}

Bits Valuation::operator()(const Term& term) const {
  return term::evaluate(term, [&](const Term& input) {
    if (const std::optional<isa::Reg> reg = isa_.register_of(input)) return state_.registers[*reg];
    if (const isa::Access* load = source_of(input)) {
      const Bits at = (*this)(load->address);
      if (state_.holds(at, load->bytes())) return state_.load(at, load->bytes(), isa_.big_endian);
    }
    return input == isa_.pc || input == isa_.nearby ? state_.address : junk_;
  });
}

const isa::Access* Valuation::source_of(const Term& variable) const {
  for (const isa::Access& access : effect_.accesses) {
    if (!access.is_store && access.value == variable) return &access;
  }
  return nullptr;
}

bool Valuation::stops() const {
  return (*this)(effect_.fault) != 0 || (effect_.event != isa::Event::Barrier && (*this)(effect_.raises) != 0);
}

State step(const isa::Instruction& instruction, const isa::Effect& effect, const State& before, Bits junk) {
  const Valuation value(instruction, effect, before, junk);
  State after = before;
  for (const auto& [reg, written] : effect.writes) after.registers[reg] = value(written);
  for (const isa::Access& access : effect.accesses) {
    if (access.is_store && value(access.guard) != 0)
      after.store(value(access.address), access.bytes(), value(access.value), instruction.form->isa->big_endian);
  }
  after.address += Bits{instruction.bytes()} * (effect.has_slot ? 2 : 1);
  if (value(effect.jumps) != 0) {
    after.address = value(effect.target);
    if (effect.state) after.mode = static_cast<unsigned>(value(effect.state));
  }
  return after;
}

}  // namespace whittle::test

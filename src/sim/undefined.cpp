// Propagation of undefined bits through the simulator.

#include "sim/undefined.hpp"

#include "isa/syntax.hpp"
#include "sim/machine.hpp"

namespace whittle::sim {

Bits undefined_bits(term::Operator how, const std::array<Bits, 3>& values, const std::array<Bits, 3>& undefined) {
  using enum term::Op;
  const auto [a, b, c] = values;
  const auto [in_a, in_b, in_c] = undefined;
  const Bits either = in_a | in_b;
  const Bits all = term::ones(how.width);
  if ((either | in_c) == 0) return 0;
  switch (how.op) {
    case Not: return in_a;
    case Xor: return either;
    case And: return either & (a | in_a) & (b | in_b);
    case Or: return either & (~a | in_a) & (~b | in_b);
    case Add:
    case Sub:
    case Mul: return (either | -either) & all;  // Carries only go up.
    case Shl:
    case LShr:
    case AShr:
    case Rotr: return in_b == 0 ? term::compute(how, in_a, b, 0) : all;
    case Concat:
    case Extract:
    case ZExt:
    case SExt: return term::compute(how, in_a, in_b, 0);
    case Eq: return ((a ^ b) & ~either) == 0 ? 1 : 0;
    case Ult: return (a | in_a) < (b & ~in_b) || (a & ~in_a) >= (b | in_b) ? 0 : 1;
    case Ite: return in_a == 0 ? term::compute(how, a, in_b, in_c) : in_b | in_c | (b ^ c);
    default: return all;
  }
}

Bits Machine::get_defined(Reg reg, std::string_view use) const {
  if (undefined_registers_[reg]) throw UndefinedValue(use, undefined_[reg]);
  return get(reg);
}

void Machine::set_undefined(Reg reg, const Undefined& value) {
  undefined_registers_[reg] = value.bits != 0;
  undefined_[reg] = value;
}

void Machine::spread_undefined(size_t first, size_t last) {
  for (const term::Tape::Step& step : tape_.steps(first, last)) {
    std::array<Bits, 3> values{};
    std::array<Bits, 3> bits{};
    for (size_t i = 0; i < step.arity; ++i) {
      values[i] = tape_[step.args[i]];
      bits[i] = shadow_[step.args[i]];
    }
    shadow_[step.result] = undefined_bits(step.how, values, bits);
  }
}

std::string Machine::place_of(const Compiled& step) const {
  const Location& where = step.placed->where;
  return located(where.file.empty() ? Location{.file = fmt::format("{:#x}", step.pointer & ~state_mask_)} : where,
                 fmt::format("'{}'", isa::print(step.placed->written)));
}

const std::string* Machine::follow_undefined(const Compiled& step) {
  shadow_.resize(tape_.slot_count());
  const std::string* cause = nullptr;
  for (const Reg reg : step.read_list) {
    shadow_[slots_[reg]] = undefined(reg).bits;
    if (undefined_registers_[reg]) cause = undefined_[reg].cause;
  }
  for (const auto& [slot, bits] : step.undefined) shadow_[slot] = bits;
  spread_undefined(step.first, step.middle);
  for (const Transfer& load : step.transfers) {
    if (load.is_store) continue;
    const Undefined loaded = tape_[load.guard] == 0 ? Undefined() : memory_.undefined(tape_[load.address], load.bytes);
    shadow_[load.value] = loaded.bits;
    if (loaded.bits != 0) cause = loaded.cause;
  }
  spread_undefined(step.middle, step.last);
  if (cause == nullptr || step.lacks_symbol) cause = &step.cause;

  const auto require = [&](bool is_defined, std::string_view what) {
    if (!is_defined) throw UndefinedValue(fmt::format("{}: {}", place_of(step), what), {.cause = cause});
  };
  for (const Transfer& access : step.transfers) {
    require(shadow_[access.guard] == 0, "whether it runs");
    require(tape_[access.guard] == 0 || (shadow_[access.address] == 0 && !step.lacks_symbol), "its address");
  }
  require(shadow_[step.jumps] == 0, "whether it jumps");
  // The run ends in good order at a call to a symbol that no input defines.
  if (tape_[step.jumps] != 0 && program_.is_undefined(tape_[step.target])) return cause;
  require(tape_[step.jumps] == 0 || shadow_[step.target] == 0, "its target");
  require(shadow_[step.stops] == 0, "whether it traps");
  require(shadow_[step.rotation] == 0, "its move of the register window");
  for (const Slot figure : step.figures) require(shadow_[figure] == 0, "its timing");
  return cause;
}

void Machine::keep_undefined(const Compiled& step, const std::string* cause) {
  for (const Compiled::Result& result : step.results) {
    const Bits bits = step.lacks_symbol ? term::ones(isa_.registers[result.reg].value.width()) : shadow_[result.value];
    set_undefined(result.reg, {.bits = bits, .cause = result.is_own_cause ? &step.cause : cause});
  }
  if (isa_.hardware_loop) {
    for (const Reg reg : {isa_.hardware_loop->count, isa_.hardware_loop->end}) {
      if (step.written[reg] && step.event == isa::Event::None) get_defined(reg, place_of(step) + ": its loop");
    }
  }
}

}  // namespace whittle::sim

#include "asm/write/saved_registers.hpp"

#include "analysis/stack.hpp"

namespace whittle::assembly {

std::map<Reg, int64_t> Frame::saves() const {
  std::map<Reg, int64_t> found;
  for (const auto& [offset, reg] : slots) {
    const auto [known, is_new] = found.emplace(reg, offset);
    if (std::abs(offset) < std::abs(known->second)) known->second = offset;
  }
  return found;
}

std::vector<Frame> frames_of(const Function& function, const analysis::Cfg& cfg, const isa::Target& target) {
  const RegSet saved = RegSet(target.abi.saved).set(target.abi.link);
  std::vector<Frame> frames(function.insns.size());
  const auto note = [&](size_t node, const analysis::StackAnalysis::State& state) {
    Frame& frame = frames[node] = {.is_reached = true};
    for (size_t reg = 0; reg < state.registers.size(); ++reg) {
      const auto [kind, value] = state.registers[reg];
      if (kind == analysis::StackValue::Kind::Address) frame.pointers[reg] = term::as_signed(value, function.isa->word);
      if (kind == analysis::StackValue::Kind::Entry && saved[value]) frame.holders[reg] = static_cast<Reg>(value);
    }
    for (const analysis::StackAnalysis::Save& save : state.saves) frame.slots[save.offset] = save.reg;
  };
  const analysis::StackAnalysis stack(function, cfg, analysis::Contract::of_abi(target), note);
  return frames;
}

}  // namespace whittle::assembly

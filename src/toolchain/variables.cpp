#include "toolchain/variables.hpp"

namespace whittle::toolchain {
namespace {

/// The callee-saved registers that a function uses before it has saved them.
isa::RegSet used_unsaved(const code::Function& function, const isa::Abi& abi) {
  isa::RegSet unseen = abi.saved;
  isa::RegSet unsaved;
  // A register that cannot be pushed is first copied to one that can.
  std::map<isa::Reg, isa::Reg> copies;
  for (const code::Step& step : function.steps) {
    const isa::Effect& effect = *step.effect;
    if (step.is_opaque()) continue;
    if (effect.touches_memory() && effect.accesses[0].is_store && effect.reads[abi.stack_pointer]) {
      unseen &= ~effect.reads;
      for (const auto& [copy, original] : copies) {
        if (effect.reads[copy] && effect.written[abi.stack_pointer]) unsaved.reset(original);
      }
    }
    for (const auto& [reg, value] : effect.writes) {
      copies.erase(reg);
      if (const auto original = function.isa->register_of(value); original && unseen[*original])
        copies[reg] = *original;
    }
    unsaved |= unseen & (effect.reads | effect.written);
    unseen &= ~unsaved;
  }
  return unsaved;
}

}  // namespace

isa::RegSet likely_register_variables(const code::Module& module) {
  const isa::Abi& abi = module.target.abi;
  isa::RegSet homes;
  for (const code::Function& function : module.functions) {
    isa::RegSet links;
    for (const code::Step& step : function.steps) {
      if (const std::optional<isa::Reg> link = step.link()) links.set(*link);
    }
    // Without a call it makes no difference. A call with another link is to a routine that does the saving.
    if (links == isa::set_of({abi.link})) homes |= used_unsaved(function, abi);
  }
  return homes;
}

}  // namespace whittle::toolchain

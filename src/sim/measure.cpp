#include "sim/measure.hpp"

#include "sim/machine.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::sim {
namespace {

/// Whether a function has no loop, and needs no code but its own.
bool runs_alone(const ir::Function& function, const isa::Target& target) {
  const analysis::Cfg cfg(function, target);
  // The simulator cannot run an instruction that is not known, and the paths without it are no fair sample.
  const auto is_unknown = [](const ir::Instruction& insn) {
    return insn.instruction.form->is_invented && insn.bytes() > 0;
  };
  const auto leaves = [&](size_t index) {
    const analysis::Node& node = cfg[index];
    return node.transfer == analysis::Transfer::Call || node.transfer == analysis::Transfer::Exit ||
           node.next == function.insns.size();
  };
  return !cfg.has_loop() && std::ranges::none_of(function.insns, is_unknown) &&
         std::ranges::none_of(cfg.order(), leaves);
}

}  // namespace

std::optional<double> measure(const Model& model, const ir::Function& function, const analysis::Contract& contract) {
  constexpr int kRuns = 64;
  if (!runs_alone(function, model.target())) return std::nullopt;
  linker::Image image;
  try {
    image = linker::link(function);
  } catch (const InputError&) {
    return std::nullopt;  // By itself, it is not laid out as the assembler will lay it out.
  }
  Machine machine(model, image);
  term::Random random(0);
  term::Random floats(1);
  int returns = 0;
  int64_t cycles = 0;
  for (int run = 0; run < kRuns; ++run) {
    std::vector<Bits> arguments;
    for (const Reg reg : model.target().abi.arguments) {
      // Every other run has arguments that would do as pointers.
      const Bits value = random.edgy(contract.entry[reg].width()) & (run % 2 == 0 ? ~Bits{0} : ~Bits{7});
      arguments.push_back(term::evaluate(contract.entry[reg], [&](const Term&) { return value; }));
    }
    for (const Reg reg : model.target().abi.float_arguments)
      machine.set(reg, floats.next() | (run % 2 == 0 ? 0 : ~term::ones(32)));
    try {
      const Outcome outcome =
          machine.call(image.symbols.at(function.name), arguments, {.instructions = function.insns.size() + 1});
      if (outcome.stop == Stop::System || outcome.stop == Stop::Undefined) return std::nullopt;
      if (outcome.stop != Stop::Returned) continue;
      ++returns;
      cycles += outcome.cycles;
    } catch (const UndefinedValue&) {
      return std::nullopt;
    } catch (const InputError&) {
      continue;  // A stray pointer overwrote the return address, or the code.
    }
  }
  return returns == 0 ? std::nullopt : std::optional(static_cast<double>(cycles) / returns);
}

}  // namespace whittle::sim

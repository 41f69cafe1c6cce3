#include "sim/measure.hpp"

#include "sim/machine.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::sim {

std::optional<double> measure(const Model& model, const code::Function& function, const code::Contract& contract) {
  constexpr int kRuns = 64;
  const code::Flow flow(function, model.target());
  // The simulator cannot run an instruction that is not known, and the paths without it are no fair sample.
  const auto is_unknown = [](const code::Step& step) { return step.instruction.form->is_invented && step.bytes() > 0; };
  if (flow.has_loop() || std::ranges::any_of(function.steps, is_unknown)) return std::nullopt;
  for (const size_t index : flow.order()) {
    const code::Transfer transfer = flow[index].transfer;
    if (transfer == code::Transfer::Call || transfer == code::Transfer::Exit ||
        flow[index].next == function.steps.size())
      return std::nullopt;
  }
  code::Image image;
  try {
    image = code::link(function);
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
          machine.call(image.symbols.at(function.name), arguments, {.instructions = function.steps.size() + 1});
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

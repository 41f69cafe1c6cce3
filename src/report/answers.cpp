#include "report/answers.hpp"

#include <fmt/format.h>

#include "isa/syntax.hpp"
#include "report/table.hpp"
#include "sim/arguments.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

std::string register_line(const isa::Target& target, isa::Reg reg, term::Bits value) {
  const isa::Register& known = target.isa->registers[reg];
  const unsigned width = known.value.width();
  std::string number = std::to_string(term::as_signed(value, width));
  if (contains(target.abi.float_arguments, reg) || contains(target.abi.float_results, reg)) {
    // A single-precision float in a wider register is NaN-boxed: the upper bits are ones.
    const bool is_single = (value | term::ones(32)) == term::ones(width);
    number = is_single ? fmt::format("{}f", std::bit_cast<float>(static_cast<uint32_t>(value)))
                       : fmt::format("{}", std::bit_cast<double>(value));
  }
  return fmt::format("{} = {} ({:#x})\n", known.name, number, value);
}

/// The first two float results as one double, where that takes two registers.
std::string double_line(const isa::Target& target, const sim::Machine& machine, const isa::RegSet& shown) {
  const isa::Abi& abi = target.abi;
  const auto is_known = [&](isa::Reg reg) { return shown[reg] && machine.undefined(reg).bits == 0; };
  if (abi.float_span(64) != 2 || !std::ranges::all_of(std::span(abi.float_results).first(2), is_known)) return "";
  const term::Bits value = sim::result_of(machine, target, {.bits = 64, .is_float = true});
  return fmt::format("{} as a double = {} ({:#x})\n",
                     target.isa->names(isa::set_of({abi.float_results[0], abi.float_results[1]})),
                     std::bit_cast<double>(value), value);
}

/// The registers that may hold the arguments of a call, as its caller names them.
isa::RegSet arguments_of(const isa::Instruction& call, const isa::Target& target) {
  const isa::RegisterClass* const window = target.isa->window;
  const std::optional<isa::Reg> link = ir::Instruction(call, 0).link();
  if (window == nullptr || !link || !window->members[*link]) return target.abi.all_arguments();
  const auto distance = std::ranges::find(window->by_code, target.abi.link) - std::ranges::find(window->by_code, *link);
  return target.isa->rotated(target.abi.all_arguments(), static_cast<int>(distance));
}

std::string stop_text(const isa::Target& target, const sim::Machine& machine, const linker::Image& image,
                      const sim::Outcome& outcome) {
  if (outcome.stop == sim::Stop::Returned) return "";
  if (outcome.stop == sim::Stop::Exited)
    return fmt::format("exited with status {}\n", term::as_signed(outcome.code, target.isa->word));
  const isa::Instruction& last = outcome.last->written;
  std::string text = fmt::format("{} at '{}'", describe(outcome.stop), isa::print(last));
  if (outcome.stop == sim::Stop::Undefined)
    text +=
        fmt::format(": '{}' is not defined in any input", image.undefined.at(outcome.next & ~target.isa->state_mask()));
  if (outcome.stop == sim::Stop::System && last.form->mnemonic == target.system.mnemonic)
    text += fmt::format(": target {} lists no call {}", target.name, machine.get(target.system.number));
  const Location& where = outcome.last->where;
  return located(where.file.empty() ? Location{.file = fmt::format("{:#x}", outcome.address)} : where, text) + '\n';
}

}  // namespace

std::string verdict_text(const std::string& function, const verify::Answer& answer) {
  if (answer.verdict == verify::Verdict::Proved)
    return fmt::format("{}: proved equivalent, by {}\n", function, name_of(answer.method));
  if (answer.verdict == verify::Verdict::Unknown) return fmt::format("{}: unknown: {}\n", function, answer.reason);
  std::string text = fmt::format("{}: refuted\n", function);
  for (const auto& [name, value] : answer.counterexample.inputs)
    text += fmt::format("  input: {} = {:#x}\n", name, value);
  text += answer.counterexample.inputs.empty() ? "  input: all zero\n" : "";
  for (const auto& [what, original, replacement] : answer.counterexample.differences) {
    text += original.empty() ? fmt::format("  B {}\n", what)
                             : fmt::format("  {}: A gives {}, B gives {}\n", what, original, replacement);
  }
  return text;
}

std::string live_text(const analysis::Contract& contract) {
  const isa::RegSet usual = analysis::Contract::of_abi(*contract.target).at_return;
  const isa::RegSet others = contract.at_return & ~usual;
  return fmt::format("  live at a return: {}{}what the ABI preserves\n", contract.target->isa->names(others),
                     others.any() ? ", and " : "only ");
}

std::string trace_heading() { return fmt::format("{:>7}  {:8}  {}\n", "cycle", "address", "instruction"); }

std::string trace_line(const sim::Model& model, const sim::Passage& passage) {
  std::vector<std::string> notes;
  if (passage.wait_states > 0) notes.push_back(fmt::format("stalled {} for its fetch", passage.wait_states));
  if (passage.stall.cycles > 0)
    notes.push_back(fmt::format("stalled {} waiting for {}", passage.stall.cycles, model.name_of(passage.stall.cause)));
  if (passage.is_annulled) {
    notes.emplace_back("annulled");
  } else if (passage.issue > 1) {
    notes.push_back(
        fmt::format("stalls the next by {} ({})", passage.issue - 1, passage.placed->instruction.form->timing));
  }
  const std::string line = fmt::format("{:7}  {:08x}  {:30}{}", passage.start, passage.address,
                                       isa::print(passage.placed->written) + "  ", fmt::join(notes, "; "));
  return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
}

std::string outcome_text(const sim::Model& model, const sim::Machine& machine, const linker::Image& image,
                         const sim::Outcome& outcome, const isa::RegSet& results) {
  const isa::Target& target = model.target();
  std::string text = stop_text(target, machine, image, outcome);
  isa::RegSet shown = outcome.stop == sim::Stop::Exited ? isa::RegSet() : results;
  if (outcome.stop == sim::Stop::Undefined) shown = arguments_of(outcome.last->instruction, target);
  for (const isa::Reg reg : isa::members(shown)) {
    if (const sim::Undefined undefined = machine.undefined(reg); undefined.bits != 0) {
      if (outcome.stop != sim::Stop::Undefined)
        text += fmt::format("{} is not known: it depends on {}\n", target.isa->registers[reg].name, *undefined.cause);
    } else if (outcome.stop != sim::Stop::Undefined || machine.get(reg) != 0) {
      text += register_line(target, reg, machine.get(reg));
    }
  }
  text += double_line(target, machine, shown);
  text += fmt::format("{} instructions, {} cycles as modelled for {}", outcome.instructions, outcome.cycles,
                      model.target().core.name);
  if (outcome.stop == sim::Stop::Returned && outcome.result_wait > 0)
    text += fmt::format("; {} if the result is used at once", outcome.cycles + outcome.result_wait);
  if (outcome.slot_cycles > 0)
    text += fmt::format("\n{} of those cycles are spent in empty or annulled delay slots", outcome.slot_cycles);
  return text + '\n';
}

std::string veneers_text(const sim::VeneerTally& tally) {
  std::string lines;
  int64_t cycles = 0;
  for (const auto& [address, veneer] : tally.veneers()) {
    if (veneer.passes == 0) continue;
    cycles += veneer.cycles;
    lines += fmt::format("  {}: {} cycles in {} {}\n", veneer.name, veneer.cycles, veneer.passes,
                         veneer.passes == 1 ? "pass" : "passes");
  }
  return lines.empty() ? "" : fmt::format("{} of those cycles are spent in veneers:\n{}", cycles, lines);
}

}  // namespace whittle::report

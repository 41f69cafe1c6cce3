#include "report/answers.hpp"

#include <fmt/format.h>

#include "report/table.hpp"
#include "support/text.hpp"

namespace whittle::report {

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
                                       passage.placed->text + "  ", fmt::join(notes, "; "));
  return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
}

std::string outcome_text(const sim::Model& model, const sim::Machine& machine, const code::Image& image,
                         const sim::Outcome& outcome, const isa::RegSet& results) {
  const isa::Isa& isa = *model.target().isa;
  std::string text;
  if (outcome.stop != sim::Stop::Returned) {
    const code::Image::Placed& last = image.instructions.at(outcome.address);
    text = located(last.where, fmt::format("{} at '{}'\n", describe(outcome.stop), last.text));
  }
  for (const isa::Reg reg : isa::members(results)) {
    const term::Bits value = machine.get(reg);
    text += fmt::format("{} = {} ({:#x})\n", isa.registers[reg].name,
                        term::as_signed(value, isa.registers[reg].value.width()), value);
  }
  text += fmt::format("{} instructions, {} cycles as modelled for {}", outcome.instructions, outcome.cycles,
                      model.target().core.name);
  if (outcome.result_wait > 0)
    text += fmt::format("; {} if the result is used at once", outcome.cycles + outcome.result_wait);
  return text + '\n';
}

}  // namespace whittle::report

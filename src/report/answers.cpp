#include "report/answers.hpp"

#include <fmt/format.h>

#include "report/table.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

std::string encoding_of(const isa::Form& form) {
  std::vector<std::string> parts;
  for (const auto& [operand, value, width] : form.binding.bits) {
    if (operand < 0) {
      parts.push_back(fmt::format("{:0{}b}", value, width));
    } else {
      const isa::Operand& whole = form.operands[operand];
      parts.push_back(width == whole.width ? fmt::format("{}:{}", whole.name, width)
                                           : fmt::format("{}[{}:{}]", whole.name, value + width - 1, value));
    }
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::vector<std::string> row_for(const isa::Form& form) {
  if (form.is_alias()) return {form.pattern(), "alias"};
  std::array<std::vector<std::string>, 2> used;
  for (const isa::Port& port : form.meaning().ports) {
    const std::string& name =
        port.operand < 0 ? form.isa->registers[port.fixed].name : form.operands[port.operand].name;
    if (port.is_read) used[0].push_back(name);
    if (port.after) used[1].push_back(name);
  }
  for (const isa::Access& access : form.meaning().actions.accesses) {
    if (auto& list = used[access.is_store ? 1 : 0]; !contains(list, "memory")) list.emplace_back("memory");
  }
  return {form.pattern(), form.timing, fmt::to_string(fmt::join(used[0], " ")), fmt::to_string(fmt::join(used[1], " ")),
          encoding_of(form)};
}

std::string range_of(const term::Term& figure) {
  const term::Facts& facts = figure.facts();
  return figure.is_const() ? std::to_string(facts.min) : fmt::format("{}-{}", facts.min, facts.max);
}

std::string registers_text(const isa::Target& target) {
  const isa::Isa& isa = *target.isa;
  const isa::Abi& abi = target.abi;
  return tabulate({{"arguments", isa.names(isa::set_of(abi.arguments))},
                   {"results", isa.names(isa::set_of(abi.results))},
                   {"scratch", isa.names(isa::set_of(abi.scratch))},
                   {"saved", isa.names(abi.saved)},
                   {"reserved", isa.names(abi.reserved | abi.always_live)},
                   {"stack", fmt::format("{}, growing {}, aligned to {}", isa.registers[abi.stack_pointer].name,
                                         abi.stack_grows_up ? "up" : "down", abi.stack_alignment)}},
                  2);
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

std::string catalog_text(const isa::Catalog& catalog) {
  Table targets;
  for (const std::string& name : catalog.targets()) {
    const isa::Catalog::Summary target = catalog.summary(name);
    targets.push_back({name, target.core, target.description});
  }
  Table cores;
  for (const std::string& name : catalog.cores())
    cores.push_back({name, catalog.isa_of_core(name), catalog.core(name).description});
  return fmt::format("Targets (-t), with their usual cores:\n{}\nCores (--cpu), with their instruction sets:\n{}",
                     tabulate(targets, 2), tabulate(cores, 2));
}

std::string target_text(const isa::Target& target, const std::vector<std::string>& mnemonics) {
  const isa::Isa& isa = *target.isa;
  for (const std::string& mnemonic : mnemonics) {
    if (isa.forms_of(mnemonic).empty()) fail("{}", unknown_name("instruction", mnemonic, isa.mnemonics()));
  }
  Table forms{{"instruction", "timing", "reads", "writes", "encoding"}};
  Table timings{{"timing", "issue", "latency", "confidence", "source"}};
  for (const isa::Form& form : isa.forms) {
    if (mnemonics.empty() ? form.is_alias() : !contains(mnemonics, form.mnemonic)) continue;
    forms.push_back(row_for(form));
    if (form.is_alias() || std::ranges::any_of(timings, [&](const auto& row) { return row[0] == form.timing; }))
      continue;
    const isa::FormTiming timing = isa::timing_of(target.core, form);
    timings.push_back({form.timing, range_of(timing.issue), range_of(timing.latency),
                       std::string(name_of(timing.timing->confidence)), timing.timing->source});
  }
  const std::string heading = fmt::format("{}: {}\n\n{}", target.name, target.description,
                                          mnemonics.empty() ? registers_text(target) + '\n' : "");
  return fmt::format("{}{}\n{}: {}\n\n{}", heading, tabulate(forms, 2), target.core.name, target.core.description,
                     tabulate(timings, 2));
}

}  // namespace whittle::report

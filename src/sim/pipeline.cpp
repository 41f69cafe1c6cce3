#include "sim/pipeline.hpp"

#include "support/text.hpp"

namespace whittle::sim {

Model::Model(const isa::Target& target) : target_(target) {
  for (const auto& [name, timing] : target.core.timings) {
    if (timing.unit.empty() || contains(units_, timing.unit)) continue;
    if (units_.size() == kMaxUnits) fail_at(timing.where, "more than the limit of {} units", kMaxUnits);
    units_.push_back(timing.unit);
  }
}

const isa::FormTiming& Model::timing(const isa::Form& form) const {
  const std::scoped_lock lock(mutex_);
  auto found = timings_.find(&form);
  if (found == timings_.end()) found = timings_.emplace(&form, isa::timing_of(target_.core, form)).first;
  return found->second;
}

Usage Model::usage(const isa::Instruction& instruction) const {
  const isa::Form& form = *instruction.form;
  const isa::Isa& isa = *target_.isa;
  const isa::Timing& figures = *timing(form).timing;
  Usage result;
  for (const isa::Port& port : form.meaning().ports) {
    const Reg reg = instruction.register_at(port);
    if (isa.registers[reg].value.is_const()) continue;
    if (port.after) result.writes.push_back(reg);
    if (!port.is_read) continue;
    const auto at =
        figures.reads_at.find(port.operand < 0 ? isa.registers[reg].name : form.operands[port.operand].name);
    result.needs.push_back({.resource = reg, .at = static_cast<int8_t>(at == figures.reads_at.end() ? 0 : at->second)});
  }
  if (!figures.unit.empty()) {
    result.unit =
        static_cast<Resource>(isa::kMaxRegisters + (std::ranges::find(units_, figures.unit) - units_.begin()));
    result.needs.push_back({.resource = result.unit, .at = 0});
  }
  result.wait_states = static_cast<int>(target_.core.wait_states * (((8 * form.bytes) + isa.word - 1) / isa.word));
  return result;
}

std::string Model::name_of(Resource resource) const {
  return resource < isa::kMaxRegisters ? target_.isa->registers[resource].name
                                       : "the " + units_[resource - isa::kMaxRegisters];
}

}  // namespace whittle::sim

#include "sim/pipeline.hpp"

#include "support/text.hpp"

namespace whittle::sim {

Model::Model(const isa::Target& target) : target_(target) {
  constexpr size_t kMostKinds = 15;
  kinds_.emplace(isa::Timing::kShort, Usage::kShort);
  for (const auto& [name, timing] : target.core.timings) {
    for (const std::string& other : timing.overlaps) {
      folds_ = folds_ || other == isa::Timing::kShort;
      kinds_.emplace(other, Usage::kFirstOfPair << kinds_.size());
      if (kinds_.size() > kMostKinds)
        fail_at(timing.where, "more than the limit of {} classes are overlapped", kMostKinds);
    }
    if (timing.unit.empty() || contains(units_, timing.unit)) continue;
    if (units_.size() == kMaxUnits) fail_at(timing.where, "more than the limit of {} units", kMaxUnits);
    units_.push_back(timing.unit);
  }
}

const isa::FormTiming& Model::timing(const isa::Form& form) const {
  auto found = timings_.find(&form);
  if (found == timings_.end()) found = timings_.emplace(&form, isa::timing_of(target_.core, form)).first;
  return found->second;
}

Usage Model::usage(const isa::Instruction& instruction) const {
  const isa::Form& form = *instruction.form;
  const isa::Isa& isa = *target_.isa;
  const isa::Timing& figures = *timing(form).timing;
  const auto figure_for = [&](const std::map<std::string, int>& exceptions, const isa::Port& port, int otherwise) {
    const auto found =
        exceptions.find(port.operand < 0 ? isa.registers[port.fixed].name : form.operands[port.operand].name);
    return found == exceptions.end() ? otherwise : found->second;
  };
  Usage result;
  // A predicated instruction keeps its destination if the predicate fails, but does not stall for that old value.
  for (const isa::Port& port : form.always().meaning().ports) {
    const Reg reg = instruction.register_at(port);
    if (isa.registers[reg].is_wired || isa.flags[reg] || !instruction.uses(port)) continue;
    if (port.after)
      result.results.push_back({.reg = reg, .by = static_cast<int16_t>(figure_for(figures.ready_at, port, INT16_MAX))});
    const bool is_loaded_by_list = port.after && port.list >= 0;
    if (port.is_read && !is_loaded_by_list)
      result.needs.push_back({.resource = reg, .at = static_cast<int8_t>(figure_for(figures.reads_at, port, 0))});
  }
  if (!figures.unit.empty()) {
    result.unit =
        static_cast<Resource>(isa::kMaxRegisters + (std::ranges::find(units_, figures.unit) - units_.begin()));
    result.needs.push_back({.resource = result.unit, .at = 0});
  }
  const unsigned bytes = form.is(isa::spec::Entry::Kind::Pooled) ? form.code_bytes() : instruction.bytes();
  result.wait_states = static_cast<int>(target_.core.wait_states * (((8 * bytes) + isa.word - 1) / isa.word));
  for (const std::string& other : figures.overlaps) result.overlaps |= kinds_.at(other);
  if (const auto kind = kinds_.find(form.timing); kind != kinds_.end()) result.kinds = kind->second;
  if (bytes == isa.granule && folds_) result.kinds |= Usage::kShort;
  if (target_.core.issues_pairs) {
    result.kinds |= Usage::kFirstOfPair;
    result.overlaps |= Usage::kFirstOfPair;
  }
  return result;
}

std::string Model::name_of(Resource resource) const {
  return resource < isa::kMaxRegisters ? target_.isa->registers[resource].name
                                       : "the " + units_[resource - isa::kMaxRegisters];
}

}  // namespace whittle::sim

#include "isa/target.hpp"

#include "isa/elaborate.hpp"

namespace whittle::isa {

std::string_view name_of(Confidence confidence) {
  constexpr std::array<std::string_view, 3> kNames{"documented", "derived", "unconfirmed"};
  return kNames.at(static_cast<size_t>(confidence));
}

FormTiming timing_of(const Core& core, const Form& form) {
  const auto found = core.timings.find(form.timing);
  if (found == core.timings.end()) {
    fail_at(form.where(), "core {} has no timing for '{}': {}", core.name, form.mnemonic,
            unknown_name("class", form.timing, keys_of(core.timings)));
  }
  const Meaning& meaning = form.meaning();
  Scope scope{{"taken", {.term = taken()}}, {"predicted", {.term = predicted()}}};
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (!form.operands[i].is_register()) scope[form.operands[i].name] = {.term = meaning.operands[i]};
  }
  for (const Port& port : meaning.ports) {
    if (port.is_read && port.operand >= 0) scope[form.operands[port.operand].name] = {.term = port.before};
  }
  const Timing& timing = found->second;
  Elaborator elaborator(*form.isa);
  return {.timing = &timing,
          .issue = elaborator.pure(timing.issue, scope),
          .latency = elaborator.pure(timing.latency, scope),
          .busy = elaborator.pure(timing.busy, scope)};
}

}  // namespace whittle::isa

#include "isa/target.hpp"

#include "isa/elaborate.hpp"

namespace whittle::isa {

std::string_view name_of(Confidence confidence) {
  constexpr std::array<std::string_view, 3> kNames{"documented", "derived", "unconfirmed"};
  return kNames.at(static_cast<size_t>(confidence));
}

FormTiming timing_of(const Core& core, const Form& form) {
  const auto named = [&](const std::string& name) -> const Timing& {
    const auto found = core.timings.find(name);
    if (found != core.timings.end()) return found->second;
    fail_at(form.where(), "core {} has no timing for '{}': {}", core.name, form.mnemonic,
            unknown_name("class", name, keys_of(core.timings)));
  };
  const Meaning& meaning = form.meaning();
  Scope scope{{"taken", {.term = taken()}}, {"predicted", {.term = predicted()}}};
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (!form.operands[i].is_register()) scope[form.operands[i].name] = {.term = meaning.operands[i]};
  }
  for (const Port& port : meaning.ports) {
    if (port.is_read && port.operand >= 0) scope[form.operands[port.operand].name] = {.term = port.before};
  }
  for (const Binding* row : form.binding.rows) {
    const std::vector<spec::Expr>& values = row->row->values;
    if (values.size() == 1 && values[0].kind == spec::Expr::Kind::Number)
      scope[std::string(row->name)] = {.term = Elaborator(*form.isa).pure(values[0], {})};
  }
  const Timing& timing = named(form.timing);
  Elaborator elaborator(*form.isa);
  const auto figure = [&](spec::Expr Timing::* which) {
    Term cycles = elaborator.pure(timing.*which, scope);
    if (form.unpredicated == nullptr) return cycles;
    return term::ite(executes(), cycles, elaborator.pure(named("skipped").*which, scope, cycles.width()));
  };
  return {.timing = &timing,
          .issue = figure(&Timing::issue),
          .latency = figure(&Timing::latency),
          .busy = figure(&Timing::busy)};
}

bool Abi::is_custom(const std::string& callee) const {
  // Matching recurses on the text, and C++ has very long names.
  constexpr size_t kLongest = 400;
  return custom_callees && callee.size() < kLongest && std::regex_match(callee, *custom_callees);
}

const Isa* States::find(unsigned number) {
  const std::scoped_lock lock(mutex_);
  if (auto spec = specs_.extract(number)) isas_.try_emplace(number, std::move(spec.mapped()), big_endian_, number);
  return isas_.contains(number) ? &isas_.at(number) : nullptr;
}

std::vector<const Isa*> Target::isas() const {
  std::vector<const Isa*> all{isa};
  for (const spec::State& state : isa->spec.states) {
    if (state.number != isa->state) all.push_back(states->find(state.number));
  }
  return all;
}

}  // namespace whittle::isa

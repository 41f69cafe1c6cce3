#include "rules/trace.hpp"

#include "rules/encoding.hpp"
#include "term/walk.hpp"

namespace whittle::rules {
namespace {

class Tracer {
 public:
  Tracer(const Rule& rule, std::span<const Reg> registers) : isa_(*rule.isa) {
    for (size_t i = 0; i < registers.size(); ++i)
      chosen_.set(rule.variables[i].index(), term::constant(registers[i], isa::kRegBits));
  }

  /// `side` keeps the undefined values of the match distinct from those of the replacement.
  void run(const Line& line, std::string_view side) {
    const isa::Meaning& meaning = line.form->meaning(isa::Hazards::Tracked);
    const isa::Actions& actions = meaning.actions;
    std::vector<Term> operands = encoding_of(line).operands;
    term::Substitution now;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i]) now.set(meaning.operands[i], operands[i] = chosen_(operands[i]));
    }
    const auto register_at = [&](const isa::Port& port) {
      return port.operand < 0 ? port.fixed : static_cast<Reg>(operands[port.operand].value());
    };
    for (const isa::Port& port : meaning.ports) now.set(port.before, value_of(register_at(port)));
    for (const Term& unknown : actions.undefined) {
      const std::string name = fmt::format("@{}_undefined{}", side, trace.undefined.size());
      now.set(unknown, trace.undefined.emplace_back(term::variable(name, unknown.width())));
    }
    for (size_t i = 0; const isa::Access& access : actions.accesses) {
      const std::string name = fmt::format("@data{}", trace.accesses.size() + i++);
      if (!access.is_store)
        now.set(access.value, term::variable(name, access.value.width(), term::VariableKind::Loaded));
    }
    for (const isa::Access& access : actions.accesses) trace.accesses.push_back(access.with(now));
    trace.fault = trace.fault | now(actions.fault);
    trace.jumps = now(actions.jumps);
    trace.skips_slot = now(actions.skips_slot);
    for (const isa::Port& port : meaning.ports) {
      if (port.after && !isa_.registers[register_at(port)].is_wired)
        trace.registers[register_at(port)] = now(port.after);
    }
  }

  Trace trace;

 private:
  Term value_of(Reg reg) const {
    const auto written = trace.registers.find(reg);
    return written == trace.registers.end() ? isa_.registers[reg].value : written->second;
  }

  const isa::Isa& isa_;
  term::Substitution chosen_;
};

}  // namespace

Trace trace_of(const Rule& rule, std::span<const Line> lines, std::span<const Reg> registers) {
  const bool is_match = std::ranges::any_of(rule.match, [&](const Line& line) { return &line == lines.data(); });
  Tracer tracer(rule, registers);
  for (const Line& line : lines) tracer.run(line, is_match ? "old" : "new");
  return std::move(tracer.trace);
}

}  // namespace whittle::rules

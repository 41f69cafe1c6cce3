#include "opt/survey.hpp"

#include <cmath>

#include "isa/shorthand.hpp"
#include "isa/syntax.hpp"
#include "sim/cost.hpp"
#include "term/walk.hpp"

namespace whittle::opt {

namespace {

using Steps = std::vector<const code::Step*>;

/// `wanted`, and the registers from which the steps make those.
RegSet sources_of(const Steps& steps, RegSet wanted) {
  for (RegSet before; std::exchange(before, wanted) != wanted;) {
    for (const code::Step* step : steps)
      wanted |= (step->effect->written & wanted).any() ? step->effect->reads : RegSet();
  }
  return wanted;
}

/// Whether an address depends on what `moves` from turn to turn, or on what is loaded.
bool walks_memory(const Steps& steps, RegSet moves) {
  RegSet bases;
  for (const code::Step* step : steps) {
    if (step->effect->touches_memory() && !step->instruction.has_symbol()) moves |= step->effect->written;
    for (const isa::Access& access : step->effect->accesses) {
      for (const Term& variable : term::variables(access.address)) {
        if (const std::optional<Reg> reg = step->instruction.form->isa->register_of(variable)) bases.set(*reg);
      }
    }
  }
  return (sources_of(steps, bases) & moves).any();
}

}  // namespace

Survey::Survey(const code::Module& of_module, const code::Function& of, const code::Contract& under)
    : module(of_module),
      function(of),
      contract(under),
      flow(function, module.target),
      loops(flow.loops()),
      liveness(function, flow, contract, code::Liveness::Mode::Likely),
      values(function, flow, contract),
      branches_to_(function.steps.size() + 1) {
  for (const size_t node : flow.order()) {
    if (const std::optional<size_t> target = flow[node].target) ++branches_to_[*target];
  }
  for (const code::Step& step : function.steps) {
    ++steps_in_[step.statement];
    symbols_in_[step.statement] += !step.effect->target && step.instruction.has_symbol() ? 1 : 0;
  }
  for (const size_t statement : function.statements) {
    if (module.source.statements[statement].name.starts_with(".cfi_")) unwind_notes_.insert(statement);
  }
  for (const code::Loop& loop : loops) {
    if (only_takes_time(loop)) timed_.insert(loop.body.begin(), loop.body.end());
  }
}

/// A loop may be there to wait if it calls nothing, touches only fixed addresses, and leaves nothing behind but what it
/// counts with.
bool Survey::only_takes_time(const code::Loop& loop) const {
  const RegSet changed = contract.changed_in(loop, function, flow);

  RegSet counts;
  RegSet left;
  std::vector<const code::Step*> steps;
  for (const size_t node : loop.body) {
    if (flow[node].transfer == code::Transfer::Call) return false;
    for (const size_t next : flow[node].successors())
      left |= loop.body.contains(next) ? RegSet() : liveness.before(next);
    if (flow[node].transfer == code::Transfer::Return) left |= contract.at_return;
    if (flow[node].transfer != code::Transfer::None) counts |= function.steps[node].effect->reads;
    for (size_t i = node; i < node + flow[node].size; ++i) steps.push_back(&function.steps[i]);
  }
  return !walks_memory(steps, changed & liveness.before(loop.head)) &&
         (changed & left & ~sources_of(steps, counts)).none();
}

bool Survey::can_rewrite(size_t node) const {
  if (timed_.contains(node)) return false;
  for (const code::Step& step : std::span(function.steps).subspan(node, flow[node].size)) {
    const isa::Effect& effect = *step.effect;
    if (step.is_pinned || step.is_glued) return false;
    // How the assembler reaches a symbol depends on its options, so a macro that does must stay a macro.
    if (symbols_in_.at(step.statement) > 1 && !function.replaced.contains(step.statement)) return false;
    if ((effect.rotation && !effect.target) || (effect.event != isa::Event::None && effect.event != isa::Event::Trap))
      return false;
  }
  return flow[node].size == 1 || (branches_to(node + 1) == 0 && !is_unwind_between(node, node + 1));
}

bool Survey::can_move(size_t node) const {
  const isa::Effect& effect = *function.steps[node].effect;
  if (!can_rewrite(node) || !effect.skips_slot.is_zero()) return false;
  const isa::Effect& slot = *function.steps[node + flow[node].size - 1].effect;
  return flow[node].size == 1 || ((slot.reads | slot.written) & effect.written).none();
}

bool Survey::are_whole(size_t first, size_t last) const {
  std::map<size_t, size_t> inside;
  for (size_t i = first; i < last; ++i) ++inside[function.steps[i].statement];
  return std::ranges::all_of(inside, [&](const auto& count) {
    return function.replaced.contains(count.first) || steps_in_.at(count.first) == count.second;
  });
}

bool Survey::is_unwind_between(size_t early, size_t late) const {
  const auto [first, last] = std::minmax(function.steps[early].statement, function.steps[late].statement);
  return unwind_notes_.lower_bound(first) != unwind_notes_.lower_bound(last);
}

double Survey::weight(size_t node) const {
  return std::pow(sim::kTurnsOfLoop,
                  std::ranges::count_if(loops, [&](const code::Loop& loop) { return loop.body.contains(node); }));
}

std::optional<isa::Instruction> Survey::copy(Reg to, Reg from, const RegSet& live) const {
  const isa::Isa& isa = *function.isa;
  for (const std::string& move : isa.dialect.moves) {
    const isa::Parsed parsed =
        isa::parse(isa, fmt::format(fmt::runtime(move), isa::print_register(isa, to), isa::print_register(isa, from)));
    if (parsed.instructions.size() != 1) continue;
    const code::Step step(isa::shortened(parsed.instructions[0]), 0);
    if (copied_by(step) == std::pair(from, to) && RegSet(step.effect->written & live).reset(to).none())
      return step.instruction;
  }
  return std::nullopt;
}

std::optional<std::pair<Reg, Reg>> copied_by(const code::Step& step) {
  const isa::Isa& isa = *step.instruction.form->isa;
  const isa::Effect& effect = *step.effect;
  if (effect.touches_memory() || effect.transfers() || (effect.written & ~isa.flags).count() != 1) return std::nullopt;
  for (const auto& [to, value] : effect.writes) {
    const std::optional<Reg> from = isa.flags[to] ? std::nullopt : isa.register_of(value);
    if (from && isa.registers[*from].file == isa.registers[to].file) return std::pair(*from, to);
  }
  return std::nullopt;
}

}  // namespace whittle::opt

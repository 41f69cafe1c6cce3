#include "opt/survey.hpp"

#include <ranges>

#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::opt {

Survey::Survey(const Site& at, code::Function of)
    : site(at),
      function(std::move(of)),
      flow(function, site.module.target),
      loops(flow.loops()),
      liveness(function, flow, site.contract),
      values(function, flow, site.contract, site.is_private, site.survives_calls),
      odds(function, flow),
      node_of_(size()),
      predecessors_(size() + 1),
      is_editable_(size()) {
  predecessors_[0].push_back(kEntry);
  for (const size_t node : flow.order()) {
    for (const size_t successor : flow[node].successors()) predecessors_[successor].push_back(node);
    if (flow[node].size == 2) node_of_[node + 1] = node;
  }
  std::map<size_t, size_t> symbols_in;
  for (const code::Line& line : function.statements | std::views::transform([&](size_t i) -> const code::Line& {
                                  return site.module.lines[i];
                                })) {
    for (const code::Step& step : line.steps)
      symbols_in[step.statement] += !step.effect->target && step.instruction.has_symbol() ? 1 : 0;
  }
  for (const size_t node : flow.order()) {
    const bool is_also_slot = node_of_[node].has_value();
    if (!is_also_slot) node_of_[node] = node;
    is_editable_[node] = !is_also_slot && is_free(node, symbols_in);
  }
}

bool Survey::is_free(size_t node, const std::map<size_t, size_t>& symbols_in) const {
  for (const code::Step& step : std::span(function.steps).subspan(node, flow[node].size)) {
    const isa::Effect& effect = *step.effect;
    if (step.is_pinned || step.is_glued || (effect.rotation && !effect.target)) return false;
    if (effect.event != isa::Event::None && effect.event != isa::Event::Trap) return false;
    // How the assembler reaches a symbol depends on its options, so a macro that does must stay a macro.
    if (const auto symbols = symbols_in.find(step.statement); symbols != symbols_in.end() && symbols->second > 1)
      return false;
  }
  if (flow[node].transfer == code::Transfer::Table) return false;
  return flow[node].size == 1 || predecessors_[node + 1].empty();
}

bool Survey::can_reorder(size_t node) const {
  const isa::Effect& effect = *function.steps[node].effect;
  if (!can_edit(node) || !effect.skips_slot.is_zero()) return false;
  const isa::Effect& slot = *function.steps[end_of(node) - 1].effect;
  return flow[node].size == 1 || ((slot.reads | slot.written) & effect.written).none();
}

std::optional<size_t> Survey::falls_from(size_t node) const {
  for (const size_t from : predecessors(node)) {
    if (from != kEntry && flow[from].next == node) return from;
  }
  return std::nullopt;
}

bool Survey::have_same_instructions(size_t a, size_t b) const {
  const auto steps = [&](size_t node) { return std::span(function.steps).subspan(node, flow[node].size); };
  return std::ranges::equal(steps(a), steps(b), {}, &code::Step::instruction, &code::Step::instruction);
}

size_t Survey::plain_end(size_t first) const {
  size_t last = first;
  while (is_plain(last) && (last == first || only_follows(last))) ++last;
  return last;
}

size_t Survey::plain_start(size_t last) const {
  size_t first = last;
  while (first > 0 && only_follows(first) && is_plain(first - 1)) --first;
  return first;
}

std::optional<int64_t> Survey::slot_of(size_t step, size_t access) const {
  const std::optional<int64_t> offset = values[step].offsets[access];
  return offset && site.is_private(*offset) ? offset : std::nullopt;
}

bool Survey::loads_literal(size_t step) const {
  const code::Step& own = function.steps[step];
  const auto is_literal = [&](const Term& symbol) {
    return function.literals->by_label.contains(isa::symbol_name(symbol).value_or(""));
  };
  const auto names_literal = [&](const isa::Argument& argument) {
    return argument.symbolic && std::ranges::all_of(term::variables(argument.symbolic->value), is_literal);
  };
  return std::ranges::none_of(own.effect->accesses, &isa::Access::is_store) &&
         std::ranges::any_of(own.instruction.arguments, names_literal);
}

bool Survey::is_pure(size_t step) const {
  const isa::Effect& effect = *function.steps[step].effect;
  const RegSet special = RegSet(site.contract.reserved).set(site.module.target.abi.stack_pointer);
  if (effect.transfers() || (effect.written & special).any()) return false;
  if (!effect.touches_memory()) return effect.fault.is_zero() && effect.written.any();
  if (loads_literal(step)) return true;
  return std::ranges::all_of(std::views::iota(size_t{0}, effect.accesses.size()),
                             [&](size_t i) { return !effect.accesses[i].is_store && slot_of(step, i); });
}

bool Survey::commute(size_t a, size_t b, const RegSet& ignored) const {
  const isa::Effect& x = *function.steps[a].effect;
  const isa::Effect& y = *function.steps[b].effect;
  if (((x.written & y.reads) | (y.written & x.reads) | (x.written & y.written & ~ignored)).any()) return false;
  if (x.event != isa::Event::None || y.event != isa::Event::None) return false;
  const bool x_touches = x.touches_memory() && !loads_literal(a);
  const bool y_touches = y.touches_memory() && !loads_literal(b);
  const Reg stack = site.module.target.abi.stack_pointer;
  if ((x_touches && y.written[stack]) || (y_touches && x.written[stack])) return false;
  for (size_t i = 0; i < x.accesses.size() && x_touches && y_touches; ++i) {
    for (size_t k = 0; k < y.accesses.size(); ++k) {
      const std::optional<int64_t> mine = slot_of(a, i);
      const std::optional<int64_t> theirs = slot_of(b, k);
      if (!mine && !theirs) return false;
      if (mine && theirs && (x.accesses[i].is_store || y.accesses[k].is_store) &&
          *mine < *theirs + y.accesses[k].bytes() && *theirs < *mine + x.accesses[i].bytes())
        return false;
    }
  }
  return true;
}

RegSet Survey::live_after(size_t step) const {
  const size_t node = node_of(step).value_or(step);
  const RegSet live = liveness.after(node);
  return step + 1 == end_of(node) ? live : live | function.steps[step + 1].effect->reads;
}

std::vector<Reg> Survey::spare_like(Reg reg) const {
  const isa::Abi& abi = site.module.target.abi;
  std::vector<Reg> spare = abi.scratch;
  std::ranges::copy(isa::members(abi.saved), std::back_inserter(spare));
  std::erase_if(spare, [&](Reg other) {
    return site.contract.reserved[other] || other == abi.stack_pointer ||
           function.isa->registers[other].file != function.isa->registers[reg].file;
  });
  return spare;
}

const code::Demands& Survey::demands() const {
  if (!demands_) demands_.emplace(function, flow, site.contract, liveness);
  return *demands_;
}

uint64_t hash_with(uint64_t hash, const code::Step& step) {
  hash = term::mix(hash ^ step.statement) ^ step.instruction.form->fixed_bits;
  for (const isa::Argument& argument : step.instruction.arguments) hash = term::mix(hash) ^ argument.value;
  return hash;
}

}  // namespace whittle::opt

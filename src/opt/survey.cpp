#include "opt/survey.hpp"

#include <ranges>

#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::opt {

Survey::Survey(const Site& at, ir::Function of)
    : site(at),
      function(std::move(of)),
      cfg(function, site.module.target),
      loops(cfg.loops()),
      liveness(function, cfg, site.contract),
      values(function, cfg, site.contract, site.is_private, site.survives_calls),
      frequencies(function, cfg),
      node_of_(size()),
      predecessors_(size() + 1),
      is_editable_(size()) {
  predecessors_[0].push_back(kEntry);
  for (const size_t node : cfg.order()) {
    for (const size_t successor : cfg[node].successors()) predecessors_[successor].push_back(node);
    if (cfg[node].size == 2) node_of_[node + 1] = node;
  }
  std::map<size_t, size_t> symbols_in;
  for (const assembly::Line& line : function.statements | std::views::transform([&](size_t i) -> const assembly::Line& {
                                      return site.module.lines[i];
                                    })) {
    for (const ir::Instruction& insn : line.insns)
      symbols_in[insn.statement] += !insn.effect->target && insn.instruction.has_symbol() ? 1 : 0;
  }
  for (const size_t node : cfg.order()) {
    const bool is_also_slot = node_of_[node].has_value();
    if (!is_also_slot) node_of_[node] = node;
    is_editable_[node] = !is_also_slot && is_free(node, symbols_in);
  }
}

bool Survey::is_free(size_t node, const std::map<size_t, size_t>& symbols_in) const {
  for (const ir::Instruction& insn : std::span(function.insns).subspan(node, cfg[node].size)) {
    const isa::Effect& effect = *insn.effect;
    if (insn.is_pinned || insn.is_glued || (effect.rotation && !effect.target)) return false;
    if (effect.event != isa::Event::None && effect.event != isa::Event::Trap) return false;
    // How the assembler reaches a symbol depends on its options, so a macro that does must stay a macro.
    if (const auto symbols = symbols_in.find(insn.statement); symbols != symbols_in.end() && symbols->second > 1)
      return false;
  }
  if (cfg[node].transfer == analysis::Transfer::Table) return false;
  return cfg[node].size == 1 || predecessors_[node + 1].empty();
}

bool Survey::can_reorder(size_t node) const {
  const isa::Effect& effect = *function.insns[node].effect;
  if (!can_edit(node) || !effect.skips_slot.is_zero()) return false;
  const isa::Effect& slot = *function.insns[end_of(node) - 1].effect;
  return cfg[node].size == 1 || ((slot.reads | slot.written) & effect.written).none();
}

std::optional<size_t> Survey::falls_from(size_t node) const {
  for (const size_t from : predecessors(node)) {
    if (from != kEntry && cfg[from].next == node) return from;
  }
  return std::nullopt;
}

bool Survey::have_same_instructions(size_t a, size_t b) const {
  const auto insns = [&](size_t node) { return std::span(function.insns).subspan(node, cfg[node].size); };
  return std::ranges::equal(insns(a), insns(b), {}, &ir::Instruction::instruction, &ir::Instruction::instruction);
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

std::optional<int64_t> Survey::slot_of(size_t insn, size_t access) const {
  const std::optional<int64_t> offset = values[insn].offsets[access];
  return offset && site.is_private(*offset) ? offset : std::nullopt;
}

bool Survey::loads_literal(size_t insn) const {
  const ir::Instruction& own = function.insns[insn];
  const auto is_literal = [&](const Term& symbol) {
    return function.literals->by_label.contains(isa::symbol_name(symbol).value_or(""));
  };
  const auto names_literal = [&](const isa::Argument& argument) {
    return argument.symbolic && std::ranges::all_of(term::variables(argument.symbolic->value), is_literal);
  };
  return std::ranges::none_of(own.effect->accesses, &isa::Access::is_store) &&
         std::ranges::any_of(own.instruction.arguments, names_literal);
}

bool Survey::is_pure(size_t insn) const {
  const isa::Effect& effect = *function.insns[insn].effect;
  const RegSet special = RegSet(site.contract.reserved).set(site.module.target.abi.stack_pointer);
  if (effect.transfers() || (effect.written & special).any()) return false;
  if (!effect.touches_memory()) return effect.fault.is_zero() && effect.written.any();
  if (loads_literal(insn)) return true;
  return std::ranges::all_of(std::views::iota(size_t{0}, effect.accesses.size()),
                             [&](size_t i) { return !effect.accesses[i].is_store && slot_of(insn, i); });
}

bool Survey::commute(size_t a, size_t b, const RegSet& ignored) const {
  const isa::Effect& x = *function.insns[a].effect;
  const isa::Effect& y = *function.insns[b].effect;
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

RegSet Survey::live_after(size_t insn) const {
  const size_t node = node_of(insn).value_or(insn);
  const RegSet live = liveness.after(node);
  return insn + 1 == end_of(node) ? live : live | function.insns[insn + 1].effect->reads;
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

const heuristic::Demands& Survey::demands() const {
  if (!demands_) demands_.emplace(function, cfg, site.contract, liveness);
  return *demands_;
}

uint64_t hash_with(uint64_t hash, const ir::Instruction& insn) {
  hash = term::mix(hash ^ insn.statement) ^ insn.instruction.form->fixed_bits;
  for (const isa::Argument& argument : insn.instruction.arguments) hash = term::mix(hash) ^ argument.value;
  return hash;
}

}  // namespace whittle::opt

#include "opt/diamonds.hpp"

#include "support/text.hpp"

namespace whittle::opt {

namespace {

constexpr size_t kLargestDiamond = 10;
constexpr size_t kLongestLead = 3;
constexpr size_t kMostDiamondInputs = 4;
constexpr size_t kMostDiamondOutputs = 2;

bool only_computes(const Survey& survey, size_t node) {
  const size_t insn = survey.end_of(node) - 1;
  const bool branches = survey.is_fork(node) || survey.is_jump(node);
  if (branches && (insn == node || survey.has_empty_slot(node))) return true;
  return (branches || survey.is_plain(node)) && survey.is_pure(insn) && !survey[insn].effect->touches_memory() &&
         !survey[insn].instruction.has_symbol();
}

/// The first instruction after a fork that all ways from it come to, if no other way comes in before.
std::optional<size_t> meeting_of(const Survey& survey, size_t fork) {
  size_t furthest = fork + 1;
  size_t node = fork;
  for (; node < furthest; node = survey.end_of(node)) {
    const auto is_inside = [&](size_t from) { return fork <= from && from < node; };
    if (node - fork >= kLargestDiamond || !survey.can_edit(node) || !only_computes(survey, node)) return std::nullopt;
    if (node > fork && !std::ranges::all_of(survey.predecessors(node), is_inside)) return std::nullopt;
    if (survey.cfg[node].target.value_or(SIZE_MAX) <= node) return std::nullopt;
    for (const size_t next : survey.cfg[node].successors()) furthest = std::max(furthest, next);
  }
  return node < survey.size() ? std::optional(node) : std::nullopt;
}

/// The registers at `last`, given those at `node`.
std::vector<Term> run_through(const Survey& survey, size_t node, size_t last, heuristic::Values::State state) {
  if (node == last) return std::move(state.registers);
  const auto go = [&](bool is_taken) {
    const std::optional<size_t> to = is_taken ? survey.cfg[node].target : survey.cfg[node].next;
    return run_through(survey, to.value_or(last), last, survey.values.after(node, state, is_taken));
  };
  if (!survey.is_fork(node)) return go(survey.is_jump(node));
  std::vector<Term> taken = go(true);
  const std::vector<Term> passed = go(false);
  const Term jumps = survey.values.run(node, state).jumps;
  for (size_t reg = 0; reg < taken.size(); ++reg) taken[reg] = term::ite(jumps, taken[reg], passed[reg]);
  return taken;
}

unsigned cost_between(const Survey& survey, size_t first, size_t last) {
  double cost = 0;
  for (size_t insn = first; insn < last; ++insn) {
    const isa::Instruction& instruction = survey[insn].instruction;
    if (survey.site.goal != sim::Goal::Speed) {
      cost += survey.site.goal == sim::Goal::Size ? instruction.bytes() : 1;
      continue;
    }
    const size_t node = survey.node_of(insn).value_or(insn);
    const std::vector<Term> unknown(instruction.form->meaning().ports.size());
    for (const sim::Frequencies::Way& way : survey.frequencies.ways(node)) {
      cost += survey.frequencies.runs(node) / survey.frequencies.runs(first) * way.chance *
              sim::estimate(survey.site.model, instruction, unknown, way.is_taken).slowest.issue;
    }
  }
  return static_cast<unsigned>(cost + 0.01);
}

std::optional<Region> diamond_between(const Survey& survey, size_t first, size_t last) {
  std::vector<Term> entry = survey.values[first].before.registers;
  std::vector<Reg> read;
  for (size_t insn = first; insn < last; ++insn) {
    const isa::Effect& effect = *survey[insn].effect;
    for (const Reg reg : isa::members((effect.reads | effect.written) & survey.liveness.before(first))) {
      if (contains(read, reg)) continue;
      entry[reg] = stand_in(entry[reg], read.size());
      read.push_back(reg);
    }
  }
  const std::vector<Term> left = run_through(survey, first, last, {.registers = entry});
  Region region({.first = first,
                 .last = last,
                 .graph = Graph(survey.site.module.target.abi, survey.function, entry, survey.site.contract.reserved)});
  Graph& graph = region.stretch.graph;
  graph.keep(survey.liveness.before(last));
  for (size_t insn = first; insn < last; ++insn) {
    region.old_code.push_back(survey[insn].instruction);
    for (const Reg reg : isa::members(survey[insn].effect->written)) {
      if (!contains(graph.usable, reg)) graph.usable.push_back(reg);
    }
  }
  for (auto& [reg, value] : graph.exits) {
    if (left[reg] == entry[reg]) continue;
    value = graph.add_value(left[reg], graph.isa->registers[reg].file);
    Region::Value& output = region.outputs.emplace_back(region.value_at(value, left[reg]));
    if (const Bits mask = survey.demands().before(last)[reg]; mask != 0) output.demanded = mask;
  }
  const std::vector<Term> needed = region.variables();
  for (const Reg reg : read) {
    if (entry[reg].is_const() || contains(needed, term::variables(entry[reg])[0]))
      region.inputs.push_back(region.value_at(reg, entry[reg]));
  }
  region.old_cost = cost_between(survey, first, last);
  const auto is_input = [](const Term& variable) { return variable.name().starts_with("@input"); };
  const bool fits = region.inputs.size() <= kMostDiamondInputs && region.outputs.size() <= kMostDiamondOutputs &&
                    std::ranges::all_of(needed, is_input);
  return fits && region.complete() ? std::optional(std::move(region)) : std::nullopt;
}

}  // namespace

std::vector<Region> diamonds_at(const Survey& survey, size_t fork) {
  std::vector<Region> regions;
  const std::optional<size_t> last =
      survey.is_fork(fork) && survey.frequencies.runs(fork) > 0 ? meeting_of(survey, fork) : std::nullopt;
  for (size_t lead = 0; last && lead <= std::min(kLongestLead, fork - survey.plain_start(fork)); ++lead) {
    if (!only_computes(survey, fork - lead)) break;
    if (std::optional<Region> region = diamond_between(survey, fork - lead, *last))
      regions.push_back(std::move(*region));
  }
  return regions;
}

}  // namespace whittle::opt

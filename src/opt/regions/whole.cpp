#include "opt/regions/whole.hpp"

#include "analysis/cfg.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"
#include "verify/trial.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kMostArguments = 6;
constexpr size_t kMostResults = 4;

/// Machines may have several ways to return that differ in the state that they enter, so a function's own is best.
ir::Instruction return_of(const ir::Function& function, const isa::Abi& abi) {
  for (const ir::Instruction& insn : function.insns) {
    const isa::Effect& effect = *insn.effect;
    if (insn.never_passes() && effect.writes.empty() && analysis::is_made_from_link(effect.target, abi, *function.isa))
      return insn;
  }
  return {isa::parse_one(*function.isa, abi.return_text), 0};
}

/// The accesses of a function. Those that take the same turn on different paths are one.
std::vector<isa::Access> accesses_of(const verify::Behaviour& behaviour) {
  std::vector<verify::Touch> turns;
  for (const verify::Touch& touch : behaviour.touches) {
    const isa::Access& access = touch.access;
    const auto twin = std::ranges::find_if(turns, [&](const verify::Touch& other) {
      return other.number == touch.number && other.access.is_store == access.is_store &&
             other.access.bytes() == access.bytes();
    });
    if (twin == turns.end()) {
      turns.push_back(touch);
    } else {
      twin->access.address = term::ite(access.guard, access.address, twin->access.address);
      twin->access.requested = term::ite(access.guard, access.requested, twin->access.requested);
      twin->access.value = term::ite(access.guard, access.value, twin->access.value);
      twin->access.guard = twin->access.guard | access.guard;
    }
  }
  std::vector<isa::Access> accesses(turns.size());
  std::ranges::transform(turns, accesses.begin(), &verify::Touch::access);
  return accesses;
}

/// Gives each load's value a name in `named`, or that of an earlier load which it repeats. Returns the new names.
std::vector<Term> add_touches(std::span<const isa::Access> accesses, verify::MemoryRule memory, Region& region,
                              term::Substitution& named) {
  constexpr size_t kSamples = 512;
  std::vector<Term> loaded;
  size_t after_store = 0;
  for (const isa::Access& unnamed : accesses) {
    isa::Access access = unnamed;
    for (Term* part : {&access.address, &access.requested, &access.guard}) *part = named(*part);
    const Term known = region.repeated_load(access, after_store);
    if (!access.is_store && !known)
      loaded.push_back(term::variable(fmt::format("@loaded{}", loaded.size()), access.value.width()));
    if (!access.is_store) named.set(access.value, known ? known : loaded.back());
    if (known) continue;
    access.value = named(access.value);
    if (!verify::try_samples(~access.guard, kSamples)) access.guard = term::truth(true);
    region.add_touch(access, region.touches.size(), memory == verify::MemoryRule::Plain);
    if (access.is_store) after_store = region.touches.size();
  }
  return loaded;
}

}  // namespace

std::optional<Region> whole_region(const ir::InstrInfo& info, const ir::Function& function,
                                   const analysis::Contract& contract, const verify::Behaviour& behaviour,
                                   verify::MemoryRule memory) {
  const isa::Target& target = *contract.target;
  if (!behaviour.only_returns || behaviour.escapes || behaviour.indexes_frame ||
      behaviour.touches.size() > 2 * search::Access::kMost)
    return std::nullopt;
  const std::vector<isa::Access> accesses = accesses_of(behaviour);
  if (accesses.size() > search::Access::kMost) return std::nullopt;

  const auto shared = std::make_shared<Dag>(info, target.abi, function, contract.entry, contract.reserved);
  Region region(shared);
  region.is_whole = true;
  for (const ir::Instruction& insn : function.insns) {
    if (!insn.is_prefix()) region.old_code.push_back(insn.instruction);
  }
  Dag& dag = *shared;
  dag.append(std::array{return_of(function, target.abi)});
  dag.keep(contract.at_return);

  term::Substitution named;
  const std::vector<Term> loaded = add_touches(accesses, memory, region, named);
  region.counts = ~named(behaviour.fault);
  std::vector<Region::Value> results;
  for (auto& [reg, value] : dag.exits) {
    const auto seen = behaviour.observations.find({.index = reg});
    if (seen == behaviour.observations.end()) return std::nullopt;
    const Term result = named(seen->second.value);
    if (result == contract.entry[reg]) continue;
    value = dag.add_value(result, target.isa->registers[reg].file);
    results.push_back(region.value_at(value, result));
  }
  region.outputs.insert(region.outputs.begin(), results.begin(), results.end());

  // What decides whether a load is made matters even if no result depends on it.
  std::vector<Term> roots = region.variables();
  for (const isa::Access& access : accesses) roots.push_back(named(access.guard));
  std::vector<Term> variables = term::variables(roots);
  std::erase_if(variables,
                [&](const Term& variable) { return verify::is_unpredictable(variable) || contains(loaded, variable); });
  std::vector<Region::Value> registers;
  for (size_t reg = 0; reg < contract.entry.size(); ++reg) {
    const std::vector<Term> own = term::variables(contract.entry[reg]);
    if (!own.empty() && std::erase(variables, own[0]) > 0)
      registers.push_back(region.value_at(reg, contract.entry[reg]));
  }
  region.inputs.insert(region.inputs.begin(), registers.begin(), registers.end());
  if (!variables.empty() || registers.size() > kMostArguments || region.outputs.size() > kMostResults ||
      !region.complete())
    return std::nullopt;
  return region;
}

}  // namespace whittle::opt

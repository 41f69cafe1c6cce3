#include "isa/instruction.hpp"

#include "term/walk.hpp"

namespace whittle::isa {
namespace {

term::Substitution arguments_of(const Instruction& instruction, const Meaning& meaning) {
  term::Substitution substitution;
  for (size_t i = 0; i < meaning.operands.size(); ++i) {
    const auto& [value, symbolic] = instruction.arguments[i];
    substitution.set(meaning.operands[i], symbolic ? symbolic->value : term::like(meaning.operands[i], value));
  }
  substitution.set(instruction.form->isa->size, term::like(instruction.form->isa->size, instruction.bytes()));
  const Isa& isa = *instruction.form->isa;
  if (instruction.place) substitution.set(isa.pc, instruction.place);
  for (const Port& port : meaning.ports) {
    const Term& value = isa.registers[instruction.register_at(port)].value;
    substitution.set(port.before, instruction.place ? term::substitute(value, isa.pc, instruction.place) : value);
  }
  return substitution;
}

}  // namespace

std::shared_ptr<const Symbolic> symbolic(const std::string& name, unsigned word, Bits offset) {
  return std::make_shared<Symbolic>(
      Symbolic{.value = symbol(name, word) + term::constant(offset, word),
               .text = offset == 0 ? name : fmt::format("{}{:+}", name, term::as_signed(offset, word))});
}

Effect effect_of(const Instruction& instruction, Hazards hazards) {
  const Isa& isa = *instruction.form->isa;
  const Meaning& meaning = instruction.form->meaning(hazards);
  term::Substitution substitution = arguments_of(instruction, meaning);
  Effect effect{meaning.actions, {}, {}, {}};
  Actions::each_term(effect, [&](Term& part) { part = substitution(part); });
  std::erase_if(effect.accesses, [](const Access& access) { return access.guard.is_zero(); });
  if (effect.jumps.is_zero() && !effect.has_slot) effect.target = effect.state = {};
  std::vector<Term> roots;
  Actions::each_term(effect, [&](const Term& part) { roots.push_back(part); });
  for (const Port& port : meaning.ports) {
    const Reg reg = instruction.register_at(port);
    if (!port.after || isa.registers[reg].is_wired || !instruction.uses(port)) continue;
    const Term value = substitution(port.after);
    if (value == isa.registers[reg].value) continue;
    roots.push_back(effect.writes.emplace_back(reg, value).second);
    effect.written.set(reg);
    if (effect.target && !effect.link && term::mentions(value, isa.pc)) effect.link = reg;
  }
  for (const Term& input : term::variables(roots)) {
    if (const std::optional<Reg> reg = isa.register_of(input)) effect.reads.set(*reg);
  }
  return effect;
}

struct EffectCache {
  /// Emptied when it has this many entries, so that a long run does not keep every instruction that it has tried.
  static constexpr size_t kMostPerShard = 4096;
  struct alignas(64) Shard {
    std::mutex mutex;
    absl::flat_hash_map<std::tuple<Instruction, const Form*, Term>, std::shared_ptr<const Effect>> effects;
  };
  std::array<Shard, 16> shards;
};

std::shared_ptr<EffectCache> make_effect_cache() { return std::make_shared<EffectCache>(); }

std::shared_ptr<const Effect> shared_effect_of(const Instruction& instruction) {
  auto& shards = instruction.form->isa->effects->shards;
  EffectCache::Shard& shard = shards.at((absl::Hash<Instruction>()(instruction) >> 32) % shards.size());
  std::tuple key(instruction, instruction.short_form, instruction.place);
  {
    const std::scoped_lock lock(shard.mutex);
    if (const auto known = shard.effects.find(key); known != shard.effects.end()) return known->second;
  }
  auto effect = std::make_shared<const Effect>(effect_of(instruction));
  const std::scoped_lock lock(shard.mutex);
  if (shard.effects.size() >= EffectCache::kMostPerShard) shard.effects.clear();
  return shard.effects.try_emplace(std::move(key), std::move(effect)).first->second;
}

Term instantiate(const Instruction& instruction, const Term& generic) {
  return generic.is_const() ? generic : arguments_of(instruction, instruction.form->meaning())(generic);
}

}  // namespace whittle::isa

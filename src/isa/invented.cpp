#include "isa/invented.hpp"

#include "isa/syntax.hpp"

namespace whittle::isa {
namespace {

Meaning sketched_meaning(const Isa& isa, const Sketch& sketch) {
  Meaning meaning;
  Actions& actions = meaning.actions;
  actions.fault = actions.skips_slot = term::truth(false);
  actions.target = sketch.target;
  actions.jumps = sketch.jumps ? sketch.jumps : term::truth(bool{sketch.target});
  actions.raises = term::truth(sketch.is_barrier);
  if (sketch.is_barrier) {
    actions.event = Event::Barrier;
    actions.code = term::constant(0, term::kMaxWidth);
  }
  const auto write = [&](Reg reg, const Term& value) {
    meaning.ports.push_back({.fixed = reg, .before = isa.registers[reg].value, .after = value});
  };
  for (const auto& [reg, value] : sketch.writes) write(reg, value);
  for (const Reg reg : members(sketch.spoils)) {
    const Register& spoiled = isa.registers[reg];
    write(reg, actions.undefined.emplace_back(
                   term::variable(spoiled.name, spoiled.value.width(), term::VariableKind::Undefined)));
  }
  return meaning;
}

std::string key_of(const Sketch& sketch) {
  std::string key =
      fmt::format("{}\n{} {} {}", sketch.text, sketch.bytes, sketch.is_barrier, sketch.spoils.to_string());
  for (const Term& part : {sketch.target, sketch.jumps}) key += fmt::format(" {}", part ? part.hash() : 0);
  for (const auto& [reg, value] : sketch.writes) key += fmt::format(" {}={}", reg, value.hash());
  return key;
}

}  // namespace

void Form::assume(const Meaning& given) {
  is_invented = true;
  std::call_once(once_.back(), [&] { rules_ = std::make_unique<Rules>(); });
  for (size_t view = 0; view < meanings_.size(); ++view)
    std::call_once(once_[view], [&] { meanings_[view] = std::make_unique<Meaning>(given); });
}

Instruction invent(const Isa& isa, const Sketch& sketch) {
  static const spec::Entry entry{.kind = spec::Entry::Kind::Pseudo, .pattern = {}, .body = {}, .expansion = {}};
  const std::scoped_lock lock(isa.inventions.mutex);
  const auto [known, is_new] = isa.inventions.forms.try_emplace(key_of(sketch));
  Form& form = known->second;
  if (is_new) {
    form.isa = &isa;
    form.entry = &entry;
    form.mnemonic = sketch.text;
    form.timing = (isa.dialect.nop.empty() ? &isa.forms.front() : parse_one(isa, isa.dialect.nop).form)->timing;
    form.bytes = sketch.bytes;
    if (sketch.bytes > 0) form.unit_bytes = {sketch.bytes};
    form.assume(sketched_meaning(isa, sketch));
  }
  return {.form = &form, .arguments = {}};
}

}  // namespace whittle::isa

// Values that are at hand already, and stores that nothing reads.

#include "code/literals.hpp"
#include "isa/syntax.hpp"
#include "opt/edits.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

bool is_in_frame(const Survey& survey, const std::optional<int64_t>& offset) {
  return offset && (survey.module.target.abi.stack_grows_up ? *offset >= 0 : *offset < 0);
}

/// Calls `visit` with each node that may be edited, and with the step of it that does not jump.
template <typename Visit>
void each_plain_step(const Survey& survey, Visit visit) {
  for (const size_t node : survey.flow.order()) {
    const size_t step = node + survey.flow[node].size - 1;
    if (survey.can_rewrite(node) && survey.are_whole(node, step + 1) &&
        !survey.function.steps[step].effect->transfers())
      visit(node, step);
  }
}

/// Whether all that a step does to memory is to load from a literal or from a private frame.
bool may_skip_accesses(const Survey& survey, size_t step, bool is_frame_private) {
  const code::Step& own = survey.function.steps[step];
  const auto is_literal = [&](const std::string& name) { return survey.function.literals->by_label.contains(name); };
  const auto names_literal = [&](const isa::Argument& argument) {
    return argument.symbolic && std::ranges::all_of(term::variables(argument.symbolic->value), [&](const Term& symbol) {
             return is_literal(isa::symbol_name(symbol).value_or(""));
           });
  };
  if (std::ranges::any_of(own.effect->accesses, &isa::Access::is_store)) return false;
  return std::ranges::any_of(own.instruction.arguments, names_literal) ||
         std::ranges::all_of(survey.values[step].offsets,
                             [&](const auto& offset) { return is_frame_private && is_in_frame(survey, offset); });
}

}  // namespace

Edit edit_of(const Survey& survey, size_t node, size_t step, std::optional<isa::Instruction> code) {
  const isa::Isa& isa = *survey.function.isa;
  Edit edit{.first = node, .last = step + 1};
  if (step > node) {
    edit.code = {survey.function.steps[node].instruction,
                 code ? std::move(*code) : isa::parse_one(isa, isa.dialect.nop)};
  } else if (code) {
    edit.code = {std::move(*code)};
  }
  return edit;
}

std::vector<Change> reuse_values(const Survey& survey, bool is_frame_private) {
  std::vector<Change> changes;
  const isa::Isa& isa = *survey.function.isa;
  each_plain_step(survey, [&](size_t node, size_t step) {
    const code::Step& own = survey.function.steps[step];
    const code::Values::Known& known = survey.values[step];
    const RegSet live = survey.liveness.after(node);
    std::vector<std::pair<Reg, Term>> needed;
    std::ranges::copy_if(known.writes, std::back_inserter(needed),
                         [&](const auto& write) { return live[write.first]; });
    if (needed.empty() || !may_skip_accesses(survey, step, is_frame_private)) return;
    std::erase_if(needed, [&](const auto& write) { return known.before[write.first] == write.second; });
    if (needed.empty()) changes.push_back({edit_of(survey, node, step, std::nullopt)});
    if (needed.size() != 1 || copied_by(own)) return;

    const auto& [to, value] = needed[0];
    for (size_t from = 0; from < known.before.size(); ++from) {
      if (known.before[from] != value || isa.registers[from].file != isa.registers[to].file ||
          isa.registers[from].is_wired)
        continue;
      const std::optional<isa::Instruction> copy = survey.copy(to, static_cast<Reg>(from), live);
      if (!copy || (!own.effect->touches_memory() && copy->bytes() >= own.bytes())) continue;
      changes.push_back({edit_of(survey, node, step, copy)});
      return;
    }
  });
  return changes;
}

std::vector<Change> drop_idle_stores(const Survey& survey) {
  const code::Function& function = survey.function;
  const isa::Abi& abi = survey.module.target.abi;
  std::set<int64_t> loaded;
  for (size_t step = 0; step < function.steps.size(); ++step) {
    for (size_t i = 0; i < survey.values[step].offsets.size(); ++i) {
      const isa::Access& access = function.steps[step].effect->accesses[i];
      const std::optional<int64_t> offset = survey.values[step].offsets[i];
      for (unsigned byte = 0; offset && !access.is_store && byte < access.bytes(); ++byte)
        loaded.insert(*offset + byte);
    }
  }
  std::vector<Change> changes;
  each_plain_step(survey, [&](size_t node, size_t step) {
    const isa::Effect& effect = *function.steps[step].effect;
    if (effect.accesses.size() != 1 || !effect.accesses[0].is_store || effect.written.any()) return;
    const std::optional<int64_t> offset = survey.values[step].offsets[0];
    if (!offset || !is_in_frame(survey, offset) ||
        loaded.lower_bound(*offset) != loaded.lower_bound(*offset + effect.accesses[0].bytes()))
      return;
    // An unwinder may load a saved register.
    const auto is_saved = [&](Reg reg) {
      return (abi.saved[reg] || reg == abi.link) && survey.values[step].before[reg] == survey.contract.entry[reg];
    };
    if (!survey.has_unwind_notes() || std::ranges::none_of(isa::members(effect.reads), is_saved))
      changes.push_back({edit_of(survey, node, step, std::nullopt)});
  });
  return changes;
}

}  // namespace whittle::opt

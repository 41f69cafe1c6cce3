#include "asm/write/pools.hpp"

#include "analysis/indirect_jumps.hpp"
#include "ir/instr_info.hpp"
#include "ir/own_literals.hpp"
#include "isa/encoding.hpp"
#include "term/walk.hpp"

namespace whittle::assembly {
namespace {

void aim_at_remaining_word(Instruction& insn, const std::map<std::string, std::vector<bool>>& used,
                           unsigned word_bits) {
  const size_t word = word_bits / 8;
  for (isa::Argument& argument : insn.instruction.arguments) {
    const auto place = argument.symbolic ? ir::label_plus(argument.symbolic->value) : std::nullopt;
    const auto words = place ? used.find(place->first) : used.end();
    if (!place || words == used.end() || place->second / word >= words->second.size()) continue;
    const auto gone =
        std::count(words->second.begin(), words->second.begin() + static_cast<ptrdiff_t>(place->second / word), false);
    if (gone == 0) continue;
    const Bits offset = place->second - (static_cast<Bits>(gone) * word);
    const std::string& text = argument.symbolic->text;
    const std::string label = text.substr(0, text.find_first_of("+ "));
    argument.symbolic = std::make_shared<isa::Symbolic>(
        isa::Symbolic{.value = isa::symbol(place->first, word_bits) + term::constant(offset, word_bits),
                      .text = offset == 0 ? label : fmt::format("{}+{}", label, offset)});
    insn.effect = shared_effect_of(insn.instruction);
  }
}

}  // namespace

Pruned prune_literals(const Module& module, const Function& changed) {
  Pruned pruned{.function = changed, .dropped = {}};
  const std::map<std::string, std::vector<bool>> used = ir::words_in_use(changed);
  for (const std::string& label : changed.own_literals) {
    const std::vector<size_t>& statements = changed.literals->by_label.at(label).statements;
    const auto words = used.find(label);
    for (size_t i = module.debug_names.contains(label) ? 1 : 0; i < statements.size(); ++i) {
      const bool is_idle_word = words != used.end() && i > 0 && i <= words->second.size() && !words->second[i - 1];
      if (words == used.end() || is_idle_word) pruned.dropped.insert(statements[i]);
    }
  }
  if (pruned.dropped.empty()) return pruned;
  for (Instruction& insn : pruned.function.insns) aim_at_remaining_word(insn, used, changed.isa->word);
  return pruned;
}

void place_new_literals(const Module& module, const Function& original, const Function& changed, Placement& placement) {
  const auto word_of = [](const Instruction& insn) {
    const isa::Instruction& load = insn.instruction;
    if (!load.form->is(isa::spec::Entry::Kind::Pooled)) return Term();
    const auto& [number, symbolic] = load.arguments[isa::label_operand(load)];
    return symbolic ? symbolic->value : term::constant(number, load.form->isa->word);
  };
  const auto is_new = [&](const Instruction& insn) {
    const Term word = word_of(insn);
    // The short form of a load may not reach the pool that the old one used.
    return word && std::ranges::none_of(original.insns, [&](const Instruction& old) {
             return word_of(old) == word && old.bytes() == insn.bytes();
           });
  };
  if (std::ranges::none_of(changed.insns, is_new)) return;
  const Line& first = module.lines[original.statements[0]];
  const auto is_elsewhere = [&](const Instruction& insn) {
    return module.lines[insn.statement].section != first.section;
  };
  if (first.may_be_unreadable) throw Unsupported("its section may not hold a literal");
  // Assemblers turn such a load into a move, which may set flags, or refuse it.
  const auto needs_no_literal = [&](const Instruction& insn) {
    return is_new(insn) && word_of(insn).is_const() && ir::fits_one_move(*changed.isa, word_of(insn));
  };
  if (std::ranges::any_of(changed.insns, needs_no_literal)) throw Unsupported("a new literal would fit a move");
  if (changed.isa->linker_relaxes) {
    // The literal goes into a section beside the function's, which a linker script may not expect.
    const auto loads_literal = [&](const Instruction& insn) {
      return word_of(insn) || (insn.effect->touches_memory() &&
                               isa::label_operand(insn.instruction) < insn.instruction.arguments.size());
    };
    if (first.section == ".text" || std::ranges::any_of(original.insns, loads_literal)) return;
    throw Unsupported("its section has no literals so far");
  }
  size_t last = std::max(placement.kept.empty() ? 0 : placement.kept.rbegin()->first,
                         placement.after.empty() ? 0 : placement.after.rbegin()->first);
  const std::set<size_t>& data = original.entries->islands;
  if (!data.empty()) last = std::max(last, *data.rbegin());
  if (changed.isa->dialect.pool.empty() || std::ranges::any_of(original.insns, is_elsewhere) ||
      module.source.statements[last].is_expanded || !analysis::ends_path(changed, changed.insns.size()))
    throw Unsupported("there is no place for its new literals");
  placement.pool = last;
}

void check_literal_addresses(const Function& changed) {
  for (size_t i = 0; i < changed.insns.size(); ++i) {
    const Instruction& insn = changed.insns[i];
    if (insn.effect->touches_memory() || !insn.instruction.has_symbol() ||
        !changed.literals->names_pool(insn.instruction))
      continue;
    if (ir::loads_through(std::span(changed.insns).subspan(i)).empty())
      throw Unsupported("its new code keeps the address of a literal");
  }
}

}  // namespace whittle::assembly

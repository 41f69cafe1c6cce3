#include "asm/write/pools.hpp"

#include "ir/own_literals.hpp"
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

}  // namespace whittle::assembly

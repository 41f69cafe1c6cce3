#include "code/pools.hpp"

#include "term/walk.hpp"

namespace whittle::code {
namespace {

/// The label and the offset of an operand that is just those.
std::optional<std::pair<std::string, Bits>> label_plus(const Term& address) {
  const bool has_offset = address.is(term::Op::Add) && address[1].is_const();
  const std::optional<std::string> label = isa::symbol_name(has_offset ? address[0] : address);
  if (!label) return std::nullopt;
  return std::pair(*label, has_offset ? address[1].value() : 0);
}

/// Whether the words of a literal can go one by one: it lies in a pool, has a statement for each, and needs no more
/// alignment than they keep.
bool is_row_of_words(const Function& function, const Literals::Literal& literal) {
  const size_t word = function.isa->word / 8;
  return function.literals->pooled.contains(literal.statements[0]) && literal.alignment <= word &&
         literal.bytes.size() == word * (literal.statements.size() - 1);
}

/// For each of its own literals that a function names, which words it uses.
std::map<std::string, std::vector<bool>> words_in_use(const Function& function) {
  const size_t word = function.isa->word / 8;
  std::map<std::string, std::vector<bool>> used;
  const auto note = [&](const Step& step, const Term& value, const std::string& label) {
    const Literals::Literal& literal = function.literals->by_label.at(label);
    std::vector<bool>& words = used[label];
    words.resize((literal.bytes.size() + word - 1) / word);
    const auto place = label_plus(value);
    if (place && is_row_of_words(function, literal) && step.effect->accesses.size() == 1 && !step.is_pinned &&
        place->second % word == 0 && place->second / word < words.size()) {
      words[place->second / word] = true;
    } else {
      words.assign(words.size(), true);
    }
  };
  for (const Step& step : function.own_literals.empty() ? std::span<const Step>() : function.steps) {
    for (const isa::Argument& argument : step.instruction.arguments) {
      for (const Term& symbol : argument.symbolic ? term::variables(argument.symbolic->value) : std::vector<Term>()) {
        const std::string label = isa::symbol_name(symbol).value_or("");
        if (function.own_literals.contains(label)) note(step, argument.symbolic->value, label);
      }
    }
  }
  return used;
}

void aim_at_remaining_word(Step& step, const std::map<std::string, std::vector<bool>>& used, unsigned word_bits) {
  const size_t word = word_bits / 8;
  for (isa::Argument& argument : step.instruction.arguments) {
    const auto place = argument.symbolic ? label_plus(argument.symbolic->value) : std::nullopt;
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
    step.effect = std::make_shared<isa::Effect>(effect_of(step.instruction));
  }
}

}  // namespace

unsigned bytes_of_own_literals(const Function& function) {
  size_t bytes = 0;
  for (const auto& [label, words] : words_in_use(function)) {
    bytes += function.literals->by_label.at(label).bytes.size() -
             (static_cast<size_t>(std::ranges::count(words, false)) * (function.isa->word / 8));
  }
  return static_cast<unsigned>(bytes);
}

Pruned prune_literals(const Module& module, const Function& changed) {
  Pruned pruned{.function = changed, .dropped = {}};
  const std::map<std::string, std::vector<bool>> used = words_in_use(changed);
  for (const std::string& label : changed.own_literals) {
    const std::vector<size_t>& statements = changed.literals->by_label.at(label).statements;
    const auto words = used.find(label);
    for (size_t i = module.debug_names.contains(label) ? 1 : 0; i < statements.size(); ++i) {
      const bool is_idle_word = words != used.end() && i > 0 && i <= words->second.size() && !words->second[i - 1];
      if (words == used.end() || is_idle_word) pruned.dropped.insert(statements[i]);
    }
  }
  if (pruned.dropped.empty()) return pruned;
  for (Step& step : pruned.function.steps) aim_at_remaining_word(step, used, changed.isa->word);
  return pruned;
}

}  // namespace whittle::code

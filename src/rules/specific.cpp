#include "rules/specific.hpp"

#include <bit>

#include "term/walk.hpp"

namespace whittle::rules {
namespace {

bool is_common(Bits number, unsigned word) {
  const auto is_power = [&](Bits value) { return std::popcount(value & term::ones(word)) <= 1; };
  return is_power(number) || is_power(-number) || is_power(number + 1) || (number < word && is_power(word - number));
}

}  // namespace

bool has_specific_number(const Rule& rule) {
  const unsigned word = rule.isa->word;
  // In a formula, and in new code, any count of bits may have been worked out from the others.
  const auto is_specific = [&](const Term& part) {
    return part.is_const() && part.width() == word && part.value() > word &&
           (-part.value() & term::ones(word)) > word && !is_common(part.value(), word);
  };
  for (const Lines* side : {&rule.match, &rule.replace}) {
    for (const Line& line : *side) {
      for (const Argument& argument : line.arguments) {
        if (argument.kind != Argument::Kind::Number) continue;
        if (side == &rule.match && argument.value.is_const() && !is_common(argument.value.value(), word)) return true;
        if (std::ranges::any_of(term::subterms(std::array{argument.value}), is_specific)) return true;
      }
    }
  }
  return false;
}

}  // namespace whittle::rules

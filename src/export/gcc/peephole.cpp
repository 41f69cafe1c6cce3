// Chooses the spellings for which a rule gets a define_peephole2.

#include "export/gcc/draft.hpp"
#include "export/gcc/spelling.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

/// The comparison of two registers in the last line of a match, if there is one.
Rtl* comparison_in(Insns& match) {
  Rtl& source = match.back().rtl.parts[1];
  Rtl& test = source.is("if_then_else") ? source.parts[0] : source;
  return reversed(test) && swapped(test) && std::ranges::all_of(test.parts, &Rtl::is_register) ? &test : nullptr;
}

/// The orders in which GCC may compare. It puts second a register that the match sets to a number, so `li t, 5;
/// blt t, x` is only (gt x t). Of two variables, either may come first.
std::vector<Insns> orders_of_comparison(Insns match) {
  const auto is_constant = [&](const Rtl& reg) {
    return std::ranges::any_of(
        match, [&](const Spelling& line) { return line.rtl.parts[0] == reg && line.rtl.parts[1].is_number(); });
  };
  const Insns as_written = match;
  Rtl* const test = comparison_in(match);
  if (test == nullptr || is_constant(test->parts[1])) return {as_written};
  const Rtl old = std::exchange(*test, swapped(*test).value_or(Rtl()));
  if (is_constant(old.parts[0])) return {match};
  // One pattern takes both orders of `eq` and `ne`.
  if (test->code == old.code) return {as_written};
  return {as_written, match};
}

struct Uses {
  bool is_read_whole = false;
  bool is_read_in_part = false;
  bool is_compared = false;
};

Uses uses_of(const Rtl& reg, std::span<const Spelling> lines) {
  Uses uses;
  for (const Spelling& line : lines) {
    for (const Rtl* part : parts_of(line.rtl.parts[1])) {
      if (part->is_register() && part->value == reg.value)
        (*part == reg ? uses.is_read_whole : uses.is_read_in_part) = true;
      if (reversed(*part) && contains(part->parts, reg)) uses.is_compared = true;
    }
  }
  return uses;
}

/// The matches in which operations on half words set only half a register: `(set (reg:SI a) (plus:SI b c))` is the same
/// instruction as the usual `(set (reg:DI a) (sign_extend:DI (plus:SI b c)))`. GCC has that spelling where it does not
/// need the extension. So a result that later lines read only in part has it, and one that they compare does not. Any
/// other may have either.
std::vector<Insns> with_half_results(const Insns& match, const Port& port) {
  Insns surely = match;
  Insns possibly = match;
  for (size_t line = 0; line < match.size(); ++line) {
    const Rtl& result = match[line].rtl.parts[0];
    const Rtl& source = match[line].rtl.parts[1];
    if (!source.is("sign_extend") || !contains(port.extending_codes, source.parts[0].code)) continue;
    const Uses uses = uses_of(result, std::span(match).subspan(line + 1));
    if (uses.is_compared) continue;
    possibly[line].rtl.parts = {register_rtl(result.value, source.parts[0].mode), source.parts[0]};
    if (uses.is_read_in_part && !uses.is_read_whole) surely[line] = possibly[line];
  }
  const auto is_same = [](const Insns& a, const Insns& b) {
    return std::ranges::equal(a, b, {}, &Spelling::rtl, &Spelling::rtl);
  };
  std::vector<Insns> others;
  if (!is_same(surely, match)) others.push_back(surely);
  if (!is_same(possibly, surely)) others.push_back(possibly);
  return others;
}

/// The usual one first.
std::vector<Insns> spellings_of_match(const Plan& plan, const Port& port) {
  Insns usual;
  for (const std::vector<Spelling>& line : plan.match) usual.push_back(line[0]);
  std::vector<Insns> all = orders_of_comparison(usual);
  for (size_t line = 0; line < plan.match.size(); ++line) {
    for (const Spelling& other : std::span(plan.match[line]).subspan(1)) {
      const auto holds = [&](const Term& condition) {
        return rules::evaluate(*plan.rule, condition, plan.example) != 0;
      };
      // A result in a narrower mode is read in that mode, which no other line's spelling has.
      if (other.rtl.parts[0] == plan.match[line][0].rtl.parts[0] && std::ranges::all_of(other.conditions, holds)) {
        Insns match = all[0];
        match[line] = other;
        all.push_back(std::move(match));
      }
    }
  }
  for (const Insns& match : std::vector(all))
    std::ranges::move(with_half_results(match, port), std::back_inserter(all));
  return all;
}

/// Blocks are laid out after peephole2, so a branch may yet be the other way round.
bool reverse_branch(Insns& insns) {
  const std::optional<Spelling> other = insns.empty() ? std::nullopt : reversed(insns.back());
  if (other) insns.back() = *other;
  return other.has_value();
}

std::optional<Peephole> peephole_for(const Plan& plan, const Port& port, const Insns& match, const Insns& replace,
                                     bool has_intervening_insn, Predicates& predicates) {
  Draft draft(plan, port, predicates);
  draft.made.has_intervening_insn = has_intervening_insn;
  if (!write_match(draft, match)) return std::nullopt;
  write_replacement(draft, replace);
  return std::move(draft.made);
}

}  // namespace

std::vector<Peephole> peepholes_for(const Plan& plan, const Port& port, bool has_intervening_insn,
                                    Predicates& predicates) {
  std::vector<Peephole> all;
  for (Insns& match : spellings_of_match(plan, port)) {
    Insns replace = plan.replace;
    std::optional<Peephole> peephole = peephole_for(plan, port, match, replace, has_intervening_insn, predicates);
    if (!peephole && all.empty()) throw Unsupported("its constants cannot be worked out from its RTL");
    if (!peephole) continue;
    all.push_back(*std::move(peephole));
    if (!reverse_branch(match) || !reverse_branch(replace)) continue;
    peephole = peephole_for(plan, port, match, replace, has_intervening_insn, predicates);
    if (peephole) all.push_back(*std::move(peephole));
  }
  return all;
}

}  // namespace whittle::exporter::gcc

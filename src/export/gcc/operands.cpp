#include "export/gcc/operands.hpp"

#include <utility>

#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

using term::Op;

/// No constant of a rule has a name that ends so.
bool is_operand(const Term& term) { return term.is(Op::Var) && term.name().ends_with(')'); }

bool is_known(const Term& term) { return std::ranges::all_of(term::variables(term), is_operand); }

/// GCC's functions for counting bits take 64 of them.
std::string bit_count(const Term& count, const Speller& spell) {
  const std::string value = without_parentheses(gcc_expression(count[0], spell));
  if (count.is(Op::Clz)) return fmt::format("(clz_hwi ({}) - {}u)", value, kWordBits);
  if (count.is(Op::Ctz)) return fmt::format("unsigned (MIN (ctz_hwi ({}), {}))", value, kWordBits);
  return fmt::format("unsigned (popcount_hwi ({}))", value);
}

}  // namespace

std::optional<Range> range_tested(const Term& truth) {
  if (truth.is(Op::Ult) && truth[1].is_const() && truth[0].is(Op::Add) && truth[0][1].is_const() &&
      truth[0].width() <= kWordBits) {
    const Term& value = truth[0][0];
    const int64_t low = -term::as_signed(truth[0][1].value(), value.width());
    const int64_t high = low + static_cast<int64_t>(truth[1].value()) - 1;
    if ((low >= 0 || value.width() == kWordBits) && low <= high && std::cmp_less(high, term::sign_bit(value.width())))
      return Range{.value = value, .low = low, .high = high};
  }
  if (truth.is(Op::Ult) && truth[1].is_const() && is_operand(truth[0]) && truth[1].value() <= term::sign_bit(kWordBits))
    return Range{.value = truth[0], .high = static_cast<int64_t>(truth[1].value()) - 1};
  for (size_t side = 0; truth.is(Op::Eq) && side < 2; ++side) {
    const Term& extended = truth[side];
    const Term& value = truth[1 - side];
    if (!extended.is(Op::SExt) || value.width() != kWordBits ||
        extended[0] != term::extract(value, 0, extended[0].width()))
      continue;
    const auto half = static_cast<int64_t>(term::sign_bit(extended[0].width()));
    return Range{.value = value, .low = -half, .high = half - 1};
  }
  return std::nullopt;
}

std::string operand_name(int number) { return fmt::format("operands[{}]", number); }

Term integer_named(const std::string& expression) { return term::variable(expression, kWordBits); }

void Operands::check_count() const {
  constexpr int kMostOperands = 30;
  if (count_ > kMostOperands) throw Unsupported(fmt::format("it needs more than GCC's {} operands", kMostOperands));
}

/// Solves `formula == value` for a constant. A guess is enough, since the equation also becomes a condition.
void Operands::isolate(const Term& formula, const Term& value) {
  const auto known = [&](size_t side) { return formula.args().size() == 2 && is_known(formula[side]); };
  const auto word = [](const Term& part) { return term::resize(part, kWordBits); };
  if (formula.is(Op::Var) && !is_operand(formula) && formula.width() == kWordBits)
    constants_.try_emplace(formula, value);
  if (formula.is(Op::ZExt) || formula.is(Op::SExt)) isolate(formula[0], value);
  if (formula.is(Op::Not)) isolate(formula[0], ~value);
  if (formula.is(Op::Extract)) isolate(formula[0], value << term::like(value, formula.value()));
  if (formula.is(Op::Concat) && known(1)) isolate(formula[0], value >> term::like(value, formula[1].width()));
  if (formula.is(Op::Shl) && known(1)) isolate(formula[0], value >> word(formula[1]));
  if (formula.is(Op::Shl) && formula[0].is_const(1)) isolate(formula[1], term::unary(Op::Ctz, value));
  if (formula.is(Op::Add) && known(1)) isolate(formula[0], value - word(formula[1]));
  if (formula.is(Op::Sub) && known(0)) isolate(formula[1], word(formula[0]) - value);
}

Term without_double_negations(const Term& term) {
  const auto is_negation = [](const Term& part) { return part.is(Op::Sub) && part[0].is_zero(); };
  term::Substitution substitution(
      [&](const Term& part) { return is_negation(part) && is_negation(part[1]) ? part[1][1] : part; });
  return substitution(term);
}

Term Operands::solved(const Term& term) const {
  term::Substitution substitution;
  for (const auto& [constant, value] : constants_) substitution.set(constant, value);
  return without_double_negations(substitution(term));
}

bool Operands::solve(const rules::Rule& rule, std::span<const Term> conditions) {
  for (const auto& [formula, holder] : matched_) isolate(solved(formula), holder);
  for (const Term& condition : conditions) {
    if (condition.is(Op::Eq) && condition[1].is_const())
      isolate(solved(condition[0]), term::resize(condition[1], kWordBits));
  }
  return std::ranges::all_of(rule.constants, [&](const Term& constant) { return constants_.contains(constant); });
}

std::vector<Term> Operands::equations() const {
  std::vector<Term> all;
  all.reserve(matched_.size());
  for (const auto& [formula, holder] : matched_) all.push_back(term::eq(solved(formula), holder));
  return all;
}

std::string gcc_expression(const Term& term, const Speller& spell) {
  return c_expression(term, [&](const Term& part) {
    if (std::string own = spell ? spell(part) : ""; !own.empty()) return own;
    if (is_operand(part)) return fmt::format("unsigned ({})", part.name());
    if (part.is(Op::Apply)) return call_text(part, without_parentheses(gcc_expression(part[0], spell)));
    if (part.width() == kWordBits && (part.is(Op::Clz) || part.is(Op::Ctz) || part.is(Op::Popcount)))
      return bit_count(part, spell);
    const std::optional<Range> range = range_tested(part);
    if (!range) return std::string();
    std::string value = without_parentheses(gcc_expression(range->value, spell));
    if (is_operand(range->value))
      value = range->value.name();
    else if (range->low < 0)
      value = fmt::format("int ({})", value);
    return fmt::format("IN_RANGE ({}, {}, {})", value, range->low, range->high);
  });
}

}  // namespace whittle::exporter::gcc

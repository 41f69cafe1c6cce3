#include "export/gcc/operands.hpp"

#include <utility>

#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

using term::Op;

/// No constant of a rule has a name that ends so.
bool is_operand(const Term& term) { return term.is(Op::Var) && term.name().ends_with(')'); }

bool is_known(const Term& term) { return std::ranges::all_of(term::variables(term), is_operand); }

/// Whether all bits of its type in C++ are a value's own, so that it can be read as signed.
bool fills_its_type(const Term& value) { return value.width() == 32 || value.width() == 64; }

/// GCC's functions for counting bits take 64 of them.
std::string bit_count(const Term& count, const Speller& spell) {
  const std::string value = without_parentheses(gcc_expression(count[0], spell));
  const unsigned width = count.width();
  if (count.is(Op::Popcount)) return converted(fmt::format("popcount_hwi ({})", value), width);
  if (width == term::kMaxWidth)
    return converted(fmt::format("{}_hwi ({})", count.is(Op::Clz) ? "clz" : "ctz", value), width);
  if (count.is(Op::Clz)) return fmt::format("(clz_hwi ({}) - {}u)", value, term::kMaxWidth - width);
  return converted(fmt::format("MIN (ctz_hwi ({}), {})", value, width), width);
}

}  // namespace

std::optional<Range> range_tested(const Term& truth) {
  if (truth.is(Op::Ult) && truth[1].is_const() && truth[0].is(Op::Add) && truth[0][1].is_const()) {
    const Term& value = truth[0][0];
    const int64_t low = term::as_signed(-truth[0][1].value() & term::ones(value.width()), value.width());
    const auto high = static_cast<int64_t>(static_cast<Bits>(low) + truth[1].value() - 1);
    if ((low >= 0 || fills_its_type(value)) && low <= high && std::cmp_less(high, term::sign_bit(value.width())) &&
        low != INT64_MIN)
      return Range{.value = value, .low = low, .high = high};
  }
  if (truth.is(Op::Ult) && truth[1].is_const() && is_operand(truth[0]) &&
      truth[1].value() <= term::sign_bit(truth[0].width()))
    return Range{.value = truth[0], .high = static_cast<int64_t>(truth[1].value() - 1)};
  for (size_t side = 0; truth.is(Op::Eq) && side < 2; ++side) {
    const Term& extended = truth[side];
    const Term& value = truth[1 - side];
    if (!extended.is(Op::SExt) || !fills_its_type(value) || extended[0] != term::extract(value, 0, extended[0].width()))
      continue;
    const auto half = static_cast<int64_t>(term::sign_bit(extended[0].width()));
    return Range{.value = value, .low = -half, .high = half - 1};
  }
  return std::nullopt;
}

std::string operand_name(int number) { return fmt::format("operands[{}]", number); }

std::string converted(const std::string& value, unsigned width, bool is_signed) {
  if (width > 32) return fmt::format("{}int64_t ({})", is_signed ? "" : "u", value);
  return fmt::format("{} ({})", is_signed ? "int" : "unsigned", value);
}

Term Operands::integer_in(int operand) const { return integer_named("INTVAL (" + operand_name(operand) + ')'); }

void Operands::check_count() const {
  constexpr int kMostOperands = 30;
  if (count_ > kMostOperands) throw Unsupported(fmt::format("it needs more than GCC's {} operands", kMostOperands));
}

/// Solves `formula == value` for a constant. A guess is enough, since the equation also becomes a condition.
void Operands::isolate(const Term& formula, const Term& value) {
  const auto known = [&](size_t side) { return formula.args().size() == 2 && is_known(formula[side]); };
  const auto word = [&](const Term& part) { return term::resize(part, word_); };
  if (formula.is(Op::Var) && !is_operand(formula) && formula.width() == word_) constants_.try_emplace(formula, value);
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
      isolate(solved(condition[0]), term::resize(condition[1], word_));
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
    if (is_operand(part)) return converted(part.name(), part.width());
    if (part.is(Op::Apply)) return call_text(part, without_parentheses(gcc_expression(part[0], spell)));
    if (fills_its_type(part) && (part.is(Op::Clz) || part.is(Op::Ctz) || part.is(Op::Popcount)))
      return bit_count(part, spell);
    const std::optional<Range> range = range_tested(part);
    if (!range) return std::string();
    std::string value = without_parentheses(gcc_expression(range->value, spell));
    if (is_operand(range->value))
      value = range->value.name();
    else if (range->low < 0)
      value = converted(value, range->value.width(), true);
    return fmt::format("IN_RANGE ({}, {}, {})", value, range->low, range->high);
  });
}

}  // namespace whittle::exporter::gcc

#include "export/gcc/operands.hpp"

#include <utility>

#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

using term::Op;

constexpr std::string_view kOperandMark = "operands[";

bool is_operand(const Term& term) { return term.is(Op::Var) && term.name().starts_with(kOperandMark); }

bool is_known(const Term& term) { return std::ranges::all_of(term::variables(term), is_operand); }

void add_conjuncts(const Term& truth, std::vector<Term>& list) {
  if (truth.is(Op::And)) {
    for (const Term& part : truth.args()) add_conjuncts(part, list);
  } else if (!truth.is_ones() && !contains(list, truth)) {
    list.push_back(truth);
  }
}

struct Range {
  Term value;  ///< It is signed if `low` is negative.
  int64_t low = 0;
  int64_t high = 0;
};

/// The range that a condition tests for, if it is a range check.
std::optional<Range> range_tested(const Term& truth) {
  if (truth.is(Op::Ult) && truth[1].is_const() && truth[0].is(Op::Add) && truth[0][1].is_const() &&
      truth[0].width() <= kWordBits) {
    const Term& value = truth[0][0];
    const int64_t low = -term::as_signed(truth[0][1].value(), value.width());
    const int64_t high = low + static_cast<int64_t>(truth[1].value()) - 1;
    if ((low >= 0 || value.width() == kWordBits) && low <= high && std::cmp_less(high, term::sign_bit(value.width())))
      return Range{.value = value, .low = low, .high = high};
  }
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

}  // namespace

std::vector<Term> conjuncts_of(std::span<const Term> truths) {
  std::vector<Term> list;
  for (const Term& truth : truths) add_conjuncts(truth, list);
  return list;
}

std::string operand_name(int number) { return fmt::format("{}{}]", kOperandMark, number); }

void Operands::check_count() const {
  constexpr int kMostOperands = 30;
  if (count_ > kMostOperands) throw Unsupported(fmt::format("it needs more than GCC's {} operands", kMostOperands));
}

std::string Operands::match_number(const Term& value) {
  if (value.is_const()) return "";
  const int number = add();
  holders_[matched_.emplace_back(value, term::variable(operand_name(number), kWordBits)).second] = number;
  return fmt::format("(match_operand {} \"const_int_operand\")", number);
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

Term Operands::solved(const Term& term) {
  term::Substitution substitution;
  for (const auto& [constant, value] : constants_) substitution.set(constant, value);
  return substitution(term);
}

std::optional<std::vector<Term>> Operands::solve(const rules::Rule& rule, std::vector<Term> conditions) {
  for (const auto& [formula, operand] : matched_) isolate(solved(formula), operand);
  for (const Term& condition : conditions) {
    if (condition.is(Op::Eq) && condition[1].is_const())
      isolate(solved(condition[0]), term::resize(condition[1], kWordBits));
  }
  if (!std::ranges::all_of(rule.constants, [&](const Term& constant) { return constants_.contains(constant); }))
    return std::nullopt;
  for (const auto& [formula, operand] : matched_) conditions.push_back(term::eq(formula, operand));
  for (Term& condition : conditions) condition = solved(condition);
  std::vector<Term> conjuncts = conjuncts_of(conditions);
  if (contains(conjuncts, term::truth(false))) return std::nullopt;
  return conjuncts;
}

int Operands::make_number(const Term& value, std::vector<std::string>& statements) {
  const Term made = solved(value);
  const auto [holder, is_new] = holders_.try_emplace(made, count_);
  if (is_new)
    statements.push_back(fmt::format("{} = gen_int_mode ({}, {}mode);", operand_name(add()), c(made), kWordMode));
  return holder->second;
}

std::string Operands::c(const Term& term, const Speller& spell) {
  return c_expression(term, [&](const Term& part) {
    if (is_operand(part)) return fmt::format("unsigned (INTVAL ({}))", part.name());
    if (part.is(Op::Not) && part[0].is(Op::Eq))
      return fmt::format("({} != {})", c(part[0][0], spell), c(part[0][1], spell));
    if (const std::optional<Range> range = range_tested(part)) {
      std::string value = c(range->value, spell);
      if (range->low < 0)
        value =
            is_operand(range->value) ? fmt::format("INTVAL ({})", range->value.name()) : fmt::format("int ({})", value);
      return fmt::format("IN_RANGE ({}, {}, {})", value, range->low, range->high);
    }
    return spell ? spell(part) : "";
  });
}

}  // namespace whittle::exporter::gcc

#include <absl/cleanup/cleanup.h>

#include "isa/elaborate.hpp"
#include "isa/instruction.hpp"

namespace whittle::isa {
namespace {

using spec::Expr;
using term::Op;

const std::map<std::string, term::FloatFunction>& float_functions() {
  static const std::map<std::string, term::FloatFunction> by_name{
      {"float_add", term::FloatFunction::Add},
      {"float_multiply", term::FloatFunction::Multiply},
      {"float_divide", term::FloatFunction::Divide},
      {"float_root", term::FloatFunction::Root},
      {"float_fused", term::FloatFunction::Fused},
      {"float_resize", term::FloatFunction::Resize},
      {"float_to_integer", term::FloatFunction::ToInteger},
      {"float_from_integer", term::FloatFunction::FromInteger}};
  return by_name;
}

Value literal(Bits number) { return {.term = term::constant(number, term::kMaxWidth), .is_literal = true}; }

void need_arguments(const Expr& call, size_t least, size_t most) {
  if (call.args.size() < least || call.args.size() > most) {
    fail_at(call.where, "'{}' takes {} argument(s), not {}", call.text, most, call.args.size());
  }
}

/// Shifts by an amount of any width.
Term shifted(Op op, const Term& a, const Term& amount) {
  const Term fitted = term::resize(amount, a.width());
  if (amount.width() <= a.width()) return term::binary(op, a, fitted);
  const Term limit = term::like(amount, a.width());
  if (op == Op::Rotr) return term::binary(op, a, term::resize(term::binary(Op::URem, amount, limit), a.width()));
  return term::binary(op, a, term::ite(term::ult(amount, limit), fitted, term::like(a, a.width())));
}

Term compared(const std::string& symbol, const Term& a, const Term& b, bool is_signed) {
  const auto less = is_signed ? term::slt : term::ult;
  if (symbol == "==") return term::eq(a, b);
  if (symbol == "!=") return ~term::eq(a, b);
  if (symbol == "<") return less(a, b);
  if (symbol == ">") return less(b, a);
  return symbol == "<=" ? ~less(b, a) : ~less(a, b);
}

std::optional<Op> arithmetic(const std::string& symbol, bool is_signed) {
  static const std::map<std::string, std::pair<Op, Op>> operators{
      {"+", {Op::Add, Op::Add}},   {"-", {Op::Sub, Op::Sub}}, {"*", {Op::Mul, Op::Mul}}, {"/", {Op::UDiv, Op::SDiv}},
      {"%", {Op::URem, Op::SRem}}, {"&", {Op::And, Op::And}}, {"|", {Op::Or, Op::Or}},   {"^", {Op::Xor, Op::Xor}}};
  const auto found = operators.find(symbol);
  if (found == operators.end()) return std::nullopt;
  return is_signed ? found->second.second : found->second.first;
}

/// The width that two operands share, or zero if both are literals.
unsigned shared_width(const Value& a, const Value& b) {
  if (a.term && !a.is_literal) return a.term.width();
  return b.term && !b.is_literal ? b.term.width() : 0;
}

}  // namespace

Term Elaborator::pure(const Expr& expr, const Scope& scope, unsigned width) { return sized(expr, scope, width); }

Term Elaborator::pure(const spec::Helper& helper, const Term& argument) {
  const Location where = helper.body.empty() ? Location{} : helper.body[0].where;
  const std::vector<std::string>& parameters = helper.signature.parameters;
  if (parameters.empty()) fail_at(where, "a relocation takes an argument");
  Scope scope{{parameters[0], {.term = argument}}};
  for (const std::string& name : parameters) scope.emplace(name, Value{.term = symbol(name, isa_.word)});
  return fit(run(helper.body, scope, &helper.signature), 0, where);
}

Term Elaborator::fit(const Value& given, unsigned width, const Location& where) const {
  if (!given.term) fail_at(where, "expected a single value here");
  if (!given.is_literal) {
    if (width != 0 && given.term.width() != width) {
      fail_at(where, "a value of {} bits where {} are needed", given.term.width(), width);
    }
    return given.term;
  }
  if (width == 0) width = isa_.word;
  const Bits number = given.term.value();
  const bool fits = number <= term::ones(width) || ~number < term::sign_bit(width);
  if (given.term.is_const() && !fits) fail_at(where, "{} does not fit in {} bits", static_cast<int64_t>(number), width);
  return term::resize(given.term, width);
}

Term Elaborator::sized(const Expr& expr, const Scope& scope, unsigned width) {
  return fit(value(expr, scope), width, expr.where);
}

Value Elaborator::value(const Expr& expr, const Scope& scope) {
  constexpr int kMaxDepth = 250;
  constexpr int kMaxSteps = 100'000;
  const absl::Cleanup leave = [&] { --depth_; };
  if (++depth_ > kMaxDepth || ++steps_ > kMaxSteps)
    fail_at(expr.where, "helpers call themselves, or expand past the limit");
  switch (expr.kind) {
    case Expr::Kind::Number:
      return expr.width == 0 ? literal(expr.value) : Value{.term = term::constant(expr.value, expr.width)};
    case Expr::Kind::Name: return named(expr, scope);
    case Expr::Kind::Call: return call(expr, scope);
    case Expr::Kind::Member: return member(expr, scope);
    case Expr::Kind::Operator: return expr.text == "?" ? conditional(expr, scope) : operation(expr, scope);
    case Expr::Kind::Slice: break;
  }
  const Term whole = sized(expr.args[0], scope);
  if (expr.value + expr.width > whole.width()) fail_at(expr.where, "the value has only {} bits", whole.width());
  return {.term = term::extract(whole, static_cast<unsigned>(expr.value), expr.width)};
}

Value Elaborator::named(const Expr& expr, const Scope& scope) {
  if (const auto found = scope.find(expr.text); found != scope.end()) {
    const Binding* row = found->second.row;
    return row != nullptr && row->choice->signature.parameters.empty() ? row_value(*row, {}) : found->second;
  }
  if (expr.text == "big_endian") return {.term = term::truth(isa_.big_endian)};
  std::vector<std::string> valid = keys_of(scope);
  if (mode_ != Mode::Pure) {
    if (expr.text == "here") return {.term = isa_.pc};
    if (expr.text == "nearby" && mode_ == Mode::Behaviour) return {.term = isa_.nearby};
    if (expr.text == "next" && mode_ == Mode::Behaviour) return {.term = isa_.pc + isa_.size};
    const std::optional<Reg> reg = isa_.find_register(expr.text);
    if (reg && isa_.registers[*reg].name == expr.text) {
      return mode_ == Mode::Operands ? Value{.term = term::constant(*reg, kRegBits)} : port_value({.fixed = *reg});
    }
    if (expr.text == "predicated") return {.term = term::truth(form_->condition != 0)};
    for (const Register& known : isa_.registers) valid.push_back(known.name);
  }
  fail_at(expr.where, "{}", unknown_name("name", expr.text, valid));
}

Value Elaborator::member(const Expr& expr, const Scope& scope) {
  const Value whole = value(expr.args[0], scope);
  const auto found = std::ranges::find(whole.member_names, expr.text);
  if (found == whole.member_names.end())
    fail_at(expr.where, "{}", unknown_name("member", expr.text, whole.member_names));
  return whole.members[static_cast<size_t>(found - whole.member_names.begin())];
}

Value Elaborator::conditional(const Expr& expr, const Scope& scope) {
  const Term condition = sized(expr.args[0], scope, 1);
  const Value then = guarded(condition, [&] { return value(expr.args[1], scope); });
  const Value otherwise = guarded(~condition, [&] { return value(expr.args[2], scope); });
  const unsigned shared = shared_width(then, otherwise);
  const unsigned width = shared == 0 ? term::kMaxWidth : shared;
  return {.term = term::ite(condition, fit(then, width, expr.where), fit(otherwise, width, expr.where)),
          .is_literal = shared == 0};
}

Term Elaborator::joined(const Value& left, const Value& right, const Location& where) const {
  if (left.is_literal || right.is_literal) fail_at(where, "'++' needs widths: write the number as 0b...");
  const Term high = fit(left, 0, where);
  const Term low = fit(right, 0, where);
  if (high.width() + low.width() > term::kMaxWidth) fail_at(where, "wider than the limit of 64 bits");
  return term::concat(high, low);
}

Value Elaborator::operation(const Expr& expr, const Scope& scope) {
  const std::string& symbol = expr.text;
  if (symbol == "!") return {.term = ~sized(expr.args[0], scope, 1)};
  if (symbol == "&&" || symbol == "||") {
    // Ports are numbered as they are met, so the order must not be left to the C++ compiler.
    const Term first = sized(expr.args[0], scope, 1);
    return {.term = term::binary(symbol == "&&" ? Op::And : Op::Or, first, sized(expr.args[1], scope, 1))};
  }
  const Value left = value(expr.args[0], scope);
  const Value right = expr.args.size() == 2 ? value(expr.args[1], scope) : left;
  if (symbol == "++") return {.term = joined(left, right, expr.where)};
  const unsigned shared = shared_width(left, right);
  if (symbol == "<<" || symbol == ">>") {
    const Op rightwards = left.is_signed ? Op::AShr : Op::LShr;
    const Term a = fit(left, shared == 0 ? term::kMaxWidth : 0, expr.where);
    return {.term = shifted(symbol == "<<" ? Op::Shl : rightwards, a, fit(right, 0, expr.where)),
            .is_literal = shared == 0,
            .is_signed = left.is_signed};
  }
  const Term a = fit(left, shared == 0 ? term::kMaxWidth : shared, expr.where);
  const Term b = fit(right, a.width(), expr.where);
  const bool is_signed = (left.is_signed || left.is_literal) && (right.is_signed || right.is_literal);
  Value result{.is_literal = shared == 0, .is_signed = is_signed && shared != 0};
  if (expr.args.size() == 1) {
    result.term = symbol == "~" ? ~a : -a;
  } else if (const std::optional<Op> op = arithmetic(symbol, is_signed)) {
    result.term = term::binary(*op, a, b);
  } else {
    result = {.term = compared(symbol, a, b, is_signed)};
  }
  return result;
}

Value Elaborator::results(const spec::Signature& signature, const std::vector<Expr>& list, const Scope& scope) {
  if (list.size() == 1) return value(list[0], scope);
  Value tuple;
  if (list.empty()) return tuple;
  if (list.size() != signature.members.size()) {
    fail_at(list[0].where, "{} values where '->' names {}", list.size(), signature.members.size());
  }
  tuple.member_names = signature.members;
  for (const Expr& item : list) tuple.members.push_back(value(item, scope));
  return tuple;
}

Value Elaborator::row_value(const Binding& binding, Scope arguments) {
  return results(binding.choice->signature, binding.row->values, scope_of(binding, std::move(arguments)));
}

Value Elaborator::call(const Expr& expr, const Scope& scope) {
  const auto arguments = [&](const spec::Signature& signature) {
    need_arguments(expr, signature.parameters.size(), signature.parameters.size());
    Scope inner;
    for (size_t i = 0; i < expr.args.size(); ++i) inner[signature.parameters[i]] = value(expr.args[i], scope);
    return inner;
  };
  if (const auto found = scope.find(expr.text); found != scope.end() && found->second.row != nullptr) {
    return row_value(*found->second.row, arguments(found->second.row->choice->signature));
  }
  if (const auto found = isa_.spec.helpers.find(expr.text); found != isa_.spec.helpers.end()) {
    return run(found->second.body, arguments(found->second.signature), &found->second.signature);
  }
  return builtin(expr, scope);
}

unsigned Elaborator::width_argument(const Expr& expr, const Scope& scope) {
  const Term width = sized(expr, scope);
  if (!width.is_const() || width.value() < 1 || width.value() > term::kMaxWidth) {
    fail_at(expr.where, "a width is a constant from 1 to 64; for a wider product there is 'multiply_high'");
  }
  return static_cast<unsigned>(width.value());
}

Value Elaborator::floating(const Expr& expr, const Scope& scope, term::FloatFunction function) {
  const bool is_from_integer = function == term::FloatFunction::FromInteger;
  const size_t count = term::arity_of(function);
  need_arguments(expr, count + (is_from_integer ? 2 : 1), count + (is_from_integer ? 2 : 1));
  std::array<Term, 3> operands{sized(expr.args[0], scope, is_from_integer ? term::kMaxWidth : 0)};
  for (size_t i = 1; i < count; ++i) operands[i] = sized(expr.args[i], scope, operands[0].width());
  const unsigned width = is_from_integer ? width_argument(expr.args[1], scope) : operands[0].width();
  if (width != 32 && width != 64) fail_at(expr.where, "a float has 32 or 64 bits, not {}", width);
  const Term mode = sized(expr.args.back(), scope, 3);
  Value result{.member_names = {"value", "flags"}};
  for (const Op op : {Op::Float, Op::FloatFlags}) {
    Term chosen;
    for (unsigned rounding = term::kRoundings; rounding-- > 0;) {
      const term::FloatOperation operation{
          .function = function, .rounding = static_cast<term::Rounding>(rounding), .is_double = width == 64};
      const Term rounded = term::floating(op, operation, operands);
      chosen = chosen ? term::ite(term::eq(mode, rounding), rounded, chosen) : rounded;
    }
    result.members.push_back({.term = chosen});
  }
  return result;
}

Term Elaborator::names(const Binding& row, const Term& reg) const {
  Term any = term::truth(false);
  for (const Binding* inner : row.rows) any = any | names(*inner, reg);
  for (const auto& [name, index] : row.operands) {
    if (form_->operands[index].is_register()) any = any | term::eq(meaning_.operands[index], reg);
  }
  return any;
}

Term Elaborator::choice_names(const Expr& expr, const Scope& scope) {
  const auto choice = scope.find(expr.args[0].text);
  if (mode_ != Mode::Operands || choice == scope.end() || choice->second.row == nullptr)
    fail_at(expr.where, "'names' takes a choice and a register, and stands in a 'where'");
  return names(*choice->second.row, sized(expr.args[1], scope, kRegBits));
}

Term Elaborator::same_register(const Expr& expr, const Scope& scope) {
  const std::array ports{value(expr.args[0], scope).port, value(expr.args[1], scope).port};
  if (std::ranges::any_of(ports, [&](int port) { return port < 0 || meaning_.ports[port].operand >= 0; }))
    fail_at(expr.where, "'same' compares members of lists and named registers");
  return term::truth(meaning_.ports[ports[0]].fixed == meaning_.ports[ports[1]].fixed);
}

Value Elaborator::builtin(const Expr& expr, const Scope& scope) {
  static const std::map<std::string, std::pair<size_t, size_t>> arities{
      {"sext", {1, 2}},      {"zext", {1, 2}},     {"signed", {1, 1}}, {"unsigned", {1, 1}}, {"clz", {1, 1}},
      {"ctz", {1, 1}},       {"popcount", {1, 1}}, {"ror", {2, 2}},    {"load", {2, 2}},     {"store", {2, 2}},
      {"undefined", {1, 1}}, {"same", {2, 2}},     {"width", {1, 1}},  {"names", {2, 2}},    {"multiply_high", {2, 2}}};
  const std::string& name = expr.text;
  if (const auto found = float_functions().find(name); found != float_functions().end())
    return floating(expr, scope, found->second);
  const auto arity = arities.find(name);
  if (arity == arities.end()) {
    std::vector<std::string> valid = keys_of(arities);
    std::ranges::copy(keys_of(isa_.spec.helpers), std::back_inserter(valid));
    std::ranges::copy(keys_of(float_functions()), std::back_inserter(valid));
    fail_at(expr.where, "{}", unknown_name("function", name, valid));
  }
  need_arguments(expr, arity->second.first, arity->second.second);
  if (name == "undefined") {
    need_behaviour(expr.where);
    std::vector<Term>& undefined = meaning_.actions.undefined;
    const unsigned width = width_argument(expr.args[0], scope);
    return {.term = undefined.emplace_back(term::variable(fmt::format("@undefined{}", undefined.size()), width))};
  }
  if (name == "names") return {.term = choice_names(expr, scope)};
  if (name == "multiply_high") {
    const Value a = value(expr.args[0], scope);
    const Value b = value(expr.args[1], scope);
    const unsigned width = shared_width(a, b);
    return {.term =
                term::upper_product(fit(a, width, expr.where), a.is_signed, fit(b, width, expr.where), b.is_signed)};
  }
  if (name == "same") return {.term = same_register(expr, scope)};
  const Term a = sized(expr.args[0], scope, name == "load" || name == "store" ? isa_.word : 0);
  if (name == "load") {
    const std::string loaded = fmt::format("@loaded{}", meaning_.actions.accesses.size());
    return {.term = access(false, a, term::variable(loaded, width_argument(expr.args[1], scope)), expr.where)};
  }
  if (name == "store") {
    access(true, a, sized(expr.args[1], scope), expr.where);
    return {};
  }
  if (name == "sext" || name == "zext") {
    const unsigned width = expr.args.size() == 2 ? width_argument(expr.args[1], scope) : isa_.word;
    if (width < a.width()) fail_at(expr.where, "cannot extend {} bits to {}", a.width(), width);
    return {.term = name == "sext" ? term::sext(a, width) : term::zext(a, width)};
  }
  if (name == "width") return literal(a.width());
  if (name == "ror") return {.term = shifted(Op::Rotr, a, sized(expr.args[1], scope))};
  if (name == "signed" || name == "unsigned") return {.term = a, .is_signed = name == "signed"};
  if (name == "popcount") return {.term = term::unary(Op::Popcount, a)};
  return {.term = term::unary(name == "clz" ? Op::Clz : Op::Ctz, a)};
}

}  // namespace whittle::isa

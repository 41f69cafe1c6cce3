#include "export/c_expression.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/error.hpp"

namespace whittle::exporter {
namespace {

using term::Op;
using term::Term;

class CPrinter {
 public:
  explicit CPrinter(const Speller& spell) : spell_(spell) {}

  std::string operator()(const Term& term) const {
    if (std::string own = spell_(term); !own.empty()) return own;
    if (term.is_const()) return term.width() == 1 ? std::to_string(term.value()) : number(term.value(), term.width());
    if (term.is(Op::Var) || term.is(Op::Apply) || term::is_floating(term.op()))
      throw Unsupported("it needs a value that C cannot spell");
    if (is_comparison(term)) return comparison(term, false);
    // The caller may have its own spelling for what is negated.
    if (term.is(Op::Not) && is_comparison(term[0]) && spell_(term[0]).empty()) return comparison(term[0], true);
    if (term.is(Op::Ite)) return fmt::format("({} ? {} : {})", (*this)(term[0]), (*this)(term[1]), (*this)(term[2]));
    if (term.width() == 1 && term[0].width() == 1 && (term.is(Op::Not) || term.is(Op::And) || term.is(Op::Or)))
      return logic(term);
    if (term.args().size() == 1) return unary(term, word(term[0]));
    if (term.is(Op::Add) && term[1].is_const() && is_small(-term[1].value() & term::ones(term.width())))
      return cut(fmt::format("({} - {})", word(term[0]), -term[1].value() & term::ones(term.width())), term.width());
    return binary(term, word(term[0]), right(term[1]));
  }

 private:
  static unsigned carrier(unsigned width) { return width <= 32 ? 32 : 64; }
  static bool is_small(term::Bits value) { return value < 4096; }
  static std::string number(term::Bits value, unsigned width) {
    return (is_small(value) ? std::to_string(value) : fmt::format("{:#x}", value)) + (width <= 32 ? "u" : "ull");
  }
  static std::string cut(const std::string& text, unsigned width) {
    return width == carrier(width) ? text : fmt::format("({} & {})", text, number(term::ones(width), width));
  }
  static std::string cast(const std::string& text, unsigned width) {
    return fmt::format("({}) {}", unsigned_type(width), text);
  }
  static std::string as_signed(const Term& term, const std::string& text) {
    const unsigned width = term.width();
    // C has no literal for the least `long long`.
    if (term.is_const() && term.value() != term::sign_bit(term::kMaxWidth))
      return fmt::format("{}", term::as_signed(term.value(), width));
    if (width == carrier(width)) return fmt::format("({}) {}", signed_type(width), text);
    return fmt::format("((long long) ({0} ^ {1}) - (long long) {1})", text, number(term::sign_bit(width), width));
  }

  std::string word(const Term& term) const { return term.width() == 1 ? cast((*this)(term), 1) : (*this)(term); }

  /// The left operand makes an operation unsigned, so a small number on the right needs no suffix.
  std::string right(const Term& term) const {
    return term.is_const() && is_small(term.value()) ? std::to_string(term.value()) : word(term);
  }

  static bool is_comparison(const Term& term) { return term.is(Op::Eq) || term.is(Op::Ult) || term.is(Op::Slt); }

  std::string comparison(const Term& term, bool is_negated) const {
    std::string a = word(term[0]);
    std::string b = right(term[1]);
    if (term.is(Op::Eq)) return fmt::format("({} {} {})", a, is_negated ? "!=" : "==", b);
    if (term.is(Op::Slt)) {
      a = as_signed(term[0], a);
      b = as_signed(term[1], b);
    }
    return fmt::format("({} {} {})", a, is_negated ? ">=" : "<", b);
  }

  void add_operands(const Term& term, Op op, std::vector<std::string>& operands) const {
    if (term.is(op)) {
      for (const Term& part : term.args()) add_operands(part, op, operands);
    } else {
      const std::string text = (*this)(term);
      operands.push_back(is_comparison(term.is(Op::Not) ? term[0] : term) ? without_parentheses(text) : text);
    }
  }

  /// The operands of `&&` and `||` are sorted, so that equal conditions read alike.
  std::string logic(const Term& term) const {
    if (term.is(Op::Not)) return '!' + (*this)(term[0]);
    std::vector<std::string> operands;
    add_operands(term, term.op(), operands);
    std::ranges::sort(operands);
    return fmt::format("({})", fmt::join(operands, term.is(Op::And) ? " && " : " || "));
  }

  static std::string unary(const Term& term, const std::string& a) {
    const unsigned width = term.width();
    const auto count = [&](std::string_view name) { return cast(fmt::format("__builtin_{}ll ({})", name, a), width); };
    switch (term.op()) {
      case Op::Not: return cut('~' + a, width);
      case Op::ZExt: return carrier(width) == carrier(term[0].width()) ? a : '(' + cast(a, width) + ')';
      case Op::SExt: return cut('(' + cast(as_signed(term[0], a), width) + ')', width);
      case Op::Clz:
        return fmt::format("({} ? {} - {} : {})", a, count("clz"), number(64 - width, width), number(width, width));
      case Op::Ctz: return fmt::format("({} ? {} : {})", a, count("ctz"), number(width, width));
      case Op::Popcount: return '(' + count("popcount") + ')';
      default: break;
    }
    const std::string shifted = term.value() == 0 ? a : fmt::format("({} >> {})", a, term.value());
    return cut(carrier(width) == carrier(term[0].width()) ? shifted : '(' + cast(shifted, width) + ')', width);
  }

  static std::string shift(const Term& term, const std::string& a, const std::string& b) {
    const unsigned width = term.width();
    const auto by = [&](const std::string& amount) {
      if (term.is(Op::LShr)) return fmt::format("({} >> {})", a, amount);
      if (term.is(Op::Shl)) return cut(fmt::format("({} << {})", a, amount), width);
      const std::string widen = term[0].is_const() && width > 32 ? "(long long) " : "";
      return cut('(' + cast(fmt::format("({} >> {})", widen + as_signed(term[0], a), amount), width) + ')', width);
    };
    if (term[1].facts().max < width) return by(b);
    return fmt::format("({} < {} ? {} : {})", b, number(width, width), by(b),
                       term.is(Op::AShr) ? by(std::to_string(width - 1)) : number(0, width));
  }

  static std::string divide(const Term& term, const std::string& a, const std::string& b) {
    const unsigned width = term.width();
    const bool is_rest = term.is(Op::URem) || term.is(Op::SRem);
    const char symbol = is_rest ? '%' : '/';
    const std::string ones = number(term::ones(width), width);
    std::string usual = fmt::format("{} {} {}", a, symbol, b);
    if (term.is(Op::SDiv) || term.is(Op::SRem)) {
      const std::string exact = fmt::format("({} {} {})", as_signed(term[0], a), symbol, as_signed(term[1], b));
      usual =
          cut(fmt::format("({} == {} ? {} : {})", b, ones, is_rest ? number(0, width) : '-' + a, cast(exact, width)),
              width);
    }
    return fmt::format("({} == 0 ? {} : {})", b, is_rest ? a : ones, usual);
  }

  static std::string binary(const Term& term, const std::string& a, const std::string& b) {
    const unsigned width = term.width();
    const auto plain = [&](std::string_view symbol) { return fmt::format("({} {} {})", a, symbol, b); };
    switch (term.op()) {
      case Op::And: return plain("&");
      case Op::Or: return plain("|");
      case Op::Xor: return plain("^");
      case Op::Add: return cut(plain("+"), width);
      case Op::Sub: return cut(plain("-"), width);
      case Op::Mul: return cut(plain("*"), width);
      case Op::MulHigh: return '(' + cast(fmt::format("((unsigned __int128) {} * {} >> {})", a, b, width), width) + ')';
      case Op::Concat: return fmt::format("(({} << {}) | {})", cast(a, width), term[1].width(), b);
      case Op::Rotr:
        return cut(fmt::format("(({0} >> {1} % {2}) | ({0} << ({2} - {1} % {2}) % {2}))", a, b, width), width);
      default: return term::is_division(term.op()) ? divide(term, a, b) : shift(term, a, b);
    }
  }

  const Speller& spell_;
};

}  // namespace

std::string c_expression(const Term& term, const Speller& spell) { return CPrinter(spell)(term); }

std::string without_parentheses(const std::string& expression) {
  int depth = 0;
  for (size_t i = 0; i + 1 < expression.size(); ++i) {
    depth += (expression[i] == '(' ? 1 : 0) - (expression[i] == ')' ? 1 : 0);
    if (depth == 0) return expression;
  }
  return depth == 0 ? expression : expression.substr(1, expression.size() - 2);
}

std::string as_conjunct(const std::string& expression) {
  std::string bare = without_parentheses(expression);
  int depth = 0;
  for (std::string_view rest = bare; !rest.empty(); rest.remove_prefix(1)) {
    depth += (rest[0] == '(' ? 1 : 0) - (rest[0] == ')' ? 1 : 0);
    if (depth == 0 && (rest.starts_with("||") || rest[0] == '?' || rest[0] == ',')) return '(' + bare + ')';
  }
  return bare;
}

}  // namespace whittle::exporter

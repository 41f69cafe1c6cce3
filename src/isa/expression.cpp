#include "isa/expression.hpp"

#include <absl/strings/escaping.h>

#include <charconv>

#include "isa/elaborate.hpp"
#include "isa/instruction.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::isa {
namespace {

using term::Op;

struct BinaryOperator {
  std::string_view symbol;
  int level;
  std::optional<Op> op{};
};

/// GNU as binds the bitwise operators tighter than addition, and shifts as tightly as multiplication. Those without an
/// `Op` take numbers only.
// NOLINTBEGIN(modernize-use-designated-initializers)
constexpr auto kOperators = std::to_array<BinaryOperator>({{"||", 0},
                                                           {"&&", 1},
                                                           {"<<", 5, Op::Shl},
                                                           {">>", 5, Op::LShr},
                                                           {"==", 2},
                                                           {"!=", 2},
                                                           {"<>", 2},
                                                           {"<=", 2},
                                                           {">=", 2},
                                                           {"<", 2},
                                                           {">", 2},
                                                           {"*", 5, Op::Mul},
                                                           {"/", 5, Op::SDiv},
                                                           {"%", 5, Op::SRem},
                                                           {"|", 4, Op::Or},
                                                           {"&", 4, Op::And},
                                                           {"^", 4, Op::Xor},
                                                           {"+", 3, Op::Add},
                                                           {"-", 3, Op::Sub}});
// NOLINTEND(modernize-use-designated-initializers)

/// A comparison that holds gives all ones, and a logical operator one.
int64_t verdict_of(std::string_view symbol, int64_t left, int64_t right) {
  if (symbol == "||") return left != 0 || right != 0 ? 1 : 0;
  if (symbol == "&&") return left != 0 && right != 0 ? 1 : 0;
  if (symbol == "!=") symbol = "<>";
  const char order = left < right ? '<' : '>';
  return contains(symbol, left == right ? '=' : order) ? -1 : 0;
}

constexpr int kMostOperators = 1000;

Term number(Bits value) { return term::constant(value, term::kMaxWidth); }

/// Each reading function gives a null term if the text is no expression.
class ExpressionReader {
 public:
  ExpressionReader(const Isa& isa, std::string_view text, const Resolver& resolve, bool any_name)
      : isa_(isa), text_(text), resolve_(resolve), any_name_(any_name) {}

  std::string_view rest() const { return text_; }

  Number operand() {
    text_ = trim(text_);
    for (const auto& [name, helper] : isa_.spec.relocations) {
      // One such as `:low:` applies to all that follows, without brackets.
      const std::string start = lower(name) + (name.ends_with(':') ? "" : "(");
      if (lower(text_.substr(0, start.size())) != start) continue;
      text_.remove_prefix(start.size());
      any_name_ = true;
      const Term argument = binary(0, 0);
      if (!argument || (start.ends_with('(') && !accept(")"))) return {};
      return {.value = Elaborator(isa_).pure(helper, term::resize(argument, isa_.word)), .is_relocated = true};
    }
    if (text_.starts_with('%')) return unknown_relocation();
    const Term value = binary(0, 0);
    for (const std::string& suffix : isa_.dialect.call_suffixes) accept(suffix);
    return {.value = value};
  }

 private:
  /// A relocation operator that the spec lacks. All we know is that the same text has the same value.
  Number unknown_relocation() {
    const std::string name = '%' + lower(leading(text_.substr(1), is_word));
    text_.remove_prefix(name.size());
    any_name_ = true;
    const Term argument = name.size() > 1 && accept("(") ? binary(0, 0) : Term();
    if (!argument || !accept(")")) return {};
    std::string all = name;
    for (const Term& part : term::variables(argument)) all += ' ' + part.name();
    return {.value = symbol(fmt::format("{} #{:x}", all, argument.hash()), isa_.word),
            .is_relocated = true,
            .fits_any_width = true};
  }

  bool accept(std::string_view symbol) {
    text_ = trim(text_);
    if (!text_.starts_with(symbol)) return false;
    text_.remove_prefix(symbol.size());
    return true;
  }

  Term binary(int level, int depth) {
    Term left = unary(depth);
    while (left) {
      text_ = trim(text_);
      const auto* const next =
          std::ranges::find_if(kOperators, [&](const BinaryOperator& op) { return text_.starts_with(op.symbol); });
      if (next == kOperators.end() || next->level < level) break;
      text_.remove_prefix(next->symbol.size());
      const Term right = ++operators_ > kMostOperators ? Term() : binary(next->level + 1, depth);
      const std::optional<Op> op = next->op;
      if (!right || (op ? term::is_division(*op) && right.is_zero() : !left.is_const() || !right.is_const())) return {};
      const unsigned width = std::min(left.width(), right.width());
      left = op ? term::binary(*op, term::resize(left, width), term::resize(right, width))
                : number(static_cast<Bits>(verdict_of(next->symbol, static_cast<int64_t>(left.value()),
                                                      static_cast<int64_t>(right.value()))));
      if (left.is_const()) left = term::sext(left, term::kMaxWidth);
    }
    return left;
  }

  Term unary(int depth) {
    constexpr int kMaxDepth = 100;
    if (depth > kMaxDepth) return {};
    if (accept("(")) {
      const Term inner = binary(0, depth + 1);
      return accept(")") ? inner : Term();
    }
    for (const std::string_view sign : {"+", "-", "~"}) {
      if (!accept(sign)) continue;
      Term inner = unary(depth + 1);
      if (!inner || sign == "+") return inner;
      return sign == "-" ? -inner : ~inner;
    }
    if (accept("!")) {
      const Term inner = unary(depth + 1);
      return inner && inner.is_const() ? number(inner.is_zero() ? 1 : 0) : Term();
    }
    return accept("'") ? character() : word();
  }

  Term character() {
    const std::string spelled(text_.substr(0, text_.starts_with('\\') ? 2 : 1));
    std::string meant;
    if (!absl::CUnescape(spelled, &meant) || meant.size() != 1) return {};
    text_.remove_prefix(spelled.size());
    if (text_.starts_with('\'')) text_.remove_prefix(1);
    return number(static_cast<unsigned char>(meant[0]));
  }

  Term word() {
    const std::string_view name = leading(text_, is_symbol_character);
    text_.remove_prefix(name.size());
    if (name.empty()) return {};
    if (!is_digit(name[0])) return is_register(name) ? Term() : resolve_(name);
    if (const size_t digits = leading(name, is_digit).size();
        name.substr(digits) == "f" || name.substr(digits) == "b") {
      return resolve_(name);
    }
    std::string digits = lower(name);
    while (digits.ends_with('l') || digits.ends_with('u')) digits.pop_back();
    int base = digits.starts_with('0') ? 8 : 10;
    if (digits.starts_with("0x") || digits.starts_with("0b")) {
      base = digits[1] == 'x' ? 16 : 2;
      digits.erase(0, 2);
    }
    Bits value = 0;
    const char* const last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, value, base);
    return error == std::errc() && end == last ? number(value) : Term();
  }

  bool is_register(std::string_view name) const {
    const std::string& prefix = isa_.dialect.register_prefix;
    if (!name.starts_with(prefix) || (prefix.empty() && any_name_)) return false;
    name.remove_prefix(prefix.size());
    const std::optional<Reg> reg = isa_.find_register(name);
    return reg && std::ranges::any_of(isa_.classes, [&](const auto& named) { return named.second.members[*reg]; });
  }

  const Isa& isa_;
  std::string_view text_;
  const Resolver& resolve_;
  bool any_name_;
  int operators_ = 0;
};

}  // namespace

bool is_symbol_character(char c) { return is_word(c) || c == '.' || c == '$' || static_cast<unsigned char>(c) >= 0x80; }

std::optional<Number> read_expression(const Isa& isa, std::string_view& text, const Resolver& resolve, bool any_name) {
  ExpressionReader reader(isa, text, resolve, any_name);
  Number result = reader.operand();
  if (!result.value) return std::nullopt;
  text = reader.rest();
  return result;
}

}  // namespace whittle::isa

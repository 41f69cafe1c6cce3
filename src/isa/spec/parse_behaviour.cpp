// The part of the parser that reads expressions and statements.

#include <array>
#include <charconv>

#include "isa/spec/parser.hpp"
#include "support/text.hpp"

namespace whittle::isa::spec {
namespace {

/// Binary operators, loosest first. The order is C's, with `++` just looser than the shifts.
constexpr auto kLevels = std::to_array<std::array<std::string_view, 4>>({{"||"},
                                                                         {"&&"},
                                                                         {"|"},
                                                                         {"^"},
                                                                         {"&"},
                                                                         {"==", "!="},
                                                                         {"<", "<=", ">", ">="},
                                                                         {"++"},
                                                                         {"<<", ">>"},
                                                                         {"+", "-"},
                                                                         {"*", "/", "%"}});

class BehaviourParser {
 public:
  explicit BehaviourParser(Lexer& lexer) : lexer_(lexer) {}

  Expr expression() {
    const Nesting nesting(*this);
    Expr condition = binary(0);
    if (!lexer_.accept("?")) return condition;
    Expr then = expression();
    lexer_.expect(":");
    return combine(Expr::Kind::Operator, "?", std::move(condition), std::move(then), expression());
  }

  std::vector<Expr> expressions() {
    std::vector<Expr> list;
    do {
      list.push_back(expression());
    } while (lexer_.accept(","));
    return list;
  }

  Block block() {
    const Nesting nesting(*this);
    Block statements;
    lexer_.expect("{");
    while (!lexer_.accept("}")) {
      statements.push_back(statement());
      lexer_.accept(";");
    }
    return statements;
  }

 private:
  /// Bounds the depth of the tree, and so of every recursion over it.
  class Nesting {
   public:
    explicit Nesting(BehaviourParser& parser) : parser_(parser), outer_(parser.depth_) { deepen(); }
    ~Nesting() { parser_.depth_ = outer_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

    void deepen() const {
      constexpr int kLimit = 200;
      if (++parser_.depth_ > kLimit) fail_at(parser_.lexer_.where(), "nested deeper than the limit of {}", kLimit);
    }

   private:
    BehaviourParser& parser_;
    int outer_;
  };

  template <typename... Rest>
  static Expr combine(Expr::Kind kind, std::string text, Expr first, Rest... rest) {
    Expr result{.kind = kind, .where = first.where, .text = std::move(text)};
    result.args.push_back(std::move(first));
    (result.args.push_back(std::move(rest)), ...);
    return result;
  }

  size_t level_of_next() const {
    if (!lexer_.at(Token::Kind::Symbol)) return kLevels.size();
    return static_cast<size_t>(
        std::ranges::find_if(kLevels, [&](const auto& level) { return contains(level, lexer_.peek().text); }) -
        kLevels.begin());
  }

  Expr binary(size_t loosest) {
    const Nesting nesting(*this);
    Expr left = unary();
    for (size_t level = level_of_next(); level >= loosest && level < kLevels.size(); level = level_of_next()) {
      nesting.deepen();
      std::string symbol = lexer_.take().text;
      left = combine(Expr::Kind::Operator, std::move(symbol), std::move(left), binary(level + 1));
    }
    return left;
  }

  Expr unary() {
    const Nesting nesting(*this);
    if (lexer_.at("-") || lexer_.at("~") || lexer_.at("!")) {
      std::string symbol = lexer_.take().text;
      return combine(Expr::Kind::Operator, std::move(symbol), unary());
    }
    Expr result = primary();
    for (; lexer_.at(".") || lexer_.at("["); nesting.deepen()) {
      if (lexer_.accept(".")) {
        result = combine(Expr::Kind::Member, lexer_.name(), std::move(result));
        continue;
      }
      lexer_.expect("[");
      const unsigned high = lexer_.number(0, term::kMaxWidth - 1);
      const unsigned low = lexer_.accept(":") ? lexer_.number(0, high) : high;
      lexer_.expect("]");
      result = combine(Expr::Kind::Slice, "", std::move(result));
      result.value = low;
      result.width = high - low + 1;
    }
    return result;
  }

  Expr primary() {
    if (lexer_.at(Token::Kind::Number)) return number();
    if (lexer_.accept("(")) {
      Expr inner = expression();
      lexer_.expect(")");
      return inner;
    }
    if (!lexer_.at(Token::Kind::Name)) lexer_.expected("a value");
    Expr result{.kind = Expr::Kind::Name, .where = lexer_.where(), .text = lexer_.name()};
    if (lexer_.accept("(")) {
      result.kind = Expr::Kind::Call;
      if (!lexer_.at(")")) result.args = expressions();
      lexer_.expect(")");
    }
    return result;
  }

  Expr number() {
    Expr result{.where = lexer_.where()};
    std::string digits = lower(lexer_.peek().text);
    std::erase(digits, '_');
    int base = 10;
    if (digits.starts_with("0x") || digits.starts_with("0b")) {
      base = digits[1] == 'x' ? 16 : 2;
      digits.erase(0, 2);
    }
    if (base == 2) result.width = static_cast<unsigned>(digits.size());
    const char* const last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, result.value, base);
    if (error != std::errc() || end != last || result.width > term::kMaxWidth)
      lexer_.expected("a number of up to 64 bits");
    lexer_.take();
    return result;
  }

  Statement statement() {
    using enum Statement::Kind;
    const Nesting nesting(*this);
    Statement result{.where = lexer_.where()};
    const auto keyword = [&](std::string_view word, Statement::Kind kind) {
      result.kind = kind;
      return lexer_.accept(word);
    };
    if (keyword("let", Let)) {
      result.names = {lexer_.name()};
      lexer_.expect("=");
      result.args.push_back(expression());
    } else if (keyword("for", For)) {
      result.names = {lexer_.name()};
      if (lexer_.accept(",")) result.names.push_back(lexer_.name());
      lexer_.expect("in");
      result.args.push_back(expression());
      result.then = block();
    } else if (keyword("if", If)) {
      result.args.push_back(expression());
      result.then = block();
      if (lexer_.accept("else")) result.otherwise = lexer_.at("if") ? Block{statement()} : block();
    } else if (keyword("goto", Goto)) {
      result.args.push_back(expression());
      if (lexer_.accept("in")) result.args.push_back(expression());
      if (lexer_.accept("after")) {
        result.kind = DelayedGoto;
        lexer_.expect("slot");
      }
    } else if (keyword("skip", SkipSlot)) {
      lexer_.expect("slot");
    } else if (keyword("trap", Trap) || keyword("system", System) || keyword("rotate", Rotate) ||
               keyword("return", Return)) {
      result.args = expressions();
    } else if (!keyword("fault", Fault) && !keyword("barrier", Barrier) && !keyword("leave", Leave)) {
      result.args.push_back(unary());
      result.kind = result.args[0].kind == Expr::Kind::Call ? Do : Assign;
      if (result.kind == Assign) {
        lexer_.expect(":=");
        result.args.push_back(expression());
      }
    }
    return result;
  }

  Lexer& lexer_;
  int depth_ = 0;
};

}  // namespace

Expr parse_expression(Lexer& lexer) { return BehaviourParser(lexer).expression(); }
std::vector<Expr> parse_expressions(Lexer& lexer) { return BehaviourParser(lexer).expressions(); }
Block parse_block(Lexer& lexer) { return BehaviourParser(lexer).block(); }

Expr parse_expression(std::string_view text, const Location& where) {
  Lexer lexer(text, where);
  Expr result = parse_expression(lexer);
  if (!lexer.at(Token::Kind::End)) lexer.expected("an operator");
  return result;
}

}  // namespace whittle::isa::spec

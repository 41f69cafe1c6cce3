#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace whittle::isa::spec {

struct Token {
  enum class Kind : uint8_t { Name, Number, String, Symbol, End };
  Kind kind = Kind::End;
  std::string text;
  int line = 0;
};

/// The tokens of a spec, read one at a time.
class Lexer {
 public:
  /// `start` is where `text` begins.
  Lexer(std::string_view text, Location start);

  const Token& peek() const { return tokens_[next_]; }
  const Token& peek(size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  bool at(Token::Kind kind) const { return peek().kind == kind; }
  /// Whether the next token is this name or symbol.
  bool at(std::string_view text) const { return !at(Token::Kind::String) && peek().text == text; }
  Location where() const { return {.file = file_, .line = peek().line}; }

  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string name();
  std::string string();
  unsigned number(unsigned low, unsigned high);

  [[noreturn]] void expected(std::string_view what) const;

 private:
  std::string file_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
};

}  // namespace whittle::isa::spec

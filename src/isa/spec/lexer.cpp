#include "isa/spec/lexer.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <array>

#include "support/text.hpp"

namespace whittle::isa::spec {
namespace {

constexpr auto kPairs =
    std::to_array<std::string_view>({":=", "->", "++", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", ".."});
constexpr std::string_view kSingles = "()[]{},;:.?=<>+-*/%&|^~!";

}  // namespace

Lexer::Lexer(std::string_view text, Location start) : file_(start.file) {
  // Text that is copied from a web page may hold no-break spaces.
  const std::string plain = absl::StrReplaceAll(std::string(without_byte_order_mark(text)),
                                                {{"\r\n", "\n"}, {"\r", "\n"}, {"\xC2\xA0", " "}});
  text = plain;
  const auto emit = [&](Token::Kind kind, std::string_view spelling, size_t length) {
    tokens_.push_back({.kind = kind, .text = std::string(spelling), .line = start.line});
    text.remove_prefix(length);
  };
  while (!text.empty()) {
    const char first = text.front();
    if (is_space(first)) {
      if (first == '\n') ++start.line;
      text.remove_prefix(1);
    } else if (first == '#') {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (first == '"') {
      const size_t end = text.find_first_of("\"\n", 1);
      if (end == std::string_view::npos || text[end] != '"') fail_at(start, "the string is not closed on its line");
      emit(Token::Kind::String, text.substr(1, end - 1), end + 1);
    } else if (const std::string_view word = leading(text, is_word); !word.empty()) {
      emit(is_digit(first) ? Token::Kind::Number : Token::Kind::Name, word, word.size());
    } else if (contains(kPairs, text.substr(0, 2))) {
      emit(Token::Kind::Symbol, text.substr(0, 2), 2);
    } else if (contains(kSingles, first)) {
      emit(Token::Kind::Symbol, text.substr(0, 1), 1);
    } else {
      fail_at(start, "unexpected {:?}", leading(text, [](char c) { return !is_space(c); }));
    }
  }
  emit(Token::Kind::End, "", 0);
}

Token Lexer::take() { return at(Token::Kind::End) ? peek() : tokens_[next_++]; }

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) expected(fmt::format("'{}'", text));
}

std::string Lexer::name() {
  if (!at(Token::Kind::Name)) expected("a name");
  return take().text;
}

std::string Lexer::string() {
  if (!at(Token::Kind::String)) expected("a string");
  return take().text;
}

unsigned Lexer::number(unsigned low, unsigned high) {
  unsigned value = 0;
  if (!at(Token::Kind::Number) || !absl::SimpleAtoi(peek().text, &value) || value < low || value > high) {
    expected(fmt::format("a number from {} to {}", low, high));
  }
  take();
  return value;
}

void Lexer::expected(std::string_view what) const {
  fail_at(where(), "expected {}, found {}", what, at(Token::Kind::End) ? "the end" : fmt::format("'{}'", peek().text));
}

}  // namespace whittle::isa::spec

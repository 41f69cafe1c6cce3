#include "report/excerpts.hpp"

#include <array>

#include "support/text.hpp"

namespace whittle::report {
namespace {

size_t past(std::string_view text, size_t from, std::string_view end) {
  const size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

/// Takes a word, a comment, a quotation, a line for the preprocessor, or else one character.
std::string_view take_token(std::string_view& rest) {
  size_t size = std::max<size_t>(1, leading(rest, is_word).size());
  if (rest.starts_with("/*")) size = past(rest, 2, "*/");
  if (rest.starts_with("//")) size = past(rest, 2, "\n");
  if (const char end = rest[0] == '#' ? '\n' : rest[0]; end == '"' || end == '\'' || rest[0] == '#') {
    while (size < rest.size() && rest[size] != end && rest[size] != '\n') {
      const bool opens_comment = end == '\n' && rest.substr(size).starts_with("/*");
      size = opens_comment ? past(rest, size + 2, "*/") : size + (rest[size] == '\\' ? 2 : 1);
    }
    size += end == '\n' ? 0 : 1;
  }
  const std::string_view token = rest.substr(0, size);
  rest.remove_prefix(token.size());
  return token;
}

bool is_blank(std::string_view token) { return is_space(token[0]) || (token.size() > 1 && token[0] == '/'); }

/// Takes a directive, a declaration or a definition, and gives the name of the function that it defines.
std::string_view take_piece(std::string_view& rest) {
  std::string_view name;
  std::string_view previous;
  bool is_body = false;
  bool has_value = false;
  for (int depth = 0; !rest.empty();) {
    const std::string_view token = take_token(rest);
    if (is_blank(token)) continue;
    if (depth == 0 && (token == ";" || (token[0] == '#' && previous.empty()))) break;
    if (depth == 0) {
      const bool is_attribute =
          previous.starts_with("__attribute") || contains(std::array{"asm", "__asm__", "noexcept"}, previous);
      if (token == "(" && !previous.empty() && is_word(previous[0]) && !is_attribute) name = previous;
      has_value = has_value || token == "=";
      is_body = token == "{" && !has_value && !name.empty();
    }
    depth += contains(std::string_view("({"), token[0]) ? 1 : 0;
    depth -= depth > 0 && contains(std::string_view(")}"), token[0]) ? 1 : 0;
    if (depth == 0 && is_body) return name;
    previous = token;
  }
  return {};
}

template <typename Visit>
void each_word(std::string_view text, Visit visit) {
  while (!text.empty()) {
    if (text[0] == '#') text.remove_prefix(1);
    if (const std::string_view token = text.empty() ? " " : take_token(text); is_word(token[0])) visit(token, text);
  }
}

}  // namespace

Excerpts::Excerpts(std::string_view source) {
  for (std::string_view rest = source; !rest.empty();) {
    const std::string_view start = rest;
    const std::string_view name = take_piece(rest);
    if (!name.empty()) definitions_.emplace(name, pieces_.size());
    pieces_.push_back({.text = start.substr(0, start.size() - rest.size()), .defines = name});
  }
  for (const Piece& piece : pieces_) {
    if (!piece.defines.empty()) continue;
    // A prototype needs no definition.
    const bool is_macro = piece.text.find("#define") != std::string_view::npos;
    each_word(piece.text, [&](std::string_view word, std::string_view after) {
      const auto found = definitions_.find(word);
      if (found != definitions_.end() && (is_macro || !trim(after).starts_with('('))) shared_.push_back(found->second);
    });
  }
}

std::vector<size_t> Excerpts::pieces_for(std::string_view symbol) const {
  std::vector<size_t> needed;
  const auto need = [&](std::string_view name, std::string_view = {}) {
    for (auto [found, end] = definitions_.equal_range(name); found != end; ++found) {
      if (!contains(needed, found->second)) needed.push_back(found->second);
    }
  };
  // A compiler adds a suffix to the name of a function that it has specialized.
  need(symbol.substr(0, symbol.find('.')));
  if (needed.empty()) return {};
  for (const size_t piece : shared_) need(pieces_[piece].defines);
  for (size_t done = 0; done < needed.size();) each_word(pieces_[needed[done++]].text, need);
  return needed;
}

}  // namespace whittle::report

#include "report/c_pieces.hpp"

#include <array>
#include <utility>

#include "report/c_tokens.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

/// Follows the tokens of one piece that lie outside all parentheses and braces.
class PieceEnd {
 public:
  /// Takes each token in turn, and says whether the piece ends with it. For a `(`, `next` is the token after its `)`:
  /// in `int f(a) int a; { }` that is `int`, and so the `;` ends nothing.
  bool is_at(std::string_view token, std::string_view next) {
    const std::string_view previous = std::exchange(previous_, token);
    if (token == "(" && is_chosen_name(previous) && !has_value_ && !has_old_parameters_) {
      name_ = previous;
      // In the old style, declarations of the parameters stand between the parenthesis and the body.
      has_old_parameters_ = !next.empty() && is_word(next[0]) && !next.starts_with("__a") && next != "asm";
    }
    has_value_ = has_value_ || token == "=";
    if (token != "{") return (token == ";" && !has_old_parameters_) || (token[0] == '#' && previous.empty());
    const bool is_statement = previous.empty() || previous == "else" || previous == ":" || previous == "(";
    is_function_ = !name_.empty() && !has_value_ && (previous == "(" || previous == ";");
    return is_function_ || (is_statement && !has_value_);
  }

  std::string_view function() const { return is_function_ ? name_ : ""; }

 private:
  std::string_view previous_;
  std::string_view name_;
  bool has_value_ = false;
  bool has_old_parameters_ = false;
  bool is_function_ = false;
};

/// Takes a token that is not blank. If it opens a group, it takes all of that.
std::string_view take_outer_token(std::string_view& rest) {
  std::string_view first;
  for (int depth = 0; !rest.empty() && (first.empty() || depth > 0);) {
    const std::string_view token = take_token(rest);
    if (is_blank(token)) continue;
    if (first.empty()) first = token;
    depth += (token == "(" || token == "{" ? 1 : 0) - (token == ")" || token == "}" ? 1 : 0);
  }
  return first;
}

}  // namespace

std::vector<Piece> pieces_of(std::string_view text) {
  std::vector<Piece> pieces;
  while (!trim(text).empty()) {
    const std::string_view start = text;
    PieceEnd end;
    for (std::string_view token = take_outer_token(text); !token.empty(); token = take_outer_token(text)) {
      std::string_view ahead = text;
      if (end.is_at(token, token == "(" ? take_outer_token(ahead) : "")) break;
    }
    pieces.push_back({.text = start.substr(0, start.size() - text.size()), .defines = end.function()});
  }
  return pieces;
}

std::vector<std::string_view> names_declared_by(const Piece& piece) {
  if (!piece.defines.empty()) return {piece.defines};
  const std::vector<std::string_view> tokens = tokens_of(piece.text);
  const auto at = [&](size_t i) { return i < tokens.size() ? tokens[i] : ""; };
  std::vector<std::string_view> names;
  int depth = 0;
  bool is_in_enum = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view next = at(i + 1);
    const bool is_declarator = depth == 0 && !is_chosen_name(next) && next != "*" && (next != "(" || at(i + 2) != "*");
    const bool is_pointer = depth == 1 && at(i - 1) == "*" && at(i - 2) == "(";
    const bool is_enumerator = is_in_enum && (at(i - 1) == "{" || at(i - 1) == ",");
    if (is_chosen_name(tokens[i]) && (is_declarator || is_pointer || is_enumerator || next == "{"))
      names.push_back(tokens[i]);
    if (tokens[i] == "{" || tokens[i] == "}")
      is_in_enum = tokens[i] == "{" && (at(i - 1) == "enum" || at(i - 2) == "enum");
    depth += contains(std::string_view("({["), tokens[i][0]) ? 1 : 0;
    depth -= contains(std::string_view(")}]"), tokens[i][0]) ? 1 : 0;
  }
  return names;
}

std::string made_external(std::string_view declaration) {
  std::string_view rest = declaration;
  std::string text;
  while (!rest.empty() && !text.ends_with('{')) {
    const std::string_view token = take_token(rest);
    if (!contains(std::array{"static", "inline", "__inline", "__inline__"}, token)) text += token;
  }
  return text += rest;
}

}  // namespace whittle::report

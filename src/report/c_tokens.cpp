#include "report/c_tokens.hpp"

#include <array>

#include "support/text.hpp"

namespace whittle::report {
namespace {

size_t past(std::string_view text, size_t from, std::string_view end) {
  const size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

}  // namespace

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

bool is_chosen_name(std::string_view token) {
  static const std::vector<std::string> keywords = split(
      "asm auto break case char const continue default do double else enum extern float for goto if inline int long "
      "register restrict return short signed sizeof static struct switch typedef typeof union unsigned void volatile "
      "while _Alignas _Alignof _Atomic _Bool _Complex _Generic _Noreturn _Static_assert _Thread_local __asm "
      "__attribute "
      "__const __inline __restrict __signed __thread __typeof __volatile",
      " ");
  constexpr std::array kBuiltIn{"__builtin_", "__atomic_", "__sync_"};
  if (token.empty() || !is_word(token[0]) || is_digit(token[0]) || contains(keywords, token)) return false;
  return !(token.starts_with("__") && token.ends_with("__")) &&
         std::ranges::none_of(kBuiltIn, [&](const char* start) { return token.starts_with(start); });
}

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    if (const std::string_view token = take_token(text); !is_blank(token)) tokens.push_back(token);
  }
  return tokens;
}

}  // namespace whittle::report

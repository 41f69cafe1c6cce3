#include "misses/cuts.hpp"

#include <fmt/format.h>

#include <bit>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "report/c_pieces.hpp"
#include "report/c_tokens.hpp"
#include "support/text.hpp"

namespace whittle::misses {
namespace {

using report::Piece;
using report::tokens_of;

/// What stands between two braces or parentheses.
struct Group {
  std::string_view text;
  char opener = '{';
  bool is_type = false;  ///< Whether it is the body of a structure or a union.
};

/// The file itself, and then all groups in it.
std::vector<Group> groups_of(std::string_view source) {
  std::vector<Group> groups{{.text = source}};
  const std::vector<std::string_view> tokens = tokens_of(source);
  std::vector<size_t> open;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == "{" || tokens[i] == "(") open.push_back(i);
    if ((tokens[i] != "}" && tokens[i] != ")") || open.empty()) continue;
    const size_t first = open.back();
    open.pop_back();
    const auto is_tag = [&](size_t back) {
      return first >= back && (tokens[first - back] == "struct" || tokens[first - back] == "union");
    };
    groups.push_back({.text = {tokens[first].end(), tokens[i].begin()},
                      .opener = tokens[first][0],
                      .is_type = is_tag(1) || is_tag(2)});
  }
  return groups;
}

/// The parts of a list or a condition, each with the operator before it.
std::vector<std::string_view> elements_of(std::string_view text) {
  std::vector<std::string_view> elements;
  const char* start = text.begin();
  int depth = 0;
  for (const std::string_view token : tokens_of(text)) {
    depth += (token == "(" || token == "{" ? 1 : 0) - (token == ")" || token == "}" ? 1 : 0);
    const std::string_view ahead(token.begin(), text.end());
    if (depth == 0 && (token == "," || ahead.starts_with("&&") || ahead.starts_with("||")))
      elements.emplace_back(std::exchange(start, token.begin()), token.begin());
  }
  elements.emplace_back(start, text.end());
  return elements;
}

bool holds_statements(const Group& group) { return group.opener == '{' && contains(tokens_of(group.text), ";"); }

class CutFinder {
 public:
  explicit CutFinder(std::string_view source) : source_(source) {
    for (const Group& group : groups_of(source)) {
      if (!holds_statements(group)) {
        add_list(group);
        continue;
      }
      std::vector<std::string_view> parts;
      for (const Piece& piece : report::pieces_of(group.text)) {
        parts.push_back(piece.text);
        add_within(piece);
      }
      add_runs(parts);
    }
    std::ranges::stable_sort(cuts, std::greater(), [](const Cut& cut) { return cut.size - cut.replacement.size(); });
    for (const Piece& piece : report::pieces_of(source)) {
      add_prototype(piece);
      add_expanded_typedef(piece);
    }
  }

  std::vector<Cut> cuts;

 private:
  void add(const char* begin, const char* end, std::string replacement = "") {
    if (std::cmp_greater(end - begin, replacement.size()))
      cuts.push_back({.start = static_cast<size_t>(begin - source_.begin()),
                      .size = static_cast<size_t>(end - begin),
                      .replacement = std::move(replacement)});
  }

  /// Halves, quarters and so on.
  void add_runs(const std::vector<std::string_view>& parts) {
    for (size_t length = std::bit_floor(parts.size()); length > 0; length /= 2) {
      for (size_t first = 0; first < parts.size(); first += length) {
        const size_t last = std::min(first + length, parts.size()) - 1;
        if (2 * (last + 1 - first) > length) add(parts[first].begin(), parts[last].end());
      }
    }
  }

  void add_list(const Group& group) {
    const std::vector<std::string_view> elements = elements_of(group.text);
    if (elements.size() < 2) return;
    add(elements[0].end(), group.text.end());
    add(elements[0].begin(), elements[1].begin() + (elements[1][0] == ',' ? 1 : 2));
    if (elements.size() > 2) add_runs({elements.begin() + 1, elements.end()});
  }

  void add_within(const Piece& piece) {
    const std::vector<std::string_view> tokens = tokens_of(piece.text);
    if (tokens.size() < 3) return;
    const char* const begin = tokens[0].begin();
    const auto body = std::ranges::find(tokens, "{");
    if (!piece.defines.empty()) {
      const bool is_old = *(body - 1) == ";";
      const std::string_view head(begin, is_old ? piece.defines.end() : body->begin());
      add(begin, piece.text.end(), report::made_external(head) + (is_old ? "();" : ";"));
    } else if (tokens[0] == "{") {
      add(begin, piece.text.end(), std::string(tokens[0].end(), tokens.back().begin()));
    } else if (tokens[0] == "else" || tokens[1] == ":") {
      add(begin, tokens[tokens[0] == "else" ? 1 : 2].begin());
    } else if (contains(std::array{"if", "while", "for", "switch"}, tokens[0])) {
      int depth = 0;
      const auto head_end = std::find_if(tokens.begin() + 1, tokens.end(), [&](std::string_view token) {
        depth += (token == "(" ? 1 : 0) - (token == ")" ? 1 : 0);
        return depth == 0;
      });
      if (head_end != tokens.end()) add(begin, head_end->end());
    } else if (tokens[0] == "do" && tokens[1] == "{") {
      add(begin, piece.text.end(),
          std::string(tokens[1].begin(), std::ranges::find(std::views::reverse(tokens), "}")->end()));
    }
  }

  /// `int f(a) int a; {` becomes `int f(int a) {`.
  void add_prototype(const Piece& piece) {
    const std::vector<std::string_view> tokens = tokens_of(piece.text);
    const auto body = std::ranges::find(tokens, "{");
    if (piece.defines.empty() || *(body - 1) != ";") return;
    const auto open = std::ranges::find(tokens, piece.defines) + 1;
    const auto close = std::find(open, body, ")");
    const std::vector<Piece> declarations = report::pieces_of({close->end(), body->begin()});
    std::string parameters;
    for (const std::string_view name : std::span(open + 1, close)) {
      const auto declares_it = [&](const Piece& declaration) {
        return report::names_declared_by(declaration) == std::vector{name};
      };
      const auto found = std::ranges::find_if(declarations, declares_it);
      if (found == declarations.end() && name != ",") return;
      parameters += name == "," ? ", " : trim(found->text.substr(0, found->text.size() - 1));
    }
    add(open->end(), body->begin(), parameters + ") ");
  }

  /// Puts the type of `typedef TYPE name;` in the place of its name. A structure's definition stays, under its tag.
  void add_expanded_typedef(const Piece& piece) {
    const std::vector<std::string_view> tokens = tokens_of(piece.text);
    if (tokens.size() < 4 || tokens[0] != "typedef" || !report::is_chosen_name(tokens.end()[-2])) return;
    const std::string_view name = tokens.end()[-2];
    std::string type(tokens[1].begin(), tokens.end()[-3].end());
    std::string text(source_.begin(), piece.text.begin());
    if (const auto body = std::ranges::find(tokens, "{"); body != tokens.end()) {
      const auto close = std::ranges::find(std::views::reverse(tokens), "}");
      type = fmt::format("{} {}", tokens[1], tokens[2] == "{" ? name : tokens[2]);
      text += fmt::format("\n{} {};", type, std::string_view(body->begin(), close->end()));
      type.append(close->end(), name.begin());
    }
    for (std::string_view rest(piece.text.end(), source_.end()), previous; !rest.empty();) {
      const std::string_view token = report::take_token(rest);
      text += token == name && previous != tokens[1] ? type : token;
      if (!report::is_blank(token)) previous = token;
    }
    cuts.push_back({.size = source_.size(), .replacement = std::move(text)});
  }

  std::string_view source_;
};

/// The places of the declarations that only name themselves, in their order.
std::map<const char*, size_t> unused_in(std::string_view source, bool moves_members) {
  std::map<std::string_view, ptrdiff_t> counts;
  for (const std::string_view token : tokens_of(source)) ++counts[token];
  std::map<const char*, size_t> unused;
  for (const Group& group : groups_of(source)) {
    if (!holds_statements(group) || (group.is_type && !moves_members)) continue;
    for (const Piece& piece : report::pieces_of(group.text)) {
      const std::vector<std::string_view> tokens = tokens_of(piece.text);
      const std::vector<std::string_view> names = report::names_declared_by(piece);
      const auto is_own = [&](std::string_view name) { return counts[name] == std::ranges::count(tokens, name); };
      const bool is_kept = !piece.defines.empty() && !contains(tokens, "static");
      if (tokens == std::vector<std::string_view>{";"} ||
          (!is_kept && !names.empty() && std::ranges::all_of(names, is_own)))
        unused[piece.text.begin()] = std::max(unused[piece.text.begin()], piece.text.size());
    }
  }
  return unused;
}

}  // namespace

std::vector<Cut> cuts_of(std::string_view source) { return CutFinder(source).cuts; }

std::string without_unused(std::string source, bool moves_members) {
  while (true) {
    std::string kept;
    const char* done = source.data();
    for (const auto& [begin, size] : unused_in(source, moves_members)) {
      if (begin < done) continue;
      kept.append(done, begin);
      done = begin + size;
    }
    if (done == source.data()) return source;
    source = kept.append(done);
  }
}

}  // namespace whittle::misses

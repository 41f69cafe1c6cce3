#include "report/excerpts.hpp"

#include <fmt/format.h>

#include <set>

#include "report/c_pieces.hpp"
#include "report/c_tokens.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

/// A compiler adds a suffix to the name of a function that it has specialized, as in `f.part.0`.
std::string_view name_in_source(std::string_view symbol) { return symbol.substr(0, symbol.find('.')); }

}  // namespace

std::string with_its_needs(std::string_view preprocessed, std::string_view symbol) {
  const std::vector<Piece> pieces = pieces_of(preprocessed);
  const std::string_view name = name_in_source(symbol);
  std::multimap<std::string_view, size_t> declarations;
  for (size_t i = 0; i < pieces.size(); ++i) {
    for (const std::string_view declared : names_declared_by(pieces[i])) declarations.emplace(declared, i);
  }
  if (!declarations.contains(name)) return std::string(preprocessed);
  std::set<size_t> needed;
  std::set<size_t> own;
  for (auto [found, end] = declarations.equal_range(name); found != end; ++found) own.insert(found->second);
  for (std::vector<std::string_view> names{name}; !names.empty();) {
    auto [found, end] = declarations.equal_range(names.back());
    for (names.pop_back(); found != end; ++found) {
      if (needed.insert(found->second).second)
        std::ranges::copy(tokens_of(pieces[found->second].text), std::back_inserter(names));
    }
  }
  std::string text;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (needed.contains(i) || trim(pieces[i].text).starts_with("#pragma pack"))
      text += fmt::format("{}\n", trim(own.contains(i) ? made_external(pieces[i].text) : std::string(pieces[i].text)));
  }
  return text;
}

Excerpts::Excerpts(std::string_view source) {
  for (const Piece& piece : pieces_of(source)) {
    if (!piece.defines.empty()) definitions_.emplace(piece.defines, trim(piece.text));
  }
}

std::string_view Excerpts::definition_of(std::string_view symbol) const {
  const auto found = definitions_.find(name_in_source(symbol));
  return found == definitions_.end() ? "" : found->second;
}

}  // namespace whittle::report

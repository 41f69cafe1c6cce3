#include "asm/write/guards.hpp"

#include "asm/read/split_functions.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::assembly {

std::vector<std::string> symbol_guards(const Module& module) {
  std::set<std::string> asked;
  std::set<std::string, std::less<>> named;
  const auto scan = [&](std::string text) {
    if (module.reading.symbols.empty() && lower(text).find(".if") == std::string::npos) return;
    for (const Statement& statement : split_source("", std::move(text), module.target.isa->dialect).statements) {
      if (statement.is_one_of({".ifdef", ".ifndef", ".ifnotdef"}) &&
          std::ranges::all_of(statement.rest, isa::is_symbol_character))
        asked.insert(statement.rest);
      for (const std::string_view word : names_in(statement.rest)) named.emplace(word);
    }
  };
  scan(module.source.text);
  for (const std::string& path : module.source.included) scan(read_text(path));

  std::vector<std::string> lines;
  const auto guard = [&](const std::string& condition, const std::string& wanted) {
    const std::string error = fmt::format(".error \"this code was optimized {}\"", wanted);
    if (module.source.text.find(error) == std::string::npos) lines.insert(lines.end(), {condition, error, ".endif"});
  };
  for (const auto& [name, value] : module.reading.symbols) {
    asked.erase(name);
    if (named.contains(name))
      guard(fmt::format(".if {} - ({})", name, value), fmt::format("for --defsym {}={}", name, value));
  }
  for (const std::string& name : asked) guard(".ifdef " + name, "without --defsym " + name);
  return lines;
}

}  // namespace whittle::assembly

#include "opt/skip.hpp"

#include <absl/strings/str_replace.h>
#include <cxxabi.h>
#include <fnmatch.h>

#include <cstdlib>

#include "support/text.hpp"

namespace whittle::opt {
namespace {

/// A demangled name without its template arguments, ABI tags, parameters and return type.
std::string qualified_name(const std::string& demangled) {
  std::string name;
  int depth = 0;
  const std::string text = absl::StrReplaceAll(demangled, {{"(anonymous namespace)::", ""}});
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    // The brackets and spaces in "operator<<" or "operator new" are part of the name.
    if (depth == 0 && !is_word(c) && (name == "operator" || name.ends_with("::operator")))
      return name + text.substr(i, text.find('(', i + 1) - i);
    if (c == '<' || c == '[') ++depth;
    if (depth == 0 && c == '(') break;
    if (depth == 0) name += c;
    if (depth == 0 && c == ' ') name.clear();
    if (c == '>' || c == ']') --depth;
  }
  return name;
}

void add_source_names(const std::string& symbol, std::vector<std::string>& names) {
  // Neither C nor mangled names hold a dot, so one starts the suffix of a clone.
  for (size_t dot = symbol.find('.', 1); dot != std::string::npos; dot = symbol.find('.', dot + 1))
    names.push_back(symbol.substr(0, dot));
  names.push_back(symbol);
  if (!symbol.starts_with("_Z")) return;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.substr(0, symbol.find('.')).c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return;
  names.emplace_back(demangled.get());
  names.push_back(qualified_name(demangled.get()));
  while (names.back().find("::") != std::string::npos)
    names.push_back(names.back().substr(names.back().find("::") + 2));
}

/// For each label, the symbols that are set to it, as when the compiler has found two functions to be the same.
std::multimap<std::string, std::string> aliases_in(const assembly::Module& module) {
  std::multimap<std::string, std::string> aliases;
  for (size_t i = 0; i < module.source.statements.size(); ++i) {
    const assembly::Statement& statement = module.source.statements[i];
    // Some machines have a variant of .set for functions, whose name ends in "_set".
    if (statement.kind == assembly::Statement::Kind::Directive && statement.name.ends_with("_set")) {
      if (const std::vector<std::string> names = split(statement.rest, ", \t"); names.size() == 2)
        aliases.emplace(names[1], names[0]);
    }
    if (statement.kind != assembly::Statement::Kind::Assignment) continue;
    const term::Term value = module.symbols.default_of(statement.name, i + 1);
    if (const auto label = value ? isa::symbol_name(value) : std::nullopt) aliases.emplace(*label, statement.name);
  }
  return aliases;
}

}  // namespace

std::vector<std::string> skip_patterns(std::span<const std::string> lists) {
  std::vector<std::string> patterns;
  for (const std::string& list : lists) {
    // A comma within brackets, as in "f(int, int)", separates nothing.
    int depth = 0;
    size_t start = 0;
    for (size_t i = 0; i <= list.size(); ++i) {
      if (i < list.size() && contains(std::string_view("(<["), list[i])) ++depth;
      if (i < list.size() && depth > 0 && contains(std::string_view(")>]"), list[i])) --depth;
      if (i < list.size() && (list[i] != ',' || depth > 0)) continue;
      const std::string pattern(trim(std::string_view(list).substr(start, i - start)));
      if (!pattern.empty() && !contains(patterns, pattern)) patterns.push_back(pattern);
      start = i + 1;
    }
  }
  return patterns;
}

Skipped find_skipped(const assembly::Module& module, std::span<const std::string> lists) {
  Skipped skipped;
  const std::vector<std::string> patterns = skip_patterns(lists);
  if (patterns.empty()) return skipped;
  const std::multimap<std::string, std::string> aliases = aliases_in(module);
  for (const ir::Function& function : module.functions) {
    std::set<std::string> labels{function.name};
    for (const std::string& label : function.entry_labels()) {
      if (!label.starts_with('.')) labels.insert(label);
    }
    std::vector<std::string> names;
    for (const std::string& label : labels) {
      add_source_names(label, names);
      for (auto [alias, end] = aliases.equal_range(label); alias != end; ++alias)
        add_source_names(alias->second, names);
    }
    for (const std::string& pattern : patterns) {
      const auto matches = [&](const std::string& name) {
        return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
      };
      if (std::ranges::none_of(names, matches)) continue;
      skipped.functions.insert(function.name);
      skipped.patterns.insert(pattern);
    }
  }
  return skipped;
}

}  // namespace whittle::opt

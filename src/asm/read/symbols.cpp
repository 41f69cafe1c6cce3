#include "asm/read/symbols.hpp"

#include "isa/instruction.hpp"
#include "support/text.hpp"

namespace whittle::assembly {
namespace {

bool is_numbered(const Statement& statement) {
  return statement.kind == Statement::Kind::Label && is_digit(statement.name[0]);
}

/// Compilers write some labels as `name = .` or `.set name, . + 0`.
bool assigns_place(const Statement& statement) {
  if (statement.kind != Statement::Kind::Assignment) return false;
  std::string value = statement.rest;
  std::erase_if(value, is_space);
  return value == "." || value == ".+0";
}

}  // namespace

Symbols::Symbols(const isa::Isa& isa, const std::vector<Statement>& statements) : isa_(isa), statements_(statements) {
  for (size_t i = 0; i < statements.size(); ++i) {
    const Statement& statement = statements[i];
    if (statement.kind == Statement::Kind::Directive && statement.name == ".weak") {
      for (const std::string& name : statement.arguments()) weak_.insert(name);
    }
    if (is_numbered(statement) || (statement.kind == Statement::Kind::Assignment && !assigns_place(statement))) {
      definitions_[statement.name].push_back(i);
    }
  }
}

std::optional<std::string> Symbols::label_at(size_t statement) const {
  const Statement& defining = statements_[statement];
  if (is_numbered(defining)) {
    const std::vector<size_t>& twins = definitions_.find(defining.name)->second;
    return fmt::format("{}^{}", defining.name, std::ranges::lower_bound(twins, statement) - twins.begin());
  }
  if (defining.kind == Statement::Kind::Label || assigns_place(defining)) return defining.name;
  return std::nullopt;
}

Term Symbols::resolve(std::string_view name, size_t statement, int depth) const {
  const Term value = default_of(name, statement, depth);
  return value && !value.is_const() && is_weak(name) ? isa::symbol(std::string(name), isa_.word) : value;
}

Term Symbols::default_of(std::string_view name, size_t statement, int depth) const {
  constexpr int kMaxDepth = 64;
  if (name == "." && statement < statements_.size() && statements_[statement].kind == Statement::Kind::Assignment) {
    // Functions refer to this label, so its generated name must not change when earlier text does.
    const std::string& assigned = statements_[statement].name;
    const auto twins = definitions_.find(assigned);
    const auto earlier =
        twins == definitions_.end() ? 0 : std::ranges::lower_bound(twins->second, statement) - twins->second.begin();
    return isa::symbol(fmt::format(".^{}^{}", assigned, earlier), isa_.word);
  }
  if (name == ".") return isa::symbol(place_of(statement), isa_.word);
  const bool numbered = is_digit(name[0]);
  const auto found = definitions_.find(numbered ? name.substr(0, name.size() - 1) : name);
  if (found == definitions_.end()) return numbered ? Term() : isa::symbol(std::string(name), isa_.word);
  const std::vector<size_t>& places = found->second;
  const auto next = std::ranges::lower_bound(places, statement);
  if (numbered) {
    const bool forward = name.ends_with('f');
    if (next == (forward ? places.end() : places.begin())) return {};
    return isa::symbol(label_at(forward ? *next : *(next - 1)).value_or(""), isa_.word);
  }
  const size_t place = next == places.begin() ? *next : *(next - 1);
  if (const auto known = assigned_.find(place); known != assigned_.end()) return known->second;
  if (depth == kMaxDepth) return {};
  assigned_[place] = Term();  // A definition that rests on itself has no value.
  std::string_view text = statements_[place].rest;
  const auto value =
      isa::read_expression(isa_, text, [&](std::string_view inner) { return resolve(inner, place, depth + 1); }, false);
  return assigned_[place] = value && !value->is_relocated && trim(text).empty() ? value->value : Term();
}

}  // namespace whittle::assembly

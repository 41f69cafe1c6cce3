#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "asm/read/source.hpp"
#include "isa/expression.hpp"

namespace whittle::assembly {

using term::Bits;
using term::Term;

/// What the names in a file stand for, as seen from each of its statements.
///
/// Numbered labels, and the "." of a statement, get names that are unique in the file and cannot be written in it.
class Symbols {
 public:
  Symbols(const isa::Isa& isa, const std::vector<Statement>& statements);

  /// The name of the place that a statement labels, if it does.
  std::optional<std::string> label_at(size_t statement) const;
  /// The name of the "." of a statement.
  static std::string place_of(size_t statement) { return ".^" + std::to_string(statement); }

  /// Whether a symbol is weak, so that another file may override it.
  bool is_weak(std::string_view name) const { return weak_.contains(name); }
  bool has_weak() const { return !weak_.empty(); }
  /// The value of a name at a statement. A weak alias is not followed, and resolves to its own symbol.
  Term resolve(std::string_view name, size_t statement, int depth = 0) const;
  /// What a name stands for unless another file defines it.
  Term default_of(std::string_view name, size_t statement, int depth = 0) const;
  isa::Resolver resolver(size_t statement) const {
    return [this, statement](std::string_view name) { return resolve(name, statement); };
  }

 private:
  const isa::Isa& isa_;
  const std::vector<Statement>& statements_;
  std::map<std::string, std::vector<size_t>, std::less<>> definitions_;  ///< Numbered labels and assignments.
  mutable std::map<size_t, Term> assigned_;
  std::set<std::string, std::less<>> weak_;
};

}  // namespace whittle::assembly

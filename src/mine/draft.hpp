#pragma once

#include <map>

#include "mine/rewrite.hpp"
#include "rules/spelling.hpp"

namespace whittle::mine {

/// A rule under construction, as text, with the concrete rewrite (the *instance*) that it came from.
struct Draft {
  /// Each value of the match has a variable of its own, and each of its numbers a name. The replacement's numbers are
  /// as they were. There is none if that takes too many variables, or if an instruction names a symbol.
  static std::optional<Draft> of(const Rewrite& rewrite);

  /// Throws `InputError` if the text does not read as these instructions.
  rules::Rule rule() const;
  /// For each variable of the rule, its register in the instance.
  std::vector<Reg> registers_of(const rules::Rule& rule) const;

  /// Puts other text in place of a variable or of a constant's name, wherever that stands.
  void rename(const std::string& from, const std::string& to);
  /// Names the variables and the constants by the order in which they first stand.
  void reletter();

  const isa::Isa* isa = nullptr;
  std::vector<rules::Spelled> match{};
  std::vector<rules::Spelled> replace{};
  std::vector<std::string> when{};

  std::map<std::string, Reg> homes{};     ///< Each variable's register in the instance.
  std::map<Reg, std::string> holders{};   ///< The last variable in each register, when the match ends.
  std::map<std::string, Bits> numbers{};  ///< Each constant's value in the instance.
  RegSet dead{};
};

/// A word as a rule spells it.
std::string spell_number(Bits value, unsigned word);

}  // namespace whittle::mine

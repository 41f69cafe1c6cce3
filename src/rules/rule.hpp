#pragma once

#include <string>
#include <vector>

#include "isa/target.hpp"

/// Peephole rules. docs/rules.md describes how they are written, and what they claim.
namespace whittle::rules {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// The limit is low because a proof enumerates every way in which the variables may alias.
inline constexpr size_t kMostVariables = 8;
inline constexpr size_t kMostLines = 8;

/// What stands at one operand of an instruction of a rule.
struct Argument {
  enum class Kind : uint8_t { Hidden, Register, Number, Label };
  Kind kind = Kind::Hidden;
  /// A register's index, which is a constant or a `Variable::index`; or a number as it would be written, which is a
  /// word over `Rule::constants`.
  Term value{};
  std::string text{};  ///< As the rule spells it, without the braces around an expression.
};

struct Line {
  const isa::Form* form = nullptr;    ///< Never an alias or a short form.
  std::vector<Argument> arguments{};  ///< One per operand of the form.
};
using Lines = std::vector<Line>;

/// A register variable, such as `%a`. Two variables may be the same register, unless a condition says otherwise.
struct Variable {
  std::string name;  ///< With its '%'.
  RegSet allowed;    ///< The registers that all its operands accept, except hard-wired ones.
  /// Whether only the replacement names it. It is then any dead register that the rule does not otherwise use.
  bool is_scratch = false;

  Term index() const { return term::variable(name, isa::kRegBits); }
};

/// The condition that a register is dead after the matched code. `index` is as in `Argument::value`.
inline Term dead(const Term& index) { return term::apply("dead", index, 1); }
inline bool is_test_of_liveness(const Term& term) { return term.is(term::Op::Apply) && term == dead(term[0]); }

struct Condition {
  std::string text;
  Term holds;  ///< A Boolean over the constants, the indices of the variables, and `dead`.
};

/// What a rule saved on the code that it was mined from.
struct Evidence {
  int hits = 0;
  int files = 0;  ///< In how many they lie. Zero if that is not known.
  int bytes = 0;
  int cycles = 0;
  int instructions = 0;
  std::vector<std::string> example{};  ///< Matched code.
  std::string place{};                 ///< The file and the function of the example.
};

struct Rule {
  std::string name;
  Location where{};
  const isa::Isa* isa = nullptr;
  Lines match{};
  Lines replace{};
  std::vector<Condition> conditions{};
  std::vector<Variable> variables{};  ///< In order of first appearance.
  std::vector<Term> constants{};      ///< Words. Each stands alone at some operand of `match`.
  Evidence evidence{};
  std::string seal{};  ///< A digest of what was proved, so that loading may skip the proof.

  bool has_branch() const { return static_cast<bool>(match.back().form->meaning().actions.target); }
  /// The conjunction of all conditions.
  Term condition() const {
    Term all = term::truth(true);
    for (const Condition& one : conditions) all = all & one.holds;
    return all;
  }
};

/// The rules of one file, for a target that must outlive them.
struct RuleSet {
  const isa::Target* target = nullptr;
  std::vector<Rule> rules{};
};

}  // namespace whittle::rules

#pragma once

#include "export/gcc/operands.hpp"
#include "export/gcc/plan.hpp"
#include "export/gcc/predicates.hpp"

namespace whittle::exporter::gcc {

/// Joins tests by `&&`, on lines that start with `indent`. Two short ones share a line.
std::string joined_tests(const std::vector<std::string>& tests, std::string_view indent);

/// The C++ of one peephole: its condition, and the preparation statements that run once that holds. A test goes into
/// the condition unless it needs something that those work out. They work out only what is needed.
class Preparation {
 public:
  Preparation(const Plan& plan, const Port& port, Predicates& predicates, Operands& operands)
      : plan_(plan), port_(port), predicates_(predicates), operands_(operands) {}

  /// Notes that an operand holds a register of the rule.
  void note_register(const Term& index, const std::string& mode, int operand, bool is_matched = true);
  /// Notes that an expression gives one.
  void note_register_expression(const Term& index, const std::string& mode, std::string expression);
  /// The operand that `match_dup` can name for a register in its mode; or one in any mode, if it has none.
  std::optional<int> matched_register(const Rtl& reg) const;

  /// These follow the match, and `Operands::solve`.
  ///
  /// `insns` is the length of the match, and `formulas` are all that will be spelled, so that their common parts get
  /// names.
  void begin(size_t insns, std::span<const Term> formulas);
  /// The operand with a register, in the mode in which it was found or in a given one.
  int register_operand(const Term& index, const std::string& mode = "");
  /// A new operand with the value of an expression.
  int new_operand(const std::string& expression);
  std::string in_cpp(const Term& term);
  void require(const std::function<std::string()>& test);
  void require(const Term& truth);
  /// Puts the test that is being spelled among the statements.
  void note_prepared() { is_prepared_ = true; }

  const std::vector<std::string>& tests() const { return tests_; }
  std::vector<std::string> statements() const;

 private:
  struct Register {
    Term index;
    std::string mode;
    std::optional<int> operand{};
    bool is_matched = false;
    std::string expression{};
  };

  std::string spell(const Term& part);
  std::string spell_truth(const Term& truth);
  std::string regno(const Term& index);
  std::string local_for(const Term& term, const std::string& name, const std::function<std::string()>& value);
  bool is_register(const Term& term) const;

  const Plan& plan_;
  const Port& port_;
  Predicates& predicates_;
  Operands& operands_;
  size_t insns_ = 0;
  std::vector<Register> registers_;
  term::TermMap<int> uses_;
  term::TermMap<std::string> locals_;
  Term defining_;  ///< The common part whose own formula is being spelled.
  int common_parts_ = 0;
  bool is_prepared_ = false;  ///< Whether the test that is being spelled needs the statements.
  std::vector<std::string> tests_;
  std::vector<std::string> statements_;
  std::vector<std::string> later_tests_;
};

}  // namespace whittle::exporter::gcc

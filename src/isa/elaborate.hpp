#pragma once

#include <map>
#include <string>

#include "isa/isa.hpp"
#include "term/floats.hpp"

namespace whittle::isa {

/// What an expression of the spec language stands for.
struct Value {
  Term term{};
  bool is_literal = false;  ///< A literal is held in 64 bits and takes the width of whatever it meets.
  bool is_signed = false;
  std::vector<std::string> member_names{};
  std::vector<Value> members{};
  const Binding* row = nullptr;  ///< For a choice that is yet to be given its arguments.
  int port = -1;                 ///< For a register that can be assigned to.
  unsigned span = 1;             ///< How many ports from there on it is made of, the lowest bits first.
};

using Scope = std::map<std::string, Value, std::less<>>;

/// Turns the expressions and statements of a spec into terms.
class Elaborator {
 public:
  explicit Elaborator(const Isa& isa) : isa_(isa) {}

  /// The value of an expression that reads nothing but `scope`. With a `width`, it must have or take that width.
  Term pure(const spec::Expr& expr, const Scope& scope, unsigned width = 0);
  /// The value of a relocation operator. Its parameters after the first stand for the symbols of their names.
  Term pure(const spec::Helper& helper, const Term& argument);

  Rules rules_of(const Form& form);
  Meaning meaning_of(const Form& form, Hazards hazards);
  /// The predicates that a prefix gives to the instructions after it; or that of a predicated form.
  std::vector<Term> guards_of(const Form& form);

 private:
  /// In `with` and `where` a register stands for its index, and in a behaviour for its contents.
  enum class Mode : uint8_t { Pure, Operands, Behaviour };

  // Expressions: elaborate_expression.cpp
  Value value(const spec::Expr& expr, const Scope& scope);
  Term sized(const spec::Expr& expr, const Scope& scope, unsigned width = 0);
  Value named(const spec::Expr& expr, const Scope& scope);
  Value member(const spec::Expr& expr, const Scope& scope);
  Value operation(const spec::Expr& expr, const Scope& scope);
  Term joined(const Value& left, const Value& right, const Location& where) const;
  Value conditional(const spec::Expr& expr, const Scope& scope);
  Value call(const spec::Expr& expr, const Scope& scope);
  Value builtin(const spec::Expr& expr, const Scope& scope);
  Term choice_names(const spec::Expr& expr, const Scope& scope);
  Term same_register(const spec::Expr& expr, const Scope& scope);
  Value floating(const spec::Expr& expr, const Scope& scope, term::FloatFunction function);
  /// Whether a register operand of a row is `reg`.
  Term names(const Binding& row, const Term& reg) const;
  unsigned width_argument(const spec::Expr& expr, const Scope& scope);
  Term fit(const Value& given, unsigned width, const Location& where) const;
  Value results(const spec::Signature& signature, const std::vector<spec::Expr>& list, const Scope& scope);
  Value row_value(const Binding& binding, Scope arguments);

  // Statements and operands: elaborate.cpp
  Scope scope_of(const Binding& binding, Scope scope = {});
  void clauses(const Binding& binding);
  void find_solution(size_t operand);
  Value run(const spec::Block& block, Scope scope, const spec::Signature* returning = nullptr);
  void execute(const spec::Statement& statement, Scope& scope);
  void assign(const spec::Statement& statement, const Scope& scope);
  void jump(const spec::Statement& statement, const Scope& scope);
  void each_member(const spec::Statement& statement, Scope scope);
  void raise(Event event, const Term& code, const Location& where);
  Term access(bool is_store, const Term& address, const Term& data, const Location& where);
  Value port_value(Port wanted);
  /// The value of `span` registers in a row, of which `first` is the lowest.
  Value spanned_value(Port first, unsigned span);
  bool is_ignored(const Port& port) const {
    return hazards_ == Hazards::Clear && port.operand < 0 && isa_.hazards[port.fixed];
  }
  void need_behaviour(const Location& where) const;

  /// Runs `action` on the paths where `condition` holds as well.
  template <typename Action>
  Value guarded(const Term& condition, Action action) {
    const Term outer = std::exchange(guard_, guard_ & condition);
    Value result = action();
    guard_ = outer;
    return result;
  }

  const Isa& isa_;
  const Form* form_ = nullptr;
  Meaning meaning_;
  Mode mode_ = Mode::Pure;
  Hazards hazards_ = Hazards::Clear;
  Term guard_ = term::truth(true);
  Term member_ = term::truth(true);  ///< Within a `for`, when the list holds the register.
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace whittle::isa

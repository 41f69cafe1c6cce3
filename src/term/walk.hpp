#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "term/term.hpp"

namespace whittle::term {

/// Visits the subterms that are not `done`, operands first. The stack is explicit because terms can be very deep.
template <typename Done, typename Visit>
void post_order(const Term& root, Done done, Visit visit) {
  absl::InlinedVector<const Term*, 32> stack{&root};
  while (!stack.empty()) {
    const Term& term = *stack.back();
    if (!done(term)) {
      const auto args = term.args();
      if (const auto next = std::ranges::find_if_not(args, done); next != args.end()) {
        stack.push_back(&*next);
        continue;
      }
      visit(term);
    }
    stack.pop_back();
  }
}

/// Every distinct subterm of `roots`, each after its operands.
std::vector<Term> subterms(std::span<const Term> roots);
inline std::vector<Term> subterms(const Term& root) { return subterms({&root, 1}); }

/// The variables of `roots`, in order of first appearance.
std::vector<Term> variables(std::span<const Term> roots);
inline std::vector<Term> variables(const Term& root) { return variables({&root, 1}); }

bool mentions(const Term& term, const Term& part);

/// The value of a small term, given those of its variables. A `Tape` is the way to evaluate a large one.
template <typename Lookup>
Bits evaluate(const Term& term, const Lookup& value_of) {
  if (term.is_const()) return term.value();
  if (term.is(Op::Var) || term.is(Op::Apply)) return value_of(term) & ones(term.width());
  std::array<Bits, 3> operands{};
  for (size_t i = 0; i < term.args().size(); ++i) operands[i] = evaluate(term[i], value_of);
  return compute(term.how(), operands[0], operands[1], operands[2]);
}

/// Replaces subterms and simplifies the result. It remembers its work, so one object should serve related terms.
class Substitution {
 public:
  /// Decides about a term whose operands have been rewritten: its replacement, or the term itself.
  using Hook = std::function<Term(const Term&)>;

  Substitution() = default;
  explicit Substitution(Hook hook) : hook_(std::move(hook)) {}

  /// Must come before any rewriting of a term that holds `from`.
  void set(const Term& from, const Term& to);
  Term operator()(const Term& root);

 private:
  const Term* find(const Term& term) const;

  Hook hook_;
  /// Most substitutions are for one instruction, and stay so small that a list is quicker than a table.
  static constexpr size_t kListed = 16;
  absl::InlinedVector<std::pair<Term, Term>, kListed> listed_;
  TermMap<Term> others_;
};

inline Term substitute(const Term& root, const Term& from, const Term& to) {
  Substitution substitution;
  substitution.set(from, to);
  return substitution(root);
}

}  // namespace whittle::term

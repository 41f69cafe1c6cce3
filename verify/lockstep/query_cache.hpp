#pragma once

#include "verify/lockstep/samples.hpp"
#include "verify/prover.hpp"

namespace whittle::verify::lockstep {

/// The facts that a query may assume, oldest first, with the rewrites that their equations allow.
class Premises {
 public:
  explicit Premises(std::span<const Term> facts) : facts_(facts) {}

  /// A term that equals `term` where the facts hold.
  Term simplified(const Term& term);
  /// The newest facts, simplified by the equations among them, and those equations.
  std::span<const Term> recent();
  /// Tells a `term::Audit`, if there is one, that the bits `mask` of two terms are held to agree under the facts.
  void audit(std::string_view by, const Term& a, const Term& b, Bits mask = ~Bits{0}) const;

 private:
  void prepare();
  void assume(const Term& fact);
  Term rewrite(const Term& term, int depth);

  std::span<const Term> facts_;
  bool is_prepared_ = false;
  std::vector<Term> recent_;
  term::TermMap<Term> rewritten_;
};

/// Answers a proof's equality queries about large terms. It abstracts each to the subterms that matter, and caches the
/// answer. "No" means only that no proof was found.
class QueryCache {
 public:
  enum class Effort : uint8_t {
    Guess,  ///< Samples may say no, even if they do not satisfy every fact.
    Need,
  };

  explicit QueryCache(Prover& prover) : prover_(prover) {}

  /// Starts on a proof. No one question gets more than `most_per_question` of the budget.
  void begin(const Budget& budget, uint64_t most_per_question);
  /// Whether it has had to leave a question unasked, or the time is up.
  bool has_run_out() const { return has_refused_ || budget_.deadline.passed(); }
  uint64_t work() const { return work_; }
  Method method() const { return method_; }

  /// Whether the samples allow that the bits `mask` are equal.
  bool may_be_equal(Premises& premises, const Term& a, const Term& b, Bits mask, Effort effort);
  bool equal(Premises& premises, const Term& a, const Term& b, Bits mask = ~Bits{0}, Effort effort = Effort::Need);
  bool holds(Premises& premises, const Term& truth) { return equal(premises, truth, term::truth(true)); }
  bool is_contradictory(Premises& premises);

 private:
  bool proves_equal(Premises& premises, const Term& a, const Term& b, Bits mask);
  std::vector<Term> relevant(Premises& premises, const Term& a, const Term& b);
  bool proves(const Term& a, const Term& b, Bits mask, std::span<const Term> facts);
  uint64_t work_left() const;
  Verdict exclude(const Term& failure);
  /// `b`, with each subterm that is proved equal to one of `a` replaced by it, as in SAT sweeping.
  Term swept(const Term& a, const Term& b);

  Prover& prover_;
  Samples samples_;

  term::TermMap<Decision> decisions_;
  Budget budget_;
  uint64_t most_per_question_ = 0;
  uint64_t work_ = 0;
  uint64_t refuting_work_ = 0;  ///< The part of it that has gone into questions which were refuted.
  bool has_refused_ = false;
  Method method_ = Method::Simplifier;
};

}  // namespace whittle::verify::lockstep

#include "verify/prover.hpp"

#include <absl/container/flat_hash_set.h>

#include "support/budgets.hpp"
#include "term/audit.hpp"
#include "term/bdd.hpp"
#include "term/walk.hpp"
#include "verify/bitvector.hpp"
#include "verify/integer.hpp"
#include "verify/preimages.hpp"
#include "verify/trial.hpp"
#include "verify/twins.hpp"

namespace whittle::verify {
namespace {

constexpr size_t kQuickSamples = 1024;
/// The integer encoding recurses over a term, and is of little use on a huge one.
constexpr size_t kMostSubterms = 3000;
constexpr size_t kMostSubtermsToSplit = 200;
constexpr int kSplits = 3;

bool is_arithmetic(const Term& t) {
  return t.is(term::Op::Mul) || t.is(term::Op::MulHigh) || term::is_division(t.op());
}
/// Whether it is more than a shift.
bool is_product(const Term& t) { return is_arithmetic(t) && !(t[1].is_const() && std::has_single_bit(t[1].value())); }
bool is_float(const Term& t) { return term::is_floating(t.op()); }

/// Takes the cases of the first few choices one by one, since a choice can hide an identity that holds in each. The
/// cases that normal forms settle are dropped, and if none is, nothing has been gained and the term stays as it is.
Term without_easy_cases(const Term& failure, int depth) {
  const std::vector<Term> parts = term::subterms(failure);
  const auto choice =
      std::ranges::find_if(parts, [](const Term& part) { return part.is(term::Op::Ite) && part.width() > 1; });
  if (depth == 0 || choice == parts.end()) return failure;
  const Term& condition = (*choice)[0];
  std::array<Term, 2> cases;
  for (const bool holds : {false, true}) {
    Term known = term::substitute(failure, condition, term::truth(holds));
    if (holds && condition.is(term::Op::Eq) && condition[1].is_const())
      known = term::substitute(known, condition[0], condition[1]);
    cases[holds ? 1 : 0] = without_easy_cases(merge_equal_subterms(known), depth - 1);
  }
  if (!cases[0].is_zero() && !cases[1].is_zero()) return failure;
  Term rest = term::ite(condition, cases[1], cases[0]);
  if (term::Audit::is_on()) term::Audit::record({.by = "easy cases", .before = failure, .after = rest});
  return rest;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  return std::to_array<std::string_view>({"proved", "refuted", "unknown"}).at(static_cast<size_t>(verdict));
}

std::string_view name_of(Method method) {
  return std::to_array<std::string_view>({"simplification", "normal forms", "Z3 on bit-vectors", "Z3 on integers",
                                          "Z3 on floats", "running every input"})
      .at(static_cast<size_t>(method));
}

struct Prover::Goal {
  Term failure;
  Term merged;
  std::vector<Method> methods;  ///< Those that may still decide it, the most promising first.
  bool has_product = false;
  std::vector<Preimage> preimages{};         ///< Those that may still lead to a counterexample.
  std::optional<std::vector<Term>> cases{};  ///< For the theory of floats: those that are still open.
};

class Prover::Attempt {
 public:
  Attempt(Prover& prover, const Budget& budget) : prover_(prover), budget_(budget) {}

  Decision run(std::span<const Term> failures) {
    Term any = term::truth(false);
    for (const Term& failure : failures) any = any | failure;
    decision_.work += term::subterms(any).size() * budgets::price::kSubterm;
    if (!any.is_zero() && refute(any, try_samples(any, kQuickSamples))) return decision_;
    std::vector<Goal> open;
    for (const Term& failure : failures) {
      if (std::optional<Goal> goal = prepare(failure)) open.push_back(std::move(*goal));
    }
    if (open.size() > 2 && settles_together(open)) open.clear();

    for (uint64_t turn = budgets::limit::kFirstProverTurn; !open.empty() && !is_over();
         turn = std::min(turn * 4, uint64_t{1} << 40)) {
      std::erase_if(open, [&](Goal& goal) { return settles(goal, turn); });
    }
    if (open.empty() && decision_.verdict != Verdict::Refuted) decision_.verdict = Verdict::Proved;
    return decision_;
  }

 private:
  bool is_over() const {
    return decision_.verdict == Verdict::Refuted || decision_.work >= budget_.work || budget_.deadline.passed();
  }

  bool refute(const Term& failure, const std::optional<Assignment>& input) {
    if (!input || value_of(failure, *input) == 0) return false;
    decision_.verdict = Verdict::Refuted;
    decision_.counterexample = simplest(failure, *input);
    return true;
  }

  bool prove(const Term& failure, Method method) {
    prover_.proved_[failure] = method;
    decision_.method = std::max(decision_.method, method);
    return true;
  }

  std::optional<Goal> prepare(const Term& failure) {
    if (failure.is_zero()) return std::nullopt;
    if (const auto known = prover_.proved_.find(failure);
        known != prover_.proved_.end() && prove(failure, known->second))
      return std::nullopt;
    const std::vector<Term> parts = is_over() ? std::vector<Term>() : term::subterms(failure);
    if (parts.size() > kMostSubterms || is_over()) {
      Goal large{.failure = failure, .merged = failure, .methods = {Method::BitVectors}};
      if (std::ranges::any_of(parts, is_float)) large.methods.push_back(Method::Floats);
      return large;
    }
    decision_.work += parts.size() * budgets::price::kSubterm;
    Goal goal{.failure = failure,
              .merged = merge_equal_subterms(failure),
              .methods = {Method::AllInputs, Method::BitVectors, Method::Integers}};
    if (std::ranges::any_of(parts, is_arithmetic)) {
      goal.has_product = std::ranges::any_of(parts, is_product);
      if (goal.has_product) std::swap(goal.methods[1], goal.methods[2]);
      if (parts.size() < kMostSubtermsToSplit) goal.merged = without_easy_cases(goal.merged, kSplits);
    }
    if (std::ranges::any_of(parts, is_float)) {
      if (std::ranges::none_of(parts, is_arithmetic)) std::erase(goal.methods, Method::Integers);
      goal.methods.push_back(Method::Floats);
    }
    if (goal.merged.is_zero() && prove(failure, Method::NormalForm)) return std::nullopt;
    return settles_by_diagrams(goal) || (goal.has_product && settles_byte_by_byte(goal)) ||
                   refutes_by_sampling_preimages(goal)
               ? std::nullopt
               : std::optional(std::move(goal));
  }

  /// Decision diagrams are a normal form too. They settle most sums, masks and comparisons before Z3 could start.
  bool settles_by_diagrams(const Goal& goal) {
    const term::Satisfiability found =
        term::satisfy(goal.merged, budgets::limit::kDiagrams / budgets::price::kDiagramStep);
    decision_.work += found.steps * budgets::price::kDiagramStep;
    if (!found.can_hold) return false;
    return *found.can_hold ? refute(goal.failure, found.model) : prove(goal.failure, Method::NormalForm);
  }

  /// If all products are made from one byte, as from a loaded character, each of its values leaves a goal without any.
  bool settles_byte_by_byte(const Goal& goal) {
    constexpr unsigned kWidest = 8;
    std::vector<Term> parts = term::subterms(goal.merged);
    const size_t size = parts.size();
    std::erase_if(parts, std::not_fn(is_product));
    const std::vector<Term> factors = term::variables(parts);
    if (size > kMostSubtermsToSplit || factors.size() != 1 || factors[0].width() > kWidest) return false;
    for (Bits value = 0; value <= term::ones(factors[0].width()); ++value) {
      const Term rest = term::substitute(goal.merged, factors[0], term::like(factors[0], value));
      term::Satisfiability found = term::satisfy(rest, budgets::limit::kDiagrams / budgets::price::kDiagramStep);
      decision_.work += (size + found.steps) * budgets::price::kDiagramStep;
      found.model[factors[0]] = value;
      if (!found.can_hold || is_over()) return false;
      if (*found.can_hold) return refute(goal.failure, found.model);
    }
    return prove(goal.failure, Method::NormalForm);
  }

  /// Many easy goals cost less as one query.
  bool settles_together(const std::vector<Goal>& goals) {
    Goal all{.failure = term::truth(false), .merged = term::truth(false), .methods = {Method::BitVectors}};
    for (const Goal& goal : goals) {
      all.failure = all.failure | goal.failure;
      all.merged = all.merged | goal.merged;
    }
    if (!settles(all, budgets::limit::kFirstProverTurn)) return false;
    for (const Goal& goal : goals) {
      if (decision_.verdict != Verdict::Refuted) prove(goal.failure, Method::BitVectors);
    }
    return true;
  }

  bool settles(Goal& goal, uint64_t turn) {
    for (const Method method : std::vector(goal.methods)) {
      if (is_over()) return false;
      if (apply(method, goal, turn)) return true;
    }
    return !is_over() && refutes_by_solving_preimage(goal, turn);
  }

  bool refute(const Goal& goal, const Preimage& preimage, const std::optional<Assignment>& model) {
    return model && refute(goal.failure, preimage.inputs_for(*model));
  }

  bool refutes_by_sampling_preimages(Goal& goal) {
    goal.preimages = preimages_in(goal.failure);
    return std::ranges::any_of(goal.preimages, [&](const Preimage& preimage) {
      decision_.work += term::subterms(preimage.truth).size() * budgets::price::kSubterm;
      return refute(goal, preimage, try_samples(preimage.truth, kQuickSamples));
    });
  }

  /// The preimages take turns, one in each of the prover's.
  bool refutes_by_solving_preimage(Goal& goal, uint64_t turn) {
    std::vector<Preimage>& open = goal.preimages;
    if (open.empty()) return false;
    std::ranges::rotate(open, open.begin() + 1);
    const Reply reply = check(bitvector_query(open.back().truth, Floats::Abstract), turn / 2);
    if (reply.kind == Reply::Kind::Satisfiable && refute(goal, open.back(), reply.model)) return true;
    if (reply.kind != Reply::Kind::Unknown) open.pop_back();
    return false;
  }

  bool apply(Method method, Goal& goal, uint64_t turn) {
    if (method == Method::AllInputs) return run_all(goal, turn);
    // Without a product, integers seldom do better than bit-vectors, and Z3 overruns its budget with them many times.
    if (method == Method::Integers && !goal.has_product &&
        std::min(turn, budget_.work) < budgets::limit::kTurnForIntegers && goal.methods.size() > 2)
      return false;
    return method == Method::Floats ? ask_by_cases(goal, turn) : ask(goal, method, turn);
  }

  /// This cannot fail, so it waits only until the solver has had about as much time as it takes. Its work goes several
  /// times as fast as the solver's. It waits less if another turn would leave too little of the budget for it.
  bool run_all(const Goal& goal, uint64_t turn) {
    constexpr uint64_t kEagerness = 8;
    constexpr uint64_t kEagernessAtLast = 32;
    const std::optional<uint64_t> work = work_to_try_all(goal.merged);
    const uint64_t left = budget_.work - decision_.work;
    if (!work || *work > left) return false;
    const uint64_t eagerness = left - *work < turn * goal.methods.size() ? kEagernessAtLast : kEagerness;
    if (*work > (turn == budgets::limit::kFirstProverTurn ? turn / 8 : turn * eagerness)) return false;
    decision_.work += *work;
    const Sweep sweep = try_all(goal.merged, budget_.deadline);
    if (sweep.found) return refute(goal.failure, sweep.found);
    if (sweep.is_complete && term::Audit::is_on())
      term::Audit::record({.by = name_of(Method::AllInputs), .before = goal.merged, .after = term::truth(false)});
    return sweep.is_complete && prove(goal.failure, Method::AllInputs);
  }

  Reply check(const Query& query, uint64_t turn, uint64_t price = budgets::price::kSolverResource) {
    if (is_over()) return {};
    const uint64_t allowed = std::min(turn, budget_.work - decision_.work);
    Reply reply = prover_.solver_.check(query, allowed / price, budget_.deadline);
    decision_.work += budgets::price::kSolverQuery + (reply.resources * price);
    return reply;
  }

  bool ask(Goal& goal, Method method, uint64_t turn) {
    const Reply reply = method == Method::Integers
                            ? check(integer_query(goal.merged), turn, budgets::price::kIntegerResource)
                            : check(bitvector_query(goal.merged, Floats::Abstract), turn);
    if (reply.kind == Reply::Kind::Unknown) return false;
    if (reply.kind == Reply::Kind::Unsatisfiable) return prove(goal.failure, method);
    if (refute(goal.failure, reply.model)) return true;
    if (method == Method::BitVectors && !has_floats(goal.merged))
      throw std::logic_error("the solver's counterexample does not replay");
    // The abstraction lost something that matters, and more time will not bring it back.
    std::erase(goal.methods, method);
    return false;
  }

  bool ask_by_cases(Goal& goal, uint64_t turn) {
    if (!goal.cases) goal.cases = rounding_cases(goal.merged);
    // The cases are much alike, so if one needs a longer turn, so do the rest.
    for (std::vector<Term>& cases = *goal.cases; !cases.empty(); cases.pop_back()) {
      const Term before = cases.back();
      const Term& truth = cases.back() = without_twins(before, turn);
      if (truth.is_zero() ||
          (truth != before && check(bitvector_query(truth, Floats::Abstract), turn).kind == Reply::Kind::Unsatisfiable))
        continue;
      const Reply reply = check(bitvector_query(truth), turn);
      if (reply.kind == Reply::Kind::Unsatisfiable) continue;
      if (reply.kind == Reply::Kind::Unknown) return false;
      if (refute(goal.failure, reply.model)) return true;
      throw std::logic_error("the solver's counterexample about floats does not replay");
    }
    return prove(goal.failure, Method::Floats);
  }

  /// Merges float operations that are proved equal, from the inputs on, so that what is done with them merges too.
  Term without_twins(Term truth, uint64_t turn) {
    absl::flat_hash_set<Term> tried;
    for (bool has_changed = true; std::exchange(has_changed, false) && !is_over();) {
      decision_.work += term::subterms(truth).size() * budgets::price::kSubterm;
      for (const CandidatePair& twins : candidate_pairs_in(truth)) {
        if (!tried.insert(twins.later).second) continue;
        const std::optional<bool> is_equal = are_equal(twins, turn);
        if (!is_equal) return truth;
        if (!*is_equal) continue;
        term::Substitution merge;
        merge.set(twins.later, twins.earlier);
        const CandidatePair flags = twins.flags();
        if (flags.later && term::mentions(truth, flags.later)) {
          const std::optional<bool> raises_the_same = are_equal(flags, turn);
          if (!raises_the_same) return truth;
          if (*raises_the_same) merge.set(flags.later, flags.earlier);
        }
        truth = merge(truth);
        has_changed = true;
        break;
      }
    }
    return truth;
  }

  /// One query for every rounding costs little more than that for one, and the other cases will ask for the rest.
  Reply::Kind check_exactly(const Term& truth, uint64_t turn) {
    const Term general = without_rounding(truth);
    term::TermMap<bool>& known = prover_.proved_for_any_rounding_;
    if (general && !known.contains(general)) {
      const Reply::Kind kind = check(bitvector_query(truth, Floats::AnyRounding), turn).kind;
      if (kind == Reply::Kind::Unknown) return kind;
      known[general] = kind == Reply::Kind::Unsatisfiable;
    }
    return general && known.at(general) ? Reply::Kind::Unsatisfiable : check(bitvector_query(truth), turn).kind;
  }

  /// Nothing if the turn is too short to tell.
  std::optional<bool> are_equal(const CandidatePair& twins, uint64_t turn) {
    for (const Term& difference : twins.differences()) {
      if (difference.is_zero() || prover_.proved_.contains(difference)) return true;
      if (try_samples(difference, kQuickSamples)) continue;
      Reply reply = check(bitvector_query(difference, Floats::Abstract), turn);
      if (reply.kind != Reply::Kind::Unsatisfiable) reply.kind = check_exactly(difference, turn);
      if (reply.kind == Reply::Kind::Unknown) return std::nullopt;
      if (reply.kind == Reply::Kind::Unsatisfiable) return prove(difference, Method::Floats);
    }
    return false;
  }

  Prover& prover_;
  const Budget& budget_;
  Decision decision_;
};

Decision Prover::exclude(std::span<const Term> failures, const Budget& budget) {
  return Attempt(*this, budget).run(failures);
}

}  // namespace whittle::verify

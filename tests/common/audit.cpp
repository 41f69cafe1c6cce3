#include "common/audit.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "common/terms.hpp"
#include "verify/bitvector.hpp"
#include "verify/trial.hpp"
#include "verify/twins.hpp"

namespace whittle::test {
namespace {

using term::Claim;
using term::Op;
using term::Term;

constexpr int kWholeDepth = 1 << 30;

Term raw_and(const Term& a, const Term& b) { return raw(Op::And, a.width(), a, b); }
Term raw_not(const Term& a) { return raw(Op::Not, a.width(), a); }

/// The truth that `value` has the known bits, the bounds and the sign bits of `model`.
Term obeys(const Term& value, const Term& model) {
  const term::Facts& facts = model.facts();
  const auto number = [&](term::Bits bits) { return term::like(value, bits); };
  const Term clear = raw(Op::Eq, 1, raw_and(value, number(facts.zeros)), number(0));
  const Term set = raw(Op::Eq, 1, raw_and(value, number(facts.ones)), number(facts.ones));
  const Term outside =
      raw(Op::Or, 1, raw(Op::Ult, 1, value, number(facts.min)), raw(Op::Ult, 1, number(facts.max), value));
  const auto shifted = [&](unsigned by) { return raw(Op::AShr, value.width(), value, number(value.width() - by)); };
  const Term signs_agree = raw(Op::Eq, 1, shifted(model.sign_bits()), shifted(1));
  return raw_and(raw_and(clear, set), raw_and(raw_not(outside), signs_agree));
}

bool only_reorders(const Claim& claim) {
  return claim.after && claim.after.is(claim.before.op()) && claim.premises.empty() &&
         std::ranges::is_permutation(claim.before.args(), claim.after.args());
}

/// The truth that a claim is false, with a variable for each subterm that lies `depth` operators down. Such a variable
/// obeys the facts of its subterm, which are a claim of their own. If this cannot hold, the claim is true; but only at
/// `kWholeDepth` does a model refute it. The subterm `hidden` is a variable too, wherever it lies.
class Denial {
 public:
  Denial(const Claim& claim, int depth, const Term& hidden = {}) {
    std::vector<Term> level = claim.premises;
    level.push_back(claim.before);
    if (claim.after) level.push_back(claim.after);
    for (; depth > 0 && !level.empty(); --depth) {
      for (const Term& part : std::exchange(level, {})) {
        if (!part.is(Op::Apply) && part != hidden && inner_.insert(part).second)
          level.insert(level.end(), part.args().begin(), part.args().end());
      }
    }
    const Term before = copy(claim.before);
    const Term mask = term::like(before, claim.mask);
    truth = raw_not(claim.after ? raw(Op::Eq, 1, raw_and(before, mask), raw_and(copy(claim.after), mask))
                                : obeys(before, claim.before));
    for (const Term& premise : claim.premises) truth = raw_and(truth, copy(premise));
    // Without the facts, all that reorder one operator ask the same.
    if (!only_reorders(claim)) truth = raw_and(truth, assumed_);
  }

  Term truth;

 private:
  Term copy(const Term& root) {
    const auto is_done = [&](const Term& part) {
      if (!copies_.contains(part) && (part.args().empty() || !inner_.contains(part))) copies_[part] = leaf_for(part);
      return copies_.contains(part);
    };
    term::post_order(root, is_done, [&](const Term& part) {
      term::Shape shape = term::shape_of(part);
      for (size_t i = 0; i < part.args().size(); ++i) shape.args[i] = copies_.at(part[i]);
      copies_[part] = term::intern(std::move(shape));
    });
    return copies_.at(root);
  }

  /// Variables are named by their order, so that the same claim about other values looks the same.
  Term leaf_for(const Term& part) {
    if (part.is_const()) return part;
    Term variable = term::variable(fmt::format("v{}", leaves_++), part.width());
    if (!part.args().empty() && !part.is(Op::Apply)) assumed_ = raw_and(assumed_, obeys(variable, part));
    return variable;
  }

  absl::flat_hash_set<Term> inner_;
  term::TermMap<Term> copies_;
  Term assumed_ = term::truth(true);
  size_t leaves_ = 0;
};

class Auditor {
 public:
  /// Most claims hold by their top few operators, and many of those cost less as one query.
  Findings judge(std::span<const Claim* const> claims) {
    constexpr size_t kAtOnce = 32;
    Findings findings{.claims = claims.size()};
    while (!claims.empty()) {
      std::vector<const Claim*> group;
      std::vector<Term> denials;
      for (; !claims.empty() && denials.size() < kAtOnce; claims = claims.subspan(1)) {
        const Term denial = Denial(*claims[0], first_depth(*claims[0])).truth;
        if (const auto known = answers_.find(denial); known != answers_.end()) {
          if (known->second != Kind::Unsatisfiable) judge_alone(*claims[0], findings);
          continue;
        }
        group.push_back(claims[0]);
        if (std::ranges::find(denials, denial) == denials.end()) denials.push_back(denial);
      }
      Term any = term::truth(false);
      for (const Term& denial : denials) any = raw(Op::Or, 1, any, denial);
      if (ask(any) == Kind::Unsatisfiable) {
        for (const Term& denial : denials) answers_[denial] = Kind::Unsatisfiable;
      } else {
        for (const Claim* claim : group) judge_alone(*claim, findings);
      }
    }
    return findings;
  }

 private:
  using Kind = verify::Reply::Kind;

  /// Facts, and a new order of the same operands, follow from the top operator alone.
  static int first_depth(const Claim& claim) { return !claim.after || only_reorders(claim) ? 1 : 3; }

  void judge_alone(const Claim& claim, Findings& findings) {
    Term denial;
    Kind answer = Kind::Unknown;
    for (const int depth : {first_depth(claim), 6, kWholeDepth}) {
      denial = Denial(claim, depth).truth;
      answer = ask(denial);
      if (answer != Kind::Satisfiable) break;
    }
    // `x[63:32] ++ x[31:0] = x` holds whatever x is, but Z3 may time out if it sees that x is a sum of products.
    if (answer == Kind::Unknown && claim.after &&
        ask(Denial(claim, first_depth(claim), claim.after).truth) == Kind::Unsatisfiable)
      return;
    if (answer == Kind::Unknown) {
      // A claim that is too hard for Z3 may still be refuted by running it.
      denial = Denial(claim, kWholeDepth).truth;
      if (verify::try_samples(denial, 1024)) answer = Kind::Satisfiable;
    }
    if (answer == Kind::Unknown) ++findings.undecided;
    if (answer == Kind::Satisfiable) findings.refuted.push_back(verify::bitvector_query(denial).script);
  }

  Kind ask(const Term& denial) {
    constexpr uint64_t kResources = 100'000;
    const auto [known, is_new] = answers_.try_emplace(denial);
    if (!is_new) return known->second;
    // Z3 is slow at floats, and few claims depend on what an operation on them gives.
    known->second = solver_.check(verify::bitvector_query(denial, verify::Floats::Abstract), kResources, {}).kind;
    if (known->second == Kind::Satisfiable && verify::has_floats(denial))
      known->second = solver_.check(verify::bitvector_query(denial), kResources, {}).kind;
    return known->second;
  }

  verify::Solver solver_;
  term::TermMap<Kind> answers_;
};

}  // namespace

std::map<std::string, Findings> prove_again(std::span<const Claim> claims) {
  std::map<std::string, std::vector<const Claim*>> by_maker;
  for (const Claim& claim : claims) by_maker[std::string(claim.by)].push_back(&claim);
  std::map<std::string, Findings> findings;
  Auditor auditor;
  for (const auto& [maker, own] : by_maker) findings[maker] = auditor.judge(own);
  return findings;
}

}  // namespace whittle::test

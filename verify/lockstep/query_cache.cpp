#include "verify/lockstep/query_cache.hpp"

#include <fmt/format.h>

#include <queue>
#include <ranges>

#include "support/budgets.hpp"
#include "term/audit.hpp"
#include "term/walk.hpp"

namespace whittle::verify::lockstep {
namespace {

constexpr size_t kMostFacts = 48;
constexpr size_t kMostRelevantFacts = 24;
constexpr int kRewriteDepth = 10;
constexpr size_t kMostSamples = 100'000;
/// Terms with more unshared parts than this are compared part by part.
constexpr size_t kMostPartsAtOnce = 40;
/// How many shared subterms each successive attempt expands. The rest become variables.
constexpr std::array<size_t, 3> kReaches{0, 24, 1000};

bool is_equation(const Term& fact) {
  return fact.is(term::Op::Eq) && (fact[0].width() > 1 || fact[0].is(term::Op::Var) || fact[1].is(term::Op::Var));
}

/// The top of two terms and of some facts: the subterms that the two do not share, and a few that they do.
class Excerpt {
 public:
  static constexpr uint8_t kFirst = 1;
  static constexpr uint8_t kSecond = 2;
  static constexpr uint8_t kFact = 4;

  Excerpt(Samples& samples, const Term& a, const Term& b, std::span<const Term> facts, size_t reach)
      : samples_(samples) {
    constexpr size_t kPartsPerFact = 12;
    size_t fact_reach = reach + (kPartsPerFact * facts.size());
    reach_from(a, kFirst);
    reach_from(b, kSecond);
    for (const Term& fact : facts) reach_from(fact, kFact);
    // The highest part comes first, so all that lead to it have been seen.
    while (!pending_.empty()) {
      const Term part = pending_.top().part;
      pending_.pop();
      const uint8_t owners = owners_.at(part);
      const bool is_shared = (owners & kFirst) != 0 && (owners & kSecond) != 0;
      size_t* allowance = owners == kFact ? &fact_reach : nullptr;
      if (is_shared) allowance = &reach;
      const bool is_leaf = part.args().empty() || (allowance != nullptr && *allowance == 0);
      is_whole_ = is_whole_ && (!is_leaf || part.args().empty());
      (is_leaf ? leaves_ : inner_).push_back(part);
      if (is_leaf) continue;
      if (allowance != nullptr) --*allowance;
      for (const Term& operand : part.args()) reach_from(operand, owners);
    }
  }

  bool is_whole() const { return is_whole_; }
  /// Each before its operands.
  const std::vector<Term>& inner() const { return inner_; }
  const std::vector<Term>& leaves() const { return leaves_; }
  /// Where a subterm occurs in the excerpt: any of `kFirst`, `kSecond` and `kFact`, or none if it is not there.
  uint8_t owners(const Term& part) const {
    const auto found = owners_.find(part);
    return found == owners_.end() ? 0 : found->second;
  }

  /// Replaces the leaves by numbered variables, so that the same query about other values hits the cache.
  term::Substitution renaming() const {
    term::Substitution rename;
    size_t count = 0;
    term::TermMap<bool> is_leaf;
    for (const Term& leaf : leaves_) is_leaf[leaf] = true;
    const auto name = [&](const Term& leaf) {
      if (leaf.is_const() || is_leaf.erase(leaf) == 0) return;
      const Term variable = term::variable(fmt::format("@{}", count++), leaf.width());
      rename.set(leaf, (variable & term::like(leaf, ~leaf.facts().zeros)) | term::like(leaf, leaf.facts().ones));
    };
    for (const Term& part : inner_) std::ranges::for_each(part.args(), name);
    std::ranges::for_each(leaves_, name);
    return rename;
  }

 private:
  struct Pending {
    std::pair<uint32_t, uint64_t> key;
    Term part;
    bool operator<(const Pending& other) const { return key < other.key; }
  };

  void reach_from(const Term& part, uint8_t owners) {
    uint8_t& known = owners_[part];
    if (known == 0) pending_.push({.key = {samples_[part].height, -owners_.size()}, .part = part});
    known |= owners;
  }

  Samples& samples_;
  term::TermMap<uint8_t> owners_;
  std::priority_queue<Pending> pending_;
  std::vector<Term> inner_;
  std::vector<Term> leaves_;
  bool is_whole_ = true;
};

/// Terms by the hash of their values on the samples, and by their width.
using PartsByPrint = absl::flat_hash_map<std::pair<uint64_t, unsigned>, Term>;

PartsByPrint parts_of_first(const Excerpt& excerpt, Samples& samples) {
  PartsByPrint by_print;
  for (const std::vector<Term>* parts : {&excerpt.inner(), &excerpt.leaves()}) {
    for (const Term& part : *parts) {
      if ((excerpt.owners(part) & Excerpt::kFirst) == 0) continue;
      by_print[{samples[part].print, part.width()}] = part;
      if (!part.is(term::Op::URem) && !part.is(term::Op::SRem)) continue;
      // Code for a remainder computes the quotient on the way.
      const Term quotient = term::binary(part.is(term::Op::URem) ? term::Op::UDiv : term::Op::SDiv, part[0], part[1]);
      by_print.try_emplace({samples[quotient].print, part.width()}, quotient);
    }
  }
  return by_print;
}

}  // namespace

Term Premises::rewrite(const Term& term, int depth) {
  if (const auto known = rewritten_.find(term); known != rewritten_.end()) return known->second;
  if (depth == 0 || term.args().empty()) return term;
  term::Shape shape = term::shape_of(term);
  bool has_changed = false;
  for (size_t i = 0; i < term.args().size(); ++i) {
    shape.args[i] = rewrite(term[i], depth - 1);
    has_changed = has_changed || shape.args[i] != term[i];
  }
  Term result = has_changed ? term::make(std::move(shape)) : term;
  if (const auto known = rewritten_.find(result); has_changed && known != rewritten_.end()) result = known->second;
  return rewritten_[term] = result;
}

void Premises::prepare() {
  if (std::exchange(is_prepared_, true)) return;
  const std::span<const Term> facts = facts_.last(std::min(facts_.size(), kMostFacts));
  std::vector<Term> replaced;
  for (const Term& fact : facts | std::views::filter(is_equation)) {
    // An equation rewrites a variable to its other side, and any term to a constant.
    const bool is_reversed = fact[1].is(term::Op::Var) && !fact[0].is(term::Op::Var);
    const Term value = rewrite(fact[is_reversed ? 0 : 1], kRewriteDepth);
    rewritten_[replaced.emplace_back(fact[is_reversed ? 1 : 0])] = value;
  }
  for (const Term& fact : facts) {
    const Term simpler = is_equation(fact) || replaced.empty() ? fact : rewrite(fact, kRewriteDepth);
    if (!simpler.is_ones()) recent_.push_back(simpler);
  }
  absl::erase_if(rewritten_, [](const auto& entry) { return entry.first == entry.second; });
  std::ranges::for_each(facts, [&](const Term& fact) { assume(fact); });
  std::ranges::for_each(recent_, [&](const Term& fact) { assume(fact); });
  for (const Term& part : replaced) {
    const Term value = rewrite(rewrite(part, kRewriteDepth), kRewriteDepth);
    rewritten_[part] = value;
  }
}

void Premises::assume(const Term& fact) {
  const bool is_denial = fact.is(term::Op::Not);
  if (!fact.is_const()) rewritten_[is_denial ? fact[0] : fact] = term::truth(!is_denial);
}

Term Premises::simplified(const Term& term) {
  if (facts_.empty()) return term;
  prepare();
  Term simpler = rewrite(term, kRewriteDepth);
  audit("rewriting by premises", term, simpler);
  return simpler;
}

void Premises::audit(std::string_view by, const Term& a, const Term& b, Bits mask) const {
  if (term::Audit::is_on())
    term::Audit::record({.by = by, .before = a, .after = b, .mask = mask, .premises = {facts_.begin(), facts_.end()}});
}

std::span<const Term> Premises::recent() {
  prepare();
  return recent_;
}

void QueryCache::begin(const Budget& budget, uint64_t most_per_question) {
  if (samples_.size() > kMostSamples) samples_.clear();
  budget_ = budget;
  most_per_question_ = most_per_question;
  work_ = 0;
  refuting_work_ = 0;
  has_refused_ = false;
  method_ = Method::Simplifier;
}

/// The facts that bear on `a` and `b`, newest first.
std::vector<Term> QueryCache::relevant(Premises& premises, const Term& a, const Term& b) {
  uint64_t variables = samples_[a].variables | samples_[b].variables;
  const std::span<const Term> facts = premises.recent();
  std::vector<Term> chosen;
  std::vector<bool> is_chosen(facts.size());
  for (int round = 0; round < 2; ++round) {
    const uint64_t wanted = variables;
    for (size_t i = facts.size(); i-- > 0 && chosen.size() < kMostRelevantFacts;) {
      if (is_chosen[i] || ((samples_[facts[i]].variables & wanted) == 0 && !facts[i].is_zero())) continue;
      is_chosen[i] = true;
      chosen.push_back(facts[i]);
      variables |= samples_[facts[i]].variables;
    }
  }
  return chosen;
}

bool QueryCache::may_be_equal(Premises& premises, const Term& a, const Term& b, Bits mask, Effort effort) {
  if (a == b || samples_.differing(a, b, mask) == 0) return true;
  const Term x = premises.simplified(a);
  const Term y = premises.simplified(b);
  const Samples::Mask differing = samples_.differing(x, y, mask);
  if (differing == 0) return true;
  Samples::Mask possible = ~Samples::Mask{0};
  for (const Term& fact : relevant(premises, x, y)) {
    const Samples::Mask fewer = possible & samples_.where(fact);
    if (fewer == 0 && (effort == Effort::Need || fact.is_zero())) return true;
    if (fewer != 0) possible = fewer;
  }
  return (differing & possible) == 0;
}

bool QueryCache::equal(Premises& premises, const Term& a, const Term& b, Bits mask, Effort effort) {
  if (a == b) return true;
  mask &= term::ones(a.width());
  if (a.width() != b.width() || !may_be_equal(premises, a, b, mask, effort) || !proves_equal(premises, a, b, mask))
    return false;
  premises.audit("an excerpt of an equation", a, b, mask);
  return true;
}

bool QueryCache::proves_equal(Premises& premises, const Term& a, const Term& b, Bits mask) {
  const Term x = premises.simplified(a);
  const Term y = premises.simplified(b);
  if (x == y) return true;
  const bool looks_equal = samples_.differing(a, b, mask) == 0;
  if (looks_equal && proves(a, swept(a, b), mask, {})) return true;
  const std::vector<Term> facts = relevant(premises, x, y);
  if (!(looks_equal && x == a && y == b) && samples_.differing(x, y, mask) == 0 && proves(x, swept(x, y), mask, {}))
    return true;
  return !facts.empty() && proves(x, y, mask, facts);
}

bool QueryCache::is_contradictory(Premises& premises) {
  const std::span<const Term> facts = premises.recent();
  Samples::Mask possible = ~Samples::Mask{0};
  for (const Term& fact : facts) possible &= samples_.where(fact);
  if (possible != 0 ||
      !proves(term::truth(true), term::truth(false), 1, facts.last(std::min(facts.size(), kMostRelevantFacts))))
    return false;
  premises.audit("an excerpt of a contradiction", term::truth(true), term::truth(false));
  return true;
}

bool QueryCache::proves(const Term& a, const Term& b, Bits mask, std::span<const Term> facts) {
  if (a == b) return true;
  for (const size_t reach : kReaches) {
    const Excerpt excerpt(samples_, a, b, facts, reach);
    work_ += budgets::price::kQueryPart * (excerpt.inner().size() + excerpt.leaves().size());
    term::Substitution rename = excerpt.renaming();
    const Term bits = term::like(a, mask);
    Term failure = ~term::eq(rename(a) & bits, rename(b) & bits);
    for (const Term& fact : facts) failure = failure & rename(fact);
    const Verdict verdict = exclude(failure);
    has_refused_ = has_refused_ || (verdict != Verdict::Proved && work_left() == 0);
    if (verdict != Verdict::Refuted || excerpt.is_whole() || has_refused_) return verdict == Verdict::Proved;
  }
  return false;
}

/// A proof that succeeds makes few wrong guesses that are hard to refute. One that makes many is given up early.
uint64_t QueryCache::work_left() const {
  constexpr uint64_t kSharesForRefuting = 8;
  if (refuting_work_ > std::max(budget_.work / kSharesForRefuting, budgets::limit::kLeastForRefuting)) return 0;
  return budget_.work - std::min(work_, budget_.work);
}

Verdict QueryCache::exclude(const Term& failure) {
  if (failure.is_const()) return failure.is_zero() ? Verdict::Proved : Verdict::Refuted;
  const uint64_t allowed = std::min(most_per_question_, work_left());
  Decision& decision = decisions_[failure];
  if (decision.verdict == Verdict::Unknown && decision.work < allowed) {
    decision = prover_.exclude({&failure, 1}, {.work = allowed, .deadline = budget_.deadline});
    decision.counterexample.clear();
    work_ += decision.work;
    if (decision.verdict == Verdict::Refuted) refuting_work_ += decision.work;
  }

  if (decision.verdict == Verdict::Proved) method_ = std::max(method_, decision.method);
  return decision.verdict;
}

Term QueryCache::swept(const Term& a, const Term& b) {
  const Excerpt excerpt(samples_, a, b, {}, 0);
  // A division is quickly proved equal to its replacement by itself, and seldom as part of something larger.
  const auto divides = [](const Term& part) { return term::is_division(part.op()); };
  if (excerpt.inner().size() <= kMostPartsAtOnce && std::ranges::none_of(excerpt.inner(), divides)) return b;
  const PartsByPrint by_print = parts_of_first(excerpt, samples_);
  term::TermMap<Term> replaced;
  for (const Term& part : std::views::reverse(excerpt.inner())) {
    if (excerpt.owners(part) != Excerpt::kSecond) continue;
    term::Shape shape = term::shape_of(part);
    for (size_t i = 0; i < part.args().size(); ++i) {
      if (const auto known = replaced.find(part[i]); known != replaced.end()) shape.args[i] = known->second;
    }
    Term& result = replaced[part] = term::make(std::move(shape));
    // A subterm that `a` has too is matched already. Another with the same samples, such as a carry that is mostly
    // zero, would only cost a proof that fails.
    if ((excerpt.owners(result) & Excerpt::kFirst) != 0) continue;
    const auto twin = by_print.find({samples_[part].print, part.width()});
    if (twin != by_print.end() && part != b && part.width() > 1 && proves(twin->second, result, ~Bits{0}, {}))
      result = twin->second;
  }
  return replaced.contains(b) ? replaced.at(b) : b;
}

}  // namespace whittle::verify::lockstep

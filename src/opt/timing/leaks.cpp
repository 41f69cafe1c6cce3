#include "opt/timing/leaks.hpp"

#include <utility>

#include "opt/timing/taint.hpp"
#include "support/budgets.hpp"
#include "verify/trial.hpp"

namespace whittle::opt {

using term::Term;

bool has_more_leaks(const sim::Cost& version, const sim::Cost& original) {
  return version.branches > original.branches || std::ranges::any_of(version.data_timed, [&](const auto& timed) {
           return version.data_timed.count(timed.first) > original.data_timed.count(timed.first);
         });
}

class LeakCheck::Comparison {
 public:
  Comparison(const sim::Model& model, verify::Prover& prover, const ir::Function& original,
             const analysis::Contract& contract)
      : model_(model), prover_(prover), original_(original), contract_(contract) {}

  bool finds_new_leak(const ir::Function& version) {
    if (!std::exchange(has_old_, true)) {
      old_ = leaks_of(model_, original_, contract_, sources_, Taint::DataAndControl);
      std::ranges::stable_sort(old_, {}, &Leak::statement);
    }
    const std::vector<Leak> leaks = leaks_of(model_, version, contract_, sources_, Taint::Data);
    fingerprints_.clear();
    std::vector<const Leak*> partners(old_.size());
    // Most instructions stay as they were, so most leaks have their counterpart in the same statement.
    std::vector<const Leak*> unpaired;
    for (const Leak& leak : leaks) {
      const auto same = std::ranges::equal_range(old_, leak.statement, {}, &Leak::statement);
      const auto old = std::ranges::find_if(
          same, [&](const Leak& any) { return partners[&any - old_.data()] == nullptr && covers(any, leak); });
      if (old == same.end())
        unpaired.push_back(&leak);
      else if (leak.kind != Leak::Kind::Address)
        partners[old - old_.begin()] = &leak;
    }
    if (!unpaired.empty()) take_fingerprints(leaks);
    return !std::ranges::all_of(unpaired, [&](const Leak* leak) {
      if (leak->kind == Leak::Kind::Address)
        return std::ranges::any_of(old_, [&](const Leak& old) { return covers(old, *leak); });
      std::vector<bool> is_tried(old_.size());
      return pair_off(*leak, partners, is_tried);
    });
  }

 private:
  static constexpr size_t kLeakSamples = 64;

  /// Runs all exact terms on the same samples at once, so that most pairs of them need no test of their own.
  void take_fingerprints(const std::vector<Leak>& leaks) {
    std::vector<Term> terms;
    for (const std::vector<Leak>* some : {&std::as_const(old_), &leaks}) {
      for (const Leak& leak : *some) {
        if (leak.exact) terms.insert(terms.end(), {leak.exact, ~leak.exact});
      }
    }
    const std::vector<uint64_t> values = verify::fingerprints(terms, kLeakSamples);
    for (size_t i = 0; i < terms.size(); ++i) fingerprints_[terms[i]] = values[i];
  }

  /// Gives a leak an old one of its own, moving earlier leaks to other partners if need be (bipartite matching).
  bool pair_off(const Leak& leak, std::vector<const Leak*>& partners, std::vector<bool>& is_tried) {
    for (const bool may_displace : {false, true}) {
      for (size_t i = 0; i < old_.size(); ++i) {
        if (is_tried[i] || (partners[i] != nullptr) != may_displace || !covers(old_[i], leak)) continue;
        is_tried[i] = true;
        if (may_displace && !pair_off(*partners[i], partners, is_tried)) continue;
        partners[i] = &leak;
        return true;
      }
    }
    return false;
  }

  /// Whether `leak` shows nothing that `old` does not.
  bool covers(const Leak& old, const Leak& leak) {
    if (old.kind != leak.kind || old.timing != leak.timing) return false;
    // An instruction that is hoisted above a branch also runs on data that it never saw before.
    if (leak.kind == Leak::Kind::Cycles && leak.guards < old.guards) return false;
    if (!old.exact || !leak.exact) return sources_.includes(old.sources, leak.sources);
    return are_equal(old.exact, leak.exact) || (leak.kind == Leak::Kind::Branch && are_equal(old.exact, ~leak.exact));
  }

  bool are_equal(const Term& a, const Term& b) {
    if (a == b || a.width() != b.width()) return a == b;
    if (!fingerprints_.empty() && fingerprints_.at(a) != fingerprints_.at(b)) return false;
    const Term differ = ~term::eq(a, b);
    const auto [known, is_new] = are_equal_.try_emplace(differ, false);
    if (is_new && !verify::try_samples(differ, kLeakSamples))
      known->second =
          prover_.exclude({&differ, 1}, {.work = budgets::limit::kSideProof}).verdict == verify::Verdict::Proved;
    return known->second;
  }

  const sim::Model& model_;
  verify::Prover& prover_;
  const ir::Function& original_;
  const analysis::Contract& contract_;
  SourceTable sources_;
  std::vector<Leak> old_;  ///< Those of the original, found when the first version is checked.
  bool has_old_ = false;
  term::TermMap<bool> are_equal_;
  term::TermMap<uint64_t> fingerprints_;
};

LeakCheck::LeakCheck(const sim::Model& model, verify::Prover& prover, const ir::Function& original,
                     const analysis::Contract& contract)
    : comparison_(std::make_unique<Comparison>(model, prover, original, contract)) {}

LeakCheck::~LeakCheck() = default;

bool LeakCheck::finds_new_leak(const ir::Function& version) { return comparison_->finds_new_leak(version); }

}  // namespace whittle::opt

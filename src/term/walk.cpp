#include "term/walk.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace whittle::term {

namespace {

/// Calls `visit` with every distinct subterm of `roots`, each after its operands.
template <typename Visit>
void each_subterm(std::span<const Term> roots, Visit visit) {
  // A node's facts lie within it, so their address identifies it without a reference being counted.
  constexpr size_t kListed = 24;
  absl::InlinedVector<const Facts*, kListed> listed;
  absl::flat_hash_set<const Facts*> others;
  const auto is_seen = [&](const Term& term) {
    return std::ranges::find(listed, &term.facts()) != listed.end() ||
           (!others.empty() && others.contains(&term.facts()));
  };
  for (const Term& root : roots) {
    post_order(root, is_seen, [&](const Term& term) {
      if (listed.size() < kListed) {
        listed.push_back(&term.facts());
      } else {
        others.insert(&term.facts());
      }
      visit(term);
    });
  }
}

}  // namespace

std::vector<Term> subterms(std::span<const Term> roots) {
  std::vector<Term> order;
  each_subterm(roots, [&](const Term& term) { order.push_back(term); });
  return order;
}

std::vector<Term> variables(std::span<const Term> roots) {
  std::vector<Term> found;
  each_subterm(roots, [&](const Term& term) {
    if (term.is(Op::Var)) found.push_back(term);
  });
  return found;
}

bool mentions(const Term& term, const Term& part) {
  if (term.args().empty()) return term == part;
  bool is_found = false;
  each_subterm({&term, 1}, [&](const Term& any) { is_found = is_found || any == part; });
  return is_found;
}

const Term* Substitution::find(const Term& term) const {
  for (const auto& [from, to] : listed_) {
    if (from == term) return &to;
  }
  const auto found = others_.empty() ? others_.end() : others_.find(term);
  return found == others_.end() ? nullptr : &found->second;
}

void Substitution::set(const Term& from, const Term& to) {
  if (auto* const old = std::ranges::find(listed_, from, &std::pair<Term, Term>::first); old != listed_.end()) {
    old->second = to;
  } else if (listed_.size() < kListed) {
    listed_.emplace_back(from, to);
  } else {
    others_.insert_or_assign(from, Term(to));
  }
}

Term Substitution::operator()(const Term& root) {
  // Without a hook, a leaf that has not been set stays as it is, and needs no entry.
  const auto is_done = [&](const Term& term) { return (!hook_ && term.args().empty()) || find(term) != nullptr; };
  post_order(root, is_done, [&](const Term& term) {
    Shape shape{.op = term.op(), .width = term.width(), .value = term.value()};
    bool has_changed = false;
    for (size_t i = 0; i < term.args().size(); ++i) {
      const Term* const known = find(term[i]);
      shape.args[i] = known == nullptr ? term[i] : *known;
      has_changed = has_changed || shape.args[i] != term[i];
    }
    if (has_changed) shape.name = term.name();
    const Term result = has_changed ? make(std::move(shape)) : term;
    set(term, hook_ ? hook_(result) : result);
  });
  const Term* const known = find(root);
  return known == nullptr ? root : *known;
}

}  // namespace whittle::term

#include "term/walk.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace whittle::term {

std::vector<Term> subterms(std::span<const Term> roots) {
  absl::flat_hash_set<Term> seen;
  std::vector<Term> order;
  for (const Term& root : roots) {
    post_order(
        root, [&](const Term& term) { return seen.contains(term); },
        [&](const Term& term) {
          seen.insert(term);
          order.push_back(term);
        });
  }
  return order;
}

std::vector<Term> variables(std::span<const Term> roots) {
  std::vector<Term> found = subterms(roots);
  std::erase_if(found, [](const Term& term) { return !term.is(Op::Var); });
  return found;
}

bool mentions(const Term& term, const Term& part) {
  const std::vector<Term> parts = subterms(term);
  return std::ranges::find(parts, part) != parts.end();
}

Term Substitution::operator()(const Term& root) {
  const auto rewrite = [&](const Term& term) {
    Term result = term;
    if (std::ranges::any_of(term.args(), [&](const Term& arg) { return done_.at(arg) != arg; })) {
      Shape shape = shape_of(term);
      for (size_t i = 0; i < term.args().size(); ++i) shape.args[i] = done_.at(term[i]);
      result = make(std::move(shape));
    }
    done_.emplace(term, hook_ ? hook_(result) : result);
  };
  post_order(root, [&](const Term& term) { return done_.contains(term); }, rewrite);
  return done_.at(root);
}

}  // namespace whittle::term

#include "verify/preimages.hpp"

#include <absl/container/flat_hash_set.h>

#include <ranges>

#include "term/invert.hpp"
#include "term/walk.hpp"
#include "verify/trial.hpp"

namespace whittle::verify {
namespace {

constexpr size_t kMostPreimages = 6;
/// Working backwards takes a term for a tree.
constexpr size_t kLargestTree = 400;

/// The values that depend on a product and are compared or cut up, the latest first; and then the products themselves.
/// A chain of shifts and additions counts as a product.
std::vector<Term> values_to_choose(const Term& truth) {
  using enum term::Op;
  term::TermMap<size_t> sizes;
  absl::flat_hash_set<Term> after_product;
  std::vector<Term> tested;
  std::vector<Term> products;
  for (const Term& part : term::subterms(truth)) {
    size_t size = 1;
    for (const Term& operand : part.args()) {
      size = std::min(size + sizes.at(operand), kLargestTree);
      if (!after_product.contains(operand)) continue;
      after_product.insert(part);
      const bool loses_bits = part.width() < operand.width() || part.is(And) || part.is(Or) || part.is(LShr) ||
                              part.is(Popcount) || part.is(Clz) || part.is(Ctz);
      if (loses_bits && operand.width() > 1 && sizes.at(operand) < kLargestTree) tested.push_back(operand);
    }
    sizes[part] = size;
    const bool is_chain = (part.is(Add) || part.is(Sub)) && (part[0].is(Shl) || part[1].is(Shl));
    if (!part.is(Mul) && !is_chain) continue;
    after_product.insert(part);
    if (size < kLargestTree) products.push_back(part);
  }
  std::ranges::reverse(tested);
  tested.insert(tested.end(), products.rbegin(), products.rend());
  return tested;
}

}  // namespace

Assignment Preimage::inputs_for(Assignment model) const {
  const Bits worked_out = value_of(value, model);
  model[input] = worked_out;
  absl::erase_if(model, [](const auto& entry) { return entry.first.name() == "@chosen"; });
  return model;
}

std::vector<Preimage> preimages_in(const Term& truth) {
  std::vector<Preimage> found;
  absl::flat_hash_set<Term> seen;
  for (const Term& part : values_to_choose(truth)) {
    if (!seen.insert(part).second) continue;
    const Term chosen = term::variable("@chosen", part.width());
    for (const Term& input : term::variables(part)) {
      const auto [demand, impossible] = term::invert(part, input, term::exactly(chosen));
      if (!demand.mask.is_const() || demand.mask.is_zero()) continue;
      const Term value = (demand.value & demand.mask) | (input & ~demand.mask);
      term::Substitution restate;
      restate.set(part, chosen);
      restate.set(input, value);
      found.push_back({.truth = restate(truth) & ~impossible, .input = input, .value = value});
      break;
    }
    if (found.size() == kMostPreimages) break;
  }
  return found;
}

}  // namespace whittle::verify

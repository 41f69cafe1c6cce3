#include "verify/preimages.hpp"

#include <absl/container/flat_hash_set.h>

#include "support/text.hpp"
#include "term/invert.hpp"
#include "term/walk.hpp"
#include "verify/trial.hpp"

namespace whittle::verify {
namespace {

constexpr size_t kMostPreimages = 8;
/// Working backwards takes a term for a tree.
constexpr size_t kLargestTree = 400;

/// If a term has a product: the values that it compares or cuts up, the latest first; and then the products themselves.
/// A chain of shifts and additions counts as a product.
std::vector<Term> values_to_choose(const Term& truth) {
  using enum term::Op;
  term::TermMap<size_t> sizes;
  std::vector<Term> tested;
  std::vector<Term> products;
  for (const Term& part : term::subterms(truth)) {
    size_t size = 1;
    for (const Term& operand : part.args()) {
      size = std::min(size + sizes.at(operand), kLargestTree);
      const bool loses_bits =
          part.width() < operand.width() || contains(std::array{And, Or, LShr, Popcount, Clz, Ctz}, part.op());
      if (loses_bits && operand.width() > 1 && !operand.args().empty()) tested.push_back(operand);
    }
    sizes[part] = size;
    const bool is_chain = (part.is(Add) || part.is(Sub)) && (part[0].is(Shl) || part[1].is(Shl));
    if (part.is(Mul) || part.is(MulHigh) || is_chain) products.push_back(part);
  }
  if (products.empty()) return {};
  tested.insert(tested.begin(), products.begin(), products.end());
  std::erase_if(tested, [&](const Term& part) { return sizes.at(part) == kLargestTree; });
  std::ranges::reverse(tested);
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

#include "verify/twins.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <set>

#include "support/text.hpp"
#include "term/floats.hpp"
#include "term/walk.hpp"
#include "verify/trial.hpp"

namespace whittle::verify {
namespace {

using term::FloatFunction;
using term::FloatOperation;
using term::Op;

/// The value or the flags of the same operation.
Term as(Op op, const Term& operation) {
  return term::floating(op, FloatOperation::of(operation.value()), term::shape_of(operation).args);
}

bool is_operation(const Term& t, FloatFunction function) {
  return term::is_floating(t.op()) && FloatOperation::of(t.value()).function == function;
}

/// A variable that abstracts a float. Operations produce only the canonical NaN, so it excludes the others.
Term anything_like(const Term& value, size_t number) {
  Term variable = term::variable(fmt::format("@operand{}", number), value.width());
  if (!value.is(Op::Float) || is_operation(value, FloatFunction::ToInteger)) return variable;
  const term::FloatFormat format = FloatOperation::of(value.value()).result_format();
  const Term size = variable & term::like(variable, term::ones(format.width() - 1));
  return term::ite(term::ult(term::like(size, format.infinity()), size), term::like(size, format.nan()), variable);
}

}  // namespace

bool has_floats(const Term& root) {
  return std::ranges::any_of(term::subterms(root), [](const Term& part) { return term::is_floating(part.op()); });
}

std::vector<Term> rounding_cases(const Term& truth) {
  constexpr unsigned kMostBits = 4;
  std::vector<Term> choosers;
  unsigned bits = 0;
  for (const Term& part : term::subterms(truth)) {
    if (!part.is(Op::Ite) || !term::is_floating(part[1].op()) || !part[0].is(Op::Eq)) continue;
    const Term& mode = part[0][0];
    if (!mode.is(Op::Var) || contains(choosers, mode) || bits + mode.width() > kMostBits) continue;
    choosers.push_back(mode);
    bits += mode.width();
  }
  std::vector<Term> cases{truth};
  for (const Term& mode : choosers) {
    for (const Term& whole : std::exchange(cases, {})) {
      for (Bits value = 0; value <= term::ones(mode.width()); ++value) {
        const Term rest = term::substitute(whole, mode, term::like(mode, value));
        if (!rest.is_zero()) cases.push_back(rest & term::eq(mode, value));
      }
    }
  }
  return cases;
}

Term without_rounding(const Term& root) {
  std::set<term::Rounding> roundings;
  term::Substitution forget([&](const Term& part) {
    if (!term::is_floating(part.op())) return part;
    FloatOperation operation = FloatOperation::of(part.value());
    roundings.insert(std::exchange(operation.rounding, {}));
    term::Shape shape = term::shape_of(part);
    shape.value = operation.code();
    return term::intern(std::move(shape));
  });
  const Term result = forget(root);
  return roundings.size() == 1 ? result : Term();
}

CandidatePair CandidatePair::flags() const {
  if (!earlier.is(Op::Float)) return {};
  return {.later = as(Op::FloatFlags, later), .earlier = as(Op::FloatFlags, earlier)};
}

std::vector<Term> CandidatePair::differences() const {
  const std::vector<Term> parts = term::subterms(earlier);
  const absl::flat_hash_set<Term> in_earlier(parts.begin(), parts.end());
  term::Substitution hide;
  std::vector<Term> hidden;
  // Only the topmost shared operands are numbered, so that the same claim comes up again in other surroundings.
  term::TermMap<bool> seen;
  const auto is_done = [&](const Term& part) { return seen.contains(part) || in_earlier.contains(part); };
  term::post_order(later, is_done, [&](const Term& part) {
    seen[part] = true;
    const bool takes_floats = term::is_floating(part.op()) && !is_operation(part, FloatFunction::FromInteger);
    for (const Term& operand : part.args()) {
      if (!in_earlier.contains(operand) || operand.is_const() || contains(hidden, operand)) continue;
      if (!takes_floats && !operand.is(Op::Float)) continue;
      hide.set(operand, anything_like(operand, hidden.size()));
      hidden.push_back(operand);
    }
  });
  const Term difference = ~term::eq(later, earlier);
  if (hidden.empty()) return {difference};
  return {hide(difference), difference};
}

std::vector<CandidatePair> candidate_pairs_in(const Term& root) {
  constexpr size_t kSamples = 96;
  std::vector<Term> roots;
  for (const Term& part : term::subterms(root)) {
    if (term::is_floating(part.op())) roots.push_back(as(Op::Float, part));
  }
  const std::vector<Term> parts = term::subterms(roots);
  const std::vector<uint64_t> prints = fingerprints(parts, kSamples);
  absl::flat_hash_map<std::pair<unsigned, uint64_t>, Term> first;
  term::TermMap<size_t> depths;
  std::vector<CandidatePair> found;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Term& part = parts[i];
    size_t depth = 0;
    for (const Term& operand : part.args()) depth = std::max(depth, depths.at(operand) + 1);
    depths[part] = depth;
    const auto [known, is_new] = first.emplace(std::pair(part.width(), prints[i]), part);
    if (!is_new && part.is(Op::Float)) found.push_back({.later = part, .earlier = known->second});
  }
  std::ranges::stable_sort(found, {}, [&](const CandidatePair& twins) { return depths.at(twins.later); });
  return found;
}

}  // namespace whittle::verify

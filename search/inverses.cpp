// Working backwards through an operation.

#include <set>

#include "search/operation.hpp"
#include "support/error.hpp"
#include "term/demand.hpp"
#include "term/invert.hpp"
#include "term/walk.hpp"

namespace whittle::search {
namespace {

lanes::Program compile(const std::vector<Term>& inputs, const term::Inverse& inverse, const Operation& operation) {
  return lanes::compile(inputs,
                        std::array{inverse.impossible, inverse.demand.value & inverse.demand.mask, inverse.demand.mask},
                        operation.lane_bits());
}

/// Inverts a term in which `others` are unknown too. One of which only a bit or two are read, such as the flags for
/// their carry, is tried at each of its values.
term::Inverse invert_for_any(std::span<const Term> others, const Term& result, const Term& unknown,
                             const term::Demand& demand) {
  constexpr int kMostBitsTried = 2;
  if (others.empty()) return term::invert(result, unknown, demand);
  const Term& other = others.back();
  const auto invert_at = [&](const Term& value) {
    return invert_for_any(others.first(others.size() - 1), term::substitute(result, other, value), unknown, demand);
  };
  term::TermMap<Bits> demanded;
  term::add_demands(result, ~Bits{0}, demanded);
  const Bits bits = demanded[other];
  // As some function of the unknown, a wide one is never taken for known.
  if (std::popcount(bits) > kMostBitsTried) return invert_at(term::apply(other.name(), unknown, other.width()));
  term::Inverse inverse = invert_at(term::like(other, 0));
  for (Bits value = bits; value != 0; value = (value - 1) & bits)
    inverse = term::either(inverse, invert_at(term::like(other, value)));
  return inverse;
}

/// Completes a pattern that has only its output and its unknowns.
std::optional<Pattern> completed(Pattern pattern, const Operation& operation, bool is_all_demanded) {
  term::Substitution unite;
  std::vector<Term> known;
  std::vector<Term> unknowns(pattern.kinds.size());
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const Operation::Place& input = operation.inputs[i];
    if ((pattern.unknown >> i & 1) == 0) {
      known.push_back(input.term);
      continue;
    }
    if (!is_held(input.kind)) return std::nullopt;
    Term& unknown = unknowns[pattern.which[i]];
    if (!unknown) unknown = input.term;
    unite.set(input.term, unknown);
  }
  const Operation::Place& output = operation.outputs[pattern.output];
  const Term result = unite(output.term);
  // A step that ignores an unknown, or hands it on in the same kind of register, is never needed.
  const bool is_copy = result == unknowns[0] && output.kind == pattern.kinds[0];
  const auto is_ignored = [&](const Term& unknown) { return !term::mentions(result, unknown); };
  if (operation.outputs.size() == 1 && (is_copy || std::ranges::any_of(unknowns, is_ignored))) return std::nullopt;

  const Term wanted = term::variable("@wanted", result.width());
  const Term demanded = term::variable("@demanded", result.width());
  const term::Inverse inverse =
      invert_for_any(std::span(unknowns).subspan(1), result, unknowns[0],
                     is_all_demanded ? term::exactly(wanted) : term::Demand(wanted, demanded));
  known.insert(known.end(), operation.parameter_variables.begin(), operation.parameter_variables.end());
  known.insert(known.end(), {wanted, demanded});
  pattern.every_bit = term::ones(unknowns[0].width());
  try {
    pattern.program = compile(known, inverse, operation);
    pattern.is_one_to_one = !pattern.is_joint() && inverse.impossible.is_zero() && inverse.demand.mask.is_ones();
  } catch (const Unsupported&) {
    // The SIMD kernels cannot compute this inverse, so it puts no constraint on the unknown.
    const Term nothing = term::like(unknowns[0], 0);
    pattern.program = compile(known, {.demand = {nothing, nothing}, .impossible = term::truth(false)}, operation);
  }
  return pattern;
}

/// Adds the patterns in which the inputs from `input` on take any of the unknowns of `pattern`, or are known. Unknowns
/// of one kind are alike, so they are taken in order: `taken` has a bit for each that has been.
void add_patterns(const Operation& operation, Pattern pattern, size_t input, unsigned taken, bool is_all_demanded,
                  std::vector<Pattern>& patterns) {
  if (input < operation.inputs.size()) {
    add_patterns(operation, pattern, input + 1, taken, is_all_demanded, patterns);
    if (operation.is_commutative && input == 1 && pattern.unknown == 0) return;
    pattern.unknown |= 1U << input;
    for (size_t which = 0; which < pattern.kinds.size(); ++which) {
      const bool is_early =
          which > 0 && pattern.kinds[which - 1] == pattern.kinds[which] && (taken >> (which - 1) & 1) == 0;
      if (is_early || pattern.kinds[which] != operation.inputs[input].kind) continue;
      pattern.which[input] = static_cast<uint8_t>(which);
      add_patterns(operation, pattern, input + 1, taken | (1U << which), is_all_demanded, patterns);
    }
    return;
  }
  if (std::cmp_less(std::popcount(taken), pattern.kinds.size())) return;
  for (; pattern.output < operation.outputs.size(); ++pattern.output) {
    if (operation.role == Operation::Role::SetFlags && operation.outputs[pattern.output].kind != kFlags) continue;
    if (auto whole = completed(pattern, operation, is_all_demanded)) patterns.push_back(std::move(*whole));
  }
}

std::optional<ImmediateSolver> solver_of(const Operation& operation) try {
  constexpr unsigned kWidestListed = 6;
  if (operation.immediates.size() != 1 || operation.parameters.size() != 1 || operation.inputs.size() > 1 ||
      operation.outputs.size() != 1 || operation.role != Operation::Role::Compute)
    return std::nullopt;
  const Term& immediate = operation.form->meaning().operands[operation.immediates[0]];
  const Term& parameter = operation.parameters[0];
  if (immediate.width() <= kWidestListed || term::variables(parameter) != std::vector{immediate}) return std::nullopt;

  const Term& result = operation.outputs[0].term;
  const Term& unknown = operation.parameter_variables[0];
  const Term wanted = term::variable("@wanted", result.width());
  const Term mask = term::variable("@mask", result.width());
  const term::Inverse exact = term::invert(result, unknown, term::exactly(wanted));
  if (exact.demand.mask.is_zero() || term::mentions(exact.demand.mask, wanted)) return std::nullopt;
  std::vector<Term> inputs{wanted, mask};
  if (!operation.inputs.empty()) inputs.insert(inputs.begin(), operation.inputs[0].term);
  const std::array demand{term::variable("@value", parameter.width()), term::variable("@mask", parameter.width())};
  const term::Demand found = term::invert(parameter, immediate, {demand[0], demand[1]}).demand;
  return ImmediateSolver{.is_one_to_one = exact.demand.mask.is_ones(),
                         .program = compile(inputs, term::invert(result, unknown, {wanted, mask}), operation),
                         .exact = compile(inputs, exact, operation),
                         .immediate = found.value & found.mask,
                         .demand = demand};
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace

const std::vector<Pattern>& Operation::patterns(bool is_all_demanded) const {
  const size_t which = is_all_demanded ? 0 : 1;
  std::call_once(inverses_->once[which], [&] {
    std::set<Kind> kinds;
    for (const Place& input : inputs) kinds.insert(input.kind);
    for (const Kind kind : kinds)
      add_patterns(*this, {.kinds = {kind}}, 0, 0, is_all_demanded, inverses_->patterns[which]);
  });
  return inverses_->patterns[which];
}

const std::vector<Pattern>& Operation::joint_patterns(const Kinds& kinds, bool is_all_demanded) const {
  return inverses_->joint_patterns.get({kinds, is_all_demanded}, [&] {
    std::vector<Pattern> patterns;
    add_patterns(*this, {.kinds = kinds}, 0, 0, is_all_demanded, patterns);
    return patterns;
  });
}

const ImmediateSolver* Operation::solver() const {
  std::call_once(inverses_->once[2], [&] { inverses_->solver = solver_of(*this); });
  const std::optional<ImmediateSolver>& solver = inverses_->solver;
  return solver ? &*solver : nullptr;
}

}  // namespace whittle::search

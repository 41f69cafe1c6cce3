// Working backwards through an operation.

#include "search/operation.hpp"
#include "support/error.hpp"
#include "term/invert.hpp"
#include "term/walk.hpp"

namespace whittle::search {
namespace {

lanes::Program compile(const std::vector<Term>& inputs, const term::Inverse& inverse) {
  return lanes::compile(
      inputs, std::array{inverse.impossible, inverse.demand.value & inverse.demand.mask, inverse.demand.mask});
}

std::optional<Pattern> pattern_of(const Operation& operation, size_t output, unsigned unknown, bool is_all_demanded) {
  const Operation::Place& first = operation.inputs[static_cast<size_t>(std::countr_zero(unknown))];
  if (!is_held(first.kind)) return std::nullopt;
  term::Substitution unite;
  std::vector<Term> known;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const Operation::Place& input = operation.inputs[i];
    if ((unknown >> i & 1) == 0) {
      known.push_back(input.term);
    } else if (input.kind == first.kind) {
      unite.set(input.term, first.term);
    } else {
      return std::nullopt;
    }
  }
  const Term result = unite(operation.outputs[output].term);
  // A step that ignores the unknown, or hands it on in the same kind of register, is never needed.
  const bool is_copy = result == first.term && operation.outputs[output].kind == first.kind;
  if (operation.outputs.size() == 1 && (is_copy || !term::mentions(result, first.term))) return std::nullopt;

  const Term wanted = term::variable("@wanted", result.width());
  const Term demanded = term::variable("@demanded", result.width());
  const term::Inverse inverse =
      term::invert(result, first.term, is_all_demanded ? term::exactly(wanted) : term::Demand(wanted, demanded));
  known.insert(known.end(), operation.parameter_variables.begin(), operation.parameter_variables.end());
  known.insert(known.end(), {wanted, demanded});
  Pattern pattern{.output = output,
                  .unknown = unknown,
                  .kind = first.kind,
                  .every_bit = static_cast<Word>(term::ones(first.term.width()))};
  try {
    pattern.program = compile(known, inverse);
    pattern.is_one_to_one = inverse.impossible.is_zero() && inverse.demand.mask.is_ones();
  } catch (const Unsupported&) {
    // The SIMD kernels cannot compute this inverse, so it puts no constraint on the unknown.
    const Term nothing = term::like(first.term, 0);
    pattern.program = compile(known, {.demand = {nothing, nothing}, .impossible = term::truth(false)});
  }
  return pattern;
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
                         .program = compile(inputs, term::invert(result, unknown, {wanted, mask})),
                         .exact = compile(inputs, exact),
                         .immediate = found.value & found.mask,
                         .demand = demand};
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace

const std::vector<Pattern>& Operation::patterns(bool is_all_demanded) const {
  const size_t which = is_all_demanded ? 0 : 1;
  std::call_once(inverses_->once[which], [&] {
    for (size_t output = 0; output < outputs.size(); ++output) {
      if (role == Role::SetFlags && outputs[output].kind != kFlags) continue;
      for (unsigned unknown = 1; unknown < 1U << inputs.size(); ++unknown) {
        if (is_commutative && (unknown & 3U) == 2) continue;
        if (auto pattern = pattern_of(*this, output, unknown, is_all_demanded))
          inverses_->patterns[which].push_back(std::move(*pattern));
      }
    }
  });
  return inverses_->patterns[which];
}

const std::optional<ImmediateSolver>& Operation::solver() const {
  std::call_once(inverses_->once[2], [&] { inverses_->solver = solver_of(*this); });
  return inverses_->solver;
}

}  // namespace whittle::search

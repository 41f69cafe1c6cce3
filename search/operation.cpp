#include "search/operation.hpp"

#include "isa/encoding.hpp"
#include "support/text.hpp"
#include "term/invert.hpp"

namespace whittle::search {
namespace {

/// Stands in for an unpredictable value, so that no candidate passes its tests by relying on one.
constexpr Bits kJunk = 0x5a3c'96e1;
constexpr unsigned kWidestListed = 6;

bool only_computes(const isa::Form& form) {
  if (form.is_alias() || form.is_pseudo()) return false;
  const isa::Actions& actions = form.meaning().actions;
  return actions.accesses.empty() && !actions.target && actions.event == isa::Event::None;
}

class OperationBuilder {
 public:
  explicit OperationBuilder(const isa::Form& form) : form_(form), meaning_(form.meaning()), isa_(*form.isa) {
    operation_.form = &form;
  }

  std::optional<Operation> build(const sim::Model& model, sim::Goal goal) {
    if (!find_places()) return std::nullopt;
    find_parameters();
    operation_.forward = lanes::compile(with_parameters(inputs_), results_);
    operation_.is_commutative = is_commutative();
    find_patterns();
    find_solver();
    const term::Facts issue = model.timing(form_).issue.facts();
    const unsigned fixed = goal == sim::Goal::Size ? form_.bytes : 1;
    operation_.least_cost = goal == sim::Goal::Speed ? static_cast<unsigned>(std::max<Bits>(issue.min, 1)) : fixed;
    operation_.most_cost = goal == sim::Goal::Speed ? static_cast<unsigned>(std::min<Bits>(issue.max, 1000)) : fixed;
    return std::move(operation_);
  }

 private:
  bool find_places() {
    term::Substitution settle;
    for (const Term& undefined : meaning_.actions.undefined) settle.set(undefined, term::like(undefined, kJunk));
    for (size_t i = 0; i < meaning_.ports.size(); ++i) {
      const isa::Port& port = meaning_.ports[i];
      const Kind kind =
          isa_.registers[port.operand < 0 ? port.fixed : form_.operands[port.operand].registers->first].file;
      // A fixed register of a file, such as the stack pointer, is not the search's to choose.
      const bool is_alone = std::ranges::count(isa_.registers, kind, &isa::Register::file) == 1;
      if ((port.operand < 0 && !is_alone) || (port.operand >= 0 && form_.operands[port.operand].is_derived))
        return false;
      if (port.is_read) {
        operation_.inputs.push_back({.port = i, .kind = kind});
        inputs_.push_back(port.before);
      }
      if (!port.after || contains(meaning_.actions.undefined, port.after)) continue;
      if (term::mentions(port.after, isa_.pc)) return false;
      operation_.outputs.push_back({.port = i, .kind = kind});
      results_.push_back(settle(port.after));
    }
    for (size_t i = 0; i < form_.operands.size(); ++i) {
      const isa::Operand& operand = form_.operands[i];
      if (operand.kind == isa::Operand::Kind::Label) return false;
      if (!operand.is_register() && operand.kind != isa::Operand::Kind::Field) operation_.immediates.push_back(i);
    }
    return !results_.empty() && inputs_.size() <= kMaxInputs;
  }

  void find_parameters() {
    const auto is_parameter = [&](const Term& t) {
      const std::vector<Term> variables = term::variables(t);
      return !variables.empty() && t.width() <= lanes::kLaneBits &&
             std::ranges::none_of(variables, [&](const Term& variable) { return contains(inputs_, variable); });
    };
    term::Substitution cut;
    const auto add = [&](const Term& t) {
      if (!is_parameter(t) || contains(operation_.parameters, t)) return;
      operation_.parameters.push_back(t);
      // The variable is no wider than the values, so that what is known of the high bits is kept.
      const unsigned width = std::max(1U, static_cast<unsigned>(std::bit_width(t.facts().max)));
      cut.set(t, term::zext(
                     parameters_.emplace_back(term::variable(fmt::format("@parameter{}", parameters_.size()), width)),
                     t.width()));
    };
    for (const Term& result : results_) add(result);
    for (const Term& part : term::subterms(results_)) {
      if (!is_parameter(part)) std::ranges::for_each(part.args(), add);
    }
    for (Term& result : results_) result = cut(result);
  }

  std::vector<Term> with_parameters(std::vector<Term> list) const {
    list.insert(list.end(), parameters_.begin(), parameters_.end());
    return list;
  }

  bool is_commutative() const {
    if (inputs_.size() < 2 || operation_.inputs[0].kind != operation_.inputs[1].kind) return false;
    term::Substitution swap;
    swap.set(inputs_[0], inputs_[1]);
    swap.set(inputs_[1], inputs_[0]);
    return std::ranges::all_of(results_, [&](const Term& result) { return swap(result) == result; });
  }

  static lanes::Program compile(const std::vector<Term>& inputs, const term::Inverse& inverse) {
    return lanes::compile(
        inputs, std::array{inverse.impossible, inverse.demand.value & inverse.demand.mask, inverse.demand.mask});
  }

  void find_patterns() {
    for (size_t output = 0; output < results_.size(); ++output) {
      for (unsigned unknown = 1; unknown < 1U << inputs_.size(); ++unknown) {
        if (!operation_.is_commutative || (unknown & 3U) != 2) add_pattern(output, unknown);
      }
    }
  }

  void add_pattern(size_t output, unsigned unknown) {
    const auto first = static_cast<size_t>(std::countr_zero(unknown));
    const Kind kind = operation_.inputs[first].kind;
    term::Substitution unite;
    std::vector<Term> known;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if ((unknown >> i & 1) == 0) {
        known.push_back(inputs_[i]);
      } else if (operation_.inputs[i].kind == kind) {
        unite.set(inputs_[i], inputs_[first]);
      } else {
        return;
      }
    }
    const Term result = unite(results_[output]);
    // A step that ignores the unknown, or hands it on in the same kind of register, is never needed.
    const bool is_copy = result == inputs_[first] && operation_.outputs[output].kind == kind;
    if (results_.size() == 1 && (is_copy || !term::mentions(result, inputs_[first]))) return;
    const Term wanted = term::variable("@wanted", result.width());
    const term::Inverse inverse = term::invert(result, inputs_[first], term::exactly(wanted));
    known = with_parameters(known);
    known.push_back(wanted);
    Pattern& pattern = operation_.patterns.emplace_back(Pattern{.output = output, .unknown = unknown, .kind = kind});
    try {
      pattern.program = compile(known, inverse);
      pattern.is_one_to_one = inverse.impossible.is_zero() && inverse.demand.mask.is_ones();
    } catch (const Unsupported&) {
      // The kernels cannot work this one backwards, so it demands nothing.
      const Term nothing = term::like(inputs_[first], 0);
      pattern.program = compile(known, {.demand = {nothing, nothing}, .impossible = term::truth(false)});
    }
  }

  void find_solver() {
    if (operation_.immediates.size() != 1 || parameters_.size() != 1 || inputs_.size() > 1 || results_.size() != 1)
      return;
    const Term& immediate = meaning_.operands[operation_.immediates[0]];
    const Term& parameter = operation_.parameters[0];
    if (immediate.width() <= kWidestListed || term::variables(parameter) != std::vector{immediate}) return;
    const Term wanted = term::variable("@wanted", results_[0].width());
    const Term mask = term::variable("@mask", results_[0].width());
    const term::Inverse exact = term::invert(results_[0], parameters_[0], term::exactly(wanted));
    if (exact.demand.mask.is_zero() || term::mentions(exact.demand.mask, wanted)) return;
    std::vector<Term> inputs = inputs_;
    inputs.insert(inputs.end(), {wanted, mask});
    const std::array demand{term::variable("@value", parameter.width()), term::variable("@mask", parameter.width())};
    const term::Demand found = term::invert(parameter, immediate, {demand[0], demand[1]}).demand;
    operation_.solver = {.is_one_to_one = exact.demand.mask.is_ones(),
                         .program = compile(inputs, term::invert(results_[0], parameters_[0], {wanted, mask})),
                         .exact = compile(inputs, exact),
                         .immediate = found.value & found.mask,
                         .demand = demand};
  }

  const isa::Form& form_;
  const isa::Meaning& meaning_;
  const isa::Isa& isa_;
  Operation operation_;
  std::vector<Term> inputs_;
  std::vector<Term> parameters_;  ///< The variables that stand for them in `results_`.
  std::vector<Term> results_;
};

}  // namespace

std::optional<Operation> operation_of(const isa::Form& form, const sim::Model& model, sim::Goal goal) try {
  return only_computes(form) ? OperationBuilder(form).build(model, goal) : std::nullopt;
} catch (const Unsupported&) {
  return std::nullopt;
}

std::optional<Variant> variant_of(const Operation& operation, std::span<const Bits> values) {
  const isa::Form& form = *operation.form;
  isa::Instruction instruction{.form = &form, .arguments = std::vector<isa::Argument>(form.operands.size())};
  // Distinct registers satisfy any condition that keeps operands apart.
  size_t registers = 0;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (!form.operands[i].is_register()) continue;
    const auto& by_code = form.operands[i].registers->by_code;
    const size_t code = by_code.size() > 4 ? (by_code.size() / 2) + registers++ : 0;
    const Term& definition = form.meaning().definitions[i];
    instruction.arguments[i].value = definition && definition.is_const()
                                         ? definition.value()
                                         : by_code[code % by_code.size()].value_or(form.operands[i].registers->first);
  }
  for (size_t i = 0; i < values.size(); ++i) instruction.arguments[operation.immediates[i]].value = values[i];
  if (!isa::solve_fields(instruction)) return std::nullopt;
  Variant variant{.operation = &operation, .arguments = std::move(instruction.arguments), .parameters = {}};
  const std::vector<Term>& operands = form.meaning().operands;
  for (const Term& parameter : operation.parameters) {
    variant.parameters.push_back(static_cast<Word>(term::evaluate(parameter, [&](const Term& operand) {
      return variant.arguments[static_cast<size_t>(std::ranges::find(operands, operand) - operands.begin())].value;
    })));
  }
  return variant;
}

}  // namespace whittle::search

#include "search/operation.hpp"

#include <fmt/format.h>

#include "isa/encoding.hpp"
#include "isa/flag_twins.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::search {
namespace {

using Role = Operation::Role;

/// Stands in for an unpredictable value, so that no candidate passes its tests by relying on one.
constexpr Bits kPoison = 0x69c3'a51e'5a3c'96e1;

bool can_make(const isa::Form& form, const Access& access) {
  const std::vector<isa::Access>& own = form.meaning().actions.accesses;
  return own.size() == 1 && own[0].guard.is_ones() && own[0].is_store == access.is_store &&
         (own[0].bytes() == access.bytes || (own[0].bytes() < access.bytes && access.may_narrow && !access.is_store));
}

bool can_play(const isa::Form& form, Role role, const std::optional<Access>& access) {
  if (form.is_alias() || form.is(isa::spec::Entry::Kind::Pseudo) || form.is_void()) return false;
  const isa::Actions& actions = form.meaning().actions;
  if (role == Role::Predicate) return true;
  if (!(access ? can_make(form, *access) : actions.accesses.empty()) || actions.event != isa::Event::None ||
      actions.rotation)
    return false;
  if (role != Role::Branch) return !actions.target;
  const auto is_written = [](const isa::Port& port) { return bool{port.after}; };
  const auto is_label = [](const isa::Operand& operand) { return operand.kind == isa::Operand::Kind::Label; };
  return actions.target && !actions.jumps.is_const() && std::ranges::any_of(form.operands, is_label) &&
         std::ranges::none_of(form.meaning().ports, is_written);
}

class OperationBuilder {
 public:
  OperationBuilder(const isa::Form& form, Role role, const std::optional<Access>& access)
      : form_(form), meaning_(form.meaning()), isa_(*form.isa), flags_(isa::members(isa_.flags)) {
    operation_.form = &form;
    operation_.role = role;
    operation_.access = access;
    for (const Term& undefined : meaning_.actions.undefined) settle_.set(undefined, term::like(undefined, kPoison));
  }

  std::optional<Operation> build(const sim::Model& model, sim::Goal goal) {
    if (!find_outputs()) return std::nullopt;
    const std::vector<Operation::Place> compared =
        operation_.access ? add_access(*operation_.access) : std::vector<Operation::Place>();
    if (!find_inputs() || !find_immediates()) return std::nullopt;
    operation_.inputs.insert(operation_.inputs.end(), compared.begin(), compared.end());
    if (operation_.role == Role::SetFlags && !add_flags()) return std::nullopt;
    if (operation_.outputs.empty() || operation_.inputs.size() > kMaxInputs) return std::nullopt;
    find_parameters();
    std::vector<Term> sources = terms_of(operation_.inputs);
    sources.insert(sources.end(), operation_.parameter_variables.begin(), operation_.parameter_variables.end());
    operation_.forward = lanes::compile(sources, terms_of(operation_.outputs), operation_.lane_bits());
    operation_.is_commutative = is_commutative();
    find_short_forms();
    find_costs(model, goal);
    return std::move(operation_);
  }

 private:
  static std::vector<Term> terms_of(const std::vector<Operation::Place>& places) {
    std::vector<Term> terms(places.size());
    std::ranges::transform(places, terms.begin(), &Operation::Place::term);
    return terms;
  }

  bool is_flag(const isa::Port& port) const { return port.operand < 0 && isa_.flags[port.fixed]; }
  unsigned bit_of(const isa::Port& flag) const {
    return static_cast<unsigned>(std::ranges::find(flags_, flag.fixed) - flags_.begin());
  }
  Kind kind_of(const isa::Port& port) const {
    return isa_.registers[port.operand < 0 ? port.fixed : form_.operands[port.operand].registers->first].file;
  }

  /// A fixed register of a file, such as the stack pointer, is not the search's to choose.
  bool is_free(const isa::Port& port) const {
    return port.operand < 0
               ? std::ranges::count(isa_.registers, kind_of(port), &isa::Register::file) == 1
               : !form_.operands[port.operand].is_derived && form_.operands[port.operand].registers->span == 1;
  }

  bool find_outputs() {
    const isa::Actions& actions = meaning_.actions;
    if (operation_.is_test()) {
      Term runs = actions.predicate;
      if (operation_.role == Role::Branch) runs = actions.skips_slot.is_zero() ? ~actions.jumps : ~actions.skips_slot;
      operation_.outputs.push_back({.kind = kTruth, .term = runs});
      return true;
    }
    bool is_usable = true;
    for (const isa::Port& port : meaning_.ports) {
      if (!port.after || is_flag(port) || contains(actions.undefined, port.after)) continue;
      is_usable = is_usable && is_free(port) && !term::mentions(port.after, isa_.pc);
      operation_.outputs.push_back({.operand = port.operand, .kind = kind_of(port), .term = settle_(port.after)});
    }
    return is_usable;
  }

  /// Models a load or store as `Access` describes. Returns the two extra inputs: the original address and data.
  std::vector<Operation::Place> add_access(const Access& access) {
    const isa::Access& own = meaning_.actions.accesses[0];
    const Term address = term::variable("@address", isa_.word);
    const Term data = term::variable("@data", 8 * access.bytes);
    if (access.is_store) {
      const Term store_check = (own.requested ^ address) | term::resize(own.value ^ data, isa_.word);
      operation_.outputs.push_back({.kind = access.store_check(), .term = store_check});
    } else {
      const Bits spare = access.bytes - own.bytes();
      Term fits = term::eq(own.requested, address);
      Term loaded = data;
      if (spare > 0) {
        const Term offset = own.requested - isa_.first_byte(address, access.bytes);
        fits =
            ~term::ult(term::like(offset, spare), offset) & term::eq(offset & term::like(offset, own.bytes() - 1), 0);
        const Term below = isa_.big_endian ? term::like(offset, spare) - offset : offset;
        loaded = term::resize(
            data >> term::resize(term::concat(term::extract(below, 0, access.bytes > 4 ? 3 : 2), term::constant(0, 3)),
                                 data.width()),
            own.value.width());
      }
      for (Operation::Place& output : operation_.outputs) {
        if (term::mentions(output.term, own.value))
          output.term =
              term::ite(fits, term::substitute(output.term, own.value, loaded), term::like(output.term, kPoison));
      }
    }
    return {{.kind = access.address(), .term = address}, {.kind = access.data(), .term = data}};
  }

  /// The flags are an input only if an output other than the flags depends on them, or the form has a predicate.
  bool find_inputs() {
    const std::vector<Term> read = term::variables(terms_of(operation_.outputs));
    const Term packed = flags_.empty() ? Term() : term::variable("@flags", static_cast<unsigned>(flags_.size()));
    term::Substitution unpack;
    bool reads_flags = form_.condition != 0;
    for (const isa::Port& port : meaning_.ports) {
      if (!port.is_read || (operation_.role == Role::Predicate && !contains(read, port.before))) continue;
      if (is_flag(port)) {
        reads_flags = reads_flags || contains(read, port.before);
        unpack.set(port.before, term::extract(packed, bit_of(port), 1));
      } else if (is_free(port)) {
        operation_.inputs.push_back({.operand = port.operand, .kind = kind_of(port), .term = port.before});
      } else {
        return false;
      }
    }
    if (!reads_flags) return true;
    operation_.inputs.push_back({.kind = kFlags, .term = packed});
    for (Operation::Place& output : operation_.outputs) output.term = unpack(output.term);
    return true;
  }

  bool find_immediates() {
    using enum isa::Operand::Kind;
    for (size_t i = 0; i < form_.operands.size() && operation_.role != Role::Predicate; ++i) {
      const isa::Operand::Kind kind = form_.operands[i].kind;
      // The label of a pooled load is the number that it loads.
      const bool is_place = kind == Label && !form_.is_pseudo();
      if (kind == List || (is_place && operation_.role != Role::Branch)) return false;
      if (kind != Register && kind != Field && !is_place) operation_.immediates.push_back(i);
    }
    return true;
  }

  /// Adds the packed flags as an output. A flag that the form preserves or leaves unpredictable is poison: an arbitrary
  /// value that varies with the data. So a reader can rely only on flags that one step wrote, and the scheduler must
  /// keep other writers from coming between the two.
  bool add_flags() {
    if (operation_.inputs.empty() || flags_.empty()) return false;
    const auto width = static_cast<unsigned>(flags_.size());
    const Term& first = operation_.inputs[0].term;
    const Term poison = term::resize(first ^ (first >> term::like(first, (first.width() / 3) + 1)), width);
    const bool reads_flags = operation_.inputs.back().kind == kFlags;
    term::Substitution unpack;
    for (const isa::Port& port : meaning_.ports) {
      if (is_flag(port))
        unpack.set(port.before, term::extract(reads_flags ? operation_.inputs.back().term : poison, bit_of(port), 1));
    }
    Term packed = term::like(poison, 0);
    Bits written = 0;
    for (const isa::Port& port : meaning_.ports) {
      if (!is_flag(port) || !port.after || contains(meaning_.actions.undefined, port.after)) continue;
      // A preserved or sticky flag (new = old | ...) says nothing about this step alone.
      if (port.after == port.before || (port.after.is(term::Op::Or) && contains(port.after.args(), port.before)))
        continue;
      packed = packed | (term::zext(unpack(settle_(port.after)), width) << term::like(poison, bit_of(port)));
      written |= Bits{1} << bit_of(port);
    }
    operation_.outputs.push_back({.kind = kFlags, .term = packed | (poison & term::like(poison, ~written))});
    return written != 0;
  }

  void find_parameters() {
    const std::vector<Term> inputs = terms_of(operation_.inputs);
    const auto is_parameter = [&](const Term& t) {
      const std::vector<Term> variables = term::variables(t);
      return !variables.empty() && t.width() <= operation_.lane_bits() &&
             std::ranges::none_of(variables, [&](const Term& variable) { return contains(inputs, variable); });
    };
    term::Substitution cut;
    const auto add = [&](const Term& t) {
      if (!is_parameter(t) || contains(operation_.parameters, t)) return;
      // The variable is no wider than the values, so that what is known of the high bits is kept.
      const unsigned width = std::max(1U, static_cast<unsigned>(std::bit_width(t.facts().max)));
      const Term variable = term::variable(fmt::format("@parameter{}", operation_.parameters.size()), width);
      operation_.parameters.push_back(t);
      operation_.parameter_variables.push_back(variable);
      cut.set(t, term::zext(variable, t.width()));
    };
    const std::vector<Term> results = terms_of(operation_.outputs);
    for (const Term& result : results) add(result);
    for (const Term& part : term::subterms(results)) {
      if (!is_parameter(part)) std::ranges::for_each(part.args(), add);
    }
    for (Operation::Place& output : operation_.outputs) output.term = cut(output.term);
  }

  bool is_commutative() const {
    const std::vector<Operation::Place>& inputs = operation_.inputs;
    if (inputs.size() < 2 || inputs[0].kind != inputs[1].kind) return false;
    term::Substitution swap;
    swap.set(inputs[0].term, inputs[1].term);
    swap.set(inputs[1].term, inputs[0].term);
    return std::ranges::all_of(operation_.outputs,
                               [&](const auto& output) { return swap(output.term) == output.term; });
  }

  void find_costs(const sim::Model& model, sim::Goal goal) {
    if (operation_.role == Role::Predicate) {
      operation_.least_cost = operation_.most_cost = 0;
    } else if (goal == sim::Goal::Speed) {
      const term::Facts issue = model.timing(form_).issue.facts();
      const Bits overlap = model.timing(form_).timing->overlaps.empty() ? 0 : 1;
      operation_.least_cost = static_cast<unsigned>(std::max<Bits>(issue.min, 1 + overlap) - overlap);
      operation_.most_cost = static_cast<unsigned>(std::min<Bits>(issue.max, 1000));
    } else if (goal == sim::Goal::Size) {
      operation_.least_cost = operation_.most_cost = form_.bytes;
      operation_.costs_bytes = true;
      for (const isa::Shorthand* shorthand : operation_.short_forms)
        operation_.least_cost = std::min(operation_.least_cost, shorthand->short_form->bytes);
    }
  }

  void find_short_forms() {
    if (!isa_.has_short_forms() || operation_.role == Role::Predicate) return;
    for (const isa::Form* form : {&form_, isa::flag_setting_twin(form_)}) {
      for (const isa::Shorthand& shorthand : form == nullptr ? std::span<const isa::Shorthand>() : form->shorthands()) {
        if (shorthand.short_form->bytes > 0) operation_.short_forms.push_back(&shorthand);
      }
    }
  }

  const isa::Form& form_;
  const isa::Meaning& meaning_;
  const isa::Isa& isa_;
  std::vector<isa::Reg> flags_;
  term::Substitution settle_;
  Operation operation_;
};

/// Whether a short encoding might hold a variant's immediates, given suitable registers.
bool might_say(const isa::Shorthand& shorthand, const Variant& variant) {
  using enum isa::Operand::Kind;
  return std::ranges::all_of(variant.operation->immediates, [&](size_t i) {
    const auto [operand, fixed] = shorthand.sources[i];
    const Bits value = variant.arguments[i].value;
    if (operand < 0) return value == fixed;
    const isa::Operand& short_form = shorthand.short_form->operands[static_cast<size_t>(operand)];
    const int64_t number = term::as_signed(value, shorthand.full->operands[i].width);
    return value <= term::ones(short_form.kind == Signed ? short_form.width - 1 : short_form.width) ||
           (short_form.kind != Unsigned &&
            number == term::as_signed(static_cast<Bits>(number) & term::ones(short_form.width), short_form.width));
  });
}

unsigned least_cost_of(const Variant& variant) {
  const Operation& operation = *variant.operation;
  if (!operation.costs_bytes) return operation.least_cost;
  unsigned least = operation.most_cost;
  for (const isa::Shorthand* shorthand : operation.short_forms) {
    if (might_say(*shorthand, variant)) least = std::min(least, shorthand->short_form->bytes);
  }
  return least;
}

}  // namespace

bool Operation::involves(Kind kind) const {
  const auto is_of_kind = [&](const Place& place) { return place.kind == kind; };
  return std::ranges::any_of(inputs, is_of_kind) || std::ranges::any_of(outputs, is_of_kind);
}

std::optional<Operation> operation_of(const isa::Form& form, Role role, const sim::Model& model, sim::Goal goal,
                                      std::optional<Access> access) try {
  return can_play(form, role, access) ? OperationBuilder(form, role, access).build(model, goal) : std::nullopt;
} catch (const Unsupported&) {
  return std::nullopt;
}

std::optional<Variant> variant_of(const Operation& operation, std::span<const Bits> values) {
  if (operation.role == Role::Predicate) return Variant{.operation = &operation, .arguments = {}, .parameters = {}};
  const isa::Form& form = *operation.form;
  isa::Instruction instruction{.form = &form, .arguments = isa::Arguments(form.operands.size())};
  // Distinct registers satisfy any condition that keeps operands apart.
  size_t registers = 0;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (form.operands[i].kind == isa::Operand::Kind::Label && !form.is_pseudo())
      instruction.arguments[i].symbolic = isa::symbolic(".", form.isa->word);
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
    variant.parameters.push_back(term::evaluate(parameter, [&](const Term& operand) {
      return variant.arguments[static_cast<size_t>(std::ranges::find(operands, operand) - operands.begin())].value;
    }));
  }
  variant.least_cost = least_cost_of(variant);
  return variant;
}

}  // namespace whittle::search

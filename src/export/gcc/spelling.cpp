#include "export/gcc/spelling.hpp"

#include "export/gcc/derive.hpp"
#include "export/gcc/operands.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::gcc {
namespace {

/// An exception, applied to a line.
struct Instance {
  Spelling spelling;
  bool is_certain = true;  ///< Whether it applies for all values of the line's immediates.
};

Rtl without_offset(const Rtl& memory) { return operation("mem", memory.mode, {memory.parts[0].parts[0]}); }

Rtl without_zero_offsets(Rtl rtl) {
  if (has_offset(rtl) && rtl.parts[0].parts[1].value.is_zero()) return without_offset(rtl);
  for (Rtl& part : rtl.parts) part = without_zero_offsets(part);
  return rtl;
}

Rtl renamed(Rtl rtl, const isa::Isa& isa, term::Substitution& names) {
  if (rtl.is_register()) return operand_rtl(isa, names(rtl.value), rtl.mode);
  if (rtl.is_number()) return number_rtl(names(rtl.value));
  for (Rtl& part : rtl.parts) part = renamed(part, isa, names);
  return rtl;
}

std::optional<Instance> instance_of(const Port::Exception& exception, const rules::Line& line) {
  if (exception.line.form != line.form) return std::nullopt;
  Instance instance;
  term::TermMap<Term> given;
  term::Substitution names;
  for (size_t i = 0; i < line.arguments.size(); ++i) {
    const Term& wanted = exception.line.arguments[i].value;
    const Term& actual = line.arguments[i].value;
    if (!wanted) continue;
    if (!wanted.is_const() && given.try_emplace(wanted, actual).second) names.set(wanted, actual);
    const Term same = term::eq(wanted.is_const() ? wanted : given.at(wanted), actual);
    if (same.is_ones()) continue;
    if (same.is_zero() || line.arguments[i].kind == rules::Argument::Kind::Register) return std::nullopt;
    instance.is_certain = false;
    instance.spelling.conditions.push_back(same);
  }
  for (const Term& condition : exception.spelling.conditions) {
    if (instance.spelling.conditions.emplace_back(names(condition)).is_zero()) return std::nullopt;
  }
  instance.spelling.rtl = without_zero_offsets(renamed(exception.spelling.rtl, *line.form->isa, names));
  return instance;
}

const Port::Exception* replacing_exception(const rules::Line& line, const Port& port) {
  const auto found = std::ranges::find_if(port.exceptions, [&](const Port::Exception& exception) {
    const std::optional<Instance> instance = instance_of(exception, line);
    return exception.replaces && instance && instance->is_certain;
  });
  return found == port.exceptions.end() ? nullptr : &*found;
}

/// A line's operands in another form, if that has operands of the same kinds.
std::optional<rules::Line> in_form(const rules::Line& line, const isa::Form& form) {
  using Kind = rules::Argument::Kind;
  std::vector<rules::Argument> shown = line.arguments;
  std::erase_if(shown, [](const rules::Argument& argument) { return argument.kind == Kind::Hidden; });
  rules::Line other{.form = &form};
  auto next = shown.begin();
  for (const isa::Operand& operand : form.operands) {
    rules::Argument& argument = other.arguments.emplace_back();
    if (operand.kind == isa::Operand::Kind::Field) continue;
    const Kind other_kind = operand.kind == isa::Operand::Kind::Label ? Kind::Label : Kind::Number;
    if (next == shown.end() || next->kind != (operand.is_register() ? Kind::Register : other_kind)) return std::nullopt;
    argument = *next++;
  }
  return next == shown.end() ? std::optional(std::move(other)) : std::nullopt;
}

/// A line, and those that it becomes if a number is negated or complemented, or if two registers change places.
rules::Lines with_other_operands(const rules::Line& line) {
  using Kind = rules::Argument::Kind;
  rules::Lines all{line};
  for (size_t i = 0; i < line.arguments.size(); ++i) {
    const rules::Argument& argument = line.arguments[i];
    if (argument.kind == Kind::Number) {
      all.emplace_back(line).arguments[i].value = -argument.value;
      all.emplace_back(line).arguments[i].value = ~argument.value;
    }
    for (size_t j = 0; j < i && argument.kind == Kind::Register; ++j) {
      if (line.arguments[j].kind != Kind::Register || line.arguments[j].value == argument.value) continue;
      std::vector<rules::Argument>& arguments = all.emplace_back(line).arguments;
      std::swap(arguments[i], arguments[j]);
    }
  }
  return all;
}

/// Terms keep a double negation, so `add` of `k` and `sub` of `-k` would differ.
Rtl with_plain_numbers(Rtl rtl) {
  if (rtl.is_number()) rtl.value = without_double_negations(rtl.value);
  for (Rtl& part : rtl.parts) part = with_plain_numbers(part);
  return rtl;
}

}  // namespace

Spelling usual_spelling(const rules::Line& line, const Port& port) {
  footprint_of(line, port);
  if (const Port::Exception* exception = replacing_exception(line, port))
    return instance_of(*exception, line).value_or(Instance()).spelling;
  return {.rtl = without_zero_offsets(derive_rtl(line, port))};
}

std::vector<Spelling> all_spellings(const rules::Line& line, const Port& port) {
  std::vector<Spelling> all{usual_spelling(line, port)};
  for (const Port::Exception& exception : port.exceptions) {
    std::optional<Instance> instance = instance_of(exception, line);
    if (instance && !(exception.replaces && instance->is_certain)) all.push_back(std::move(instance->spelling));
  }
  return all;
}

rules::Lines lines_with_rtl_of(const rules::Line& line, const Port& port) {
  const Rtl rtl = with_plain_numbers(usual_spelling(line, port).rtl);
  const auto has_it = [&](const rules::Line& other) {
    try {
      return with_plain_numbers(usual_spelling(other, port).rtl) == rtl;
    } catch (const Unsupported&) {
      return false;
    }
  };
  rules::Lines all;
  for (const rules::Line& variant : with_other_operands(line)) {
    for (const isa::Form& form : line.form->isa->forms) {
      if (&form != line.form && (form.is_alias() || form.is_pseudo())) continue;
      if (const std::optional<rules::Line> other = in_form(variant, form); other && has_it(*other))
        all.push_back(*other);
    }
  }
  return all;
}

std::optional<Spelling> reversed(Spelling branch) {
  Rtl& choice = branch.rtl.parts[1];
  if (!branch.rtl.parts[0].is("pc") || !choice.is("if_then_else")) return std::nullopt;
  const std::optional<Rtl> test = reversed(choice.parts[0]);
  if (!test) return std::nullopt;
  choice.parts[0] = *test;
  return branch;
}

}  // namespace whittle::exporter::gcc

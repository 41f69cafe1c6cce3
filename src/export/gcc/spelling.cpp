#include "export/gcc/spelling.hpp"

#include "export/gcc/derive.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::gcc {
namespace {

/// An exception, applied to a line.
struct Instance {
  Spelling spelling;
  bool is_certain = true;  ///< Whether it applies for all values of the line's immediates.
};

bool has_offset(const Rtl& rtl) {
  return rtl.is("mem") && rtl.parts[0].is("plus") && rtl.parts[0].parts[1].is_number();
}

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

/// The other ways to write the top of an expression.
std::vector<Spelling> rewordings(const Rtl& rtl) {
  if (const std::optional<Rtl> other = swapped(rtl)) {
    if (*other != rtl && ordered(*other) == *other) return {{.rtl = *other}};
  } else if (has_offset(rtl)) {
    const Term is_zero = term::eq(rtl.parts[0].parts[1].value, 0);
    if (!is_zero.is_zero()) return {{.rtl = without_offset(rtl), .conditions = {is_zero}}};
  } else if (rtl.is("if_then_else") && !rtl.mode.empty()) {
    if (const std::optional<Rtl> test = reversed(rtl.parts[0]))
      return {{.rtl = operation(rtl.code, rtl.mode, {*test, rtl.parts[2], rtl.parts[1]})}};
  }
  return {};
}

/// All ways to write an expression, starting with the given one.
std::vector<Spelling> variants_of(const Spelling& spelling) {
  std::vector<Spelling> tops = rewordings(spelling.rtl);
  for (Spelling& top : tops) std::ranges::copy(spelling.conditions, std::back_inserter(top.conditions));
  tops.insert(tops.begin(), spelling);
  for (size_t part = 0; part < spelling.rtl.parts.size(); ++part) {
    std::vector<Spelling> longer;
    for (const Spelling& top : tops) {
      for (Spelling& inner : variants_of({.rtl = top.rtl.parts[part], .conditions = top.conditions})) {
        longer.push_back({.rtl = top.rtl, .conditions = std::move(inner.conditions)});
        longer.back().rtl.parts[part] = std::move(inner.rtl);
      }
    }
    tops = std::move(longer);
  }
  return tops;
}

/// A move, a load or a store of a word serves floats too, and between registers it serves narrower values.
void drop_modes(Rtl& set) {
  const auto is_whole = [](const Rtl& side) {
    return side.is_number() || ((side.is_register() || side.is("mem")) && side.mode == kWordMode);
  };
  if (!std::ranges::all_of(set.parts, is_whole)) return;
  for (Rtl& side : set.parts) side.mode.clear();
}

}  // namespace

Spelling usual_spelling(const rules::Line& line, const Port& port) {
  footprint_of(line, port);
  if (const Port::Exception* exception = replacing_exception(line, port))
    return instance_of(*exception, line).value_or(Instance()).spelling;
  return {.rtl = without_zero_offsets(derive_rtl(line, port))};
}

std::vector<Spelling> all_spellings(const rules::Line& line, const Port& port) {
  std::vector<Spelling> all = variants_of(usual_spelling(line, port));
  for (const Port::Exception& exception : port.exceptions) {
    const std::optional<Instance> instance = instance_of(exception, line);
    if (instance && !(exception.replaces && instance->is_certain))
      std::ranges::move(variants_of(instance->spelling), std::back_inserter(all));
  }
  for (Spelling& spelling : all) drop_modes(spelling.rtl);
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

#include "export/llvm/ir.hpp"

#include "export/instance.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::llvm {
namespace {

std::string type_of(const Term& term) { return fmt::format("i{}", term.width()); }

/// No other value has a name that starts with "in.".
std::string argument_for(const Term& variable) {
  std::string name = "%in.";
  for (const char c : variable.name())
    name += is_word(c) ? std::string(1, c) : fmt::format(".{:x}", static_cast<uint8_t>(c));
  return name;
}

/// Writes terms as instructions.
class Body {
 public:
  /// Unless it `is_total`, long shifts and divisions by zero are left undefined, as they are in C.
  Body(std::set<std::string>& declarations, bool is_total) : declarations_(declarations), is_total_(is_total) {}

  std::string typed(const Term& term) { return type_of(term) + ' ' + value(term); }
  void name(const Term& term, std::string name) { names_[term] = std::move(name); }
  void add(const std::string& instruction) { text += fmt::format("  {}\n", instruction); }
  std::string define(const std::string& instruction) {
    const std::string name = fmt::format("%t{}", count_++);
    add(fmt::format("{} = {}", name, instruction));
    return name;
  }

  std::string text;

 private:
  std::string value(const Term& term) {
    if (term.is_const() && term.width() == 1) return term.is_zero() ? "false" : "true";
    if (term.is_const()) return std::to_string(term::as_signed(term.value(), term.width()));
    if (const auto found = names_.find(term); found != names_.end()) return found->second;
    std::string made = term.is(term::Op::Var) ? argument_for(term) : computed(term);
    return names_[term] = std::move(made);
  }

  std::string computed(const Term& term) {
    using enum term::Op;
    const Term& a = term[0];
    const Term& b = term[1];
    switch (term.op()) {
      case Not: return binary("xor", a, term::like(a, ~Bits{0}));
      case And: return binary("and", a, b);
      case Or: return binary("or", a, b);
      case Xor: return binary("xor", a, b);
      case Add: return binary("add", a, b);
      case Sub: return binary("sub", a, b);
      case Mul: return binary("mul", a, b);
      case MulHigh: return upper_product(a, b);
      case Eq: return binary("icmp eq", a, b);
      case Ult: return binary("icmp ult", a, b);
      case Slt: return binary("icmp slt", a, b);
      case UDiv: return divided("udiv", term, term::like(a, ~Bits{0}), {});
      case URem: return divided("urem", term, a, {});
      case SDiv: return divided("sdiv", term, term::like(a, ~Bits{0}), -a);
      case SRem: return divided("srem", term, a, term::like(a, 0));
      case Shl: return shifted("shl", term, term::like(a, 0));
      case LShr: return shifted("lshr", term, term::like(a, 0));
      case AShr: return shifted("ashr", term, term::sext(term::sign_of(a), a.width()));
      case Rotr: return intrinsic("fshr", {a, a, b});
      case Clz: return intrinsic("ctlz", {a, term::truth(false)});
      case Ctz: return intrinsic("cttz", {a, term::truth(false)});
      case Popcount: return intrinsic("ctpop", {a});
      case Ite: return chosen(a, b, value(term[2]));
      case ZExt: return converted("zext", a, term);
      case SExt: return converted("sext", a, term);
      case Extract: return converted("trunc", a >> term::like(a, term.value()), term);
      case Concat:
        return value((term::zext(a, term.width()) << term::like(term, b.width())) | term::zext(b, term.width()));
      default: throw Unsupported("it computes with floats");
    }
  }

  std::string binary(std::string_view opcode, const Term& a, const Term& b) {
    const std::string left = typed(a);
    return define(fmt::format("{} {}, {}", opcode, left, value(b)));
  }

  std::string upper_product(const Term& a, const Term& b) {
    const std::string wide = fmt::format("i{}", 2 * a.width());
    const auto extended = [&](const Term& factor) { return define(fmt::format("zext {} to {}", typed(factor), wide)); };
    const std::string left = extended(a);
    const std::string product = define(fmt::format("mul {} {}, {}", wide, left, extended(b)));
    const std::string upper = define(fmt::format("lshr {} {}, {}", wide, product, a.width()));
    return define(fmt::format("trunc {} {} to {}", wide, upper, type_of(a)));
  }

  std::string converted(std::string_view opcode, const Term& from, const Term& to) {
    return define(fmt::format("{} {} to {}", opcode, typed(from), type_of(to)));
  }

  /// Poison in the value that is not chosen does no harm.
  std::string chosen(const Term& test, const Term& then, const std::string& otherwise) {
    if (test.is_zero()) return otherwise;
    const std::string truth = typed(test);
    return define(fmt::format("select {}, {}, {} {}", truth, typed(then), type_of(then), otherwise));
  }

  std::string shifted(std::string_view opcode, const Term& term, const Term& beyond) {
    const Term is_long = ~term::ult(term[1], term::like(term, term.width()));
    if (is_long.is_ones()) return value(beyond);
    if (!is_total_) return binary(opcode, term[0], uncut_amount(term[1]));
    return chosen(is_long, beyond, binary(opcode, term[0], term[1]));
  }

  /// `by_minus_one` is null for an unsigned division, which cannot overflow.
  std::string divided(std::string_view opcode, const Term& term, const Term& by_zero, const Term& by_minus_one) {
    if (!is_total_) return binary(opcode, term[0], term[1]);
    const Term is_zero = term::eq(term[1], 0);
    const Term is_minus_one = by_minus_one ? term::eq(term[1], ~Bits{0}) : term::truth(false);
    const std::string safe = binary(opcode, term[0], term::ite(is_zero | is_minus_one, term::like(term, 1), term[1]));
    return chosen(is_zero, by_zero, chosen(is_minus_one, by_minus_one, safe));
  }

  std::string intrinsic(std::string_view name, const std::vector<Term>& operands) {
    std::vector<std::string> types;
    std::vector<std::string> values;
    for (const Term& operand : operands) {
      types.push_back(type_of(operand));
      values.push_back(typed(operand));
    }
    const std::string callee = fmt::format("{0} @llvm.{1}.{0}", types[0], name);
    declarations_.insert(fmt::format("declare {}({})\n", callee, fmt::join(types, ", ")));
    return define(fmt::format("call {}({})", callee, fmt::join(values, ", ")));
  }

  std::set<std::string>& declarations_;
  bool is_total_;
  term::TermMap<std::string> names_;
  int count_ = 0;
};

std::string parameters_for(const std::vector<Term>& variables) {
  std::vector<std::string> parameters;
  parameters.reserve(variables.size());
  for (const Term& variable : variables)
    parameters.push_back(fmt::format("{} noundef {}", type_of(variable), argument_for(variable)));
  return fmt::to_string(fmt::join(parameters, ", "));
}

/// A back end looks for the base of an address where a front end puts it.
std::string pointer_to(const Term& address, Body& body) {
  if (!address.is(term::Op::Add)) return body.define(fmt::format("inttoptr {} to ptr", body.typed(address)));
  const size_t base = !address[0].is(term::Op::Var) && address[1].is(term::Op::Var) ? 1 : 0;
  const std::string pointer = pointer_to(address[base], body);
  return body.define(fmt::format("getelementptr i8, ptr {}, {}", pointer, body.typed(address[1 - base])));
}

/// The observable results of the match or of the replacement, each with a name.
struct Outcome {
  std::vector<std::string> names;
  std::vector<Term> values;

  void add(std::string name, Term value) {
    names.push_back(std::move(name));
    values.push_back(std::move(value));
  }
};

Outcome outcome_of(const rules::Rule& rule, const rules::Trace& trace, const RegSet& live) {
  Outcome outcome;
  for (const Reg reg : isa::members(live)) {
    const auto written = trace.registers.find(reg);
    const isa::Register& about = rule.isa->registers[reg];
    outcome.add(about.name, written == trace.registers.end() ? about.value : written->second);
  }
  for (size_t i = 0; const isa::Access& access : trace.accesses) {
    const auto if_made = [&](const Term& part) { return term::ite(access.guard, part, term::like(part, 0)); };
    if (!access.guard.is_ones()) outcome.add(fmt::format("guard {}", i), access.guard);
    outcome.add(fmt::format("address {}", i), if_made(access.address));
    if (access.is_store) outcome.add(fmt::format("stored {}", i), if_made(access.value));
    ++i;
  }
  if (rule.has_branch()) outcome.add("taken", trace.jumps);
  return outcome;
}

void add_side(Functions& functions, const char* name, const std::vector<Term>& inputs, const Term& given,
              const std::vector<Term>& results) {
  Body body(functions.declarations, true);
  if (!given.is_ones()) {
    functions.declarations.insert("declare void @llvm.assume(i1)\n");
    body.add(fmt::format("call void @llvm.assume({})", body.typed(given)));
  }
  std::vector<std::string> types(results.size());
  std::ranges::transform(results, types.begin(), type_of);
  const std::string type = results.size() == 1 ? types[0] : fmt::format("{{ {} }}", fmt::join(types, ", "));
  std::string whole = results.size() == 1 ? body.typed(results[0]) : type + " zeroinitializer";
  for (size_t i = 0; i < results.size() && results.size() > 1; ++i)
    whole = fmt::format("{} {}", type,
                        body.define(fmt::format("insertvalue {}, {}, {}", whole, body.typed(results[i]), i)));
  functions.text +=
      fmt::format("\ndefine {} @{}({}) {{\n{}  ret {}\n}}\n", type, name, parameters_for(inputs), body.text, whole);
}

}  // namespace

Functions pair_of(const rules::Rule& rule, const rules::Binding& example) {
  const rules::Trace old = rules::trace_of(rule, rule.match, example.registers);
  const rules::Trace fresh = rules::trace_of(rule, rule.replace, example.registers);
  RegSet live;
  for (const rules::Trace* side : {&old, &fresh}) {
    for (const auto& [reg, value] : side->registers) live[reg] = !example.dead[reg] && !rule.isa->hazards[reg];
  }
  // What the match leaves unpredictable, the replacement may leave as it likes.
  for (const auto& [reg, value] : old.registers) {
    if (contains(old.undefined, value)) live.reset(reg);
  }
  const Outcome before = outcome_of(rule, old, live);
  const Outcome after = outcome_of(rule, fresh, live);
  if (before.values.empty()) throw Unsupported("it has no result");
  if (before.names != after.names) throw Unsupported("its sides touch memory under different conditions");
  const Term given = demands_on_constants(rule, example) & ~old.fault;
  std::vector<Term> roots = before.values;
  roots.insert(roots.end(), after.values.begin(), after.values.end());
  roots.push_back(given);
  const std::vector<Term> inputs = term::variables(roots);
  const auto is_unknown = [&](const Term& input) {
    return contains(old.undefined, input) || contains(fresh.undefined, input);
  };
  if (std::ranges::any_of(inputs, is_unknown)) throw Unsupported("its result may be unpredictable");

  std::vector<std::string> values;
  for (const Term& input : inputs) {
    if (!contains(rule.constants, input)) continue;
    const Term value = with_constants(rule, input, example);
    values.push_back(fmt::format(" {}={}", argument_for(input), term::as_signed(value.value(), value.width())));
  }
  Functions functions{
      .text = fmt::format("; Results: {}\n; Example:{}\n", fmt::join(before.names, ", "), fmt::join(values, ""))};
  add_side(functions, "src", inputs, given, before.values);
  add_side(functions, "tgt", inputs, term::truth(true), after.values);
  return functions;
}

Functions example_function(const Flow& flow, const std::string& name, bool for_size) {
  const rules::Rule& rule = *flow.rule;
  const auto known = [&](const Term& term) { return with_constants(rule, term, flow.example); };
  Functions functions;
  Body body(functions.declarations, false);
  // A rule keeps its accesses, so the compiler must not merge them either.
  const char* const manner = flow.accesses.size() > 1 ? "volatile " : "";
  for (const isa::Access& access : flow.accesses) {
    const std::string place =
        fmt::format("ptr {}, align {}", pointer_to(known(access.address), body), std::bit_floor(access.bytes()));
    if (access.is_store) {
      body.add(fmt::format("store {}{}, {}", manner, body.typed(known(access.value)), place));
    } else {
      body.name(access.value, body.define(fmt::format("load {}{}, {}", manner, type_of(access.value), place)));
    }
  }
  if (flow.jumps) {
    // Each successor has a side effect that needs no instruction, so the branch survives and is the only cost.
    body.add(fmt::format("br {}, label %taken, label %passed", body.typed(known(flow.jumps))));
    for (const char* arm : {"passed", "taken"}) {
      body.text += fmt::format("{}:\n", arm);
      body.add(fmt::format(R"(call void asm sideeffect "/* {} */", ""())", arm));
      body.add("ret void");
    }
  } else {
    body.add("ret " + (flow.value ? body.typed(known(flow.value)) : "void"));
  }
  std::vector<Term> inputs;
  inputs.reserve(flow.inputs.size());
  for (const Reg reg : flow.inputs) inputs.push_back(rule.isa->registers[reg].value);
  functions.text = fmt::format("define {} @{}({}) nounwind{} {{\n{}}}\n", flow.value ? type_of(flow.value) : "void",
                               name, parameters_for(inputs), for_size ? " optsize" : "", body.text);
  return functions;
}

}  // namespace whittle::exporter::llvm

#include <nlohmann/json.hpp>

#include "export/export.hpp"
#include "export/instance.hpp"
#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "rules/encoding.hpp"
#include "rules/notation.hpp"
#include "rules/trace.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::exporter {
namespace {

using OrderedJson = nlohmann::ordered_json;

std::string_view json_name(term::Op op) {
  using enum term::Op;
  switch (op) {
    case Const: return "number";
    case Var: return "variable";
    case Apply: return "dead";
    case Not: return "not";
    case And: return "and";
    case Or: return "or";
    case Xor: return "xor";
    case Add: return "add";
    case Sub: return "sub";
    case Mul: return "mul";
    case MulHigh: return "mulhu";
    case UDiv: return "udiv";
    case SDiv: return "sdiv";
    case URem: return "urem";
    case SRem: return "srem";
    case Shl: return "shl";
    case LShr: return "lshr";
    case AShr: return "ashr";
    case Rotr: return "rotr";
    case Eq: return "eq";
    case Ult: return "ult";
    case Slt: return "slt";
    case Ite: return "ite";
    case Concat: return "concat";
    case Extract: return "extract";
    case ZExt: return "zext";
    case SExt: return "sext";
    case Clz: return "clz";
    case Ctz: return "ctz";
    case Popcount: return "popcount";
    case Float:
    case FloatFlags: break;
  }
  throw Unsupported("it computes with floats");
}

class JsonWriter {
 public:
  JsonWriter(const rules::Rule& rule, const isa::Abi& abi)
      : rule_(rule), isa_(*rule.isa), example_(widest_example(rule, abi)) {}

  OrderedJson whole() const {
    const auto each = [](const auto& items, const auto& convert) {
      OrderedJson list = OrderedJson::array();
      for (const auto& item : items) list.push_back(convert(item));
      return list;
    };
    const auto line = std::bind_front(&JsonWriter::line_of, this);
    const auto variable = [&](const rules::Variable& one) {
      return OrderedJson{{"name", one.name}, {"allowed", names_of(one.allowed)}, {"scratch", one.is_scratch}};
    };
    const auto condition = [&](const rules::Condition& one) {
      return OrderedJson{{"text", one.text}, {"tree", tree_of(one.holds)}};
    };
    const rules::Evidence& evidence = rule_.evidence;
    return {{"name", rule_.name},
            {"match", each(rule_.match, line)},
            {"replace", each(rule_.replace, line)},
            {"variables", each(rule_.variables, variable)},
            {"constants", each(rule_.constants, std::bind_front(&JsonWriter::constant_of, this))},
            {"conditions", each(rule_.conditions, condition)},
            {"instance", example_ ? instance_of(*example_) : OrderedJson()},
            {"evidence",
             {{"hits", evidence.hits},
              {"bytes", evidence.bytes},
              {"cycles", evidence.cycles},
              {"instructions", evidence.instructions},
              {"example", evidence.example},
              {"place", evidence.place}}}};
  }

 private:
  std::vector<std::string> names_of(const isa::RegSet& set) const {
    std::vector<std::string> names;
    for (const isa::Reg reg : isa::members(set)) names.push_back(isa_.registers[reg].name);
    return names;
  }

  OrderedJson tree_of(const term::Term& term) const {
    OrderedJson node{{"op", json_name(term.op())}, {"bits", term.width()}};
    if (term.is_const()) node["value"] = term.value();
    if (term.is(term::Op::Extract)) node["low"] = term.value();
    if (term.is(term::Op::Var)) node["name"] = term.name();
    for (const term::Term& operand : term.args()) node["args"].push_back(tree_of(operand));
    return node;
  }

  OrderedJson operand_of(const isa::Operand& operand, const rules::Argument& argument) const {
    using Kind = rules::Argument::Kind;
    if (argument.kind == Kind::Label) return {{"kind", "label"}, {"text", argument.text}};
    if (argument.kind == Kind::Number)
      return {{"kind", "number"}, {"text", argument.text}, {"bits", operand.width}, {"tree", tree_of(argument.value)}};
    if (argument.value.is_const()) return {{"kind", "register"}, {"text", isa_.registers[argument.value.value()].name}};
    return {{"kind", "variable"}, {"text", argument.text}};
  }

  OrderedJson line_of(const rules::Line& line) const {
    const isa::Form& form = *line.form;
    std::string syntax;
    OrderedJson operands = OrderedJson::array();
    for (const isa::Piece& piece : form.syntax) {
      if (piece.operand < 0) {
        syntax += piece.text;
        continue;
      }
      syntax += fmt::format("{{{}}}", operands.size());
      OrderedJson operand = operand_of(form.operands[piece.operand], line.arguments[piece.operand]);
      if (form.operands[piece.operand].is_register()) {
        const std::vector<isa::Port>& ports = form.meaning().ports;
        const auto port = std::ranges::find(ports, piece.operand, &isa::Port::operand);
        operand["reads"] = port != ports.end() && port->is_read;
        operand["writes"] = port != ports.end() && port->after;
      }
      operands.push_back(std::move(operand));
    }
    const rules::Encoding encoding = rules::encoding_of(line);
    return {{"text", rules::print(line)},
            {"mnemonic", form.mnemonic},
            {"syntax", trim(syntax)},
            {"operands", operands},
            {"fits", tree_of(encoding.numbers_fit & encoding.registers_fit)}};
  }

  /// A constant's range is the intersection of the ranges of the match's operands that consist of just that constant.
  OrderedJson constant_of(const term::Term& constant) const {
    int64_t least = INT64_MIN;
    int64_t most = INT64_MAX;
    int64_t step = 1;
    for (const rules::Line& line : rule_.match) {
      for (size_t i = 0; i < line.arguments.size(); ++i) {
        if (line.arguments[i].value != constant) continue;
        const isa::Operand& operand = line.form->operands[i];
        const bool is_signed = operand.kind != isa::Operand::Kind::Unsigned;
        const auto largest = static_cast<int64_t>(term::ones(operand.width - (is_signed ? 1 : 0)));
        least = std::max(least, is_signed ? -largest - 1 : 0);
        most = std::min(most, largest);
        const term::Bits held = operand.is_derived ? 1 : isa::encoded_bits(*line.form, i);
        step = std::max(step, static_cast<int64_t>(held & -held));
      }
    }
    return {{"name", constant.name()}, {"min", least}, {"max", most - (most % step)}, {"step", step}};
  }

  OrderedJson behaviour_of(const rules::Lines& lines, const rules::Binding& binding) const try {
    const rules::Trace trace = rules::trace_of(rule_, lines, binding.registers);
    OrderedJson writes = OrderedJson::object();
    for (const auto& [reg, value] : trace.registers) writes[isa_.registers[reg].name] = tree_of(value);
    OrderedJson accesses = OrderedJson::array();
    for (const isa::Access& access : trace.accesses) {
      accesses.push_back({{"kind", access.is_store ? "store" : "load"},
                          {"guard", tree_of(access.guard)},
                          {"address", tree_of(access.address)},
                          {"value", tree_of(access.value)}});
    }
    return {{"writes", writes},
            {"accesses", accesses},
            {"faults", tree_of(trace.fault)},
            {"jumps", tree_of(trace.jumps)},
            {"skips_slot", tree_of(trace.skips_slot)}};
  } catch (const Unsupported&) {
    return {};
  }

  OrderedJson instance_of(const rules::Binding& binding) const {
    OrderedJson registers = OrderedJson::object();
    for (size_t i = 0; i < rule_.variables.size(); ++i)
      registers[rule_.variables[i].name] = isa_.registers[binding.registers[i]].name;
    OrderedJson constants = OrderedJson::object();
    for (size_t i = 0; i < rule_.constants.size(); ++i) constants[rule_.constants[i].name()] = binding.constants[i];
    return {{"registers", registers},
            {"constants", constants},
            {"dead", names_of(binding.dead)},
            {"match", behaviour_of(rule_.match, binding)},
            {"replace", behaviour_of(rule_.replace, binding)}};
  }

  const rules::Rule& rule_;
  const isa::Isa& isa_;
  std::optional<rules::Binding> example_;
};

}  // namespace

Export export_to_json(const rules::RuleSet& rule_set) {
  const isa::Target& target = *rule_set.target;
  OrderedJson registers = OrderedJson::array();
  for (const isa::Register& reg : target.isa->registers) {
    OrderedJson one{{"name", reg.name}, {"bits", reg.value.width()}, {"hazard", target.isa->hazards[registers.size()]}};
    if (reg.value.is_const()) one["value"] = reg.value.value();
    registers.push_back(std::move(one));
  }
  OrderedJson whole{{"format", 1},
                    {"target", target.name},
                    {"isa", target.isa->spec.name},
                    {"word", target.isa->word},
                    {"registers", registers},
                    {"rules", OrderedJson::array()}};
  Export result;
  for (const rules::Rule& rule : rule_set.rules) {
    try {
      whole["rules"].push_back(JsonWriter(rule, target.abi).whole());
      result.entries.push_back({.rule = rule.name, .is_exported = true, .note = "JSON"});
    } catch (const Unsupported& reason) {
      result.entries.push_back({.rule = rule.name, .note = reason.what()});
    }
  }
  result.files["rules.json"] = whole.dump(1, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
  return result;
}

}  // namespace whittle::exporter

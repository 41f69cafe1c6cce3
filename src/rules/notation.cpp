#include "rules/notation.hpp"

#include <regex>

#include "isa/elaborate.hpp"
#include "isa/spec/parser.hpp"
#include "rules/encoding.hpp"
#include "rules/spelling.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::rules {
namespace {

using isa::spec::Expr;

constexpr size_t kLongestText = 1000;
/// It takes the place of '%', which the expressions of specs have as an operator.
constexpr std::string_view kVariableMark = "__";

bool is_name(std::string_view text) { return !text.empty() && !is_digit(text[0]) && leading(text, is_word) == text; }

std::string_view inside_braces(std::string_view text) { return trim(text.substr(1, text.size() - 2)); }

/// Reads an expression of the spec language, with registers, `dead` and `fits` besides.
class FormulaReader {
 public:
  FormulaReader(const Rule& rule, Location where) : rule_(rule), isa_(*rule.isa), where_(std::move(where)) {
    for (const Term& constant : rule.constants) scope_[constant.name()] = {.term = constant, .is_signed = true};
  }

  Term read(std::string text, unsigned width) {
    static const std::regex variable("%(?=[A-Za-z_])");
    if (text.size() > kLongestText) fail_at(where_, "longer than the limit of {} characters", kLongestText);
    std::erase_if(text, [&](char c) { return contains(isa_.dialect.register_prefix, c); });
    Expr expr = isa::spec::parse_expression(std::regex_replace(text, variable, std::string(kVariableMark)), where_);
    if (width == 1) name_truths(expr);
    return value_of(expr, width);
  }

 private:
  Term value_of(const Expr& expr, unsigned width) const {
    refuse_registers(expr);
    return isa::Elaborator(isa_).pure(expr, scope_, width);
  }

  /// Rejects other uses of registers, since a proof only considers which of them are equal.
  void refuse_registers(const Expr& expr) const {
    if (expr.kind == Expr::Kind::Name && expr.text.starts_with(kVariableMark))
      fail_at(where_, "a register may only be compared with another by '==' or '!=', or be given to 'dead'");
    for (const Expr& part : expr.args) refuse_registers(part);
  }

  /// The index of the register that an expression names, or else null.
  Term register_in(const Expr& expr) const {
    if (expr.kind != Expr::Kind::Name || scope_.contains(expr.text)) return {};
    if (!expr.text.starts_with(kVariableMark)) {
      const std::optional<Reg> reg = isa_.find_register(expr.text);
      return reg ? term::constant(*reg, isa::kRegBits) : Term();
    }
    const std::string name = '%' + expr.text.substr(kVariableMark.size());
    const auto found = std::ranges::find(rule_.variables, name, &Variable::name);
    if (found == rule_.variables.end()) fail_at(where_, "no instruction of the rule names {}", name);
    return found->index();
  }

  Term is_dead(const Expr& expr) const {
    if (expr.kind == Expr::Kind::Name && expr.text == "flags" && isa_.flags.any()) {
      Term all = term::truth(true);
      for (const Reg flag : isa::members(isa_.flags)) all = all & dead(term::constant(flag, isa::kRegBits));
      return all;
    }
    const Term index = register_in(expr);
    if (!index) fail_at(where_, "'dead' takes a register");
    return dead(index);
  }

  Term fits(const Expr& expr) const {
    const Term number = value_of(expr, isa_.word);
    Lines holders = rule_.replace;
    std::erase_if(holders, [&](const Line& line) {
      return std::ranges::find(line.arguments, number, &Argument::value) == line.arguments.end();
    });
    if (holders.empty()) fail_at(where_, "'fits' takes a number that stands in the replacement");
    return numbers_fit(holders);
  }

  /// Reads a condition that is particular to rules, such as `dead`. Null for a plain expression of the spec language.
  Term own_truth(const Expr& expr) const {
    if (expr.kind == Expr::Kind::Call && (expr.text == "dead" || expr.text == "fits")) {
      if (expr.args.size() != 1) fail_at(where_, "'{}' takes one argument", expr.text);
      return expr.text == "dead" ? is_dead(expr.args[0]) : fits(expr.args[0]);
    }
    if (expr.kind != Expr::Kind::Operator || (expr.text != "==" && expr.text != "!=")) return {};
    const Term left = register_in(expr.args[0]);
    const Term right = register_in(expr.args[1]);
    if (!left || !right) return {};
    return expr.text == "==" ? term::eq(left, right) : ~term::eq(left, right);
  }

  void name_truths(Expr& expr) {
    if (const Term truth = own_truth(expr)) {
      expr = {.kind = Expr::Kind::Name, .where = where_, .text = fmt::format("#{}", scope_.size())};
      scope_[expr.text] = {.term = truth};
    }
    for (Expr& part : expr.args) name_truths(part);
  }

  const Rule& rule_;
  const isa::Isa& isa_;
  Location where_;
  isa::Scope scope_;
};

class RuleReader {
 public:
  RuleReader(const isa::Isa& isa, const Location& where) : isa_(isa), rule_{.name = "", .where = where, .isa = &isa} {}

  Rule read(const Wording& wording) {
    if (wording.match.empty()) fail_at(rule_.where, "'match' needs an instruction");
    if (std::max(wording.match.size(), wording.replace.size()) > kMostLines)
      fail_at(rule_.where, "a side of a rule has more than the limit of {} instructions", kMostLines);
    for (const Wording::Text& text : wording.match) declare_constants(spelled(text), text.where);
    for (const Wording::Text& text : wording.match) rule_.match.push_back(line_of(text, false));
    for (const Wording::Text& text : wording.replace) rule_.replace.push_back(line_of(text, true));
    check_branches();
    for (const Wording::Text& text : wording.when) rule_.conditions.push_back(parse_condition(rule_, text));
    return std::move(rule_);
  }

 private:
  Spelled spelled(const Wording::Text& text) const {
    if (text.text.size() > kLongestText) fail_at(text.where, "longer than the limit of {} characters", kLongestText);
    return read_spelling(isa_, text.text, text.where);
  }

  void declare_constants(const Spelled& line, const Location& where) {
    for (const std::string& operand : line.operands) {
      if (!operand.starts_with('{') || !is_name(inside_braces(operand))) continue;
      const Term constant = term::variable(std::string(inside_braces(operand)), isa_.word);
      if (isa_.register_of(constant)) fail_at(where, "the constant '{}' has the name of a register", constant.name());
      if (!contains(rule_.constants, constant)) rule_.constants.push_back(constant);
    }
  }

  Line line_of(const Wording::Text& text, bool is_new) {
    const Spelled written = spelled(text);
    if (const std::string objection = objection_to(*written.form); !objection.empty())
      fail_at(text.where, "a rule cannot hold '{}': {}", text.text, objection);
    Line line{.form = written.form};
    for (size_t i = 0; i < written.operands.size(); ++i)
      line.arguments.push_back(argument_of(line.form->operands[i], written.operands[i], text.where, is_new));
    try {
      const Encoding encoding = encoding_of(line);
      if ((encoding.numbers_fit & encoding.registers_fit).is_zero())
        fail_at(text.where, "'{}' cannot be encoded", text.text);
    } catch (const Unsupported& limit) {
      fail_at(text.where, "a rule cannot hold '{}': {}", text.text, limit.what());
    }
    return line;
  }

  Argument argument_of(const isa::Operand& operand, const std::string& text, const Location& where, bool is_new) {
    if (text.empty()) return {};
    if (text.starts_with('@')) {
      if (!label_.empty() && label_ != text) fail_at(where, "the branch must go to {}", label_);
      return {.kind = Argument::Kind::Label, .text = label_ = text};
    }
    if (text.starts_with('{')) {
      const std::string formula(inside_braces(text));
      return {.kind = Argument::Kind::Number,
              .value = parse_number(rule_, {.text = formula, .where = where}),
              .text = formula};
    }
    if (text.starts_with('%'))
      return {.kind = Argument::Kind::Register, .value = variable(text, operand, where, is_new), .text = text};
    const Bits value = literal_of(isa_, operand, text).value_or(0);
    if (!operand.is_register())
      return {.kind = Argument::Kind::Number, .value = term::constant(value, isa_.word), .text = text};
    const Term& contents = isa_.registers[value].value;
    if (isa_.registers[value].is_wired && !contents.is_const()) fail_at(where, "a rule cannot read where it stands");
    return {.kind = Argument::Kind::Register, .value = term::constant(value, isa::kRegBits), .text = text};
  }

  Term variable(const std::string& name, const isa::Operand& operand, const Location& where, bool is_new) {
    if (!is_name(name.substr(1))) fail_at(where, "the name of {} must start with a letter", name);
    auto found = std::ranges::find(rule_.variables, name, &Variable::name);
    if (found == rule_.variables.end()) {
      if (rule_.variables.size() == kMostVariables)
        fail_at(where, "more than the limit of {} variables", kMostVariables);
      found = rule_.variables.insert(found, {.name = name, .allowed = isa_.writable(), .is_scratch = is_new});
    }
    found->allowed &= operand.registers->members;
    if (found->allowed.none()) fail_at(where, "no register can stand at all the places of {}", name);
    return found->index();
  }

  void check_branches() const {
    const auto branches = [](const Line& line) { return static_cast<bool>(line.form->meaning().actions.target); };
    for (const Lines* side : {&rule_.match, &rule_.replace}) {
      const auto first = std::ranges::find_if(*side, branches);
      if (side->end() - first != (rule_.has_branch() ? 1 : 0))
        fail_at(rule_.where, "a branch must be the last instruction of both sides");
    }
    if (rule_.has_branch() &&
        rule_.match.back().form->meaning().actions.has_slot != rule_.replace.back().form->meaning().actions.has_slot)
      fail_at(rule_.where, "only one of the branches has a delay slot");
  }

  const isa::Isa& isa_;
  Rule rule_;
  std::string label_;
};

}  // namespace

Rule parse_rule(const isa::Isa& isa, const Wording& wording, const Location& where) {
  return RuleReader(isa, where).read(wording);
}

Condition parse_condition(const Rule& rule, const Wording::Text& text) {
  return {.text = text.text, .holds = FormulaReader(rule, text.where).read(text.text, 1)};
}

Term parse_number(const Rule& rule, const Wording::Text& text) {
  return FormulaReader(rule, text.where).read(text.text, rule.isa->word);
}

std::string objection_to(const isa::Form& form) {
  const isa::Meaning& meaning = form.meaning();
  const isa::Actions& actions = meaning.actions;
  const auto has = [&](isa::Operand::Kind kind) {
    return std::ranges::find(form.operands, kind, &isa::Operand::kind) != form.operands.end();
  };
  if (form.is_pseudo() || form.is_invented) return "it is no one instruction";
  if (has(isa::Operand::Kind::List) || form.has_derived_register()) return "it names a list or a pair of registers";
  if (std::ranges::any_of(form.operands, &isa::Operand::is_float)) return "it has a floating-point immediate";
  if (actions.event != isa::Event::None || actions.rotation || form.is(isa::spec::Entry::Kind::Prefix))
    return "it does more than compute";
  const bool writes =
      std::ranges::any_of(meaning.ports, [](const isa::Port& port) { return static_cast<bool>(port.after); });
  if (actions.target) {
    const bool is_plain = has(isa::Operand::Kind::Label) && !writes && !actions.state && actions.accesses.empty();
    return is_plain ? "" : "it is no plain branch";
  }
  std::vector<Term> roots;
  isa::Actions::each_term(actions, [&](const Term& part) { roots.push_back(part); });
  for (const isa::Port& port : meaning.ports) {
    if (port.after) roots.push_back(port.after);
    if (port.operand < 0) roots.push_back(form.isa->registers[port.fixed].value);
  }
  const std::vector<Term> read = term::variables(roots);
  const bool is_placed =
      has(isa::Operand::Kind::Label) || contains(read, form.isa->pc) || contains(read, form.isa->nearby);
  return is_placed ? "it depends on where it stands" : "";
}

std::string print(const Line& line) {
  Spelled spelled{.form = line.form};
  for (const Argument& argument : line.arguments) {
    const bool is_formula = argument.kind == Argument::Kind::Number && !argument.value.is_const();
    const bool is_plain = argument.kind != Argument::Kind::Number ||
                          std::ranges::all_of(argument.text.substr(argument.text.starts_with('-') ? 1 : 0), is_word);
    spelled.operands.push_back(is_formula || !is_plain ? '{' + argument.text + '}' : argument.text);
  }
  return spell(spelled);
}

std::vector<std::string> print(const Lines& lines) {
  std::vector<std::string> texts(lines.size());
  std::ranges::transform(lines, texts.begin(), [](const Line& line) { return print(line); });
  return texts;
}

}  // namespace whittle::rules

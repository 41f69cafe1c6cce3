#include "export/lift.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "export/c_expression.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::exporter {
namespace {

using isa::Reg;
using term::Op;
using term::Term;

/// Straight code as assignments to variables that are each set once. Flags get no variable: their formulas go into the
/// instructions that read them.
class Lifter {
 public:
  Lifter(std::span<const isa::Instruction> code, const isa::RegSet& live, const ir::Literals* literals)
      : isa_(*code[0].form->isa), literals_(literals) {
    isa::RegSet written;
    for (const isa::Instruction& instruction : code) {
      const isa::Effect effect = effect_of(literals == nullptr ? instruction : literals->aligned(instruction));
      add(effect);
      written |= effect.written;
    }
    for (const Reg reg : isa::members(written & live)) {
      if (is_word(reg)) results_.push_back(values_.at(reg));
    }
    for (const Term& result : results_) count_uses(result);
    if (condition_) count_uses(condition_);
    for (const Step& step : std::views::reverse(steps_)) {
      if (step.address) count_uses(step.address);
      if (step.value && (step.address || uses_.contains(step.variable))) count_uses(step.value);
    }
    std::erase_if(inputs_, [&](const Term& input) { return !uses_.contains(input); });
  }

  enum class Style : uint8_t {
    Plain,          ///< Inputs are arguments, and the first result is returned.
    Shifted,        ///< The same after an unused argument, so that no input is in the register of the result.
    Late,           ///< The same after many, since the last argument registers may lack short forms.
    PassedOn,       ///< The results and the inputs go to another function.
    ThroughMemory,  ///< Inputs are loaded, and results are stored.
  };

  std::string file(Style style, bool is_reversed) const {
    using enum Style;
    auto [parameters, body] = declarations(style);
    for (const Step& step : steps_) body += statement(step);

    std::vector<std::string> values = values_to_keep(style == PassedOn);
    const bool returns = style < PassedOn && !values.empty();
    const bool calls = style == PassedOn || (condition_ && values.empty());
    // Without an argument, a tail call would keep all argument registers live.
    if (calls && values.empty()) values.emplace_back("0");
    const std::string call = fmt::format("g ({});\n", fmt::join(values, ", "));
    if (condition_)
      body += fmt::format("  if ({})\n    {}", expression(is_reversed ? ~condition_ : condition_),
                          calls ? call : "p[-1] = 0;\n");
    else if (calls)
      body += "  " + call;
    for (size_t i = returns ? 1 : 0; i < values.size() && !calls; ++i)
      body += fmt::format("  p[{}] = {};\n", i, values[i]);
    if (returns) body += fmt::format("  return {};\n", values[0]);
    if (body.find(" p[") != std::string::npos) parameters.push_back(word_type() + " *p");

    const std::string callee =
        fmt::format("void g ({});\n\n", list_of(std::vector<std::string>(values.size(), word_type())));
    return fmt::format("{}{} {} ({})\n{{\n{}}}\n", calls ? callee : "", returns ? word_type() : "void", kLiftedName,
                       list_of(parameters), body);
  }

  bool has_branch() const { return static_cast<bool>(condition_); }

 private:
  /// The parameters, and the statements that load the other inputs.
  std::pair<std::vector<std::string>, std::string> declarations(Style style) const {
    using enum Style;
    constexpr size_t kManyArguments = 6;
    std::vector<std::string> parameters(style == Shifted ? 1 : 0, "int unused");
    while (style == Late && parameters.size() < kManyArguments)
      parameters.push_back(fmt::format("int u{}", parameters.size() + 1));
    std::string loads;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const std::string declaration = (is_pointer(inputs_[i]) ? "char *" : word_type() + ' ') + inputs_[i].name();
      if (style == ThroughMemory && !is_pointer(inputs_[i]))
        loads += fmt::format("  {} = p[{}];\n", declaration, i);
      else
        parameters.push_back(declaration);
    }
    return {parameters, loads};
  }

  /// An assignment has no address, a load no value, and a store no variable.
  struct Step {
    Term variable{};
    Term address{};
    Term value{};
  };

  static std::string list_of(const std::vector<std::string>& parameters) {
    return parameters.empty() ? "void" : fmt::to_string(fmt::join(parameters, ", "));
  }

  bool is_word(Reg reg) const { return isa_.registers[reg].value.width() == isa_.word && !isa_.flags[reg]; }

  Term value_of(Reg reg) {
    if (!values_.contains(reg)) {
      constexpr std::string_view kNames = "abcdexyz";
      if (!is_word(reg) || inputs_.size() == kNames.size()) throw Unsupported("it has an input that C cannot give");
      values_[reg] = inputs_.emplace_back(term::variable(std::string(1, kNames[inputs_.size()]), isa_.word));
    }
    return values_.at(reg);
  }

  Term new_variable(unsigned width) const { return term::variable(fmt::format("t{}", steps_.size() + 1), width); }

  void add(const isa::Effect& effect) {
    if (condition_ || effect.link || effect.event != isa::Event::None) throw Unsupported("it is no straight code");
    term::Substitution known([&](const Term& part) {
      const std::optional<Reg> reg = part.is(Op::Var) ? isa_.register_of(part) : std::nullopt;
      return reg ? value_of(*reg) : part;
    });
    for (const isa::Access& access : effect.accesses) {
      if (!access.guard.is_ones()) throw Unsupported("it has a conditional access");
      const Term address = known(access.address);
      if (access.is_store) {
        steps_.push_back({.address = address, .value = known(access.value)});
        has_store_ = true;
        continue;
      }
      const auto literal = literals_ == nullptr ? std::nullopt : literals_->load(address, access.value.width() / 8);
      known.set(access.value, literal ? *literal : new_variable(access.value.width()));
      if (!literal) steps_.push_back({.variable = new_variable(access.value.width()), .address = address});
    }
    if (effect.target && !effect.jumps.is_const()) condition_ = known(effect.jumps);
    std::map<Reg, Term> written;
    for (const auto& [reg, formula] : effect.writes) {
      Term value = known(formula);
      if (is_word(reg) && !value.is_const() && !value.is(Op::Var)) {
        steps_.push_back({.variable = new_variable(isa_.word), .value = value});
        value = steps_.back().variable;
      }
      written[reg] = value;
    }
    written.merge(values_);
    values_ = std::move(written);
  }

  void count_uses(const Term& formula) {
    if (formula.is(Op::Var)) ++uses_[formula];
    for (const Term& part : formula.args()) count_uses(part);
  }

  static Term base_of(const Term& address) {
    return address.is(Op::Add) && address[1].is_const() ? address[0] : address;
  }

  /// Whether an input serves only as the base of addresses.
  bool is_pointer(const Term& input) const {
    const auto is_based = [&](const Step& step) { return step.address && base_of(step.address) == input; };
    return contains(inputs_, input) && std::ranges::count_if(steps_, is_based) == uses_.at(input);
  }

  /// Whether a value is written where it is used, and gets no variable.
  bool is_inlined(const Step& step) const {
    return uses_.contains(step.variable) && uses_.at(step.variable) == 1 &&
           !(step.address && (has_store_ || condition_));
  }

  std::vector<std::string> values_to_keep(bool with_inputs) const {
    std::vector<std::string> values;
    values.reserve(results_.size());
    for (const Term& result : results_) values.push_back(expression(result));
    for (const Term& input : with_inputs ? inputs_ : std::vector<Term>())
      values.push_back((is_pointer(input) ? '(' + word_type() + ") " : "") + input.name());
    return values;
  }

  std::string word_type() const { return unsigned_type(isa_.word); }

  static std::string type_of(unsigned width, bool is_signed) {
    if (width == 32 || width == 64) return is_signed ? signed_type(width) : unsigned_type(width);
    if (width != 8 && width != 16) throw Unsupported("C has no type for one of its accesses");
    return fmt::format("{} {}", is_signed ? "signed" : "unsigned", width == 8 ? "char" : "short");
  }

  std::string memory(const Term& address, unsigned width) const {
    return fmt::format("*({} *) {}", type_of(width, false), c_expression(address, speller()));
  }

  Speller speller() const {
    return [this](const Term& part) -> std::string {
      if (part.is(Op::SExt) && part.width() == isa_.word && contains(std::array{8U, 16U, 32U}, part[0].width()))
        return fmt::format("(({}) ({}) {})", word_type(), type_of(part[0].width(), true),
                           c_expression(part[0], speller()));
      if (!part.is(Op::Var)) return "";
      const auto step = std::ranges::find(steps_, part, &Step::variable);
      if (step == steps_.end()) return contains(inputs_, part) ? part.name() : "";
      if (!is_inlined(*step)) return part.name();
      if (!step->address) return c_expression(step->value, speller());
      return fmt::format("({}{})", part.width() < 32 ? "(unsigned) " : "", memory(step->address, part.width()));
    };
  }

  std::string expression(const Term& formula) const { return without_parentheses(c_expression(formula, speller())); }

  std::string statement(const Step& step) const {
    if (!step.variable) {
      const bool is_cut = step.value.is(Op::Extract) && step.value.value() == 0;
      return fmt::format("  {} = {};\n", memory(step.address, step.value.width()),
                         expression(is_cut ? step.value[0] : step.value));
    }
    if (!uses_.contains(step.variable) || is_inlined(step)) return "";
    return fmt::format("  unsigned {} = {};\n", step.variable.name(),
                       step.address ? memory(step.address, step.variable.width()) : expression(step.value));
  }

  const isa::Isa& isa_;
  const ir::Literals* literals_;
  std::map<Reg, Term> values_;  ///< What each register holds by now.
  std::vector<Term> inputs_;
  std::vector<Step> steps_;
  Term condition_;  ///< That of the branch.
  std::vector<Term> results_;
  term::TermMap<ptrdiff_t> uses_;
  bool has_store_ = false;
};

}  // namespace

std::vector<std::string> lift_to_c(std::span<const isa::Instruction> code, const isa::RegSet& results,
                                   const ir::Literals* literals) try {
  using enum Lifter::Style;
  const Lifter lifter(code, results, literals);
  std::vector<std::string> files;
  for (const Lifter::Style style : {Plain, Shifted, PassedOn, ThroughMemory, Late}) {
    files.push_back(lifter.file(style, false));
    if (lifter.has_branch()) files.push_back(lifter.file(style, true));
  }
  return files;
} catch (const Unsupported&) {
  return {};
}

}  // namespace whittle::exporter

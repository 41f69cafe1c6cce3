#include <cmath>
#include <set>
#include <variant>

#include "mine/formulas.hpp"
#include "mine/generalise.hpp"
#include "rules/binding.hpp"
#include "rules/encoding.hpp"
#include "rules/notation.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "term/tape.hpp"
#include "term/walk.hpp"

namespace whittle::mine {
namespace {

using Point = std::vector<Bits>;  ///< A value for each constant.

constexpr size_t kPoints = 400;
constexpr size_t kTestsPerPoint = 40;
constexpr double kMostCombinations = 250;
constexpr size_t kMostConditions = 3;

/// Seeded values for the constants that the match can hold, near those of the instance and far from them. The instance
/// comes first.
std::vector<Point> points_around(const rules::Rule& rule, const Point& instance) {
  const unsigned word = rule.isa->word;
  const Term domain = rules::numbers_fit(rule.match);
  term::Evaluator fits(rule.constants, {&domain, 1});
  term::Random random(1);
  const auto other_than = [&](Bits old) -> Bits {
    const auto bits = static_cast<unsigned>(1 + random.below(random.one_in(2) ? 12 : word));
    switch (random.below(7)) {
      case 0: return old + random.below(17) - 8;
      case 1: return random.below(word);
      case 2: return term::ones(bits);
      case 3: return ~term::ones(bits);
      case 4: return Bits{1} << (bits - 1);
      case 5: return static_cast<Bits>(term::as_signed(random.next() & term::ones(bits), bits));
      default: return random.one_in(2) ? old << random.below(4) : old >> random.below(4);
    }
  };
  std::vector<Point> points{instance};
  std::set<Point> seen{instance};
  for (size_t trial = 0; trial < 20 * kPoints && points.size() < kPoints && !instance.empty(); ++trial) {
    Point point = instance;
    for (size_t changes = 1 + random.below(instance.size()); changes-- > 0;) {
      const size_t chosen = random.below(point.size());
      const Bits step = other_than(point[chosen]) - point[chosen];
      // Constants are often tied to one another by their sum or their difference.
      if (const size_t tied = random.below(2 * point.size()); tied < point.size() && tied != chosen)
        point[tied] += random.one_in(2) ? step : -step;
      point[chosen] += step;
    }
    for (Bits& value : point) value &= term::ones(word);
    if (fits(point)[0] != 0 && seen.insert(point).second) points.push_back(std::move(point));
  }
  return points;
}

/// A numeric or Boolean formula, and its value at each sample point.
struct Formula {
  std::string text;
  Term value;
  std::vector<Bits> at{};
};

/// Tells by tests whether a rule is right at a point, given the numbers of its replacement there.
class Tester {
 public:
  Tester(rules::Rule rule, const Draft& draft) {
    std::vector<Term> given = rule.constants;
    for (rules::Line& line : rule.replace) {
      for (rules::Argument& argument : line.arguments) {
        if (argument.kind != rules::Argument::Kind::Number) continue;
        argument.value = given.emplace_back(term::variable(fmt::format("@number{}", given.size()), rule.isa->word));
      }
    }
    const Term wrong = rules::goes_wrong(rule, draft.registers_of(rule), draft.dead);
    for (const Term& known : given) given_.push_back(tape_.add(known));
    for (const Term& input : term::variables(wrong)) {
      if (!contains(given, input)) inputs_.emplace_back(tape_.add(input), input.width());
    }
    wrong_ = tape_.add(wrong);
  }

  bool is_right(const Point& numbers, const Point& telling) {
    term::Random random(2);
    for (size_t i = 0; i < numbers.size(); ++i) tape_[given_[i]] = numbers[i];
    for (size_t test = 0; test < kTestsPerPoint; ++test) {
      for (const auto& [slot, width] : inputs_) {
        const Bits near = telling.empty() ? 0 : random.pick(telling);
        const std::array kinds{random.next(), (random.one_in(3) ? -near : near) + random.below(3) - 1,
                               random.edgy(width)};
        tape_[slot] = kinds.at(test % kinds.size()) & term::ones(width);
      }
      tape_.run();
      if (tape_[wrong_] != 0) return false;
    }
    return true;
  }

 private:
  term::Tape tape_;
  std::vector<term::Tape::Slot> given_;
  std::vector<std::pair<term::Tape::Slot, unsigned>> inputs_;
  term::Tape::Slot wrong_ = 0;
};

/// One attempt to keep all constants of a draft symbolic.
class ConstantWidener {
 public:
  ConstantWidener(Draft draft, const RuleChecker& rule_checker)
      : draft_(std::move(draft)),
        rule_checker_(rule_checker),
        rule_(draft_.rule()),
        word_(rule_.isa->word),
        operands_(operands_of(draft_, rule_)) {
    Point instance;
    for (const Term& constant : rule_.constants) instance.push_back(draft_.numbers.at(constant.name()));
    points_ = points_around(rule_, instance);
    for (const std::string& text : operands_)
      operand_values_.push_back(tabulated(text, rules::parse_number(rule_, {.text = text})));
  }

  /// The draft with its formulas and conditions; or else the constants that must become numbers.
  std::variant<Draft, std::vector<std::string>> run() {
    choose_formulas();
    rule_ = draft_.rule();
    for (const Reg reg : isa::members(draft_.dead & rule_.isa->writable()))
      rule_.conditions.push_back({.text = "", .holds = rules::dead(term::constant(reg, isa::kRegBits))});
    rule_.conditions = {{.text = "", .holds = rule_.condition()}};
    if (std::vector<std::string> pinned = learn_conditions(); !pinned.empty()) return pinned;
    drop_needless_conditions();
    if (std::vector<std::string> pinned = too_narrow(); !pinned.empty()) return pinned;
    for (const rules::Condition& condition : std::span(rule_.conditions).subspan(1))
      draft_.when.push_back(condition.text);
    return std::move(draft_);
  }

 private:
  Formula tabulated(const std::string& text, const Term& value) const {
    Formula formula{.text = text, .value = value};
    term::Evaluator evaluate(rule_.constants, {&value, 1});
    for (const Point& point : points_) formula.at.push_back(evaluate(point)[0]);
    return formula;
  }

  Bits in_instance(const Term& value) const {
    return rules::evaluate(rule_, value, {.registers = {}, .constants = points_[0]});
  }

  /// The formulas that give `number` in the original instance. No two agree at all points.
  std::vector<Formula> formulas_for(const rules::Argument& number, const std::vector<Formula>& known,
                                    size_t most) const {
    std::vector<Formula> found{tabulated(number.text, number.value)};
    const auto consider = [&](const std::string& text, const Term& value) {
      if (found.size() >= most || in_instance(value) != number.value.value()) return;
      Formula formula = tabulated(bare(text), value);
      if (std::ranges::find(found, formula.at, &Formula::at) == found.end()) found.push_back(std::move(formula));
    };
    for (const Formula& formula : known) consider(formula.text, formula.value);
    for (const std::string& base : base_formulas(operands_, word_)) {
      const Bits offset = number.value.value() - in_instance(rules::parse_number(rule_, {.text = base}));
      const std::string text = offset_formula(base, offset, word_);
      consider(text, rules::parse_number(rule_, {.text = text}));
    }
    return found;
  }

  std::vector<bool> verdicts_on(const std::vector<const Formula*>& formulas, Tester& tester) const {
    std::vector<bool> verdicts;
    for (size_t i = 0; i < points_.size(); ++i) {
      Point numbers = points_[i];
      for (const Formula* formula : formulas) numbers.push_back(formula->at[i]);
      Point telling = numbers;
      for (const Formula& operand : std::span(operand_values_).subspan(rule_.constants.size()))
        telling.push_back(operand.at[i]);
      verdicts.push_back(tester.is_right(numbers, telling));
    }
    return verdicts;
  }

  /// Chooses the formulas that make the rule correct at the most points.
  void choose_formulas() {
    std::vector<std::pair<std::string*, const rules::Argument*>> places;
    for (size_t line = 0; line < rule_.replace.size(); ++line) {
      for (size_t i = 0; const rules::Argument& argument : rule_.replace[line].arguments) {
        if (argument.kind == rules::Argument::Kind::Number)
          places.emplace_back(&draft_.replace[line].operands[i], &argument);
        ++i;
      }
    }
    std::vector<Formula> known;
    for (const std::string& text : places.empty() ? std::vector<std::string>() : number_formulas(operands_, word_))
      known.push_back({.text = text, .value = rules::parse_number(rule_, {.text = text})});
    std::vector<std::vector<Formula>> choices;
    size_t combinations = 1;
    for (const auto& [text, number] : places) {
      const double most = std::pow(kMostCombinations / static_cast<double>(combinations),
                                   1 / static_cast<double>(places.size() - choices.size()));
      combinations *=
          choices.emplace_back(formulas_for(*number, known, std::max<size_t>(2, static_cast<size_t>(most)))).size();
    }
    Tester tester(rule_, draft_);
    double best = -1;
    for (size_t combination = 0; combination < combinations; ++combination) {
      std::vector<const Formula*> formulas;
      formulas.reserve(choices.size());
      for (size_t rest = combination; const std::vector<Formula>& choice : choices)
        formulas.push_back(&choice[std::exchange(rest, rest / choice.size()) % choice.size()]);
      std::vector<bool> verdicts = verdicts_on(formulas, tester);
      // Later formulas are more complex, so one must be correct at clearly more points to win.
      const auto score = static_cast<double>(std::ranges::count(verdicts, true));
      if (score <= best * 1.1) continue;
      best = score;
      is_right_ = std::move(verdicts);
      for (size_t i = 0; i < places.size(); ++i)
        *places[i].first = formulas[i]->value.is_const() ? formulas[i]->text : '{' + formulas[i]->text + '}';
    }
  }

  /// The candidate conditions that hold in the instance. Those that fix a constant's value come last.
  std::vector<Formula> truths() const {
    std::vector<std::string> texts;
    for (const rules::Line& line : rule_.replace) {
      for (const rules::Argument& argument : line.arguments) {
        if (argument.kind == rules::Argument::Kind::Number && !argument.value.is_const())
          texts.push_back(fmt::format("fits({})", argument.text));
      }
    }
    std::ranges::copy(truth_formulas(operands_, word_), std::back_inserter(texts));
    for (const auto& [name, value] : draft_.numbers)
      texts.push_back(fmt::format("{} == {}", name, spell_number(value, word_)));
    std::vector<Formula> found;
    for (const std::string& text : texts) {
      const Term holds = rules::parse_condition(rule_, {.text = text}).holds;
      if (in_instance(holds) != 0) found.push_back(tabulated(text, holds));
    }
    return found;
  }

  /// How well a condition accepts the points where the rule is correct, and rejects the others.
  double merit_of(const Formula& truth, const std::vector<bool>& is_in) const {
    double kept = 0;
    double shut_out = 1;
    for (size_t i = 0; i < points_.size(); ++i) {
      if (is_in[i] && is_right_[i] && truth.at[i] != 0) ++kept;
      if (is_in[i] && !is_right_[i] && truth.at[i] == 0) ++shut_out;
    }
    return std::pow(kept, 4) * shut_out;
  }

  /// Adds a condition for each counterexample. Gives the constant to pin if that is the best that can be done.
  std::vector<std::string> learn_conditions() {
    std::vector<Formula> candidates;
    std::vector<bool> is_in(points_.size(), true);
    for (;;) {
      const rules::Judgement judgement = rule_checker_.check(rule_, draft_.registers_of(rule_));
      if (judgement.verdict == verify::Verdict::Proved) return {};
      if (judgement.verdict == verify::Verdict::Unknown || rule_.conditions.size() > 3 * kMostConditions)
        return {most_constrained()};
      if (candidates.empty()) candidates = truths();
      const rules::Binding counterexample{.registers = {}, .constants = judgement.constants};
      const auto best = std::ranges::max_element(candidates, {}, [&](const Formula& truth) {
        return rules::evaluate(rule_, truth.value, counterexample) == 0 ? merit_of(truth, is_in) : -1;
      });
      if (rules::evaluate(rule_, best->value, counterexample) != 0) return keys_of(draft_.numbers);
      if (candidates.end() - best <= std::ssize(rule_.constants)) return {best->text.substr(0, best->text.find(' '))};
      rule_.conditions.push_back({.text = best->text, .holds = best->value});
      for (size_t i = 0; i < points_.size(); ++i) is_in[i] = is_in[i] && best->at[i] != 0;
    }
  }

  void drop_needless_conditions() {
    for (size_t i = 1; i < rule_.conditions.size();) {
      rules::Rule wider = rule_;
      wider.conditions.erase(wider.conditions.begin() + static_cast<ptrdiff_t>(i));
      if (rule_checker_.proves(wider, draft_.registers_of(rule_))) {
        rule_ = std::move(wider);
      } else {
        ++i;
      }
    }
  }

  std::string most_constrained() const {
    return std::ranges::max(rule_.constants, {},
                            [&](const Term& constant) {
                              return std::ranges::count_if(rule_.conditions, [&](const rules::Condition& condition) {
                                return term::mentions(condition.holds, constant);
                              });
                            })
        .name();
  }

  /// The constants that the conditions restrict to one value; or the worst constant, if the conditions are not simple.
  std::vector<std::string> too_narrow() const {
    Term allowed = rules::numbers_fit(rule_.match);
    size_t count = 0;
    for (const rules::Condition& condition : std::span(rule_.conditions).subspan(1)) {
      allowed = allowed & condition.holds;
      count += condition.text.starts_with("fits") ? 0 : 1;
    }
    std::vector<std::string> pinned;
    for (size_t i = 0; i < rule_.constants.size(); ++i) {
      const Term& constant = rule_.constants[i];
      const auto shows_other = [&](const Point& point) {
        return point[i] != points_[0][i] && rules::evaluate(rule_, allowed, {.registers = {}, .constants = point}) != 0;
      };
      if (std::ranges::none_of(points_, shows_other) &&
          rule_checker_.excludes(allowed & ~term::eq(constant, draft_.numbers.at(constant.name()))))
        pinned.push_back(constant.name());
    }
    return pinned.empty() && count > kMostConditions ? std::vector{most_constrained()} : pinned;
  }

  Draft draft_;
  const RuleChecker& rule_checker_;
  rules::Rule rule_;  ///< Its first condition says what is dead in the instance.
  unsigned word_;
  std::vector<std::string> operands_;
  std::vector<Point> points_;
  std::vector<Formula> operand_values_;
  std::vector<bool> is_right_;  ///< At each point, with the chosen formulas.
};

}  // namespace

bool generalise_constants(Draft& draft, const RuleChecker& rule_checker) {
  while (!draft.numbers.empty()) {
    auto outcome = ConstantWidener(draft, rule_checker).run();
    if (Draft* wide = std::get_if<Draft>(&outcome)) {
      draft = std::move(*wide);
      return true;
    }
    for (const std::string& name : std::get<1>(outcome))
      draft.rename(name, spell_number(draft.numbers.at(name), draft.isa->word));
  }
  const rules::Rule rule = draft.rule();
  return rule_checker.excludes(rules::goes_wrong(rule, draft.registers_of(rule), draft.dead));
}

}  // namespace whittle::mine

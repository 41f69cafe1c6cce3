#include "mine/generalise.hpp"
#include "rules/notation.hpp"
#include "rules/trace.hpp"
#include "support/text.hpp"

namespace whittle::mine {
namespace {

/// The variables that lines write.
std::vector<std::string> written_by(const rules::Lines& lines) {
  std::vector<std::string> names;
  for (const rules::Line& line : lines) {
    for (const isa::Port& port : line.form->meaning().ports) {
      if (!port.after || port.operand < 0) continue;
      const rules::Argument& argument = line.arguments[port.operand];
      if (!argument.value.is_const() && !contains(names, argument.text)) names.push_back(argument.text);
    }
  }
  return names;
}

/// Starts from conditions that only the instance meets, and weakens them for as long as the rule stays right.
class RegisterWidener {
 public:
  RegisterWidener(Draft& draft, const RuleChecker& rule_checker)
      : draft_(draft), rule_checker_(rule_checker), rule_(draft.rule()) {
    for (const rules::Variable& variable : rule_.variables) {
      if (!variable.is_scratch) names_.push_back(variable.name);
    }
    add_relations(true);
    add_relations(false);
    add_dead_variables();
    add_dead_registers();
  }

  void run() {
    for (size_t i = 0; i < clauses_.size();) {
      if (may_add(i, "!(" + clauses_[i].text + ')')) {
        clauses_.erase(clauses_.begin() + static_cast<ptrdiff_t>(i));
      } else {
        ++i;
      }
    }
    for (size_t i = 0; i < clauses_.size(); ++i) {
      if (clauses_[i].kind == Kind::Dead) widen(i);
    }
    std::vector<std::string> texts;
    for (const Kind kind : {Kind::Dead, Kind::Other, Kind::Same}) {
      for (const Clause& clause : clauses_) {
        if (clause.kind == kind) texts.push_back(clause.text);
      }
    }
    draft_.when.insert(draft_.when.begin(), texts.begin(), texts.end());
    for (const Clause& clause : clauses_) {
      if (clause.kind == Kind::Same && draft_.homes.contains(clause.second) && draft_.homes.contains(clause.first))
        draft_.rename(clause.second, clause.first);
    }
  }

 private:
  enum class Kind : uint8_t { Same, Dead, Other };
  struct Clause {
    Kind kind = Kind::Other;
    std::string text;
    std::string first{};
    std::string second{};
    Term holds{};
  };

  Term meaning_of(const std::string& text) const { return rules::parse_condition(rule_, {.text = text}).holds; }

  void add(Clause clause) {
    clause.holds = meaning_of(clause.text);
    clauses_.push_back(std::move(clause));
  }

  void add_relations(bool are_same) {
    for (size_t i = names_.size(); i-- > 0;) {
      for (const std::string& earlier : std::span(names_).first(i)) {
        if ((draft_.homes.at(earlier) == draft_.homes.at(names_[i])) != are_same) continue;
        add({.kind = are_same ? Kind::Same : Kind::Other,
             .text = fmt::format("{} {} {}", earlier, are_same ? "==" : "!=", names_[i]),
             .first = earlier,
             .second = names_[i]});
      }
    }
  }

  void add_dead_variables() {
    for (const std::string& name : names_) {
      if (!contains(written_by(rule_.match), name) && !contains(written_by(rule_.replace), name)) continue;
      const Reg home = draft_.homes.at(name);
      const std::string& holder = draft_.holders.at(home);
      if (draft_.dead[home]) {
        add({.kind = Kind::Dead, .text = fmt::format("dead({})", name), .first = name});
      } else if (holder != name) {
        add({.kind = Kind::Dead,
             .text = fmt::format("dead({0}) || {0} == {1}", name, holder),
             .first = name,
             .second = holder});
      }
    }
  }

  /// Those that instructions write without naming them.
  void add_dead_registers() {
    const isa::Isa& isa = *draft_.isa;
    const std::vector<Reg> homes = draft_.registers_of(rule_);
    RegSet written;
    for (const rules::Lines* side : {&rule_.match, &rule_.replace}) {
      for (const auto& [reg, value] : rules::trace_of(rule_, *side, homes).registers) written.set(reg);
    }
    for (const Reg reg : isa::members(written & draft_.dead & ~isa::set_of(homes) & ~isa.hazards))
      add({.text = fmt::format("dead({})", isa.registers[reg].name)});
  }

  /// Whether the rule is correct in the cases that are admitted by replacing a clause with `instead`.
  bool may_add(size_t clause, const std::string& instead) const {
    rules::Rule rule = rule_;
    for (size_t i = 0; i < clauses_.size(); ++i)
      rule.conditions.push_back({.text = "", .holds = i == clause ? meaning_of(instead) : clauses_[i].holds});
    return rule_checker_.proves(rule);
  }

  /// A value need not be dead if a result takes its place.
  void widen(size_t index) {
    Clause& clause = clauses_[index];
    for (const std::string& result : written_by(rule_.replace)) {
      const auto concerns = [&](const Clause& other) {
        return (other.kind == Kind::Dead && other.first == result) ||
               (other.kind != Kind::Dead &&
                std::minmax(other.first, other.second) == std::minmax(clause.first, result));
      };
      const std::string same = fmt::format("{} == {}", clause.first, result);
      if (result == clause.second || !contains(names_, result) || std::ranges::any_of(clauses_, concerns) ||
          !may_add(index, same))
        continue;
      clause.text += " || " + same;
      clause.holds = meaning_of(clause.text);
    }
  }

  Draft& draft_;
  const RuleChecker& rule_checker_;
  const rules::Rule rule_;
  std::vector<std::string> names_;
  std::vector<Clause> clauses_;
};

}  // namespace

void generalise_registers(Draft& draft, const RuleChecker& rule_checker) { RegisterWidener(draft, rule_checker).run(); }

}  // namespace whittle::mine

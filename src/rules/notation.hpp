#pragma once

#include "rules/rule.hpp"

namespace whittle::rules {

/// The parts of a rule as they are written.
struct Wording {
  struct Text {
    std::string text;
    Location where{};
  };
  std::vector<Text> match{};
  std::vector<Text> replace{};
  std::vector<Text> when{};
};

/// A rule without its name and its evidence. Throws `InputError` for a malformed one.
Rule parse_rule(const isa::Isa& isa, const Wording& wording, const Location& where = {});
Condition parse_condition(const Rule& rule, const Wording::Text& text);
/// A word over the rule's constants.
Term parse_number(const Rule& rule, const Wording::Text& text);

/// Why a form cannot appear in a rule, or "" if it can.
std::string objection_to(const isa::Form& form);

/// As a rule spells it, by an idiom if there is one.
std::string print(const Line& line);
std::vector<std::string> print(const Lines& lines);

}  // namespace whittle::rules

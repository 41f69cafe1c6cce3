#pragma once

#include "isa/settings.hpp"
#include "rules/rule.hpp"
#include "term/walk.hpp"

namespace whittle::exporter {

/// A compiler's own tests for the numbers that instructions can hold, from the table `numbers` of a port's file:
///
///     "orr %d, %s, #{k}" = "const_ok_for_arm ({})"
///
/// Such a call stands for a condition that, as derived from the spec, fills a page. As a term it is an `Op::Apply` with
/// that text for its name.
class NumberTests {
 public:
  NumberTests() = default;
  /// Throws `InputError` for a malformed entry.
  NumberTests(const isa::Isa& isa, const isa::Settings& table);

  /// The condition that a line can hold its numbers: a call, if the port has one.
  term::Term fits(const rules::Line& line) const;
  /// Conjuncts of a rule's conditions, with calls in place of what those stand for.
  std::vector<term::Term> with_calls(std::vector<term::Term> conjuncts, const rules::Rule& rule) const;

 private:
  term::TermMap<std::string> calls_;  ///< By the derived condition, over one variable.
};

/// The text of such a call, given that of its argument.
std::string call_text(const term::Term& call, const std::string& argument);

/// The operand of a line that is a number and no literal, if it has just one such.
std::optional<size_t> sole_formula(const rules::Line& line);

/// Splits conditions at each `and`, and drops duplicates and those that always hold.
std::vector<term::Term> conjuncts_of(std::span<const term::Term> truths);

}  // namespace whittle::exporter

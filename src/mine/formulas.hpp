#pragma once

#include <span>

#include "mine/draft.hpp"

/// Candidate formulas over the constants of a rule. Each list has the simplest first.
namespace whittle::mine {

/// The constants of a draft, and the wider ones that its match may be building from them.
std::vector<std::string> operands_of(const Draft& draft, const rules::Rule& rule);

/// Numbers that are made from `operands`.
std::vector<std::string> number_formulas(std::span<const std::string> operands, unsigned word);

/// Numbers to which any other may be added.
std::vector<std::string> base_formulas(std::span<const std::string> operands, unsigned word);

/// Conditions on `operands`, and on pairs of them.
std::vector<std::string> truth_formulas(std::span<const std::string> operands, unsigned word);

/// `operand` plus a number.
std::string offset_formula(const std::string& operand, Bits offset, unsigned word);

/// Without the brackets around an operand that stands alone.
std::string bare(const std::string& formula);

}  // namespace whittle::mine

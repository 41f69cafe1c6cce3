#pragma once

#include <string>

#include "isa/catalog.hpp"
#include "sim/machine.hpp"
#include "verify/equivalence.hpp"

/// The text of the commands that only answer a question.
namespace whittle::report {

std::string verdict_text(const std::string& function, const verify::Answer& answer);

std::string trace_heading();
std::string trace_line(const sim::Model& model, const sim::Passage& passage);
std::string outcome_text(const sim::Model& model, const sim::Machine& machine, const code::Image& image,
                         const sim::Outcome& outcome, const isa::RegSet& results);

std::string catalog_text(const isa::Catalog& catalog);
/// A target's registers, timings and instructions; or only the instructions that are named.
std::string target_text(const isa::Target& target, const std::vector<std::string>& mnemonics);

}  // namespace whittle::report

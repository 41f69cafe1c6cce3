#pragma once

#include <string>

#include "sim/veneers.hpp"
#include "verify/equivalence.hpp"

/// The text of the commands that only answer a question.
namespace whittle::report {

std::string verdict_text(const std::string& function, const verify::Answer& answer);
/// The line that says which registers a verdict took to be live.
std::string live_text(const analysis::Contract& contract);

std::string trace_heading();
std::string trace_line(const sim::Model& model, const sim::Passage& passage);
std::string outcome_text(const sim::Model& model, const sim::Machine& machine, const linker::Image& image,
                         const sim::Outcome& outcome, const isa::RegSet& results);
/// Nothing if the run went through no veneer.
std::string veneers_text(const sim::VeneerTally& tally);

}  // namespace whittle::report

#pragma once

#include "rules/rule.hpp"

namespace whittle::exporter {

/// Chooses the few rules that earn most of the gain, among those that a compiler can take. For each rule, it gives why
/// that is left out, or "" if it stays. A rule that was written by hand has no hits, and stays.
std::vector<std::string> short_list(std::span<const rules::Rule* const> rules);

}  // namespace whittle::exporter

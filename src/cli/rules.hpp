#pragma once

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "rules/rule.hpp"

namespace whittle::cli {

/// The rule files that `opt` is to apply, all proved.
std::vector<rules::RuleSet> rule_sets_to_apply(const Arguments& arguments, const isa::Target& target);

ExitStatus mine_rules(const Arguments& arguments, const Console& console);
ExitStatus list_rules(const Arguments& arguments, const Console& console);
ExitStatus check_rules(const Arguments& arguments, const Console& console);
ExitStatus export_rules(const Arguments& arguments, const Console& console);

}  // namespace whittle::cli

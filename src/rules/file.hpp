#pragma once

#include <filesystem>

#include "rules/rule.hpp"

namespace whittle::rules {

/// The name of the target that a file's rules were written for.
std::string target_of(const std::filesystem::path& file);

/// Throws `InputError` for a malformed file. Nothing is proved.
RuleSet read_rule_set(const std::filesystem::path& file, const isa::Target& target);

/// The text of a file.
std::string as_text(const RuleSet& rule_set);

/// The rules that come with the program. Throws `InputError` if the target has none. Of those that it borrows from
/// another target, it gets the ones whose seals show that their proofs hold for it too.
RuleSet read_installed(const isa::Target& target);
bool has_installed_file(const isa::Target& target);

}  // namespace whittle::rules

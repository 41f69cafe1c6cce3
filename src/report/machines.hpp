#pragma once

#include <string>

#include "isa/catalog.hpp"

/// The text of `isa list` and `isa show`.
namespace whittle::report {

std::string catalog_text(const isa::Catalog& catalog);
/// A target's registers, timings and instructions; or only the instructions that are named, each form by itself.
std::string target_text(const isa::Target& target, const std::vector<std::string>& mnemonics);

}  // namespace whittle::report

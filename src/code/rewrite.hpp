#pragma once

#include <span>
#include <string>

#include "code/module.hpp"

namespace whittle::code {

/// The module's text with `changed` in place of its functions of the same names. Only the statements that they
/// replaced, and the labels, literals and frame notes that went with those, are touched.
std::string rewrite(const Module& module, std::span<const Function> changed);

}  // namespace whittle::code

#pragma once

#include "misses/checker.hpp"

namespace whittle::misses {

/// A test for the compiler's own suite, with its file's name: for DejaGnu, or for Clang's back end with lit. It fails
/// for as long as the compiler makes the instructions that whittle replaces.
std::pair<std::string, std::string> suite_test(const Checker& checker, const Test& test);

}  // namespace whittle::misses

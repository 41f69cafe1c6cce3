#pragma once

#include <span>
#include <string>
#include <vector>

#include "asm/read/module.hpp"

namespace whittle::opt {

/// The shell patterns in the values of `--skip`, each of which may be a list with commas.
std::vector<std::string> skip_patterns(std::span<const std::string> lists);

/// What the patterns of `--skip` match in a file.
struct Skipped {
  std::set<std::string> functions;
  std::set<std::string> patterns;  ///< Those that match some function.
};

/// A function goes by its symbol, by its aliases, and by the name in the source that each of those comes from: `f` for
/// the clone `f.constprop.0`, and `hal::wait(int)`, `hal::wait` or `wait` for `_ZN3hal4waitEi`.
Skipped find_skipped(const assembly::Module& module, std::span<const std::string> lists);

}  // namespace whittle::opt

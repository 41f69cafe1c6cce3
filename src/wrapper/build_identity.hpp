#pragma once

#include <string>

namespace whittle::wrapper {

/// A text that is the same for all jobs of one run of a build, and for no other. It names the outermost make or ninja
/// above this process, or else whatever has started the compiler.
std::string build_identity();

}  // namespace whittle::wrapper

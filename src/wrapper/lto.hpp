#pragma once

#include <vector>

#include "wrapper/invocation.hpp"

namespace whittle::wrapper {

/// If the file to assemble is the output of link-time optimization: the options with which its objects were compiled,
/// each set once. GCC compiles each function with the options of its own object, and the link's command line does not
/// show them. For example, objects that were compiled without -O stay unoptimized in a link with -O2.
std::vector<Command> lto_object_options(const Invocation& invocation);

}  // namespace whittle::wrapper

#pragma once

#include "wrapper/invocation.hpp"

namespace whittle::wrapper {

/// The options for whittle: what the compiler's options imply, then those of the user's file, then those of the
/// environment. Of two that conflict, the later counts.
Command options_for(const Invocation& invocation);

}  // namespace whittle::wrapper

#pragma once

#include "opt/context.hpp"

namespace whittle::opt {

inline constexpr std::string_view kAlignLoops = "align-loops";

/// Whether the goal and the core call for `align_loops`.
bool pads_loops(const FunctionContext& context);

/// Has the first instruction of each loop start a word, if it might otherwise lie in two, which would cost a cycle in
/// every turn. It is the last step on any new code. Throws `Unsupported` if the function's control flow is not
/// understood.
void align_loops(const FunctionContext& context, ir::Function& function);

}  // namespace whittle::opt

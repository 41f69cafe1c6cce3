#pragma once

#include <string_view>

namespace whittle {

/// How `whittle wrapped` starts to say that the machine of a build is no target, which the wrapper passes on only once.
inline constexpr std::string_view kNoTarget = "no target is for ";

}  // namespace whittle

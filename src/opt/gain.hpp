#pragma once

#include "ir/function.hpp"

namespace whittle::opt {

/// One change that made a function better. Reports on compilers tell from these what the compiler missed.
struct Gain {
  std::string_view pass;
  double cycles = 0;  ///< What it saves.
  int64_t bytes = 0;
  int64_t length = 0;
  /// The code of the blocks that it changes, before and after.
  std::vector<ir::Instruction> before{};
  std::vector<ir::Instruction> after{};
};

}  // namespace whittle::opt

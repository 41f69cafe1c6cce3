#pragma once

#include "ir/function.hpp"

namespace whittle::ir {

/// A literal or a table among a function's code.
struct DataRun {
  std::string label;
  size_t statement = 0;  ///< Instructions of earlier statements came before it, and all others after it.
  unsigned bytes = 0;
  Bits alignment = 1;
};

/// The tables, and the literals that the function names, in the order of their statements.
std::vector<DataRun> data_among_code(const Function& function);

}  // namespace whittle::ir

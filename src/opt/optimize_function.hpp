#pragma once

#include "opt/best_versions.hpp"

namespace whittle::opt {

/// One function to improve.
struct FunctionTask {
  const ir::Function& function;
  const analysis::Contract& contract;
  BestVersions::WriteCheck check_writable;
  Deadline deadline;
};

/// Runs the passes and the search on a function, or takes their result from `Settings::cache`. Fills in `result`, and
/// adds to `statistics`. Throws `Unsupported` if the function is beyond whittle.
void optimize_function(const OptimizerContext& context, const FunctionTask& task, FunctionResult& result,
                       Statistics& statistics);

}  // namespace whittle::opt

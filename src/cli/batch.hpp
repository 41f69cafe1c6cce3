#pragma once

#include "cli/arguments.hpp"
#include "cli/commands.hpp"

/// The commands that work on stores.
namespace whittle::cli {

ExitStatus run_batch(const Arguments& arguments, const Console& console);
ExitStatus merge_stores(const Arguments& arguments, const Console& console);
ExitStatus write_report(const Arguments& arguments, const Console& console);
/// One unit of a batch job, in a process that `run_batch` has started.
ExitStatus work_for_batch(const Arguments& arguments);

/// Gives `kDone` if a C file shows a miss, for C-Vise.
ExitStatus check_candidate(const Arguments& arguments);

}  // namespace whittle::cli

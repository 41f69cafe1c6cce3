#pragma once

#include <filesystem>
#include <functional>

#include "batch/unit.hpp"

namespace whittle::batch {

/// Does a unit's work in this process, whose current folder must be the unit's. `tell` receives the partial result
/// before each phase that might hang: first with the stamp, then also with the names of the functions.
store::Result work_on(const Unit& unit, const std::string& recipe, const std::filesystem::path& job_folder,
                      const std::function<void(const store::Result&)>& tell);

/// What whittle makes of one file.
struct Examined {
  store::Result result;  ///< Without a stamp, sources or measurements.
  std::string old_assembly;
  std::string new_assembly;
};
/// Compiles and optimizes a unit's input, whose paths must be absolute. Throws `InputError` if it cannot.
Examined examine(const Unit& unit);

/// The main routine of a worker process, which starts in the job's folder. It runs the unit that is serialized in
/// `scratch`, and prints a line for each partial result and the final one. If its standard input closes first, it ends
/// its process group.
void serve(const std::filesystem::path& scratch, const std::string& recipe);

inline constexpr std::string_view kUnitFile = "unit";
inline constexpr std::string_view kMemberFile = "member.o";

}  // namespace whittle::batch

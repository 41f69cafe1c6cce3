#pragma once

#include <filesystem>
#include <functional>

#include "batch/unit.hpp"

namespace whittle::batch {

/// Does a unit's work in this process, whose current folder must be the unit's. `tell` sees what is known before each
/// part that may never end: first the stamp, and then also the names of the functions.
store::Result work_on(const Unit& unit, const std::string& recipe, const std::filesystem::path& job_folder,
                      const std::function<void(const store::Result&)>& tell);

/// The life of a worker process, which starts in the job's folder. It does the unit that lies packed in `scratch`, and
/// prints a line for each state of its result. If its standard input ends first, so does its process group.
void serve(const std::filesystem::path& scratch, const std::string& recipe);

inline constexpr std::string_view kUnitFile = "unit";
inline constexpr std::string_view kMemberFile = "member.o";

}  // namespace whittle::batch

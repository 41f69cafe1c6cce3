#pragma once

#include <toml++/toml.h>

#include "batch/job.hpp"

namespace whittle::batch {

/// Reads a `benchmark` table, which may be null. Its file lies in `home`, as seen from the job's folder.
Benchmarks read_benchmarks(const toml::node* table, const std::filesystem::path& job_folder,
                           const std::filesystem::path& home, Mistakes& mistakes);

/// Those of the file NAME.bench.toml beside an input, if there is one.
Benchmarks benchmarks_beside(const std::filesystem::path& job_folder, const std::filesystem::path& input,
                             Mistakes& mistakes);

}  // namespace whittle::batch

#pragma once

#include "batch/keys.hpp"

namespace whittle::batch {

/// What tells one build of a program from another.
struct Identity {
  std::string version;  ///< For people.
  std::string digest;
};

/// The program that does the work of each unit.
std::filesystem::path worker_program();
Identity whittle_identity();

/// These ask a compiler, which runs in `folder`, about itself. It may be given with flags.
std::string compiler_version(const Command& compiler, const std::filesystem::path& folder);
Identity compiler_identity(const Command& compiler, const std::filesystem::path& folder, Keys& keys);

/// A digest of the programs and files that a command names, such as a back end or a file of options.
std::string digest_of_named_files(const Command& command, const std::filesystem::path& folder, Keys& keys);

}  // namespace whittle::batch

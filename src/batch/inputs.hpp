#pragma once

#include <memory>

#include "batch/job.hpp"
#include "elf/file.hpp"

namespace whittle::batch {

/// A file, a member of an archive, or an entry of a compile_commands.json.
struct Input {
  std::string name;  ///< For reports.
  Location where;    ///< Of the pattern that found it.
  Unit::Kind kind = Unit::Kind::Compiled;
  std::string folder = ".";
  std::string path;
  Command compiler{};  ///< The one that its build runs...
  Command flags{};     ///< ...and those of its flags that bear on the code.
  std::shared_ptr<const elf::File> elf{};
  std::string_view member{};  ///< Its bytes, within `elf`.
};

/// In the order of the patterns, and for each by name.
std::vector<Input> find_inputs(const std::filesystem::path& job_folder, const Group& group, Mistakes& mistakes);

/// The flags without those that choose a machine.
Command portable(const Command& flags);

}  // namespace whittle::batch

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace whittle::elf {

/// The attributes that a build attributes section gives for its whole file, each as "TAG=VALUE". What is malformed is
/// left out.
std::vector<std::string> read_attributes(std::string_view section, bool big_endian);

/// The lines of the form "NAME=VALUE" in a section of notes.
std::vector<std::string> read_notes(std::string_view section);

}  // namespace whittle::elf

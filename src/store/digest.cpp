#include "store/digest.hpp"

#include <xxhash.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>

#include "support/error.hpp"

namespace whittle::store {
namespace {

std::string hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

Digest& Digest::add(std::string_view part) {
  hex_ = hash_of(hex_ + hash_of(part));
  return *this;
}

Digest& Digest::add_all(std::span<const std::string> parts) {
  add(std::to_string(parts.size()));
  for (const std::string& part : parts) add(part);
  return *this;
}

Digest& Digest::add_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string block(size_t{1} << 16, '\0');
  Digest contents;
  while (file) {
    file.read(block.data(), std::ssize(block));
    contents.add({block.data(), static_cast<size_t>(file.gcount())});
  }
  if (!file.eof()) fail("{}: cannot read: {}", path.string(), std::strerror(errno));
  return add(contents.hex());
}

Digest& Digest::add_program(const std::filesystem::path& path) {
  std::error_code missing;
  return add(fmt::format("{} {} {}", path.string(), std::filesystem::file_size(path, missing),
                         std::filesystem::last_write_time(path, missing).time_since_epoch().count()));
}

Digest& Digest::add_folder(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  for (const std::filesystem::path& file : files) add(file.lexically_relative(folder).string()).add_file(file);
  return add(std::to_string(files.size()));
}

}  // namespace whittle::store

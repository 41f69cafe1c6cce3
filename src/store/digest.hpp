#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace whittle::store {

/// A key for all that a result depends on. Where one part ends and the next starts counts too.
class Digest {
 public:
  Digest& add(std::string_view part);
  Digest& add_all(std::span<const std::string> parts);
  /// The contents of a file of any size.
  Digest& add_file(const std::filesystem::path& path);
  /// The path, size and time of a file that is too large to read each time. It may be missing.
  Digest& add_program(const std::filesystem::path& path);
  /// The names and contents of the files in a folder and below it.
  Digest& add_folder(const std::filesystem::path& folder);

  /// 128 bits, in hexadecimal.
  const std::string& hex() const { return hex_; }

 private:
  std::string hex_ = std::string(32, '0');
};

}  // namespace whittle::store

#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace whittle {

/// The contents of a file of at most 64 MiB.
std::string read_bytes(const std::filesystem::path& path);
/// Likewise, for one that holds no NUL byte.
std::string read_text(const std::filesystem::path& path);

/// Whether a regular file is there. Use it to search for a file: a result depends on the places where none was found
/// too.
bool probe_file(const std::filesystem::path& path);
/// The entries of a folder, sorted.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

/// While one of these lives, it notes each path that its thread gives to the functions above.
class ReadLog {
 public:
  ReadLog();
  ~ReadLog();
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;

  std::vector<std::filesystem::path> files;  ///< Each once, in the order of reading.

 private:
  std::vector<std::filesystem::path>* outer_;
};

/// The files that a shell pattern matches, sorted, and spelled from `folder` as the pattern is. `**` stands for any
/// depth of folders.
std::vector<std::filesystem::path> matching_files(const std::filesystem::path& folder, const std::string& pattern);

/// Fails now if `write_atomically(path, ...)` is bound to fail later.
void check_writable(const std::filesystem::path& path);

/// Replaces the file whole or not at all.
void write_atomically(const std::filesystem::path& path, std::string_view contents);

/// The folder of the running program. The built-in specs and the solver worker lie in it.
std::filesystem::path program_folder();

/// A fresh folder that is removed, with its contents, when this goes.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  /// Creates a file in the folder and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace whittle

#include "support/files.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <set>

#include "support/error.hpp"
#include "support/text.hpp"

namespace whittle {
namespace fs = std::filesystem;
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail_on(const fs::path& path, std::string_view action, int error) {
  fail("{}: cannot {}: {}", path.string(), action, std::strerror(error));
}

/// Devices and pipes, such as /dev/stdout, can only be written in place.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

thread_local std::vector<fs::path>* files_read = nullptr;

void log_read(const fs::path& path) {
  if (files_read != nullptr && !contains(*files_read, path)) files_read->push_back(path);
}

/// Adds the files below `folder / start` that the parts of a pattern, from `part` to `end`, match.
void add_matches(const fs::path& folder, const fs::path& start, fs::path::iterator part, const fs::path::iterator& end,
                 std::set<fs::path>& found) {
  std::error_code ignored;
  if (part == end) {
    if (fs::is_regular_file(folder / start, ignored)) found.insert(start);
    return;
  }
  const auto rest = std::next(part);
  const bool is_deep = *part == "**";
  if (!is_deep && fs::exists(folder / start / *part, ignored)) {
    add_matches(folder, start / *part, rest, end, found);
    return;
  }
  if (is_deep) add_matches(folder, start, rest, end, found);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / start, ignored)) {
    const fs::path name = entry.path().filename();
    if (fnmatch(part->c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
    const bool descends = is_deep && entry.is_directory(ignored) && !entry.is_symlink(ignored);
    if (descends || !is_deep || rest == end) add_matches(folder, start / name, descends ? part : rest, end, found);
  }
}

}  // namespace

ReadLog::ReadLog() : outer_(std::exchange(files_read, &files)) {}
ReadLog::~ReadLog() {
  files_read = outer_;
  for (const fs::path& file : files) log_read(file);
}

std::vector<fs::path> matching_files(const fs::path& folder, const std::string& pattern) {
  const fs::path parts = pattern;
  std::set<fs::path> found;
  add_matches(folder, {}, parts.begin(), parts.end(), found);
  return {found.begin(), found.end()};
}

bool probe_file(const fs::path& path) {
  log_read(path);
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  log_read(folder);
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(folder, error), {});
  if (error) fail_on(folder, "read", error.value());
  std::ranges::sort(entries);
  return entries;
}

std::string read_bytes(const fs::path& path) {
  constexpr size_t kLimit = size_t{64} << 20;
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) fail_on(path, "read", errno);
  log_read(path);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  std::error_code unknown;
  if (const uintmax_t size = fs::file_size(path, unknown); !unknown) text.reserve(std::min<uintmax_t>(size, kLimit));
  while (std::feof(file.get()) == 0) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
    if (std::ferror(file.get()) != 0) fail_on(path, "read", errno);
    if (text.size() > kLimit) fail("{}: larger than the limit of 64 MiB", path.string());
  }
  return text;
}

std::string read_text(const fs::path& path) {
  std::string text = read_bytes(path);
  if (text.find('\0') != std::string::npos) fail("{}: not UTF-8 text: it holds NUL bytes", path.string());
  return text;
}

void check_writable(const fs::path& path) {
  if (is_stream(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail_on(path, "write", EISDIR);
  if (access(fs::absolute(path).parent_path().c_str(), W_OK) != 0) fail_on(path, "write", errno);
}

void write_atomically(const fs::path& path, std::string_view contents) {
  const auto put = [&](const File& file) {
    return file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
           std::fflush(file.get()) == 0;
  };
  if (is_stream(path)) {
    if (!put(File(std::fopen(path.c_str(), "ab")))) fail_on(path, "write", errno);
    return;
  }
  const fs::path real = fs::weakly_canonical(path);
  const fs::path draft = fmt::format("{}.{}.tmp", real.string(), gettid());
  const File file(std::fopen(draft.c_str(), "wb"));
  std::error_code ignored;
  if (fs::exists(real)) fs::permissions(draft, fs::status(real).permissions(), ignored);
  if (!put(file) || fsync(fileno(file.get())) != 0 || std::rename(draft.c_str(), real.c_str()) != 0) {
    const int error = errno;
    fs::remove(draft, ignored);
    fail_on(path, "write", error);
  }
}

fs::path program_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

ScratchFolder::ScratchFolder() {
  std::string pattern = fs::temp_directory_path() / "whittle-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail_on(pattern, "create", errno);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(std::string_view name, std::string_view contents) const {
  write_atomically(path_ / name, contents);
  return path_ / name;
}

}  // namespace whittle

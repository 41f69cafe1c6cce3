#include "support/output_folder.hpp"

#include <xxhash.h>

#include <ranges>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle {
namespace fs = std::filesystem;
namespace {

std::string digest_of(std::string_view contents) {
  return fmt::format("{:016x}", XXH3_64bits(contents.data(), contents.size()));
}

}  // namespace

OutputFolder::OutputFolder(fs::path path, std::string_view kind)
    : path_(std::move(path)), list_(path_ / fmt::format(".whittle-{}", kind)) {
  if (exists(path_) && !is_directory(path_)) fail("{}: this is not a folder", path_.string());
  if (!exists(list_)) return;
  for (const std::string& line : split(read_text(list_), "\r\n")) {
    const size_t space = line.find(' ');
    const fs::path file = line.substr(space + 1);
    if (file.is_absolute() || contains(file, ".."))
      fail("{}: '{}' lies outside the folder", list_.string(), file.string());
    digests_[file] = line.substr(0, space);
  }
}

std::vector<std::string> OutputFolder::listed() const {
  const auto names = std::views::keys(digests_);
  return {names.begin(), names.end()};
}

bool OutputFolder::is_edited(const std::string& name) const {
  return digests_.contains(name) && exists(path_ / name) && digest_of(read_bytes(path_ / name)) != digests_.at(name);
}

void OutputFolder::write(const std::string& name, std::string_view contents) {
  const fs::path file = path_ / name;
  written_.insert(name);
  if (is_edited(name)) {
    // The old digest stays, so that the file still counts as edited.
    if (read_bytes(file) == contents) return;
    fs::path copy = file;
    while (exists(copy)) copy += ".orig";
    fs::copy_file(file, copy);
  }
  create_directories(file.parent_path());
  // The list comes first, so that it is complete wherever a run is killed.
  digests_[name] = digest_of(contents);
  save_list();
  write_atomically(file, contents);
}

void OutputFolder::remove_stale() {
  for (const std::string& name : listed()) {
    if (written_.contains(name) || is_edited(name)) continue;
    digests_.erase(name);
    std::error_code is_not_empty;
    for (fs::path part = name; !part.empty() && !is_not_empty; part = part.parent_path())
      fs::remove(path_ / part, is_not_empty);
  }
  create_directories(path_);
  save_list();
}

void OutputFolder::save_list() const {
  std::string text;
  for (const auto& [name, digest] : digests_) text += fmt::format("{} {}\n", digest, name);
  write_atomically(list_, text);
}

}  // namespace whittle

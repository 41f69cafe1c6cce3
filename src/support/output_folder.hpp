#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace whittle {

/// A folder that a command fills, and may have filled before. A hidden file in it lists what was written, with a digest
/// of each file, so that a later run can remove what is stale and lose none of the user's own files or edits.
class OutputFolder {
 public:
  /// `kind` names the list, so that commands of several kinds can share a folder.
  OutputFolder(std::filesystem::path path, std::string_view kind);

  /// The files that this or an earlier run wrote, by their paths within the folder.
  std::vector<std::string> listed() const;
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  /// If the file has been edited since it was written, that version stays as NAME.orig.
  void write(const std::string& name, std::string_view contents);
  /// Removes the unedited files that only earlier runs wrote, and the folders that this leaves empty.
  void remove_stale();

 private:
  bool is_edited(const std::string& name) const;
  void save_list() const;

  std::filesystem::path path_;
  std::filesystem::path list_;
  std::map<std::string, std::string> digests_;  ///< By name.
  std::set<std::string> written_;               ///< By this run.
};

}  // namespace whittle

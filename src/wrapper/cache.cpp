#include "wrapper/cache.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "store/digest.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "wrapper/environment.hpp"

namespace whittle::wrapper {
namespace {

/// A digest of the present state of what went into an entry.
std::string seal_of(const Cache::Entry& entry) {
  store::Digest digest;
  digest.add_all(entry.files).add_all(entry.programs);
  std::error_code missing;
  for (const std::string& file : entry.files) {
    if (std::filesystem::is_regular_file(file, missing)) digest.add_file(file);
    if (std::filesystem::is_directory(file, missing)) {
      for (const std::filesystem::path& member : list_folder(file)) digest.add(member.string());
    }
    digest.add(file);
  }
  for (const std::string& name : entry.programs)
    digest.add_program(contains(name, '/') ? name : find_program(name).value_or(""));
  return digest.hex();
}

}  // namespace

std::filesystem::path cache_folder() {
  for (const auto& [name, below] :
       {std::pair("WHITTLE_CACHE", ""), std::pair("XDG_CACHE_HOME", "whittle"), std::pair("HOME", ".cache/whittle")}) {
    if (const std::filesystem::path folder = variable(name); !folder.empty()) return folder / below;
  }
  fail("neither WHITTLE_CACHE nor HOME is set");
}

std::optional<Cache::Entry> Cache::find(const std::string& key) const {
  constexpr int kParts = 5;
  const std::vector<std::string> parts =
      absl::StrSplit(file_.find(key).value_or(""), absl::MaxSplits('\0', kParts - 1));
  if (parts.size() != kParts) return std::nullopt;
  Entry entry{
      .assembly = parts[4], .assembler = parts[1], .files = split(parts[2], "\n"), .programs = split(parts[3], "\n")};
  return parts[0] == seal_of(entry) ? std::optional(std::move(entry)) : std::nullopt;
}

void Cache::keep(const std::string& key, const Entry& entry) const {
  const std::array parts{seal_of(entry), entry.assembler, absl::StrJoin(entry.files, "\n"),
                         absl::StrJoin(entry.programs, "\n"), entry.assembly};
  file_.keep({{key, absl::StrJoin(parts, std::string(1, '\0'))}});
}

}  // namespace whittle::wrapper

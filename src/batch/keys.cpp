#include "batch/keys.hpp"

#include <set>

#include "store/digest.hpp"
#include "support/error.hpp"

namespace whittle::batch {
namespace fs = std::filesystem;
namespace {

std::set<fs::path> header_folders(const Unit& unit) {
  std::set<fs::path> folders{fs::path(unit.path).parent_path()};
  for (const Command& words : {unit.compiler, unit.flags}) {
    for (size_t i = 0; i < words.size(); ++i) {
      for (const std::string_view option : {"-I", "-iquote", "-isystem"}) {
        if (words[i] == option && i + 1 < words.size()) folders.insert(words[i + 1]);
        if (words[i] != option && words[i].starts_with(option)) folders.insert(words[i].substr(option.size()));
      }
    }
  }
  return folders;
}

}  // namespace

const std::string& Keys::of_file(const fs::path& path) {
  const auto [known, is_new] = digests_.try_emplace(job_folder_ / path);
  if (std::error_code ignored; is_new && fs::is_regular_file(known->first, ignored)) {
    try {
      known->second = store::Digest().add_file(known->first).hex();
    } catch (const InputError&) {
      known->second.clear();  // The unit that needs it will say so.
    }
  }
  return known->second;
}

std::string Keys::of_result(const Unit& unit, const store::Stamp& stamp) {
  constexpr int kDeepestName = 3;
  const std::set<fs::path> folders = header_folders(unit);
  store::Digest digest;
  digest.add(stamp.recipe);
  for (const fs::path file : stamp.files) {
    digest.add(file.string()).add(of_file(unit.folder / file));
    // We do not know how much of the path the #include spelled, so try each suffix.
    fs::path name = file.filename();
    fs::path rest = file.parent_path();
    for (int depth = 0; depth < kDeepestName; ++depth) {
      for (const fs::path& folder : folders) {
        if (const std::string& rival = of_file(unit.folder / folder / name); !rival.empty()) digest.add(rival);
      }
      if (!rest.has_filename()) break;
      name = rest.filename() / name;
      rest = rest.parent_path();
    }
  }
  return digest.hex();
}

std::string key_of_failure(const std::string& key, double timeout) {
  return store::Digest().add(key).add(fmt::format("failed within {}", timeout)).hex();
}

}  // namespace whittle::batch

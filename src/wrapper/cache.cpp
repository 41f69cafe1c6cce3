#include "wrapper/cache.hpp"

#include <absl/strings/str_join.h>

#include "store/digest.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "wrapper/environment.hpp"

namespace whittle::wrapper {
namespace {

constexpr store::Format kCacheFormat{.name = "cache", .id = 0x57484341, .version = 1, .schema = R"(
  CREATE TABLE results (key TEXT UNIQUE, seal TEXT, assembler TEXT, files TEXT, programs TEXT, assembly TEXT))"};

std::filesystem::path file_in(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("{}: cannot create: {}", folder.string(), error.message());
  // With a file for each format, two releases can share the folder.
  return folder / fmt::format("builds-{}.sqlite", kCacheFormat.version);
}

/// A digest of an entry and of the present state of what went into it. Damage to the entry changes it too.
std::string seal_of(const Cache::Entry& entry) {
  store::Digest digest;
  digest.add(entry.assembly).add(entry.assembler).add_all(entry.files).add_all(entry.programs);
  std::error_code missing;
  for (const std::string& file : entry.files) {
    if (std::filesystem::is_regular_file(file, missing)) digest.add_file(file);
    if (std::filesystem::is_directory(file, missing)) {
      for (const std::filesystem::path& member : list_folder(file)) digest.add(member.string());
    }
    digest.add(file);
  }
  for (const std::string& name : entry.programs) {
    const std::string program = contains(name, '/') ? name : find_program(name).value_or("");
    digest.add(fmt::format("{} {} {}", program, std::filesystem::file_size(program, missing),
                           std::filesystem::last_write_time(program, missing).time_since_epoch().count()));
  }
  return digest.hex();
}

}  // namespace

Cache Cache::open() {
  constexpr int64_t kMostBytes = int64_t{512} << 20;
  for (const auto& [name, below] :
       {std::pair("WHITTLE_CACHE", ""), std::pair("XDG_CACHE_HOME", "whittle"), std::pair("HOME", ".cache/whittle")}) {
    if (const std::filesystem::path folder = variable(name); !folder.empty()) return {folder / below, kMostBytes};
  }
  fail("neither WHITTLE_CACHE nor HOME is set");
}

Cache::Cache(const std::filesystem::path& folder, int64_t most_bytes)
    : database_(file_in(folder), kCacheFormat, store::Database::Open::OrCreate), most_bytes_(most_bytes) {}

std::optional<Cache::Entry> Cache::find(const std::string& key) const {
  Entry entry;
  std::string seal;
  database_.run("SELECT seal, assembly, assembler, files, programs FROM results WHERE key = ?", {key},
                [&](const store::Row& row) {
                  seal = row.text(0);
                  entry = {.assembly = row.text(1),
                           .assembler = row.text(2),
                           .files = split(row.text(3), "\n"),
                           .programs = split(row.text(4), "\n")};
                });
  return seal == seal_of(entry) ? std::optional(std::move(entry)) : std::nullopt;
}

void Cache::keep(const std::string& key, const Entry& entry) const {
  const auto is_overfull = [&] {
    bool is_over = false;
    database_.run(
        "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
        "pragma_page_size WHERE EXISTS (SELECT 1 FROM results)",
        {}, [&](const store::Row& row) { is_over = row.integer(0) > most_bytes_; });
    return is_over;
  };
  database_.write([&] {
    database_.run("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?)",
                  {key, seal_of(entry), entry.assembler, absl::StrJoin(entry.files, "\n"),
                   absl::StrJoin(entry.programs, "\n"), entry.assembly});
    while (is_overfull()) database_.run("DELETE FROM results WHERE rowid = (SELECT min(rowid) FROM results)");
  });
}

}  // namespace whittle::wrapper

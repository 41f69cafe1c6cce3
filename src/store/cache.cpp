#include "store/cache.hpp"

#include "support/error.hpp"

namespace whittle::store {
namespace {

constexpr Format kCacheFormat{.name = "cache", .id = 0x57484341, .version = 2, .schema = R"(
  CREATE TABLE results (key TEXT UNIQUE, checksum TEXT, value TEXT))"};

std::filesystem::path cache_file_in(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("{}: cannot create: {}", folder.string(), error.message());
  // With a file for each format, two releases can share the folder.
  return folder / fmt::format("builds-{}.sqlite", kCacheFormat.version);
}

std::string checksum_of(const std::string& key, const std::string& value) { return Digest().add(key).add(value).hex(); }

}  // namespace

Cache::Cache(const std::filesystem::path& folder, int64_t most_bytes)
    : database_(cache_file_in(folder), kCacheFormat, Database::Open::OrCreate), most_bytes_(most_bytes) {}

std::optional<std::string> Cache::find(const std::string& key) const {
  std::optional<std::string> found;
  database_.run("SELECT checksum, value FROM results WHERE key = ?", {key}, [&](const Row& row) {
    if (std::string value = row.text(1); row.text(0) == checksum_of(key, value)) found = std::move(value);
  });
  return found;
}

void Cache::keep(const std::map<std::string, std::string>& values) const {
  const auto is_overfull = [&] {
    bool is_over = false;
    database_.run(
        "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
        "pragma_page_size WHERE EXISTS (SELECT 1 FROM results)",
        {}, [&](const Row& row) { is_over = row.integer(0) > most_bytes_; });
    return is_over;
  };
  database_.write([&] {
    for (const auto& [key, value] : values)
      database_.run("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", {key, checksum_of(key, value), value});
    while (is_overfull()) database_.run("DELETE FROM results WHERE rowid = (SELECT min(rowid) FROM results)");
  });
}

bool Cache::claim(const std::string& key) const {
  bool is_new = false;
  database_.write([&] {
    is_new = !find(key);
    database_.run("INSERT OR REPLACE INTO results VALUES (?, ?, '')", {key, checksum_of(key, "")});
  });
  return is_new;
}

CachedResults::CachedResults(const std::filesystem::path& folder, Digest scope) : scope_(std::move(scope)) {
  try {
    if (!folder.empty()) file_.emplace(folder);
  } catch (const InputError&) {
    file_.reset();
  }
}

std::optional<std::string> CachedResults::find(const std::string& key) {
  const std::string name = Digest(scope_).add(key).hex();
  const std::scoped_lock lock(mutex_);
  if (const auto own = new_.find(name); own != new_.end()) return own->second;
  try {
    return file_ ? file_->find(name) : std::nullopt;
  } catch (const InputError&) {
    file_.reset();
    return std::nullopt;
  }
}

void CachedResults::keep(const std::string& key, std::string result) {
  const std::string name = Digest(scope_).add(key).hex();
  const std::scoped_lock lock(mutex_);
  new_[name] = std::move(result);
}

void CachedResults::save() try {
  if (file_ && !new_.empty()) file_->keep(new_);
} catch (const InputError&) {
  file_.reset();
}

}  // namespace whittle::store

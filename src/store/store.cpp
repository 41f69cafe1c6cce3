#include "store/store.hpp"

#include <absl/strings/str_join.h>

#include <chrono>
#include <optional>
#include <set>
#include <utility>

#include "store/digest.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace whittle::store {
namespace {

constexpr Format kStoreFormat{.name = "store", .id = 0x57485453, .version = 1, .schema = R"(
CREATE TABLE sources (digest TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE results (
  key TEXT PRIMARY KEY, recipe TEXT NOT NULL, files TEXT NOT NULL, status INTEGER NOT NULL, source TEXT NOT NULL,
  record TEXT NOT NULL);
CREATE INDEX results_by_recipe ON results (recipe);
CREATE TABLE units (
  input TEXT, target TEXT, compiler TEXT, flags TEXT, goal TEXT, job TEXT NOT NULL, key TEXT NOT NULL,
  assigned REAL NOT NULL, PRIMARY KEY (input, target, compiler, flags, goal));
CREATE VIEW functions AS
  SELECT input, target, compiler, flags, goal, value ->> 'name' AS name, value ->> 'status' AS status,
    (SELECT group_concat(line.value ->> 0, char(10)) FROM json_each(f.value, '$.original.lines') line) AS old_listing,
    (SELECT group_concat(line.value ->> 0, char(10)) FROM json_each(f.value, '$.best.lines') line) AS new_listing,
    value AS record
  FROM units JOIN results USING (key), json_each(results.record, '$.functions') f;
)"};

Name name_in(const Row& row) {
  return {
      .input = row.text(0), .target = row.text(1), .compiler = row.text(2), .flags = row.text(3), .goal = row.text(4)};
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

Store::Store(const std::filesystem::path& path, Database::Open open)
    : path_(path), opened_(seconds_since_1970()), database_(path, kStoreFormat, open) {}

std::vector<Store::Known> Store::made_by(const std::string& recipe) const {
  std::vector<Known> known;
  database_.run("SELECT key, files, status FROM results WHERE recipe = ? ORDER BY rowid DESC", {recipe},
                [&](const Row& row) {
                  known.push_back({.stamp = {.recipe = recipe, .files = split(row.text(1), "\n"), .key = row.text(0)},
                                   .status = static_cast<Result::Status>(row.integer(2))});
                });
  return known;
}

/// The row starts with a record and its source. In place of the preprocessed source, the record has its digest.
Result Store::read(const Row& row) const try {
  Result result = decode(row.text(0));
  result.source = row.text(1);
  database_.run("SELECT text FROM sources WHERE digest = ?", {std::exchange(result.preprocessed, "")},
                [&](const Row& found) { result.preprocessed = found.text(0); });
  return result;
} catch (const InputError& error) {
  fail("{}: {}", path_.string(), error.what());
}

Result Store::result(const std::string& key) const {
  std::optional<Result> found;
  database_.run("SELECT record, text FROM results JOIN sources ON source = digest WHERE key = ?", {key},
                [&](const Row& row) { found = read(row); });
  if (!found) fail("{}: the result {} is missing", path_.string(), key);
  return std::move(*found);
}

Contents Store::contents() const {
  Contents contents;
  database_.run("SELECT input, target, compiler, flags, goal, key FROM units ORDER BY 1, 2, 3, 4, 5", {},
                [&](const Row& row) {
                  if (row.text(5).empty()) {
                    contents.pending.push_back(name_in(row));
                  } else {
                    contents.results.emplace_back(result(row.text(5))).name = name_in(row);
                  }
                });
  return contents;
}

void Store::enlist(const std::filesystem::path& job, std::span<const Entry> entries) const {
  // A job and its store may move together.
  const std::string owner =
      std::filesystem::relative(std::filesystem::absolute(job), std::filesystem::absolute(path_).parent_path());
  database_.write([&] {
    std::set<Name> gone;
    database_.run("SELECT input, target, compiler, flags, goal FROM units WHERE job = ?", {owner},
                  [&](const Row& row) { gone.insert(name_in(row)); });
    for (const auto& [name, key] : entries) {
      gone.erase(name);
      database_.run("INSERT INTO units VALUES (?, ?, ?, ?, ?, ?, '', 0) ON CONFLICT DO UPDATE SET job = excluded.job",
                    {name.input, name.target, name.compiler, name.flags, name.goal, owner});
      // Since the caller looked, another process may have given it a result.
      database_.run(
          "UPDATE units SET key = ?, assigned = ? WHERE (input, target, compiler, flags, goal) = (?, ?, ?, ?, ?) AND "
          "(assigned < ? OR key = '')",
          {key, seconds_since_1970(), name.input, name.target, name.compiler, name.flags, name.goal, opened_});
    }
    for (const Name& name : gone) {
      database_.run("DELETE FROM units WHERE (input, target, compiler, flags, goal) = (?, ?, ?, ?, ?)",
                    {name.input, name.target, name.compiler, name.flags, name.goal});
    }
  });
}

void Store::assign(const Name& name, const std::string& key) const {
  database_.run("UPDATE units SET key = ?, assigned = ? WHERE (input, target, compiler, flags, goal) = (?, ?, ?, ?, ?)",
                {key, seconds_since_1970(), name.input, name.target, name.compiler, name.flags, name.goal});
}

void Store::save(const Name& name, const Result& result) const {
  const std::string source = Digest().add(result.source).hex();
  Result bare = result;
  bare.source.clear();
  bare.preprocessed = Digest().add(result.preprocessed).hex();
  const Stamp& stamp = result.stamp;
  database_.write([&] {
    database_.run("INSERT OR IGNORE INTO sources VALUES (?, ?)", {source, result.source});
    database_.run("INSERT OR IGNORE INTO sources VALUES (?, ?)", {bare.preprocessed, result.preprocessed});
    database_.run("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?)",
                  {stamp.key, stamp.recipe, absl::StrJoin(stamp.files, "\n"), static_cast<int64_t>(result.status),
                   source, encode(bare)});
    assign(name, stamp.key);
  });
}

void Store::absorb(std::span<const Store> others) const {
  database_.write([&] {
    for (const Store& other : others) {
      if (!std::filesystem::equivalent(path_, other.path_)) other.database_.read([&] { copy_from(other); });
    }
  });
}

void Store::copy_from(const Store& other) const {
  other.database_.run("SELECT digest, text FROM sources", {}, [&](const Row& row) {
    database_.run("INSERT OR IGNORE INTO sources VALUES (?, ?)", {row.text(0), row.text(1)});
  });
  other.database_.run("SELECT key, recipe, files, status, source, record FROM results", {}, [&](const Row& row) {
    database_.run("INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?, ?, ?)",
                  {row.text(0), row.text(1), row.text(2), row.integer(3), row.text(4), row.text(5)});
  });
  other.database_.run(
      "SELECT input, target, compiler, flags, goal, job, key, assigned FROM units", {}, [&](const Row& row) {
        database_.run(
            "INSERT INTO units VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET key = excluded.key, assigned = excluded.assigned WHERE excluded.key != '' AND "
            "(key = '' OR excluded.assigned > assigned)",
            {row.text(0), row.text(1), row.text(2), row.text(3), row.text(4), row.text(5), row.text(6), row.real(7)});
      });
}

}  // namespace whittle::store

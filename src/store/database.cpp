#include "store/database.hpp"

#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

#include <cstring>

#include "support/error.hpp"

namespace whittle::store {
namespace {

constexpr int kPatienceMilliseconds = 120'000;

int bind_value(sqlite3_stmt* statement, int position, const Database::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return sqlite3_bind_int64(statement, position, *integer);
  if (const auto* real = std::get_if<double>(&value)) return sqlite3_bind_double(statement, position, *real);
  const auto* text = std::get_if<std::string_view>(&value);
  if (text == nullptr) return sqlite3_bind_null(statement, position);
  return sqlite3_bind_text64(statement, position, text->empty() ? "" : text->data(), text->size(), nullptr,
                             SQLITE_UTF8);
}

}  // namespace

std::string Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return bytes == nullptr ? "" : std::string(bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column)));
}

int64_t Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }
double Row::real(int column) const { return sqlite3_column_double(statement_, column); }

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }

// The journal is SQLite's default one: a write-ahead log would not work on a cluster's network file system.
Database::Database(const std::filesystem::path& path, const Format& format, Open open)
    : path_(path), name_(format.name) {
  sqlite3* connection = nullptr;
  // Even a reader may have to roll back what a killed writer began. An absolute path is never taken for a URI.
  const int status =
      sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &connection,
                      SQLITE_OPEN_READWRITE | (open == Open::OrCreate ? SQLITE_OPEN_CREATE : 0), nullptr);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, kPatienceMilliseconds);

  // An empty file is what is left of a process that died while it was making one.
  if (is_blank()) {
    write([&] {
      if (!is_blank()) return;
      const std::string script = fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", format.id,
                                             format.version, format.schema);
      check(sqlite3_exec(connection, script.c_str(), nullptr, nullptr, nullptr));
    });
  }
  if (number("PRAGMA application_id") != format.id) check(SQLITE_NOTADB);
  if (const int64_t version = number("PRAGMA user_version"); version != format.version) {
    fail("{}: this {} has format {}, which needs {} whittle; this one reads format {}", path_, name_, version,
         version > format.version ? "a newer" : "an older", format.version);
  }
}

void Database::run(const char* sql, Values values, const std::function<void(const Row&)>& visit) const {
  sqlite3_stmt* statement = nullptr;
  const absl::Cleanup finalize = [&] { sqlite3_finalize(statement); };
  check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
  for (int position = 0; const Value& value : values) check(bind_value(statement, ++position, value));
  for (int status = sqlite3_step(statement); status != SQLITE_DONE; status = sqlite3_step(statement)) {
    if (status != SQLITE_ROW) check(status);
    if (visit) visit(Row(statement));
  }
}

void Database::transact(const char* begin, const std::function<void()>& work) const {
  run(begin);
  absl::Cleanup roll_back = [&] { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); };
  work();
  run("COMMIT");
  std::move(roll_back).Cancel();
}

int64_t Database::number(const char* sql) const {
  int64_t value = 0;
  run(sql, {}, [&](const Row& row) { value = row.integer(0); });
  return value;
}

bool Database::is_blank() const {
  return number("SELECT count(*) FROM sqlite_master") == 0 && number("PRAGMA application_id") == 0 &&
         number("PRAGMA user_version") == 0;
}

void Database::check(int status) const {
  if (status == SQLITE_OK) return;
  if (status == SQLITE_NOTADB) fail("{}: not a whittle {}", path_, name_);
  const int cause = status == SQLITE_CANTOPEN || status == SQLITE_IOERR ? sqlite3_system_errno(connection_.get()) : 0;
  fail("{}: {}{}{}", path_, sqlite3_errmsg(connection_.get()), cause == 0 ? "" : ": ",
       cause == 0 ? "" : std::strerror(cause));
}

}  // namespace whittle::store

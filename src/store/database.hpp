#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace whittle::store {

/// A kind of file, which SQLite's header records.
struct Format {
  std::string_view name;  ///< For messages: "not a whittle NAME".
  int32_t id = 0;
  int version = 1;
  const char* schema = "";  ///< The statements that make an empty one.
};

/// One row of a query's result.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  /// It may hold any bytes, and is empty for NULL.
  std::string text(int column) const;
  int64_t integer(int column) const;
  double real(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// An SQLite file that several processes may use at once, each waiting its turn. One object serves one thread at a
/// time. Every failure, such as a full disk, throws an `InputError` that names the file.
class Database {
 public:
  enum class Open : uint8_t { Existing, OrCreate };
  using Value = std::variant<std::nullptr_t, int64_t, double, std::string_view>;
  using Values = std::initializer_list<Value>;

  /// A file of another kind, or of another version of the format, is refused and left as it is.
  Database(const std::filesystem::path& path, const Format& format, Open open);

  /// Runs one statement with `values` in place of its question marks, and shows each row of the result to `visit`.
  void run(const char* sql, Values values = {}, const std::function<void(const Row&)>& visit = {}) const;

  /// What `work` writes is kept whole once this returns, and not at all if it throws or the process dies.
  void write(const std::function<void()>& work) const { transact("BEGIN IMMEDIATE", work); }
  /// All that `work` reads is of one moment.
  void read(const std::function<void()>& work) const { transact("BEGIN", work); }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  void transact(const char* begin, const std::function<void()>& work) const;
  int64_t number(const char* sql) const;
  bool is_blank() const;
  void check(int status) const;

  std::string path_;
  std::string name_;
  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace whittle::store

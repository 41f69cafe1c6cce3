#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace whittle::isa {

/// A TOML table laid over the tables that it extends, with errors that name the file and line.
class Settings {
 public:
  /// The top table of a file whose format this version reads.
  static Settings read(const std::filesystem::path& file);

  /// A table that has just one list.
  static Settings of_list(const std::string& key, const std::vector<std::string>& items);

  /// Has each string of this table, and of the tables in it, read with `value` in place of `{name}`.
  void fill_in(const std::string& name, const std::string& value) { fillings_.emplace_back('{' + name + '}', value); }
  /// Makes `base` supply the keys that this lacks.
  void extend(const Settings& base);

  bool has(std::string_view key) const { return find(key) != nullptr; }
  std::vector<std::string> keys() const;
  /// Fails on a key that is not among `valid`.
  void allow(const std::vector<std::string>& valid) const;
  /// Where the key stands, or else where the table starts.
  Location where(std::string_view key = "") const;
  /// Where an item of a list stands.
  Location where(std::string_view key, size_t item) const;

  // A key without a fallback is required.
  std::string text(std::string_view key, const std::optional<std::string>& fallback = std::nullopt) const;
  int number(std::string_view key, int low, int high, std::optional<int> fallback = std::nullopt) const;
  /// A number of 32 bits. The default is zero.
  uint32_t bits(std::string_view key) const;
  /// A string, or a whole number as a string.
  std::string formula(std::string_view key, const std::optional<std::string>& fallback = std::nullopt) const;
  /// The index of the value in `options`. The first is the default.
  size_t one_of(std::string_view key, const std::vector<std::string>& options) const;
  bool flag(std::string_view key) const;
  std::vector<std::string> list(std::string_view key) const;
  Settings table(std::string_view key) const;
  /// Those that each start with `[[key]]`.
  std::vector<Settings> tables(std::string_view key) const;

 private:
  const toml::node* find(std::string_view key) const;
  [[noreturn]] void wrong(std::string_view key, std::string_view expected) const;

  Location where_;
  std::vector<std::shared_ptr<const toml::table>> layers_;
  std::vector<std::pair<std::string, std::string>> fillings_;
};

}  // namespace whittle::isa

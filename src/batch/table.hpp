#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <optional>

#include "batch/mistakes.hpp"

namespace whittle::batch {

Location place_of(const toml::node& node);
/// An empty table, if the file has a mistake in its syntax or a later format.
toml::table read_toml(const std::filesystem::path& file, Mistakes& mistakes);

/// A TOML table that takes missing keys from an `outer` one. An invalid value is recorded in `mistakes` and then
/// treated as absent.
class Table {
 public:
  /// Any key that is not `valid` is a mistake.
  Table(const toml::node& node, const std::vector<std::string>& valid, Mistakes& mistakes,
        const Table* outer = nullptr);

  const toml::node* find(std::string_view key) const;
  /// Where the key stands, or else where the table starts.
  Location where(std::string_view key = "") const;
  void wrong(std::string_view key, std::string_view expected) const;

  std::optional<std::string> text(std::string_view key) const;
  /// One of `options`, of which the first is the default.
  std::string choice(std::string_view key, const std::vector<std::string>& options) const;
  std::optional<int64_t> integer(std::string_view key, int64_t low, int64_t high) const;
  std::optional<double> seconds(std::string_view key) const;
  bool flag(std::string_view key) const;
  /// The members of a list. A lone value counts as a list of one.
  std::vector<const toml::node*> members(std::string_view key) const;
  std::vector<Item> items(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;

 private:
  const toml::node& node_;
  Mistakes& mistakes_;
  const Table* outer_;
};

}  // namespace whittle::batch

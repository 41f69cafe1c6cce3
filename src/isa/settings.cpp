#include "isa/settings.hpp"

#include <absl/strings/str_replace.h>

#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

Location location_of(const toml::source_region& source) {
  return {.file = source.path ? *source.path : "", .line = static_cast<int>(source.begin.line)};
}

}  // namespace

Settings Settings::read(const std::filesystem::path& file) {
  constexpr int kFormat = 1;
  Settings settings;
  settings.where_ = {.file = file.string()};
  try {
    settings.layers_.push_back(std::make_shared<toml::table>(toml::parse(read_text(file), file.string())));
  } catch (const toml::parse_error& error) {
    fail_at(location_of(error.source()), "{}", error.description());
  }
  if (const int format = settings.number("format", 1, 1000); format != kFormat) {
    fail_at(settings.where("format"), "format {} needs a newer whittle; this one reads format {}", format, kFormat);
  }
  return settings;
}

Settings Settings::of_list(const std::string& key, const std::vector<std::string>& items) {
  toml::array list;
  list.insert(list.cend(), items.begin(), items.end());
  Settings settings;
  settings.layers_.push_back(std::make_shared<toml::table>(toml::table{{key, std::move(list)}}));
  return settings;
}

void Settings::extend(const Settings& base) {
  layers_.insert(layers_.end(), base.layers_.begin(), base.layers_.end());
  fillings_.insert(fillings_.end(), base.fillings_.begin(), base.fillings_.end());
}

const toml::node* Settings::find(std::string_view key) const {
  for (const auto& layer : layers_) {
    if (const toml::node* node = layer->get(key)) return node;
  }
  return nullptr;
}

std::vector<std::string> Settings::keys() const {
  std::vector<std::string> result;
  for (const auto& layer : layers_) {
    for (const auto& [key, value] : *layer) {
      if (!contains(result, key.str())) result.emplace_back(key.str());
    }
  }
  return result;
}

void Settings::allow(const std::vector<std::string>& valid) const {
  for (const std::string& key : keys()) {
    if (!contains(valid, key)) fail_at(where(key), "{}", unknown_name("key", key, valid));
  }
}

Location Settings::where(std::string_view key) const {
  const toml::node* node = find(key);
  return node == nullptr ? where_ : location_of(node->source());
}

Location Settings::where(std::string_view key, size_t item) const {
  return location_of(find(key)->as_array()->at(item).source());
}

void Settings::wrong(std::string_view key, std::string_view expected) const {
  fail_at(where(key), "'{}' {} {}", key, has(key) ? "must be" : "is missing; it must be", expected);
}

std::string Settings::text(std::string_view key, const std::optional<std::string>& fallback) const {
  const toml::node* node = find(key);
  const std::optional<std::string> value = node == nullptr ? fallback : node->value_exact<std::string>();
  if (!value) wrong(key, "a string");
  return absl::StrReplaceAll(*value, fillings_);
}

int Settings::number(std::string_view key, int low, int high, std::optional<int> fallback) const {
  const toml::node* node = find(key);
  const std::optional<int64_t> value =
      node == nullptr ? std::optional<int64_t>(fallback) : node->value_exact<int64_t>();
  if (!value || *value < low || *value > high) wrong(key, fmt::format("a whole number from {} to {}", low, high));
  return static_cast<int>(*value);
}

uint32_t Settings::bits(std::string_view key) const {
  const std::optional<int64_t> value = has(key) ? find(key)->value_exact<int64_t>() : 0;
  if (!value || !std::in_range<uint32_t>(*value)) wrong(key, "a whole number from 0 to 0xffffffff");
  return static_cast<uint32_t>(*value);
}

std::string Settings::formula(std::string_view key, const std::optional<std::string>& fallback) const {
  constexpr int kLargest = 10'000;
  return has(key) && !find(key)->is_string() ? std::to_string(number(key, 0, kLargest)) : text(key, fallback);
}

size_t Settings::one_of(std::string_view key, const std::vector<std::string>& options) const {
  const std::string value = text(key, options[0]);
  const auto found = std::ranges::find(options, value);
  if (found == options.end()) fail_at(where(key), "{}", unknown_name(key, value, options));
  return static_cast<size_t>(found - options.begin());
}

bool Settings::flag(std::string_view key) const {
  const toml::node* node = find(key);
  if (node != nullptr && !node->is_boolean()) wrong(key, "true or false");
  return node != nullptr && node->value_or(false);
}

std::vector<std::string> Settings::list(std::string_view key) const {
  std::vector<std::string> result;
  const toml::node* node = find(key);
  if (node == nullptr) return result;
  if (!node->is_array()) wrong(key, "a list of strings");
  for (const toml::node& item : *node->as_array()) {
    if (!item.is_string()) wrong(key, "a list of strings");
    result.push_back(absl::StrReplaceAll(item.as_string()->get(), fillings_));
  }
  return result;
}

Settings Settings::table(std::string_view key) const {
  Settings inner;
  inner.where_ = where(key);
  inner.fillings_ = fillings_;
  for (const auto& layer : layers_) {
    const toml::node* node = layer->get(key);
    if (node == nullptr) continue;
    if (!node->is_table()) wrong(key, "a table");
    inner.layers_.emplace_back(layer, node->as_table());
  }
  return inner;
}

std::vector<Settings> Settings::tables(std::string_view key) const {
  std::vector<Settings> all;
  const toml::node* node = find(key);
  if (node == nullptr) return all;
  if (!node->is_array_of_tables()) wrong(key, fmt::format("tables that each start with [[{}]]", key));
  for (const toml::node& item : *node->as_array()) {
    Settings& inner = all.emplace_back();
    inner.where_ = location_of(item.source());
    inner.layers_.emplace_back(layers_[0], item.as_table());
  }
  return all;
}

}  // namespace whittle::isa

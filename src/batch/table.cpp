#include "batch/table.hpp"

#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::batch {
namespace {

Location start_of(const toml::source_region& source) {
  return {.file = source.path ? *source.path : "", .line = static_cast<int>(source.begin.line)};
}

}  // namespace

Location place_of(const toml::node& node) { return start_of(node.source()); }

toml::table read_toml(const std::filesystem::path& file, Mistakes& mistakes) try {
  constexpr int64_t kFormat = 1;
  toml::table table = toml::parse(read_text(file), file.string());
  const toml::node* const format = table.get("format");
  if (format == nullptr || format->value_exact<int64_t>() == kFormat) return table;
  mistakes.add(place_of(*format), fmt::format("this whittle reads only 'format = {}'", kFormat));
  return {};
} catch (const toml::parse_error& error) {
  mistakes.add(start_of(error.source()), std::string(error.description()));
  return {};
}

Table::Table(const toml::node& node, const std::vector<std::string>& valid, Mistakes& mistakes, const Table* outer)
    : node_(node), mistakes_(mistakes), outer_(outer) {
  if (!node.is_table()) {
    mistakes.add(where(), fmt::format("expected a table with the keys {}", fmt::join(valid, ", ")));
    return;
  }
  for (const auto& [key, value] : *node.as_table()) {
    if (!contains(valid, key.str())) mistakes.add(start_of(key.source()), unknown_name("key", key.str(), valid));
  }
}

const toml::node* Table::find(std::string_view key) const {
  const toml::node* const own = node_.is_table() ? node_.as_table()->get(key) : nullptr;
  return own == nullptr && outer_ != nullptr ? outer_->find(key) : own;
}

Location Table::where(std::string_view key) const { return place_of(find(key) == nullptr ? node_ : *find(key)); }

void Table::wrong(std::string_view key, std::string_view expected) const {
  mistakes_.add(where(key),
                fmt::format("'{}' {} {}", key, find(key) == nullptr ? "is missing; it must be" : "must be", expected));
}

std::optional<std::string> Table::text(std::string_view key) const {
  if (find(key) == nullptr) return std::nullopt;
  if (!find(key)->is_string()) wrong(key, "a string");
  return find(key)->value_exact<std::string>();
}

std::string Table::choice(std::string_view key, const std::vector<std::string>& options) const {
  std::string value = text(key).value_or(options[0]);
  if (contains(options, value)) return value;
  wrong(key, fmt::format("\"{}\"", fmt::join(options, "\" or \"")));
  return options[0];
}

std::optional<int64_t> Table::integer(std::string_view key, int64_t low, int64_t high) const {
  if (find(key) == nullptr) return std::nullopt;
  const std::optional<int64_t> value = find(key)->value_exact<int64_t>();
  if (value && *value >= low && *value <= high) return value;
  wrong(key, fmt::format("a whole number from {} to {}", low, high));
  return std::nullopt;
}

std::optional<double> Table::seconds(std::string_view key) const {
  if (find(key) == nullptr) return std::nullopt;
  const double value = find(key)->is_number() ? find(key)->value_or(0.0) : 0;
  if (value > 0) return value;
  wrong(key, "a number of seconds above zero");
  return std::nullopt;
}

bool Table::flag(std::string_view key) const {
  if (find(key) == nullptr) return false;
  if (!find(key)->is_boolean()) wrong(key, "true or false");
  return find(key)->value_or(false);
}

std::vector<const toml::node*> Table::members(std::string_view key) const {
  const toml::node* const node = find(key);
  if (node == nullptr) return {};
  if (!node->is_array()) return {node};
  std::vector<const toml::node*> members;
  for (const toml::node& member : *node->as_array()) members.push_back(&member);
  return members;
}

std::vector<Item> Table::items(std::string_view key) const {
  std::vector<Item> items;
  for (const toml::node* member : members(key)) {
    if (const auto text = member->value_exact<std::string>(); text && !contains(*text, '\0')) {
      items.push_back({.text = *text, .where = place_of(*member)});
    } else {
      mistakes_.add(place_of(*member), fmt::format("'{}' must be a list of strings", key));
    }
  }
  return items;
}

std::vector<std::string> Table::texts(std::string_view key) const {
  std::vector<std::string> texts;
  for (Item& item : items(key)) texts.push_back(std::move(item.text));
  return texts;
}

}  // namespace whittle::batch

#include "elf/attributes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "support/text.hpp"

namespace whittle::elf {
namespace {

std::string_view take(std::string_view& text, size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view take_string(std::string_view& text) {
  const std::string_view taken = take(text, text.find('\0'));
  take(text, 1);
  return taken;
}

/// Reads an unsigned LEB128 number.
uint64_t take_number(std::string_view& text) {
  uint64_t value = 0;
  for (unsigned shift = 0; !text.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take(text, 1)[0]);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

/// A block starts with a length of four bytes, which counts itself and the `before` bytes before it.
std::string_view take_block(std::string_view& text, size_t before, bool big_endian) {
  std::string field(take(text, 4));
  if (!big_endian) std::ranges::reverse(field);
  size_t length = 0;
  for (const char byte : field) length = length << 8 | static_cast<uint8_t>(byte);
  return take(text, length - 4 - before);
}

}  // namespace

std::vector<std::string> read_attributes(std::string_view section, bool big_endian) {
  // The vendors agree on the name of the processor, on a tag with two values, and on the parity of those after it.
  constexpr uint64_t kProcessor = 5;
  constexpr uint64_t kCompatibility = 32;
  constexpr std::string_view kWholeFile = "\1";
  if (take(section, 1) != "A") return {};
  std::string_view vendor = take_block(section, 0, big_endian);
  take_string(vendor);
  if (take(vendor, 1) != kWholeFile) return {};
  std::vector<std::string> attributes;
  for (std::string_view rest = take_block(vendor, 1, big_endian); !rest.empty();) {
    const uint64_t tag = take_number(rest);
    if (tag == kCompatibility) take_number(rest);
    const bool is_text = tag == kProcessor || tag == kCompatibility || (tag > kCompatibility && tag % 2 == 1);
    attributes.push_back(is_text ? fmt::format("{}={}", tag, take_string(rest))
                                 : fmt::format("{}={}", tag, take_number(rest)));
  }
  return attributes;
}

std::vector<std::string> read_notes(std::string_view section) {
  std::vector<std::string> lines;
  while (!section.empty()) {
    for (const std::string& line : split(take_string(section), "\n")) {
      const size_t name = leading(line, is_word).size();
      if (name > 1 && line[name] == '=') lines.push_back(line);
    }
  }
  return lines;
}

}  // namespace whittle::elf

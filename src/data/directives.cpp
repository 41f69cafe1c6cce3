#include "data/directives.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include <bit>

#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::data {
namespace {

unsigned float_size(const assembly::Statement& statement) {
  if (statement.is_one_of({".float", ".single"})) return 4;
  return statement.is_one_of({".double"}) ? 8 : 0;
}

/// Takes what follows a backslash from `text`. As in GNU as, an escape that is not known stands for its own letter.
char take_escape(std::string_view& text) {
  const bool is_hex = text[0] == 'x' || text[0] == 'X';
  if (!is_hex && !is_digit(text[0])) {
    const char letter = text[0];
    text.remove_prefix(1);
    const size_t known = std::string_view("bfnrtv").find(letter);
    return known == std::string_view::npos ? letter : "\b\f\n\r\t\v"[known];
  }
  const std::string_view digits =
      is_hex ? leading(text.substr(1), absl::ascii_isxdigit) : leading(text.substr(0, 3), is_digit);
  text.remove_prefix(digits.size() + (is_hex ? 1 : 0));
  unsigned value = 0;
  for (const char digit : digits)
    value = (value * (is_hex ? 16 : 8)) + (is_digit(digit) ? digit - '0' : absl::ascii_tolower(digit) - 'a' + 10);
  return static_cast<char>(value);
}

/// The bytes of one string, or of several in a row.
std::string string_in(const assembly::Statement& statement, const std::string& argument) {
  std::string bytes;
  std::string_view rest = argument;
  do {
    if (!rest.starts_with('"')) fail_at(statement.where, "cannot read the string {}", argument);
    rest.remove_prefix(1);
    while (rest.size() > 1 && rest[0] != '"') {
      const char next = rest[0];
      rest.remove_prefix(1);
      bytes += next == '\\' ? take_escape(rest) : next;
    }
    if (!rest.starts_with('"')) fail_at(statement.where, "cannot read the string {}", argument);
    rest = trim(rest.substr(1));
  } while (!rest.empty());
  return bytes;
}

std::string base64_in(const assembly::Statement& statement, const std::string& argument) {
  std::string bytes;
  if (!absl::Base64Unescape(string_in(statement, argument), &bytes))
    fail_at(statement.where, "cannot read {:.80} as Base64", argument);
  return bytes;
}

/// Seven bits to a byte, lowest first.
std::string leb128(Bits value, bool is_signed) {
  std::string bytes;
  for (bool is_last = false; !is_last;) {
    const Bits low = value & 0x7f;
    value = is_signed ? static_cast<Bits>(static_cast<int64_t>(value) >> 7) : value >> 7;
    is_last = value == (is_signed && low >= 0x40 ? ~Bits{0} : 0);
    bytes += static_cast<char>(is_last ? low : low | 0x80);
  }
  return bytes;
}

}  // namespace

std::string bytes_of(Bits value, unsigned size, bool big_endian) {
  std::string bytes;
  for (unsigned i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * (big_endian ? size - 1 - i : i)));
  return bytes;
}

Term DirectiveReader::expression(size_t index, std::string_view text) const {
  std::string_view rest = text;
  const auto number = isa::read_expression(isa_, rest, module_.symbols.resolver(index), true);
  if (number && trim(rest).empty()) return number->value;
  if (!is_lenient_) fail_at(statement(index).where, "cannot read the value '{}'", text);
  return term::constant(0, term::kMaxWidth);
}

Bits DirectiveReader::constant(size_t index, const std::string& text) const {
  const Term value = expression(index, text);
  if (!value.is_const()) fail_at(statement(index).where, "'{}' is not a constant", text);
  return value.value();
}

Bits DirectiveReader::constant(size_t index, size_t position, Bits otherwise) const {
  const std::vector<std::string> arguments = statement(index).arguments();
  return position >= arguments.size() || arguments[position].empty() ? otherwise : constant(index, arguments[position]);
}

/// VALUE:COUNT repeats a value.
Chunk DirectiveReader::number(size_t index, const std::string& text, unsigned size) const {
  const size_t colon = text.ends_with(':') || text.ends_with('\'') ? std::string::npos : text.rfind(':');
  const std::string value = text.substr(0, colon);
  Chunk chunk{.size = size, .count = colon == std::string::npos ? 1 : constant(index, text.substr(colon + 1))};
  float single = 0;
  double twice = 0;
  if (float_size(statement(index)) == 0) {
    chunk.value = expression(index, value);
  } else if (absl::SimpleAtof(value, &single) && absl::SimpleAtod(value, &twice)) {
    chunk.value =
        term::constant(size == sizeof(float) ? std::bit_cast<uint32_t>(single) : std::bit_cast<Bits>(twice), 8 * size);
  } else {
    fail_at(statement(index).where, "cannot read the number '{}'", value);
  }
  return chunk;
}

/// `.fill COUNT, SIZE, VALUE`. The value has at most four bytes, and in either byte order zeros follow them.
Chunk DirectiveReader::repetition(size_t index) const {
  const auto size = static_cast<unsigned>(std::min<Bits>(constant(index, 1, 1), sizeof(Bits)));
  const unsigned shift = isa_.big_endian && size > 4 ? 8 * (size - 4) : 0;
  return {.value = term::constant((constant(index, 2) & term::ones(32)) << shift, term::kMaxWidth),
          .size = size,
          .count = size == 0 ? 0 : constant(index, 0)};
}

/// `.incbin FILE, SKIP, COUNT`
std::string DirectiveReader::included_bytes(size_t index) const {
  const assembly::Statement& directive = statement(index);
  const std::string name = string_in(directive, directive.rest.empty() ? "" : directive.arguments()[0]);
  const std::optional<std::string> path = assembly::find_included(name, directive.where, module_.reading);
  if (!path) fail_at(directive.where, "the file '{}' of '.incbin' is not found; name its folder with -I", name);
  const std::string bytes = read_bytes(*path);
  const Bits skip = constant(index, 1);
  const Bits count = constant(index, 2);
  if (skip > bytes.size() || count > bytes.size() - skip)
    fail_at(directive.where, "'.incbin' asks for more than the {} bytes of '{}'", bytes.size(), name);
  return bytes.substr(skip, count == 0 ? std::string::npos : count);
}

std::optional<std::vector<Chunk>> DirectiveReader::chunks(size_t index) const {
  const assembly::Statement& directive = statement(index);
  const auto each = [&](const auto& read) {
    std::vector<Chunk> all;
    for (const std::string& argument : directive.arguments()) all.push_back(read(argument));
    return all;
  };
  if (const unsigned size = std::max(assembly::datum_size(directive, isa_.dialect), float_size(directive)); size != 0)
    return each([&](const std::string& text) { return number(index, text, size); });
  if (directive.is_one_of({".ascii", ".asciz", ".asciiz", ".string", ".string8"})) {
    const std::string end(directive.name == ".ascii" ? 0 : 1, '\0');
    return each([&](const std::string& text) { return Chunk{.bytes = string_in(directive, text) + end}; });
  }
  if (directive.is_one_of({".base64"}))
    return each([&](const std::string& text) { return Chunk{.bytes = base64_in(directive, text)}; });
  if (directive.is_one_of({".uleb128", ".sleb128"}))
    return each([&](const std::string& text) {
      return Chunk{.bytes = leb128(constant(index, text), directive.name[1] == 's')};
    });
  if (directive.is_one_of({".space", ".skip", ".zero"}))
    return std::vector{
        Chunk{.value = term::constant(constant(index, 1) & 0xff, 8), .size = 1, .count = constant(index, 0)}};
  if (directive.is_one_of({".fill"})) return std::vector{repetition(index)};
  if (directive.is_one_of({".incbin"})) return std::vector{Chunk{.bytes = included_bytes(index)}};
  return std::nullopt;
}

std::optional<Alignment> DirectiveReader::alignment(size_t index) {
  const assembly::Statement& directive = statement(index);
  if (!directive.is_one_of({".align", ".p2align", ".balign"})) return std::nullopt;
  const std::vector<std::string> arguments = directive.arguments();
  const bool counts_bytes = directive.name == ".balign" || (directive.name == ".align" && isa_.dialect.aligns_by_bytes);
  const Bits amount = constant(index, 0);
  if (directive.name == ".align") is_packed_ = amount == 0;
  Alignment wanted{.bytes = counts_bytes ? amount : Bits{1} << std::min<Bits>(amount, 32)};
  if (arguments.empty()) wanted.bytes = isa_.word / 8;
  if (arguments.size() > 1 && !arguments[1].empty()) wanted.fill = constant(index, 1);
  if (const Bits most = constant(index, 2); most != 0) wanted.most = most;
  return wanted;
}

unsigned DirectiveReader::natural_alignment(size_t index) const {
  if (!isa_.dialect.aligns_data || is_packed_) return 0;
  while (index + 1 < module_.lines.size() && module_.symbols.label_at(index)) ++index;
  const assembly::Statement& data = statement(index);
  return data.name.ends_with("byte") ? 0 : std::max(assembly::datum_size(data, isa_.dialect), float_size(data));
}

bool DirectiveReader::emits_nothing(size_t index) const {
  // A `.set` with a comma is an assignment, and any other sets a mode of the assembler.
  static const std::vector<std::string> others{".set",           ".end",
                                               ".sbss",          ".rodata",
                                               ".title",         ".sbttl",
                                               ".psize",         ".eject",
                                               ".line",          ".ln",
                                               ".version",       ".cg_profile",
                                               ".linkonce",      ".attach_to_group",
                                               ".loc_label",     ".vtable_entry",
                                               ".vtable_inherit"};
  const assembly::Statement& directive = statement(index);
  if (directive.is_one_of({".align", ".p2align", ".balign", ".comm", ".lcomm"})) return false;
  return module_.lines[index].is_harmless || directive.is_one_of(others);
}

}  // namespace whittle::data

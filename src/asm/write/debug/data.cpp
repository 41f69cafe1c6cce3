#include "asm/write/debug/data.hpp"

#include <absl/strings/escaping.h>

#include "asm/read/split_functions.hpp"
#include "support/text.hpp"

namespace whittle::assembly::debug {
namespace {

constexpr uint8_t kMoreBit = 0x80;
constexpr unsigned kLebBits = 7;
constexpr uint64_t kLongestFill = 1024;

[[noreturn]] void give_up() { throw Unsupported("the debug information cannot be read"); }

std::optional<uint64_t> plain_number(const std::string& text) {
  char* end = nullptr;
  const uint64_t number = std::strtoull(text.c_str(), &end, 0);
  return !text.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}

}  // namespace

uint64_t Datum::known() const {
  if (!number) give_up();
  return *number;
}

Section::Section(const Module& module, std::string name) : module_(module), name_(std::move(name)) {
  for (size_t index = 0; index < module.lines.size(); ++index) {
    if (module.lines[index].is_debug && module.lines[index].section == name_) add(index);
  }
}

void Section::add(size_t index) {
  const Statement& statement = module_.source.statements[index];
  const std::string& name = statement.name;
  if (const std::optional<std::string> label = module_.symbols.label_at(index)) labels_[*label] = cells_.size();
  if (statement.kind != Statement::Kind::Directive) return;
  unsigned size = datum_size(statement, module_.target.isa->dialect);
  // Assemblers have directives of their own for the offsets of thread-local variables.
  if (size == 0 && name.ends_with("word")) size = module_.target.isa->word / 8;
  const bool is_string = name == ".ascii" || name == ".asciz" || name == ".string";
  for (const std::string& argument : statement.arguments()) {
    const uint64_t fill = name == ".zero" || name == ".space" ? plain_number(argument).value_or(0) : 0;
    std::string bytes;
    if (size != 0) {
      add_number(index, argument, size);
    } else if (name == ".uleb128" || name == ".sleb128") {
      add_leb(index, argument, name == ".sleb128");
    } else if (is_string && argument.size() >= 2 && absl::CUnescape(argument.substr(1, argument.size() - 2), &bytes)) {
      add_bytes(index, name == ".ascii" ? bytes : bytes + '\0');
    } else if (fill > 0 && fill <= kLongestFill && argument == statement.rest) {
      add_bytes(index, std::string(fill, '\0'));
    } else if (!module_.lines[index].is_harmless && !name.ends_with("section")) {
      cells_.push_back({.statement = index, .kind = Cell::Kind::Unreadable});
    }
  }
}

void Section::add_bytes(size_t index, std::string_view bytes) {
  for (const char byte : bytes) cells_.push_back({.statement = index, .byte = static_cast<uint8_t>(byte)});
}

void Section::add_number(size_t index, const std::string& text, unsigned size) {
  const std::optional<uint64_t> number = plain_number(text);
  for (unsigned i = 0; i < size; ++i) {
    const unsigned shift = 8 * (module_.target.isa->big_endian ? size - 1 - i : i);
    cells_.push_back({.statement = index,
                      .kind = number ? Cell::Kind::Known : Cell::Kind::Symbolic,
                      .byte = static_cast<uint8_t>(number.value_or(0) >> shift)});
  }
}

void Section::add_leb(size_t index, const std::string& text, bool is_signed) {
  const std::optional<uint64_t> number = plain_number(text);
  if (!number) {
    cells_.push_back({.statement = index, .kind = Cell::Kind::SymbolicLeb});
    return;
  }
  const bool is_negative = is_signed && static_cast<int64_t>(*number) < 0;
  const unsigned bits = static_cast<unsigned>(std::bit_width(is_negative ? ~*number : *number)) + (is_signed ? 1 : 0);
  for (unsigned shift = 0; shift < std::max(bits, 1U); shift += kLebBits) {
    const auto low = static_cast<uint8_t>((*number >> shift) % kMoreBit);
    cells_.push_back(
        {.statement = index, .byte = static_cast<uint8_t>(shift + kLebBits < bits ? low | kMoreBit : low)});
  }
}

size_t Section::place_of(const Section& holder, const Datum& offset) const {
  if (offset.number == 0) return 0;
  const std::vector<std::string_view> names = names_in(holder.source_of(offset).rest);
  if (offset.number || names.empty() || !has_label(names[0]) || !std::ranges::all_of(names, is_symbol_word)) give_up();
  return names[0] == name_ ? 0 : labels_.find(names[0])->second;
}

void Section::replace(const Datum& datum, std::vector<std::string> lines, Replacements& replacements) const {
  const auto is_between_statements = [&](size_t cell) {
    return cell == 0 || cell == cells_.size() || cells_[cell - 1].statement != cells_[cell].statement;
  };
  if (!is_between_statements(datum.first) || !is_between_statements(datum.last) || source_of(datum).is_expanded)
    give_up();
  for (size_t cell = datum.first; cell < datum.last; ++cell) replacements[cells_[cell].statement].clear();
  replacements[statement_of(datum)] = std::move(lines);
}

void Section::respell(const Datum& datum, std::string_view value, Replacements& replacements) const {
  replace(datum, {source_of(datum).name + '\t' + std::string(value)}, replacements);
}

const Section::Cell& Cursor::next() {
  if (is_at_end() || section_.cells_[place_].kind == Section::Cell::Kind::Unreadable) give_up();
  return section_.cells_[place_++];
}

Datum Cursor::bytes(uint64_t count) {
  const size_t first = place_;
  uint64_t number = 0;
  bool is_known = count <= sizeof(number);
  for (uint64_t i = 0; i < count; ++i) {
    const Section::Cell& cell = next();
    if (cell.kind == Section::Cell::Kind::SymbolicLeb) give_up();
    is_known = is_known && cell.kind == Section::Cell::Kind::Known;
    if (is_known) number |= uint64_t{cell.byte} << 8 * (section_.module_.target.isa->big_endian ? count - 1 - i : i);
  }
  return {.first = first, .last = place_, .number = is_known ? std::optional(number) : std::nullopt};
}

Datum Cursor::leb() {
  const size_t first = place_;
  uint64_t number = 0;
  for (unsigned shift = 0;; shift += kLebBits) {
    const Section::Cell& cell = next();
    if (cell.kind == Section::Cell::Kind::SymbolicLeb && shift == 0) return {.first = first, .last = place_};
    if (cell.kind != Section::Cell::Kind::Known) give_up();
    if (shift < term::kMaxWidth) number |= uint64_t{cell.byte} % kMoreBit << shift;
    if (cell.byte < kMoreBit) return {.first = first, .last = place_, .number = number};
  }
}

Datum Cursor::string() {
  const size_t first = place_;
  while (bytes(1).known() != 0) continue;
  return {.first = first, .last = place_};
}

}  // namespace whittle::assembly::debug

#include "report/disassembly.hpp"

#include <fmt/format.h>

#include <bit>
#include <charconv>

#include "elf/layout.hpp"
#include "elf/spelling.hpp"
#include "ir/entries.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

namespace elf = elf;
using term::Bits;

/// Names in a file may hold any byte, and must not inject line breaks or terminal escapes.
std::string shown_name(std::string name) {
  for (size_t i = 0; i < name.size(); ++i) {
    if (absl::ascii_iscntrl(name[i])) name.replace(i, 1, {'^', static_cast<char>(name[i] ^ '@')});
  }
  return name;
}

/// With at least `width` digits. Most of a listing is such numbers, and this is several times as fast as a format.
void append_hex(std::string& text, Bits value, size_t width = 1, char filler = '0') {
  std::array<char, 2 * sizeof(Bits)> digits{};
  const auto count = static_cast<size_t>(std::to_chars(digits.begin(), digits.end(), value, 16).ptr - digits.begin());
  text.append(width - std::min(width, count), filler).append(digits.data(), count);
}

std::string hex(Bits value, size_t width = 1) {
  std::string text = "0x";
  append_hex(text, value, width);
  return text;
}

class Listing {
 public:
  Listing(const elf::Object& object, const isa::Target& target, elf::Decoder& decoder,
          Disassembler::Spellings& spellings)
      : layout_(object, target), word_(target.isa->word), decoder_(decoder), spellings_(spellings) {}

  std::string text() {
    const elf::Object& object = layout_.object;
    text_ = fmt::format("{}: target {}\n", shown_name(object.name), layout_.target.name);
    for (const elf::Section& section : object.sections) {
      if (section.is_code) write_section(section);
    }
    if (section_ == nullptr) text_ += "\nit has no section of code\n";
    return std::move(text_);
  }

 private:
  auto out() { return std::back_inserter(text_); }

  void write_section(const elf::Section& section) {
    section_ = &section;
    pending_ = section.relocations;
    fmt::format_to(out(), "\nDisassembly of section {}:\n", shown_name(section.name));
    std::span<const elf::Symbol* const> symbols = layout_.symbols_in(section);
    for (const elf::Item& item : layout_.items(section, decoder_)) {
      for (bool is_first = true; !symbols.empty() && layout_.address_of(*symbols[0]) <= item.address;
           symbols = symbols.subspan(1)) {
        if (symbols[0]->kind == elf::Symbol::Kind::Plain && ir::is_local_label(symbols[0]->name)) continue;
        fmt::format_to(out(), "{}{:08x} <{}>:\n", std::exchange(is_first, false) ? "\n" : "", item.address,
                       shown_name(symbols[0]->name));
      }
      if (item.instruction) {
        write_instruction(item.address, item.instruction);
      } else {
        write_data(item);
      }
    }
  }

  void write_instruction(Bits address, const std::shared_ptr<const isa::Instruction>& instruction) {
    const std::vector<unsigned>& units =
        (instruction->short_form == nullptr ? instruction->form : instruction->short_form)->unit_bytes;
    if (const std::optional<size_t> operand = elf::label_operand(*instruction->form)) {
      isa::Instruction placed = *instruction;
      elf::name_operand(placed, *operand, label(address, placed, *operand));
      write_line(address, units, elf::spelling(placed));
    } else {
      std::string& text = spellings_[instruction];
      if (text.empty()) text = elf::spelling(*instruction);
      write_line(address, units, text);
    }
  }

  void write_data(const elf::Item& item) {
    const isa::Dialect& dialect = layout_.target.isa->dialect;
    const Bits widest = item.isa == nullptr ? std::max(word_ / 8, 1U) : sizeof(Bits);
    for (Bits address = item.address; address < item.end();) {
      auto size = static_cast<unsigned>(std::bit_floor(std::min(item.end() - address, widest)));
      while (item.isa == nullptr && address % size != 0) size /= 2;
      const std::string directive = size == 4 && !dialect.words.empty() ? dialect.words[0] : elf::data_directive(size);
      write_line(address, {&size, 1},
                 directive + ' ' + hex(layout_.object.number_at(*section_, address, size), size_t{2} * size));
      address += size;
    }
  }

  /// The bytes are shown as numbers of the sizes of `units`.
  void write_line(Bits address, std::span<const unsigned> units, const std::string& text) {
    constexpr size_t kAddressWidth = 8;
    constexpr size_t kBytesWidth = 10;
    append_hex(text_, address, kAddressWidth, ' ');
    const size_t start = text_.append(":\t").size();
    Bits end = address;
    for (const unsigned size : units) {
      append_hex(text_, layout_.object.number_at(*section_, end, size), size_t{2} * size);
      text_ += ' ';
      end += size;
    }
    text_.resize(std::max(text_.size(), start + kBytesWidth), ' ');
    text_ += '\t';
    const size_t mnemonic = text_.size();
    text_.append(text) += '\n';
    if (const size_t gap = text.find(' '); gap != std::string::npos) text_[mnemonic + gap] = '\t';
    for (; !pending_.empty() && pending_[0].address < end; pending_ = pending_.subspan(1)) {
      const elf::Relocation& relocation = pending_[0];
      append_hex(text_.append("\t\t\t"), relocation.address);
      text_.append(": ").append(layout_.relocations.name_of(relocation)) += '\t';
      text_.append(sum(relocation.symbol == 0 ? "*ABS*" : layout_.object.symbols[relocation.symbol].name,
                       relocation.addend.value_or(0))) += '\n';
    }
  }

  std::string sum(const std::string& name, Bits addend) const {
    const Bits number = addend & term::ones(word_);
    if (number == 0) return shown_name(name);
    return number < term::sign_bit(word_) ? shown_name(name) + '+' + hex(number)
                                          : shown_name(name) + '-' + hex(-number & term::ones(word_));
  }

  std::string named(Bits place, const std::string& name, Bits addend) const {
    return hex(place) + " <" + sum(name, addend) + '>';
  }

  /// Where a label operand points, once it is relocated.
  std::string label(Bits address, const isa::Instruction& instruction, size_t operand) const {
    Bits place = instruction.arguments[operand].value;
    const elf::Section* home = layout_.section_at(place, *section_);
    for (const elf::Relocation& relocation : pending_) {
      if (relocation.address >= address + instruction.bytes()) break;
      if (layout_.relocations.is(relocation, elf::Relocations::Kind::Hint)) continue;
      const auto reference = relocation.address == address
                                 ? layout_.relocations.in_instruction(*section_, relocation, instruction)
                                 : std::nullopt;
      if (!reference) return hex(place);
      const elf::Symbol& symbol = *reference->symbol;
      place = (layout_.address_of(symbol) + reference->addend) & term::ones(word_);
      if (symbol.kind != elf::Symbol::Kind::Section) return named(place, symbol.name, reference->addend);
      home = &layout_.object.sections[symbol.section];
    }
    if (home == nullptr) return hex(place);
    const std::span<const elf::Symbol* const> before = layout_.symbols_before(*home, place);
    return before.empty() ? named(place, home->name, place - home->address)
                          : named(place, before[0]->name, place - layout_.address_of(*before[0]));
  }

  const elf::Layout layout_;
  unsigned word_;
  elf::Decoder& decoder_;
  Disassembler::Spellings& spellings_;
  const elf::Section* section_ = nullptr;
  std::span<const elf::Relocation> pending_;  ///< Those of the section that are not shown yet.
  std::string text_;
};

}  // namespace

std::string Disassembler::listing(const elf::Object& object) {
  return Listing(object, *target_, decoder_, spellings_).text();
}

}  // namespace whittle::report

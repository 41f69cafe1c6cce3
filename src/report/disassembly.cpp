#include "report/disassembly.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <bit>

#include "code/elf/layout.hpp"
#include "code/elf/transcript.hpp"
#include "code/source.hpp"
#include "isa/syntax.hpp"

namespace whittle::report {
namespace {

namespace elf = code::elf;
using term::Bits;

/// A file's names may hold anything, and must not break a line or steer a terminal.
std::string printable(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return name;
}

class Listing {
 public:
  Listing(const elf::Object& object, const isa::Target& target) : layout_(object, target), word_(target.isa->word) {}

  std::string text() {
    const elf::Object& object = layout_.object;
    text_ = fmt::format("{}: target {}\n", printable(object.name), layout_.target.name);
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
    fmt::format_to(out(), "\nDisassembly of section {}:\n", printable(section.name));
    std::span<const elf::Symbol* const> symbols = layout_.symbols_in(section);
    for (elf::Item& item : layout_.items(section)) {
      for (bool is_first = true; !symbols.empty() && layout_.address_of(*symbols[0]) <= item.address;
           symbols = symbols.subspan(1)) {
        if (symbols[0]->kind == elf::Symbol::Kind::Plain && code::is_local_label(symbols[0]->name)) continue;
        fmt::format_to(out(), "{}{:08x} <{}>:\n", std::exchange(is_first, false) ? "\n" : "", item.address,
                       printable(symbols[0]->name));
      }
      if (item.instruction) {
        write_instruction(item.address, *item.instruction);
      } else {
        write_data(item);
      }
    }
  }

  void write_instruction(Bits address, isa::Instruction& instruction) {
    const isa::Form& form = *instruction.form;
    std::string units;
    Bits at = address;
    for (const unsigned size : (instruction.brief == nullptr ? form : *instruction.brief).unit_bytes) {
      units += unit(at, size);
      at += size;
    }
    if (const std::optional<size_t> operand = elf::label_operand(form)) {
      elf::name_operand(instruction, *operand, label(address, instruction, *operand));
    }
    std::string text = elf::spelling(instruction);
    write_line(address, at - address, units, text);
  }

  std::string unit(Bits address, unsigned size) const {
    return fmt::format(FMT_COMPILE("{:0{}x} "), layout_.object.number_at(*section_, address, size), 2 * size);
  }

  void write_data(const elf::Item& item) {
    for (Bits address = item.address; address < item.end();) {
      Bits size = std::bit_floor(
          std::min<Bits>(item.end() - address, item.isa == nullptr ? std::max(word_ / 8, 1U) : sizeof(Bits)));
      while (item.isa == nullptr && address % size != 0) size /= 2;
      const Bits value = layout_.object.number_at(*section_, address, size);
      std::string text = fmt::format("{} {:#0{}x}", elf::data_directive(size), value, (2 * size) + 2);
      write_line(address, size, unit(address, size), text);
      address += size;
    }
  }

  void write_line(Bits address, Bits size, const std::string& units, std::string& text) {
    if (const size_t gap = text.find(' '); gap != std::string::npos) text[gap] = '\t';
    fmt::format_to(out(), FMT_COMPILE("{:8x}:\t{:<10}\t{}\n"), address, units, text);
    for (const elf::Relocation& relocation : relocations_in(*section_, address, size)) {
      const std::string& name = layout_.object.symbols[relocation.symbol].name;
      fmt::format_to(out(), FMT_COMPILE("\t\t\t{:x}: {}\t{}\n"), relocation.address,
                     layout_.relocations.name_of(relocation),
                     sum(relocation.symbol == 0 ? "*ABS*" : name, relocation.addend.value_or(0)));
    }
  }

  std::string sum(const std::string& name, Bits addend) const {
    const int64_t number = term::as_signed(addend & term::ones(word_), word_);
    return number == 0 ? printable(name) : fmt::format("{}{:+#x}", printable(name), number);
  }

  /// Where a label operand points, once it is relocated.
  std::string label(Bits address, const isa::Instruction& instruction, size_t operand) const {
    Bits place = instruction.arguments[operand].value;
    const elf::Section* home = layout_.section_at(place, *section_);
    for (const elf::Relocation& relocation : relocations_in(*section_, address, instruction.bytes())) {
      if (layout_.relocations.is(relocation, elf::Relocations::Kind::Hint)) continue;
      const auto reference = relocation.address == address
                                 ? layout_.relocations.in_instruction(*section_, relocation, instruction)
                                 : std::nullopt;
      if (!reference) return fmt::format("{:#x}", place);
      const elf::Symbol& symbol = *reference->symbol;
      place = (layout_.address_of(symbol) + reference->addend) & term::ones(word_);
      if (symbol.kind != elf::Symbol::Kind::Section)
        return fmt::format("{:#x} <{}>", place, sum(symbol.name, reference->addend));
      home = &layout_.object.sections[symbol.section];
    }
    if (home == nullptr) return fmt::format("{:#x}", place);
    const std::span<const elf::Symbol* const> before = layout_.symbols_before(*home, place);
    return fmt::format(FMT_COMPILE("{:#x} <{}>"), place,
                       before.empty() ? sum(home->name, place - home->address)
                                      : sum(before[0]->name, place - layout_.address_of(*before[0])));
  }

  const elf::Layout layout_;
  unsigned word_;
  const elf::Section* section_ = nullptr;
  std::string text_;
};

}  // namespace

std::string disassembly(const elf::Object& object, const isa::Target& target) { return Listing(object, target).text(); }

}  // namespace whittle::report

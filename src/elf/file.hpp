#pragma once

#include <fmt/format.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "term/op.hpp"

/// ELF files as input. docs/elf.md describes what is read.
namespace whittle::elf {

using term::Bits;

struct Symbol {
  enum class Kind : uint8_t { Plain, Function, Object, Section };
  enum class Binding : uint8_t { Global, Weak, Local };
  enum class Home : uint8_t { Section, Undefined, Absolute, Common };

  std::string name;
  Bits value = 0;
  Bits size = 0;
  size_t section = 0;  ///< Zero unless `home` is `Section`.
  Kind kind = Kind::Plain;
  Binding binding = Binding::Local;
  Home home = Home::Absolute;
};

struct Relocation {
  Bits address = 0;
  unsigned type = 0;
  size_t symbol = 0;
  int position = 0;            ///< In its table.
  std::optional<Bits> addend;  ///< If absent, the addend is in the relocated bytes (REL rather than RELA).
};

struct Section {
  size_t index = 0;
  std::string name;
  Bits address = 0;  ///< Zero until it is linked.
  Bits size = 0;
  Bits alignment = 1;
  std::string_view bytes;   ///< Empty if it is all zeros.
  bool is_program = false;  ///< Whether it is in memory at run time, and is not a table for tools.
  bool is_code = false;
  bool is_writable = false;
  bool is_compressed = false;
  std::vector<Relocation> relocations;  ///< Those that are still to be applied, by address.

  Bits end() const { return address + size; }
  bool holds(Bits place) const { return place >= address && place < end(); }
};

struct Segment {
  Bits address = 0;
  Bits load_address = 0;  ///< Where its bytes lie before start-up code copies them, as in flash memory.
  Bits size = 0;
  std::string_view bytes;  ///< The rest of the segment is zeros.
};

/// An object file or a linked program. Every index, and every stretch of bytes, has been checked.
struct Object {
  std::string name;  ///< The path, with the member's name in parentheses.
  std::string_view bytes;
  unsigned machine = 0;
  Bits flags = 0;
  unsigned address_bits = 0;
  bool big_endian = false;
  bool is_linked = false;
  bool needs_loader = false;
  Bits entry = 0;
  std::vector<std::string> attributes;  ///< The build attributes, each as "TAG=VALUE".
  std::vector<Section> sections;
  std::vector<Symbol> symbols;
  std::vector<Segment> segments;

  /// What says which machine it is for: its attributes, and its flags as "e_flags=" with eight hexadecimal digits.
  std::vector<std::string> clues() const {
    std::vector<std::string> all = attributes;
    all.push_back(fmt::format("e_flags={:08x}", flags));
    return all;
  }
  /// The number that `size` bytes of a section hold, in the object's byte order.
  Bits number_at(const Section& section, Bits address, unsigned size) const;
};

/// One object, or the members of an archive.
struct File {
  std::string path;
  std::unique_ptr<std::string> bytes;
  bool is_archive = false;
  std::vector<Object> objects;
};

/// Whether a file starts as an ELF file or an archive does.
bool has_signature(const std::string& path);

/// Fails on a file that is truncated, damaged or no ELF file.
File read_file(const std::string& path);

}  // namespace whittle::elf

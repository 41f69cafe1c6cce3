#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly::debug {

/// By statement, the lines that take its place.
using Replacements = std::map<size_t, std::vector<std::string>>;

/// An address in the code.
struct Address {
  size_t statement = 0;  ///< That of a label.
  int offset = 0;        ///< At most a byte either way. Compilers name a call in progress by its last byte.
};

/// A range of cells in a `Section`.
struct Datum {
  size_t first = 0;
  size_t last = 0;                   ///< One past its last cell.
  std::optional<uint64_t> number{};  ///< Nothing if only the assembler can work it out.

  /// Throws `Unsupported` if it is not known.
  uint64_t known() const;
};

/// The bytes of a section of debug information, as its statements spell them. A byte is a cell, and so is a whole
/// LEB128 number that only the assembler can work out.
class Section {
 public:
  Section(const Module& module, std::string name);

  const isa::Isa& isa() const { return *module_.target.isa; }
  bool has_label(std::string_view label) const { return label == name_ || labels_.contains(label); }
  /// Where an offset into this section leads. `offset` is a datum of `holder`.
  size_t place_of(const Section& holder, const Datum& offset) const;
  /// The statement in which a datum starts.
  size_t statement_of(const Datum& datum) const { return cells_.at(datum.first).statement; }
  const Statement& source_of(const Datum& datum) const { return module_.source.statements[statement_of(datum)]; }
  /// Throws `Unsupported` unless the datum is made of whole statements.
  void replace(const Datum& datum, std::vector<std::string> lines, Replacements& replacements) const;
  /// Like `replace`, but keeps the datum's directive and changes only its value.
  void respell(const Datum& datum, std::string_view value, Replacements& replacements) const;

 private:
  friend class Cursor;
  struct Cell {
    enum class Kind : uint8_t { Known, Symbolic, SymbolicLeb, Unreadable };
    size_t statement = 0;
    Kind kind = Kind::Known;
    uint8_t byte = 0;
  };

  void add(size_t index);
  void add_bytes(size_t index, std::string_view bytes);
  void add_number(size_t index, const std::string& text, unsigned size);
  void add_leb(size_t index, const std::string& text, bool is_signed);

  const Module& module_;
  std::string name_;
  std::vector<Cell> cells_;
  std::map<std::string, size_t, std::less<>> labels_;
};

/// Reads a section. It throws `Unsupported` at the end, and at data whose size is not known.
class Cursor {
 public:
  Cursor(const Section& section, size_t place) : section_(section), place_(place) {}

  size_t place() const { return place_; }
  bool is_at_end() const { return place_ >= section_.cells_.size(); }
  /// Reads `count` bytes. The result has a `number` only if they are at most eight.
  Datum bytes(uint64_t count);
  /// Reads a LEB128 number. `number` is valid only for an unsigned one.
  Datum leb();
  Datum string();

 private:
  const Section::Cell& next();

  const Section& section_;
  size_t place_;
};

}  // namespace whittle::assembly::debug

#pragma once

#include "asm/write/debug/data.hpp"

namespace whittle::assembly::debug {

/// The attributes that one kind of entry has, and their forms.
struct Abbreviation {
  struct Field {
    uint64_t name = 0;
    uint64_t form = 0;
    std::string constant{};  ///< The directive with its value, if the abbreviation holds that.

    auto operator<=>(const Field&) const = default;
  };
  uint64_t tag = 0;
  bool has_children = false;
  std::vector<Field> fields{};

  auto operator<=>(const Abbreviation&) const = default;
};

/// A table of abbreviations, to which more can be added.
class Abbreviations {
 public:
  Abbreviations(const Section& section, size_t place);

  const Abbreviation& at(uint64_t code) const;
  /// Appends an abbreviation to the table, and returns its code.
  uint64_t add(const Abbreviation& abbreviation, Replacements& replacements);

 private:
  const Section& section_;
  std::map<uint64_t, Abbreviation> by_code_;
  std::map<Abbreviation, uint64_t> added_;
  Datum end_;
};

struct Attribute {
  uint64_t name = 0;
  uint64_t form = 0;
  Datum whole;
  std::optional<Datum> block{};  ///< What follows its length, if it has one.
};

/// A debugging information entry.
struct Entry {
  Datum code;
  const Abbreviation* abbreviation = nullptr;
  size_t depth = 0;
  std::vector<Attribute> attributes{};

  const Attribute* find(uint64_t name) const;
};

/// A unit of DWARF 2 to 5.
struct Unit {
  uint64_t version = 0;
  uint64_t offset_size = 0;
  uint64_t address_size = 0;
  Abbreviations* abbreviations = nullptr;
  std::vector<Entry> entries{};  ///< Each comes before its children.
};

/// Reads the units of a section in turn.
class UnitReader {
 public:
  UnitReader(const Section& information, const Section& abbreviations)
      : information_(information), abbreviations_(abbreviations), cursor_(information, 0) {}

  std::optional<Unit> next();
  /// Replaces attributes by meaningless ones of the same size. Entries refer to each other by offset, so none may move.
  void hide(const Unit& unit, const Entry& entry, const std::vector<size_t>& attributes,
            Replacements& replacements) const;

 private:
  Unit read_header();
  Attribute read_attribute(const Unit& unit, const Abbreviation::Field& field);

  const Section& information_;
  const Section& abbreviations_;
  Cursor cursor_;
  std::map<size_t, Abbreviations> tables_;
};

}  // namespace whittle::assembly::debug

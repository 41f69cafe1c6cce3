#pragma once

#include "asm/write/debug/unit.hpp"

namespace whittle::assembly::debug {

/// Where a variable is while control is in a range of addresses.
struct Location {
  std::optional<Address> begin;  ///< Nothing if it is not at a label.
  std::optional<Address> end;
  Datum expression;

  std::optional<Datum> kind;  ///< The `DW_LLE_` code. Standard lists before DWARF 5 have none.
  Datum first;                ///< The two numbers that give the range.
  Datum second;
};

/// The location lists of a unit, and its table of addresses.
class Lists {
 public:
  /// A split unit has its lists in the sections that end in `.dwo`.
  Lists(const Module& module, bool is_split);

  /// The address that an attribute gives, or that its length reaches.
  std::optional<Address> address_of(const Section& information, const Unit& unit, const Attribute& attribute) const;
  /// The list that an attribute names, if it names one.
  std::vector<Location> list_of(const Section& information, const Unit& unit, const Attribute& attribute) const;
  const Section& section_of(const Unit& unit) const { return unit.version < 5 ? early_ : late_; }

  /// Makes the range of a location empty.
  void empty(const Unit& unit, const Location& location, Replacements& replacements) const;
  /// Ends its range at a label, or one byte after that. Returns whether its encoding allows this.
  bool cut(const Unit& unit, const Location& location, const std::string& label, bool is_inclusive,
           Replacements& replacements) const;

 private:
  std::optional<Address> address_in(const Section& section, const Datum& datum) const;
  std::optional<Address> indexed_address(const Unit& unit, uint64_t index) const;
  std::optional<Location> read_bare(const Unit& unit, Cursor& cursor) const;
  std::optional<Location> read_with_kind(const Unit& unit, Cursor& cursor) const;

  const Module& module_;
  bool is_split_;
  Section early_;
  Section late_;
  Section addresses_;
};

}  // namespace whittle::assembly::debug

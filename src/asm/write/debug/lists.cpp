#include "asm/write/debug/lists.hpp"

#include <dwarf.h>
#include <fmt/format.h>

#include "asm/read/split_functions.hpp"
#include "support/text.hpp"

namespace whittle::assembly::debug {
namespace {

/// The size of a header that has a length, a version and two bytes more.
size_t header_size(const Unit& unit) { return (unit.offset_size == 4 ? 4 : 12) + 4; }

}  // namespace

Lists::Lists(const Module& module, bool is_split)
    : module_(module),
      is_split_(is_split),
      early_(module, is_split ? ".debug_loc.dwo" : ".debug_loc"),
      late_(module, is_split ? ".debug_loclists.dwo" : ".debug_loclists"),
      addresses_(module, ".debug_addr") {}

/// Parses an address of the form `label`, optionally with `+1` or `-1`, and optionally minus a base label.
std::optional<Address> Lists::address_in(const Section& section, const Datum& datum) const {
  if (datum.number) return std::nullopt;
  const std::vector<std::string_view> names = names_in(section.source_of(datum).rest);
  if (names.empty() || !is_symbol_word(names[0])) return std::nullopt;
  const Term value = module_.symbols.resolve(names[0], section.statement_of(datum));
  const auto label = module_.labels.find(value ? isa::symbol_name(value).value_or("") : "");
  if (label == module_.labels.end()) return std::nullopt;
  const int direction = contains(section.source_of(datum).rest, '+') ? 1 : -1;
  return Address{.statement = label->second, .offset = contains(names, "1") ? direction : 0};
}

std::optional<Address> Lists::indexed_address(const Unit& unit, uint64_t index) const {
  Cursor cursor(addresses_, (unit.version < 5 ? 0 : header_size(unit)) + (index * unit.address_size));
  return address_in(addresses_, cursor.bytes(unit.address_size));
}

std::optional<Address> Lists::address_of(const Section& information, const Unit& unit,
                                         const Attribute& attribute) const {
  const bool is_index = attribute.form == DW_FORM_addrx || attribute.form == DW_FORM_GNU_addr_index ||
                        (attribute.form >= DW_FORM_addrx1 && attribute.form <= DW_FORM_addrx4);
  return is_index ? indexed_address(unit, attribute.whole.known()) : address_in(information, attribute.whole);
}

std::optional<Location> Lists::read_bare(const Unit& unit, Cursor& cursor) const {
  while (true) {
    Location location{.first = cursor.bytes(unit.address_size), .second = cursor.bytes(unit.address_size)};
    if (location.first.number == 0 && location.second.number == 0) return std::nullopt;
    // A base address entry, which does not affect addresses that are given by labels.
    if (location.first.number == term::ones(8 * static_cast<unsigned>(unit.address_size))) continue;
    location.begin = address_in(early_, location.first);
    location.end = address_in(early_, location.second);
    location.expression = cursor.bytes(cursor.bytes(2).known());
    return location;
  }
}

std::optional<Location> Lists::read_with_kind(const Unit& unit, Cursor& cursor) const {
  Location location;
  uint64_t kind = 0;
  for (bool is_range = false; !is_range;) {
    kind = location.kind.emplace(cursor.bytes(1)).known();
    switch (kind) {
      case DW_LLE_end_of_list: return std::nullopt;
      case DW_LLE_base_addressx: cursor.leb(); break;
      case DW_LLE_base_address: cursor.bytes(unit.address_size); break;
      case DW_LLE_default_location: throw Unsupported("a location list has a default");
      default:
        is_range = kind <= DW_LLE_start_length;
        // What is left is a pair of views.
        if (!is_range) cursor.leb(), cursor.leb();
    }
  }
  const bool is_indexed = kind == DW_LLE_startx_endx || kind == DW_LLE_startx_length;
  location.first = is_indexed || kind == DW_LLE_offset_pair ? cursor.leb() : cursor.bytes(unit.address_size);
  if (kind == DW_LLE_start_end || (kind == DW_LLE_startx_length && unit.version < 5)) {
    location.second = cursor.bytes(kind == DW_LLE_start_end ? unit.address_size : 4);
  } else {
    location.second = cursor.leb();
  }
  const Section& section = section_of(unit);
  location.begin = is_indexed ? indexed_address(unit, location.first.known()) : address_in(section, location.first);
  location.end = kind == DW_LLE_startx_endx ? indexed_address(unit, location.second.known())
                                            : address_in(section, location.second);
  location.expression = cursor.bytes((unit.version < 5 ? cursor.bytes(2) : cursor.leb()).known());
  return location;
}

std::vector<Location> Lists::list_of(const Section& information, const Unit& unit, const Attribute& attribute) const {
  const Section& section = section_of(unit);
  size_t place = 0;
  if (attribute.form == DW_FORM_loclistx) {
    Cursor offsets(section, header_size(unit) + 4 + (attribute.whole.known() * unit.offset_size));
    place = section.place_of(section, offsets.bytes(unit.offset_size));
  } else if (attribute.form == DW_FORM_sec_offset || (unit.version < 4 && attribute.form == DW_FORM_data4)) {
    place = section.place_of(information, attribute.whole);
  } else {
    return {};
  }
  std::vector<Location> list;
  Cursor cursor(section, place);
  while (const auto location = unit.version < 5 && !is_split_ ? read_bare(unit, cursor) : read_with_kind(unit, cursor))
    list.push_back(*location);
  return list;
}

void Lists::empty(const Unit& unit, const Location& location, Replacements& replacements) const {
  // Two zeros would end a list, and GDB takes an empty range at the entry of a function to hold there. So the range is
  // put at an odd address, where no function starts.
  const Section& section = section_of(unit);
  const uint64_t kind = location.kind ? location.kind->known() : uint64_t{DW_LLE_offset_pair};
  if (kind == DW_LLE_startx_endx || kind == DW_LLE_startx_length) {
    // An index can name no such address. The split lists of DWARF 4 have only indices, and there the expression must
    // go.
    if (unit.version < 5 || !location.kind) {
      section.replace({.first = location.expression.first - 2, .last = location.expression.last}, {".2byte\t0"},
                      replacements);
      return;
    }
    section.replace({.first = location.kind->first, .last = location.second.last},
                    {fmt::format(".byte\t{}, 1, 1", int{DW_LLE_offset_pair})}, replacements);
    return;
  }
  section.respell(location.first, "1", replacements);
  section.respell(location.second, kind == DW_LLE_start_length ? "0" : "1", replacements);
}

bool Lists::cut(const Unit& unit, const Location& location, const std::string& label, bool is_inclusive,
                Replacements& replacements) const {
  if (location.second.number) return false;
  const Section& section = section_of(unit);
  const std::string& text = section.source_of(location.second).rest;
  // What follows the old label, but for its own offset, is the place from which it counts.
  const std::vector<std::string_view> names = names_in(text);
  const auto base = std::find_if(names.begin() + 1, names.end(), is_symbol_word);
  const bool is_length =
      location.kind && (location.kind->number == DW_LLE_start_length || location.kind->number == DW_LLE_startx_length);
  const int offset = (is_inclusive ? 1 : 0) - (is_length && location.begin ? location.begin->offset : 0);
  std::string end = label;
  if (base != names.end()) end += fmt::format("-{}", *base);
  section.respell(location.second, offset == 0 ? end : fmt::format("{}+{}", end, offset), replacements);
  return true;
}

}  // namespace whittle::assembly::debug

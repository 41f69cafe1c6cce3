#include "asm/write/debug/unit.hpp"

#include <dwarf.h>
#include <fmt/format.h>

namespace whittle::assembly::debug {
namespace {

std::optional<uint64_t> fixed_size_of(uint64_t form, const Unit& unit) {
  static const std::map<uint64_t, uint64_t> sizes{
      {DW_FORM_flag_present, 0}, {DW_FORM_implicit_const, 0}, {DW_FORM_flag, 1},   {DW_FORM_data1, 1},
      {DW_FORM_ref1, 1},         {DW_FORM_strx1, 1},          {DW_FORM_addrx1, 1}, {DW_FORM_data2, 2},
      {DW_FORM_ref2, 2},         {DW_FORM_strx2, 2},          {DW_FORM_addrx2, 2}, {DW_FORM_strx3, 3},
      {DW_FORM_addrx3, 3},       {DW_FORM_data4, 4},          {DW_FORM_ref4, 4},   {DW_FORM_strx4, 4},
      {DW_FORM_addrx4, 4},       {DW_FORM_data8, 8},          {DW_FORM_ref8, 8},   {DW_FORM_ref_sig8, 8},
      {DW_FORM_data16, 16}};
  switch (form) {
    case DW_FORM_addr: return unit.address_size;
    case DW_FORM_ref_addr: return unit.version == 2 ? unit.address_size : unit.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset: return unit.offset_size;
    default: return sizes.contains(form) ? std::optional(sizes.at(form)) : std::nullopt;
  }
}

std::string leb_line(uint64_t number) { return fmt::format(".uleb128\t{:#x}", number); }

}  // namespace

Abbreviations::Abbreviations(const Section& section, size_t place) : section_(section) {
  Cursor cursor(section, place);
  while ((end_ = cursor.leb()).known() != 0) {
    Abbreviation& abbreviation = by_code_[end_.known()];
    abbreviation.tag = cursor.leb().known();
    abbreviation.has_children = cursor.bytes(1).known() != 0;
    while (true) {
      Abbreviation::Field field{.name = cursor.leb().known(), .form = cursor.leb().known()};
      if (field.name == 0) break;
      if (field.form == DW_FORM_implicit_const) field.constant = section.source_of(cursor.leb()).text();
      abbreviation.fields.push_back(std::move(field));
    }
  }
}

const Abbreviation& Abbreviations::at(uint64_t code) const {
  const auto found = by_code_.find(code);
  if (found == by_code_.end()) throw Unsupported("an entry of the debug information has no abbreviation");
  return found->second;
}

uint64_t Abbreviations::add(const Abbreviation& abbreviation, Replacements& replacements) {
  const auto [known, is_new] = added_.emplace(abbreviation, by_code_.rbegin()->first + 1 + added_.size());
  if (!is_new) return known->second;
  if (added_.size() == 1) section_.replace(end_, {".byte\t0"}, replacements);
  std::vector lines{leb_line(known->second), leb_line(abbreviation.tag),
                    fmt::format(".byte\t{:d}", abbreviation.has_children)};
  for (const auto& [name, form, constant] : abbreviation.fields) {
    lines.insert(lines.end(), {leb_line(name), leb_line(form)});
    if (!constant.empty()) lines.push_back(constant);
  }
  lines.insert(lines.end(), 2, ".byte\t0");
  std::vector<std::string>& all = replacements[section_.statement_of(end_)];
  all.insert(all.end() - 1, lines.begin(), lines.end());
  return known->second;
}

const Attribute* Entry::find(uint64_t name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

Unit UnitReader::read_header() {
  constexpr uint64_t kLatestVersion = 5;
  Unit unit{.offset_size = 4};
  if (cursor_.bytes(4).number == UINT32_MAX) cursor_.bytes(unit.offset_size = 8);
  unit.version = cursor_.bytes(2).known();
  if (unit.version > kLatestVersion) throw Unsupported("the debug information is of an unknown version");
  uint64_t kind = DW_UT_compile;
  if (unit.version == kLatestVersion) {
    kind = cursor_.bytes(1).known();
    unit.address_size = cursor_.bytes(1).known();
  }
  const size_t table = abbreviations_.place_of(information_, cursor_.bytes(unit.offset_size));
  unit.abbreviations = &tables_.try_emplace(table, abbreviations_, table).first->second;
  if (unit.version < kLatestVersion) unit.address_size = cursor_.bytes(1).known();
  if (kind != DW_UT_compile && kind != DW_UT_partial) cursor_.bytes(8);
  if (kind == DW_UT_type || kind == DW_UT_split_type) cursor_.bytes(unit.offset_size);
  return unit;
}

Attribute UnitReader::read_attribute(const Unit& unit, const Abbreviation::Field& field) {
  Attribute attribute{.name = field.name, .form = field.form, .whole = {}};
  if (const std::optional<uint64_t> size = fixed_size_of(field.form, unit)) {
    attribute.whole = cursor_.bytes(*size);
    return attribute;
  }
  switch (field.form) {
    case DW_FORM_string: attribute.whole = cursor_.string(); return attribute;
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index: attribute.whole = cursor_.leb(); return attribute;
    case DW_FORM_block1: attribute.whole = cursor_.bytes(1); break;
    case DW_FORM_block2: attribute.whole = cursor_.bytes(2); break;
    case DW_FORM_block4: attribute.whole = cursor_.bytes(4); break;
    case DW_FORM_block:
    case DW_FORM_exprloc: attribute.whole = cursor_.leb(); break;
    default: throw Unsupported("the debug information has an unknown form");
  }
  attribute.block = cursor_.bytes(attribute.whole.known());
  attribute.whole.last = cursor_.place();
  return attribute;
}

std::optional<Unit> UnitReader::next() {
  if (cursor_.is_at_end()) return std::nullopt;
  Unit unit = read_header();
  for (size_t depth = 0; unit.entries.empty() || depth > 0;) {
    const Datum code = cursor_.leb();
    if (code.known() == 0 && depth > 0) {
      --depth;
      continue;
    }
    Entry entry{.code = code, .abbreviation = &unit.abbreviations->at(code.known()), .depth = depth};
    for (const Abbreviation::Field& field : entry.abbreviation->fields)
      entry.attributes.push_back(read_attribute(unit, field));
    if (entry.abbreviation->has_children) ++depth;
    unit.entries.push_back(std::move(entry));
  }
  return unit;
}

void UnitReader::hide(const Unit& unit, const Entry& entry, const std::vector<size_t>& attributes,
                      Replacements& replacements) const {
  // A string can have any size, and a debugger passes over an attribute in the vendors' range that it does not know.
  constexpr uint64_t kHidden = DW_AT_hi_user - 0x40;
  Abbreviation abbreviation = *entry.abbreviation;
  for (size_t i = 0; i < attributes.size(); ++i)
    abbreviation.fields[attributes[i]] = {.name = kHidden + i, .form = DW_FORM_string};
  const uint64_t code = unit.abbreviations->add(abbreviation, replacements);
  Replacements made;
  information_.replace(entry.code, {leb_line(code)}, made);
  // The new abbreviation code may take more bytes, in which case the first string shrinks to make room.
  size_t owed = ((static_cast<size_t>(std::bit_width(code)) + 6) / 7) - (entry.code.last - entry.code.first);
  for (const size_t index : attributes) {
    const Datum& whole = entry.attributes[index].whole;
    if (owed >= whole.last - whole.first) throw Unsupported("an entry of the debug information has no room to change");
    const size_t letters = whole.last - whole.first - 1 - std::exchange(owed, 0);
    information_.replace(whole, {fmt::format(".asciz\t\"{}\"", std::string(letters, '-'))}, made);
  }
  replacements.merge(made);
}

}  // namespace whittle::assembly::debug

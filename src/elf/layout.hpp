#pragma once

#include "elf/decoder.hpp"
#include "elf/relocations.hpp"
#include "isa/target.hpp"

namespace whittle::elf {

/// One instruction, or a run of other bytes, in a code section.
struct Item {
  Bits address = 0;
  Bits size = 0;
  /// The instruction set that it should be an instruction of. Null if the file says that it is data.
  const isa::Isa* isa = nullptr;
  std::shared_ptr<const isa::Instruction> instruction{};  ///< Its relocations are not applied.

  Bits end() const { return address + size; }
};

/// Where an object's instructions, data and names lie, as a target reads it.
class Layout {
 public:
  Layout(const Object& of, const isa::Target& for_target);

  const Object& object;
  const isa::Target& target;
  const Relocations relocations;

  /// A symbol's value, without the state bits that a function's symbol has (e.g. the Thumb bit).
  Bits address_of(const Symbol& symbol) const;
  /// The symbols that name places in a section, by address, and the best name of a place first.
  std::span<const Symbol* const> symbols_in(const Section& section) const { return names_[section.index]; }
  /// Those of the last place that has any, at or before `address`.
  std::span<const Symbol* const> symbols_before(const Section& section, Bits address) const;
  /// The section that an address in an instruction of `own` lies in, if any does.
  const Section* section_at(Bits address, const Section& own) const;

  /// All of a code section, in order.
  std::vector<Item> items(const Section& section, Decoder& decoder) const;

 private:
  /// For each byte of a section, the state of its instruction, or `kData`.
  using Map = std::vector<uint8_t>;
  static constexpr uint8_t kData = 0xff;

  /// A row of a table that says which parts of a section are instructions.
  struct Region {
    Bits address = 0;
    Bits size = 0;
    bool is_code = false;

    auto operator<=>(const Region&) const = default;
  };

  bool is_mapping(const Symbol& symbol) const;
  uint8_t meaning_of(const Symbol& mapping) const;
  Map map_of(const Section& section) const;
  void read_table(const Section& table);
  std::vector<Item> sweep(const Section& section, const Map& map, Decoder& decoder) const;
  bool find_literals(const Section& section, const std::vector<Item>& found, Map& map) const;

  const isa::Isa& isa_;
  // Each of these has an entry for each section, which is sorted by address.
  std::vector<std::vector<const Symbol*>> names_;
  std::vector<std::vector<const Symbol*>> mappings_;
  std::vector<std::vector<Region>> regions_;
};

}  // namespace whittle::elf

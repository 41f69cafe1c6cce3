#pragma once

#include "data/tracker.hpp"
#include "elf/addresses.hpp"
#include "elf/contents.hpp"

namespace whittle::elf {

/// A constant that a function builds in the way that it would build an address, and that may therefore be one.
struct AddressCandidate {
  Bits value = 0;                              ///< If it has several lower parts, the least.
  std::map<Bits, Addresses::Part> operands{};  ///< By the address of the instruction.
  std::optional<Bits> word{};                  ///< The address of its literal.
  bool is_small = false;                       ///< Whether one instruction makes it, as it would any small number.
  bool is_accessed = false;
  bool is_indexed = false;
  bool is_operand = false;  ///< Of a product or the like.
  Bits reach = data::kLargestBias;

  std::vector<Bits> values() const {
    std::vector<Bits> all{value};
    for (const auto& [place, part] : operands) all.push_back(part.address);
    return all;
  }
};

/// The result of scanning one function.
struct Findings {
  std::vector<AddressCandidate> suspects;
  std::set<Bits> constants;  ///< Every constant that its registers are known to hold.
};

/// What the scans of a program's functions share.
struct Scanned {
  Scanned(const Object& program, const isa::Target& target)
      : layout(program, target), labels(layout, {}), map(map_of_program(layout, labels, {})) {}

  const Layout layout;
  const Labels labels;
  const data::Map map;
  std::map<isa::Reg, const Symbol*> pointers{};  ///< The registers that start-up code points at a symbol.
  std::multimap<Bits, Bits> data_words{};        ///< The words of data that point into functions, with their addresses.
  std::map<std::string, Findings> functions{};
  Addresses addresses{};  ///< All but the operands and the words.

  /// Whether a symbol of the program could stand for a number.
  bool is_place(Bits number) const {
    const data::Object* const object = map.object_at(number);
    if (object == nullptr || !object->is_code) return object != nullptr || map.markers.contains(number);
    return (number & ~layout.target.isa->state_mask()) == object->address;
  }
};

/// Finds the jump tables of a linked program, and the constants in its functions that may be addresses.
std::unique_ptr<Scanned> scan(const Object& object, const isa::Target& target);

}  // namespace whittle::elf

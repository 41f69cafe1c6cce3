#pragma once

#include "data/map.hpp"
#include "elf/file.hpp"

namespace whittle::elf {

using isa::Reg;
using isa::RegSet;
using term::Term;

/// The numbers in the code of a linked program that are taken for addresses, so that it can be compared with a program
/// in which things lie elsewhere. They stand in for the relocations that the linker has applied.
struct Addresses {
  /// An operand that holds a part of an address.
  struct Part {
    size_t operand = 0;
    std::string applied;  ///< The relocation operator that takes that part.
    Bits address = 0;
    std::string base{};  ///< The symbol that it counts from, such as that of the global pointer.
  };
  /// A jump table.
  struct Table {
    std::string label;
    const Section* section = nullptr;  ///< That of its function.
    std::vector<Bits> targets{};
    unsigned entry_bytes = 0;
    unsigned scale = 1;        ///< The bytes of code that one unit of an entry stands for.
    bool is_relative = false;  ///< Whether its entries are distances from its start.
    bool is_within_function = false;
  };

  std::map<Bits, Part> operands;  ///< By the address of the instruction.
  std::map<Bits, Bits> words;     ///< By the address of a literal, the address that it holds.
  std::map<Bits, Table> tables;   ///< By address.
  /// The indirect jumps that use one of `tables`, or that cannot land within their own function.
  std::set<Bits> known_jumps;
  std::set<Bits> read_once;  ///< The instructions whose result only the next one reads.
  std::shared_ptr<const data::Map> data;
};

/// `other` is the file that the program is to be compared with, if that is an ELF file. A number that a function has in
/// both programs, and does not load or store through, stays a number.
Addresses find_addresses(const Object& program, const isa::Target& target, const Object* other);

}  // namespace whittle::elf

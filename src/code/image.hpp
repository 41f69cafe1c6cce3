#pragma once

#include <map>
#include <span>
#include <string>

#include "code/module.hpp"

namespace whittle::code {

/// A program with every address settled.
struct Image {
  struct Placed {
    isa::Instruction instruction;  ///< Its symbols are replaced by numbers.
    std::string text;
    Location where;
  };

  std::map<Bits, std::string> segments;  ///< The bytes that start at each address.
  std::map<Bits, Placed> instructions;
  std::map<std::string, Bits> symbols;  ///< That of a function has its state in the low bits.
  /// The error to give if control reaches an address, such as that of an undefined symbol.
  std::map<Bits, std::string> holes;
  /// Where a program that was linked elsewhere starts. It has no `instructions`: they are decoded from `segments`.
  std::optional<Bits> entry;
};

/// Assembles and links files. Each global symbol is seen by all of them.
Image link(std::span<const Module* const> modules);

/// One function by itself. Symbols outside it get addresses at which there is nothing.
Image link(const Function& function);

}  // namespace whittle::code

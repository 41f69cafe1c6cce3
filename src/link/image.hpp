#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "asm/read/module.hpp"

namespace whittle::linker {

using isa::Reg;
using term::Bits;
using term::Term;

/// A program with every address settled.
struct Image {
  struct Placed {
    isa::Instruction instruction;  ///< What runs: it has numbers for symbols, and loads its literal from a pool.
    isa::Instruction written;
    Location where;
    std::string undefined_symbol{};  ///< One that it computes with, and that no input defines.
  };
  /// Bytes whose value is not known.
  struct Unknown {
    Bits size = 0;
    std::string cause;  ///< Describes them in error messages.
  };

  std::map<Bits, std::string> segments;  ///< The bytes that start at each address.
  std::map<Bits, Unknown> unknown;
  std::map<Bits, Placed> instructions;
  std::map<std::string, Bits> symbols;    ///< A function's address has its state in the low bits.
  std::map<Bits, std::string> undefined;  ///< The symbols that nothing defines, by the address that each was given.
  std::map<Bits, std::string> holes;      ///< The error to give if control reaches an address.
  std::map<Bits, Bits> gaps;              ///< Padding too small for an instruction, and where execution resumes.
  std::set<std::string> veneers;          ///< The symbols of the stubs that were put into jumps between states.
  std::vector<Bits> constructors;         ///< The addresses of the pointers to what must run before `main`, in order.
  /// Where a program that was linked elsewhere starts. It has no `instructions`: they are decoded from `segments`.
  std::optional<Bits> entry;
  std::optional<Bits> stack;  ///< The first stack pointer, if its vector table gives one.
};

/// The declaration of the state that an instruction set is in. Its spec must have states.
const isa::spec::State& state_of(const isa::Isa& isa);

/// Assembles and links files. Each global symbol is seen by all of them. Throws `InputError` for what it cannot lay
/// out.
Image link(std::span<const assembly::Module* const> modules);

/// Whether the code of a file can be laid out so that each instruction reaches its target or its literal.
bool is_all_in_reach(const assembly::Module& module);

/// One function by itself, with its literals. Other symbols are undefined. Throws `InputError` if an instruction cannot
/// reach its target or its literal.
Image link(const ir::Function& function);

}  // namespace whittle::linker

#pragma once

#include "analysis/contract.hpp"
#include "asm/read/module.hpp"

/// Interprocedural analysis: what the functions of a file rely on in one another.
namespace whittle::ipa {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// What a C declaration says about a function's registers.
struct Signature {
  /// An argument that is narrower than its register, and so arrives extended.
  struct Narrow {
    Reg reg = 0;
    unsigned bits = 0;
    bool is_signed = false;
  };
  std::optional<RegSet> results;
  std::vector<Narrow> narrow;
};

/// What the user has said about memory.
enum class StatedMemory : uint8_t { Nothing, Strict, Plain };
/// From "strict", "plain" or "".
inline StatedMemory stated_memory(std::string_view word) {
  if (word.empty()) return StatedMemory::Nothing;
  return word == "plain" ? StatedMemory::Plain : StatedMemory::Strict;
}

/// What is known from outside a file, besides `ir::Function::facts`.
struct Knowledge {
  analysis::Unknowns unknowns = analysis::Unknowns::Worst;
  std::optional<RegSet> live_out{};  ///< The result registers of every function.
  RegSet reserved{};
  std::map<std::string, Signature> signatures{};
  std::optional<bool> has_volatile{};  ///< Whether the file's source has anything volatile, if that is known.
  StatedMemory memory = StatedMemory::Nothing;
};

using Contracts = std::map<std::string, analysis::Contract>;

/// The contract of each function of a file.
///
/// A compiler may keep a value in any register that a callee in the same file leaves alone. So a function must keep
/// whatever is live across a call to it.
Contracts contracts_of(const assembly::Module& module, const Knowledge& knowledge);

}  // namespace whittle::ipa

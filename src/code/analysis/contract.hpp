#pragma once

#include <map>
#include <memory>
#include <optional>

#include "code/analysis/flow.hpp"
#include "code/module.hpp"

namespace whittle::code {

/// What a call does to the registers.
struct Callee {
  RegSet reads;
  RegSet clobbers;  ///< Those that it may change.
  RegSet passes;    ///< Those whose old value may survive it.
  /// The callee-saved registers that are among `reads` and `clobbers` only because they may be global variables.
  RegSet globals{};
  /// Those in which the callee's replacement may leave another value than the callee did.
  RegSet diverges{};

  bool operator==(const Callee&) const = default;
};
/// By the callee's name; "" for a call through a register; `Contract::kCustom` for a callee with a convention of its
/// own; and `Contract::kExternal` for any other.
using Callees = std::map<std::string, Callee>;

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

/// How a question is answered that neither the compiler nor the user has answered. docs/equivalence.md has the table.
enum class Unknowns : uint8_t {
  Worst,  ///< With the most demanding answer. This binds all code that whittle writes.
  Abi,    ///< By the ABI's ordinary rules, as when a person's rewrite is judged.
};

/// What the user has said about memory.
enum class StatedMemory : uint8_t { Nothing, Strict, Plain };
/// From "strict", "plain" or "".
inline StatedMemory stated_memory(std::string_view word) {
  if (word.empty()) return StatedMemory::Nothing;
  return word == "plain" ? StatedMemory::Plain : StatedMemory::Strict;
}

/// What a function may count on, and what it owes to the code around it.
struct Contract {
  /// The contract that the ABI alone gives a function: it calls only external functions, and returns nothing.
  static Contract of_abi(const isa::Target& target, const RegSet& reserved = {});

  const isa::Target* target = nullptr;
  Unknowns unknowns = Unknowns::Worst;
  std::vector<Term> entry;  ///< The value of each register on entry.
  RegSet results;           ///< Those that are stated, or else the ABI's usual ones.
  RegSet at_return;         ///< All that is live at a return.
  RegSet reserved;          ///< Live everywhere.
  /// Whether any slot of the frame may be volatile, and not only those of the steps that the compiler has marked.
  bool may_have_volatile_slots = false;
  bool has_plain_memory = false;  ///< Whether no access is to a device, or to anything else that is volatile.

  std::shared_ptr<const Callees> callees;  ///< What the calls of this function do.
  /// The same for all callees in its file, from their code alone. `callees` may be more exact, or more demanding.
  std::shared_ptr<const Callees> summaries{};
  /// For each function of the file that it calls: the registers that a replacement of that function need not keep.
  std::map<std::string, RegSet> unpromised;
  static constexpr const char* kExternal = "*";
  static constexpr const char* kCustom = "**";

  /// What the callee of a call or an exit does, with the registers named as its caller names them.
  Callee callee(const Node& node) const;
  /// The same by `summaries`.
  Callee summary(const Node& node) const;
  /// The registers that are live at a jump to a named function which returns to this function's caller.
  RegSet at_tail_call(const Node& node) const;
  /// The registers in which new code keeps nothing across a call. The callee may change too, so they include what it
  /// might clobber if it were in another file.
  RegSet unsafe_across(const Node& call) const;
  /// The registers that a loop, or what it calls, may change.
  RegSet changed_in(const Loop& loop, const Function& function, const Flow& flow) const;
};

/// The registers that the handler of a system call may change.
RegSet clobbered_by_system(const isa::Target& target);

/// What is known from outside a file, besides `Function::facts`.
struct Knowledge {
  Unknowns unknowns = Unknowns::Worst;
  std::optional<RegSet> live_out{};  ///< The result registers of every function.
  RegSet reserved{};
  std::map<std::string, Signature> signatures{};
  std::optional<bool> has_volatile{};  ///< Whether the file's source has anything volatile, if that is known.
  StatedMemory memory = StatedMemory::Nothing;
};

using Contracts = std::map<std::string, Contract>;

/// The contract of each function of a file.
///
/// A compiler may keep a value in any register that a callee in the same file leaves alone. So a function must keep
/// whatever is live across a call to it.
Contracts contracts_of(const Module& module, const Knowledge& knowledge);

}  // namespace whittle::code

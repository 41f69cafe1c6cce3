#pragma once

#include <map>
#include <memory>
#include <optional>

#include "analysis/cfg.hpp"
#include "isa/target.hpp"

namespace whittle::analysis {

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

/// What a call goes to.
struct CalleeId {
  enum class Kind : uint8_t {
    Named,     ///< The function `name`; or a call through a register, if that is empty.
    External,  ///< Any function that has no entry of its own.
    Custom,    ///< Any such function that has its own calling convention.
  };
  CalleeId(std::string symbol) : name(std::move(symbol)) {}  // NOLINT(google-explicit-constructor)
  CalleeId(Kind any) : kind(any) {}                          // NOLINT(google-explicit-constructor)

  static CalleeId indirect() { return std::string(); }
  bool is_named() const { return kind == Kind::Named; }
  auto operator<=>(const CalleeId&) const = default;

  Kind kind = Kind::Named;
  std::string name;
};
using Callees = std::map<CalleeId, Callee>;

/// What to assume where neither the compiler nor the user has stated a fact, such as which registers hold results.
/// docs/equivalence.md has the table.
enum class Unknowns : uint8_t {
  Worst,  ///< Assume the worst. This applies to all code that whittle writes.
  Abi,    ///< By the ABI's ordinary rules, as when a person's rewrite is judged.
};

/// A function's interface: what it may assume of its callers and callees, and which registers it must leave correct.
struct Contract {
  /// The contract that the ABI alone gives a function: it calls only external functions, and returns nothing.
  static Contract of_abi(const isa::Target& target, const RegSet& reserved = {});

  const isa::Target* target = nullptr;
  Unknowns unknowns = Unknowns::Worst;
  std::vector<Term> entry;  ///< The value of each register on entry.
  RegSet results;           ///< The stated result registers, or else the ABI's usual ones.
  RegSet at_return;         ///< All that is live at a return.
  RegSet reserved;          ///< Live everywhere.
  /// Whether any slot of the frame may be volatile, and not only those of the instructions that the compiler has
  /// marked.
  bool may_have_volatile_slots = false;
  bool has_plain_memory = false;  ///< Whether no access is to a device, or to anything else that is volatile.

  std::shared_ptr<const Callees> callees;  ///< What the calls of this function do.
  /// The same for all callees in its file, from their code alone. `callees` may be more exact, or more demanding.
  std::shared_ptr<const Callees> summaries{};
  /// For each function of the file that it calls: the registers that a replacement of that function need not keep.
  std::map<std::string, RegSet> unpromised;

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
  RegSet changed_in(const Loop& loop, const Function& function, const Cfg& cfg) const;
};

/// The registers that the handler of a system call may change.
RegSet clobbered_by_system(const isa::Target& target);

}  // namespace whittle::analysis

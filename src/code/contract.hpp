#pragma once

#include <map>
#include <memory>
#include <optional>

#include "code/flow.hpp"
#include "code/module.hpp"

namespace whittle::code {

/// What a call does to the registers.
struct Callee {
  RegSet reads;
  RegSet clobbers;  ///< Those that it may change.
  RegSet passes;    ///< Those whose old value may survive it.

  bool operator==(const Callee&) const = default;
};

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

/// What a function may count on, and what it owes to the code around it.
struct Contract {
  const isa::Target* target = nullptr;
  std::vector<Term> entry;  ///< The value of each register on entry.
  RegSet results;
  RegSet at_return;  ///< All that is live at a return.
  RegSet reserved;   ///< Live everywhere.
  /// The functions of its file, and the helpers that it calls; "" for a call through a register; `kOdd` for one with a
  /// convention of its own; and `kStranger` for any other.
  std::shared_ptr<const std::map<std::string, Callee>> callees;
  static constexpr const char* kStranger = "*";
  static constexpr const char* kOdd = "**";

  /// What the callee of a call or an exit does, with the registers named as its caller names them.
  Callee callee(const Node& node) const;
  /// The registers in which new code keeps nothing across a call. The callee may change too, so they include what it
  /// might clobber if it were in another file.
  RegSet unsafe_across(const Node& call) const;
  /// The registers that a loop, or what it calls, may change.
  RegSet changed_in(const Loop& loop, const Function& function, const Flow& flow) const;
};

/// What is known from outside a file.
struct Knowledge {
  std::optional<RegSet> live_out;  ///< The result registers of every function.
  RegSet reserved;
  std::map<std::string, Signature> signatures;
};

/// The contract of each function of a file.
///
/// A compiler may keep values in any register that a callee in the same file leaves alone. So calls within the file
/// are described by what the callee does, and a callee must keep whatever is live across a call to it.
std::map<std::string, Contract> contracts_of(const Module& module, const Knowledge& knowledge);

}  // namespace whittle::code

#pragma once

#include <map>
#include <string>

#include "isa/registers.hpp"

namespace whittle::ir {

/// What a compiler says of all the calls that one function makes to one callee.
struct CallFacts {
  isa::RegSet reads;    ///< The arguments and the static chain of any of the calls.
  isa::RegSet results;  ///< The registers in which each of them gives a result.
  bool never_returns = false;
};

/// What a compiler says of a function, and its assembly does not show. It holds for any replacement of the function as
/// well. What the compiler says of single accesses is in `Instruction`.
struct CompilerFacts {
  isa::RegSet at_return;    ///< The results, and whatever else is live at a return.
  isa::RegSet globals;      ///< The homes of global register variables.
  isa::RegSet always_live;  ///< What else is live throughout, such as the frame pointer.
  bool has_frame_pointer = false;
  /// By the callee's name, or "" for calls through a register. Nothing is known of a callee that is missing.
  std::map<std::string, CallFacts> calls;
  bool calls_returns_twice = false;      ///< Whether it calls a function such as `setjmp`.
  bool has_volatile = false;             ///< Whether any of its accesses is volatile or atomic.
  bool has_only_plain_accesses = false;  ///< Whether each access is known to be to an object that is not volatile.

  const CallFacts* call_to(const std::string& callee) const {
    const auto found = calls.find(callee);
    return found == calls.end() ? nullptr : &found->second;
  }
};

}  // namespace whittle::ir

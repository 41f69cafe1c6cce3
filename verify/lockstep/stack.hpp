#pragma once

#include "verify/lockstep/program.hpp"

namespace whittle::verify::lockstep {

/// Where a function's stack pointer is, and where the addresses go that are made from it. Offsets count from the stack
/// pointer on entry.
struct StackTrace {
  enum class Way : uint8_t { Other, Return, TailCall };
  struct Note {
    std::optional<int64_t> depth;         ///< The bytes of stack in use before the op, if that is constant.
    std::optional<int64_t> former_depth;  ///< For an op that follows a write to the stack pointer.
    std::optional<int64_t> offset;        ///< Of an access to the stack.
    std::optional<isa::Reg> stored;       ///< The register whose value on entry it stores, or the low part of that.
    bool stores_all = false;
    bool is_idle = false;  ///< Whether it is an access whose guard never holds.
    Way way = Way::Other;  ///< Of an exit.
  };

  explicit StackTrace(const Program& program);

  std::vector<Note> notes;  ///< For each op.
  /// Whether an address on the stack is stored, passed on or indexed, or the stack pointer is not constant.
  bool escapes = false;
  std::set<int64_t> passed;  ///< The offsets of the addresses that are stored or passed on, where they are known.
};

}  // namespace whittle::verify::lockstep

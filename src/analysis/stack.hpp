#pragma once

#include <absl/container/inlined_vector.h>

#include <functional>

#include "analysis/contract.hpp"

namespace whittle::analysis {

/// What a register holds, as far as the stack is concerned.
struct StackValue {
  enum class Kind : uint8_t {
    Other,
    Number,
    Entry,    ///< What the register `value` held on entry.
    Part,     ///< The low bits of that.
    Address,  ///< The stack pointer on entry plus `value`.
    Derived,  ///< Anything that may have been computed from the stack pointer.
  };
  Kind kind = Kind::Other;
  Bits value = 0;

  static StackValue of(Kind kind, Bits value) { return {.kind = kind, .value = value}; }
  bool operator==(const StackValue&) const = default;
  bool may_point_to_stack() const { return kind == Kind::Address || kind == Kind::Derived; }
};

/// How a jump leaves a function.
enum class ExitKind : uint8_t {
  Other,
  Return,    ///< To the address that the link register held on entry.
  TailCall,  ///< To a named function, with the stack pointer and the link register as they were on entry.
};

/// Stack analysis of a function: where the stack pointer is, which accesses are to which slots, where registers are
/// saved, and which jumps are returns. Each answer holds on every path. Offsets count from the stack pointer on entry.
///
/// It assumes that no pointer is used to overwrite a slot that saves a register, unless it is the address of that slot;
/// and that inline assembly leaves the link and the callee-saved registers as the compiler's own code expects them.
class StackAnalysis {
 public:
  /// A slot that holds what the link or a callee-saved register held on entry.
  struct Save {
    int64_t offset = 0;
    unsigned bytes = 0;
    Reg reg = 0;
    bool operator==(const Save&) const = default;
  };
  struct State {
    std::vector<StackValue> registers;
    std::vector<Save> saves;
  };
  struct Access {
    bool is_store = false;
    unsigned bytes = 0;
    std::optional<int64_t> offset{};  ///< If it is to the stack, at a known place.
    std::optional<Reg> stored{};      ///< The register whose value on entry it stores, or the low part of that.
    bool stores_all = false;
    bool is_misaligned = false;  ///< Whether it has an offset, and requests an address that is not aligned.
    bool is_certain = false;     ///< Whether it is made whenever its instruction is reached.
    bool is_idle = false;        ///< Whether it is never made.
  };
  /// What holds at one instruction. Depths are bytes of stack in use, if that is constant.
  struct Note {
    std::optional<int64_t> depth{};
    std::optional<int64_t> depth_after{};  ///< If its predicate holds; for a call, before the callee runs.
    absl::InlinedVector<Access, 1> accesses{};
  };
  /// How a byte of the stack is used.
  struct Use {
    bool is_loaded = false;
    bool is_saved = false;        ///< Whether a store saves a register in it.
    bool is_overwritten = false;  ///< Whether a store puts anything else there.

    bool is_stored() const { return is_saved || is_overwritten; }
    /// Whether it serves only to restore a register.
    bool is_save() const { return is_loaded && is_saved && !is_overwritten; }
  };

  /// Called with the state before each node, perhaps several times. The last call for a node has the fixed point.
  using Observer = std::function<void(size_t node, const State& before)>;

  /// Throws `Unsupported` if it finds that the control-flow graph lacks an edge.
  StackAnalysis(const Function& function, const Cfg& cfg, const Contract& contract, const Observer& observer = {});

  /// `insn` is the first of `node`, or its delay slot.
  const Note& note(size_t node, size_t insn) const { return insn == node ? notes_[node] : slot_notes_[node]; }
  ExitKind exit_kind(size_t node) const { return exit_kinds_[node]; }
  Use use_of(int64_t offset) const { return uses.contains(offset) ? uses.at(offset) : Use{}; }
  /// The stack depth at which the byte at `offset` is allocated. It is zero or negative in the caller's frame.
  int64_t depth_at(int64_t offset) const { return abi_->stack_grows_up ? offset + 1 : -offset; }

  /// Calls `visit(node, insn, access)` for each access to the stack at a known place.
  template <typename Visit>
  void each_access(const Cfg& cfg, Visit visit) const {
    for (const size_t node : cfg.order()) {
      for (size_t insn = node; insn < node + cfg[node].size; ++insn) {
        for (const Access& access : note(node, insn).accesses) {
          if (access.offset) visit(node, insn, access);
        }
      }
    }
  }

  absl::flat_hash_map<int64_t, Use> uses;  ///< By byte.
  /// Whether an address on the stack is stored, passed on or indexed, or the stack pointer is not constant.
  bool escapes = false;
  bool has_variable_depth = false;
  std::set<int64_t> passed;  ///< The offsets of the addresses that are stored or passed on, where they are known.
  RegSet altered;            ///< The registers that may not hold their entry values at an exit.

 private:
  class Solver;
  void find_uses(const Function& function, const Cfg& cfg);

  const isa::Abi* abi_;
  std::vector<Note> notes_;
  std::vector<Note> slot_notes_;
  std::vector<ExitKind> exit_kinds_;
};

}  // namespace whittle::analysis

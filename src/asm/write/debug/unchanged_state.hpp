#pragma once

#include "analysis/contract.hpp"
#include "asm/write/debug/data.hpp"
#include "asm/write/placement.hpp"

namespace whittle::assembly::debug {

/// Finds where a rewritten function is sure to have the same machine state as its original, so that the locations of
/// its variables still hold: at the instructions that control can reach only through unchanged code.
///
/// Even there a dead register may differ. A caller in the same file need not pass an argument that is never read, and a
/// callee there may clobber what no caller needs.
class UnchangedState {
 public:
  /// The instructions that a range of addresses touches, in the new code and in the old.
  struct Span {
    size_t first = 0;
    size_t last = 0;
    size_t old_first = 0;
    size_t old_last = 0;
    bool ends_early = false;  ///< Whether it ends within its last instruction, as GCC says "until this call is made".
  };

  /// There is no `placement` if the function has not changed.
  UnchangedState(const Module& module, const analysis::Contract& contract, const Function& original,
                 const Function& written, const Placement* placement);

  Span between(const Address& begin, const Address& end) const;
  /// The first instruction of a span before which the frame or one of `registers` may differ, or else the span's end.
  size_t first_in_doubt(const Span& span, const RegSet& registers) const;
  /// Whether a span has all its old instructions, and none of them is in doubt.
  bool holds_throughout(const Span& span, const RegSet& registers) const;
  /// Whether a span starts the function, and that place is reached only by a call, with the registers as they were.
  bool holds_on_entry(const Span& span, const RegSet& registers) const;

 private:
  struct Doubt {
    bool is_total = false;
    RegSet registers{};

    /// Merges `other` into this, and returns whether this changed.
    bool add(const Doubt& other);
  };

  void match_insns(const Placement& placement);
  void spread_doubt(const Module& module, const analysis::Contract& contract);
  /// Propagates a node's doubt to the entries of its successors in `before`. Returns whether any grew.
  bool pass_on(std::span<const size_t> successors, std::span<const size_t> old_successors, const RegSet& registers,
               std::vector<Doubt>& before);

  const Function& original_;
  const Function& written_;
  /// A sort key for each instruction's position in the text: twice the index of its statement, plus one if it is
  /// inserted after that statement.
  std::vector<size_t> old_places_;
  std::vector<size_t> places_;
  std::vector<std::optional<size_t>> old_insns_;  ///< For each instruction that keeps its text.
  std::vector<Doubt> doubts_;
  /// For each call within the file, what its callee clobbers. Clang may place a variable there until the call returns,
  /// and a debugger would then show whatever the new callee has put there.
  std::map<size_t, RegSet> clobbered_by_;
  Doubt on_entry_;
};

}  // namespace whittle::assembly::debug

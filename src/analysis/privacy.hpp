#pragma once

#include "analysis/stack.hpp"

namespace whittle::analysis {

/// Which bytes of the stack are private: no other code can observe them, so a replacement may use them as it likes. An
/// access to any other byte is an ordinary memory access. The original decides this for its replacements too.
class FramePrivacy {
 public:
  FramePrivacy(const Function& function, const Cfg& cfg, const Contract& contract, const StackAnalysis& stack);

  /// Whether some of the frame is not private. A replacement then never has less stack in use than the original.
  bool is_shared() const { return is_shared_; }
  /// Whether the accesses to some slot must stay even if its address does not escape, as for a volatile slot.
  bool has_kept_slot() const { return has_kept_slot_; }
  bool is_private(int64_t offset) const {
    return (!is_shared_ && (grows_up_ ? offset >= 0 : offset < 0)) || listed_.contains(offset);
  }
  /// The bytes that are private in a shared frame, or in the home area.
  const std::set<int64_t>& listed_bytes() const { return listed_; }

  /// Whether no callee reads or writes a private byte, in the function that `stack` is the analysis of: the original or
  /// a replacement. That holds of spill slots; and under the ABI's ordinary rules, of the saves of registers. A callee
  /// may take any other slot for an argument, or find it by walking the stack.
  bool is_hidden_from_callees(int64_t offset, const StackAnalysis& stack) const;
  /// Whether the ABI's ordinary rules apply, and the byte is part of a save in a place where the original has nothing
  /// else.
  bool is_ordinary_save(int64_t offset, const StackAnalysis& stack) const;
  /// Whether the original stores to a byte.
  bool is_stored(int64_t offset) const { return stored_.contains(offset); }

 private:
  class Finder;

  bool grows_up_;
  bool hides_saves_;
  bool is_shared_ = false;
  bool has_kept_slot_ = false;
  std::set<int64_t> listed_;
  std::set<int64_t> spills_;
  std::map<int64_t, bool> stored_;  ///< With whether it is a save.
};

}  // namespace whittle::analysis

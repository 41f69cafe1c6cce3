#pragma once

#include "verify/lockstep/stack.hpp"

namespace whittle::verify::lockstep {

/// The private part of a function's stack, cut into cells that no access covers in part. The original says which bytes
/// are private, for its replacements too. Making one throws `Unsupported` if an access does not fit that.
class Frame {
 public:
  struct Cell {
    int64_t offset = 0;
    unsigned bytes = 0;
    int64_t depth = 0;         ///< How much stack must be in use for it to be. Less than one in the home area.
    bool is_save = false;      ///< Whether it serves only to restore a register.
    bool is_stored = false;    ///< Whether the original stores to it...
    bool is_variable = false;  ///< ...anything but a saved register.
  };
  /// The cells of an access, first and one past the last.
  using Span = std::pair<size_t, size_t>;

  Frame(const Program& program, const StackTrace& trace, bool is_volatile);
  Frame(const Program& program, const StackTrace& trace, const Frame& original);

  /// Whether others may reach the frame, so that only the slots of saved registers are private, if any are.
  bool is_shared() const { return is_shared_; }
  bool is_private(int64_t offset) const { return (!is_shared_ && depth_at(offset) > 0) || others_.contains(offset); }
  /// The bytes that are private in the home area, or in a shared frame.
  const std::set<int64_t>& other_private_bytes() const { return others_; }
  const std::vector<Cell>& cells() const { return cells_; }
  Span span(int64_t offset, unsigned bytes) const;
  /// Empty unless the op is a private access.
  const Span& span_of(Position op) const { return spans_[op]; }

  /// For each amount of stack in use at a call: the depth up to which the frame holds none of its arguments.
  using Locals = std::map<int64_t, int64_t>;
  void set_locals(Locals locals) { locals_ = std::move(locals); }
  /// Whether a call that is made with `in_use` bytes of stack may take the byte at `depth` as an argument, or have it
  /// for its home area.
  bool is_outgoing(int64_t depth, std::optional<int64_t> in_use) const;
  /// The depth of the first cell that the function loads from beyond a word that it never stores to, seen from the
  /// arguments of a call.
  int64_t first_loaded_past_gap(int64_t in_use) const;
  int64_t depth_at(int64_t offset) const { return abi_->stack_grows_up ? offset + 1 : -offset; }

  /// Whether a call or an exit lets the outside see the cell.
  bool shows(const Cell& cell, const Op& op, const Meeting& meeting, const StackTrace::Note& note) const;
  /// Whether a call may change it.
  bool yields(const Cell& cell, const Meeting& meeting, const StackTrace::Note& note) const;

  /// Why a function with this frame may not replace the original, if it may not.
  std::string objection(const Frame& original) const;

 private:
  struct Use {
    bool is_loaded = false;
    bool is_saved = false;
    bool is_overwritten = false;  ///< By anything but a saved register.

    bool is_save() const { return is_loaded && is_saved && !is_overwritten; }
  };

  Use use_of(int64_t offset) const { return uses_.contains(offset) ? uses_.at(offset) : Use{}; }
  void survey(const Program& program, const StackTrace& trace);
  void note_access(const Program& program, const StackTrace& trace, Position at, const isa::RegSet& saved);
  void claim_saves(const Program& program, const StackTrace& trace);
  void claim_home_area(const Program& program, const StackTrace& trace);
  void cut(const Program& program, const StackTrace& trace, const Frame& original);

  const isa::Abi* abi_;
  int64_t word_;  ///< In bytes.
  bool is_shared_ = false;
  std::set<int64_t> others_;
  Locals locals_;
  absl::flat_hash_map<int64_t, Use> uses_;  ///< By byte.
  std::vector<Cell> cells_;
  std::vector<Span> spans_;
  std::set<int64_t> depths_;
  std::set<int64_t> save_area_;  ///< The bytes that it touches where the processor may spill a window, by depth.
  bool has_misaligned_slot_ = false;
  bool has_variable_depth_ = false;
};

}  // namespace whittle::verify::lockstep

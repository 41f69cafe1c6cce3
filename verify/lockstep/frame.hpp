#pragma once

#include "analysis/privacy.hpp"
#include "verify/program.hpp"

namespace whittle::verify::lockstep {

/// The private part of a function's stack, divided into cells so that every access covers whole cells. The constructor
/// throws `Unsupported` if an access does not fit.
class Frame {
 public:
  struct Cell {
    int64_t offset = 0;
    unsigned bytes = 0;
    int64_t depth = 0;       ///< The stack depth at which it is allocated. Below one in the home area.
    bool is_stored = false;  ///< Whether the original stores to it.
    bool is_hidden = false;  ///< Whether no callee reads or writes it.
    bool is_save = false;    ///< Whether it only saves a register, so that not even a barrier changes it.
  };
  /// The cells of an access, first and one past the last.
  using Span = std::pair<size_t, size_t>;

  /// `privacy` is that of the original. A replacement also has the cells of the `original`.
  Frame(const Program& program, std::shared_ptr<const analysis::FramePrivacy> privacy, const Frame* original = nullptr);

  const std::shared_ptr<const analysis::FramePrivacy>& privacy() const { return privacy_; }
  bool is_shared() const { return privacy_->is_shared(); }
  const std::vector<Cell>& cells() const { return cells_; }
  Span span(int64_t offset, unsigned bytes) const;
  /// Empty unless the op is a private access.
  const Span& span_of(Position op) const { return spans_[op]; }

  /// Whether the cell is observable at a call or an exit.
  static bool shows(const Cell& cell, const MicroOp& op, const ObservableEvent& event);
  /// Whether a call may change it.
  bool yields(const Cell& cell, const MicroOp& op, const ObservableEvent& event) const;

  /// The function's footprint, except for the parts that only symbolic execution finds.
  const Footprint& footprint() const { return footprint_; }

 private:
  void scan(const Program& program);
  void note_access(const Program& program, Position at);
  void cut(const Program& program, const Frame* original);

  const isa::Abi* abi_;
  int64_t word_;  ///< In bytes.
  std::shared_ptr<const analysis::FramePrivacy> privacy_;
  std::vector<Cell> cells_;
  std::vector<Span> spans_;
  Footprint footprint_;
};

}  // namespace whittle::verify::lockstep

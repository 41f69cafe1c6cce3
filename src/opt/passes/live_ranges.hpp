#pragma once

#include "opt/editor.hpp"

namespace whittle::opt {

/// The live ranges of a function, or webs: definitions and uses of a register that must keep one register together.
struct LiveRanges {
  static constexpr uint32_t kNone = UINT32_MAX;
  struct Range {
    Reg reg = 0;
    RegSet allowed;                   ///< It holds `reg`.
    std::vector<uint32_t> conflicts;  ///< The ranges that it interferes with, if it may have another register at all.
    std::vector<uint32_t> insns;      ///< Those that name it, as indices into `LiveRanges::insns`.
  };
  struct Insn {
    Position at;
    absl::InlinedVector<uint32_t, 4> ports;  ///< The range at each port of its form.
  };

  explicit LiveRanges(const Editor& editor);

  std::vector<Range> ranges;
  std::vector<Insn> insns;
};

}  // namespace whittle::opt

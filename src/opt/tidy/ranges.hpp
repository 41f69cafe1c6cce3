#pragma once

#include "opt/survey.hpp"

namespace whittle::opt {

/// The live ranges of a function: the writes and reads of a register that must stay in one register together.
class Ranges {
 public:
  static constexpr size_t kNone = SIZE_MAX;

  struct Range {
    Reg reg = 0;
    RegSet allowed;              ///< It holds `reg`.
    std::vector<size_t> rivals;  ///< The ranges that it cannot share a register with.
    std::vector<size_t> insns;   ///< Those that name it.
  };

  explicit Ranges(const Survey& survey);

  std::vector<Range> ranges;
  /// For each instruction, the range at each of its ports.
  std::vector<std::vector<size_t>> at_ports;
};

}  // namespace whittle::opt

#pragma once

#include <absl/container/inlined_vector.h>
#include <tbb/concurrent_unordered_map.h>

#include <algorithm>
#include <array>

#include "isa/target.hpp"

namespace whittle::sim {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// The cycles of one run of an instruction. `isa::Timing` says what each is.
struct Figures {
  int issue = 1;
  int latency = 1;
  int busy = 1;
};

/// Registers and units are both things to wait for, so they share one numbering.
using Resource = uint8_t;
inline constexpr size_t kMaxUnits = 8;

/// What an instruction needs of the pipeline, whatever the values of its operands.
struct Usage {
  struct Need {
    Resource resource;
    int8_t at;  ///< Cycles after the instruction's start.
  };
  struct Result {
    Reg reg;
    int16_t by;  ///< It is ready this many cycles after the start, if that is less than the latency.
  };
  absl::InlinedVector<Need, 4> needs;
  absl::InlinedVector<Result, 4> results;
  Resource unit = 0;  ///< Zero if it occupies none.
  int wait_states = 0;

  /// Sets of the kinds of instruction that another may overlap: a bit for each timing class that
  /// `isa::Timing::overlaps` names, and these two.
  static constexpr uint16_t kShort = 1;
  static constexpr uint16_t kFirstOfPair = 2;
  uint16_t kinds = 0;     ///< Those that it is of.
  uint16_t overlaps = 0;  ///< Right after one of these, it may start a cycle early.
};

/// A core's timings for the forms of one instruction set.
class Model {
 public:
  explicit Model(const isa::Target& target);

  const isa::Target& target() const { return target_; }
  const isa::FormTiming& timing(const isa::Form& form) const;
  Usage usage(const isa::Instruction& instruction) const;
  /// The cycles that an annulled delay slot takes.
  int annulled() const { return 1 + static_cast<int>(target_.core.wait_states); }
  /// The extra cycles of a jump to an instruction of so many bytes at an address.
  int straddle(Bits address, unsigned bytes) const {
    const unsigned word = target_.isa->word / 8;
    return address % word != 0 && (address % word) + bytes > word ? target_.core.straddle : 0;
  }
  /// The name of a register or unit.
  std::string name_of(Resource resource) const;

 private:
  const isa::Target& target_;
  std::vector<std::string> units_;
  std::map<std::string, uint16_t, std::less<>> kinds_;  ///< By the classes that others overlap, their bits.
  bool folds_ = false;                                  ///< Whether any class overlaps short instructions.
  mutable tbb::concurrent_unordered_map<const isa::Form*, isa::FormTiming> timings_;
};

/// An in-order pipeline with interlocks. A core that issues two instructions at once overlaps the second with the
/// first.
class Pipeline {
 public:
  /// Why an instruction started late.
  struct Stall {
    int cycles = 0;
    Resource cause = 0;
  };

  Pipeline() { ready_.fill(kLongAgo); }

  /// The cycle in which the next instruction could start.
  int64_t now() const { return now_; }
  /// Forgets all results that are under way.
  void drain() {
    ready_.fill(kLongAgo);
    last_kinds_ = 0;
  }
  void idle(int cycles) { now_ += cycles; }

  Stall issue(const Usage& usage, const Figures& figures) {
    now_ += usage.wait_states;
    int64_t start = (usage.overlaps & last_kinds_) != 0 && usage.wait_states == 0 ? now_ - 1 : now_;
    Stall stall;
    for (const auto& [resource, at] : usage.needs) {
      if (ready_[resource] - at <= start) continue;
      start = ready_[resource] - at;
      stall = {.cycles = static_cast<int>(start - now_), .cause = resource};
    }
    for (const auto& [reg, by] : usage.results) ready_[reg] = start + std::min<int>(figures.latency, by);
    if (usage.unit != 0) ready_[usage.unit] = start + figures.busy;
    last_kinds_ = usage.kinds;
    if (figures.issue != 1 || start < now_) last_kinds_ &= ~(Usage::kShort | Usage::kFirstOfPair);
    now_ = start + figures.issue;
    return stall;
  }

  /// Follows a register that has got another name.
  void rename(Reg from, Reg to) { ready_[to] = std::exchange(ready_[from], kLongAgo); }

  /// How long an instruction that reads `registers` would stall now.
  int wait_for(const std::vector<Reg>& registers) const {
    int64_t start = now_;
    for (const Reg reg : registers) start = std::max(start, ready_[reg]);
    return static_cast<int>(start - now_);
  }

  /// All that can still delay an instruction. Pipelines that agree on this behave alike from here on.
  std::vector<std::pair<Resource, int>> pending() const {
    std::vector<std::pair<Resource, int>> list;
    for (size_t i = 0; i < ready_.size(); ++i) {
      if (ready_[i] >= now_ - (last_kinds_ == 0 ? 0 : 1)) list.emplace_back(i, ready_[i] - now_);
    }
    if (last_kinds_ != 0) list.emplace_back(ready_.size(), last_kinds_);
    return list;
  }

 private:
  static constexpr int64_t kLongAgo = -100;
  int64_t now_ = 0;
  uint16_t last_kinds_ = 0;
  std::array<int64_t, isa::kMaxRegisters + kMaxUnits> ready_{};
};

}  // namespace whittle::sim

#pragma once

#include <functional>
#include <span>

#include "code/image.hpp"
#include "sim/memory.hpp"
#include "sim/pipeline.hpp"
#include "support/deadline.hpp"
#include "term/tape.hpp"

namespace whittle::sim {

/// What the simulator gives for an unpredictable value: something that no code gets right by luck.
inline constexpr Bits kJunk = 0xbad0'5eed'bad0'5eed;

/// One instruction's passage through the pipeline.
struct Passage {
  const code::Image::Placed* placed = nullptr;
  Bits address = 0;
  int64_t start = 0;
  Pipeline::Stall stall;
  int wait_states = 0;
  int issue = 0;
  bool is_annulled = false;
};

enum class Stop : uint8_t { Returned, Trap, System, Leave, Fault, Limit };
std::string_view describe(Stop stop);

struct Outcome {
  Stop stop = Stop::Returned;
  Bits address = 0;  ///< Of the instruction that stopped the run.
  Bits code = 0;     ///< Of a trap or system call.
  uint64_t instructions = 0;
  int64_t cycles = 0;
  int result_wait = 0;  ///< The stall of a caller whose first instruction reads a result register.
};

/// Runs a program from its spec, and counts its cycles by the core's model.
class Machine {
 public:
  Machine(const Model& model, const code::Image& image);

  Bits get(Reg reg) const { return tape_[slots_[reg]]; }
  void set(Reg reg, Bits value);
  Memory& memory() { return memory_; }

  struct Limits {
    uint64_t instructions = UINT64_MAX;
    Deadline deadline{};
  };
  /// Calls the function at `address`, passing words as the ABI does. Other registers keep what they hold.
  Outcome call(Bits address, std::span<const Bits> arguments, const Limits& limits);
  /// Runs from `address` until control reaches `end`, or something else stops it.
  Outcome run(Bits address, Bits end, const Limits& limits);

  /// If set, told of each instruction.
  std::function<void(const Passage&)> observer;

 private:
  using Slot = term::Tape::Slot;
  struct Transfer {
    bool is_store;
    unsigned bytes;
    Slot guard;
    Slot address;
    Slot value;
  };
  /// An instruction as steps of the tape. Those before `middle` give the addresses; the rest may use what was loaded.
  struct Compiled {
    const code::Image::Placed* placed = nullptr;
    Bits address = 0;
    Bits end = 0;
    size_t first = 0;
    size_t middle = 0;
    size_t last = 0;
    std::vector<Transfer> transfers;
    absl::InlinedVector<std::pair<Slot, Slot>, 2> writes;  ///< A register's slot, and that of its new value.
    Slot stops = 0;
    Slot fault = 0;
    Slot jumps = 0;
    Slot target = 0;
    Slot skips_slot = 0;
    Slot code = 0;
    std::array<Slot, 3> figures{};
    bool has_slot = false;
    bool is_branch = false;
    isa::Event event = isa::Event::None;
    Usage usage;
    Compiled* next = nullptr;   ///< The instruction at `end`, once it is known.
    Compiled* taken = nullptr;  ///< Where it last jumped to.
  };

  Compiled& fetch(Bits address);
  Compiled compile(Bits address, const code::Image::Placed& placed);
  /// Runs one instruction, and says whether the run goes on.
  bool execute(const Compiled& step, Outcome& outcome);
  bool run_slot(Compiled& jump, Outcome& outcome);
  void predict(const Compiled& branch, bool was_taken);

  const Model& model_;
  const code::Image& image_;
  Memory memory_;
  term::Tape tape_;
  std::vector<Slot> slots_;
  Slot predicted_;
  absl::flat_hash_map<Bits, std::unique_ptr<Compiled>> compiled_;
  Pipeline pipeline_;
  const Compiled* remembered_ = nullptr;  ///< The branch that the predictor expects to be taken.
};

}  // namespace whittle::sim

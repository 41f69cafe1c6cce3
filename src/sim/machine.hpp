#pragma once

#include <functional>
#include <span>

#include "code/image.hpp"
#include "sim/memory.hpp"
#include "sim/pipeline.hpp"
#include "sim/program.hpp"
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
  bool is_taken = false;  ///< Whether it jumps.
};

enum class Stop : uint8_t {
  Returned,
  Exited,     ///< By a system call.
  Undefined,  ///< At a jump to a symbol that nothing defines.
  Trap,
  System,
  Leave,
  Fault,
  Limit,
};
std::string_view describe(Stop stop);

struct Outcome {
  Stop stop = Stop::Returned;
  const code::Image::Placed* last =
      nullptr;       ///< The instruction that stopped the run. It lives as long as the machine.
  Bits address = 0;  ///< Of that instruction.
  Bits next = 0;     ///< After a return or a jump to an undefined symbol: where control went, with its state.
  Bits code = 0;     ///< Of a trap or system call; or the exit status.
  uint64_t instructions = 0;
  int64_t cycles = 0;
  int64_t slot_cycles = 0;  ///< Those spent in delay slots that are empty or annulled.
  int result_wait = 0;      ///< The stall of a caller whose first instruction reads a result register.
};

/// Runs a program from its spec, and counts its cycles by the core's model.
///
/// A *pointer* to code is its address with the state of its instruction set in the low bits.
class Machine {
 public:
  Machine(const Model& model, const code::Image& image);

  Bits get(Reg reg) const { return tape_[slots_[reg]]; }
  void set(Reg reg, Bits value);
  Memory& memory() { return memory_; }
  /// Where `call` puts the stack pointer.
  Bits stack_start() const;

  struct Limits {
    uint64_t instructions = UINT64_MAX;
    Deadline deadline{};
  };
  /// Calls a function from code in the same state, passing words as the ABI does. Other registers keep what they hold.
  Outcome call(Bits pointer, std::span<const Bits> arguments, const Limits& limits);
  /// Runs until control reaches the address `end`, in any state, or something else stops it.
  Outcome run(Bits pointer, Bits end, const Limits& limits);

  /// If set, told of each instruction.
  std::function<void(const Passage&)> observer;
  /// If set, carries out the target's system calls and says whether the run goes on. If not, it may say why.
  std::function<bool(Outcome&)> system;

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
    Bits pointer = 0;
    Bits end = 0;  ///< The pointer to what follows.
    size_t first = 0;
    size_t middle = 0;
    size_t last = 0;
    std::vector<Transfer> transfers;
    absl::InlinedVector<std::pair<Slot, Slot>, 2> writes;  ///< A register's slot, and that of its new value.
    Slot stops = 0;
    Slot fault = 0;
    Slot jumps = 0;
    Slot target = 0;  ///< A pointer.
    Slot skips_slot = 0;
    Slot code = 0;
    Slot rotation = 0;
    std::array<Slot, 3> figures{};
    bool has_slot = false;
    bool does_nothing = false;
    bool is_branch = false;
    bool rotates = false;
    isa::Event event = isa::Event::None;
    Usage usage;
    Compiled* next = nullptr;   ///< The instruction at `end`, once it is known.
    Compiled* taken = nullptr;  ///< Where it last jumped to.
  };

  /// Null at the address of an undefined symbol.
  Compiled* fetch(Bits pointer);
  Compiled compile(Bits pointer, const code::Image::Placed& placed);
  /// Runs one instruction, and says whether the run goes on.
  bool execute(const Compiled& step, Outcome& outcome);
  /// For an instruction that raises an event or a fault: says whether the run goes on all the same.
  bool survives(const Compiled& step, Outcome& outcome);
  void observe(const Compiled& step, const Pipeline::Stall& stall, int issue) const;
  /// If control has run into the end of the hardware loop, counts it down and goes to its start.
  bool loops_back(Bits& pointer);
  void rotate(int64_t count);
  /// A value for the link register, and the address that a return with it goes to.
  std::pair<Bits, Bits> return_address(Bits callee) const;
  /// Finds what comes after an instruction that has run, and runs its slot. Says whether the run goes on.
  bool move_on(Compiled& step, Outcome& outcome, Bits& pointer, Compiled**& link);
  bool run_slot(Compiled& jump, Outcome& outcome);
  void predict(const Compiled& branch, bool was_taken);

  const Model& model_;
  const isa::Isa& isa_;
  const Bits state_mask_;
  Memory memory_;
  Program program_;
  const std::map<std::string, Bits>& symbols_;
  term::Tape tape_;
  std::vector<Slot> slots_;
  Slot predicted_;
  Slot loop_count_;                  ///< That of zero, if there is no hardware loop.
  std::vector<Bits> outer_windows_;  ///< The registers that have left the window, however many.
  absl::flat_hash_map<Bits, std::unique_ptr<Compiled>> compiled_;
  Pipeline pipeline_;
  const Compiled* remembered_ = nullptr;  ///< The branch that the predictor expects to be taken.
};

}  // namespace whittle::sim

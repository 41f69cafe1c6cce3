#pragma once

#include <functional>
#include <span>

#include "link/image.hpp"
#include "sim/memory.hpp"
#include "sim/pipeline.hpp"
#include "sim/program.hpp"
#include "support/deadline.hpp"
#include "term/tape.hpp"

namespace whittle::sim {

/// What the simulator holds in place of an undefined value.
inline constexpr Bits kJunk = 0xbad0'5eed'bad0'5eed;

/// The record of one executed instruction and its timing.
struct Passage {
  const linker::Image::Placed* placed = nullptr;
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
  const linker::Image::Placed* last =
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
  Machine(const Model& model, const linker::Image& image);

  Bits get(Reg reg) const { return tape_[slots_[reg]]; }
  /// As `get`, but it throws `UndefinedValue` if a bit is undefined. `use` says what the value is for.
  Bits get_defined(Reg reg, std::string_view use) const;
  Undefined undefined(Reg reg) const { return undefined_registers_[reg] ? undefined_[reg] : Undefined(); }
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
  /// Calls the constructors of the image, as start-up code would. Throws `InputError` if one does not return.
  void construct(const linker::Image& image, const Limits& limits);
  /// Runs until control reaches the address `end`, in any state, or something else stops it. Throws `UndefinedValue` if
  /// its path, an address or its timing depends on undefined bits.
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
  /// An instruction compiled to tape operations. Those before `middle` compute the addresses; the rest may use loaded
  /// values.
  struct Compiled {
    struct Result {
      Reg reg;
      Slot value;
      bool is_own_cause;  ///< Whether the instruction itself may leave bits of it undefined.
    };
    const linker::Image::Placed* placed = nullptr;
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
    isa::PrefixState prefixes;  ///< After it.
    int straddle = 0;           ///< The extra cycles of a jump to it.
    Usage usage;
    RegSet reads;
    RegSet written;
    std::vector<Reg> read_list;  ///< The members of `reads`.
    std::vector<Result> results;
    std::vector<std::pair<Slot, Bits>> undefined;  ///< The slots of the spec's undefined values, with their bits.
    bool lacks_symbol = false;                     ///< Whether it computes with a symbol that nothing defines.
    std::string cause;                             ///< Of what it leaves undefined, if it may.
    Compiled* next = nullptr;                      ///< The instruction at `end`, once it is known.
    Compiled* taken = nullptr;                     ///< Where it last jumped to.
  };

  /// Null at the address of an undefined symbol.
  Compiled* fetch(Bits pointer, const isa::PrefixState& prefixes);
  Compiled compile(Bits pointer, const linker::Image::Placed& placed);
  /// Runs one instruction, and says whether the run goes on.
  bool execute(const Compiled& step, Outcome& outcome);
  /// For an instruction that raises an event or a fault: returns whether the run continues anyway.
  bool survives(const Compiled& step, Outcome& outcome);
  void observe(const Compiled& step, const Pipeline::Stall& stall, int issue) const;
  /// If control has run into the end of the hardware loop, counts it down and goes to its start.
  bool loops_back(Bits& pointer);
  void rotate(int64_t count);
  /// A value for the link register, and the address that a return with it goes to.
  std::pair<Bits, Bits> return_address(Bits callee) const;
  /// Finds the successor of an instruction that has run, and runs its delay slot. Returns whether the run continues.
  bool move_on(Compiled& step, Outcome& outcome, Bits& pointer, Compiled**& link);
  bool run_slot(Compiled& jump, Outcome& outcome);
  void predict(const Compiled& branch, bool was_taken);

  void set_undefined(Reg reg, const Undefined& value);
  /// For an evaluated instruction that involves undefined bits: computes `shadow_`, checks that only its results depend
  /// on them, and returns their cause.
  const std::string* follow_undefined(const Compiled& step);
  void spread_undefined(size_t first, size_t last);
  /// Notes which bits of its results are undefined.
  void keep_undefined(const Compiled& step, const std::string* cause);
  /// Its line or address, and its text.
  std::string place_of(const Compiled& step) const;

  const Model& model_;
  const isa::Isa& isa_;
  const Bits state_mask_;
  Memory memory_;
  Program program_;
  const std::map<std::string, Bits>& symbols_;
  std::optional<Bits> stack_;
  term::Tape tape_;
  std::vector<Slot> slots_;
  Slot predicted_;
  Slot loop_count_;  ///< The slot of the hardware loop's count, or of zero if there is none.
  RegSet undefined_registers_;
  std::vector<Undefined> undefined_;  ///< By register. It counts only for those of `undefined_registers_`.
  std::vector<Bits> shadow_;          ///< The undefined bits of each tape slot, for the current instruction.
  std::vector<std::pair<Bits, Undefined>> outer_windows_;  ///< The registers that have left the window, however many.
  absl::flat_hash_map<Bits, std::unique_ptr<Compiled>> compiled_;
  int refill_ = 0;  ///< The `straddle` that the running instruction has waited for.
  Pipeline pipeline_;
  const Compiled* remembered_ = nullptr;  ///< The branch that the predictor expects to be taken.
};

}  // namespace whittle::sim

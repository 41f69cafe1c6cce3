#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/entries.hpp"
#include "ir/facts.hpp"
#include "ir/literals.hpp"
#include "isa/target.hpp"

namespace whittle::ir {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// An instruction in its place.
struct Instruction {
  Instruction(isa::Instruction made, size_t from_statement)
      : instruction(std::move(made)), effect(shared_effect_of(instruction)), statement(from_statement) {}

  isa::Instruction instruction;
  std::shared_ptr<const isa::Effect> effect;
  size_t statement;  ///< The statement that it came from, or that it replaces.

  bool is_pinned = false;          ///< Whether it must keep its text, and its order among such instructions.
  bool is_glued = false;           ///< Whether nothing may come between it and the instruction before.
  std::optional<uint8_t> share{};  ///< If its statement only stands for it: the bytes that it accounts for.

  bool is_spill = false;     ///< Whether the compiler says that it touches only spill slots.
  bool is_volatile = false;  ///< Whether the compiler says that it may touch something volatile.
  bool is_fixed =
      false;  ///< Whether the compiler says that it does more than it seems to, as the stack protector does.
  /// Whether running it is a purpose in itself, as with a nop that waits. A replacement must run it at the same points,
  /// on the same operands.
  bool is_deliberate = false;

  bool is_aligned = false;  ///< Whether a directive of its file makes it start a word.
  bool is_padded = false;   ///< Whether a new one is to do so.
  bool is_far = false;      ///< Whether it is a branch so far from its target that the tools add a jump.
  std::optional<double>
      probability{};  ///< How likely it is to jump, if it may go either way and that has been settled.

  // These are set in a `BlockGraph`.
  bool is_frozen = false;    ///< Whether passes must leave it as it is and where it is, as they must a pinned one.
  bool was_in_slot = false;  ///< Whether it has stood in a delay slot, and so can again.
  std::optional<uint32_t> origin{};  ///< Its index in the function that the graph was made from, if it is from there.
  /// For each access, its offset from the stack pointer on entry. Empty unless all are to the stack at known places.
  absl::InlinedVector<int32_t, 2> frame_offsets{};

  unsigned bytes() const { return share ? *share : instruction.bytes() * (is_far ? 2 : 1); }
  /// Whether nothing is known of it, so that it may read and write the whole frame and all memory.
  bool is_opaque() const { return instruction.form->is_invented && effect->event == isa::Event::Barrier; }
  /// Whether it is the opaque instruction that stands for no instruction, on either side of inline assembly.
  bool is_fence() const { return is_opaque() && instruction.bytes() == 0; }
  /// The machine instructions that it assembles to.
  unsigned length() const;
  /// The register in which it leaves a return address, if it is a call.
  std::optional<Reg> link() const { return effect->link; }
  bool is_prefix() const { return instruction.form->is(isa::spec::Entry::Kind::Prefix); }
  /// Whether it has its predicate from a prefix before it.
  bool is_covered() const { return instruction.form->condition != 0 && instruction.form->isa->has_prefixes(); }
  /// Whether it changes nothing at all, as a nop does.
  bool is_idle() const {
    return effect->written.none() && !effect->touches_memory() && !effect->transfers() && !is_prefix();
  }
  /// The instruction as it is when its predicate holds.
  isa::Instruction unconditional() const;
  /// Whether control never runs on from it, or from its slot, to what follows.
  bool never_passes() const { return effect->jumps.is_ones() && !link(); }
};

/// New code. Its branches have no targets yet, and stay within it or go to its end.
struct Fragment {
  std::vector<isa::Instruction> instructions;
  std::map<size_t, size_t> branches{};  ///< The instruction that each goes to.
};

struct Function {
  std::string name;
  Location where;
  const isa::Isa* isa = nullptr;  ///< The instruction set in the state that its code is in.
  std::vector<Instruction> insns;
  std::map<std::string, size_t> labels;  ///< The instruction that each label precedes.
  std::vector<size_t> statements;        ///< All that lie in it, labels and directives included.

  std::string unreadable;  ///< The first instruction that is opaque since it could not be read, as an error message.
  std::string obstacle;    ///< Why the instructions are not all there is to know about it.
  std::string protection;  ///< Why it must stay as it is.
  bool is_rigid = false;   ///< Whether it can only be replaced whole, as when it branches by a count of bytes.
  bool is_weak = false;
  unsigned spare_label = 1;                    ///< No numbered label of its file, or of its new code, is as high.
  std::map<std::string, unsigned> new_labels;  ///< Those of its new code, with their numbers.

  std::shared_ptr<const CompilerFacts> facts;  ///< Null if there are none.
  std::shared_ptr<const Literals> literals;    ///< Those of its file.
  std::shared_ptr<const Entries> entries = std::make_shared<Entries>();
  std::set<std::string> own_literals;  ///< Those that nothing else names, and that go if it stops naming them.

  /// The function with `code` in place of instructions `first` to `last - 1`. Nothing may jump to those after the
  /// first.
  Function with(size_t first, size_t last, Fragment code) const;
  Function without_code() const;
  /// Makes a numbered label, such as `7:`, for the instruction at `index`.
  std::string add_label(size_t index);
  /// A label, as the instruction at `index` must name it.
  std::shared_ptr<const isa::Symbolic> operand_for(const std::string& label, size_t index) const;
  /// Makes the jump at `index` go to one of the function's labels.
  void aim(size_t index, const std::string& label);
  /// Gives each instruction that names a label within it the short form that an assembler would.
  void relax();
  /// The labels of its first instruction.
  std::vector<std::string> entry_labels() const;
  /// The symbols that its instructions name.
  std::set<std::string> symbols() const;
  /// The most that `Instruction::is_padded` adds.
  unsigned padding_bytes() const { return (isa->word / 8) - isa->granule; }
  /// With those of its own literals.
  unsigned bytes() const;
  unsigned length() const;
};

/// The name under which `Function::labels` has a numbered label of new code.
std::string new_label(size_t number);

/// Gives an instruction at address `from` the form that the tools would for a label at `to`. Says whether that reaches.
bool fit_to_label(Instruction& insn, Bits from, Bits to);

/// New instructions for old ones. Each takes the statement of an old one that is the same, or else of the same form, so
/// that it keeps its source line. A jump takes the probability of one to the same place.
std::vector<Instruction> in_place_of(std::span<const Instruction> old, std::vector<isa::Instruction> code);

/// The instructions, with the labels that they jump to, one to a line.
std::vector<std::string> listing(const Function& function);

}  // namespace whittle::ir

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
  Instruction(isa::Instruction made, size_t origin)
      : instruction(std::move(made)),
        effect(std::make_shared<isa::Effect>(effect_of(instruction))),
        statement(origin) {}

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

  bool is_far = false;  ///< Whether it is a branch so far from its target that the tools add a jump.
  std::optional<double>
      probability{};  ///< How likely it is to jump, if it may go either way and that has been settled.

  unsigned bytes() const { return share ? *share : instruction.bytes() * (is_far ? 2 : 1); }
  /// Whether nothing is known of it, so that it may read and write the whole frame and all memory.
  bool is_opaque() const { return instruction.form->is_invented && effect->event == isa::Event::Barrier; }
  /// Whether it is the opaque instruction that stands for no instruction, on either side of inline assembly.
  bool is_fence() const { return is_opaque() && instruction.bytes() == 0; }
  /// The machine instructions that it assembles to.
  unsigned length() const;
  /// The register in which it leaves a return address, if it is a call.
  std::optional<Reg> link() const;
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
  /// The same in place. `relax` must follow the last such change.
  void replace(size_t first, size_t last, Fragment code);
  /// Makes a branch that will stand at instruction `from` go to a new label before instruction `to`, which must not be
  /// the first.
  void aim(isa::Instruction& branch, size_t from, size_t to);
  /// Makes the branch at instruction `from` go to instruction `to`, by a label that is there already if one will do.
  void retarget(size_t from, size_t to);
  /// Gives each branch within it the short form that an assembler would.
  void relax();
  /// The labels of its first instruction.
  std::vector<std::string> entry_labels() const;
  /// The symbols that its instructions name.
  std::set<std::string> symbols() const;
  /// With those of its own literals.
  unsigned bytes() const;
  unsigned length() const;
};

/// The instructions, with the labels that they jump to, one to a line.
std::vector<std::string> listing(const Function& function);

}  // namespace whittle::ir

#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/registers.hpp"
#include "isa/spec/ast.hpp"

namespace whittle::isa {

class Form;
class Isa;

struct Operand {
  enum class Kind : uint8_t {
    Register,
    Signed,
    Unsigned,
    Either,  ///< A number that may be written signed or unsigned.
    Label,
    List,   ///< Registers of a class, as a bit for each code.
    Field,  ///< Bits of the encoding that the spelling does not show.
  };
  Kind kind = Kind::Field;
  std::string name;
  unsigned width = 0;  ///< Of the number, or of the register's code.
  const RegisterClass* registers = nullptr;
  bool is_derived = false;  ///< Whether a `with` clause computes it from the encoded operands.
  bool is_float = false;    ///< Whether it is the bits of a single, which is written as a decimal fraction.

  bool is_register() const { return kind == Kind::Register; }
};

/// A part of an instruction's assembly syntax: plain text, or an operand.
struct Piece {
  std::string text;
  int operand = -1;
};
using Syntax = std::vector<Piece>;

/// A run of bits in an encoding: fixed ones, or a slice of an operand.
struct BitRun {
  int operand = -1;
  Bits value = 0;  ///< The fixed bits, or the lowest bit of the slice.
  unsigned width = 0;
};

/// What the names of an entry, or of the row that it takes from a choice, stand for.
struct Binding {
  const spec::Pattern* pattern = nullptr;
  const spec::Choice* choice = nullptr;
  const spec::Row* row = nullptr;
  std::vector<std::pair<std::string_view, int>> operands;
  std::string_view name;             ///< Of the operand that a row stands for.
  size_t number = 0;                 ///< Of a row, among all that its choice stands for.
  std::vector<const Binding*> rows;  ///< The forms of an entry share them.
  Syntax syntax;                     ///< Of a row.
  std::vector<BitRun> bits;          ///< Highest first.
};

/// A register that a form uses: one that an operand names, or a fixed one.
struct Port {
  int operand = -1;
  Reg fixed = 0;
  Term before;  ///< The variable for its old value.
  Term after;   ///< Null unless it is written.
  bool is_read = false;
  int list = -1;     ///< If it is used only where a list holds it: that operand...
  unsigned bit = 0;  ///< ...and its bit there.
  Reg part = 0;      ///< Which one it is, of the registers that its operand spans.
};

struct Access {
  bool is_store = false;
  Term guard;
  Term address;  ///< Of the first byte that it touches.
  /// The address that the instruction computes. It differs from `address` only where the machine rounds it down: a
  /// word that is requested at 6 is then at 4. New code must not rely on that, since the rounding is often switched
  /// off, or missing from the machine's successors.
  Term requested;
  Term value;  ///< What a store writes, or the variable for what a load reads.

  unsigned bytes() const { return value.width() / 8; }
  /// The same access with `change` applied to each term.
  template <typename Change>
  Access with(Change&& change) const {
    return {is_store, change(guard), change(address), change(requested), change(value)};
  }
};

/// What an access of so many bytes must be aligned to: its size, or a word if that is less. Odd sizes need nothing.
unsigned alignment_of(unsigned bytes, unsigned word);
/// When the requested address lacks that alignment.
Term is_misaligned(const Access& access, unsigned word);

/// An intended interaction with the world outside the program, such as a system call.
enum class Event : uint8_t {
  None,
  Trap,     ///< A failed check. Its handler learns the code, and does not come back.
  System,   ///< Its handler may read and change anything, and may come back.
  Barrier,  ///< It has effects that the spec cannot describe, so it is never moved or removed.
  Leave,    ///< A return from an exception.
};

/// What an instruction does besides writing registers. All terms read the state before it.
struct Actions {
  std::vector<Access> accesses;
  Term fault;  ///< When it takes an incidental fault, such as an overflow or a misaligned access.
  Term jumps;
  Term target;  ///< Null if it never jumps.
  Term state;   ///< The state that the jump enters, as a word. Null if it stays in its own.
  bool has_slot = false;
  Term skips_slot;
  Event event = Event::None;
  Term raises;  ///< When the event happens.
  Term code;
  Term rotation;                ///< If set, the registers by which the window moves, before the writes take effect.
  Term predicate;               ///< If set, when it runs at all. The other terms take that into account already.
  std::vector<Term> undefined;  ///< Variables for values that the architecture leaves unpredictable.

  /// Whether it is a barrier or a system call, at which the whole frame may be read, and all but saved registers
  /// changed.
  bool sees_whole_frame() const { return event == Event::Barrier || event == Event::System; }

  /// Calls `visit` on each term that is not null, but for `undefined`.
  template <typename Self, typename Visit>
  static void each_term(Self& self, Visit visit) {
    for (auto& access : self.accesses) {
      for (auto* term : {&access.guard, &access.address, &access.requested, &access.value}) visit(*term);
    }
    for (auto* term : {&self.fault, &self.jumps, &self.target, &self.state, &self.skips_slot, &self.raises, &self.code,
                       &self.rotation, &self.predicate}) {
      if (*term) visit(*term);
    }
  }
};

/// How a form's operands relate to one another. This is all that reading, printing and encoding need.
struct Rules {
  /// A formula for a hidden encoding field, in terms of a derived operand and of the other fields.
  struct Solution {
    size_t operand = 0;
    size_t field = 0;
    Term value;
    Term mask;  ///< The bits of the field that `value` settles.
  };

  /// Per operand, the variable for the number written; for a register, for its index.
  std::vector<Term> operands;
  /// Per operand, what a derived one is in terms of the others and of the instruction's address.
  std::vector<Term> definitions;
  std::vector<Solution> solutions;  ///< One for each derived operand that has a field: for its widest.
  std::vector<Term> conditions;     ///< Which operands are allowed.
  /// For an alias: the value of each `{expression}` in its expansion.
  std::map<const spec::Output*, Term> outputs;
};

/// The semantics of a form, as terms.
struct Meaning : Rules {
  std::vector<Port> ports;
  Actions actions;
};

/// A hazard is a bit of state that only records when a result would be unpredictable. Proofs track hazards. For all
/// else they are clear, so that they add no dependences between instructions.
enum class Hazards : uint8_t { Clear, Tracked };

/// Maps the operands of a short form or an idiom to those of a full form, in both directions. For example, `c.add a, b`
/// is `add a, a, b`.
struct Shorthand {
  /// Where an operand of the full form comes from.
  struct Source {
    int operand = -1;  ///< An operand of the short form, or -1.
    Bits value = 0;    ///< The fixed value, if `operand` is -1.
  };
  const Form* short_form = nullptr;  ///< Or the idiom.
  const Form* full = nullptr;
  std::vector<Source> sources;
};

/// Which row of its predicate a form has, counted from 1. Zero means that it always runs.
using Condition = uint8_t;

/// One spelling with one encoding and behaviour: an entry of the spec with a row taken from each of its choices.
class Form {
 public:
  const Isa* isa = nullptr;
  uint32_t number = 0;  ///< By which `Isa::form` finds it, unless it is invented.
  const spec::Entry* entry = nullptr;
  Binding binding;
  std::string mnemonic;
  Syntax syntax;  ///< What follows the mnemonic.
  std::vector<Operand> operands;
  std::string timing;
  std::vector<unsigned> unit_bytes;  ///< Each unit is stored in the target's byte order.
  unsigned bytes = 0;
  Bits fixed_mask = 0;  ///< The fixed bits, as a little-endian load of the instruction's bytes sees them.
  Bits fixed_bits = 0;

  const Form* unpredicated = nullptr;  ///< For a predicated form, its unconditional version.
  Condition condition = 0;
  Condition conditions = 0;  ///< How many predicated versions there are.
  bool is_invented = false;  ///< Whether `invent` made it, rather than the spec.

  bool is(spec::Entry::Kind kind) const { return entry->kind == kind; }
  /// Whether it borrows its behaviour from other forms. A short form does too.
  bool is_alias() const { return !entry->expansion.empty(); }
  /// Whether it stands for more than one instruction's bytes, in a way that only the assembler or linker settles.
  bool is_pseudo() const { return is(spec::Entry::Kind::Pseudo) || is(spec::Entry::Kind::Pooled); }
  bool is_decodable() const { return bytes > 0 && !is_pseudo(); }
  /// The unconditional version of this form, which may be the form itself.
  const Form& always() const { return unpredicated == nullptr ? *this : *unpredicated; }
  /// The version with another predicate, from 0 to `conditions`.
  const Form& under(Condition other) const;
  /// All the predicated versions.
  std::vector<const Form*> predicated() const {
    std::vector<const Form*> all;
    while (all.size() < conditions) all.push_back(&under(static_cast<Condition>(all.size() + 1)));
    return all;
  }
  /// Whether a `where` clause rules out all operands, as one on `predicated` may.
  bool is_void() const {
    return std::ranges::any_of(rules().conditions, [](const Term& clause) { return clause.is_zero(); });
  }
  /// Those that stand among the code: all but the word of a pooled form.
  unsigned code_bytes() const { return bytes - (is(spec::Entry::Kind::Pooled) ? unit_bytes.back() : 0); }
  /// Whether one operand names a register that it both reads and writes.
  bool works_in_place() const {
    return std::ranges::any_of(meaning().ports,
                               [](const Port& port) { return port.is_read && port.after && port.operand >= 0; });
  }
  /// Whether one of its registers follows from another, as the second of a pair does.
  bool has_derived_register() const {
    return std::ranges::any_of(operands, [](const Operand& operand) {
      return operand.is_register() && (operand.is_derived || operand.registers->span > 1);
    });
  }
  bool has_label() const { return std::ranges::find(operands, Operand::Kind::Label, &Operand::kind) != operands.end(); }
  const Location& where() const { return entry->pattern.where; }
  /// The spelling, with the operands' names in their places.
  std::string pattern() const;

  // These are worked out on first use, since choices can multiply into thousands of forms.
  const Rules& rules() const;
  const Meaning& meaning(Hazards hazards = Hazards::Clear) const;
  /// Its idioms and short forms, in the order of the spec.
  std::span<const Shorthand> shorthands() const;
  /// Makes this an invented form with the given semantics.
  void assume(const Meaning& given);

 private:
  mutable std::array<std::once_flag, 3> once_;
  mutable std::once_flag has_shorthands_;
  mutable std::vector<Shorthand> shorthands_;
  mutable std::unique_ptr<Rules> rules_;
  mutable std::array<std::unique_ptr<Meaning>, 2> meanings_;
};

}  // namespace whittle::isa

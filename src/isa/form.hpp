#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "isa/registers.hpp"
#include "isa/spec/ast.hpp"

namespace whittle::isa {

class Isa;

struct Operand {
  enum class Kind : uint8_t {
    Register,
    Signed,
    Unsigned,
    Either,  ///< A number that may be written signed or unsigned.
    Label,
    Field,  ///< Bits of the encoding that the spelling does not show.
  };
  Kind kind = Kind::Field;
  std::string name;
  unsigned width = 0;  ///< Of the number, or of the register's code.
  const RegisterClass* registers = nullptr;
  bool is_derived = false;  ///< Whether a `with` clause computes it from the encoded operands.

  bool is_register() const { return kind == Kind::Register; }
};

/// A stretch of a spelling: plain text, or an operand.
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
  std::string_view name;  ///< Of the operand that a row stands for.
  std::vector<Binding> rows;
  Syntax syntax;
  std::vector<BitRun> bits;  ///< Highest first.
};

/// A register that a form uses: one that an operand names, or a fixed one.
struct Port {
  int operand = -1;
  Reg fixed = 0;
  Term before;  ///< The variable for its old value.
  Term after;   ///< Null unless it is written.
  bool is_read = false;
};

struct Access {
  bool is_store = false;
  Term guard;
  Term address;
  Term value;  ///< What a store writes, or the variable for what a load reads.

  unsigned bytes() const { return value.width() / 8; }
};

/// An access must be aligned to its size, or to a word if that is less. Odd sizes need no alignment.
Term is_misaligned(const Access& access, unsigned word);

/// Something deliberate that involves the world outside the program.
enum class Event : uint8_t {
  None,
  Trap,     ///< A failed check. Its handler learns the code, and does not come back.
  System,   ///< Its handler may read and change anything, and may come back.
  Barrier,  ///< It does what its behaviour says, and more that no spec can: it is never moved or removed.
  Leave,    ///< A return from an exception.
};

/// What an instruction does besides writing registers. All terms read the state before it.
struct Actions {
  std::vector<Access> accesses;
  Term fault;  ///< When it takes an incidental fault, such as an overflow or a misaligned access.
  Term jumps;
  Term target;  ///< Null if it never jumps.
  bool has_slot = false;
  Term skips_slot;
  Event event = Event::None;
  Term raises;  ///< When the event happens.
  Term code;
  std::vector<Term> undefined;  ///< Variables for values that the architecture leaves unpredictable.

  /// Calls `visit` on each term that is not null, but for `undefined`.
  template <typename Self, typename Visit>
  static void each_term(Self& self, Visit visit) {
    for (auto& access : self.accesses) {
      for (auto* term : {&access.guard, &access.address, &access.value}) visit(*term);
    }
    for (auto* term : {&self.fault, &self.jumps, &self.target, &self.skips_slot, &self.raises, &self.code}) {
      if (*term) visit(*term);
    }
  }
};

/// A form as terms.
struct Meaning {
  /// Per operand, the variable for the number written; for a register, for its index.
  std::vector<Term> operands;
  /// Per operand, what a derived one is in terms of the others and of the instruction's address.
  std::vector<Term> definitions;
  Term condition;  ///< Which operands are allowed.
  std::vector<Port> ports;
  Actions actions;
  /// For an alias: the value of each computed stretch of its expansion.
  std::map<const spec::Output*, Term> outputs;
};

/// A hazard is a bit of state that only records when a result would be unpredictable. Proofs track hazards. For all
/// else they are clear, so that they add no dependences between instructions.
enum class Hazards : uint8_t { Clear, Tracked };

/// One spelling with one encoding and behaviour: an entry of the spec with a row taken from each of its choices.
class Form {
 public:
  const Isa* isa = nullptr;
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

  bool is_alias() const { return !entry->expansion.empty(); }
  /// Whether this stands for several instructions that only the linker can split or shorten.
  bool is_pseudo() const { return entry->kind == spec::Entry::Kind::Pseudo; }
  const Location& where() const { return entry->pattern.where; }
  /// The spelling, with the operands' names in their places.
  std::string pattern() const;

  /// Worked out on first use, since choices can multiply into thousands of forms.
  const Meaning& meaning(Hazards hazards = Hazards::Clear) const;

 private:
  mutable std::array<std::once_flag, 2> once_;
  mutable std::array<std::unique_ptr<Meaning>, 2> meanings_;
};

}  // namespace whittle::isa

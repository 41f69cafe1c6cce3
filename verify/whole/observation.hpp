#pragma once

#include "verify/program.hpp"

namespace whittle::verify {

/// A point in a run at which a function's state is observed.
struct Moment {
  enum class Kind : uint8_t { Exit, Call, Access, EnteringLoop, RepeatingLoop };
  Kind kind = Kind::Exit;
  Bits number = 0;  ///< Of the call, the access or the loop, counted from one.

  auto operator<=>(const Moment&) const = default;
};

/// Names something about a run that the outside can see, such as the register a1 at the second call.
struct Observable {
  enum class Kind : uint8_t {
    Register,  ///< `index` is its number. At a loop, `other` is that of the replacement's.
    Identity,  ///< Of an `ObservableEvent`.
    Operand,   ///< Of the same. `index` is its `Temporary`.
    Calls,     ///< How many there have been.
    Accesses,
    StackDepth,
    StackByte,   ///< `index` is its offset.
    MemoryByte,  ///< The one at `any_address`, under the plain rule.
    IsReached,
    // These are about an access, under the strict rule.
    Address,
    BytesLoaded,
    BytesStored,
    StoredValue,  ///< `index` is its width.
    MayRepeat,
  };
  Moment moment{};
  Kind kind = Kind::Register;
  int64_t index = 0;
  int64_t other = 0;

  auto operator<=>(const Observable&) const = default;
};

/// The variable for the address of an `Observable::Kind::MemoryByte`. A proof holds for all of its values.
inline Term any_address(const isa::Isa& isa) { return term::variable("@address", isa.word); }

/// In words, for a counterexample in which `any_address` is `address`.
std::string describe(const Observable& observable, const isa::Isa& isa, Bits address);

}  // namespace whittle::verify

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// What GCC says of its code in the dump of its last RTL pass. The dump is no stable interface, so little of it is
/// read.
namespace whittle::toolchain::rtl {

/// A hard register by GCC's name for it, with the registers after it that a value of `mode` needs.
struct Register {
  std::string name;
  std::string mode{};  ///< Such as "SI" or "DC". Empty for one register.
};
using Registers = std::vector<Register>;

struct Call {
  std::string callee{};  ///< Empty for a call through a register.
  bool is_tail = false;
  Registers reads{};
  Registers results{};
  bool never_returns = false;
  bool returns_twice = false;
};

struct Insn {
  enum class Kind : uint8_t { Other, Label, Call, Asm, EmptyAsm };
  Kind kind = Kind::Other;
  int number = 0;            ///< What `-dp` prints beside it; or the number in a label's name.
  bool is_spill = false;     ///< Whether it touches memory, and only spill slots.
  bool is_volatile = false;  ///< Whether it touches volatile memory.
  bool is_vague = false;     ///< Whether it touches memory without saying what that is.
  bool may_throw = false;    ///< Whether it is no call, and an exception from it has a handler in the function.
  bool has_unspec = false;   ///< Whether it does something that RTL cannot express.
};

struct DumpedFunction {
  std::string name{};         ///< As in the assembly.
  bool has_dataflow = false;  ///< Whether the dump had all three of the following lists.
  Registers at_exit{};        ///< With those that a `use` insn keeps alive.
  Registers globals{};        ///< The "hardware regs used": the stack pointer, and global register variables.
  Registers always_live{};    ///< The "artificial uses" of each block, such as the frame pointer.
  std::vector<Call> calls{};
  std::vector<Insn> insns{};
};

/// Reads what `-fdump-rtl-final` writes. It passes over what it does not understand.
std::vector<DumpedFunction> read_dump(std::string_view dump);

}  // namespace whittle::toolchain::rtl

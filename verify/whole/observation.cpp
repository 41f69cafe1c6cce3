#include "verify/whole/observation.hpp"

#include <fmt/format.h>

namespace whittle::verify {
namespace {

std::string name_of(const Moment& moment) {
  constexpr std::array kNames{"", "call", "access", "entering loop", "repeating loop"};
  if (moment.kind == Moment::Kind::Exit) return "the exit";
  return fmt::format("{} {}", kNames.at(static_cast<size_t>(moment.kind)), moment.number);
}

}  // namespace

std::string describe(const Observable& observable, const isa::Isa& isa, Bits address) {
  using enum Observable::Kind;
  const bool is_exit = observable.moment.kind == Moment::Kind::Exit;
  const bool is_loop = observable.moment.kind >= Moment::Kind::EnteringLoop;
  const std::string moment = name_of(observable.moment);
  const std::string at = (is_loop ? " on " : " at ") + moment;
  const auto name = [&](int64_t reg) { return isa.registers[static_cast<size_t>(reg)].name; };
  switch (observable.kind) {
    case Register:
      if (is_loop && observable.other != observable.index)
        return name(observable.index) + " against " + name(observable.other) + at;
      return name(observable.index) + (is_exit ? "" : at);
    case Identity: return "the kind of " + (is_exit ? "exit" : moment);
    case Operand:
      if (static_cast<Temporary>(observable.index) == Temporary::State) return "the state after " + moment;
      if (static_cast<Temporary>(observable.index) == Temporary::Rotation) return "the move of the register window";
      return is_exit ? "the exit's target or code" : "the target of " + moment;
    case Calls: return "the number of calls" + (is_exit ? "" : at);
    case Accesses: return "the number of accesses" + at;
    case StackDepth: return is_loop ? "the stack in use" + at : "the stack depth of " + moment;
    case StackByte: return fmt::format("stack byte {}{}", observable.index, at);
    case MemoryByte: return fmt::format("the byte at {:#x}{}", address, at);
    case IsReached: return "whether control is" + at;
    case Address: return "the address of " + moment;
    case BytesLoaded: return "the bytes loaded of " + moment;
    case BytesStored: return "the bytes stored of " + moment;
    case StoredValue: return fmt::format("the {}-bit value of {}", observable.index, moment);
    case MayRepeat: break;
  }
  return "whether an interrupt may repeat " + moment;
}

}  // namespace whittle::verify

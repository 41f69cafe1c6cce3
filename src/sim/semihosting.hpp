#pragma once

#include "sim/console.hpp"

namespace whittle::sim {

/// Semihosting, by which firmware asks a debugger for services, as ARM defines it and RISC-V has taken it over. The
/// program gets the console, and none of the host's files.
class Semihosting {
 public:
  /// `heap` is the first address above the program.
  Semihosting(const isa::Target& target, Machine& machine, Console& console, Bits heap)
      : target_(target), machine_(machine), console_(console), heap_(heap) {}

  /// Whether the instruction at which a run has stopped is a request.
  bool is_request(const Outcome& outcome) const;
  /// Says whether the run goes on.
  bool serve(Outcome& outcome);

 private:
  Bits parameter() const;
  Bits field(unsigned index) const;
  Bits answer(Bits operation);
  Bits open();
  Bits write();
  Bits read();

  const isa::Target& target_;
  Machine& machine_;
  Console& console_;
  Bits heap_;
  size_t features_read_ = 0;  ///< The position in the file that lists the extensions.
};

}  // namespace whittle::sim

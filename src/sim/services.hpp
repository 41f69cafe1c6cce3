#pragma once

#include "sim/semihosting.hpp"

namespace whittle::sim {

/// Carries out the system calls that a target lists, and semihosting, on three streams.
class Services {
 public:
  /// Installs itself as the machine's system-call handler.
  Services(const isa::Target& target, const linker::Image& image, Machine& machine, Console::Streams streams);
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;

  /// Ends the line that the program has left open, if any, so that other text can follow.
  void end_line() { console_.end_line(); }

 private:
  bool serve(Outcome& outcome);
  void serve(isa::Service service);
  Bits argument(size_t index) const;
  void write();
  void read_integer();
  void read_string();
  void allocate();

  const isa::SystemCalls& calls_;
  const unsigned word_;
  Machine& machine_;
  Console console_;
  Bits heap_;
  Semihosting semihosting_;
};

}  // namespace whittle::sim

#pragma once

#include <iosfwd>

#include "sim/machine.hpp"

namespace whittle::sim {

/// Carries out the system calls that a target lists, on three streams.
class Services {
 public:
  struct Streams {
    std::istream& in;
    std::ostream& out;
    std::ostream& errors;
  };

  /// Installs itself as the machine's system-call handler.
  Services(const isa::Target& target, const linker::Image& image, Machine& machine, Streams streams);
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;

  /// Ends the line that the program has left open, if any, so that other text can follow.
  void end_line();

 private:
  bool serve(Outcome& outcome);
  void serve(isa::Service service);
  Bits argument(size_t index) const;
  void print(std::string_view text);
  std::string bytes_at(Bits address, Bits count) const;
  void write();
  void read_integer();
  void read_string();
  void allocate();

  const isa::SystemCalls& calls_;
  const unsigned word_;
  Machine& machine_;
  Streams streams_;
  Bits heap_ = 0;
  bool is_line_open_ = false;
};

}  // namespace whittle::sim

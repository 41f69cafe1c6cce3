#pragma once

#include <iosfwd>

#include "sim/machine.hpp"

namespace whittle::sim {

/// The streams of a simulated program, and the text in its memory.
class Console {
 public:
  struct Streams {
    std::istream& in;
    std::ostream& out;
    std::ostream& errors;
  };

  Console(Machine& machine, Streams streams) : machine_(machine), streams_(streams) {}

  void print(std::string_view text);
  /// Ends the line that the program has left open, if any, so that other text can follow.
  void end_line();
  /// It shows first what has been printed, which may be a prompt.
  std::istream& input();
  std::ostream& errors() { return streams_.errors; }

  std::string bytes_at(Bits address, Bits count) const;
  /// Up to a zero byte.
  std::string string_at(Bits address) const;

 private:
  Machine& machine_;
  Streams streams_;
  bool is_line_open_ = false;
};

}  // namespace whittle::sim

#pragma once

#include "sim/machine.hpp"

namespace whittle::sim {

/// Counts what a run spends in the stubs that a linker has put into its jumps.
class VeneerTally {
 public:
  struct Veneer {
    std::string name;
    Bits end = 0;
    uint64_t passes = 0;
    int64_t cycles = 0;
  };

  VeneerTally(const isa::Isa& isa, const linker::Image& image);

  void count(const Passage& passage);
  /// By address.
  const std::map<Bits, Veneer>& veneers() const { return veneers_; }

 private:
  std::map<Bits, Veneer> veneers_;
};

}  // namespace whittle::sim

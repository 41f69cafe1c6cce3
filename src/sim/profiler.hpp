#pragma once

#include "sim/machine.hpp"
#include "sim/profile.hpp"

namespace whittle::sim {

/// Makes a profile of a run.
class Profiler {
 public:
  void count(const Passage& passage);

  /// `entries` are the pointers to the functions of the image. Each goes on until the next, or the end of its segment.
  Profile profile(const isa::Target& target, const linker::Image& image,
                  const std::multimap<Bits, std::string>& entries) const;

 private:
  struct Tally {
    const isa::Form* form = nullptr;
    unsigned bytes = 0;
    Profile::Count count;
    int64_t cycles = 0;
  };

  Profile::Function between(Bits start, Bits end, const linker::Image& image) const;

  std::map<Bits, Tally> tallies_;  ///< By address.
};

}  // namespace whittle::sim

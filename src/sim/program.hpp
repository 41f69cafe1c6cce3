#pragma once

#include "link/image.hpp"
#include "sim/memory.hpp"

namespace whittle::sim {

/// The code of an image in memory: the instructions that were assembled, or those that its bytes decode as.
class Program {
 public:
  using Bits = term::Bits;
  using Placed = linker::Image::Placed;

  /// Loads the image into `memory`.
  Program(const isa::Target& target, const linker::Image& image, Memory& memory);

  /// The pointer with the state of the instruction that was assembled there, if any.
  Bits in_own_state(Bits pointer) const;
  /// Where control goes on, which is past any padding.
  Bits past_gaps(Bits pointer) const;
  /// Whether it is the address of a symbol that nothing defines.
  bool is_undefined(Bits pointer) const { return image_.undefined.contains(pointer & ~state_mask_); }
  /// Null at the address of an undefined symbol. Throws `InputError` if there is no instruction in the pointer's state.
  /// `condition` is what a prefix gives an instruction that has to be decoded.
  const Placed* at(Bits pointer, isa::Condition condition = 0);

  /// Throws `InputError` if a store changes an instruction that is already known.
  void check_store(Bits address, unsigned bytes) const {
    if (address < end_ && address + bytes > start_) check_overlap(address, bytes);
  }

 private:
  const Placed& decode(Bits address, const isa::Isa& isa, isa::Condition condition);
  void cover(Bits address, const Placed& placed);
  void check_overlap(Bits address, unsigned bytes) const;

  const isa::Target& target_;
  const linker::Image& image_;
  const Memory& memory_;
  const Bits state_mask_;
  std::map<Bits, Placed> decoded_;  ///< By pointer.
  Bits start_ = ~Bits{0};           ///< All known instructions lie between these.
  Bits end_ = 0;
};

}  // namespace whittle::sim

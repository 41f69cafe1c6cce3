#include "sim/veneers.hpp"

namespace whittle::sim {

VeneerTally::VeneerTally(const isa::Isa& isa, const linker::Image& image) {
  // A veneer goes on until the next function or the end of its segment.
  std::set<Bits> ends{~Bits{0}};
  for (const auto& [start, bytes] : image.segments) ends.insert(start + bytes.size());
  for (const auto& [name, pointer] : image.symbols) {
    const Bits address = pointer & ~isa.state_mask();
    if (!name.empty() && !ir::is_local_label(name)) ends.insert(address);
    if (image.veneers.contains(name) || (image.entry && isa.elf.veneers && matches(name, *isa.elf.veneers)))
      veneers_[address].name = name;
  }
  for (auto& [address, veneer] : veneers_) veneer.end = *ends.upper_bound(address);
}

void VeneerTally::count(const Passage& passage) {
  const auto after = veneers_.upper_bound(passage.address);
  if (after == veneers_.begin()) return;
  auto& [start, veneer] = *std::prev(after);
  if (passage.address >= veneer.end) return;
  if (passage.address == start) ++veneer.passes;
  veneer.cycles += passage.wait_states + passage.stall.cycles + passage.issue;
}

}  // namespace whittle::sim

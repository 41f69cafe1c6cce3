#include "elf/program.hpp"

#include <ranges>

namespace whittle::elf {

linker::Image load_program(const Object& object, const isa::Isa& isa) {
  constexpr Bits kLimit = Bits{256} << 20;
  if (object.needs_loader) fail("{}: a dynamically linked program cannot be run; link it with -static", object.name);
  if (object.segments.empty()) fail("{}: the program has no segment to load", object.name);
  linker::Image image;
  image.entry = object.entry;
  Bits total = 0;
  for (const Segment& segment : object.segments) {
    if (segment.size > kLimit - total) fail("{}: the program is larger than the limit of 256 MiB", object.name);
    if (segment.address > term::ones(isa.word) || segment.size - 1 > term::ones(isa.word) - segment.address)
      fail("{}: the program does not fit in the target's address space", object.name);
    total += segment.size;
    (image.segments[segment.address] = segment.bytes).resize(segment.size);
  }
  for (const Segment& segment : object.segments) {
    const auto overlaps = [&](const Segment& other) {
      return segment.load_address < other.address + other.size &&
             other.address < segment.load_address + segment.bytes.size();
    };
    if (!segment.bytes.empty() && std::ranges::none_of(object.segments, overlaps))
      image.segments[segment.load_address] = segment.bytes;
  }
  // Global symbols come last in the table, and hide local ones of their name.
  for (const Symbol& symbol : object.symbols | std::views::reverse) {
    const bool is_place = symbol.home == Symbol::Home::Section
                              ? symbol.kind != Symbol::Kind::Section
                              : symbol.home == Symbol::Home::Absolute && symbol.binding != Symbol::Binding::Local;
    if (is_place && !symbol.name.empty() && !ir::is_local_label(symbol.name))
      image.symbols.emplace(symbol.name, symbol.value);
  }
  return image;
}

}  // namespace whittle::elf

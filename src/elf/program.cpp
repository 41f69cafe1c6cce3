#include "elf/program.hpp"

#include <ranges>

namespace whittle::elf {

namespace {

/// Takes the stack pointer and the entry from the vector table, if the program has one. That starts a section, and
/// either names the file's own entry or lies lowest in memory.
void start_from_vector_table(const Object& object, const isa::Isa& isa, linker::Image& image) {
  constexpr unsigned kFirstVectors = 4;
  const unsigned word = isa.word / 8;
  std::vector<const Section*> loaded;
  for (const Section& section : object.sections) {
    if (section.is_program && !section.bytes.empty()) loaded.push_back(&section);
  }
  std::ranges::sort(loaded, {}, &Section::address);
  const auto is_handler = [&](Bits pointer) {
    return (pointer & isa.state_mask()) == isa.state &&
           std::ranges::any_of(loaded, [&](const Section* code) { return code->is_code && code->holds(pointer); });
  };
  for (const Section* table : loaded) {
    if (table->bytes.size() < size_t{2} * word) continue;
    const auto vector = [&](Bits index) {
      return (index + 1) * word > table->bytes.size() ? 0
                                                      : object.number_at(*table, table->address + (index * word), word);
    };
    const auto is_vector = [&](Bits index) { return vector(index) == 0 || is_handler(vector(index)); };
    const bool is_table = vector(0) != 0 && vector(0) % word == 0 && is_handler(vector(1)) &&
                          (((vector(1) ^ object.entry) & ~isa.state_mask()) == 0 ||
                           (table == loaded[0] && std::ranges::all_of(std::views::iota(2U, kFirstVectors), is_vector)));
    if (!is_table) continue;
    image.stack = vector(0);
    image.entry = vector(1);
    return;
  }
}

}  // namespace

linker::Image load_program(const Object& object, const isa::Target& target) {
  const isa::Isa& isa = *target.isa;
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
  if (target.system.has_vector_table) start_from_vector_table(object, isa, image);
  return image;
}

}  // namespace whittle::elf

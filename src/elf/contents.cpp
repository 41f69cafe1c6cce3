#include "elf/contents.hpp"

#include "asm/read/source.hpp"

namespace whittle::elf {
namespace {

bool is_pointer_symbol(const Symbol& symbol, const isa::Abi& abi) {
  return std::ranges::any_of(abi.symbol_registers, [&](const auto& known) { return known.second == symbol.name; });
}

/// Whether a linker script may have defined it as the start or the end of something in the program.
bool is_marker(const Symbol& symbol, const Object& program, const data::Map& map) {
  if (symbol.kind != Symbol::Kind::Plain || symbol.binding == Symbol::Binding::Local ||
      symbol.home == Symbol::Home::Undefined)
    return false;
  const data::Object* const object = map.object_at(symbol.value);
  if (object != nullptr && (!object->is_nameless || symbol.value < object->end())) return false;
  const auto is_edge = [&](Bits start, Bits size) {
    return size > 0 && (symbol.value == start || symbol.value == start + size);
  };
  return std::ranges::any_of(
             program.sections,
             [&](const Section& section) { return section.is_program && is_edge(section.address, section.size); }) ||
         std::ranges::any_of(program.segments, [&](const Segment& segment) {
           return is_edge(segment.load_address, segment.bytes.size());
         });
}

void add_markers(const Layout& layout, const Labels& labels, data::Map& map) {
  for (const Symbol& symbol : layout.object.symbols) {
    if (!is_pointer_symbol(symbol, layout.target.abi) && !is_marker(symbol, layout.object, map)) continue;
    if (is_pointer_symbol(symbol, layout.target.abi) && map.object_at(symbol.value) != nullptr) continue;
    std::string& name = map.markers[symbol.value];
    if (name.empty() || labels.name_of(symbol) < name) name = labels.name_of(symbol);
  }
}

}  // namespace

data::Map map_of_program(const Layout& layout, const Labels& labels, const std::map<Bits, Addresses::Table>& tables) {
  data::Map map{.kind = data::Map::Kind::Program};
  for (const Section& section : layout.object.sections) {
    // The zeros of thread-local data have the addresses of the section that follows.
    if (!section.is_program || section.name.starts_with(".tbss")) continue;
    data::Block block{.section = section.name,
                      .is_writable = section.is_writable,
                      .address = section.address,
                      .size = section.size,
                      .bytes = std::string(section.bytes)};
    for (const Symbol* symbol : layout.symbols_in(section)) {
      if (is_pointer_symbol(*symbol, layout.target.abi) ||
          (symbol->kind == Symbol::Kind::Plain && ir::is_local_label(symbol->name)))
        continue;
      block.symbols.push_back({.name = labels.name_of(*symbol),
                               .offset = layout.address_of(*symbol) - section.address,
                               .size = symbol->size,
                               .is_global = symbol->binding != Symbol::Binding::Local,
                               .is_code = symbol->kind == Symbol::Kind::Function});
    }
    for (const auto& [address, table] : tables) {
      if (!section.holds(address) || table.is_within_function) continue;
      // A jump table is compared in the proof of its function, so here it is treated as zeros.
      const Bits size = table.targets.size() * table.entry_bytes;
      block.bytes.replace(address - section.address, size, size, '\0');
    }
    for (const Relocation& relocation : section.relocations) block.opaque.insert(relocation.address - section.address);
    add_block(std::move(block), map);
  }
  add_markers(layout, labels, map);
  return map;
}

}  // namespace whittle::elf

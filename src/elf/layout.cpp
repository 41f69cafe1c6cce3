#include "elf/layout.hpp"

#include <tuple>

#include "ir/entries.hpp"

namespace whittle::elf {
namespace {

void fill(std::vector<uint8_t>& map, const Section& section, Bits address, Bits size, uint8_t value) {
  if (!section.holds(address)) return;
  std::fill_n(map.begin() + static_cast<ptrdiff_t>(address - section.address), std::min(size, section.end() - address),
              value);
}

}  // namespace

Layout::Layout(const Object& of, const isa::Target& for_target)
    : object(of),
      target(for_target),
      relocations(of, *for_target.isa),
      isa_(*for_target.isa),
      names_(of.sections.size()),
      mappings_(of.sections.size()),
      regions_(of.sections.size()) {
  for (const Symbol& symbol : object.symbols) {
    if (symbol.home != Symbol::Home::Section || symbol.kind == Symbol::Kind::Section || symbol.name.empty()) continue;
    const Section& section = object.sections[symbol.section];
    if (section.is_program && address_of(symbol) >= section.address && address_of(symbol) <= section.end())
      (is_mapping(symbol) ? mappings_ : names_)[symbol.section].push_back(&symbol);
  }
  const auto rank = [&](const Symbol* symbol) {
    return std::tuple(address_of(*symbol), symbol->kind == Symbol::Kind::Plain, ir::is_local_label(symbol->name),
                      symbol->name.find_first_not_of('_'), symbol->binding, symbol);
  };
  for (auto& symbols : names_) std::ranges::sort(symbols, {}, rank);
  for (auto& symbols : mappings_) std::ranges::stable_sort(symbols, {}, &Symbol::value);
  for (const Section& section : object.sections) {
    // Its rows have three columns.
    if (isa_.elf.region_tables && !section.is_program && !section.bytes.empty() && section.size % 3 == 0 &&
        matches(section.name, *isa_.elf.region_tables))
      read_table(section);
  }
  for (auto& regions : regions_) std::ranges::sort(regions);
}

Bits Layout::address_of(const Symbol& symbol) const {
  return symbol.kind == Symbol::Kind::Function ? symbol.value & ~isa_.state_mask() : symbol.value;
}

std::span<const Symbol* const> Layout::symbols_before(const Section& section, Bits address) const {
  const std::vector<const Symbol*>& all = names_[section.index];
  const auto place = [&](const Symbol* symbol) { return address_of(*symbol); };
  const auto end = std::ranges::upper_bound(all, address, {}, place);
  if (end == all.begin()) return {};
  return {std::ranges::lower_bound(all, place(*(end - 1)), {}, place), end};
}

const Section* Layout::section_at(Bits address, const Section& own) const {
  if (own.holds(address)) return &own;
  const auto other = std::ranges::find_if(object.sections, [&](const Section& section) {
    return object.is_linked && section.is_program && section.holds(address);
  });
  if (other != object.sections.end()) return &*other;
  return address == own.end() ? &own : nullptr;
}

/// Mapping symbols, such as `$d` or `$t`, mark where data or code starts. They are the first character of
/// `ElfDialect::data_symbol` and a letter; any suffix is ignored.
bool Layout::is_mapping(const Symbol& symbol) const {
  const std::string& name = symbol.name;
  return symbol.kind == Symbol::Kind::Plain && symbol.binding == Symbol::Binding::Local && name.size() > 1 &&
         isa_.elf.data_symbol.starts_with(name[0]) && name[1] >= 'a' && name[1] <= 'z';
}

uint8_t Layout::meaning_of(const Symbol& mapping) const {
  if (mapping.name.starts_with(isa_.elf.data_symbol)) return kData;
  for (const isa::spec::State& state : isa_.spec.states) {
    if (!state.mapping_symbol.empty() && mapping.name.starts_with(state.mapping_symbol)) return state.number;
  }
  return isa_.spec.states.empty() ? isa_.state : kData;
}

Layout::Map Layout::map_of(const Section& section) const {
  Map map(section.size,
          section.holds(object.entry) && object.is_linked ? object.entry & isa_.state_mask() : isa_.state);
  const auto paint = [&](std::span<const Symbol* const> symbols, auto meaning) {
    for (size_t i = 0; i < symbols.size(); ++i) {
      const Bits address = address_of(*symbols[i]);
      fill(map, section, address, (i + 1 < symbols.size() ? address_of(*symbols[i + 1]) : section.end()) - address,
           meaning(*symbols[i]));
    }
  };
  std::vector<const Symbol*> functions = names_[section.index];
  std::erase_if(functions, [](const Symbol* symbol) { return symbol->kind != Symbol::Kind::Function; });
  paint(functions, [&](const Symbol& function) { return function.value & isa_.state_mask(); });
  paint(mappings_[section.index], [&](const Symbol& mapping) { return meaning_of(mapping); });
  for (const Symbol* symbol : names_[section.index]) {
    if (symbol->kind == Symbol::Kind::Object) fill(map, section, symbol->value, symbol->size, kData);
  }
  const std::vector<Region>& regions = regions_[section.index];
  for (size_t i = 0; i < regions.size(); ++i) {
    if (regions[i].is_code) continue;
    // The zeros that align the next region may be left out of the size.
    const Bits next = i + 1 < regions.size() ? regions[i + 1].address : section.end();
    const std::string_view gap = section.bytes.substr(regions[i].address - section.address, next - regions[i].address);
    const bool is_padded = gap.find_first_not_of('\0', regions[i].size) == std::string_view::npos;
    fill(map, section, regions[i].address, is_padded ? std::max<Bits>(gap.size(), regions[i].size) : regions[i].size,
         kData);
  }
  if (isa_.elf.literal_sections && matches(section.name, *isa_.elf.literal_sections)) std::ranges::fill(map, kData);
  return map;
}

void Layout::read_table(const Section& table) {
  const unsigned word = isa_.word / 8;
  const Bits row = Bits{3} * word;
  const Section* home = object.sections.data();
  for (Bits at = table.address; row > 0 && table.end() - at >= row; at += row) {
    Bits start = object.number_at(table, at, word);
    if (object.is_linked) {
      if (const Section* next = section_at(start, *home)) home = next;
    } else {
      const std::span<const Relocation> found = relocations_in(table, at, 1);
      const auto place = found.empty() ? std::nullopt : relocations.in_word(table, found[0]);
      if (!place) continue;
      home = &object.sections[place->symbol->section];
      start = place->symbol->value + place->addend;
    }
    if (!home->holds(start)) continue;
    regions_[home->index].push_back(
        {.address = start,
         .size = object.number_at(table, at + word, word),
         .is_code = (object.number_at(table, at + row - word, word) & isa_.elf.code_region_flag) != 0});
  }
}

/// Decodes a section linearly. No item crosses a symbol, or a change of state in the map.
std::vector<Item> Layout::sweep(const Section& section, const Map& map, Decoder& decoder) const {
  std::vector<Item> found;
  found.reserve(section.size / 3);
  auto symbol = names_[section.index].begin();
  for (Bits address = section.address; address < section.end();) {
    while (symbol != names_[section.index].end() && address_of(**symbol) <= address) ++symbol;
    const Bits limit = symbol == names_[section.index].end() ? section.end() : address_of(**symbol);
    const uint8_t state = map[address - section.address];
    Bits end = address;
    while (end < limit && map[end - section.address] == state) ++end;
    const isa::Isa* const isa = state == kData ? nullptr : target.states->find(state);
    for (isa::PrefixState prefixes; address < end;) {
      Item& item = found.emplace_back(Item{.address = address, .size = end - address, .isa = isa});
      if (isa != nullptr) {
        const std::span<const uint8_t> bytes = bytes_from(section, address).first(item.size);
        item.instruction = decoder.decode(*isa, bytes, address, prefixes.condition());
        prefixes.pass(item.instruction ? item.instruction->form : nullptr);
        item.size =
            item.instruction ? item.instruction->bytes() : std::min<Bits>(item.size, size_of_unknown(*isa, bytes));
      }
      address = item.end();
    }
  }
  return found;
}

/// Marks the bytes that instructions load by a label as data, and returns whether the map changed. Loads outside the
/// file's named functions are ignored, since they may be data themselves.
bool Layout::find_literals(const Section& section, const std::vector<Item>& found, Map& map) const {
  const auto is_function = [](const Symbol* symbol) {
    return symbol->kind == Symbol::Kind::Function && symbol->size > 0;
  };
  auto symbol = names_[section.index].begin();
  Bits function_end = std::ranges::any_of(names_[section.index], is_function) ? 0 : section.end();
  bool is_news = false;
  for (const Item& item : found) {
    for (; symbol != names_[section.index].end() && address_of(**symbol) <= item.address; ++symbol) {
      if (is_function(*symbol)) function_end = std::max(function_end, address_of(**symbol) + (*symbol)->size);
    }
    const auto operand = item.instruction ? label_operand(*item.instruction->form) : std::nullopt;
    if (!operand || item.address >= function_end || !relocations_in(section, item.address, item.size).empty()) continue;
    Bits size = 0;
    for (const isa::Access& access : item.instruction->form->meaning().actions.accesses) size += access.bytes();
    const Bits place = item.instruction->arguments[*operand].value;
    if (size == 0 || !section.holds(place)) continue;
    is_news = is_news || map[place - section.address] != kData;
    fill(map, section, place, size, kData);
  }
  return is_news;
}

std::vector<Item> Layout::items(const Section& section, Decoder& decoder) const {
  Map map = map_of(section);
  std::vector<Item> found = sweep(section, map, decoder);
  if (mappings_[section.index].empty() && find_literals(section, found, map)) return sweep(section, map, decoder);
  return found;
}

}  // namespace whittle::elf

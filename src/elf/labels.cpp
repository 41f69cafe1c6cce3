#include "elf/labels.hpp"

#include <fmt/format.h>

#include "ir/entries.hpp"
#include "isa/expression.hpp"
#include "support/text.hpp"
#include "term/random.hpp"

namespace whittle::elf {
namespace {

/// A hash that keeps the labels of nameless constants in different files apart, since `verify` matches by name.
uint32_t digest(const Object& object, const Section& section) {
  uint64_t state = 0;
  const auto add = [&](std::string_view bytes) {
    for (const char byte : bytes) state = term::mix(state + static_cast<uint8_t>(byte) + 1);
  };
  add(section.bytes);
  for (const Relocation& relocation : section.relocations)
    add(fmt::format("{} {} {}", relocation.address, object.symbols[relocation.symbol].name,
                    relocation.addend.value_or(0)));
  return static_cast<uint32_t>(state);
}

}  // namespace

Labels::Labels(const Layout& layout, std::span<const std::string> preferred)
    : layout_(layout), names_(layout.object.symbols.size()), places_(layout.object.sections.size()) {
  const std::vector<Symbol>& symbols = layout.object.symbols;
  for (const bool is_local : {false, true}) {
    for (size_t i = 0; i < symbols.size(); ++i) {
      if ((symbols[i].binding == Symbol::Binding::Local) == is_local) names_[i] = unique(escaped(symbols[i].name));
    }
  }
  for (const Section& section : layout.object.sections) {
    for (const Symbol* symbol : layout.symbols_in(section)) {
      if (contains(preferred, symbol->name)) define(*symbol);
    }
    for (const Symbol* symbol : layout.symbols_in(section)) {
      if (symbol->kind != Symbol::Kind::Plain || symbol->binding != Symbol::Binding::Local ||
          !ir::is_local_label(symbol->name))
        define(*symbol);
    }
  }
}

std::string Labels::unique(const std::string& name) {
  std::string free = name;
  // Number duplicates in order, so that the second `count` has the same name in both programs.
  while (!taken_.insert(free).second) free = fmt::format("{}${}", name, ++twins_[name] + 1);
  return free;
}

const std::string& Labels::define(const Symbol& symbol) {
  const std::string& name = name_of(symbol);
  const Bits address = layout_.address_of(symbol);
  if (symbol.home == Symbol::Home::Section &&
      contains(layout_.symbols_before(layout_.object.sections[symbol.section], address), &symbol)) {
    std::vector<std::string>& labels = places_[symbol.section][address];
    if (!contains(labels, name)) labels.push_back(name);
  }
  return name;
}

std::string Labels::invent(const Section& section, Bits address) {
  std::string& prefix = prefixes_[section.index];
  if (prefix.empty() && layout_.object.is_linked) prefix = ".L";
  if (prefix.empty()) {
    prefix =
        unique(section.is_code ? ".L" + escaped(section.name)
                               : fmt::format(".L{}.{:08x}", escaped(section.name), digest(layout_.object, section)));
  }
  std::string name = fmt::format("{}.{:x}", prefix, address);
  if (std::vector<std::string>& labels = places_[section.index][address]; !contains(labels, name))
    labels.push_back(name);
  return name;
}

void Labels::add(const Section& section, Bits address, const std::string& name) {
  places_[section.index][address].push_back(name);
}

std::string Labels::sum(const std::string& label, Bits addend) const {
  const int64_t number = term::as_signed(addend & term::ones(layout_.target.isa->word), layout_.target.isa->word);
  return number == 0 ? label : fmt::format("{}{:+}", label, number);
}

std::string Labels::expression(const Reference& reference, bool is_pointer) {
  const Symbol& symbol = *reference.symbol;
  const Bits mask = term::ones(layout_.target.isa->word);
  if (symbol.home == Symbol::Home::Absolute) return fmt::format("{:#x}", (symbol.value + reference.addend) & mask);
  const Section& section = layout_.object.sections[symbol.section];
  // An offset into code is unreliable, since the lifted assembly may assemble to another size.
  if (symbol.home == Symbol::Home::Section &&
      (symbol.kind == Symbol::Kind::Section ||
       (section.is_code && (reference.addend & mask) != 0 && symbol.binding != Symbol::Binding::Weak)))
    return expression(section, ((is_pointer ? symbol.value : layout_.address_of(symbol)) + reference.addend) & mask,
                      is_pointer);
  return sum(define(symbol), reference.addend);
}

std::string Labels::expression(const Section& section, Bits address, bool is_pointer) {
  if (address < section.address || address > section.end())
    return sum(invent(section, section.address), address - section.address);
  const Bits place = section.is_code && is_pointer ? address & ~layout_.target.isa->state_mask() : address;
  for (const Symbol* symbol : layout_.symbols_before(section, place)) {
    // Another file may override a weak symbol, so it cannot name this place.
    if (symbol->binding == Symbol::Binding::Weak && !layout_.object.is_linked) continue;
    const Bits distance = address - (is_pointer ? symbol->value : layout_.address_of(*symbol));
    if (distance == 0 || (!section.is_code && distance < symbol->size)) return sum(define(*symbol), distance);
  }
  return sum(invent(section, place), address - place);
}

std::string escaped(std::string_view name) {
  std::string text = name.empty() || name == "." || is_digit(name[0]) ? "_$" : "";
  for (const char c : name)
    text += isa::is_symbol_character(c) ? std::string(1, c) : fmt::format("${:02x}", static_cast<int>(c));
  return text;
}

}  // namespace whittle::elf

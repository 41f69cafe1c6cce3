#include "elf/inline_tables.hpp"

#include "term/walk.hpp"

namespace whittle::elf {
namespace {

/// An empty table of the kind that an instruction jumps by, if it loads its distance from the bytes after itself.
std::optional<Addresses::Table> table_kind_of(const Item& jump) {
  const isa::Actions& actions = jump.instruction->form->meaning().actions;
  if (!actions.target || actions.accesses.size() != 1 || 8 * actions.accesses[0].bytes() >= jump.isa->word)
    return std::nullopt;
  const isa::Effect effect = effect_of(*jump.instruction);
  const isa::Access& load = effect.accesses[0];
  const auto with_entry = [&](const Term& value, Bits entry) {
    return term::evaluate(value, [&](const Term& part) {
      if (part == jump.isa->pc) return jump.address;
      return part == load.value ? entry : 0;
    });
  };
  if (with_entry(load.address, 0) != jump.end() || with_entry(effect.target, 0) != jump.end()) return std::nullopt;
  return Addresses::Table{.label = "",
                          .entry_bytes = load.bytes(),
                          .scale = static_cast<unsigned>(with_entry(effect.target, 1) - jump.end()),
                          .is_relative = true,
                          .is_within_function = true};
}

/// The table ends with its data, or at an entry that leads to no instruction, as padding does.
void read_entries(const Object& object, std::span<const Item> items, size_t first, Addresses::Table& table) {
  const Bits start = items[first].address;
  const auto code = std::find_if(items.begin() + static_cast<ptrdiff_t>(first), items.end(),
                                 [](const Item& item) { return item.isa != nullptr; });
  const Bits end = code == items.end() ? start : code->address;
  for (Bits at = start; at + table.entry_bytes <= end; at += table.entry_bytes) {
    const Bits target = start + (table.scale * object.number_at(*table.section, at, table.entry_bytes));
    const auto item = std::ranges::lower_bound(items, target, {}, &Item::address);
    if (item == items.end() || item->address != target || !item->instruction) return;
    table.targets.push_back(target);
  }
}

}  // namespace

std::map<Bits, Addresses::Table> inline_tables(const Object& object, const Section& section,
                                               std::span<const Item> items) {
  std::map<Bits, Addresses::Table> tables;
  for (size_t i = 1; i < items.size(); ++i) {
    if (items[i].isa != nullptr || !items[i - 1].instruction) continue;
    std::optional<Addresses::Table> table = table_kind_of(items[i - 1]);
    if (!table) continue;
    table->section = &section;
    read_entries(object, items, i, *table);
    if (!table->targets.empty()) tables[items[i].address] = *std::move(table);
  }
  return tables;
}

}  // namespace whittle::elf

#include "isa/field_table.hpp"

#include <optional>

#include "support/memo.hpp"
#include "support/text.hpp"
#include "term/tape.hpp"
#include "term/walk.hpp"

namespace whittle::isa {

const FieldTable* FieldTable::of(const term::Term& definition, const std::vector<term::Term>& fields) {
  // It is never destroyed, since its terms may outlive their table.
  static const auto* const tables = new Memo<std::pair<term::Term, std::vector<term::Term>>, std::optional<FieldTable>>;
  const std::optional<FieldTable>& found = tables->get({definition, fields}, [&]() -> std::optional<FieldTable> {
    unsigned bits = 0;
    for (const term::Term& field : fields) bits += field.width();
    const auto is_field = [&](const term::Term& variable) { return contains(fields, variable); };
    if (bits > kMostBits || !std::ranges::all_of(term::variables(definition), is_field)) return std::nullopt;
    term::Tape tape;
    const term::Tape::Slot result = tape.add(definition);
    std::vector<term::Tape::Slot> slots;
    slots.reserve(fields.size());
    for (const term::Term& field : fields) slots.push_back(tape.add(field));
    FieldTable table;
    for (unsigned way = 0; way < 1U << bits; ++way) {
      for (unsigned below = bits, i = 0; i < fields.size(); ++i)
        tape[slots[i]] = way >> (below -= fields[i].width()) & term::ones(fields[i].width());
      tape.run();
      table.ways_[tape[result]].push_back(static_cast<uint16_t>(way));
    }
    return table;
  });
  return found ? &*found : nullptr;
}

std::span<const uint16_t> FieldTable::ways_to(term::Bits value) const {
  const auto found = ways_.find(value);
  return found == ways_.end() ? std::span<const uint16_t>() : std::span(found->second.data(), found->second.size());
}

}  // namespace whittle::isa

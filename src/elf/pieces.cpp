#include "elf/pieces.hpp"

#include <fmt/format.h>

#include "elf/inline_tables.hpp"
#include "elf/spelling.hpp"
#include "ir/function.hpp"
#include "isa/syntax.hpp"

namespace whittle::elf {
namespace {

using Kind = Relocations::Kind;

class Cutter {
 public:
  Cutter(const Layout& layout, Labels& labels, const Addresses& addresses, Cut& cut)
      : layout_(layout),
        relocations_(layout.relocations),
        labels_(labels),
        addresses_(addresses),
        cut_(cut),
        word_(layout.target.isa->word / 8) {
    for (const auto& [address, table] : addresses.tables) label_table(address, table);
  }

  Pieces cut_section(const Section& section) {
    section_ = &section;
    pieces_.clear();
    // The sections of an object all start at zero.
    if (!layout_.object.is_linked) cases_.clear();
    if (!section.is_code) cut_data(section.address, section.size);
    const std::vector<Item> items = section.is_code ? layout_.items(section, decoder_) : std::vector<Item>();
    label_inline_tables(items);
    for (size_t i = 0; i < items.size(); ++i) {
      const Item& item = items[i];
      if (!pieces_.empty() && item.address < pieces_.rbegin()->first + pieces_.rbegin()->second.size &&
          item.isa != nullptr)
        continue;
      if (i > 0 && is_padding(item, items[i - 1], i + 1 < items.size() && items[i + 1].isa == nullptr)) {
        pieces_[item.address] = {.kind = Piece::Kind::Padding,
                                 .size = item.size,
                                 .isa = item.isa,
                                 .text = item.instruction ? isa::print(*item.instruction) : ""};
      } else if (item.isa == nullptr) {
        cut_data(item.address, item.size);
      } else {
        pieces_[item.address] = read_instruction(std::span(items).subspan(i));
      }
    }
    return std::move(pieces_);
  }

 private:
  /// Each entry gets a label of its own, so that two builds have the same even if cases share their code in one of
  /// them.
  void label_table(Bits address, const Addresses::Table& table) {
    const Section& code = *table.section;
    if (table.is_within_function) {
      labels_.add(code, address, table.label);
    } else {
      cut_.tables.insert(cut_.tables.end(), {fmt::format(".balign {}", word_), table.label + ':'});
    }
    for (size_t i = 0; i < table.targets.size(); ++i) {
      const Bits state = table.targets[i] & layout_.target.isa->state_mask();
      const std::string label = fmt::format("{}.{}", table.label, i);
      labels_.add(code, table.targets[i] - state, label);
      std::string value = state == 0 ? label : fmt::format("{}+{}", label, state);
      if (table.is_relative) value += '-' + table.label;
      if (table.scale != 1) value = fmt::format("({})/{}", value, table.scale);
      const std::string entry = data_directive(table.entry_bytes) + ' ' + value;
      if (table.is_within_function) {
        cases_[address + (i * table.entry_bytes)] = {
            .kind = Piece::Kind::Case, .size = table.entry_bytes, .text = entry};
      } else {
        cut_.tables.push_back(entry);
      }
    }
    const Bits end = address + (table.targets.size() * table.entry_bytes);
    if (table.is_within_function && end % table.scale != 0)
      cases_[end] = {
          .kind = Piece::Kind::Case, .size = -end % table.scale, .text = fmt::format(".balign {}", table.scale)};
  }

  void label_inline_tables(std::span<const Item> items) {
    std::map<std::string, int> counts;
    for (auto& [address, table] : inline_tables(layout_.object, *section_, items)) {
      const std::span<const Symbol* const> names = layout_.symbols_before(*section_, address);
      const std::string owner = names.empty() ? std::to_string(section_->index) : labels_.name_of(*names[0]);
      table.label = fmt::format(".L{}.cases{}", owner, counts[owner]++);
      label_table(address, table);
    }
  }

  /// An expression for a number that has been taken for an address.
  std::string name_address(Bits address) {
    if (const auto table = addresses_.tables.find(address); table != addresses_.tables.end())
      return table->second.label;
    const data::Map& map = *addresses_.data;
    if (const auto marker = map.markers.find(address); marker != map.markers.end()) return marker->second;
    const data::Object* const object = map.object_at(address);
    const Section* const home = layout_.section_at(address, *section_);
    if (object != nullptr && object->is_code && home != nullptr) return labels_.expression(*home, address, true);
    return data::label_of_address(address);
  }

  std::string name_part(const Addresses::Part& part) {
    return fmt::format("{}({}{})", part.applied, name_address(part.address), part.base.empty() ? "" : '-' + part.base);
  }

  /// Whether `name_address` has a better name for an address than the labels have.
  bool has_own_name(Bits address) const {
    return addresses_.tables.contains(address) || (addresses_.data && addresses_.data->markers.contains(address));
  }

  std::vector<const Relocation*> relocations_of(Bits address, Bits size) const {
    std::vector<const Relocation*> found;
    for (const Relocation& relocation : relocations_in(*section_, address, size)) {
      if (!relocations_.is(relocation, Kind::Hint)) found.push_back(&relocation);
    }
    return found;
  }

  /// Whether an item is under a word of no-ops that control cannot reach. Assembly would have `.align` there.
  bool is_padding(const Item& item, const Item& before, bool precedes_data) const {
    if (item.size >= word_ || !before.instruction || !relocations_of(item.address, item.size).empty()) return false;
    if (item.end() % word_ != 0 && before.isa->granule > 1) return false;
    if (item.instruction) {
      const isa::Effect effect = effect_of(*item.instruction);
      if (effect.written.any() || effect.touches_memory() || effect.transfers()) return false;
    } else if (layout_.object.number_at(*section_, item.address, item.size) != 0) {
      return false;
    }
    const ir::Instruction last(*before.instruction, 0);
    return (last.never_passes() || (last.link() && precedes_data)) && !last.effect->has_slot;
  }

  Piece not_understood(const std::vector<const Relocation*>& found, Bits size) {
    Piece piece{.size = size,
                .obstacle = fmt::format("its relocation {} at {:#x} is not understood", relocations_.name_of(*found[0]),
                                        found[0]->address)};
    for (const Relocation* relocation : found) {
      const Symbol& symbol = layout_.object.symbols[relocation->symbol];
      if (symbol.home == Symbol::Home::Section)
        cut_.with_hidden_labels.insert(&layout_.object.sections[symbol.section]);
      // Naming the symbol tells the analyses that something refers to it.
      piece.text +=
          fmt::format("{}.reloc ., {}, {}", piece.text.empty() ? "" : "; ", relocation->type,
                      labels_.expression({.symbol = &symbol, .addend = relocation->addend.value_or(0)}, false));
    }
    return piece;
  }

  void cut_data(Bits address, Bits size) {
    const auto fits = [&](Bits start) { return start + word_ <= address + size; };
    for (auto word = addresses_.words.lower_bound(address); word != addresses_.words.end() && fits(word->first); ++word)
      pieces_[word->first] = {
          .kind = Piece::Kind::Word, .size = word_, .text = data_directive(word_) + ' ' + name_address(word->second)};
    pieces_.insert(cases_.lower_bound(address), cases_.lower_bound(address + size));
    const std::vector<const Relocation*> all = relocations_of(address, size);
    for (size_t i = 0; i < all.size();) {
      const Bits start = all[i]->address;
      std::vector<const Relocation*> overlapping{all[i++]};
      const auto end = [&] { return overlapping.back()->address + relocations_.bytes_of(*overlapping.back()); };
      while (i < all.size() && all[i]->address < end()) overlapping.push_back(all[i++]);
      const auto length = static_cast<unsigned>(std::min(end(), address + size) - start);
      const auto word = overlapping.size() == 1 && start + length == end()
                            ? relocations_.in_word(*section_, *overlapping[0])
                            : std::nullopt;
      pieces_[start] = word ? Piece{.kind = Piece::Kind::Word,
                                    .size = length,
                                    .text = data_directive(length) + ' ' + labels_.expression(*word, true)}
                            : not_understood(overlapping, length);
    }
  }

  /// The several instructions at the start of `items` as one `pseudo`, if they are one.
  std::optional<isa::Instruction> read_pseudo(std::span<const Item> items) {
    const Item& first = items[0];
    const auto [known, is_new] = pseudos_.try_emplace(first.isa);
    for (size_t i = 0; is_new && i < first.isa->forms.size(); ++i) {
      if (first.isa->forms[i].is(isa::spec::Entry::Kind::Pseudo)) known->second.push_back(&first.isa->forms[i]);
    }
    for (const isa::Form* form : known->second) {
      const size_t count = form->unit_bytes.size();
      if (items.size() < count || items[count - 1].end() != first.address + form->bytes ||
          !std::ranges::all_of(items.first(count), [&](const Item& item) { return item.isa == first.isa; }))
        continue;
      std::optional<isa::Instruction> pseudo = decode_as(*form, *section_, first.address, first.address);
      if (!pseudo) continue;
      // In a linked program, later code may use what a pseudo calls undefined.
      const isa::Actions& actions = form->meaning().actions;
      if (!layout_.object.is_linked || actions.target || actions.undefined.empty() ||
          addresses_.read_once.contains(first.address))
        return pseudo;
    }
    return std::nullopt;
  }

  /// Whether a relocation only points back at the one that starts its pseudo.
  bool continues(const Relocation& relocation, Bits start) const {
    const Symbol& symbol = layout_.object.symbols[relocation.symbol];
    return relocations_.is(relocation, Kind::Pseudo) && relocation.address != start &&
           symbol.section == section_->index && symbol.value == start && relocation.addend == 0;
  }

  Piece read_instruction(std::span<const Item> items) {
    const Item& item = items[0];
    std::vector<const Relocation*> found = relocations_of(item.address, item.size);
    if (!item.instruction) {
      Piece piece = found.empty() ? Piece{.size = item.size} : not_understood(found, item.size);
      piece.obstacle =
          fmt::format("its bytes at {:#x} are no instruction of target {}", item.address, layout_.target.name);
      return piece;
    }
    isa::Instruction instruction = *item.instruction;
    if (layout_.object.is_linked || (!found.empty() && relocations_.is(*found[0], Kind::Pseudo)))
      instruction = read_pseudo(items).value_or(instruction);
    const Bits size = instruction.bytes();
    found = relocations_of(item.address, size);
    std::erase_if(found, [&](const Relocation* relocation) { return continues(*relocation, item.address); });
    const auto reference = found.size() == 1 && found[0]->address == item.address
                               ? relocations_.in_instruction(*section_, *found[0], instruction)
                               : std::nullopt;
    if (!found.empty() && !reference) return not_understood(found, size);
    std::string obstacle = name_operands(instruction, item.address, reference);
    return {.kind = Piece::Kind::Instruction,
            .size = size,
            .isa = item.isa,
            .text = isa::print(instruction),
            .obstacle = std::move(obstacle)};
  }

  /// Makes the operands symbolic. Returns the reason if that fails, and otherwise "".
  std::string name_operands(isa::Instruction& instruction, Bits address, const std::optional<Reference>& reference) {
    const isa::Form& form = *instruction.form;
    const auto part = addresses_.operands.find(address);
    std::string obstacle;
    const auto is_pointer = [&] { return !form.meaning().actions.target && form.meaning().actions.accesses.empty(); };
    for (size_t i = 0; i < form.operands.size(); ++i) {
      isa::Argument& argument = instruction.arguments[i];
      std::string text;
      if (reference && reference->operand == i) {
        text = labels_.expression(*reference, is_pointer());
        if (!reference->applied.empty()) text = fmt::format("{}({})", reference->applied, text);
      } else if (part != addresses_.operands.end() && part->second.operand == i) {
        text = name_part(part->second);
      } else if (form.operands[i].kind != isa::Operand::Kind::Label) {
        continue;
      } else if (is_pointer() && has_own_name(argument.value)) {
        text = name_address(argument.value);
      } else if (const Section* home = layout_.section_at(argument.value, *section_)) {
        text = labels_.expression(*home, argument.value, is_pointer());
        if (layout_.object.is_linked && home->is_code && home->is_writable && !form.meaning().actions.accesses.empty())
          obstacle = "it loads from code that may be written to";
      } else {
        text = fmt::format("{:#x}", argument.value);
        if (!layout_.object.is_linked) obstacle = "it reaches outside its section without a relocation";
      }
      name_operand(instruction, i, std::move(text));
    }
    return obstacle;
  }

  const Layout& layout_;
  const Relocations& relocations_;
  Labels& labels_;
  const Addresses& addresses_;
  Pieces cases_;  ///< The entries of the tables within functions, by their addresses.
  Cut& cut_;
  unsigned word_;
  std::map<const isa::Isa*, std::vector<const isa::Form*>> pseudos_;
  const Section* section_ = nullptr;
  Pieces pieces_;
  Decoder decoder_;
};

}  // namespace

Cut cut_into_pieces(const Layout& layout, Labels& labels, const Addresses& addresses) {
  Cut cut;
  Cutter cutter(layout, labels, addresses, cut);
  for (const Section& section : layout.object.sections) {
    if (layout.object.is_linked ? section.is_code : section.is_program)
      cut.sections.emplace_back(&section, cutter.cut_section(section));
    if (layout.object.is_linked) cut.with_hidden_labels.insert(&section);
  }
  return cut;
}

}  // namespace whittle::elf

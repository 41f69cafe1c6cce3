#include "code/elf/transcript.hpp"

#include <fmt/format.h>

#include <bit>

#include "code/elf/labels.hpp"
#include "code/function.hpp"
#include "isa/syntax.hpp"

namespace whittle::code::elf {
namespace {

using Kind = Relocations::Kind;

/// Bytes that make one statement. Those that lie in no piece are plain data.
struct Piece {
  enum class Kind : uint8_t { Instruction, Word, Padding, Opaque };
  Kind kind = Kind::Opaque;
  Bits size = 0;
  const isa::Isa* isa = nullptr;
  std::string text{};
  std::string obstacle{};
};
using Pieces = std::map<Bits, Piece>;

/// Cuts sections into pieces, and so finds the places that need labels.
class Cutter {
 public:
  Cutter(const Layout& layout, Labels& labels, Transcript& transcript)
      : layout_(layout),
        relocations_(layout.relocations),
        labels_(labels),
        transcript_(transcript),
        word_(layout.target.isa->word / 8) {}

  Pieces cut(const Section& section) {
    section_ = &section;
    pieces_.clear();
    if (!section.is_code) cut_data(section.address, section.size);
    const std::vector<Item> items = section.is_code ? layout_.items(section) : std::vector<Item>();
    for (size_t i = 0; i < items.size(); ++i) {
      const Item& item = items[i];
      if (!pieces_.empty() && item.address < pieces_.rbegin()->first + pieces_.rbegin()->second.size &&
          item.isa != nullptr)
        continue;
      if (i > 0 && is_padding(item, items[i - 1])) {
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
  std::vector<const Relocation*> relocations_of(Bits address, Bits size) const {
    std::vector<const Relocation*> found;
    for (const Relocation& relocation : relocations_in(*section_, address, size)) {
      if (!relocations_.is(relocation, Kind::Hint)) found.push_back(&relocation);
    }
    return found;
  }

  /// Less than a word that does nothing, where control cannot run into it. Assembly would have `.align` there.
  bool is_padding(const Item& item, const Item& before) const {
    if (item.size >= word_ || !before.instruction || !relocations_of(item.address, item.size).empty()) return false;
    if (item.end() % word_ != 0 && before.isa->granule > 1) return false;
    if (item.instruction) {
      const isa::Effect effect = effect_of(*item.instruction);
      if (effect.written.any() || effect.touches_memory() || effect.transfers()) return false;
    } else if (layout_.object.number_at(*section_, item.address, item.size) != 0) {
      return false;
    }
    const Step last(*before.instruction, 0);
    return last.never_passes() && !last.effect->has_slot;
  }

  Piece not_understood(const std::vector<const Relocation*>& found, Bits size) {
    Piece piece{.size = size,
                .obstacle = fmt::format("its relocation {} at {:#x} is not understood", relocations_.name_of(*found[0]),
                                        found[0]->address)};
    for (const Relocation* relocation : found) {
      const Symbol& symbol = layout_.object.symbols[relocation->symbol];
      if (symbol.home == Symbol::Home::Section)
        transcript_.with_hidden_labels.insert(&layout_.object.sections[symbol.section]);
      // Naming the symbol tells the analyses that something refers to it.
      piece.text +=
          fmt::format("{}.reloc ., {}, {}", piece.text.empty() ? "" : "; ", relocation->type,
                      labels_.expression({.symbol = &symbol, .addend = relocation->addend.value_or(0)}, false));
    }
    return piece;
  }

  void cut_data(Bits address, Bits size) {
    const std::vector<const Relocation*> all = relocations_of(address, size);
    for (size_t i = 0; i < all.size();) {
      const Bits start = all[i]->address;
      std::vector<const Relocation*> overlapping{all[i++]};
      while (i < all.size() && all[i]->address < overlapping.back()->address + word_) overlapping.push_back(all[i++]);
      const Bits length = std::min(overlapping.back()->address + word_, address + size) - start;
      const auto word =
          overlapping.size() == 1 && length == word_ ? relocations_.in_word(*section_, *overlapping[0]) : std::nullopt;
      pieces_[start] = word ? Piece{.kind = Piece::Kind::Word,
                                    .size = length,
                                    .text = data_directive(word_) + ' ' + labels_.expression(*word, true)}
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
      // In a linked program, nothing shows whether later code uses what a pseudo calls undefined.
      const isa::Actions& actions = form->meaning().actions;
      if (!layout_.object.is_linked || actions.target || actions.undefined.empty()) return pseudo;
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
    std::string obstacle = name_operands(instruction, reference);
    return {.kind = Piece::Kind::Instruction,
            .size = size,
            .isa = item.isa,
            .text = isa::print(instruction),
            .obstacle = std::move(obstacle)};
  }

  /// Gives an obstacle, if there is one.
  std::string name_operands(isa::Instruction& instruction, const std::optional<Reference>& reference) {
    const isa::Form& form = *instruction.form;
    std::string obstacle;
    for (size_t i = 0; i < form.operands.size(); ++i) {
      isa::Argument& argument = instruction.arguments[i];
      std::string text;
      if (reference && reference->operand == i) {
        text =
            labels_.expression(*reference, !form.meaning().actions.target && form.meaning().actions.accesses.empty());
        if (!reference->applied.empty()) text = fmt::format("{}({})", reference->applied, text);
      } else if (form.operands[i].kind != isa::Operand::Kind::Label) {
        continue;
      } else if (const Section* home = layout_.section_at(argument.value, *section_)) {
        text = labels_.expression(*home, argument.value,
                                  !form.meaning().actions.target && form.meaning().actions.accesses.empty());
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
  Transcript& transcript_;
  unsigned word_;
  std::map<const isa::Isa*, std::vector<const isa::Form*>> pseudos_;
  const Section* section_ = nullptr;
  Pieces pieces_;
};

class Writer {
 public:
  Writer(const Layout& layout, const Labels& labels, Transcript& transcript)
      : layout_(layout), labels_(labels), transcript_(transcript), isa_(layout.target.isa), word_(isa_->word / 8) {}

  void write_heading() {
    const isa::Dialect& dialect = isa_->dialect;
    for (const std::string& directive : dialect.verbatim) line(directive);
    if (!dialect.manual_slots.empty()) line(dialect.manual_slots[0]);
    if (!dialect.legacy_syntax.empty()) line(dialect.legacy_syntax.back());
    for (const Symbol& symbol : layout_.object.symbols) {
      const std::string& name = labels_.name_of(symbol);
      if (symbol.binding != Symbol::Binding::Local && symbol.home != Symbol::Home::Absolute)
        line((symbol.binding == Symbol::Binding::Weak ? ".weak " : ".globl ") + name);
      if (symbol.home == Symbol::Home::Common) line(fmt::format(".comm {}, {}, {}", name, symbol.size, symbol.value));
      if (symbol.home == Symbol::Home::Section && layout_.object.sections[symbol.section].is_code &&
          (symbol.kind == Symbol::Kind::Function || symbol.kind == Symbol::Kind::Object))
        line(fmt::format(".type {}, %{}", name, symbol.kind == Symbol::Kind::Function ? "function" : "object"));
    }
  }

  void write_section(const Section& section, const Pieces& pieces) {
    constexpr Bits kLargestAlignment = 4096;
    section_ = &section;
    address_ = section.address;
    line(fmt::format(".section {}, \"a{}{}\"", escaped(section.name), section.is_writable ? "w" : "",
                     section.is_code ? "x" : ""));
    line(fmt::format(".balign {}", std::min(section.alignment, kLargestAlignment)));
    const auto& labels = labels_.in(section);
    ends_.clear();
    for (const Symbol* symbol : layout_.symbols_in(section)) {
      if (symbol->kind == Symbol::Kind::Function && symbol->size > 0)
        ends_.emplace(layout_.address_of(*symbol) + symbol->size, symbol);
    }
    while (address_ < section.end()) {
      const auto piece = pieces.find(address_);
      if (piece == pieces.end()) {
        write_labels();
        write_data(std::min({next_in(pieces), next_in(labels), next_in(ends_)}));
      } else {
        write_piece(piece->second);
      }
    }
    write_labels();
  }

 private:
  void line(const std::string& text, bool is_data = false, const std::string& obstacle = "") {
    transcript_.text.append(text).push_back('\n');
    transcript_.notes.push_back({.section = section_, .address = address_, .is_data = is_data, .obstacle = obstacle});
  }

  template <typename Map>
  Bits next_in(const Map& map) const {
    const auto next = map.upper_bound(address_);
    return next == map.end() ? section_->end() : std::min(next->first, section_->end());
  }

  void write_labels() {
    for (auto [end, last] = ends_.equal_range(address_); end != last; ++end)
      line(fmt::format(".size {0}, .-{0}", labels_.name_of(*end->second)));
    const auto labels = labels_.in(*section_).find(address_);
    if (labels == labels_.in(*section_).end()) return;
    // The two halves of a constant may share the upper part of its address.
    const Bits pair = Bits{2} * word_;
    if (!section_->is_code && section_->alignment >= pair && address_ % pair == 0)
      line(fmt::format(".balign {}", pair));
    for (const std::string& label : labels->second) line(label + ':');
  }

  void enter(const isa::Isa* isa) {
    if (isa == nullptr || std::exchange(isa_, isa) == isa) return;
    for (const isa::spec::State& state : isa->spec.states) {
      if (state.number == isa->state && !state.directives.empty()) line(state.directives[0]);
    }
  }

  void write_piece(const Piece& piece) {
    const Bits end = address_ + piece.size;
    enter(piece.isa);
    write_labels();
    if (piece.kind == Piece::Kind::Opaque || next_in(labels_.in(*section_)) < end) {
      const std::string obstacle =
          piece.obstacle.empty() ? fmt::format("a label points into its statement at {:#x}", address_) : piece.obstacle;
      line(piece.kind == Piece::Kind::Opaque ? piece.text : ".reloc ., 0", true, obstacle);
      for (bool is_first = true; address_ < end; is_first = false) {
        if (!is_first) write_labels();
        const Bits next = std::min(next_in(labels_.in(*section_)), end);
        line(fmt::format(".space {}", next - address_), true, obstacle);
        address_ = next;
      }
    } else if (piece.kind != Piece::Kind::Padding ||
               (labels_.in(*section_).contains(address_) && !piece.text.empty())) {
      line(piece.text, piece.kind == Piece::Kind::Word, piece.obstacle);
    } else if (labels_.in(*section_).contains(address_)) {
      write_data(end);
    } else if (end % word_ == 0) {
      line(fmt::format(".balign {}", word_));
    }
    address_ = end;
  }

  void write_data(Bits end) {
    constexpr size_t kPerLine = 16;
    if (section_->bytes.empty()) {
      line(fmt::format(".space {}", end - address_), true);
      address_ = end;
    }
    while (address_ < end) {
      const unsigned size = std::has_single_bit(word_) && address_ % word_ == 0 && end - address_ >= word_ ? word_ : 1;
      std::vector<Bits> values;
      for (Bits at = address_; at + size <= end && values.size() < (size == word_ ? kPerLine : 1); at += size)
        values.push_back(layout_.object.number_at(*section_, at, size));
      line(fmt::format("{} {:#x}", data_directive(size), fmt::join(values, ", ")), true);
      address_ += values.size() * size;
    }
  }

  const Layout& layout_;
  const Labels& labels_;
  Transcript& transcript_;
  const isa::Isa* isa_;  ///< In the state that the text is in.
  unsigned word_;
  const Section* section_ = nullptr;
  Bits address_ = 0;
  std::multimap<Bits, const Symbol*> ends_;  ///< Of the section's functions.
};

}  // namespace

Transcript transcribe(const Object& object, const isa::Target& target, std::span<const std::string> preferred) {
  const Layout layout(object, target);
  Labels labels(layout, preferred);
  Transcript transcript;
  Cutter cutter(layout, labels, transcript);
  std::vector<std::pair<const Section*, Pieces>> sections;
  for (const Section& section : object.sections) {
    if (object.is_linked ? section.is_code : section.is_program) sections.emplace_back(&section, cutter.cut(section));
    if (object.is_linked) transcript.with_hidden_labels.insert(&section);
  }
  Writer writer(layout, labels, transcript);
  writer.write_heading();
  for (const auto& [section, pieces] : sections) writer.write_section(*section, pieces);
  return transcript;
}

void name_operand(isa::Instruction& instruction, size_t operand, std::string text) {
  const Term value = term::variable("@named", instruction.form->operands[operand].width);
  instruction.arguments[operand] = {
      .symbolic = std::make_shared<isa::Symbolic>(isa::Symbolic{.value = value, .text = std::move(text)})};
}

std::string spelling(const isa::Instruction& instruction) {
  const isa::Isa& isa = *instruction.form->isa;
  if (isa.dialect.spells_short_forms && instruction.brief != nullptr) {
    if (const auto brief = abbreviate(isa.meaning_of(*instruction.brief), instruction)) return print_exact(*brief);
  }
  return print(instruction);
}

std::string data_directive(unsigned size) { return size == 1 ? ".byte" : fmt::format(".{}byte", size); }

}  // namespace whittle::code::elf

#include "elf/transcript.hpp"

#include <fmt/format.h>

#include <bit>

#include "elf/pieces.hpp"
#include "elf/spelling.hpp"

namespace whittle::elf {
namespace {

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
      if (symbol.home == Symbol::Home::Section && symbol.kind == Symbol::Kind::Object && !layout_.object.is_linked)
        line(fmt::format(".size {}, {}", name, symbol.size));
    }
  }

  void write_tables(const std::vector<std::string>& lines) {
    section_ = nullptr;
    if (!lines.empty()) line(".section .rodata.^tables, \"a\"");
    for (const std::string& text : lines) line(text);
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

  /// Ends the functions that end here, and enters the state of `isa` if that is given.
  void write_labels(const isa::Isa* isa = nullptr) {
    for (auto [end, last] = ends_.equal_range(address_); end != last; ++end)
      line(fmt::format(".size {0}, .-{0}", labels_.name_of(*end->second)));
    enter(isa);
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
    write_labels(piece.isa);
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

Transcript transcribe(const Object& object, const isa::Target& target, std::span<const std::string> preferred,
                      const Addresses& addresses) {
  const Layout layout(object, target);
  Labels labels(layout, preferred);
  Cut cut = cut_into_pieces(layout, labels, addresses);
  Transcript transcript;
  transcript.with_hidden_labels = std::move(cut.with_hidden_labels);
  Writer writer(layout, labels, transcript);
  writer.write_heading();
  for (const auto& [section, pieces] : cut.sections) writer.write_section(*section, pieces);
  writer.write_tables(cut.tables);
  return transcript;
}

}  // namespace whittle::elf

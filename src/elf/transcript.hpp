#pragma once

#include <set>

#include "elf/addresses.hpp"
#include "isa/target.hpp"

namespace whittle::elf {

/// An object written out as assembly, with what the text cannot say.
struct Transcript {
  struct Note {
    const Section* section = nullptr;
    Bits address = 0;
    bool is_data = false;
    std::string obstacle;  ///< Why the line does not faithfully represent its bytes, if it does not.
  };

  std::string text;
  std::vector<Note> notes;  ///< One for each line.
  /// The sections into which a table may point without that showing in the text.
  std::set<const Section*> with_hidden_labels;
};

/// A relocation that is not understood becomes a `.reloc` directive, and its bytes a `.space`.
Transcript transcribe(const Object& object, const isa::Target& target, std::span<const std::string> preferred,
                      const Addresses& addresses);

}  // namespace whittle::elf

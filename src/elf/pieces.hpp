#pragma once

#include "elf/addresses.hpp"
#include "elf/labels.hpp"

namespace whittle::elf {

/// Bytes that make one statement. Those that lie in no piece are plain data.
struct Piece {
  enum class Kind : uint8_t { Instruction, Word, Case, Padding, Opaque };
  Kind kind = Kind::Opaque;
  Bits size = 0;
  const isa::Isa* isa = nullptr;
  std::string text{};
  std::string obstacle{};
};
using Pieces = std::map<Bits, Piece>;

struct Cut {
  std::vector<std::pair<const Section*, Pieces>> sections;
  /// The sections into which a table may point without that showing in any piece.
  std::set<const Section*> with_hidden_labels;
  std::vector<std::string> tables;  ///< The lines of a linked program's jump tables that lie outside their functions.
};

/// Cuts the sections of an object, or the code of a linked program, into pieces, and labels the places that they name.
Cut cut_into_pieces(const Layout& layout, Labels& labels, const Addresses& addresses);

}  // namespace whittle::elf

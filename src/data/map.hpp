#pragma once

#include "asm/read/module.hpp"

namespace whittle::data {

using term::Bits;
using term::Term;

/// A variable, a constant, or the bytes between two of those. In a linked program, also a function.
struct Object {
  struct Pointer {
    Term value;  ///< In terms of symbols.
    unsigned size = 0;
  };

  std::vector<std::string> names{};  ///< Best first. There is at least one, if only for messages.
  Bits address = 0;  ///< Of its first byte. Before a nameless constant, zeros may be padding, and do not count.
  Bits size = 0;
  size_t block = 0;                    ///< Objects that follow each other with no code between them share this number.
  std::string section{};               ///< Empty for the usual ones, such as `.data` and `.rodata`.
  std::string bytes{};                 ///< The initial contents; the rest is zeros.
  std::map<Bits, Pointer> pointers{};  ///< By offset. A linked program has only numbers.
  bool is_writable = false;
  bool is_code = false;  ///< Whether it is a function.
  bool is_global = false;
  bool is_nameless = false;  ///< Whether its name is a compiler's label, such as `.LC0`, that differs between files.
  bool is_bounded = false;   ///< Whether pointers into it are known never to reach the next object.
  bool is_opaque = false;    ///< Whether it holds something that cannot be compared.

  Bits end() const { return address + size; }
};

/// A constant in a function of a linked program that may be an address, but was not turned into a symbol.
struct Number {
  Bits value = 0;
  /// If it is the base of an indexed access: how far before an object it may lie and still refer to that object.
  std::optional<Bits> reach{};
};

/// The data of a file. Until that is linked, each section has made-up addresses that are far from those of any other.
struct Map {
  enum class Kind : uint8_t { Source, Object, Program };
  struct Label {
    Bits address = 0;
    bool is_anchor = false;  ///< Whether code may reach all of its block from it, as from GCC's `.LANCHOR0`.
  };

  Kind kind = Kind::Source;
  std::map<Bits, Object> objects;  ///< By the first address that belongs to each.
  std::map<std::string, Label> labels;
  std::map<std::string, std::string> code_labels;  ///< The labels within functions, each with its function.
  std::map<Bits, std::string> markers;  ///< The linker's symbols for places that hold no object, such as `_etext`.
  std::map<std::string, std::vector<Number>> numbers;  ///< By function.

  /// The object that holds an address, or else the one that ends there or before its padding.
  const Object* object_at(Bits address) const;
  std::optional<Label> find(const std::string& label) const;
  /// The objects of an object's block, in order.
  std::vector<const Object*> block_of(const Object& object) const;
};

/// The label by which the code of a linked program names data.
std::string label_of_address(Bits address);

/// A contiguous run of data with no code in it, before it is split into objects.
struct Block {
  struct Symbol {
    std::string name;
    Bits offset = 0;
    std::optional<Bits> size{};
    bool is_global = false;
    bool is_code = false;
  };

  std::string section{};
  bool is_writable = false;
  Bits address = 0;
  Bits size = 0;
  std::string bytes{};  ///< The initial contents; the rest is zeros.
  std::map<Bits, Object::Pointer> pointers{};
  std::vector<Symbol> symbols{};
  std::map<Bits, Bits> padding{};  ///< From the end offset of each run of padding to its start offset.
  std::set<Bits> opaque{};         ///< The offsets of what cannot be compared.
  bool is_compiled = false;        ///< Whether each of its labels starts an object that no pointer leaves.
};

/// Cuts a block into objects, and adds them and its symbols to a map.
void add_block(Block block, Map& map);

/// The data of an assembly file, or of an object that has been lifted.
Map map_of(const assembly::Module& module, bool is_lifted);

}  // namespace whittle::data

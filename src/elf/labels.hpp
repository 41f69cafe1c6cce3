#pragma once

#include <map>
#include <set>

#include "elf/layout.hpp"

namespace whittle::elf {

/// Gives an object's symbols and addresses unique names for use in assembly.
class Labels {
 public:
  /// Of the labels of one place, any that is `preferred` comes first.
  Labels(const Layout& layout, std::span<const std::string> preferred);

  const std::string& name_of(const Symbol& symbol) const { return names_[&symbol - layout_.object.symbols.data()]; }

  /// An expression for a relocation's value. A code pointer includes the state bits (e.g. the Thumb bit), and a jump's
  /// target does not.
  std::string expression(const Reference& reference, bool is_pointer);
  /// An expression for a place in a section, which gets a label if it needs one.
  std::string expression(const Section& section, Bits address, bool is_pointer);

  /// Gives a place one more label.
  void add(const Section& section, Bits address, const std::string& name);

  /// The labels that a section must define: those of its symbols, and those that expressions have used.
  const std::map<Bits, std::vector<std::string>>& in(const Section& section) const { return places_[section.index]; }

 private:
  std::string unique(const std::string& name);
  const std::string& define(const Symbol& symbol);
  std::string invent(const Section& section, Bits address);
  std::string sum(const std::string& label, Bits addend) const;

  const Layout& layout_;
  std::vector<std::string> names_;
  std::set<std::string> taken_;
  std::map<std::string, size_t> twins_;  ///< How many symbols were renamed because each name was taken.
  std::vector<std::map<Bits, std::vector<std::string>>> places_;
  std::map<size_t, std::string> prefixes_;  ///< Of the labels that are invented in each section.
};

/// A name in the characters that a symbol of assembly may have.
std::string escaped(std::string_view name);

}  // namespace whittle::elf

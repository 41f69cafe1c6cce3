#pragma once

#include "export/llvm/pattern.hpp"

namespace whittle::exporter::llvm {

/// The patterns of a file. Rules that differ only in their registers have the same pattern, which is written once.
/// Patterns that differ only in their nodes, condition codes and instructions are a family, which is written as a
/// class:
///
///     class whittle_r1_family<CondCode cc0, Instruction insn1> : Pat<(riscv_brcc ..., cc0, ...), (insn1 ...)>;
///     def whittle_r1 : whittle_r1_family<SETNE, BNE>;
///     def whittle_r2 : whittle_r1_family<SETEQ, BEQ>;
class Families {
 public:
  /// `type` is the port's value type.
  explicit Families(std::string type) : type_(std::move(type)) {}

  /// `heading` is a comment on the pattern's rule.
  void add(const Pattern& pattern, const std::string& heading);

  /// The TableGen records, with those that patterns share first.
  std::string records() const;

 private:
  /// A name in a pattern that may be a parameter of a class.
  struct Word {
    std::string text;
    std::string kind;    ///< The parameter, but for its number: "CondCode cc".
    std::string before;  ///< The text since the last word.
  };
  struct Member {
    Pattern pattern;
    std::vector<Word> words;  ///< The last one is empty, and has the rest of the text before it.
    std::string headings;
  };
  using Family = std::vector<Member>;

  std::vector<Word> words_of(const Pattern& pattern) const;
  static std::string records_of(const Family& family);

  std::string type_;
  std::set<std::string> fragments_;
  std::vector<Family> families_;
};

}  // namespace whittle::exporter::llvm

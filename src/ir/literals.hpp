#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "isa/instruction.hpp"

namespace whittle::ir {

/// How far an access lies past `label`, if that is the same wherever the linker may put the label, and the machine does
/// not round its address. An address that is made of parts, as by %hi and %lo, may need the label's alignment for that.
std::optional<term::Bits> offset_in(const isa::Isa& isa, const term::Term& address, unsigned bytes,
                                    const term::Term& label, term::Bits alignment);

/// The constants that a file keeps for its code to load: in pools among the code, or under the compiler's labels in
/// read-only data. Loading one is no access to memory, but a way to make its value.
class Literals {
 public:
  struct Literal {
    std::vector<term::Term> bytes;
    term::Bits alignment = 1;
    std::vector<size_t> statements;  ///< Its label and its data.
    bool is_removable = false;       ///< Whether nothing can reach it but by its own label.
  };

  explicit Literals(const isa::Isa& isa) : isa_(&isa) {}

  /// What a load from `address` gives, if that lies within a literal.
  std::optional<term::Term> load(const term::Term& address, unsigned bytes) const;
  /// Whether an instruction names a literal that lies among the code.
  bool names_pool(const isa::Instruction& instruction) const;
  /// The instruction, with the address of a literal that it loads from, or of one in a pool, known to be aligned.
  isa::Instruction aligned(isa::Instruction instruction) const;

  std::map<std::string, Literal> by_label;
  std::set<size_t> pooled;                    ///< The statements of the pools among the code.
  std::set<std::string> labels_outside_code;  ///< Those of all the file's data sections, whether literals or not.

 private:
  const isa::Isa* isa_;
};

}  // namespace whittle::ir

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "isa/expression.hpp"
#include "isa/instruction.hpp"

namespace whittle::isa {

struct Parsed {
  std::vector<Instruction> instructions;
  std::string problem;  ///< Why there are none.
};

/// What the lines before an instruction say about how to read it.
struct LineContext {
  bool is_legacy = false;  ///< Whether legacy spellings count, and come first.
  /// The condition that the prefixes before it give it. If this is not set, it may have any.
  std::optional<Condition> condition{};
};

/// Reads one line's instruction, or the several that an alias stands for. The first spelling of the spec that fits
/// wins.
Parsed parse(const Isa& isa, std::string_view text, const Resolver& resolve, const LineContext& context = {});
/// For text in which every name is a symbol.
Parsed parse(const Isa& isa, std::string_view text);
/// For text from a spec or a target, which must be one instruction.
Instruction parse_one(const Isa& isa, std::string_view text, const Location& where = {});

/// The instruction as its form spells it.
std::string print_exact(const Instruction& instruction);
/// The instruction as people write it: by an idiom, if there is one.
std::string print(const Instruction& instruction);

std::string print_register(const Isa& isa, Reg reg);

}  // namespace whittle::isa

#pragma once

#include "isa/target.hpp"
#include "term/random.hpp"

namespace whittle::test {

using term::Bits;

/// The built-in targets, less those that have the same instructions as another.
std::vector<std::string> distinct_targets();

/// The forms that can be used, with and without predicates.
std::vector<const isa::Form*> forms_to_test(const isa::Isa& isa);
/// The prefix that must come before one instruction with a condition, if any.
std::optional<isa::Instruction> prefix_for(const isa::Isa& isa, isa::Condition condition);

/// A line for the target's assembler, with room of its own.
struct Line {
  std::string text;
  Bits address = 0;
  isa::Condition condition = 0;  ///< What a prefix before it says, on a machine that has them.
  std::string bytes{};           ///< What the assembler made of it...
  std::string complaint{};       ///< ...or its error or warning.
};

/// The address of the line with this number. They differ in alignment.
Bits address_of_line(const isa::Isa& isa, size_t number);

struct Manner {
  bool is_legacy = false;  ///< Whether the lines are in the legacy syntax.
  bool is_free = false;    ///< Whether the assembler may shorten and expand them.
};

/// Has GNU as, or llvm-mc for the ESP32, assemble each line at its address.
void assemble_each(const isa::Target& target, std::vector<Line>& lines, Manner manner);

/// Keeps the first fault at each line of a spec, since the forms of one entry fail alike.
class Faults {
 public:
  explicit Faults(const isa::Target& machine) : name_(machine.name) {}

  void note(const Location& where, const Line& line, std::string_view fault);
  /// Fails the test with them, if there are any.
  void report() const;

 private:
  std::string name_;
  std::map<std::string, std::string> found_;
};

/// The instruction with each label written as its distance from `address`.
isa::Instruction with_distances(isa::Instruction instruction, Bits address);
/// The instructions that whittle reads in a line, with their symbols resolved; none if it reads none.
std::vector<isa::Instruction> read_line(const isa::Isa& isa, const Line& line, bool is_legacy);
/// The instructions in the bytes of a line; none if any is unknown.
std::vector<isa::Instruction> decode_line(const isa::Isa& isa, const Line& line);
std::string encode_all(const std::vector<isa::Instruction>& instructions, Bits address);
/// Whether two instructions at one address have the very same terms, but for their sizes.
bool have_same_effect(isa::Instruction a, isa::Instruction b, Bits address);

}  // namespace whittle::test

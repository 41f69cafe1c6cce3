#pragma once

#include <span>

#include "elf/file.hpp"
#include "isa/instruction.hpp"

namespace whittle::elf {

/// What a relocation stands for: a symbol's address plus a number.
struct Reference {
  const Symbol* symbol = nullptr;
  Bits addend = 0;
  size_t operand = 0;        ///< Which one it is, in an instruction.
  std::string_view applied;  ///< The operator that takes a part of it, if one does.
};

/// Interprets an object's relocations by the spec. An empty result means that a relocation is not understood.
class Relocations {
 public:
  using Kind = isa::spec::ElfRelocation::Kind;

  Relocations(const Object& object, const isa::Isa& isa);

  /// Null if the spec does not know it.
  const isa::spec::ElfRelocation* type_of(const Relocation& relocation) const;
  bool is(const Relocation& relocation, Kind kind) const;
  std::string name_of(const Relocation& relocation) const;

  /// The bytes of data that it changes. One that is not understood is taken to change a word.
  unsigned bytes_of(const Relocation& relocation) const;
  std::optional<Reference> in_word(const Section& section, const Relocation& relocation) const;
  /// `instruction` is what stands at the relocation's address.
  std::optional<Reference> in_instruction(const Section& section, const Relocation& relocation,
                                          const isa::Instruction& instruction) const;

  /// The bytes of the object with the words of its debug information relocated, if that can be done.
  std::optional<std::string> with_debug_information() const;

 private:
  std::optional<Reference> in_field(const Section& section, const Relocation& relocation,
                                    const isa::Instruction& instruction) const;

  const Object& object_;
  const isa::Isa& isa_;
  bool are_known_;  ///< Whether the object numbers its relocations as the spec does.
};

/// An operand that a relocation operator could fill.
struct Field {
  size_t operand = 0;
  std::string applied;  ///< The operator.
  term::Term value;     ///< What it makes of the address that it was asked about.
};
std::vector<Field> fields_of(const isa::Instruction& instruction, const term::Term& address);

/// Those that apply to `size` bytes of a section.
std::span<const Relocation> relocations_in(const Section& section, Bits address, Bits size);

/// The bytes of a section from an address on, as the decoder takes them.
std::span<const uint8_t> bytes_from(const Section& section, Bits address);
/// Reads them as an instruction of one form.
std::optional<isa::Instruction> decode_as(const isa::Form& form, const Section& section, Bits address, Bits as_if_at);

/// The only operand of a form that is a label, if there is just one.
std::optional<size_t> label_operand(const isa::Form& form);

}  // namespace whittle::elf

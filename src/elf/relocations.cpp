#include "elf/relocations.hpp"

#include <fmt/format.h>

#include "elf/decoder.hpp"
#include "isa/elaborate.hpp"
#include "isa/encoding.hpp"
#include "support/extent.hpp"
#include "term/walk.hpp"

namespace whittle::elf {
namespace {

template <typename Test>
std::optional<size_t> only_operand(const isa::Form& form, Test test) {
  if (std::ranges::count_if(form.operands, test) != 1) return std::nullopt;
  return std::ranges::find_if(form.operands, test) - form.operands.begin();
}

/// What a relocation operator makes of an address.
term::Term apply(const isa::Isa& isa, const isa::spec::ElfRelocation& type, const term::Term& address) {
  const auto found = isa.spec.relocations.find(type.symbol);
  return found == isa.spec.relocations.end() ? term::Term() : isa::Elaborator(isa).pure(found->second, address);
}

/// The operand that an operator's value goes into. It must be all of a field, as the linker writes it.
std::optional<size_t> field_for(const isa::Instruction& instruction, const isa::spec::ElfRelocation& type) {
  const isa::Form& form = *instruction.form;
  const term::Term value = apply(*form.isa, type, isa::symbol("", form.isa->word));
  if (!value || instruction.short_form != nullptr) return std::nullopt;
  const std::optional<size_t> index = only_operand(form, [&](const isa::Operand& operand) {
    using enum isa::Operand::Kind;
    return (operand.kind == Signed || operand.kind == Unsigned || operand.kind == Either) &&
           operand.width == value.width();
  });
  return index && isa::encoded_bits(form, *index) == term::ones(value.width()) ? index : std::nullopt;
}

Bits signed_argument(const isa::Instruction& instruction, size_t operand) {
  return term::as_signed(instruction.arguments[operand].value, instruction.form->operands[operand].width);
}

}  // namespace

Relocations::Relocations(const Object& object, const isa::Isa& isa)
    : object_(object),
      isa_(isa),
      are_known_(!object.is_linked && (isa.elf.machine == 0 || isa.elf.machine == object.machine)) {}

const isa::spec::ElfRelocation* Relocations::type_of(const Relocation& relocation) const {
  const auto found = isa_.spec.elf_relocations.find(relocation.type);
  return are_known_ && found != isa_.spec.elf_relocations.end() ? &found->second : nullptr;
}

bool Relocations::is(const Relocation& relocation, Kind kind) const {
  const isa::spec::ElfRelocation* const type = type_of(relocation);
  return type != nullptr && type->kind == kind;
}

std::string Relocations::name_of(const Relocation& relocation) const {
  const isa::spec::ElfRelocation* const type = type_of(relocation);
  return type == nullptr ? fmt::format("R_{}", relocation.type) : type->name;
}

unsigned Relocations::bytes_of(const Relocation& relocation) const {
  const isa::spec::ElfRelocation* const type = type_of(relocation);
  return (type == nullptr ? std::nullopt : type->bytes).value_or(isa_.word / 8);
}

std::optional<Reference> Relocations::in_word(const Section& section, const Relocation& relocation) const {
  const unsigned size = bytes_of(relocation);
  if (!is(relocation, Kind::Word) || !lies_within(relocation.address, size, section.bytes.size())) return std::nullopt;
  const bool in_place = !relocation.addend || isa_.elf.adds_in_place;
  return Reference{
      .symbol = &object_.symbols[relocation.symbol],
      .addend = relocation.addend.value_or(0) + (in_place ? object_.number_at(section, relocation.address, size) : 0)};
}

std::optional<Reference> Relocations::in_instruction(const Section& section, const Relocation& relocation,
                                                     const isa::Instruction& instruction) const {
  if (is(relocation, Kind::Operator)) return in_field(section, relocation, instruction);
  const isa::Form& form = *instruction.form;
  const std::optional<size_t> operand = label_operand(form);
  const bool fits = form.is_pseudo() ? is(relocation, Kind::Pseudo)
                                     : is(relocation, Kind::Relative) || is(relocation, Kind::Absolute);
  if (!operand || !fits) return std::nullopt;
  Reference reference{
      .symbol = &object_.symbols[relocation.symbol], .addend = relocation.addend.value_or(0), .operand = *operand};
  if (relocation.addend) return reference;
  // At address zero, a distance and an address are the same.
  const auto moved =
      decode_as(instruction.short_form == nullptr ? form : *instruction.short_form, section, relocation.address, 0);
  if (!moved) return std::nullopt;
  reference.addend = moved->arguments[*operand].value;
  return reference;
}

std::optional<Reference> Relocations::in_field(const Section& section, const Relocation& relocation,
                                               const isa::Instruction& instruction) const {
  const isa::spec::ElfRelocation& type = *type_of(relocation);
  const std::optional<size_t> operand = field_for(instruction, type);
  if (!operand) return std::nullopt;
  Reference reference{.symbol = &object_.symbols[relocation.symbol],
                      .addend = relocation.addend.value_or(signed_argument(instruction, *operand)),
                      .operand = *operand,
                      .applied = type.symbol};
  if (relocation.addend || type.has_whole_addend) return reference;
  if (type.low_part) {
    // The linker takes the next in the table, which need not be the next by address.
    const Relocation* low = nullptr;
    for (const Relocation& other : section.relocations) {
      if (other.type == *type.low_part && other.symbol == relocation.symbol && other.position > relocation.position &&
          (low == nullptr || other.position < low->position))
        low = &other;
    }
    if (low == nullptr || !is(*low, Kind::Operator)) return std::nullopt;
    const std::optional<isa::Instruction> partner =
        decode(*instruction.form->isa, bytes_from(section, low->address), low->address);
    const std::optional<size_t> field = partner ? field_for(*partner, *type_of(*low)) : std::nullopt;
    if (!field) return std::nullopt;
    reference.addend = (reference.addend << partner->form->operands[*field].width) + signed_argument(*partner, *field);
  }
  const term::Term again = apply(isa_, type, term::constant(reference.addend & term::ones(isa_.word), isa_.word));
  const bool agrees =
      term::evaluate(again, [](const term::Term&) { return Bits{0}; }) == instruction.arguments[*operand].value;
  return agrees ? std::optional(reference) : std::nullopt;
}

std::optional<std::string> Relocations::with_debug_information() const {
  std::string bytes(object_.bytes);
  if (object_.is_linked) return bytes;
  bool has_offsets = false;
  for (const Section& section : object_.sections) {
    if (!section.name.starts_with(".debug")) continue;
    if (section.is_compressed) return std::nullopt;
    for (const Relocation& relocation : section.relocations) {
      const std::optional<Reference> word = in_word(section, relocation);
      if (!word) continue;
      const unsigned size = bytes_of(relocation);
      has_offsets = has_offsets || size == 4;
      const size_t offset = section.bytes.data() - object_.bytes.data() + relocation.address;
      for (unsigned i = 0; i < size; ++i)
        bytes[offset + (object_.big_endian ? size - 1 - i : i)] =
            static_cast<char>((word->symbol->value + word->addend) >> (8 * i));
    }
  }
  // The offsets of names are words of 32 bits. Were they left as they are, functions would get each other's names.
  return has_offsets ? std::optional(std::move(bytes)) : std::nullopt;
}

std::vector<Field> fields_of(const isa::Instruction& instruction, const term::Term& address) {
  const isa::Isa& isa = *instruction.form->isa;
  std::vector<Field> fields;
  for (const auto& [number, type] : isa.spec.elf_relocations) {
    if (type.kind != Relocations::Kind::Operator) continue;
    if (const std::optional<size_t> operand = field_for(instruction, type))
      fields.push_back({.operand = *operand, .applied = type.symbol, .value = apply(isa, type, address)});
  }
  return fields;
}

std::span<const Relocation> relocations_in(const Section& section, Bits address, Bits size) {
  const auto first = std::ranges::lower_bound(section.relocations, address, {}, &Relocation::address);
  return {first, std::find_if(first, section.relocations.end(),
                              [&](const Relocation& other) { return other.address - address >= size; })};
}

std::span<const uint8_t> bytes_from(const Section& section, Bits address) {
  return std::span(reinterpret_cast<const uint8_t*>(section.bytes.data()), section.bytes.size())
      .subspan(address - section.address);
}

std::optional<isa::Instruction> decode_as(const isa::Form& form, const Section& section, Bits address, Bits as_if_at) {
  const std::span<const uint8_t> bytes = bytes_from(section, address);
  return bytes.size() < form.bytes ? std::nullopt : decode(form, load(bytes.first(form.bytes)), as_if_at);
}

std::optional<size_t> label_operand(const isa::Form& form) {
  return only_operand(form, [](const isa::Operand& operand) { return operand.kind == isa::Operand::Kind::Label; });
}

}  // namespace whittle::elf

#include "toolchain/signatures.hpp"

#include <absl/cleanup/cleanup.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "elf/relocations.hpp"

namespace whittle::toolchain {
namespace {

/// A C type, as far as the choice of registers goes.
struct Type {
  enum class Kind : uint8_t { Void, Integer, Float, Compound, Other };
  Kind kind = Kind::Other;
  unsigned bits = 0;
  std::optional<bool> is_signed{};
};

std::optional<Dwarf_Word> number(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) == 0 ? std::optional(value)
                                                                                    : std::nullopt;
}

bool flag(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  bool value = false;
  return dwarf_formflag(dwarf_attr_integrate(&die, name, &attribute), &value) == 0 && value;
}

Type type_of(Dwarf_Die& owner, unsigned word) {
  using enum Type::Kind;
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  if (dwarf_attr_integrate(&owner, DW_AT_type, &attribute) == nullptr) return {.kind = Void};
  if (dwarf_formref_die(&attribute, &type) == nullptr || dwarf_peel_type(&type, &type) != 0) return {};
  if (dwarf_tag(&type) == DW_TAG_pointer_type) return {.kind = Integer, .bits = word};
  const auto bits = static_cast<unsigned>(8 * number(type, DW_AT_byte_size).value_or(0));
  if (dwarf_tag(&type) == DW_TAG_enumeration_type) return {.kind = Integer, .bits = bits};
  if (flag(type, DW_AT_GNU_vector)) return {.kind = Compound};
  if (dwarf_tag(&type) != DW_TAG_base_type) return {};
  switch (number(type, DW_AT_encoding).value_or(0)) {
    case DW_ATE_boolean: return {.kind = Integer, .bits = 1, .is_signed = false};
    case DW_ATE_signed:
    case DW_ATE_signed_char: return {.kind = Integer, .bits = bits, .is_signed = true};
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char: return {.kind = Integer, .bits = bits, .is_signed = false};
    case DW_ATE_float: return {.kind = Float, .bits = bits};
    default: return {.kind = Compound};
  }
}

std::vector<Dwarf_Die> children(Dwarf_Die& parent, int tag) {
  std::vector<Dwarf_Die> found;
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    if (dwarf_tag(&child) == tag) found.push_back(child);
  }
  return found;
}

unsigned float_span(const Type& type, const isa::Abi& abi) {
  return type.kind == Type::Kind::Float ? abi.float_span(type.bits) : 0;
}

/// The narrow arguments, up to the first whose place is not certain.
std::vector<ipa::Signature::Narrow> narrow_arguments(Dwarf_Die& function, const isa::Abi& abi, unsigned word,
                                                     bool knows_floats) {
  std::vector<ipa::Signature::Narrow> narrow;
  size_t next = 0;
  size_t floats = 0;
  for (Dwarf_Die& parameter : children(function, DW_TAG_formal_parameter)) {
    const Type type = type_of(parameter, word);
    const bool is_known = type.kind == Type::Kind::Integer || (type.kind == Type::Kind::Float && knows_floats);
    if (!is_known || type.bits == 0 || type.bits > 2 * word || next >= abi.arguments.size()) break;
    if (const unsigned span = float_span(type, abi); span > 0) {
      // ABIs differ in where a float goes once its registers are used up. Count the most that it can take: a double
      // in a pair of registers may leave a third unused, to align the pair.
      floats += (2 * span) - 1;
      if (floats > abi.float_arguments.size()) break;
      continue;
    }
    const bool is_always_signed = type.kind == Type::Kind::Integer && type.bits == abi.sign_extends;
    if (const std::optional<bool> is_signed = is_always_signed ? true : type.is_signed; is_signed && type.bits < word)
      narrow.push_back({.reg = abi.arguments[next], .bits = type.bits, .is_signed = *is_signed});
    next += type.bits <= word ? 1 : 2 + (abi.aligns_pairs ? next % 2 : 0);
  }
  return narrow;
}

ipa::Signature signature_of(Dwarf_Die& function, const isa::Target& target, bool may_differ) {
  const isa::Abi& abi = target.abi;
  const unsigned word = target.isa->word;
  // Some ABIs pass every float of a variadic function as an integer.
  const bool knows_floats =
      !may_differ && !abi.mixes_float_conventions && children(function, DW_TAG_unspecified_parameters).empty();
  const Type result = type_of(function, word);
  const size_t words = (result.bits + word - 1) / word;
  // A vector or a complex number may run on from the result registers into those for arguments.
  if (result.kind == Type::Kind::Compound)
    return {.results = abi.all_results() | abi.all_arguments() | abi.wide_results, .narrow = {}};
  // Anything else may be returned through a hidden first argument.
  if (result.kind == Type::Kind::Other || words > abi.results.size()) return {};
  const isa::RegSet as_words = isa::set_of({abi.results.begin(), abi.results.begin() + static_cast<ptrdiff_t>(words)});
  ipa::Signature signature{.results = as_words, .narrow = {}};
  if (result.kind == Type::Kind::Float && !abi.float_results.empty()) {
    const auto first = abi.float_results.begin();
    const isa::RegSet as_float = isa::set_of({first, first + std::max(1U, float_span(result, abi))});
    if (knows_floats && float_span(result, abi) > 0) signature.results = as_float;
    if (!knows_floats) signature.results = as_words | as_float;
  }
  if (result.kind == Type::Kind::Float && abi.float_results.empty() && abi.mixes_float_conventions)
    signature.results = as_words | abi.wide_results;
  // Without a prototype, arguments arrive promoted and not narrowed.
  if (flag(function, DW_AT_prototyped)) signature.narrow = narrow_arguments(function, abi, word, knows_floats);
  return signature;
}

/// The name of an external function that an entry defines, if it does.
const char* function_name(Dwarf_Die& die) {
  // A concrete copy of an inline function may list fewer parameters than the abstract one.
  const bool counts = flag(die, DW_AT_external) && !flag(die, DW_AT_declaration) &&
                      dwarf_hasattr_integrate(&die, DW_AT_linkage_name) == 0 &&
                      dwarf_hasattr(&die, DW_AT_abstract_origin) == 0;
  return counts ? dwarf_diename(&die) : nullptr;
}

/// The registers in which global variables live. Debug information numbers them as instructions do.
isa::RegSet register_variables(Dwarf_Die& unit, const isa::Target& target) {
  const isa::RegisterClass* general = nullptr;
  for (const auto& [name, candidate] : target.isa->classes) {
    if (candidate.members[target.abi.stack_pointer] &&
        (general == nullptr || candidate.members.count() > general->members.count()))
      general = &candidate;
  }
  isa::RegSet homes;
  for (Dwarf_Die& variable : children(unit, DW_TAG_variable)) {
    Dwarf_Attribute attribute;
    Dwarf_Op* steps = nullptr;
    size_t count = 0;
    if (general == nullptr || dwarf_getlocation(dwarf_attr(&variable, DW_AT_location, &attribute), &steps, &count) != 0)
      continue;
    for (const Dwarf_Op& step : std::span(steps, count)) {
      const size_t code = step.atom - DW_OP_reg0;
      if (step.atom > DW_OP_reg31 || code >= general->by_code.size()) continue;
      if (const std::optional<isa::Reg> home = general->by_code[code]) homes.set(*home);
    }
  }
  homes.reset(target.abi.stack_pointer);
  return homes;
}

}  // namespace

Declarations read_declarations(const elf::Object& object, const isa::Target& target, bool may_differ) {
  std::optional<std::string> bytes = elf::Relocations(object, *target.isa).with_debug_information();
  if (!bytes) return {};
  Elf* const elf = elf_memory(bytes->data(), bytes->size());
  Dwarf* const dwarf = dwarf_begin_elf(elf, DWARF_C_READ, nullptr);
  const absl::Cleanup end = [&] {
    dwarf_end(dwarf);
    elf_end(elf);
  };
  Declarations found;
  std::set<std::string> seen;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  while (dwarf != nullptr && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    found.has_volatile = found.has_volatile || !children(root, DW_TAG_volatile_type).empty();
    found.reserved |= register_variables(root, target);
    // Assemblers, and compilers with -g1, describe every function as one without a result.
    const bool has_types = !children(root, DW_TAG_base_type).empty();
    for (Dwarf_Die& die : children(root, DW_TAG_subprogram)) {
      const char* const name = function_name(die);
      if (name == nullptr) continue;
      if (!seen.insert(name).second) {
        found.signatures.erase(name);
      } else if (has_types || flag(die, DW_AT_prototyped)) {
        found.signatures[name] = signature_of(die, target, may_differ);
      }
    }
  }
  return found;
}

}  // namespace whittle::toolchain

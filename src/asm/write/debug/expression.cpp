#include "asm/write/debug/expression.hpp"

#include <dwarf.h>

#include "support/text.hpp"

namespace whittle::assembly::debug {
namespace {

/// A letter for each operand: a digit for so many bytes, `l` for a LEB128 number, `r` for one that is a register, `a`
/// for an address, `o` for an offset, and `b` or `c` for a block whose length is a LEB128 number or a byte.
std::optional<std::string_view> operands_of(uint64_t operation) {
  static const std::map<std::string_view, std::vector<uint64_t>> shapes{
      {"",
       {DW_OP_deref, DW_OP_dup, DW_OP_drop, DW_OP_over, DW_OP_nop, DW_OP_push_object_address, DW_OP_form_tls_address,
        DW_OP_call_frame_cfa, DW_OP_stack_value, DW_OP_GNU_push_tls_address, DW_OP_GNU_uninit}},
      {"1", {DW_OP_const1u, DW_OP_const1s, DW_OP_pick, DW_OP_deref_size}},
      {"2", {DW_OP_const2u, DW_OP_const2s, DW_OP_skip, DW_OP_bra}},
      {"4", {DW_OP_const4u, DW_OP_const4s, DW_OP_GNU_parameter_ref}},
      {"8", {DW_OP_const8u, DW_OP_const8s}},
      {"a", {DW_OP_addr}},
      {"l",
       {DW_OP_constu, DW_OP_consts, DW_OP_plus_uconst, DW_OP_fbreg, DW_OP_piece, DW_OP_addrx, DW_OP_constx,
        DW_OP_convert, DW_OP_reinterpret, DW_OP_GNU_convert, DW_OP_GNU_reinterpret, DW_OP_GNU_addr_index,
        DW_OP_GNU_const_index}},
      {"ll", {DW_OP_bit_piece}},
      {"r", {DW_OP_regx}},
      {"rl", {DW_OP_bregx, DW_OP_regval_type, DW_OP_GNU_regval_type}},
      {"1l", {DW_OP_deref_type, DW_OP_GNU_deref_type}},
      {"ol", {DW_OP_implicit_pointer, DW_OP_GNU_implicit_pointer}},
      {"b", {DW_OP_implicit_value, DW_OP_entry_value, DW_OP_GNU_entry_value}},
      {"lc", {DW_OP_const_type, DW_OP_GNU_const_type}}};
  for (const auto& [shape, operations] : shapes) {
    if (contains(operations, operation)) return shape;
  }
  if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) return "l";
  if (operation >= DW_OP_swap && operation <= DW_OP_reg31) return "";
  return std::nullopt;
}

bool reads_frame_or_memory(uint64_t operation) {
  constexpr std::array<uint64_t, 7> kOperations{DW_OP_fbreg,         DW_OP_call_frame_cfa, DW_OP_deref,
                                                DW_OP_xderef,        DW_OP_deref_size,     DW_OP_deref_type,
                                                DW_OP_GNU_deref_type};
  return contains(kOperations, operation);
}

/// A number that the spec does not know may mean any register but the general ones.
RegSet registers_numbered(const isa::Isa& isa, uint64_t number) {
  RegSet registers = isa::set_of(isa.dwarf_registers(number));
  if (registers.any()) return registers;
  for (size_t reg = 0; reg < isa.registers.size(); ++reg) registers[reg] = isa.registers[reg].file != 0;
  return registers;
}

}  // namespace

Dependence dependence_of(const Section& section, const Datum& expression, const Unit& unit) {
  Dependence found;
  for (Cursor cursor(section, expression.first); cursor.place() < expression.last;) {
    const uint64_t operation = cursor.bytes(1).known();
    const std::optional<std::string_view> operands = operands_of(operation);
    if (!operands) return {.registers = ~RegSet(), .is_fixed = false};
    if (operation >= DW_OP_reg0 && operation <= DW_OP_breg31)
      found.registers |=
          registers_numbered(section.isa(), operation - (operation < DW_OP_breg0 ? DW_OP_reg0 : DW_OP_breg0));
    for (const char operand : *operands) {
      switch (operand) {
        case 'l': cursor.leb(); break;
        case 'r': found.registers |= registers_numbered(section.isa(), cursor.leb().known()); break;
        case 'a': cursor.bytes(unit.address_size); break;
        case 'o': cursor.bytes(unit.offset_size); break;
        case 'b': cursor.bytes(cursor.leb().known()); break;
        case 'c': cursor.bytes(cursor.bytes(1).known()); break;
        default: cursor.bytes(static_cast<uint64_t>(operand - '0'));
      }
    }
    found.is_fixed = found.is_fixed && found.registers.none() && !reads_frame_or_memory(operation);
  }
  return found;
}

}  // namespace whittle::assembly::debug

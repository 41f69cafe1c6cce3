#pragma once

#include <functional>

#include "rules/rule.hpp"

/// Rules for GCC's machine descriptions. docs/gcc.md describes what is written.
namespace whittle::exporter::gcc {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// An expression of GCC's register transfer language, over the names of a rule.
struct Rtl {
  enum class Kind : uint8_t { Operator, Register, Number };
  Kind kind = Kind::Operator;
  std::string code{};
  std::string mode{};  ///< Empty for none.
  Term value{};        ///< As in `rules::Argument`.
  std::vector<Rtl> parts{};

  bool operator==(const Rtl&) const = default;
  bool is(std::string_view name) const { return code == name; }
  bool is_register() const { return kind == Kind::Register; }
  bool is_number() const { return kind == Kind::Number; }
  bool is_leaf() const { return kind != Kind::Operator; }
};

inline Rtl operation(std::string code, std::string mode, std::vector<Rtl> parts) {
  return {.code = std::move(code), .mode = std::move(mode), .parts = std::move(parts)};
}
inline Rtl register_rtl(const Term& index, std::string mode) {
  return {.kind = Rtl::Kind::Register, .mode = std::move(mode), .value = index};
}
inline Rtl number_rtl(const Term& value) { return {.kind = Rtl::Kind::Number, .value = value}; }

/// Whether it is memory at a register plus a number.
inline bool has_offset(const Rtl& rtl) {
  return rtl.is("mem") && rtl.parts[0].is("plus") && rtl.parts[0].parts[1].is_number();
}

/// Throws `Unsupported` if there is no mode of this many bits.
std::string mode_of(unsigned width);
/// Zero for a mode that `mode_of` does not give.
unsigned width_of(std::string_view mode);

/// All its subexpressions, each before its parts.
std::vector<const Rtl*> parts_of(const Rtl& rtl);

/// The same operation with its two operands exchanged, if there is one.
std::optional<Rtl> swapped(const Rtl& rtl);
/// The comparison that holds where this one does not, if it is one.
std::optional<Rtl> reversed(Rtl rtl);
/// With the more complex operand first, as GCC keeps it.
Rtl ordered(const Rtl& rtl);

/// Spells an expression, or gives "" to leave it to the usual way. It must spell registers, labels, and numbers that
/// are not constant. It meets the parts from left to right.
using RtlSpeller = std::function<std::string(const Rtl&)>;

/// As a machine description or a dump has it.
std::string print(const Rtl& rtl, const RtlSpeller& spell);
/// The C++ that builds it within GCC.
std::string constructor(const Rtl& rtl, const RtlSpeller& spell);

/// Reads RTL in which the variables and the formulas of `names` stand as they do in a rule. Throws `InputError`.
Rtl parse_rtl(std::string_view text, const rules::Rule& names, const Location& where);

}  // namespace whittle::exporter::gcc

#include "verify/definition.hpp"

#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::verify {

std::vector<Objection> objections_to(const Footprint& replacement, const Footprint& original,
                                     const analysis::Contract& contract) {
  const isa::Abi& abi = contract.target->abi;
  std::vector<Objection> found;
  const auto forbid = [&](bool Footprint::* does, const char* what) {
    if (replacement.*does && !(original.*does)) found.push_back({.what = what});
  };
  if (const isa::RegSet borrowed = contract.reserved & replacement.written & ~original.written; borrowed.any())
    found.push_back({.what = "writes to the reserved " + contract.target->isa->names(borrowed)});
  const auto is_bad = [&](int64_t depth) {
    return !original.depths.contains(depth) && (depth < *original.depths.begin() || depth % abi.stack_granule != 0);
  };
  if (std::ranges::any_of(replacement.depths, is_bad))
    found.push_back({.what = "leaves the stack pointer misaligned, or in its caller's frame"});
  forbid(&Footprint::has_variable_depth, "moves the stack pointer by an amount that is not constant");
  forbid(&Footprint::uses_red_zone, "reaches beyond the stack pointer");
  forbid(&Footprint::has_misaligned_slot, "adds a misaligned access");
  forbid(&Footprint::indexes_relocation, "indexes a relocated address, which the linker may undo");
  const bool drops_frame = *original.depths.rbegin() > 0 && *replacement.depths.rbegin() == 0;
  if (abi.save_area > 0 && (drops_frame || !std::ranges::includes(original.save_area, replacement.save_area)))
    found.push_back({.what = "takes stack that a window may be spilled to", .is_certain = false});
  return found;
}

bool is_link_time(const Term& term, int depth) {
  if (term.is(term::Op::Var)) return term.is(term::VariableKind::Symbol);
  return depth > 0 && std::ranges::all_of(term.args(), [&](const Term& part) { return is_link_time(part, depth - 1); });
}

Term undefined_bits(const Term& value, bool (*is_loose)(const Term& variable)) {
  Term bits = term::like(value, 0);
  for (const Bits fill : {Bits{0}, ~Bits{0}}) {
    term::Substitution settle(
        [&](const Term& t) { return t.is(term::Op::Var) && is_loose(t) ? term::like(t, fill) : t; });
    bits = bits | (value ^ settle(value));
  }
  return bits;
}

bool is_restartable(const isa::Instruction& instruction) {
  const std::optional<std::regex>& pattern = instruction.form->isa->dialect.restartable;
  return pattern && matches(instruction.form->always().mnemonic, *pattern);
}

std::string barrier_identity(const isa::Instruction& barrier) {
  return barrier.form->is_invented ? isa::print(barrier) : isa::print_exact(barrier);
}

}  // namespace whittle::verify

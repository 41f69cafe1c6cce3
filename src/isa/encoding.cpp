#include "isa/encoding.hpp"

#include "support/text.hpp"
#include "term/invert.hpp"
#include "term/walk.hpp"

namespace whittle::isa {
namespace {

/// Calls `visit` with the place of each byte in the written encoding and its place in memory.
template <typename Visit>
void each_byte(const Form& form, Visit visit) {
  unsigned start = 0;
  for (const unsigned size : form.unit_bytes) {
    for (unsigned byte = 0; byte < size; ++byte) {
      visit(8 * (form.bytes - start - size + byte), 8 * (start + (form.isa->big_endian ? size - 1 - byte : byte)));
    }
    start += size;
  }
}

Bits to_written_order(const Form& form, Bits bytes) {
  Bits written = 0;
  each_byte(form,
            [&](unsigned in_written, unsigned in_memory) { written |= ((bytes >> in_memory) & 0xff) << in_written; });
  return written;
}

/// The encoding as the spec writes it.
Bits pack(const Instruction& instruction) {
  const Form& form = *instruction.form;
  Bits written = 0;
  for (const BitRun& run : form.binding.bits) {
    Bits bits = run.value;
    if (run.operand >= 0) {
      bits = instruction.arguments[run.operand].value;
      if (const RegisterClass* registers = form.operands[run.operand].registers) {
        bits = static_cast<Bits>(std::ranges::find(registers->by_code, static_cast<Reg>(bits)) -
                                 registers->by_code.begin());
      }
      bits >>= run.value;
    }
    written = (written << (run.width - 1) << 1) | (bits & term::ones(run.width));
  }
  return written;
}

bool fits(const Form& form, size_t index, Bits value) {
  const Operand& operand = form.operands[index];
  if (operand.is_register()) return value < kMaxRegisters && operand.registers->members[value];
  return operand.is_derived || form.is_alias() || (value & ~encoded_bits(form, index)) == 0;
}

/// Finds fields that satisfy `equations`, each a term and the constant that it must equal, and `condition`.
class FieldSolver {
 public:
  FieldSolver(Instruction& instruction, std::vector<std::pair<Term, Term>> equations, Term condition)
      : instruction_(instruction), equations_(std::move(equations)), condition_(std::move(condition)) {}

  /// Tries each value of the narrow fields, and works the widest out backwards if it can.
  bool solve(std::span<const size_t> fields, const term::Substitution& chosen) {
    constexpr unsigned kMostTried = 12;
    const Form& form = *instruction_.form;
    if (fields.empty()) {
      term::Substitution substitution = chosen;
      return !substitution(condition_).is_zero() && std::ranges::all_of(equations_, [&](const auto& sides) {
        return substitution(sides.first) == sides.second;
      });
    }
    const Term& field = form.meaning().operands[fields[0]];
    const auto attempt = [&](Bits value) {
      term::Substitution extended = chosen;
      extended.set(field, term::like(field, value));
      instruction_.arguments[fields[0]].value = value;
      return fits(form, fields[0], value) && solve(fields.subspan(1), extended);
    };
    if (fields.size() == 1) {
      const auto [value, known] = invert(field, chosen);
      if (attempt(value)) return true;
      if (known == term::ones(field.width())) return false;
    }
    for (Bits value = 0; field.width() <= kMostTried && value <= term::ones(field.width()); ++value) {
      if (attempt(value)) return true;
    }
    return false;
  }

 private:
  std::pair<Bits, Bits> invert(const Term& field, term::Substitution chosen) const {
    Bits value = 0;
    Bits known = 0;
    for (const auto& [side, wanted] : equations_) {
      const term::Demand demand = term::invert(chosen(side), field, term::exactly(wanted)).demand;
      value |= demand.value.value() & demand.mask.value();
      known |= demand.mask.value();
    }
    return {value, known};
  }

  Instruction& instruction_;
  std::vector<std::pair<Term, Term>> equations_;
  Term condition_;
};

bool is_plain(const Form& form) {
  return form.meaning().condition.is_const(1) && std::ranges::none_of(form.operands, &Operand::is_derived);
}

}  // namespace

Bits to_memory_order(const Form& form, Bits written) {
  Bits bytes = 0;
  each_byte(form,
            [&](unsigned in_written, unsigned in_memory) { bytes |= ((written >> in_written) & 0xff) << in_memory; });
  return bytes;
}

Bits encoded_bits(const Form& form, size_t operand) {
  Bits mask = 0;
  for (const BitRun& run : form.binding.bits) {
    if (std::cmp_equal(run.operand, operand)) mask |= term::ones(run.width) << run.value;
  }
  return mask;
}

bool solve_fields(Instruction& instruction, std::optional<Bits> address) {
  const Form& form = *instruction.form;
  const Meaning& meaning = form.meaning();
  const auto is_known = [&](size_t i) {
    return form.operands[i].kind != Operand::Kind::Field && !instruction.arguments[i].symbolic;
  };
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (is_known(i) && !fits(form, i, instruction.arguments[i].value)) return false;
  }
  if (is_plain(form)) return true;

  term::Substitution known;
  if (address) known.set(form.isa->pc, term::like(form.isa->pc, *address));
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (is_known(i)) known.set(meaning.operands[i], term::like(meaning.operands[i], instruction.arguments[i].value));
  }
  std::vector<std::pair<Term, Term>> equations;
  std::vector<Term> mentioned;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (!meaning.definitions[i] || !is_known(i)) continue;
    const Term side = known(meaning.definitions[i]);
    if (term::mentions(side, form.isa->pc)) continue;
    equations.emplace_back(side, known(meaning.operands[i]));
    std::ranges::copy(term::variables(side), std::back_inserter(mentioned));
  }
  std::vector<size_t> fields;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (form.operands[i].kind == Operand::Kind::Field && contains(mentioned, meaning.operands[i])) fields.push_back(i);
  }
  std::ranges::stable_sort(fields, {}, [&](size_t i) { return form.operands[i].width; });
  return FieldSolver(instruction, std::move(equations), known(meaning.condition)).solve(fields, {});
}

bool derive_arguments(Instruction& instruction, Bits address) {
  const Form& form = *instruction.form;
  const Meaning& meaning = form.meaning();
  const bool plain = is_plain(form);
  const auto evaluate = [&](const Term& root) {
    return term::evaluate(root, [&](const Term& variable) {
      const auto index = std::ranges::find(meaning.operands, variable) - meaning.operands.begin();
      return variable == form.isa->pc ? address : instruction.arguments[static_cast<size_t>(index)].value;
    });
  };
  for (size_t i = 0; i < form.operands.size(); ++i) {
    Argument& argument = instruction.arguments[i];
    if (argument.symbolic) continue;
    if (meaning.definitions[i]) argument.value = evaluate(meaning.definitions[i]);
    if (!fits(form, i, argument.value)) return false;
  }
  return plain || evaluate(meaning.condition) != 0;
}

std::optional<Bits> encode(Instruction instruction, Bits address) {
  if (!solve_fields(instruction, address)) return std::nullopt;
  return to_memory_order(*instruction.form, pack(instruction));
}

std::optional<Instruction> decode(const Form& form, Bits bytes, Bits address) {
  if ((bytes & form.fixed_mask) != form.fixed_bits) return std::nullopt;
  const Bits written = to_written_order(form, bytes);
  Instruction instruction{.form = &form, .arguments = std::vector<Argument>(form.operands.size())};
  unsigned position = 8 * form.bytes;
  for (const BitRun& run : form.binding.bits) {
    position -= run.width;
    if (run.operand < 0) continue;
    instruction.arguments[run.operand].value |= ((written >> position) & term::ones(run.width)) << run.value;
  }
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const RegisterClass* registers = form.operands[i].registers;
    if (registers == nullptr || form.operands[i].is_derived) continue;
    Bits& value = instruction.arguments[i].value;
    const std::optional<Reg> reg = value < registers->by_code.size() ? registers->by_code[value] : std::nullopt;
    if (!reg) return std::nullopt;
    value = *reg;
  }
  // An operand that is encoded twice must agree with itself.
  if (pack(instruction) != written || !derive_arguments(instruction, address)) return std::nullopt;
  return instruction;
}

std::optional<Instruction> decode(const Isa& isa, std::span<const uint8_t> bytes, Bits address) {
  Bits loaded = 0;
  for (size_t i = 0; i < std::min(bytes.size(), sizeof(Bits)); ++i) loaded |= Bits{bytes[i]} << (8 * i);
  for (const Form& form : isa.forms) {
    if (form.is_alias() || form.is_pseudo() || form.bytes > bytes.size()) continue;
    if (auto instruction = decode(form, loaded, address)) return instruction;
  }
  return std::nullopt;
}

}  // namespace whittle::isa

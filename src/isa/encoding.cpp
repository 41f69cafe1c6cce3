#include "isa/encoding.hpp"

#include <absl/container/inlined_vector.h>

#include <ranges>

#include "isa/field_table.hpp"
#include "support/text.hpp"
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
      if (const Operand& operand = form.operands[run.operand]; operand.is_register())
        bits = operand.registers->code_of(static_cast<Reg>(bits));
      bits >>= run.value;
    }
    written = (written << (run.width - 1) << 1) | (bits & term::ones(run.width));
  }
  return written;
}

bool fits(const Form& form, size_t index, Bits value) {
  const Operand& operand = form.operands[index];
  if (operand.is_register()) return value < kMaxRegisters && operand.registers->members[value];
  return operand.is_derived || form.bytes == 0 || (value & ~encoded_bits(form, index)) == 0;
}

/// Evaluates a form's operand constraints for one instruction.
class Checker {
 public:
  Checker(Instruction& instruction, std::optional<Bits> address)
      : instruction_(instruction), form_(*instruction.form), rules_(form_.rules()), address_(address) {}

  /// Nothing if the value depends on a symbol, or on an address that is not given.
  std::optional<Bits> value_of(const Term& root) const {
    bool is_known = true;
    const Bits value = term::evaluate(root, [&](const Term& variable) {
      if (variable == form_.isa->pc) {
        is_known = is_known && address_;
        return address_.value_or(0);
      }
      const auto index = static_cast<size_t>(std::ranges::find(rules_.operands, variable) - rules_.operands.begin());
      is_known = is_known && !instruction_.arguments[index].symbolic && (unsettled_ >> index & 1) == 0;
      return instruction_.arguments[index].value;
    });
    return is_known ? std::optional(value) : std::nullopt;
  }

  bool allows() const {
    return std::ranges::none_of(rules_.conditions, [&](const Term& condition) { return value_of(condition) == 0; });
  }

  /// Fields that already give the arguments are kept, so that what was decoded is encoded the same way again.
  bool solve() {
    Bits open = 0;
    for (size_t i = 0; i < form_.operands.size(); ++i) {
      if (!rules_.definitions[i]) continue;
      const bool is_known = !instruction_.arguments[i].symbolic && value_of(rules_.definitions[i]);
      if (is_known) equations_.push_back(i);
      (is_known ? open : unsettled_) |= fields_of(rules_.definitions[i]);
    }
    unsettled_ &= ~open;
    if (holds()) return true;
    for (size_t i = 0; i < form_.operands.size(); ++i) {
      if ((open >> i & 1) != 0) fields_.push_back(i);
    }
    std::ranges::stable_sort(fields_, {}, [&](size_t i) { return form_.operands[i].width; });
    if (const FieldTable* const table = table_of_fields()) return look_up(*table);
    return !fields_.empty() && search(fields_);
  }

 private:
  Bits fields_of(const Term& definition) const {
    Bits found = 0;
    term::evaluate(definition, [&](const Term& variable) {
      const auto index = static_cast<size_t>(std::ranges::find(rules_.operands, variable) - rules_.operands.begin());
      if (index < form_.operands.size() && form_.operands[index].kind == Operand::Kind::Field)
        found |= Bits{1} << index;
      return Bits{0};
    });
    return found;
  }

  bool holds() const {
    const auto is_met = [&](size_t i) { return value_of(rules_.definitions[i]) == instruction_.arguments[i].value; };
    return std::ranges::all_of(equations_, is_met) && allows();
  }

  /// A single field is quicker to solve for.
  const FieldTable* table_of_fields() const {
    if (equations_.size() != 1 || fields_.size() < 2) return nullptr;
    std::vector<Term> variables;
    variables.reserve(fields_.size());
    for (const size_t field : fields_) variables.push_back(rules_.operands[field]);
    return FieldTable::of(rules_.definitions[equations_[0]], variables);
  }

  bool look_up(const FieldTable& table) {
    return std::ranges::any_of(table.ways_to(instruction_.arguments[equations_[0]].value), [&](Bits way) {
      bool all_fit = true;
      for (const size_t field : std::views::reverse(fields_)) {
        const unsigned width = rules_.operands[field].width();
        all_fit = fits(form_, field, instruction_.arguments[field].value = way & term::ones(width)) && all_fit;
        way >>= width;
      }
      return all_fit && allows();
    });
  }

  /// Tries each value of the narrow fields, and solves for the widest if it can.
  bool search(std::span<const size_t> fields) {
    constexpr unsigned kMostTried = 12;
    if (fields.empty()) return holds();
    const unsigned width = form_.operands[fields[0]].width;
    const auto attempt = [&](Bits value) {
      instruction_.arguments[fields[0]].value = value;
      return fits(form_, fields[0], value) && search(fields.subspan(1));
    };
    if (fields.size() == 1) {
      Bits value = 0;
      Bits known = 0;
      for (const Rules::Solution& solution : rules_.solutions) {
        if (solution.field != fields[0] || !contains(equations_, solution.operand)) continue;
        const Bits mask = value_of(solution.mask).value_or(0);
        value |= value_of(solution.value).value_or(0) & mask;
        known |= mask;
      }
      if (attempt(value)) return true;
      if (known == term::ones(width)) return false;
    }
    for (Bits value = 0; width <= kMostTried && value <= term::ones(width); ++value) {
      if (attempt(value)) return true;
    }
    return false;
  }

  Instruction& instruction_;
  const Form& form_;
  const Rules& rules_;
  std::optional<Bits> address_;
  absl::InlinedVector<size_t, 4> equations_;  ///< The derived operands whose fields can be found now.
  absl::InlinedVector<size_t, 4> fields_;
  Bits unsettled_ = 0;  ///< A bit for each field that must wait for a symbol or an address.
};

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
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const Argument& argument = instruction.arguments[i];
    if (form.operands[i].kind != Operand::Kind::Field && !argument.symbolic && !fits(form, i, argument.value))
      return false;
  }
  return Checker(instruction, address).solve();
}

bool derive_arguments(Instruction& instruction, Bits address) {
  const Form& form = *instruction.form;
  const Checker checker(instruction, address);
  for (size_t i = 0; i < form.operands.size(); ++i) {
    Argument& argument = instruction.arguments[i];
    if (argument.symbolic) continue;
    if (const Term& definition = form.rules().definitions[i]) argument.value = checker.value_of(definition).value_or(0);
    if (!fits(form, i, argument.value)) return false;
  }
  return checker.allows();
}

std::optional<Bits> encode(Instruction instruction, Bits address) {
  if (instruction.short_form == nullptr) {
    if (!solve_fields(instruction, address)) return std::nullopt;
    return to_memory_order(*instruction.form, pack(instruction));
  }
  for (const Shorthand& shorthand : instruction.form->shorthands()) {
    const auto short_form =
        shorthand.short_form == instruction.short_form ? abbreviate(shorthand, instruction, address) : std::nullopt;
    if (short_form) return to_memory_order(*short_form->form, pack(*short_form));
  }
  return std::nullopt;
}

std::optional<Instruction> decode(const Form& form, Bits bytes, Bits address) {
  if ((bytes & form.fixed_mask) != form.fixed_bits) return std::nullopt;
  const Bits written = to_written_order(form, bytes);
  Instruction instruction{.form = &form, .arguments = Arguments(form.operands.size())};
  unsigned position = 8 * form.bytes;
  for (const BitRun& run : form.binding.bits) {
    position -= run.width;
    if (run.operand < 0) continue;
    instruction.arguments[run.operand].value |= ((written >> position) & term::ones(run.width)) << run.value;
  }
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const RegisterClass* registers = form.operands[i].registers;
    if (!form.operands[i].is_register() || form.operands[i].is_derived) continue;
    Bits& value = instruction.arguments[i].value;
    const std::optional<Reg> reg = value < registers->by_code.size() ? registers->by_code[value] : std::nullopt;
    if (!reg) return std::nullopt;
    value = *reg;
  }
  // An operand that is encoded twice must agree with itself.
  if (pack(instruction) != written || !derive_arguments(instruction, address)) return std::nullopt;
  if (form.is_alias()) return spell_out(form.isa->meaning_of(form), instruction, address);
  instruction.is_long = !form.isa->dialect.long_suffix.empty() && short_form_of(instruction, address) != nullptr;
  return instruction;
}

std::optional<Instruction> decode(const Isa& isa, std::span<const uint8_t> bytes, Bits address, Condition condition) {
  Bits loaded = 0;
  for (size_t i = 0; i < std::min(bytes.size(), sizeof(Bits)); ++i) loaded |= Bits{bytes[i]} << (8 * i);
  for (const Form* form : isa.candidates(loaded)) {
    if ((loaded & form->fixed_mask) != form->fixed_bits || form->bytes > bytes.size()) continue;
    if (condition > form->conditions) continue;
    if (auto instruction = decode(condition == 0 ? *form : form->under(condition), loaded, address)) return instruction;
  }
  return std::nullopt;
}

size_t label_operand(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.form->operands;
  return static_cast<size_t>(std::ranges::find(operands, Operand::Kind::Label, &Operand::kind) - operands.begin());
}

Instruction load_of_pooled(Instruction pooled) {
  const Form& form = *pooled.form;
  for (Argument& argument : pooled.arguments) argument.symbolic.reset();
  const Bits encoded = encode(pooled, 0).value_or(0);
  std::vector<uint8_t> bytes(form.code_bytes());
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(encoded >> (8 * i));
  const auto load = decode(*form.isa, bytes, 0, form.condition);
  if (!load || label_operand(*load) == load->arguments.size())
    fail_at(form.where(), "a pooled instruction must be a load from a label, and then the word");
  return *load;
}

}  // namespace whittle::isa

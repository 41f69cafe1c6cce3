#include "rules/encoding.hpp"

#include <ranges>

#include "isa/encoding.hpp"
#include "support/memo.hpp"
#include "support/text.hpp"
#include "term/invert.hpp"
#include "term/walk.hpp"

namespace whittle::rules {
namespace {

using OperandKind = isa::Operand::Kind;

/// Hidden fields that cannot be worked out are tried one value after the other.
constexpr unsigned kMostTriedBits = 8;
constexpr const char* kTooHard = "the numbers that it takes are too hard to describe";

Term is_in_range(const isa::Form& form, size_t index, const Term& number) {
  const isa::Operand& operand = form.operands[index];
  const Term bits = term::resize(number, operand.width);
  Term fits = term::truth(true);
  if (operand.width < number.width()) {
    fits = operand.kind == OperandKind::Unsigned ? term::ult(number, term::like(number, Bits{1} << operand.width))
                                                 : term::eq(term::sext(bits, number.width()), number);
  }
  if (operand.is_derived) return fits;
  return fits & term::eq(bits & term::like(bits, ~isa::encoded_bits(form, index) & term::ones(operand.width)), 0);
}

/// Finds the hidden fields of a line, as `isa::solve_fields` does for numbers that are known.
class FieldSolver {
 public:
  explicit FieldSolver(const Line& line) : form_(*line.form), rules_(form_.rules()) {
    result_.numbers_fit = result_.registers_fit = term::truth(true);
    for (size_t i = 0; i < form_.operands.size(); ++i) add_operand(i, line.arguments[i]);
    for (const Term& condition : rules_.conditions) {
      const std::vector<size_t> about = operands_in(condition);
      const auto is_register = [&](size_t i) { return form_.operands[i].is_register(); };
      if (!std::ranges::all_of(about, [&](size_t i) { return static_cast<bool>(result_.operands[i]); })) continue;
      if (std::ranges::any_of(about, is_register)) {
        result_.registers_fit = result_.registers_fit & known(result_.operands)(condition);
      } else {
        demands_.push_back(condition);
      }
    }
    std::ranges::stable_sort(fields_, {}, [&](size_t i) { return form_.operands[i].width; });
  }

  Encoding solve() {
    // Many rules pose the same problem, such as whether `i` is a rotated byte. The memo is never destroyed, since
    // the table of terms may go first.
    static const auto* const memo = new Memo<std::vector<Term>, FieldValues>;
    const FieldValues found = fields_.empty() ? try_fields() : memo->get(cache_key(), [&] { return try_fields(); });
    for (size_t i = 0; i < fields_.size(); ++i) result_.operands[fields_[i]] = found.fields[i];
    result_.numbers_fit = result_.numbers_fit & found.fits;
    return std::move(result_);
  }

 private:
  struct FieldValues {
    Term fits;
    std::vector<Term> fields;  ///< The values of `fields_`.
  };

  /// All that `try_fields` depends on.
  std::vector<Term> cache_key() const {
    std::vector<Term> terms = demands_;
    for (const size_t field : fields_) terms.push_back(rules_.operands[field]);
    for (const Term& demand : demands_) {
      for (const size_t operand : operands_in(demand)) terms.push_back(result_.operands[operand]);
    }
    return terms;
  }

  FieldValues try_fields() const {
    const auto solved = std::ranges::find_if(
        rules_.solutions, [&](const auto& solution) { return !fields_.empty() && solution.field == fields_.back(); });
    const bool is_solved = solved != rules_.solutions.end() && form_.operands[solved->field].width > kMostTriedBits / 2;
    const std::span<const size_t> tried = std::span(fields_).first(fields_.size() - (is_solved ? 1 : 0));
    unsigned bits = 0;
    for (const size_t field : tried) bits += form_.operands[field].width;
    if (bits > kMostTriedBits) throw Unsupported(kTooHard);

    FieldValues found{.fits = term::truth(false), .fields = std::vector<Term>(fields_.size())};
    // Downwards, so that the lowest encoding wins.
    for (Bits values = Bits{1} << bits; values-- > 0;) {
      std::vector<Term> operands = result_.operands;
      Bits rest = values;
      for (const size_t field : std::views::reverse(tried)) {
        operands[field] = term::like(operands[field], rest & term::ones(operands[field].width()));
        rest >>= operands[field].width();
      }
      if (is_solved) operands[solved->field] = worked_out(*solved, operands);
      const Term holds = meets_demands(operands);
      for (size_t i = 0; i < fields_.size(); ++i) {
        const Term& value = operands[fields_[i]];
        found.fields[i] = found.fits.is_zero() ? value : term::ite(holds, value, found.fields[i]);
      }
      found.fits = holds | found.fits;
    }
    return found;
  }

  void add_operand(size_t index, const Argument& argument) {
    const Term& generic = rules_.operands[index];
    Term& value = result_.operands.emplace_back();
    if (argument.kind == Argument::Kind::Label) return;
    value = argument.kind == Argument::Kind::Hidden ? term::like(generic, 0)
                                                    : term::resize(argument.value, generic.width());
    if (argument.kind != Argument::Kind::Number) return;
    result_.numbers_fit = result_.numbers_fit & is_in_range(form_, index, argument.value);
    const Term& definition = rules_.definitions[index];
    if (!definition) return;
    demands_.push_back(term::eq(definition, generic));
    for (const size_t field : operands_in(definition)) {
      if (form_.operands[field].kind == OperandKind::Field && !contains(fields_, field)) fields_.push_back(field);
    }
  }

  std::vector<size_t> operands_in(const Term& term) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < rules_.operands.size(); ++i) {
      if (term::mentions(term, rules_.operands[i])) found.push_back(i);
    }
    return found;
  }

  term::Substitution known(const std::vector<Term>& operands) const {
    term::Substitution substitution;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i]) substitution.set(rules_.operands[i], operands[i]);
    }
    return substitution;
  }

  /// The only value that a field can have, given the other operands.
  Term worked_out(const isa::Rules::Solution& solution, std::vector<Term> operands) const {
    const Term& field = operands[solution.field] = rules_.operands[solution.field];
    const Term definition = known(operands)(rules_.definitions[solution.operand]);
    const term::Demand demand = term::invert(definition, field, term::exactly(operands[solution.operand])).demand;
    if (!demand.mask.is_ones()) throw Unsupported(kTooHard);
    return demand.value;
  }

  Term meets_demands(const std::vector<Term>& operands) const {
    term::Substitution substitution = known(operands);
    Term all = term::truth(true);
    for (const Term& demand : demands_) all = all & substitution(demand);
    return all;
  }

  const isa::Form& form_;
  const isa::Rules& rules_;
  Encoding result_;
  std::vector<Term> demands_;
  std::vector<size_t> fields_;  ///< Those that the numbers are derived from, narrowest first.
};

/// The condition under which a short form can encode a line.
Term is_abbreviated(const Line& line, const isa::Shorthand& shorthand) try {
  const isa::Form& full = *line.form;
  Line short_form{.form = shorthand.short_form,
                  .arguments = std::vector<Argument>(shorthand.short_form->operands.size())};
  Term all = term::truth(true);
  for (size_t i = 0; i < line.arguments.size(); ++i) {
    const Argument& argument = line.arguments[i];
    const auto [operand, fixed] = shorthand.sources[i];
    if (operand >= 0 && !short_form.arguments[operand].value) {
      short_form.arguments[operand] = argument;
      if (argument.kind == Argument::Kind::Register)
        all = all & is_among(argument.value, short_form.form->operands[operand].registers->members);
    } else if (operand >= 0) {
      all = all & term::eq(argument.value, short_form.arguments[operand].value);
    } else if (argument.value) {
      all = all & term::eq(argument.value, written_number(full.operands[i], fixed, full.isa->word));
    }
  }
  if (all.is_zero()) return all;
  const Encoding encoding = encoding_of(short_form);
  return all & encoding.registers_fit & encoding.numbers_fit;
} catch (const Unsupported&) {
  return term::truth(false);
}

}  // namespace

Encoding encoding_of(const Line& line) { return FieldSolver(line).solve(); }

Term numbers_fit(const Lines& lines) {
  Term all = term::truth(true);
  for (const Line& line : lines) all = all & encoding_of(line).numbers_fit;
  return all;
}

Term registers_fit(const Lines& lines) {
  Term all = term::truth(true);
  for (const Line& line : lines) all = all & encoding_of(line).registers_fit;
  return all;
}

Term is_among(const Term& index, const RegSet& set) {
  Term any = term::truth(false);
  for (size_t first = 0; first < set.size(); ++first) {
    size_t count = 0;
    while (first + count < set.size() && set[first + count]) ++count;
    if (count == 1) any = any | term::eq(index, first);
    if (count > 1) any = any | term::ult(index - term::like(index, first), term::like(index, count));
    first += count;
  }
  return any;
}

RegSet registers_meeting(const Term& condition, const RegSet& candidates) {
  RegSet meeting;
  for (const Reg reg : isa::members(candidates))
    meeting[reg] = term::evaluate(condition, [&](const Term&) { return Bits{reg}; }) != 0;
  return meeting;
}

Term bytes_of(const Lines& lines) {
  Term sum = term::constant(0, kSizeBits);
  for (const Line& line : lines) {
    Term bytes = term::like(sum, line.form->bytes);
    std::map<unsigned, Term, std::greater<>> shorter;
    for (const isa::Shorthand& shorthand : line.form->shorthands()) {
      if (shorthand.short_form->bytes == 0) continue;
      Term& any = shorter.try_emplace(shorthand.short_form->bytes, term::truth(false)).first->second;
      any = any | is_abbreviated(line, shorthand);
    }
    for (const auto& [size, fits] : shorter) bytes = term::ite(fits, term::like(sum, size), bytes);
    sum = sum + bytes;
  }
  return sum;
}

Bits written_number(const isa::Operand& operand, Bits bits, unsigned word) {
  const bool is_signed = operand.kind == OperandKind::Signed || operand.kind == OperandKind::Either;
  return (is_signed ? static_cast<Bits>(term::as_signed(bits, operand.width)) : bits) & term::ones(word);
}

}  // namespace whittle::rules

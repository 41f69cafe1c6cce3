#include "isa/check.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::isa {
namespace {

constexpr Bits kAddress = 0x40;

class Faults {
 public:
  /// Records the error, if `action` fails. Forms of one entry tend to fail alike, so each place is named once.
  template <typename Action>
  void watch(Action action) {
    try {
      action();
    } catch (const InputError& error) {
      const std::string_view message = error.what();
      const std::string_view place = message.substr(0, message.find(": ") + 1);
      if (std::ranges::none_of(found, [&](const std::string& old) { return old.starts_with(place); }))
        found.emplace_back(message);
    }
  }

  std::vector<std::string> found;
};

/// The forms without a predicate, and with its first row. A later row adds nothing that could be wrong in one form and
/// right in the others.
std::vector<const Form*> first_forms(const Isa& isa) {
  std::vector<const Form*> forms;
  for (const Form& form : isa.forms) {
    forms.push_back(&form);
    if (form.conditions > 0) forms.push_back(&form.under(1));
  }
  return forms;
}

void check_spelling(const Form& form, term::Random& random) {
  constexpr int kSamples = 4;
  constexpr int kAliasSamples = 200;
  const Resolver resolve = [&](std::string_view name) { return name == "." ? symbol(".", form.isa->word) : Term(); };
  const LineContext context{.is_legacy = form.is(spec::Entry::Kind::Legacy), .condition = form.condition};
  std::string problem = "no operands satisfy its conditions";
  for (int sample = 0; sample < (form.is_decodable() ? kSamples : kAliasSamples); ++sample) {
    const std::optional<Instruction> instruction = random_instruction(form, random, kAddress);
    if (!instruction) continue;
    const std::string text = print_exact(*instruction);
    const Parsed parsed = parse(*form.isa, text, resolve, context);
    problem = parsed.problem;
    if (!problem.empty()) continue;
    if (!form.is_decodable()) return;
    const Instruction& read = parsed.instructions[0];
    // Rows of one entry may share a spelling, to give it a second encoding that is only decoded.
    const bool is_twin = read.form->entry == form.entry && read.form->pattern() == form.pattern();
    if (parsed.instructions.size() > 1 || (form.is_alias() ? read.short_form != &form : !is_twin))
      fail_at(form.where(), "'{}' is read as the '{}' of line {}", text, read.form->pattern(), read.form->where().line);
    if (const std::string usual = print(read);
        usual != text && parse(*form.isa, usual, resolve, context).instructions != parsed.instructions)
      fail_at(form.where(), "'{}' is printed as '{}', which is read as something else", text, usual);
  }
  if (!problem.empty()) fail_at(form.where(), "'{}' cannot be used: {}", form.pattern(), problem);
}

void check_apart(const Form& first, const Form& second, Bits bytes) {
  bytes = (bytes & ~first.fixed_mask & ~second.fixed_mask) | first.fixed_bits | second.fixed_bits;
  const auto one = decode(first, bytes, kAddress);
  const auto other = one ? decode(second, bytes, kAddress) : std::nullopt;
  if (!one || !other) return;
  fail_at(second.where(), "the encoding of '{}' overlaps that of '{}' ({}:{})", print_exact(*other), print_exact(*one),
          first.where().file, first.where().line);
}

/// The bits of an encoding, in memory order, that a condition reads.
Bits conditional_bits(const Form& form) {
  const Rules& rules = form.rules();
  std::vector<Term> roots = rules.conditions;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (form.operands[i].is_derived && contains(term::variables(rules.conditions), rules.operands[i]))
      roots.push_back(rules.definitions[i]);
  }
  const std::vector<Term> read = term::variables(roots);
  Bits mask = 0;
  for (const BitRun& run : form.binding.bits) {
    const bool is_read = run.operand >= 0 && contains(read, rules.operands[run.operand]);
    mask = (mask << (run.width - 1) << 1) | (is_read ? term::ones(run.width) : 0);
  }
  return to_memory_order(form, mask);
}

/// Looks for an encoding that two forms share. Where their fixed bits agree, only conditions and register classes can
/// separate them, so this tries instructions of each with the other's fixed bits forced. If the conditions read few
/// bits, every value of those is tried.
void check_overlap(const Form& first, const Form& second, term::Random& random) {
  constexpr int kSamples = 100;
  constexpr int kMostTried = 16;
  const Bits open = (conditional_bits(first) | conditional_bits(second)) & ~first.fixed_mask & ~second.fixed_mask;
  std::vector<Bits> drawn;
  for (int sample = 0; sample < kSamples; ++sample) {
    const std::optional<Instruction> instruction =
        random_instruction(sample % 2 == 0 ? first : second, random, kAddress);
    check_apart(first, second, drawn.emplace_back(instruction ? encode(*instruction, kAddress).value_or(0) : 0));
  }
  if (std::popcount(open) > kMostTried || first.unpredicated != nullptr) return;
  Bits value = 0;
  do {
    check_apart(first, second, (random.pick(drawn) & ~open) | value);
    value = (value - open) & open;
  } while (value != 0);
}

void check_overlaps(const Form& form, term::Random& random) {
  const Condition condition = form.isa->has_prefixes() ? form.condition : 0;
  for (const Form* other : form.isa->candidates(form.fixed_bits)) {
    if (condition > other->conditions) continue;
    const Form& earlier = condition == 0 ? *other : other->under(condition);
    if (&earlier == &form) break;
    if (((earlier.fixed_bits ^ form.fixed_bits) & earlier.fixed_mask & form.fixed_mask) == 0 && !earlier.is_void())
      check_overlap(earlier, form, random);
  }
}

/// The simulator's linker puts a load from a label in place of a pooled instruction.
void check_pooled(const Form& form, term::Random& random) {
  const std::optional<Instruction> instruction = random_instruction(form, random, kAddress);
  const Bits bytes = instruction ? encode(*instruction, kAddress).value_or(0) : 0;
  for (const Form* other : form.isa->candidates(bytes)) {
    const auto load = other->bytes == form.code_bytes() ? decode(*other, bytes & term::ones(8 * other->bytes), kAddress)
                                                        : std::nullopt;
    if (load && contains(load->form->operands | std::views::transform(&Operand::kind), Operand::Kind::Label)) return;
  }
  fail_at(form.where(), "a pooled instruction must be a load from a label, and then the word");
}

void check_operands(const Isa& isa, const Timing& timing, const std::set<std::string>& operands) {
  for (const auto* table : {&timing.reads_at, &timing.ready_at}) {
    for (const std::string& name : keys_of(*table)) {
      if (!operands.contains(name) && !isa.find_register(name))
        fail_at(timing.where, "{}", unknown_name("register operand", name, {operands.begin(), operands.end()}));
    }
  }
}

/// The instructions that a setting names must exist, for some registers at least.
void check_setting(const Isa& isa, const spec::Setting& setting) {
  if (setting.name != "nop" && setting.name != "move" && setting.name != "constant") return;
  for (const std::string& line : setting.values) {
    const auto fits = [&](Reg to, const std::string& from) {
      return !parse(isa, setting.name == "nop" ? line : fmt::format(fmt::runtime(line), print_register(isa, to), from))
                  .instructions.empty();
    };
    const std::vector<Reg> all = members(isa.writable());
    const auto takes = [&](Reg to) {
      if (setting.name != "move") return fits(to, "1");
      return fits(to, print_register(isa, to == all.front() ? all.back() : to - 1));
    };
    if (std::ranges::none_of(all, takes)) fail_at(setting.where, "'{}' is no instruction", line);
  }
}

}  // namespace

std::optional<Instruction> random_instruction(const Form& form, term::Random& random, Bits address) {
  constexpr int kTries = 1000;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    Instruction instruction{.form = &form, .arguments = {}};
    for (size_t i = 0; i < form.operands.size(); ++i) {
      const Operand& operand = form.operands[i];
      const Bits value =
          operand.is_register() ? random.pick(members(operand.registers->members)) : random.edgy(operand.width);
      instruction.arguments.push_back(
          {.value = operand.is_register() || form.bytes == 0 ? value : value & encoded_bits(form, i)});
    }
    if (derive_arguments(instruction, address)) return instruction;
  }
  return std::nullopt;
}

std::vector<std::string> check(const Isa& isa) {
  Faults faults;
  for (const Form* form : first_forms(isa)) faults.watch([&] { form->meaning(); });
  if (isa.has_prefixes()) faults.watch([&] { isa.prefixes(); });
  if (!faults.found.empty()) return faults.found;
  term::Random random(1);
  for (const spec::Setting& setting : isa.spec.settings) faults.watch([&] { check_setting(isa, setting); });
  // The condition that a prefix gives is in no encoding.
  for (const Form* form : isa.has_prefixes() ? first_forms(isa) : isa.all_forms()) {
    if (form->is_void() && form->conditions > 0 && !form->under(form->condition == 0 ? 1 : 0).is_void()) continue;
    faults.watch([&] { check_spelling(*form, random); });
    if (form->is(spec::Entry::Kind::Pooled) && form->condition == 0) faults.watch([&] { check_pooled(*form, random); });
    if (form->is_decodable()) faults.watch([&] { check_overlaps(*form, random); });
  }
  return faults.found;
}

std::vector<std::string> check_timings(const Target& target) {
  Faults faults;
  std::map<std::string, std::set<std::string>> operands;
  for (const Isa* isa : target.isas()) {
    for (const Form* form : first_forms(*isa)) {
      if (form->is_alias()) continue;
      faults.watch([&] { timing_of(target.core, *form); });
      for (const Operand& operand : form->operands) {
        if (operand.is_register()) operands[form->timing].insert(operand.name);
      }
    }
  }
  for (const auto& [kind, timing] : target.core.timings) {
    if (const auto used = operands.find(kind); used != operands.end())
      faults.watch([&, &known = timing] { check_operands(*target.isa, known, used->second); });
  }
  return faults.found;
}

}  // namespace whittle::isa

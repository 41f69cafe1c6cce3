#include "export/gcc/plan.hpp"

#include <map>

#include "export/gcc/operands.hpp"
#include "export/gcc/plain_condition.hpp"
#include "export/gcc/spelling.hpp"
#include "rules/encoding.hpp"
#include "rules/notation.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::gcc {
namespace {

std::string safe_name(const std::string& name, std::span<const Plan> earlier) {
  constexpr size_t kLongestName = 48;
  std::string stem = lower(name.substr(0, kLongestName));
  std::ranges::replace_if(stem, [](char c) { return !is_word(c); }, '-');
  std::string safe = stem;
  for (int copy = 2; std::ranges::find(earlier, safe, &Plan::name) != earlier.end(); ++copy)
    safe = fmt::format("{}-{}", stem, copy);
  return safe;
}

/// Runs `work`, and prefixes the line to the message of any `Unsupported` that it throws.
void about(const rules::Line& line, const std::function<void()>& work) try {
  work();
} catch (const Unsupported& reason) {
  throw Unsupported(fmt::format("'{}': {}", rules::print(line), reason.what()));
}

void spell_lines(Plan& plan, const Port& port) {
  for (const rules::Line& line : plan.rule->match) {
    about(line, [&] {
      std::ranges::copy(plan.footprints.emplace_back(footprint_of(line, port)).writes,
                        std::back_inserter(plan.written));
      plan.match.push_back(all_spellings(line, port));
    });
  }
  for (const rules::Line& line : plan.rule->replace) {
    about(line, [&] {
      for (const Term& index : footprint_of(line, port).writes) {
        if (index.is_const() && !contains(plan.written, index))
          throw Unsupported("it writes a register that GCC did not choose");
        plan.written.push_back(index);
      }
      plan.replace.push_back(usual_spelling(line, port));
    });
  }
}

std::vector<Term> conditions_of(const Plan& plan, const Port& port) {
  const rules::Rule& rule = *plan.rule;
  std::vector<Term> all;
  for (const rules::Variable& variable : rule.variables) {
    const RegSet allowed = variable.allowed & port.registers;
    if (allowed.none()) throw Unsupported(fmt::format("{} is no general register", variable.name));
    all.push_back(rules::is_among(variable.index(), allowed));
  }
  term::Substitution unnumbered([&](const Term& term) {
    const bool is_such = term.is(term::Op::Apply) && term[0].is_const() && !port.registers[term[0].value()];
    return is_such ? term::truth(port.hidden[term[0].value()]) : term;
  });
  for (const rules::Condition& condition : rule.conditions) all.push_back(unnumbered(condition.holds));
  for (const rules::Lines* side : {&rule.match, &rule.replace}) {
    all.push_back(rules::numbers_fit(*side));
    all.push_back(rules::registers_fit(*side));
  }
  for (const Spelling& line : plan.replace) std::ranges::copy(line.conditions, std::back_inserter(all));
  return conjuncts_of(all);
}

Term full_bytes(const rules::Lines& lines) {
  Bits sum = 0;
  for (const rules::Line& line : lines) sum += line.form->bytes;
  return term::constant(sum, rules::kSizeBits);
}

/// The cycles of the lines, assuming that each depends on the one before.
Bits cycles_of(const rules::Lines& lines, const isa::Core& core) {
  const auto value = [](const Term& cycles) {
    return term::evaluate(cycles, [](const Term& leaf) -> Bits { return leaf == isa::executes() ? 1 : 0; });
  };
  Bits sum = 0;
  for (const rules::Line& line : lines) {
    const isa::FormTiming timing = isa::timing_of(core, *line.form);
    sum += std::max(value(timing.issue), value(timing.latency));
  }
  return sum;
}

/// Leaves out of a term the tests that the conditions settle, and those of a register that can never be chosen.
Term pruned(const Term& whole, const Plan& plan, const isa::Abi& abi) {
  term::Substitution settle([&](const Term& term) {
    if (term.width() != 1 || term.is_const()) return term;
    if (contains(plan.conditions, term) || contains(plan.conditions, ~term))
      return term::truth(contains(plan.conditions, term));
    const std::vector<Term> names = term::variables(term);
    const auto variable = std::ranges::find(plan.rule->variables, names[0], &rules::Variable::index);
    if (names.size() > 1 || variable == plan.rule->variables.end()) return term;
    RegSet possible = variable->allowed;
    if (contains(plan.written, names[0])) possible.reset(abi.stack_pointer);
    const RegSet meeting = rules::registers_meeting(term, possible);
    if (meeting == possible) return term::truth(true);
    return meeting.none() ? term::truth(false) : term;
  });
  return settle(whole);
}

/// The bytes of the shortest instructions that have the RTL of these lines. If a match counted for more, a rule could
/// seem to gain on its own result, and GCC would apply it for ever.
Term least_bytes(const rules::Lines& lines, const Port& port) {
  Term sum = term::constant(0, rules::kSizeBits);
  for (const rules::Line& line : lines) {
    Term least = rules::bytes_of({line});
    for (const rules::Line& other : lines_with_rtl_of(line, port)) {
      const Term bytes = rules::bytes_of({other});
      if (bytes != least) least = term::ite(term::ult(bytes, least), bytes, least);
    }
    sum = sum + least;
  }
  return sum;
}

void weigh(Plan& plan, const isa::Target& target, const Port& port) {
  const rules::Rule& rule = *plan.rule;
  const isa::Core& core = target.core;
  const auto gains = [&](const Term& before, const Term& after) {
    return rule.replace.size() < rule.match.size() ? ~term::ult(before, after) : term::ult(after, before);
  };
  plan.gains = pruned(gains(least_bytes(rule.match, port), rules::bytes_of(rule.replace)), plan, target.abi);
  plan.gains_in_full = gains(full_bytes(rule.match), full_bytes(rule.replace));
  if (plan.gains.is_zero()) throw Unsupported("it saves neither bytes nor instructions");
  plan.costs_cycles = rule.evidence.cycles < 0 || cycles_of(rule.replace, core) > cycles_of(rule.match, core);
}

bool accepts(const Plan& plan, const rules::Binding& binding, const isa::Abi& abi) {
  const auto holds = [&](const Term& truth) { return rules::evaluate(*plan.rule, truth, binding) != 0; };
  const auto is_free = [&](const Term& index) {
    const Bits reg = rules::evaluate(*plan.rule, index, binding);
    return reg != abi.stack_pointer && !abi.reserved[reg];
  };
  return std::ranges::all_of(plan.conditions, holds) && holds(plan.gains) && std::ranges::all_of(plan.written, is_free);
}

/// Looks for an example near the rule's own.
class ExampleFinder {
 public:
  ExampleFinder(const Plan& plan, const isa::Abi& abi, const Port& port) : plan_(plan), rule_(*plan.rule), abi_(abi) {
    std::ranges::copy_if(abi.scratch, std::back_inserter(spare_), [&](Reg reg) { return port.registers[reg]; });
  }

  /// Instances in which the rule gains, with its own example first. They may have any registers.
  std::vector<rules::Binding> samples() {
    constexpr int kTrials = 4000;
    const std::optional<rules::Binding> own = rules::example_of(rule_, abi_);
    std::vector<rules::Binding> found;
    for (int trial = 0; own && !spare_.empty() && trial < kTrials; ++trial) {
      rules::Binding binding = trial == 0 ? *own : varied(*own, true, trial % 2 == 0);
      // The example may have one register where other code has two.
      for (Reg& reg : binding.registers) reg = trial % 4 > 1 && random_.one_in(2) ? random_.pick(spare_) : reg;
      if (accepts(plan_, binding, abi_)) found.push_back(std::move(binding));
    }
    return found;
  }

  rules::Binding find(std::span<const Plan> earlier) {
    constexpr int kTrials = 3000;
    const std::optional<rules::Binding> own = rules::example_of(rule_, abi_);
    std::string reason = "no case was found in which it saves bytes or instructions";
    for (int trial = 0; own && !spare_.empty() && trial < kTrials; ++trial) {
      rules::Binding binding = varied(*own, trial > 0, trial > kTrials / 4);
      if (!accepts(plan_, binding, abi_) || !is_testable(binding)) continue;
      const auto code = rules::instantiate(rule_, rule_.match, binding);
      if (!code) continue;
      revive(binding);
      const auto rival =
          std::ranges::find_if(earlier, [&](const Plan& other) { return applies(other, *code, binding.dead, abi_); });
      if (rival == earlier.end()) return binding;
      reason = fmt::format("wherever it was found to gain, a rule such as '{}' applies first", rival->rule->name);
    }
    throw Unsupported(reason);
  }

 private:
  /// A test has no prologue, so it can use only call-clobbered registers.
  rules::Binding varied(rules::Binding binding, bool in_registers, bool in_shape) {
    std::map<Reg, Reg> renaming;
    for (Reg& reg : binding.registers) {
      const bool stays = (contains(spare_, reg) || reg == abi_.stack_pointer) && !(in_registers && random_.one_in(2));
      reg = renaming.try_emplace(reg, stays ? reg : random_.pick(spare_)).first->second;
      if (in_shape && random_.one_in(4)) reg = random_.pick(binding.registers);
      if (!contains(spare_, reg) && reg != abi_.stack_pointer) reg = random_.pick(spare_);
    }
    for (Bits& constant : binding.constants) {
      const auto width = static_cast<unsigned>(1 + random_.below(random_.one_in(2) ? 5 : rule_.isa->word));
      if (in_shape && random_.one_in(2)) constant = random_.edgy(width, binding.constants);
    }
    binding.dead = rule_.isa->writable().reset(abi_.stack_pointer);
    return binding;
  }

  bool is_testable(const rules::Binding& binding) const {
    for (size_t i = 0; i < rule_.variables.size(); ++i) {
      if (rule_.variables[i].is_scratch && std::ranges::count(binding.registers, binding.registers[i]) > 1)
        return false;
    }
    return true;
  }

  /// Marks as live each register that the rule does not need to be dead.
  void revive(rules::Binding& binding) const {
    for (size_t i = 0; i < rule_.variables.size(); ++i) {
      if (rule_.variables[i].is_scratch) continue;
      binding.dead.reset(binding.registers[i]);
      if (!accepts(plan_, binding, abi_)) binding.dead.set(binding.registers[i]);
    }
  }

  const Plan& plan_;
  const rules::Rule& rule_;
  const isa::Abi& abi_;
  std::vector<Reg> spare_;
  term::Random random_{1};
};

}  // namespace

Plan plan_for(const rules::Rule& rule, const isa::Target& target, const Port& port, std::span<const Plan> earlier) {
  Plan plan{.rule = &rule, .name = safe_name(rule.name, earlier)};
  spell_lines(plan, port);
  if (contains(plan.written, term::constant(target.abi.stack_pointer, isa::kRegBits)))
    throw Unsupported("it moves the stack pointer, which GCC's notes on the frame must follow");
  plan.conditions = conditions_of(plan, port);
  weigh(plan, target, port);
  ExampleFinder finder(plan, target.abi, port);
  plan.gains = plainer_condition(plan.gains, rule, finder.samples());
  plan.example = finder.find(earlier);
  return plan;
}

bool applies(const Plan& plan, std::span<const isa::Instruction> code, const RegSet& dead, const isa::Abi& abi) {
  std::vector<const isa::Instruction*> lines;
  for (const isa::Instruction& line : code) lines.push_back(&line);
  const std::optional<rules::Binding> binding = rules::bind(*plan.rule, lines, dead, abi.scratch);
  return binding && accepts(plan, *binding, abi);
}

}  // namespace whittle::exporter::gcc

#include "export/llvm/flow.hpp"

#include <ranges>
#include <set>

#include "export/instance.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::llvm {
namespace {

constexpr const char* kSeveralResults = "it has several results";

rules::Trace trace_one(const rules::Rule& rule, const rules::Line& line, const rules::Binding& binding) {
  return rules::trace_of(rule, {&line, 1}, binding.registers);
}

bool has_store(const rules::Trace& trace) { return std::ranges::any_of(trace.accesses, &isa::Access::is_store); }

/// The registers that hold a compiler's integers.
RegSet general_registers(const isa::Isa& isa, const isa::Abi& abi) {
  RegSet set;
  for (size_t reg = 0; reg < isa.registers.size(); ++reg)
    set[reg] = isa.registers[reg].file == isa.registers[abi.stack_pointer].file;
  return set;
}

RegSet written_by(const rules::Trace& trace) {
  RegSet set;
  for (const auto& [reg, value] : trace.registers) set.set(reg);
  return set;
}

class FlowFinder {
 public:
  FlowFinder(const rules::Rule& rule, const rules::Binding& example, const isa::Abi& abi)
      : rule_(rule), isa_(*rule.isa), general_(general_registers(isa_, abi)), flow_{.rule = &rule, .example = example} {
    // The stack pointer is never dead, so what a rule does to it cannot be left out.
    flow_.example.dead = isa_.writable().reset(abi.stack_pointer);
    for (const rules::Lines* side : {&rule.match, &rule.replace}) {
      if (trace(*side).registers.contains(abi.stack_pointer)) throw Unsupported("it moves the stack pointer");
    }
  }

  Flow find() {
    choose_result();
    require_tree(rule_.match, "it has several results, or an unused one");
    require_tree(rule_.replace, kSeveralResults);
    const rules::Trace old = trace(rule_.match);
    const rules::Trace fresh = trace(rule_.replace);
    if (!(old.skips_slot | fresh.skips_slot).is_zero()) throw Unsupported("its branch may skip its delay slot");
    if (flow_.result) flow_.value = old.registers.at(*flow_.result);
    if (rule_.has_branch()) flow_.jumps = old.jumps;
    flow_.accesses = old.accesses;
    if (work_of(rule_.match) == work_of(rule_.replace) && does_the_same(old, fresh))
      throw Unsupported("it only changes registers or the order of instructions");
    take_as_aligned();
    find_inputs();
    return std::move(flow_);
  }

 private:
  rules::Trace trace(const rules::Lines& lines) const { return rules::trace_of(rule_, lines, flow_.example.registers); }

  void choose_result() {
    const rules::Trace last = trace_one(rule_, rule_.match.back(), flow_.example);
    if (!rule_.has_branch() && !has_store(last)) {
      const std::vector<Reg> results = isa::members(written_by(last) & general_);
      const RegSet others = written_by(last) & ~isa_.hazards;
      if (results.empty())
        throw Unsupported(others.none() ? "it has no result" : "its result is in " + isa_.names(others));
      flow_.result = results[0];
      flow_.example.dead.reset(results[0]);
    }
    flow_.demands = demands_on_constants(rule_, flow_.example);
    if (!with_constants(rule_, flow_.demands, flow_.example).is_ones())
      throw Unsupported("it holds only where its last result is dead");
  }

  /// Each line must lead to the result, or touch memory, or branch.
  void require_tree(const rules::Lines& lines, const char* complaint) const {
    RegSet wanted;
    if (flow_.result) wanted.set(*flow_.result);
    for (const rules::Line& line : std::views::reverse(lines)) {
      const rules::Trace step = trace_one(rule_, line, flow_.example);
      if ((written_by(step) & general_).count() > (has_store(step) ? 0 : 1)) throw Unsupported(kSeveralResults);
      if (step.accesses.empty() && !step.fault.is_zero()) throw Unsupported("it may fault");
      std::vector<Term> used;
      for (const Reg reg : isa::members(written_by(step) & wanted)) used.push_back(step.registers.at(reg));
      if (used.empty() && !step.accesses.empty() && !has_store(step)) throw Unsupported(complaint);
      for (const isa::Access& access : step.accesses)
        used.insert(used.end(), {access.guard, access.address, access.value});
      if (line.form->meaning().actions.target) used.push_back(step.jumps);
      if (used.empty()) throw Unsupported(complaint);
      wanted &= ~written_by(step);
      for (const Term& input : term::variables(used)) {
        if (const std::optional<Reg> reg = isa_.register_of(input)) wanted.set(*reg);
      }
    }
  }

  std::multiset<std::string> work_of(const rules::Lines& lines) const {
    std::multiset<std::string> mnemonics;
    for (const rules::Line& line : lines) {
      if (!copied_by(rule_, line, flow_.example)) mnemonics.insert(line.form->mnemonic);
    }
    return mnemonics;
  }

  bool does_the_same(const rules::Trace& old, const rules::Trace& fresh) const {
    const auto are_same = [&](const Term& a, const Term& b) {
      return with_constants(rule_, a, flow_.example) == with_constants(rule_, b, flow_.example);
    };
    const auto are_same_accesses = [&](const isa::Access& a, const isa::Access& b) {
      return are_same(a.address, b.address) && are_same(a.value, b.value);
    };
    if (numbers_of(rule_.match) != numbers_of(rule_.replace)) return false;
    if (flow_.result) {
      const auto written = fresh.registers.find(*flow_.result);
      if (!are_same(flow_.value,
                    written == fresh.registers.end() ? isa_.registers[*flow_.result].value : written->second))
        return false;
    }
    return are_same(old.jumps, fresh.jumps) && std::ranges::equal(old.accesses, fresh.accesses, are_same_accesses);
  }

  std::multiset<Bits> numbers_of(const rules::Lines& lines) const {
    std::multiset<Bits> numbers;
    for (const rules::Line& line : lines) {
      if (copied_by(rule_, line, flow_.example)) continue;
      for (const rules::Argument& argument : line.arguments) {
        if (argument.kind == rules::Argument::Kind::Number)
          numbers.insert(rules::evaluate(rule_, argument.value, flow_.example));
      }
    }
    return numbers;
  }

  /// A compiler makes only aligned accesses on a machine that drops the low bits of an address.
  void take_as_aligned() {
    term::Substitution aligned;
    for (isa::Access& access : flow_.accesses) {
      if (!access.guard.is_ones()) throw Unsupported("it touches memory only under a condition");
      const Term address = access.address;
      const unsigned bytes = access.bytes();
      if (bytes == 1 || !address.is(term::Op::And) || address[1] != term::like(address, -Bits{bytes})) continue;
      flow_.was_aligned = true;
      access.address = address[0];
      const Term low = term::extract(address[0], 0, static_cast<unsigned>(std::countr_zero(bytes)));
      aligned.set(low, term::like(low, 0));
    }
    each_root([&](Term& root) { root = aligned(root); });
  }

  void find_inputs() {
    std::vector<Term> roots;
    each_root([&](const Term& root) { roots.push_back(root); });
    for (const Term& input : term::variables(roots)) {
      if (contains(rule_.constants, input) || input.is(term::VariableKind::Loaded)) continue;
      const std::optional<Reg> reg = isa_.register_of(input);
      if (!reg) throw Unsupported("its result may be unpredictable");
      if (!general_[*reg]) throw Unsupported("it reads " + input.name());
      flow_.inputs.push_back(*reg);
    }
  }

  template <typename Visit>
  void each_root(Visit visit) {
    for (isa::Access& access : flow_.accesses) {
      visit(access.address);
      visit(access.value);
    }
    if (flow_.value) visit(flow_.value);
    if (flow_.jumps) visit(flow_.jumps);
  }

  const rules::Rule& rule_;
  const isa::Isa& isa_;
  RegSet general_;
  Flow flow_;
};

}  // namespace

Flow flow_of(const rules::Rule& rule, const rules::Binding& example, const isa::Abi& abi) {
  return FlowFinder(rule, example, abi).find();
}

std::optional<Reg> copied_by(const rules::Rule& rule, const rules::Line& line, const rules::Binding& binding) {
  const rules::Trace step = trace_one(rule, line, binding);
  const std::vector<Reg> written = isa::members(written_by(step) & ~rule.isa->flags);
  if (written.size() != 1 || !step.accesses.empty()) return std::nullopt;
  const Term& value = step.registers.at(written[0]);
  const std::optional<Reg> source = value.is(term::Op::Var) ? rule.isa->register_of(value) : std::nullopt;
  return source && rule.isa->registers[*source].file == rule.isa->registers[written[0]].file ? source : std::nullopt;
}

Term uncut_amount(const Term& amount) {
  if (!amount.is(term::Op::ZExt) || !amount[0].is(term::Op::Extract)) return amount;
  const Term& slice = amount[0];
  const bool holds_any_shift = term::ones(slice.width()) >= amount.width() - 1;
  return slice.value() == 0 && slice[0].width() == amount.width() && holds_any_shift ? slice[0] : amount;
}

}  // namespace whittle::exporter::llvm

#include "opt/tidy/ranges.hpp"

#include <numeric>

#include "term/walk.hpp"

namespace whittle::opt {
namespace {

/// Works on places: a register before an instruction or after it. Those that a value flows between are joined.
class RangeFinder {
 public:
  explicit RangeFinder(const Survey& survey)
      : survey_(survey),
        isa_(*survey.function.isa),
        insns_(survey.function.insns),
        count_(isa_.registers.size()),
        parent_(2 * (insns_.size() + 1) * count_),
        live_after_(insns_.size()) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  void fill(Ranges& result) {
    const std::vector<size_t>& order = survey_.cfg.order();
    for (const size_t node : order) join_node(node);
    result_ = &result;
    result.at_ports.resize(insns_.size());
    for (const Reg reg : isa::members(survey_.liveness.before(0))) pin(before(0, reg));
    for (const Reg reg : isa::members(isa_.writable())) pin(before(insns_.size(), reg));
    for (const size_t node : order) {
      for (size_t insn = node; insn < node + survey_.cfg[node].size; ++insn) add_insn(node, insn);
      restrict_at(node);
    }
    for (Ranges::Range& range : result.ranges) {
      if (!range.allowed[range.reg]) range.allowed = RegSet().set(range.reg);
      std::ranges::sort(range.rivals);
      range.rivals.erase(std::ranges::unique(range.rivals).begin(), range.rivals.end());
    }
  }

 private:
  size_t before(size_t insn, Reg reg) const { return (2 * insn * count_) + reg; }
  size_t after(size_t insn, Reg reg) const { return before(insn, reg) + count_; }

  size_t root(size_t place) {
    while (parent_[place] != place) place = parent_[place] = parent_[parent_[place]];
    return place;
  }

  void join(const RegSet& registers, size_t from, size_t to) {
    for (const Reg reg : isa::members(registers)) parent_[root(from + reg)] = root(to + reg);
  }

  void join_node(size_t index) {
    const analysis::Node& node = survey_.cfg[index];
    const size_t last = index + node.size - 1;
    RegSet live = survey_.liveness.after(index);
    for (const size_t successor : node.successors()) {
      const bool skips_slot = successor == node.next && !insns_[index].effect->skips_slot.is_zero();
      const RegSet survives = node.transfer == analysis::Transfer::Call ? live : ~RegSet();
      join(survey_.liveness.before(successor) & survives, after(skips_slot ? index : last, 0), before(successor, 0));
    }
    for (size_t insn = last + 1; insn-- > index;) {
      const isa::Effect& effect = *insns_[insn].effect;
      if (insn < last) join(live, after(insn, 0), before(insn + 1, 0));
      if (insn < last && node.next && !effect.skips_slot.is_zero()) live |= survey_.liveness.before(*node.next);
      live_after_[insn] |= live;
      RegSet tied;
      for (const isa::Port& port : insns_[insn].instruction.form->meaning().ports) {
        if (port.is_read && port.after) tied.set(insns_[insn].instruction.register_at(port));
      }
      join((live & ~effect.written) | tied, before(insn, 0), after(insn, 0));
      live = (live & ~effect.written) | effect.reads;
    }
  }

  size_t number(size_t place) {
    const auto [entry, is_new] = numbers_.try_emplace(root(place), result_->ranges.size());
    if (is_new) {
      const auto reg = static_cast<Reg>(place % count_);
      RegSet allowed;
      for (size_t other = 0; other < count_; ++other)
        allowed[other] = isa_.registers[other].file == isa_.registers[reg].file;
      const RegSet special = RegSet(survey_.site.contract.reserved).set(survey_.site.module.target.abi.stack_pointer);
      const isa::Abi& abi = survey_.site.module.target.abi;
      allowed &= RegSet(isa::set_of(abi.scratch) | abi.saved).set(reg) & ~special & isa_.writable();
      result_->ranges.push_back({.reg = reg, .allowed = allowed, .rivals = {}, .insns = {}});
    }
    return entry->second;
  }

  void limit(size_t place, const RegSet& allowed) {
    const size_t index = number(place);
    result_->ranges[index].allowed &= allowed;
  }
  void pin(size_t place) { limit(place, RegSet()); }

  void add_insn(size_t node, size_t insn) {
    const isa::Instruction& instruction = insns_[insn].instruction;
    const isa::Form& form = *instruction.form;
    const isa::Effect& effect = *insns_[insn].effect;
    const std::optional<std::pair<Reg, Reg>> copy = copied_by(insns_[insn]);
    const bool is_fixed = !survey_.can_edit(node) || form.has_derived_register();
    for (const isa::Port& port : form.meaning().ports) {
      const Reg reg = instruction.register_at(port);
      size_t& range = result_->at_ports[insn].emplace_back(Ranges::kNone);
      if (!instruction.uses(port) || isa_.registers[reg].is_wired) continue;
      const size_t place = port.after ? after(insn, reg) : before(insn, reg);
      range = number(place);
      result_->ranges[range].insns.push_back(insn);
      const bool is_target =
          effect.target && (port.after || term::mentions(form.meaning().actions.target, port.before));
      if (is_fixed || port.operand < 0 || is_target) {
        pin(place);
      } else if (!copy) {
        limit(place, form.operands[port.operand].registers->members);
      }
      if (!port.after) continue;
      for (const Reg other : isa::members(live_after_[insn] | effect.written)) {
        if (other == reg || isa_.registers[other].file != isa_.registers[reg].file || (copy && other == copy->first))
          continue;
        const size_t rival = number(after(insn, other));
        result_->ranges[range].rivals.push_back(rival);
        result_->ranges[rival].rivals.push_back(range);
      }
    }
  }

  /// What the world outside reads or writes stays where it is.
  void restrict_at(size_t index) {
    const analysis::Node& node = survey_.cfg[index];
    const size_t last = index + node.size - 1;
    const isa::Event event = insns_[index].effect->event;
    if (event != isa::Event::None && event != isa::Event::Trap) {
      for (const Reg reg : isa::members(isa_.writable())) {
        pin(before(index, reg));
        pin(after(last, reg));
      }
    }
    if (node.transfer == analysis::Transfer::None || node.transfer == analysis::Transfer::Branch) return;
    const bool calls = node.transfer == analysis::Transfer::Call;
    for (const Reg reg :
         isa::members(calls ? survey_.site.contract.callee(node).reads : survey_.liveness.when_taken(index)))
      pin(after(last, reg));
    if (!calls) return;
    const RegSet kept = ~survey_.site.contract.unsafe_across(node);
    for (const Reg reg : isa::members(survey_.liveness.before(last + 1))) limit(before(last + 1, reg), kept);
  }

  const Survey& survey_;
  const isa::Isa& isa_;
  const std::vector<ir::Instruction>& insns_;
  size_t count_;
  std::vector<size_t> parent_;
  std::vector<RegSet> live_after_;
  std::map<size_t, size_t> numbers_;
  Ranges* result_ = nullptr;
};

}  // namespace

Ranges::Ranges(const Survey& survey) { RangeFinder(survey).fill(*this); }

}  // namespace whittle::opt

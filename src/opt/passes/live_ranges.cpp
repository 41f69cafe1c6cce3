#include "opt/passes/live_ranges.hpp"

#include "term/walk.hpp"

namespace whittle::opt {
namespace {

constexpr uint32_t kNone = LiveRanges::kNone;

/// Gives each definition, and each register that is live into a block, a value number. Union-find then joins the
/// numbers that flow into one another.
class RangeFinder {
 public:
  RangeFinder(const Editor& editor, LiveRanges& result)
      : editor_(editor),
        context_(editor.context),
        isa_(context_.isa),
        liveness_(editor.analyses().liveness()),
        result_(result),
        writable_(isa_.writable()),
        usable_((isa::set_of(context_.abi.scratch) | context_.abi.saved)) {
    for (size_t reg = 0; reg < isa_.registers.size(); ++reg) by_file_[isa_.registers[reg].file].set(reg);
  }

  void run() {
    for (const BlockId id : editor_.analyses().flow().order()) add_block(id);
    for (const BlockId id : editor_.analyses().flow().order()) tie_slot(editor_.graph()[id].end);
    std::vector<uint32_t> numbers(values_.size(), kNone);
    const auto range_of = [&](uint32_t value) {
      uint32_t& number = numbers[root(value)];
      if (number != kNone) return number;
      const Value& own = values_[root(value)];
      result_.ranges.push_back({.reg = own.reg,
                                .allowed = own.allowed[own.reg] ? own.allowed : RegSet().set(own.reg),
                                .conflicts = {},
                                .insns = {}});
      return number = static_cast<uint32_t>(result_.ranges.size() - 1);
    };
    for (uint32_t index = 0; index < result_.insns.size(); ++index) {
      for (uint32_t& port : result_.insns[index].ports) {
        if (port == kNone) continue;
        port = range_of(port);
        std::vector<uint32_t>& insns = result_.ranges[port].insns;
        if (insns.empty() || insns.back() != index) insns.push_back(index);
      }
    }
    for (const auto& [one, other] : conflicts_) {
      const std::array pair{range_of(one), range_of(other)};
      for (const size_t side : {0, 1}) {
        LiveRanges::Range& range = result_.ranges[pair.at(side)];
        if (range.allowed.count() > 1) range.conflicts.push_back(pair.at(1 - side));
      }
    }
    for (LiveRanges::Range& range : result_.ranges) {
      std::ranges::sort(range.conflicts);
      range.conflicts.erase(std::ranges::unique(range.conflicts).begin(), range.conflicts.end());
    }
  }

 private:
  struct Value {
    uint32_t parent;
    Reg reg;
    RegSet allowed;
  };

  uint32_t new_value(Reg reg) {
    const RegSet allowed =
        by_file_[isa_.registers[reg].file] & RegSet(usable_).set(reg) & writable_ & ~context_.special_registers();
    values_.push_back({.parent = static_cast<uint32_t>(values_.size()), .reg = reg, .allowed = allowed});
    return values_.back().parent;
  }

  uint32_t root(uint32_t value) {
    while (values_[value].parent != value) value = values_[value].parent = values_[values_[value].parent].parent;
    return value;
  }

  void limit(uint32_t value, const RegSet& allowed) { values_[root(value)].allowed &= allowed; }
  void pin(const RegSet& registers) {
    isa::each_member(registers, [&](Reg reg) { limit(current(reg), {}); });
  }

  uint32_t current(Reg reg) { return current_[reg] == kNone ? current_[reg] = new_value(reg) : current_[reg]; }

  const std::vector<uint32_t>& on_entry(BlockId id) {
    std::vector<uint32_t>& values = on_entry_[id];
    if (!values.empty()) return values;
    values.resize(isa_.registers.size(), kNone);
    isa::each_member(liveness_.on_entry(id), [&](Reg reg) { values[reg] = new_value(reg); });
    return values;
  }

  void add_block(BlockId id) {
    const ir::Block& block = editor_.graph()[id];
    current_ = on_entry(id);
    first_insns_[id] = result_.insns.size();
    if (id == ir::kEntry) pin(liveness_.on_entry(id));
    for (Position at{.block = id}; at.index < block.size(); ++at.index) add_insn(at);
    pin(liveness_.outside(block.end) & liveness_.after({.block = id, .index = block.body.size()}));
    for (const BlockId next : block.end.successors()) {
      isa::each_member(liveness_.on_entry(next), [&](Reg reg) { join(current(reg), on_entry(next)[reg]); });
    }
  }

  void join(uint32_t one, uint32_t other) {
    limit(other, values_[root(one)].allowed);
    values_[root(one)].parent = root(other);
  }

  /// The two copies of an instruction in a delay slot must stay the same, even where the result of one is not used.
  void tie_slot(const ir::Terminator& end) {
    if (end.slot != ir::Terminator::SlotSource::Both || !end.taken || !end.next ||
        !editor_.layout().lends_first(*end.taken))
      return;
    const auto& ports = result_.insns[first_insns_[*end.taken]].ports;
    for (size_t i = 0; i < ports.size(); ++i) {
      if (ports[i] != kNone) join(ports[i], result_.insns[first_insns_[*end.next]].ports[i]);
    }
  }

  void add_insn(Position at) {
    const ir::Instruction& insn = editor_.graph()[at];
    const isa::Form& form = *insn.instruction.form;
    const isa::Effect& effect = *insn.effect;
    const std::vector<isa::Port>& ports = form.meaning().ports;
    const bool calls = effect.target && at.index < editor_.graph()[at.block].body.size();
    const bool sees_all = effect.event != isa::Event::None && effect.event != isa::Event::Trap;
    if (sees_all) pin(writable_);
    if (calls) pin(context_.contract.callee(analysis::call_node(insn, context_.abi)).reads & ~effect.written);

    auto& values = result_.insns.emplace_back(LiveRanges::Insn{.at = at, .ports = {}}).ports;
    values.resize(ports.size(), kNone);
    const auto is_named = [&](const isa::Port& port) {
      return insn.instruction.uses(port) && !isa_.registers[insn.instruction.register_at(port)].is_wired;
    };
    RegSet tied;  // The registers that one port both reads and writes.
    for (size_t i = 0; i < ports.size(); ++i) {
      const Reg reg = insn.instruction.register_at(ports[i]);
      if (is_named(ports[i]) && ports[i].is_read) values[i] = current(reg);
      if (is_named(ports[i]) && ports[i].is_read && ports[i].after) tied.set(reg);
    }
    isa::each_member(effect.written & ~tied, [&](Reg reg) { current_[reg] = new_value(reg); });
    const RegSet live = liveness_.after(at);
    const std::optional<std::pair<Reg, Reg>> copy = ir::copied_by(insn);
    for (size_t i = 0; i < ports.size(); ++i) {
      if (!is_named(ports[i])) continue;
      if (values[i] == kNone) values[i] = current(insn.instruction.register_at(ports[i]));
      constrain(values[i], insn, ports[i], live, copy);
    }
    if (sees_all) pin(writable_);
    if (calls) add_call(insn, live);
  }

  /// Limits the value at a port to the registers that the port can name. A result also conflicts with what is `live`
  /// after the instruction, but for the source of a `copy`.
  void constrain(uint32_t value, const ir::Instruction& insn, const isa::Port& port, const RegSet& live,
                 const std::optional<std::pair<Reg, Reg>>& copy) {
    const isa::Form& form = *insn.instruction.form;
    const isa::Effect& effect = *insn.effect;
    const Reg reg = insn.instruction.register_at(port);
    const bool is_target = effect.target && (port.after || term::mentions(form.meaning().actions.target, port.before));
    if (insn.is_frozen || form.has_derived_register() || port.operand < 0 || is_target) {
      limit(value, {});
    } else if (!copy) {
      limit(value, form.operands[port.operand].registers->members);
    }
    if (!port.after || isa_.flags[reg]) return;
    RegSet others =
        (live | effect.written) & by_file_[isa_.registers[reg].file] & writable_ & ~context_.special_registers();
    if (copy) others.reset(copy->first);
    isa::each_member(others.reset(reg), [&](Reg other) { conflicts_.emplace_back(value, current(other)); });
  }

  /// What is live after a call is a result, which stays where it is, or must be in a register that the call keeps.
  void add_call(const ir::Instruction& call, const RegSet& live) {
    const RegSet unsafe = editor_.analyses().unsafe_across(call);
    const RegSet passes = context_.contract.callee(analysis::call_node(call, context_.abi)).passes;
    isa::each_member(live, [&](Reg reg) {
      if (!passes[reg] && call.effect->jumps.is_ones()) current_[reg] = new_value(reg);
      limit(current(reg), ~unsafe);
    });
  }

  const Editor& editor_;
  const FunctionContext& context_;
  const isa::Isa& isa_;
  const heuristic::Liveness& liveness_;
  LiveRanges& result_;
  RegSet writable_;
  RegSet usable_;
  std::array<RegSet, isa::kMaxRegisters> by_file_{};
  std::vector<Value> values_;
  std::vector<std::pair<uint32_t, uint32_t>> conflicts_;
  ir::PerBlock<std::vector<uint32_t>> on_entry_;
  ir::PerBlock<size_t> first_insns_;
  std::vector<uint32_t> current_;  ///< The value in each register, at the instruction that is being added.
};

}  // namespace

LiveRanges::LiveRanges(const Editor& editor) { RangeFinder(editor, *this).run(); }

}  // namespace whittle::opt

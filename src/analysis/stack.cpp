#include "analysis/stack.hpp"

#include <bit>

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::analysis {
namespace {

using ValueKind = StackValue::Kind;

/// What is still known of a value that may have been changed: only whether it may point into the stack.
StackValue blurred(const StackValue& value) {
  return {.kind = value.may_point_to_stack() ? ValueKind::Derived : ValueKind::Other};
}

StackValue meet(const StackValue& a, const StackValue& b) {
  return a == b ? a : blurred(a.may_point_to_stack() ? a : b);
}

/// Keeps in `known` what holds in `other` too, and says whether that lost anything.
bool merge(StackAnalysis::State& known, const StackAnalysis::State& other) {
  bool has_changed = std::erase_if(known.saves, [&](const auto& save) { return !contains(other.saves, save); }) > 0;
  for (size_t reg = 0; reg < known.registers.size(); ++reg) {
    const StackValue met = meet(known.registers[reg], other.registers[reg]);
    has_changed = std::exchange(known.registers[reg], met) != met || has_changed;
  }
  return has_changed;
}

/// Evaluates the terms of one instruction on `StackValue`s.
class StackEvaluator {
 public:
  /// `aligned_bits` are the low bits of the stack pointer that are clear on entry.
  StackEvaluator(const isa::Isa& isa, const std::vector<StackValue>& registers, Bits aligned_bits)
      : isa_(isa), registers_(registers), aligned_bits_(aligned_bits) {}

  void set(const Term& variable, const StackValue& value) { known_.emplace_back(&variable, value); }

  StackValue operator()(const Term& term) {
    if (term.is_const()) return StackValue::of(ValueKind::Number, term.value());
    if (const std::optional<Reg> reg = term.is(term::Op::Var) ? isa_.register_of(term) : std::nullopt)
      return registers_[*reg];
    for (const auto& [other, value] : known_) {
      if (*other == term) return value;
    }
    if (term.args().empty()) return {};
    std::array<StackValue, 3> operands;
    for (size_t i = 0; i < term.args().size(); ++i) operands.at(i) = (*this)(term[i]);
    return known_.emplace_back(&term, operation(term, operands)).second;
  }

 private:
  StackValue operation(const Term& term, std::array<StackValue, 3> operands) const {
    auto& [a, b, c] = operands;
    const std::span<const StackValue> used(operands.data(), term.args().size());
    if (term.is(term::Op::Ite) && a.kind == ValueKind::Number) return a.value != 0 ? b : c;
    const auto is_number = [](const StackValue& value) { return value.kind == ValueKind::Number; };
    if (!term.is(term::Op::Apply) && std::ranges::all_of(used, is_number))
      return StackValue::of(ValueKind::Number, term::compute(term.how(), a.value, b.value, c.value));
    if (term.is(term::Op::Extract) && term.value() == 0 && a.kind == ValueKind::Entry)
      return StackValue::of(ValueKind::Part, a.value);
    // Some machines rotate a loaded word by the low bits of its address.
    if (term.is(term::Op::Rotr) && b == StackValue::of(ValueKind::Number, 0)) return a;
    if (std::ranges::none_of(used, &StackValue::may_point_to_stack)) return {};
    if (b.kind == ValueKind::Address && term::is_commutative(term.op())) std::swap(a, b);
    return a.kind == ValueKind::Address ? on_address(term, a.value, b) : StackValue{.kind = ValueKind::Derived};
  }

  StackValue on_address(const Term& term, Bits offset, const StackValue& other) const {
    const Bits all = term::ones(term.width());
    const bool with_number = other.kind == ValueKind::Number;
    if (term.is(term::Op::Add) && with_number) return StackValue::of(ValueKind::Address, (offset + other.value) & all);
    if (term.is(term::Op::Sub) && with_number) return StackValue::of(ValueKind::Address, (offset - other.value) & all);
    if (term.is(term::Op::And) && with_number && (other.value | aligned_bits_) == all)
      return StackValue::of(ValueKind::Address, offset & other.value);
    if (term.is(term::Op::And) && with_number && other.value <= aligned_bits_)
      return StackValue::of(ValueKind::Number, offset & other.value);
    if (term.is(term::Op::Extract) && (all << term.value()) <= aligned_bits_)
      return StackValue::of(ValueKind::Number, (offset >> term.value()) & all);
    return {.kind = ValueKind::Derived};
  }

  const isa::Isa& isa_;
  const std::vector<StackValue>& registers_;
  Bits aligned_bits_;
  absl::InlinedVector<std::pair<const Term*, StackValue>, 16> known_;
};

}  // namespace

/// A forward data-flow analysis over the nodes.
class StackAnalysis::Solver {
 public:
  Solver(StackAnalysis& result, const Function& function, const Cfg& cfg, const Contract& contract)
      : result_(result),
        function_(function),
        cfg_(cfg),
        contract_(contract),
        isa_(*function.isa),
        abi_(contract.target->abi),
        aligned_bits_(term::ones(std::countr_one(contract.entry[abi_.stack_pointer].facts().zeros))),
        is_pending_(function.insns.size()) {
    for (size_t reg = 0; reg < isa_.registers.size(); ++reg)
      entry_.registers.push_back(StackValue::of(ValueKind::Entry, reg));
    entry_.registers[abi_.stack_pointer] = StackValue::of(ValueKind::Address, 0);
  }

  void run(const Observer& observer) {
    if (!function_.insns.empty()) arrive(0, entry_);
    cfg_.solve_forward([&](size_t node) {
      if (!is_pending_[node]) return false;
      is_pending_[node] = false;
      // Only the states at joins are needed again.
      State state = is_join(node) ? waiting_.at(node) : std::move(waiting_.extract(node).mapped());
      if (observer) observer(node, state);
      visit(node, std::move(state));
      return true;
    });
  }

 private:
  bool is_join(size_t node) const { return cfg_.predecessors(node).size() > (node == 0 ? 0 : 1); }

  void arrive(size_t node, State state) {
    if (node == function_.insns.size()) {
      note_altered(state);
    } else if (const auto known = waiting_.find(node); known == waiting_.end() || !is_join(node)) {
      waiting_[node] = std::move(state);
      is_pending_[node] = true;
    } else if (merge(known->second, state)) {
      is_pending_[node] = true;
    }
  }

  void visit(size_t index, State state) {
    const Node& node = cfg_[index];
    const isa::Effect& effect = *function_.insns[index].effect;
    if (node.transfer == Transfer::None && node.size == 1) {
      run_guarded(index, result_.notes_[index], state);
      if (effect.event == isa::Event::Leave) note_altered(state);
      if (node.next) arrive(*node.next, std::move(state));
      return;
    }
    std::optional<State> passed;  // The state if it does not jump.
    if (effect.predicate) passed = state;
    const StackValue target = run_insn(index, result_.notes_[index], state);
    if (!passed && !effect.skips_slot.is_zero()) passed = state;
    if (node.size == 2) {
      if (effect.predicate && effect.skips_slot.is_zero()) {
        merge(state, *passed);
        passed.reset();
      }
      run_guarded(index + 1, result_.slot_notes_[index], state);
    }
    if (!passed && !effect.jumps.is_ones()) passed = state;
    if (passed && node.next) arrive(*node.next, *std::move(passed));
    transfer(index, target, std::move(state));
  }

  void transfer(size_t index, const StackValue& target, State state) {
    const Node& node = cfg_[index];
    if (node.transfer == Transfer::Call) {
      call(contract_.callee(node), state);
      if (node.landing) arrive(*node.landing, state);
      if (node.next) arrive(*node.next, std::move(state));
      return;
    }
    if (node.target) arrive(*node.target, state);
    for (const Case& one : node.cases) arrive(one.insn, state);
    if (node.transfer != Transfer::Return && node.transfer != Transfer::Exit && !node.may_leave) return;

    const StackValue link = entry_.registers[abi_.link];
    ExitKind& kind = result_.exit_kinds_[index] = target == link ? ExitKind::Return : ExitKind::Other;
    if (node.names_function() && depth_of(state) == 0 && state.registers[abi_.link] == link) kind = ExitKind::TailCall;
    if (kind != ExitKind::Return && node.transfer == Transfer::Return && !function_.entries->loose.empty())
      throw Unsupported("a jump that returns on one path may go to one of its labels on another");
    if (kind != ExitKind::Return) forget(contract_.callee(node), state);
    note_altered(state);
  }

  void note_altered(const State& state) {
    for (size_t reg = 0; reg < state.registers.size(); ++reg) {
      if (state.registers[reg] != entry_.registers[reg]) result_.altered.set(reg);
    }
  }

  int64_t offset_of(const StackValue& address) const { return term::as_signed(address.value, isa_.word); }

  std::optional<int64_t> depth_of(const State& state) const {
    const StackValue& pointer = state.registers[abi_.stack_pointer];
    if (pointer.kind != ValueKind::Address) return std::nullopt;
    return abi_.stack_grows_up ? offset_of(pointer) : -offset_of(pointer);
  }

  /// Runs an instruction that does not jump, whether or not its predicate holds.
  void run_guarded(size_t index, Note& note, State& state) {
    const std::optional<State> skipped = function_.insns[index].effect->predicate ? std::optional(state) : std::nullopt;
    run_insn(index, note, state);
    if (skipped) merge(state, *skipped);
  }

  /// The effect of an instruction whose predicate holds.
  const isa::Effect& effect_at(size_t index) {
    const Instruction& insn = function_.insns[index];
    const bool is_plain_branch = cfg_[index].transfer == Transfer::Branch && insn.effect->written.none();
    if (!insn.effect->predicate || is_plain_branch) return *insn.effect;
    const auto [known, is_new] = unconditional_.try_emplace(index);
    if (is_new) known->second = effect_of(insn.unconditional());
    return known->second;
  }

  /// Runs an instruction whose predicate holds, and gives what it jumps through.
  StackValue run_insn(size_t index, Note& note, State& state) {
    const Instruction& insn = function_.insns[index];
    const isa::Effect& effect = effect_at(index);
    note.depth = depth_of(state);
    note.accesses.clear();
    StackValue target;
    if (effect.sees_whole_frame()) {
      hand_over(insn, state);
    } else {
      StackEvaluator evaluate(isa_, state.registers, aligned_bits_);
      for (const isa::Access& access : effect.accesses)
        note.accesses.push_back(make(access, !insn.effect->predicate, evaluate, state));
      if (effect.target && cfg_[index].transfer != Transfer::Branch) target = jumps_through(effect, evaluate, state);
      absl::InlinedVector<StackValue, 4> results;
      for (const auto& [reg, value] : effect.writes) results.push_back(evaluate(value));
      for (size_t i = 0; i < results.size(); ++i) state.registers[effect.writes[i].first] = results[i];
      // Leaving a register window brings back the caller's stack pointer.
      if (effect.rotation && effect.target) state.registers[abi_.stack_pointer] = entry_.registers[abi_.stack_pointer];
    }
    note.depth_after = depth_of(state);
    if (!note.depth || !note.depth_after) result_.has_variable_depth = result_.escapes = true;
    if (note.depth_after && note.depth_after != note.depth) drop_saves_beyond(*note.depth_after, state);
    return target;
  }

  void drop_saves_beyond(int64_t depth, State& state) const {
    std::erase_if(state.saves, [&](const Save& save) { return result_.depth_at(save.offset) > depth; });
  }

  /// The register or loaded word that a jump uses as its address, ignoring mode bits such as the Thumb bit.
  StackValue jumps_through(const isa::Effect& effect, StackEvaluator& evaluate, const State& state) const {
    if (effect.target.is(term::Op::Var)) return evaluate(effect.target);
    const Term& pointer = isa_.registers[abi_.stack_pointer].value;
    const StackValue& top = state.registers[abi_.stack_pointer];
    Term target = effect.target;
    if (top.kind == ValueKind::Address && top.value % (isa_.word / 8) == 0 && effect.touches_memory())
      target = term::substitute(target, pointer, pointer & term::like(pointer, -Bits{isa_.word / 8}));
    std::vector<Term> inputs = term::variables(target);
    std::erase(inputs, isa_.nearby);
    const Term& link = isa_.registers[abi_.link].value;
    if (inputs.size() != 1 || inputs[0].width() != link.width() || isa::symbol_name(inputs[0])) return {};
    return is_made_from_link(term::substitute(target, inputs[0], link), abi_, isa_) ? evaluate(inputs[0])
                                                                                    : StackValue{};
  }

  Access make(const isa::Access& access, bool is_reached, StackEvaluator& evaluate, State& state) {
    const StackValue guard = evaluate(access.guard);
    const bool is_made = guard == StackValue::of(ValueKind::Number, 1);
    Access made{.is_store = access.is_store,
                .bytes = access.bytes(),
                .is_certain = is_reached && is_made,
                .is_idle = guard == StackValue::of(ValueKind::Number, 0)};
    if (made.is_idle) return made;
    const StackValue address = evaluate(access.address);
    const StackValue value = access.is_store ? evaluate(access.value) : StackValue{};
    leak(value);
    result_.escapes = result_.escapes || address.kind == ValueKind::Derived;
    if (address.kind != ValueKind::Address) {
      // The size of a large frame may be a literal.
      const bool may_be_literal = !access.is_store && is_made && function_.literals && !address.may_point_to_stack();
      const auto literal = may_be_literal ? constant_at(access) : std::nullopt;
      if (literal) evaluate.set(access.value, StackValue::of(ValueKind::Number, *literal));
      return made;
    }
    const int64_t offset = made.offset.emplace(offset_of(address));
    made.is_misaligned =
        evaluate(access.requested) != address || offset % isa::alignment_of(made.bytes, isa_.word) != 0;
    if (!access.is_store) {
      for (const Save& save : state.saves) {
        if (is_made && save.offset == offset && save.bytes == made.bytes)
          evaluate.set(access.value, entry_.registers[save.reg]);
      }
      return made;
    }
    std::erase_if(state.saves, [&](const Save& save) {
      return save.offset < offset + made.bytes && offset < save.offset + save.bytes;
    });
    if (!is_made || (value.kind != ValueKind::Entry && value.kind != ValueKind::Part)) return made;
    const Reg reg = made.stored.emplace(static_cast<Reg>(value.value));
    made.stores_all = value.kind == ValueKind::Entry;
    if (made.stores_all && (abi_.saved[reg] || reg == abi_.link))
      state.saves.push_back({.offset = offset, .bytes = made.bytes, .reg = reg});
    return made;
  }

  std::optional<Bits> constant_at(const isa::Access& load) const {
    const bool adds_to_register =
        load.address.is(term::Op::Add) && load.address[1].is_const() && isa_.register_of(load.address[0]);
    if (adds_to_register || isa_.register_of(load.address)) return std::nullopt;
    const std::optional<Term> literal = function_.literals->load(load.address, load.bytes());
    return literal && literal->is_const() ? std::optional(literal->value()) : std::nullopt;
  }

  void leak(const StackValue& value) {
    result_.escapes = result_.escapes || value.may_point_to_stack();
    if (value.kind == ValueKind::Address) result_.passed.insert(offset_of(value));
  }

  /// A barrier, a system call or inline assembly sees every register.
  void hand_over(const Instruction& insn, State& state) {
    const bool is_system = insn.effect->event == isa::Event::System;
    Callee other{.reads = isa_.writable(),
                 .clobbers = insn.effect->written | (is_system ? clobbered_by_system(*contract_.target) : RegSet()),
                 .passes = isa_.writable()};
    if (insn.is_fence()) {
      for (const Reg reg : isa::members(RegSet(abi_.saved).set(abi_.link)))
        other.globals[reg] = state.registers[reg] == entry_.registers[reg] || contract_.reserved[reg];
    }
    leak_arguments(other, state);
    forget(other, state);
  }

  void call(const Callee& callee, State& state) {
    leak_arguments(callee, state);
    if (const std::optional<int64_t> depth = depth_of(state)) drop_saves_beyond(*depth - abi_.home_area, state);
    forget(callee, state);
  }

  void leak_arguments(const Callee& callee, const State& state) {
    for (size_t reg = 0; reg < state.registers.size(); ++reg) {
      if (callee.reads[reg] && reg != abi_.stack_pointer) leak(state.registers[reg]);
    }
  }

  void forget(const Callee& callee, State& state) const {
    const RegSet lost = callee.clobbers & ~callee.globals;
    for (size_t reg = 0; reg < state.registers.size(); ++reg) {
      if (!lost[reg]) continue;
      StackValue& value = state.registers[reg];
      value = callee.passes[reg] || reg == abi_.stack_pointer ? blurred(value) : StackValue{};
    }
  }

  StackAnalysis& result_;
  const Function& function_;
  const Cfg& cfg_;
  const Contract& contract_;
  const isa::Isa& isa_;
  const isa::Abi& abi_;
  Bits aligned_bits_;
  State entry_;
  std::vector<bool> is_pending_;  ///< Whether the state before a node has changed since it was visited.
  absl::flat_hash_map<size_t, State> waiting_;
  std::map<size_t, isa::Effect> unconditional_;
};

StackAnalysis::StackAnalysis(const Function& function, const Cfg& cfg, const Contract& contract,
                             const Observer& observer)
    : abi_(&contract.target->abi),
      notes_(function.insns.size()),
      slot_notes_(function.insns.size()),
      exit_kinds_(function.insns.size()) {
  Solver(*this, function, cfg, contract).run(observer);
  find_uses(function, cfg);
  // Whoever has the address of a save may change what is restored from it.
  each_access(cfg, [&](size_t, size_t, const Access& access) {
    if (access.stored && passed.contains(access.offset.value_or(0))) altered.set(*access.stored);
  });
}

/// A store of what a callee-saved register held on entry need not be a save: a compiler may store such a register for
/// a variable that was never set. But then it either never writes the register, or has saved it elsewhere too.
void StackAnalysis::find_uses(const Function& function, const Cfg& cfg) {
  RegSet written;
  for (const Instruction& insn : function.insns) written |= insn.effect->written;
  RegSet saved = (abi_->saved & written).set(abi_->link);
  std::map<Reg, std::optional<int64_t>> slots;
  each_access(cfg, [&](size_t, size_t, const Access& access) {
    if (access.stored && slots.emplace(*access.stored, access.offset).first->second != access.offset)
      saved.reset(*access.stored);
  });
  each_access(cfg, [&](size_t, size_t, const Access& access) {
    const bool saves = access.stored && access.stores_all && saved[*access.stored];
    for (unsigned i = 0; i < access.bytes; ++i) {
      Use& use = uses[access.offset.value_or(0) + i];
      use.is_loaded = use.is_loaded || !access.is_store;
      use.is_saved = use.is_saved || saves;
      use.is_overwritten = use.is_overwritten || (access.is_store && !saves);
    }
  });
}

}  // namespace whittle::analysis

#include "verify/behaviour.hpp"

#include <ranges>

#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"
#include "verify/world.hpp"

namespace whittle::verify {
namespace {

using analysis::Transfer;
using isa::Reg;
using isa::RegSet;

constexpr size_t kMaxInsns = 2000;

/// Whether `truth` is plainly one of the conjuncts of `guard`.
bool implies(const Term& guard, const Term& truth, int depth = 4) {
  const auto within = [&](const Term& part) { return implies(part, truth, depth - 1); };
  return guard == truth || (depth > 0 && guard.is(term::Op::And) && std::ranges::any_of(guard.args(), within));
}

/// Runs a function on terms. Paths are merged where they meet, so the work does not grow with their number.
class Executor {
 public:
  Executor(const ir::Function& function, const analysis::Contract& contract, const Setting& setting)
      : function_(function),
        contract_(contract),
        isa_(*function.isa),
        abi_(contract.target->abi),
        cfg_(function, *contract.target),
        stack_(function, cfg_, contract),
        setting_(setting),
        loops_(setting.turns ? std::vector<analysis::Loop>() : cfg_.loops()),
        world_(contract, setting, stack_) {}

  Behaviour run() {
    if (function_.insns.size() * (setting_.turns.value_or(0) + 1) > kMaxInsns)
      throw Unsupported(fmt::format("it is longer than the limit of {} instructions", kMaxInsns));
    if (std::ranges::any_of(loops_, &analysis::Loop::has_side_entry))
      throw Unsupported("it has a loop with more than one way in");
    Bits offset = 0;
    for (const ir::Instruction& insn : function_.insns)
      offsets_.push_back(std::exchange(offset, offset + insn.bytes()));
    for (next_turn_[0].emplace(0, world_.initial_state()); !next_turn_.empty(); ++turn_) {
      waiting_ = std::exchange(next_turn_, {});
      for (const size_t index : cfg_.order()) {
        world_.check_deadline();
        for (auto& [depth, state] : std::exchange(waiting_[index], {})) {
          if (contains(loops_ | std::views::transform(&analysis::Loop::head), index)) enter_loop(index, state);
          run_node(index, std::move(state));
        }
      }
    }
    return world_.finish();
  }

 private:
  struct Jump {
    Term taken;
    Term target;
    Term state;  ///< Null if it stays in its own.
    Term skips_slot;
  };

  static State restricted(State state, const Term& condition) {
    state.guard = state.guard & condition;
    return state;
  }

  void run_node(size_t index, State state) {
    const analysis::Node& node = cfg_[index];
    const isa::Instruction instruction = branch_on_predicate(index, state);
    if (state.guard.is_zero()) return;
    const Jump jump = run_insn(index, instruction, state);
    State passed = state;
    state.guard = state.guard & ~jump.skips_slot;
    if (node.size == 2) run_insn(index + 1, function_.insns[index + 1].instruction, state);
    if (jump.skips_slot.is_zero()) {
      passed = state;
    } else if (jump.skips_slot != ~jump.taken) {
      throw Unsupported("it skips a delay slot on some condition other than not branching");
    }
    if (node.next) go_to(*node.next, restricted(std::move(passed), ~jump.taken), index);
    if (jump.skips_slot.is_zero()) state.guard = state.guard & jump.taken;
    if (state.guard.is_zero()) return;
    if (node.transfer == Transfer::Branch) {
      go_to(node.target.value_or(0), std::move(state), index);
    } else if (node.transfer == Transfer::Call) {
      has_called_ = true;
      const Term manner = state_after(jump, node) | term::like(jump.target, static_cast<Bits>(node.window) << 2);
      visit_outside(state, term::zext(term::concat(manner, jump.target), term::kMaxWidth), contract_.callee(node),
                    false);
      if (contract_.callee(node).clobbers[abi_.stack_pointer]) throw Unsupported("a callee may move the stack pointer");
      if (node.landing) go_to(*node.landing, split_off(state, "an exception from call"), index);
      if (node.next) go_to(*node.next, std::move(state), index);
    } else if (node.transfer == Transfer::Table) {
      jump_by_table(index, std::move(state), jump);
    } else {
      jump_out(std::move(state), jump, index);
    }
  }

  /// Gives the paths that the outside picks at the last call, and leaves the others in `state`.
  static State split_off(State& state, const std::string& choice) {
    const Term is_picked = term::apply(choice, state.calls - term::like(state.calls, 1), 1);
    State picked = restricted(state, is_picked);
    state.guard = state.guard & ~is_picked;
    return picked;
  }

  /// It is taken for a call that picks the way on.
  void jump_by_table(size_t index, State state, const Jump& jump) {
    const analysis::Node& node = cfg_[index];
    world_.behaviour().has_table = true;
    const Term table = term::variable("@table " + node.table, isa_.word);
    visit_outside(state, term::zext(term::concat(table, jump.target), term::kMaxWidth), {}, false);
    if (node.may_leave) jump_out(split_off(state, "an exit at call"), jump, index);
    for (const analysis::Case& way : node.cases) {
      State picked = split_off(state, way.label + " at call");
      if (way.insn < function_.insns.size()) go_to(way.insn, std::move(picked), index);
    }
  }

  void run_out_of_turns(const State& state) {
    Behaviour& behaviour = world_.behaviour();
    behaviour.unfinished = behaviour.unfinished | state.guard;
    behaviour.accesses_by_then = term::ite(state.guard, state.accesses, behaviour.accesses_by_then);
    behaviour.calls_by_then = term::ite(state.guard, state.calls, behaviour.calls_by_then);
  }

  size_t number_of_loop(size_t head) const {
    return static_cast<size_t>(std::ranges::find(loops_, head, &analysis::Loop::head) - loops_.begin());
  }
  std::span<const Carried> carried_by(size_t number) const {
    return number < setting_.carried.size() ? setting_.carried[number] : std::span<const Carried>();
  }

  void show_at_head(const State& state, size_t number, std::string_view way) {
    const std::string place = fmt::format("on {} loop {}", way, number + 1);
    world_.observe("whether control is " + place, state.guard, term::truth(true), term::truth(true));
    world_.observe("the number of calls " + place, state.guard, state.calls, state.guard);
    world_.observe("the stack in use " + place, state.guard, term::like(isa_.pc, static_cast<Bits>(state.depth)),
                   state.guard);
    for (const Carried& carried : carried_by(number)) {
      world_.leak(state.registers[carried.reg]);
      if (!carried.shown.empty())
        world_.observe(carried.shown + ' ' + place, state.guard, state.registers[carried.reg], state.guard);
    }
    world_.show_memory(state, place, state.guard, true);
  }

  /// To memory and to the frame, the earlier turns are like a call.
  void enter_loop(size_t head, State& state) {
    const size_t number = number_of_loop(head);
    world_.behaviour().only_returns = false;
    world_.open_slots(state);
    show_at_head(world_.without_saves(state), number, "entering");
    world_.behaviour().heads[number].entering = state.registers;
    const auto rename = [&](Reg reg, const std::string& name) {
      state.registers[reg] =
          term::variable(fmt::format("@{} in loop {}", name, number + 1), state.registers[reg].width());
    };
    for (const Reg reg : isa::members(contract_.changed_in(loops_[number], function_, cfg_).reset(abi_.stack_pointer)))
      rename(reg, (setting_.is_interrupted ? "new " : "old ") + isa_.registers[reg].name);
    for (const Carried& carried : carried_by(number)) rename(carried.reg, carried.value);
    world_.yield_to_callee(state, true);
    if (!at_heads_.emplace(head, state).second) throw Unsupported("it enters a loop with different amounts of stack");
  }

  void repeat_loop(size_t head, State state) {
    const State& start = at_heads_.at(head);
    if (state.depth != start.depth) throw Unsupported("a loop moves the stack pointer");
    for (const auto& [offset, byte] : start.frame) {
      if (!world_.holds_saved_register(offset, byte)) continue;
      if (state.frame.at(offset) != byte) throw Unsupported("a loop overwrites a saved register's slot");
      state.frame.erase(offset);
    }
    const size_t number = number_of_loop(head);
    show_at_head(state, number, "repeating");
    std::vector<Term>& repeating = world_.behaviour().heads[number].repeating;
    if (repeating.empty()) repeating = state.registers;
    for (size_t reg = 0; reg < repeating.size(); ++reg)
      repeating[reg] = term::ite(state.guard, state.registers[reg], repeating[reg]);
  }

  /// The linker settles the state in which a named function is entered.
  Term state_after(const Jump& jump, const analysis::Node& node) const {
    if (node.names_function()) return term::like(jump.target, 0);
    return jump.state ? jump.state : term::like(jump.target, isa_.state);
  }

  /// A predicated instruction that does more than compute and touch memory is taken as a branch around itself. Sends
  /// on the paths that skip it, leaves the others in `state`, and gives the instruction that those run.
  isa::Instruction branch_on_predicate(size_t index, State& state) {
    const ir::Instruction& insn = function_.insns[index];
    const isa::Effect& effect = *insn.effect;
    if (!effect.predicate || effect.has_slot || !(effect.transfers() || effect.written[abi_.stack_pointer]))
      return insn.instruction;
    const Term runs = values_in(state, effect)(effect.predicate);
    if (implies(state.guard, runs)) return insn.unconditional();
    const bool never_runs = implies(state.guard, ~runs);
    go_to(index + 1, never_runs ? state : restricted(state, ~runs), index);
    state.guard = never_runs ? term::truth(false) : state.guard & runs;
    return insn.unconditional();
  }

  term::Substitution values_in(const State& state, const isa::Effect& effect) const {
    term::Substitution now;
    for (const Reg reg : isa::members(effect.reads)) now.set(isa_.registers[reg].value, state.registers[reg]);
    return now;
  }

  void go_to(size_t index, State state, size_t from) {
    if (state.guard.is_zero()) return;
    if (index == function_.insns.size()) {
      // A compiler ends a function with a call or a break that does not come back.
      if (cfg_[from].transfer != Transfer::Call && function_.insns[from].effect->event != isa::Event::System) {
        throw Unsupported("control runs off its end");
      }
      leave(state, Exit::OffTheEnd, term::constant(0, isa_.word), isa_.writable());
    } else if (cfg_.goes_back(from, index) && !setting_.turns) {
      repeat_loop(index, std::move(state));
    } else if (cfg_.goes_back(from, index) && turn_ == setting_.turns) {
      run_out_of_turns(state);
    } else {
      std::map<int64_t, State>& states = (cfg_.goes_back(from, index) ? next_turn_ : waiting_)[index];
      if (const auto [waiting, is_first] = states.try_emplace(state.depth, state); !is_first)
        world_.merge(waiting->second, state);
    }
  }

  Jump run_insn(size_t index, const isa::Instruction& instruction, State& state) {
    const isa::Effect effect = effect_of(function_.literals->aligned(instruction), isa::Hazards::Tracked);
    term::Substitution now = values_in(state, effect);
    for (const Term& undefined : effect.undefined) now.set(undefined, world_.unpredictable(undefined.width()));
    now.set(isa_.pc, isa::symbol(".", isa_.word) + term::like(isa_.pc, offsets_[index]));

    world_.behaviour().written |= effect.written;
    world_.behaviour().escapes =
        world_.behaviour().escapes || (function_.insns[index].is_opaque() && !function_.insns[index].is_fence());
    if (isa_.linker_relaxes && !effect.target) check_relocation(effect, now);
    Term& fault = world_.behaviour().fault;
    if (effect.event == isa::Event::Barrier || effect.event == isa::Event::System) {
      if (!effect.raises.is_ones() || effect.target)
        throw Unsupported(fmt::format("'{}' is beyond the analysis", isa::print(instruction)));
      hand_over(state, instruction, now(effect.code));
      world_.follow_stack(state);
      return {.taken = term::truth(false), .target = {}, .state = {}, .skips_slot = term::truth(false)};
    }
    run_accesses(effect, is_restartable(instruction), now, state);
    fault = fault | (state.guard & now(effect.fault));
    if (effect.event != isa::Event::None) {
      const bool is_trap = effect.event == isa::Event::Trap;
      leave(restricted(state, now(effect.raises)), is_trap ? Exit::Trap : Exit::Leave,
            term::resize(now(effect.code), isa_.word), is_trap ? contract_.reserved : isa_.writable());
      state.guard = state.guard & ~now(effect.raises);
    }
    for (const auto& [reg, value] : effect.writes) state.registers[reg] = now(value);
    if (effect.rotation) {
      // Registers are named as in the function's own window, and leaving that brings back the caller's stack pointer.
      state.rotation = state.rotation + now(effect.rotation);
      if (effect.target) state.registers[abi_.stack_pointer] = contract_.entry[abi_.stack_pointer];
    }
    if (effect.written[abi_.stack_pointer] || effect.touches_memory() || effect.rotation) world_.follow_stack(state);
    return {.taken = now(effect.jumps),
            .target = effect.target ? now(effect.target) : Term(),
            .state = effect.state ? now(effect.state) : Term(),
            .skips_slot = now(effect.skips_slot)};
  }

  void run_accesses(const isa::Effect& effect, bool may_restart, term::Substitution& now, State& state) {
    // No interrupt comes between the stores of a push and its move of the stack pointer.
    for (const auto& [reg, value] : effect.writes) {
      if (reg != abi_.stack_pointer || !std::ranges::all_of(effect.accesses, &isa::Access::is_store)) continue;
      state.registers[reg] = now(value);
      world_.follow_stack(state);
    }
    for (const isa::Access& generic : effect.accesses) {
      const isa::Access access = generic.with(now);
      const std::optional<Term> literal =
          access.is_store ? std::nullopt : function_.literals->load(access.requested, access.bytes());
      const Term loaded = literal ? *literal : world_.access(state, access, may_restart);
      if (!access.is_store) now.set(generic.value, loaded);
    }
  }

  void check_relocation(const isa::Effect& effect, term::Substitution& now) {
    if (!effect.touches_memory() && effect.writes.empty()) return;
    const Term& result = effect.touches_memory() ? effect.accesses[0].address : effect.writes[0].second;
    const auto is_symbol = [](const Term& variable) { return isa::symbol_name(variable).has_value(); };
    if (std::ranges::any_of(term::variables(result), is_symbol) &&
        !std::ranges::all_of(term::variables(now(result)), is_symbol)) {
      world_.behaviour().indexes_relocation = true;
    }
  }

  void show_registers(const State& state, const std::string& place, const Term& guard, const RegSet& live) {
    for (const Reg reg : isa::members(isa_.writable())) {
      const std::string name = isa_.registers[reg].name + place;
      // Every run ends at some exit, so the first needs no guard, and what all exits agree on stays plain.
      if (place.empty())
        world_.behaviour().observations.emplace(
            name, Observation{.value = state.registers[reg], .when = term::truth(false), .is_result = true});
      world_.observe(name, guard, state.registers[reg], live[reg] ? guard : term::truth(false));
    }
  }

  /// Shows the outside a call or the like, and takes back what it may have changed.
  void visit_outside(State& state, const Term& identity, const analysis::Callee& callee, bool sees_whole_frame) {
    world_.behaviour().only_returns = false;
    World::each_count(state, state.calls, [&](Bits number, const Term& guard) {
      const std::string place = fmt::format("at call {}", number);
      world_.observe(fmt::format("the target of call {}", number), guard, identity, guard);
      show_registers(state, ' ' + place, guard, callee.reads);
      world_.show_memory(state, place, guard, sees_whole_frame);
    });
    for (const Reg reg : isa::members(RegSet(callee.reads).reset(abi_.stack_pointer)))
      world_.leak(state.registers[reg]);
    for (const Reg reg : isa::members(callee.clobbers | isa_.hazards)) {
      Term& value = state.registers[reg];
      const std::string& name = isa_.registers[reg].name;
      const Term changed =
          term::apply(name + (callee.diverges[reg] ? " after new call" : " after call"), state.calls, value.width());
      value = callee.passes[reg] && !callee.reads[reg]
                  ? term::ite(term::apply(name + " survives call", state.calls, 1), value, changed)
                  : changed;
    }
    world_.yield_to_callee(state, sees_whole_frame);
  }

  /// A system call or a barrier sees every register, and is told from others by its form, code and arguments.
  void hand_over(State& state, const isa::Instruction& instruction, const Term& code) {
    const bool is_system = instruction.form->meaning().actions.event == isa::Event::System;
    const Term identity = is_system ? ~code : term::variable("@" + barrier_identity(instruction), term::kMaxWidth);
    const RegSet all = isa_.writable();
    const RegSet clobbers =
        (is_system ? analysis::clobbered_by_system(*contract_.target) : RegSet()) | effect_of(instruction).written;
    visit_outside(state, identity, {.reads = all, .clobbers = clobbers, .passes = {}}, true);
  }

  void jump_out(State state, const Jump& jump, size_t index) {
    const analysis::Node& node = cfg_[index];
    // Some callees, such as a profiler's hook, pop the stack, which would make our offsets wrong.
    if (node.callee.empty() && state.depth > 0 && has_called_)
      throw Unsupported("it leaves with stack still in use, so a callee may have moved the stack pointer");
    if (!isa_.spec.states.empty())
      world_.observe("the state after the exit", state.guard, state_after(jump, node), state.guard);
    Behaviour& behaviour = world_.behaviour();
    RegSet live = isa_.writable();
    if (stack_.exit_kind(index) == analysis::ExitKind::Return) {
      behaviour.returns = behaviour.returns | state.guard;
      live = contract_.at_return;
      world_.give_up_home_area(state);
    } else {
      behaviour.only_returns = false;
    }
    if (stack_.exit_kind(index) == analysis::ExitKind::TailCall) {
      live = contract_.at_tail_call(node);
      world_.give_up_home_area(state);
    }
    leave(state, Exit::Jump, jump.target, live);
  }

  void leave(const State& state, Exit exit, const Term& target, const RegSet& live) {
    const Term& guard = state.guard;
    if (guard.is_zero()) return;
    if (exit != Exit::Jump) world_.behaviour().only_returns = false;
    world_.observe("the kind of exit", guard, term::constant(static_cast<Bits>(exit), 2), guard);
    world_.observe("the exit's target or code", guard, target, guard);
    world_.observe("the number of calls", guard, state.calls, guard);
    if (isa_.window != nullptr) world_.observe("the move of the register window", guard, state.rotation, guard);
    show_registers(state, "", guard, live);
    State visible = state;
    if (exit == Exit::Trap) visible.frame.clear();
    world_.show_memory(visible, "at the exit", guard, true);
  }

  const ir::Function& function_;
  const analysis::Contract& contract_;
  const isa::Isa& isa_;
  const isa::Abi& abi_;
  analysis::Cfg cfg_;
  analysis::StackAnalysis stack_;
  const Setting& setting_;
  std::vector<analysis::Loop> loops_;
  std::map<size_t, State> at_heads_;
  World world_;
  std::vector<Bits> offsets_;
  bool has_called_ = false;
  std::map<size_t, std::map<int64_t, State>> waiting_;  ///< By node, and by the stack in use.
  std::map<size_t, std::map<int64_t, State>> next_turn_;
  size_t turn_ = 0;
};

}  // namespace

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

Behaviour behaviour_of(const ir::Function& function, const analysis::Contract& contract, const Setting& setting) {
  return Executor(function, contract, setting).run();
}

}  // namespace whittle::verify

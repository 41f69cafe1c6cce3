#include "verify/whole/behaviour.hpp"

#include <ranges>

#include "support/text.hpp"
#include "verify/whole/world.hpp"

namespace whittle::verify {
namespace {

using isa::Reg;
using isa::RegSet;

constexpr size_t kMaxInsns = 2000;

/// Whether `truth` is plainly one of the conjuncts of `guard`.
bool implies(const Term& guard, const Term& truth, int depth = 4) {
  const auto within = [&](const Term& part) { return implies(part, truth, depth - 1); };
  return guard == truth || (depth > 0 && guard.is(term::Op::And) && std::ranges::any_of(guard.args(), within));
}

/// Runs all paths of a program on terms. Paths are merged where they meet, so the work does not grow with their number.
class Executor {
 public:
  Executor(const Subject& subject, const Setting& setting)
      : function_(subject.function),
        contract_(subject.contract),
        isa_(*function_.isa),
        abi_(contract_.target->abi),
        semantics_(abi_),
        program_(subject, semantics_),
        setting_(setting),
        loops_(setting.iterations ? std::vector<analysis::Loop>() : program_.cfg.loops()),
        world_(program_, setting) {}

  Behaviour run() {
    if (std::ranges::any_of(loops_, &analysis::Loop::has_side_entry))
      throw Unsupported("it has a loop with more than one way in");
    for (next_iteration_[0].emplace(0, world_.initial_state()); !next_iteration_.empty(); ++iteration_) {
      waiting_ = std::exchange(next_iteration_, {});
      while (!waiting_.empty()) {
        world_.check_deadline();
        auto entry = waiting_.extract(waiting_.begin());
        const MicroOp& op = program_.ops[program_.order[entry.key()]];
        for (auto& [depth, state] : entry.mapped()) {
          if (op.is_head && !setting_.iterations) enter_loop(op.insn, state);
          run_op(op, std::move(state));
        }
      }
    }
    return world_.finish();
  }

 private:
  static State restricted(State state, const Term& condition) {
    state.guard = state.guard & condition;
    return state;
  }

  void run_op(const MicroOp& op, State state) {
    switch (op.kind) {
      case MicroOp::Kind::Assign: assign(op, state); break;
      case MicroOp::Kind::Access: access(op, state); break;
      case MicroOp::Kind::Stack: world_.follow_stack(state, state.values[abi_.stack_pointer]); break;
      case MicroOp::Kind::Branch: branch(op, state); break;
      case MicroOp::Kind::Choice: choose(op, state); break;
      case MicroOp::Kind::Call: visit_outside(op, state); break;
      case MicroOp::Kind::Exit: leave(op, state); break;
    }
    if (!op.next.empty()) go_to(op, op.next.size() - 1, std::move(state));
  }

  Term evaluate(const MicroOp& op, const Expression& expression, const State& state) {
    std::vector<Term> inputs;
    for (const Place place : expression.inputs) {
      const unsigned width = expression.formula->widths[inputs.size()];
      if (place == Expression::kUndefined)
        inputs.push_back(world_.unpredictable(width));
      else
        inputs.push_back(place == Expression::kAddress ? program_.address_of(op) : state.values[place]);
    }
    std::vector<const Term*> pointers(inputs.size());
    std::ranges::transform(inputs, pointers.begin(), [](const Term& input) { return &input; });
    return semantics_.evaluate(*expression.formula, pointers);
  }

  void assign(const MicroOp& op, State& state) {
    Behaviour& behaviour = world_.behaviour();
    if (op.assignments->fault)
      behaviour.fault = behaviour.fault | (state.guard & evaluate(op, *op.assignments->fault, state));
    if (op.compiled != nullptr && op.compiled->relocated && !is_link_time(evaluate(op, *op.compiled->relocated, state)))
      behaviour.footprint.indexes_relocation = true;
    std::vector<Term> results;
    results.reserve(op.assignments->writes.size());
    for (const auto& [place, expression] : op.assignments->writes) results.push_back(evaluate(op, expression, state));
    for (size_t i = 0; i < results.size(); ++i) state.values[op.assignments->writes[i].first] = std::move(results[i]);
    // An interrupt may now overwrite what has been stored beyond the stack pointer.
    if (op.compiled != nullptr && !op.compiled->accesses.empty())
      world_.follow_stack(state, state.values[abi_.stack_pointer]);
  }

  void access(const MicroOp& op, State& state) {
    const Compiled::Access& own = *op.access;
    if (own.pushed_to) world_.follow_stack(state, evaluate(op, *own.pushed_to, state));
    const Term requested = evaluate(op, own.requested, state);
    const isa::Access access{.is_store = own.is_store,
                             .guard = evaluate(op, own.guard, state),
                             .address = own.rounded ? evaluate(op, *own.rounded, state) : requested,
                             .requested = requested,
                             .value = own.stored ? evaluate(op, *own.stored, state) : term::constant(0, 8 * own.bytes)};
    const std::optional<Term> literal = own.is_store ? std::nullopt : program_.literals->load(requested, own.bytes);
    state.values[own.loaded] = literal ? *literal : world_.access(state, access, own.is_restartable);
  }

  /// Like `choose`, it queues the states of all successors but the last, and leaves that one in `state`.
  void branch(const MicroOp& op, State& state) {
    Term test = state.values[op.test];
    if (implies(state.guard, test) || implies(state.guard, ~test)) test = term::truth(implies(state.guard, test));
    go_to(op, 0, restricted(state, ~test));
    state.guard = state.guard & test;
  }

  /// The environment picks a successor, as a function of the number of the last call. A table jump counts as a call.
  void choose(const MicroOp& op, State& state) {
    if (function_.insns[op.insn].is_deliberate) throw Unsupported("it has a deliberate instruction");
    if (!program_.events[op.event].operands.empty()) {
      world_.behaviour().has_table = true;
      visit_outside(op, state);
    }
    for (size_t way = 0; way + 1 < op.next.size(); ++way) {
      const Term is_picked =
          term::apply(fmt::format("way {} on from call", way + 1), state.calls - term::like(state.calls, 1), 1);
      go_to(op, way, restricted(state, is_picked));
      state.guard = state.guard & ~is_picked;
    }
  }

  void go_to(const MicroOp& from, size_t way, State state) {
    if (state.guard.is_zero()) return;
    const MicroOp& to = program_.ops[from.next[way]];
    const bool goes_back = to.rank <= from.rank;
    if (goes_back && !setting_.iterations) {
      repeat_loop(to.insn, std::move(state));
    } else if (goes_back && iteration_ == setting_.iterations) {
      Behaviour& behaviour = world_.behaviour();
      behaviour.unfinished = behaviour.unfinished | state.guard;
      behaviour.accesses_by_then = term::ite(state.guard, state.accesses, behaviour.accesses_by_then);
      behaviour.calls_by_then = term::ite(state.guard, state.calls, behaviour.calls_by_then);
    } else {
      std::map<int64_t, State>& states = (goes_back ? next_iteration_ : waiting_)[to.rank];
      const int64_t depth = state.depth;
      if (const auto waiting = states.find(depth); waiting != states.end())
        world_.merge(waiting->second, state);
      else
        states.emplace(depth, std::move(state));
    }
  }

  size_t number_of_loop(size_t head) const {
    const auto loop = std::ranges::find(loops_, head, &analysis::Loop::head);
    if (loop == loops_.end()) throw Unsupported("it has a loop with more than one way in");
    return static_cast<size_t>(loop - loops_.begin());
  }
  std::span<const Carried> carried_by(size_t number) const {
    return number < setting_.carried.size() ? setting_.carried[number] : std::span<const Carried>();
  }

  void show_at_head(const State& state, size_t number, Moment::Kind way) {
    using enum Observable::Kind;
    const Moment moment{.kind = way, .number = number + 1};
    const Term& guard = state.guard;
    world_.observe({.moment = moment, .kind = IsReached}, guard, term::truth(true), term::truth(true));
    world_.observe({.moment = moment, .kind = Calls}, guard, state.calls, guard);
    world_.observe({.moment = moment, .kind = StackDepth}, guard, term::like(isa_.pc, static_cast<Bits>(state.depth)),
                   guard);
    for (const auto& [reg, value, shown] : carried_by(number)) {
      world_.leak(state.values[reg]);
      if (shown)
        world_.observe({.moment = moment, .index = shown->first, .other = shown->second}, guard, state.values[reg],
                       guard);
    }
    world_.show_memory(state, moment, guard, true);
  }

  /// Enters a loop at an arbitrary iteration. For memory and the frame, the earlier iterations act like a call.
  void enter_loop(size_t head, State& state) {
    const size_t number = number_of_loop(head);
    world_.behaviour().only_returns = false;
    world_.open_slots(state);
    show_at_head(world_.without_saves(state), number, Moment::Kind::EnteringLoop);
    world_.behaviour().heads[number].entering = state.values;
    const auto rename = [&](Reg reg, const std::string& name) {
      state.values[reg] = term::variable(fmt::format("@{} in loop {}", name, number + 1), state.values[reg].width());
    };
    for (const Reg reg :
         isa::members(contract_.changed_in(loops_[number], function_, program_.cfg).reset(abi_.stack_pointer)))
      rename(reg, (setting_.is_interrupted ? "new " : "old ") + isa_.registers[reg].name);
    for (const Carried& carried : carried_by(number)) rename(carried.reg, carried.value);
    world_.yield_to_callee(state, true);
    if (!at_heads_.emplace(head, state).second) throw Unsupported("it enters a loop with different amounts of stack");
  }

  void repeat_loop(size_t head, State state) {
    const size_t number = number_of_loop(head);
    const State& start = at_heads_.at(head);
    if (state.depth != start.depth) throw Unsupported("a loop moves the stack pointer");
    for (const auto& [offset, byte] : start.frame) {
      if (!world_.holds_saved_register(offset, byte)) continue;
      if (state.frame.at(offset) != byte) throw Unsupported("a loop overwrites a saved register's slot");
      state.frame.erase(offset);
    }
    show_at_head(state, number, Moment::Kind::RepeatingLoop);
    std::vector<Term>& repeating = world_.behaviour().heads[number].repeating;
    if (repeating.empty()) repeating = state.values;
    for (size_t reg = 0; reg < isa_.registers.size(); ++reg)
      repeating[reg] = term::ite(state.guard, state.values[reg], repeating[reg]);
  }

  void show_event(const MicroOp& op, const State& state, const Moment& moment, const Term& guard) {
    const ObservableEvent& event = program_.events[op.event];
    world_.observe({.moment = moment, .kind = Observable::Kind::Identity}, guard,
                   term::resize(event.identity, isa_.word), guard);
    for (const Place place : event.operands) {
      world_.observe(
          {.moment = moment, .kind = Observable::Kind::Operand, .index = place - program_.place(Temporary{})}, guard,
          state.values[place], guard);
    }
    const RegSet shown = program_.shown(op);
    for (const Reg reg : isa::members(program_.writable)) {
      const Observable what{.moment = moment, .index = reg};
      // Every run ends at some exit, so the first needs no guard, and what all exits agree on stays plain.
      if (moment.kind == Moment::Kind::Exit)
        world_.behaviour().observations.emplace(what,
                                                Observation{.value = state.values[reg], .when = term::truth(false)});
      world_.observe(what, guard, state.values[reg], shown[reg] ? guard : term::truth(false));
    }
  }

  /// Records what a call or a barrier observes, and gives new values to what it may change.
  void visit_outside(const MicroOp& op, State& state) {
    const ObservableEvent& event = program_.events[op.event];
    const analysis::Callee& callee = event.callee;
    const ir::Instruction& insn = function_.insns[op.insn];
    Behaviour& behaviour = world_.behaviour();
    behaviour.only_returns = false;
    behaviour.escapes = behaviour.escapes || (insn.is_opaque() && !insn.is_fence());
    World::each_count(state, state.calls, [&](Bits number, const Term& guard) {
      const Moment moment{.kind = Moment::Kind::Call, .number = number};
      show_event(op, state, moment, guard);
      world_.show_memory(state, moment, guard, event.sees_whole_frame);
    });
    for (const Reg reg : isa::members(RegSet(callee.reads).reset(abi_.stack_pointer))) world_.leak(state.values[reg]);
    const RegSet survivors = event.survivors();
    for (const Reg reg : isa::members(callee.clobbers | isa_.hazards)) {
      Term& value = state.values[reg];
      const std::string& name = isa_.registers[reg].name;
      const Term changed =
          term::apply(name + (callee.diverges[reg] ? " after new call" : " after call"), state.calls, value.width());
      value =
          survivors[reg] ? term::ite(term::apply(name + " survives call", state.calls, 1), value, changed) : changed;
    }
    world_.yield_to_callee(state, event.sees_whole_frame);
  }

  void leave(const MicroOp& op, State& state) {
    program_.check_exit(op, state.depth);
    Behaviour& behaviour = world_.behaviour();
    if (op.exit_kind == analysis::ExitKind::Return)
      behaviour.returns = behaviour.returns | state.guard;
    else
      behaviour.only_returns = false;
    if (op.exit_kind != analysis::ExitKind::Other) world_.give_up_home_area(state);
    if (program_.events[op.event].exit == Exit::Trap) state.frame.clear();
    show_event(op, state, {}, state.guard);
    world_.observe({.kind = Observable::Kind::Calls}, state.guard, state.calls, state.guard);
    world_.show_memory(state, {}, state.guard, true);
  }

  /// By the rank of an op, and by the stack in use.
  using States = std::map<uint32_t, std::map<int64_t, State>>;

  const ir::Function& function_;
  const analysis::Contract& contract_;
  const isa::Isa& isa_;
  const isa::Abi& abi_;
  SemanticsCache semantics_;
  Program program_;
  const Setting& setting_;
  std::vector<analysis::Loop> loops_;
  std::map<size_t, State> at_heads_;
  World world_;
  States waiting_;
  States next_iteration_;
  size_t iteration_ = 0;
};

}  // namespace

Behaviour behaviour_of(const ir::Function& function, const analysis::Contract& contract, const Setting& setting) {
  if (function.insns.size() * (setting.iterations.value_or(0) + 1) > kMaxInsns)
    throw Unsupported(fmt::format("it is longer than the limit of {} instructions", kMaxInsns));
  return Executor({.function = function, .contract = contract}, setting).run();
}

}  // namespace whittle::verify

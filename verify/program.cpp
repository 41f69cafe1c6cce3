#include "verify/program.hpp"

#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::verify {
namespace {

using analysis::Transfer;
using isa::RegSet;

constexpr Position kNowhere = ~Position{0};

class Builder {
 public:
  Builder(Program& program, const Subject& subject, SemanticsCache& semantics)
      : program_(program),
        function_(subject.function),
        contract_(subject.contract),
        isa_(*function_.isa),
        abi_(contract_.target->abi),
        cfg_(program.cfg),
        semantics_(semantics),
        starts_(function_.insns.size(), kNowhere) {}

  void run() {
    if (cfg_.order().empty()) throw Unsupported("it has no instructions");
    program_.ops.reserve(2 * function_.insns.size());
    for (const size_t index : cfg_.order()) {
      starts_[index] = static_cast<Position>(program_.ops.size());
      add_node(index);
    }
    for (const auto& [end, insn] : jumps_) {
      if (starts_[insn] == kNowhere) throw Unsupported("it may pass a jump that was taken to be certain");
      program_.ops[end.op].next[end.way] = starts_[insn];
    }
  }

 private:
  /// An outgoing edge of an op that has no target yet.
  struct End {
    Position op;
    size_t way;
  };

  /// Appends an op at the dangling edge. Its last outgoing edge becomes the dangling one.
  MicroOp& add(MicroOp::Kind kind, size_t ways = 1) {
    const auto position = static_cast<Position>(program_.ops.size());
    if (end_) program_.ops[end_->op].next[end_->way] = position;
    end_ = ways == 0 ? std::nullopt : std::optional(End{.op = position, .way = ways - 1});
    MicroOp& op = program_.ops.emplace_back();
    op.kind = kind;
    op.insn = insn_;
    op.depth = depth_;
    op.next.resize(ways);
    return op;
  }

  void assign(const Assignments& assignments) { add(MicroOp::Kind::Assign).assignments = &assignments; }

  /// Adds a branch on `test`. Building continues on the true edge, and the false edge is returned.
  End branch(Temporary test) {
    add(MicroOp::Kind::Branch, 2).test = program_.place(test);
    return {.op = static_cast<Position>(program_.ops.size() - 1), .way = 0};
  }

  Position add_event(MicroOp::Kind kind, ObservableEvent event, size_t ways) {
    add(kind, ways).event = program_.events.size();
    program_.events.push_back(std::move(event));
    return static_cast<Position>(program_.ops.size() - 1);
  }

  void move_stack(std::optional<int64_t> depth) {
    const std::optional<int64_t> former = std::exchange(depth_, depth);
    add(MicroOp::Kind::Stack).former_depth = former;
  }

  void leave(Exit exit, ObservableEvent event) {
    event.exit = exit;
    event.identity = term::constant((2 * static_cast<Bits>(exit)) + (event.names_function ? 1 : 0), isa_.word);
    if (isa_.window != nullptr) event.operands.push_back(program_.place(Temporary::Rotation));
    const Position at = add_event(MicroOp::Kind::Exit, std::move(event), 0);
    if (exit == Exit::Jump) program_.ops[at].exit_kind = program_.stack.exit_kind(node_);
  }

  void go_to(std::optional<size_t> insn, size_t from) {
    if (!end_) return;
    if (insn && *insn < function_.insns.size()) {
      jumps_.emplace_back(*end_, *insn);
      end_.reset();
      return;
    }
    // A compiler ends a function with a call or a break that does not come back.
    if (insn && cfg_[from].transfer != Transfer::Call && function_.insns[from].effect->event != isa::Event::System)
      throw Unsupported("control runs off its end");
    if (insn) {
      leave(Exit::OffTheEnd, {});
    } else {
      add_event(MicroOp::Kind::Choice, {.identity = term::variable("@no return", 1)}, 0);
    }
  }

  /// Lowers the predicate of an instruction with side effects to a branch around it. Returns the edge that skips it.
  std::optional<End> test_predicate(const ir::Instruction& insn) {
    const isa::Effect& effect = *insn.effect;
    if (!effect.predicate || effect.has_slot ||
        !(effect.transfers() || effect.touches_memory() || effect.written[abi_.stack_pointer]))
      return std::nullopt;
    assign(semantics_.compile(insn.instruction, function_).test);
    return branch(Temporary::Test);
  }

  /// A system call or a barrier sees every register, and is told from others by its form, code and arguments.
  void hand_over(const ir::Instruction& insn, const Compiled* compiled) {
    ObservableEvent event{.identity = term::variable("@system", 1), .sees_whole_frame = true};
    event.callee = {.reads = isa_.writable(), .clobbers = insn.effect->written, .passes = {}};
    if (insn.effect->event == isa::Event::System) {
      assign(compiled->event);
      event.operands = {program_.place(Temporary::Code)};
      event.callee.clobbers |= analysis::clobbered_by_system(*contract_.target);
    } else {
      event.identity = term::variable("@" + barrier_identity(insn.unconditional()), 1);
    }
    add_event(MicroOp::Kind::Call, std::move(event), 1);
    if (insn.effect->written[abi_.stack_pointer]) move_stack(std::nullopt);
  }

  /// Both functions must run a deliberate instruction on the same operands. If it follows another, it must in both.
  void mark_deliberate(size_t index) {
    const ir::Instruction& insn = function_.insns[index];
    const bool follows_another = index > 0 && function_.insns[index - 1].is_deliberate;
    ObservableEvent event{
        .identity = term::variable(fmt::format("@deliberate {} {}", isa::print(insn.instruction), follows_another), 1)};
    for (const isa::Reg reg : isa::members(insn.effect->reads)) event.operands.push_back(reg);
    add_event(MicroOp::Kind::Choice, std::move(event), 1);
  }

  void add_accesses(const Compiled& compiled, const analysis::StackAnalysis::Note& note) {
    const bool is_matched = compiled.accesses.size() == note.accesses.size();
    if (!is_matched && std::ranges::any_of(note.accesses, [](const auto& access) { return access.offset.has_value(); }))
      throw Unsupported("an access to its frame is beyond the analysis");
    for (size_t i = 0; i < compiled.accesses.size(); ++i) {
      MicroOp& op = add(MicroOp::Kind::Access);
      op.access = &compiled.accesses[i];
      if (!is_matched) continue;
      op.offset = note.accesses[i].offset;
      op.is_misaligned = note.accesses[i].is_misaligned;
      op.is_idle = note.accesses[i].is_idle;
    }
  }

  void raise(const Compiled& compiled) {
    assign(compiled.event);
    const std::optional<End> quiet =
        compiled.effect.raises.is_ones() ? std::nullopt : std::optional(branch(Temporary::Test));
    leave(compiled.effect.event == isa::Event::Trap ? Exit::Trap : Exit::Leave,
          {.operands = {program_.place(Temporary::Code)}});
    end_ = quiet;
  }

  /// Null for an instruction that nothing is known of.
  const Compiled* add_insn(size_t index, bool is_predicate_tested) {
    const ir::Instruction& insn = function_.insns[index];
    program_.written |= insn.effect->written;
    if (insn.is_opaque()) {
      hand_over(insn, nullptr);
      return nullptr;
    }
    const Compiled& compiled = is_predicate_tested ? semantics_.compile(insn.unconditional(), function_)
                                                   : semantics_.compile(insn.instruction, function_);
    const isa::Effect& effect = compiled.effect;
    if (effect.sees_whole_frame()) {
      if (!effect.raises.is_ones() || effect.target)
        throw Unsupported(fmt::format("'{}' is beyond the analysis", isa::print(insn.instruction)));
      hand_over(insn, &compiled);
      return &compiled;
    }
    const analysis::StackAnalysis::Note& note = program_.stack.note(node_, index);
    add_accesses(compiled, note);
    if (effect.event != isa::Event::None) raise(compiled);
    if (!end_ && effect.event != isa::Event::None) return &compiled;
    assign(compiled.results);
    program_.ops.back().compiled = &compiled;
    if (effect.written[abi_.stack_pointer] || effect.rotation) move_stack(note.depth_after);
    return &compiled;
  }

  void add_slot(size_t index) {
    insn_ = index;
    if (const Term& predicate = function_.insns[index].effect->predicate;
        predicate && (function_.insns[index].effect->transfers() || function_.insns[index].effect->touches_memory()))
      throw Unsupported("a predicated access stands in a delay slot");
    if (function_.insns[index].is_deliberate) mark_deliberate(index);
    add_insn(index, false);
  }

  void add_node(size_t index) {
    const analysis::Node& node = cfg_[index];
    node_ = insn_ = index;
    depth_ = program_.stack.note(index, index).depth;
    if (function_.insns[index].is_deliberate) mark_deliberate(index);
    const std::optional<End> skipped = test_predicate(function_.insns[index]);
    const Compiled* compiled = add_insn(index, skipped.has_value());
    if (end_ && compiled != nullptr && (compiled->effect.target || node.size == 2)) add_jump(index, compiled->effect);
    go_to(node.transfer == Transfer::None ? node.next : index + node.size, index);
    end_ = skipped;
    go_to(index + 1, index);
  }

  /// Adds the ops of a jump, and leaves the fall-through edge dangling.
  void add_jump(size_t index, const isa::Effect& effect) {
    const analysis::Node& node = cfg_[index];
    const bool is_annulled = !effect.skips_slot.is_zero();
    if (is_annulled && effect.skips_slot != ~effect.jumps)
      throw Unsupported("it skips a delay slot on some condition other than not branching");
    if (node.size == 2 && !is_annulled) add_slot(index + 1);
    if (!end_ || effect.jumps.is_zero()) return;
    insn_ = index;
    const std::optional<End> passed = effect.jumps.is_ones() ? std::nullopt : std::optional(branch(Temporary::Jumps));
    const std::optional<int64_t> passing_depth = depth_;
    if (node.size == 2 && is_annulled) add_slot(index + 1);
    insn_ = index;
    if (end_) add_transfer(index);
    end_ = passed;
    depth_ = passing_depth;
  }

  /// The event of a call or an exit. For a named function, the linker chooses the instruction set state.
  ObservableEvent event_at(const analysis::Node& node) const {
    ObservableEvent event{.operands = {program_.place(Temporary::Target)},
                          .names_function = node.names_function(),
                          .is_indirect = node.callee.empty()};
    if (!node.names_function() && !isa_.spec.states.empty()) event.operands.push_back(program_.place(Temporary::State));
    return event;
  }

  void add_transfer(size_t index) {
    const analysis::Node& node = cfg_[index];
    if (node.transfer == Transfer::Branch) {
      go_to(node.target, index);
      return;
    }
    ObservableEvent event = event_at(node);
    if (node.transfer == Transfer::Table) {
      add_table(index, std::move(event));
      return;
    }
    event.callee = contract_.callee(node);
    if (node.transfer != Transfer::Call) {
      leave(Exit::Jump, std::move(event));
      return;
    }
    event.identity = term::constant((2 * static_cast<Bits>(node.window)) + (node.names_function() ? 1 : 0), isa_.word);
    const bool moves_stack = event.callee.clobbers[abi_.stack_pointer];
    add_event(MicroOp::Kind::Call, std::move(event), 1);
    if (moves_stack) move_stack(std::nullopt);
    if (node.landing) {
      const Position choice = add_event(MicroOp::Kind::Choice, {.identity = term::variable("@landing", 1)}, 2);
      jumps_.emplace_back(End{.op = choice, .way = 0}, *node.landing);
    }
    go_to(node.next, index);
  }

  void add_table(size_t index, ObservableEvent event) {
    const analysis::Node& node = cfg_[index];
    std::string identity = "@table " + node.table;
    for (const auto& [label, insn] : node.cases) identity += ' ' + label;
    event.identity = term::variable(identity, 1);
    const Position choice = add_event(MicroOp::Kind::Choice, event, node.cases.size() + (node.may_leave ? 1 : 0));
    if (node.may_leave) leave(Exit::Jump, std::move(event));
    for (size_t way = 0; way < node.cases.size(); ++way) {
      end_ = End{.op = choice, .way = way};
      // A compiler may put the label of a case that cannot happen at the very end.
      const bool is_past_end = node.cases[way].insn == function_.insns.size();
      go_to(is_past_end ? std::nullopt : std::optional(node.cases[way].insn), index);
    }
  }

  Program& program_;
  const ir::Function& function_;
  const analysis::Contract& contract_;
  const isa::Isa& isa_;
  const isa::Abi& abi_;
  const analysis::Cfg& cfg_;
  SemanticsCache& semantics_;
  std::vector<Position> starts_;  ///< The first op of each node.
  std::vector<std::pair<End, size_t>> jumps_;
  std::optional<End> end_;
  size_t node_ = 0;
  size_t insn_ = 0;
  std::optional<int64_t> depth_;  ///< The stack in use at the dangling edge.
};

/// Ranks the ops in reverse post-order. Of an op's successors, the one in the fewest loops comes last.
void rank(Program& program, const std::vector<uint32_t>& nesting) {
  std::vector<bool> is_seen(program.ops.size());
  std::vector<Position> stack{0};
  is_seen[0] = true;
  program.order.clear();
  while (!stack.empty()) {
    std::optional<Position> best;
    for (const Position next : program.ops[stack.back()].next) {
      if (!is_seen[next] && (!best || nesting[next] < nesting[*best])) best = next;
    }
    if (best) {
      is_seen[*best] = true;
      stack.push_back(*best);
    } else {
      program.order.push_back(stack.back());
      stack.pop_back();
    }
  }
  std::ranges::reverse(program.order);
  for (uint32_t i = 0; i < program.order.size(); ++i) program.ops[program.order[i]].rank = i;
}

/// How many loops each op is in. It is only a guide to the order of the work.
std::vector<uint32_t> nesting_of(const Program& program) {
  std::vector<absl::InlinedVector<Position, 2>> predecessors(program.ops.size());
  for (const Position from : program.order) {
    for (const Position to : program.ops[from].next) predecessors[to].push_back(from);
  }
  std::vector<uint32_t> nesting(program.ops.size());
  std::vector<Position> counted_for(program.ops.size(), kNowhere);
  std::vector<Position> pending;
  for (const Position head : program.order) {
    std::ranges::copy_if(predecessors[head], std::back_inserter(pending),
                         [&](Position from) { return program.goes_back(from, head); });
    while (!pending.empty()) {
      const Position at = pending.back();
      pending.pop_back();
      if (program.ops[at].rank < program.ops[head].rank || std::exchange(counted_for[at], head) == head) continue;
      ++nesting[at];
      if (at != head) pending.insert(pending.end(), predecessors[at].begin(), predecessors[at].end());
    }
  }
  return nesting;
}

void mark_joins(Program& program) {
  std::vector<bool> is_entered(program.ops.size());
  is_entered[0] = true;
  for (const Position from : program.order) {
    MicroOp& op = program.ops[from];
    for (Position to : op.next) {
      program.ops[to].is_join = is_entered[to];
      is_entered[to] = true;
      if (program.goes_back(from, to)) program.has_loop = program.ops[to].is_head = true;
      if (op.kind != MicroOp::Kind::Branch) continue;
      // An annulled slot, or what a predicate guards, may stand between a branch and its target.
      Position last = from;
      while (!program.goes_back(last, to) && program.ops[to].insn - op.insn <= 1 && program.ops[to].next.size() == 1)
        to = program.ops[last = to].next[0];
      op.closes_loop = op.closes_loop || program.goes_back(last, to);
    }
  }
}

}  // namespace

Program::Program(const Subject& subject, SemanticsCache& semantics)
    : isa(subject.function.isa),
      contract(&subject.contract),
      cfg(subject.function, *contract->target),
      stack(subject.function, cfg, *contract),
      literals(subject.function.literals),
      writable(isa->writable()) {
  Bits address = 0;
  for (const ir::Instruction& insn : subject.function.insns)
    addresses.push_back(std::exchange(address, address + insn.bytes()));
  Builder(*this, subject, semantics).run();
  first_cell = place(Temporary::Loaded);
  for (const MicroOp& op : ops)
    first_cell = op.access == nullptr ? first_cell : std::max(first_cell, op.access->loaded + 1);
  rank(*this, std::vector<uint32_t>(ops.size()));
  rank(*this, nesting_of(*this));
  mark_joins(*this);
  has_call = std::ranges::any_of(ops, [](const MicroOp& op) { return op.kind == MicroOp::Kind::Call; });
}

isa::RegSet Program::shown(const MicroOp& op) const {
  const ObservableEvent& event = events[op.event];
  if (op.kind != MicroOp::Kind::Exit) return event.callee.reads & writable;
  if (event.exit == Exit::Trap) return contract->reserved & writable;
  switch (op.exit_kind) {
    case analysis::ExitKind::Return: return contract->at_return & writable;
    case analysis::ExitKind::TailCall: return contract->at_tail_call(cfg[op.insn]) & writable;
    case analysis::ExitKind::Other: break;
  }
  return writable;
}

void Program::check_exit(const MicroOp& exit, int64_t depth) const {
  // Some callees, such as a profiler's hook, pop the stack, which would make our offsets wrong.
  if (events[exit.event].is_indirect && depth > 0 && has_call)
    throw Unsupported("it leaves with stack still in use, so a callee may have moved the stack pointer");
}

}  // namespace whittle::verify

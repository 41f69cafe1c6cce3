#include "verify/lockstep/analysis.hpp"

#include <ranges>

namespace whittle::verify::lockstep {
namespace {

constexpr Bits kEveryBit = ~Bits{0};
/// The table of demands has an entry for each op and each place.
constexpr size_t kMostDemands = size_t{1} << 25;

void demand(const Expression& expression, Bits mask, std::span<Bits> live) {
  if (mask == 0 || expression.inputs.empty()) return;
  const auto masks = expression.formula->demands(mask);
  for (size_t i = 0; i < masks.size(); ++i) {
    if (expression.inputs[i] < Expression::kUndefined) live[expression.inputs[i]] |= masks[i];
  }
}

void through_assignments(const Op& op, std::span<Bits> live) {
  const auto& writes = op.assignments->writes;
  absl::InlinedVector<Bits, 8> masks;
  for (const auto& [place, expression] : writes) masks.push_back(std::exchange(live[place], 0));
  for (size_t i = 0; i < writes.size(); ++i) demand(writes[i].second, masks[i], live);
  if (op.assignments->fault) demand(*op.assignments->fault, kEveryBit, live);
  if (op.compiled != nullptr && op.compiled->relocated) demand(*op.compiled->relocated, kEveryBit, live);
}

}  // namespace

Analysis::Analysis(const Subject& original, SemanticsCache& semantics, const Question& question)
    : program(original, semantics),
      frame(program, std::make_shared<analysis::FramePrivacy>(original.function, program.cfg, original.contract,
                                                              program.stack)) {
  memory = question.memory;
  may_reorder_loads = question.memory == MemoryRule::Plain && !frame.is_shared();
  find_demands();
}

Analysis::Analysis(const Subject& replacement, SemanticsCache& semantics, const Analysis& original)
    : program(replacement, semantics), frame(program, original.frame.privacy(), &original.frame) {
  find_demands();
}

isa::RegSet Analysis::shown(Position at) const {
  const Op& op = program.ops[at];
  const ObservableEvent& event = program.events[op.event];
  const analysis::Contract& contract = *program.contract;
  if (op.kind != Op::Kind::Exit) return event.callee.reads & program.writable;
  if (event.exit == Exit::Trap) return contract.reserved & program.writable;
  switch (op.exit_kind) {
    case analysis::ExitKind::Return: return contract.at_return & program.writable;
    case analysis::ExitKind::TailCall: return contract.at_tail_call(program.cfg[op.insn]) & program.writable;
    case analysis::ExitKind::Other: break;
  }
  return program.writable;
}

void Analysis::find_demands() {
  if (program.ops.size() * places() > kMostDemands) throw Unsupported("it has too many instructions and stack slots");
  demands_.assign(program.ops.size() * places(), 0);
  std::vector<Bits> live(places());
  // An op is looked at again only if one of its successors has changed since.
  std::vector<uint32_t> changed(program.ops.size());
  std::vector<uint32_t> visited(program.ops.size());
  uint32_t clock = 0;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Position at : std::views::reverse(program.order)) {
      const Op& op = program.ops[at];
      const auto is_newer = [&](Position next) { return changed[next] >= visited[at]; };
      if (visited[at] != 0 && std::ranges::none_of(op.next, is_newer)) continue;
      visited[at] = ++clock;
      std::ranges::fill(live, 0);
      for (const Position next : op.next) std::ranges::transform(live, demanded(next), live.begin(), std::bit_or());
      through(at, live);
      if (std::ranges::equal(live, demanded(at))) continue;
      std::ranges::copy(live, &demands_[at * places()]);
      changed[at] = clock;
      has_changed = true;
    }
  }
}

void Analysis::through(Position at, std::span<Bits> live) const {
  const Op& op = program.ops[at];
  switch (op.kind) {
    case Op::Kind::Assign: through_assignments(op, live); break;
    case Op::Kind::Access: through_access(at, live); break;
    case Op::Kind::Branch: live[op.test] = 1; break;
    case Op::Kind::Stack:
      for (size_t i = 0; i < frame.cells().size(); ++i) {
        if (exposes(at, frame.cells()[i])) live[place_of_cell(i)] = 0;
      }
      break;
    default: through_event(at, live);
  }
  live[program.contract->target->abi.stack_pointer] = kEveryBit;
}

void Analysis::through_access(Position at, std::span<Bits> live) const {
  const Compiled::Access& access = *program.ops[at].access;
  const Bits loaded = std::exchange(live[access.loaded], 0);
  if (program.ops[at].is_idle) return;
  demand(access.guard, kEveryBit, live);
  const auto [first, last] = frame.span_of(at);
  Bits stored = first == last ? kEveryBit : 0;
  if (first == last) demand(access.requested, kEveryBit, live);
  for (size_t i = first; i < last; ++i) {
    const Frame::Cell& cell = frame.cells()[i];
    const unsigned shift = shift_of(cell, frame.cells()[first].offset, access.bytes);
    const Bits all = term::ones(8 * cell.bytes);
    Bits& own = live[place_of_cell(i)];
    if (access.is_store) stored |= (own & all) << shift;
    if (access.is_store && access.guard.generic().is_ones()) own = 0;
    if (!access.is_store) own |= (loaded >> shift) & all;
  }
  if (access.stored) demand(*access.stored, stored, live);
}

void Analysis::through_event(Position at, std::span<Bits> live) const {
  const Op& op = program.ops[at];
  const ObservableEvent& event = program.events[op.event];
  for (const Place operand : event.operands) live[operand] = kEveryBit;
  if (op.kind == Op::Kind::Choice) return;
  const isa::RegSet seen = shown(at);
  const isa::RegSet lost =
      op.kind == Op::Kind::Call ? (event.callee.clobbers | program.isa->hazards) & ~event.survivors() : isa::RegSet();
  for (size_t reg = 0; reg < program.isa->registers.size(); ++reg) {
    if (seen[reg] || lost[reg]) live[reg] = seen[reg] ? kEveryBit : 0;
  }
  for (size_t i = 0; i < frame.cells().size(); ++i) {
    const Frame::Cell& cell = frame.cells()[i];
    if (op.kind == Op::Kind::Call && frame.yields(cell, op, event)) live[place_of_cell(i)] = 0;
    if (Frame::shows(cell, op, event)) live[place_of_cell(i)] = kEveryBit;
  }
}

}  // namespace whittle::verify::lockstep

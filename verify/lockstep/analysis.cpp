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

void through_assignments(const MicroOp& op, std::span<Bits> live) {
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

void Analysis::find_demands() {
  if (program.ops.size() * places() > kMostDemands) throw Unsupported("it has too many instructions and stack slots");
  demands_.assign(program.ops.size() * places(), 0);
  std::vector<Bits> live(places());
  const FlowGraph<Position> flow(program.ops.size(), [&](Position at) -> const auto& { return program.ops[at].next; });
  flow.solve_backward([&](Position at) {
    std::ranges::fill(live, 0);
    for (const Position next : program.ops[at].next)
      std::ranges::transform(live, demanded(next), live.begin(), std::bit_or());
    through(at, live);
    if (std::ranges::equal(live, demanded(at))) return false;
    std::ranges::copy(live, &demands_[at * places()]);
    return true;
  });
}

void Analysis::through(Position at, std::span<Bits> live) const {
  const MicroOp& op = program.ops[at];
  switch (op.kind) {
    case MicroOp::Kind::Assign: through_assignments(op, live); break;
    case MicroOp::Kind::Access: through_access(at, live); break;
    case MicroOp::Kind::Branch: live[op.test] = 1; break;
    case MicroOp::Kind::Stack:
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
  const MicroOp& op = program.ops[at];
  const ObservableEvent& event = program.events[op.event];
  for (const Place operand : event.operands) live[operand] = kEveryBit;
  if (op.kind == MicroOp::Kind::Choice) return;
  const isa::RegSet seen = program.shown(op);
  const isa::RegSet lost = op.kind == MicroOp::Kind::Call
                               ? (event.callee.clobbers | program.isa->hazards) & ~event.survivors()
                               : isa::RegSet();
  for (size_t reg = 0; reg < program.isa->registers.size(); ++reg) {
    if (seen[reg] || lost[reg]) live[reg] = seen[reg] ? kEveryBit : 0;
  }
  for (size_t i = 0; i < frame.cells().size(); ++i) {
    const Frame::Cell& cell = frame.cells()[i];
    if (op.kind == MicroOp::Kind::Call && frame.yields(cell, op, event)) live[place_of_cell(i)] = 0;
    if (Frame::shows(cell, op, event)) live[place_of_cell(i)] = kEveryBit;
  }
}

}  // namespace whittle::verify::lockstep

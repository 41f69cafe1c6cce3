#include "verify/lockstep/stepper.hpp"

#include <fmt/format.h>

namespace whittle::verify::lockstep {
namespace {

constexpr int kLookahead = 3;

}  // namespace

void Stepper::advance(Pair& pair) {
  for (const size_t side : {0, 1}) {
    if (!pair.sides[side].is_spinning) runners_[side].advance(pair.sides[side], pair.facts);
  }
}

bool Stepper::fail(const Pair& pair, std::string what) {
  failure_ = {std::move(what), runners_[0].op(pair.sides[0]).insn};
  return false;
}

bool Stepper::is_at_branch(const Pair& pair, size_t side) const {
  return !pair.sides[side].is_spinning && runners_[side].op(pair.sides[side]).kind == MicroOp::Kind::Branch;
}

bool Stepper::are_in_sync(const Pair& pair) {
  for (const LoneLoad& load : pair.loads) {
    const Compiled::Access* access = runners_[1 - load.side].op(pair.sides[1 - load.side]).access;
    if (access != nullptr && !access->is_store) return false;
  }
  if (!is_at_branch(pair, 0) || !is_at_branch(pair, 1)) return !is_at_branch(pair, 0) && !is_at_branch(pair, 1);
  return relate_branches(pair).has_value();
}

std::optional<bool> Stepper::relate_branches(const Pair& pair) {
  const std::array tests{test_of(pair.sides[0], 0), test_of(pair.sides[1], 1)};
  Premises premises(pair.facts);
  const std::optional<bool> are_opposite = relate(premises, tests[0], tests[1]);
  // Any two conditions with known outcomes look related, so a branch that is plainly decided is no good match.
  for (size_t side = 0; are_opposite && tests[0] != tests[1] && side < 2; ++side) {
    if (settled(pair.facts, tests[1 - side]) && !settled(pair.facts, tests[side]) &&
        leads_to(side, pair.sides[side], pair.facts, tests[1 - side], kLookahead))
      return std::nullopt;
  }
  return are_opposite;
}

bool Stepper::step(Pair pair, uint64_t group, std::vector<Pair>& next) {
  if (is_at_branch(pair, 0) || is_at_branch(pair, 1)) {
    branch(std::move(pair), next);
    return true;
  }
  if (runners_[0].analysis().may_reorder_loads && load_alone(pair, group)) {
    next.push_back(std::move(pair));
    return true;
  }
  auto& [a, b] = pair.sides;
  Premises premises(pair.facts);
  const MicroOp& op = runners_[0].op(a);
  const MicroOp& theirs = runners_[1].op(b);
  if (a.is_spinning && b.is_spinning && b.faults.empty() && pair.loads.empty()) return true;
  bool agrees = (!a.is_spinning && !b.is_spinning && op.kind == theirs.kind && op.next.size() == theirs.next.size()) ||
                fail(pair, "they do different things next");
  agrees = agrees && keeps_stack(pair, premises);
  if (agrees && op.kind == MicroOp::Kind::Access) agrees = match_access(pair, premises, group);
  if (agrees && op.kind != MicroOp::Kind::Access && op.kind != MicroOp::Kind::Stack)
    agrees = match_event(pair, premises);
  if (!agrees) return queries_.is_contradictory(premises);

  pair.lone_branches = pair.sides[0].back_edges = pair.sides[1].back_edges = 0;
  for (size_t side = 0; side < 2 && op.kind == MicroOp::Kind::Call; ++side)
    runners_[side].return_from_call(pair.sides[side], group);
  const auto go = [&](Pair way_on, size_t way) {
    for (const size_t side : {0, 1}) runners_[side].pass(way_on.sides[side], way);
    next.push_back(std::move(way_on));
  };
  for (size_t way = 1; way < op.next.size(); ++way) go(pair, way);
  if (!op.next.empty()) go(std::move(pair), 0);
  return true;
}

std::optional<bool> Stepper::relate(Premises& premises, const Term& a, const Term& b) {
  if (a == b) return false;
  const Term opposite = ~b;
  if (a == opposite) return true;
  if (queries_.equal(premises, a, b, 1, effort_)) return false;
  return queries_.equal(premises, a, opposite, 1, effort_) ? std::optional(true) : std::nullopt;
}

/// Whether function `index`, by taking a few branches alone, reaches a branch on the other's condition `test`.
bool Stepper::leads_to(size_t index, const Side& side, const Facts& facts, const Term& test, int depth) {
  for (const size_t way : {0, 1}) {
    if (settled(facts, test_of(side, index)) == (way == 0)) continue;
    Side ahead = side;
    ahead.latch.reset();
    Facts more = facts;
    add_fact(more, way == 1 ? test_of(side, index) : ~test_of(side, index));
    runners_[index].pass(ahead, way);
    runners_[index].advance(ahead, more);
    if (ahead.is_spinning || (ahead.latch && !ahead.must_stop) ||
        runners_[index].op(ahead).kind != MicroOp::Kind::Branch)
      continue;
    Premises premises(more);
    // Any two conditions with known outcomes look related, so a decided `test` matches only another decided one.
    const bool is_comparable = !settled(facts, test) || settled(more, test_of(ahead, index));
    if ((is_comparable && relate(premises, test, test_of(ahead, index))) ||
        (depth > 1 && leads_to(index, ahead, more, test, depth - 1)))
      return true;
  }
  return false;
}

void Stepper::branch(Pair pair, std::vector<Pair>& next) {
  size_t alone = is_at_branch(pair, 0) ? 0 : 1;
  if (is_at_branch(pair, 0) && is_at_branch(pair, 1)) {
    const Term a = test_of(pair.sides[0], 0);
    const Term b = test_of(pair.sides[1], 1);
    if (const std::optional<bool> are_opposite = relate_branches(pair)) {
      branch_together(std::move(pair), *are_opposite, next);
      return;
    }
    alone = settled(pair.facts, b) && !settled(pair.facts, a) ? 1 : 0;
    const auto catches_up = [&](size_t side) {
      return leads_to(side, pair.sides[side], pair.facts, side == 0 ? b : a, kLookahead);
    };
    if (!catches_up(alone) && catches_up(1 - alone)) alone = 1 - alone;
  }
  branch_alone(std::move(pair), alone, next);
}

void Stepper::branch_together(Pair pair, bool are_opposite, std::vector<Pair>& next) {
  const Term a = test_of(pair.sides[0], 0);
  const Term b = are_opposite ? ~test_of(pair.sides[1], 1) : test_of(pair.sides[1], 1);
  std::optional<bool> known = settled(pair.facts, a);
  if (!known && a != b) known = settled(pair.facts, b);
  pair.lone_branches = pair.sides[0].back_edges = pair.sides[1].back_edges = 0;
  const auto go = [&](Pair way_on, bool holds) {
    add_fact(way_on.facts, holds ? a : ~a);
    if (a != b) add_fact(way_on.facts, holds ? b : ~b);
    runners_[0].pass(way_on.sides[0], holds ? 1 : 0);
    runners_[1].pass(way_on.sides[1], holds != are_opposite ? 1 : 0);
    next.push_back(std::move(way_on));
  };
  if (!known) go(pair, false);
  go(std::move(pair), known.value_or(true));
}

void Stepper::branch_alone(Pair pair, size_t index, std::vector<Pair>& next) {
  const Term test = test_of(pair.sides[index], index);
  std::optional<bool> known = settled(pair.facts, test);
  Premises premises(pair.facts);
  // Missing an infeasible edge here is safe: it is checked again if the functions disagree on it.
  for (const bool holds : {false, true}) {
    if (!known && queries_.equal(premises, test, term::truth(holds), 1, QueryCache::Effort::Guess)) known = holds;
  }
  const auto go = [&](Pair way_on, bool holds) {
    add_fact(way_on.facts, holds ? test : ~test);

    way_on.lone_branches += known ? 0 : 1;
    runners_[index].pass(way_on.sides[index], holds ? 1 : 0);
    next.push_back(std::move(way_on));
  };
  if (!known) go(pair, false);
  go(std::move(pair), known.value_or(true));
}

/// Lets one function load alone, if the other has already made the same load or is not about to. Returns whether it
/// did.
bool Stepper::load_alone(Pair& pair, uint64_t group) {
  Premises premises(pair.facts);
  std::array<std::optional<LoneLoad>, 2> loads;
  for (const size_t index : {0, 1}) {
    Side& side = pair.sides[index];
    const Compiled::Access* access = side.is_spinning ? nullptr : runners_[index].op(side).access;
    if (access == nullptr || access->is_store || !runners_[index].evaluate(side, access->guard).is_ones()) continue;
    loads[index] = {.side = index,
                    .address = runners_[index].evaluate(side, access->requested),
                    .value = context_.variables.get(Variables::Kind::Input, group, 0, 8 * access->bytes)};
  }
  const auto are_twins = [&](const LoneLoad& x, const LoneLoad& y) {
    return x.side != y.side && x.value.width() == y.value.width() && queries_.equal(premises, x.address, y.address);
  };
  const auto make = [&](size_t index, const Term& value) {
    Side& side = pair.sides[index];
    side.values[runners_[index].op(side).access->loaded] = value;
    runners_[index].pass(side);
  };
  for (const std::optional<LoneLoad>& load : loads) {
    const auto twin =
        std::ranges::find_if(pair.loads, [&](const LoneLoad& other) { return load && are_twins(*load, other); });
    if (twin == pair.loads.end()) continue;
    make(1 - twin->side, twin->value);
    pair.loads.erase(twin);
    return true;
  }
  const auto& [ours, theirs] = loads;
  const std::optional<LoneLoad>& first = ours ? ours : theirs;
  if (!first || (ours && theirs && are_twins(*ours, *theirs))) return false;
  make(first->side, first->value);
  pair.loads.push_back(*first);
  return true;
}

/// Bits that are unpredictable in the original are excused.
bool Stepper::agree(Pair& pair, Premises& premises, const Term& a, const Term& b) {
  if (!a || !b || a.width() != b.width()) return false;
  if (a == b) return true;
  if (queries_.equal(premises, a, b)) {
    // Use one term for both, so that values computed from them later are syntactically equal.
    if (!b.is_const()) std::ranges::replace(pair.sides[1].values, Term(b), Term(a));
    return true;
  }
  const Term unsure = undefined_bits(a);
  return !unsure.is_zero() && queries_.holds(premises, term::eq((a ^ b) & ~unsure, 0));
}

/// Checks that the replacement has no less stack in use. A shared frame is safe from interrupts only while allocated.
bool Stepper::keeps_stack(Pair& pair, Premises& premises) {
  auto& [a, b] = pair.sides;
  if (!runners_[0].analysis().frame.is_shared()) return true;
  const std::optional<int64_t>& ours = runners_[0].op(a).depth;
  const std::optional<int64_t>& theirs = runners_[1].op(b).depth;
  const isa::Reg pointer = runners_[0].analysis().program.contract->target->abi.stack_pointer;
  const bool is_kept =
      b.least_depth >= a.least_depth &&
      (ours && theirs ? *theirs >= *ours : queries_.equal(premises, a.values[pointer], b.values[pointer]));
  a.least_depth = ours.value_or(INT64_MAX);
  b.least_depth = ours && theirs ? *theirs : a.least_depth;
  return is_kept || fail(pair, "it gives back stack that others may point into");
}

bool Stepper::settle(Pair& pair) {
  auto& [a, b] = pair.sides;
  if (runners_[0].analysis().frame.is_shared() && b.least_depth < a.least_depth)
    return fail(pair, "it gives back stack that others may point into");
  if (std::ranges::any_of(std::exchange(pair.loads, {}), [](const LoneLoad& load) { return load.side == 1; }))
    return fail(pair, "it makes a load that the original does not");
  for (const Term& fault : std::exchange(b.faults, {})) {
    if (std::ranges::find(a.faults, fault) != a.faults.end()) continue;
    Facts facts = pair.facts;
    for (const Term& survived : a.faults) add_fact(facts, ~survived);
    Premises premises(facts);
    if (!queries_.holds(premises, ~fault)) return fail(pair, "it may take a fault");
  }
  return true;
}

bool Stepper::match_access(Pair& pair, Premises& premises, uint64_t group) {
  auto& [a, b] = pair.sides;
  const Compiled::Access& ours = *runners_[0].op(a).access;
  const Compiled::Access& theirs = *runners_[1].op(b).access;
  const auto same = [&](const Expression& x, const Expression& y) {
    const Term first = runners_[0].evaluate(a, x);
    return agree(pair, premises, first, runners_[1].evaluate(b, y));
  };
  if (ours.is_store != theirs.is_store || ours.bytes != theirs.bytes || !same(ours.guard, theirs.guard))
    return fail(pair, "they make different accesses");
  if (theirs.is_restartable && !ours.is_restartable && !runners_[1].op(b).offset &&
      runners_[0].analysis().memory == MemoryRule::Strict)
    return fail(pair, "an interrupt may make it repeat an access");
  if (ours.is_store && !pair.loads.empty() && !settle(pair)) return false;
  if (!same(ours.requested, theirs.requested)) return fail(pair, "the address may differ");
  if (ours.stored && theirs.stored) return same(*ours.stored, *theirs.stored) || fail(pair, "the value may differ");
  a.values[ours.loaded] = b.values[theirs.loaded] =
      context_.variables.get(Variables::Kind::Input, group, 0, 8 * ours.bytes);
  return true;
}

bool Stepper::match_event(Pair& pair, Premises& premises) {
  auto& [a, b] = pair.sides;
  const Analysis& original = runners_[0].analysis();
  const ObservableEvent& ours = runners_[0].event(a);
  const ObservableEvent& theirs = runners_[1].event(b);
  const auto same = [&](Place place) { return agree(pair, premises, a.values[place], b.values[place]); };
  if (ours.identity != theirs.identity || ours.operands != theirs.operands ||
      runners_[0].op(a).exit_kind != runners_[1].op(b).exit_kind || !std::ranges::all_of(ours.operands, same))
    return fail(pair, "they may go to different places");
  if (!settle(pair)) return false;
  const MicroOp& op = runners_[0].op(a);
  if (op.kind == MicroOp::Kind::Choice) return true;

  const isa::RegSet shown = original.program.shown(op);
  const isa::RegSet missing = shown & ~runners_[1].analysis().program.shown(runners_[1].op(b));
  for (size_t reg = 0; reg < original.program.isa->registers.size(); ++reg) {
    if (shown[reg] && (missing[reg] || !same(static_cast<Place>(reg))))
      return fail(pair, original.program.isa->registers[reg].name + " may differ");
  }
  for (size_t i = 0; i < original.frame.cells().size(); ++i) {
    const Frame::Cell& cell = original.frame.cells()[i];
    if (!Frame::shows(cell, op, ours)) continue;
    if (runners_[0].op(a).depth != runners_[1].op(b).depth ||
        !agree(pair, premises, a.values[original.place_of_cell(i)], runners_[1].read(b, cell.offset, cell.bytes)))
      return fail(pair, fmt::format("the stack at offset {} may differ", cell.offset));
  }
  return true;
}

}  // namespace whittle::verify::lockstep

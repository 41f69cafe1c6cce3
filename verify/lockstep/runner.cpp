#include "verify/lockstep/runner.hpp"

#include <fmt/format.h>

#include "term/random.hpp"

namespace whittle::verify::lockstep {

const Term& Variables::get(Kind kind, uint64_t group, uint64_t number, unsigned width) {
  Term& variable = made_[{kind, group, number, width}];
  if (!variable) variable = term::variable(fmt::format("@{:x}.{:x}", group, number), width, kind);
  return variable;
}

void add_fact(Facts& facts, const Term& truth) {
  if (truth.is(term::Op::And)) {
    for (const Term& part : truth.args()) add_fact(facts, part);
  } else if (truth.is(term::Op::Not) && truth[0].is(term::Op::Or)) {
    for (const Term& part : truth[0].args()) add_fact(facts, ~part);
  } else if (settled(facts, truth) != true) {
    facts.push_back(truth);
  }
}

std::optional<bool> settled(const Facts& facts, const Term& truth) {
  if (truth.is_const()) return !truth.is_zero();
  if (truth.is(term::Op::Not)) {
    const std::optional<bool> opposite = settled(facts, truth[0]);
    return opposite ? std::optional(!*opposite) : std::nullopt;
  }
  for (const Term& fact : facts) {
    if (fact == truth || (fact.is(term::Op::Not) && fact[0] == truth)) return fact == truth;
  }
  const bool is_either = truth.is(term::Op::Or);
  if ((!is_either && !truth.is(term::Op::And)) || truth[0].is(truth.op()) || truth[1].is(truth.op()))
    return std::nullopt;
  const std::optional<bool> a = settled(facts, truth[0]);
  const std::optional<bool> b = settled(facts, truth[1]);
  if (a == is_either || b == is_either) return is_either;
  return a && b ? a : std::nullopt;
}

Side Runner::start() {
  const analysis::Contract& contract = *program_.contract;
  Side side{.values = contract.entry};
  side.values.resize(analysis_.places());
  side.values[program_.place(Temporary::Rotation)] = term::constant(0, program_.isa->word);
  side.values[program_.place(Temporary::Origin)] = contract.entry[contract.target->abi.stack_pointer];
  for (size_t i = 0; i < analysis_.frame.cells().size(); ++i) {
    const Frame::Cell& cell = analysis_.frame.cells()[i];
    side.values[analysis_.place_of_cell(i)] =
        part_of_word(cell.depth > 0 ? Variables::Kind::Undefined : Variables::Kind::Input, 0, cell);
  }
  side.has_joined = program_.ops[0].is_join;
  if (program_.ops[0].is_head) side.heads.push_back(0);
  return side;
}

/// The two functions may cut a word of the frame into different cells.
Term Runner::part_of_word(Variables::Kind kind, uint64_t group, const Frame::Cell& cell) {
  const unsigned bytes = program_.isa->word / 8;
  const int64_t offset = cell.offset & -int64_t{bytes};
  // Small numbers are those of registers.
  const uint64_t number = (uint64_t{1} << 62) + static_cast<uint64_t>(offset);
  return term::extract(variables_.get(kind, group, number, program_.isa->word), analysis_.shift_of(cell, offset, bytes),
                       8 * cell.bytes);
}

Term Runner::junk(Side& side, uint64_t origin, unsigned width) {
  while (std::ranges::find(side.junk, origin) != side.junk.end()) origin = term::mix(origin);
  side.junk.push_back(origin);
  return variables_.get(Variables::Kind::Undefined, side.era, origin, width);
}

Term Runner::evaluate(Side& side, const Expression& expression) {
  const Formula& formula = *expression.formula;
  absl::InlinedVector<const Term*, 4> inputs;
  absl::InlinedVector<Term, 2> others;
  uint64_t origin = expression.generic().hash();
  for (const Place place : expression.inputs) {
    inputs.push_back(place < Expression::kUndefined && side.values[place] ? &side.values[place] : nullptr);
    if (inputs.back() != nullptr) origin = term::mix(origin ^ inputs.back()->hash());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != nullptr) continue;
    others.reserve(inputs.size());
    if (expression.inputs[i] == Expression::kUndefined) {
      others.push_back(junk(side, origin, formula.widths[i]));
    } else if (expression.inputs[i] == Expression::kAddress) {
      others.push_back(program_.address_of(op(side)));
    } else {
      others.push_back(term::constant(0, formula.widths[i]));
    }
    inputs[i] = &others.back();
  }
  return semantics_.evaluate(formula, inputs);
}

void Runner::pass(Side& side, size_t way) {
  const MicroOp& from = op(side);
  const Position to = from.next[way];
  if (from.kind == MicroOp::Kind::Stack) move_stack(side);
  if (from.kind == MicroOp::Kind::Branch) side.must_stop = false;
  if (program_.goes_back(side.at, to)) {
    side.latch = from.rank;
    ++side.back_edges;
    side.must_stop = !from.closes_loop;
  }
  side.has_moved = true;
  side.has_joined = side.has_joined || program_.ops[to].is_join;
  if (program_.ops[to].is_head && side.heads.size() < 2) side.heads.push_back(to);
  side.at = to;
  ++ops_run_;
}

void Runner::advance(Side& side, const Facts& facts) {
  for (size_t count = 0; count <= 2 * program_.ops.size(); ++count) {
    const MicroOp& here = op(side);
    size_t way = 0;
    if (here.kind == MicroOp::Kind::Assign) {
      assign(side);
    } else if (here.kind == MicroOp::Kind::Branch) {
      const std::optional<bool> holds = settled(facts, side.values[here.test]);
      if (!holds || here.closes_loop || side.must_stop) return;
      way = *holds ? 1 : 0;
    } else if (here.kind == MicroOp::Kind::Access) {
      if (!access(side)) return;
    } else if (here.kind != MicroOp::Kind::Stack || !here.depth || !here.former_depth) {
      return;
    }
    pass(side, way);
  }
  // It has gone round a loop twice, and would have stopped at any branch the second time.
  side.is_spinning = true;
  check_spin(side.at);
}

/// Checks that an endless loop has no effect. Its first iterations may have had none only because of their constants.
void Runner::check_spin(Position start) const {
  Position at = start;
  do {
    const MicroOp& here = program_.ops[at];
    const auto [first, last] = analysis_.frame.span_of(at);
    const bool may_fault =
        here.compiled != nullptr && here.assignments->fault && !here.compiled->effect.touches_memory();
    if (may_fault || (here.kind == MicroOp::Kind::Access && first == last))
      throw Unsupported("it has an endless loop whose later turns are beyond the analysis");
    at = here.next[0];
  } while (at != start);
}

void Runner::assign(Side& side) {
  const MicroOp& here = op(side);
  const std::span<const Bits> demanded = analysis_.demanded(here.next[0]);
  const auto& writes = here.assignments->writes;
  if (here.assignments->fault) {
    Term fault = evaluate(side, *here.assignments->fault);
    if (!fault.is_zero() && std::ranges::find(side.faults, fault) == side.faults.end())
      side.faults.push_back(std::move(fault));
  }
  if (here.compiled != nullptr && here.compiled->relocated && !is_link_time(evaluate(side, *here.compiled->relocated)))
    indexes_relocation_ = true;
  absl::InlinedVector<Term, 6> results;
  for (const auto& [place, expression] : writes)
    results.push_back(demanded[place] == 0 ? Term() : evaluate(side, expression));
  for (size_t i = 0; i < writes.size(); ++i) side.values[writes[i].first] = std::move(results[i]);
}

/// Performs an access that the other function need not match, such as one to a private cell. Returns whether it did.
bool Runner::access(Side& side) {
  const Compiled::Access& access = *op(side).access;
  const Term guard = op(side).is_idle ? term::truth(false) : evaluate(side, access.guard);
  const auto [first, last] = analysis_.frame.span_of(side.at);
  side.values[access.loaded] = guard.is_zero() ? term::constant(0, 8 * access.bytes) : Term();
  if (guard.is_zero()) return true;
  if (first != last) {
    access_cells(side, guard);
    return true;
  }
  if (access.is_store || program_.literals->by_label.empty()) return false;
  const Term address = evaluate(side, access.requested);
  if (!is_link_time(address)) return false;
  const auto [known, is_new] = literals_.try_emplace({address, access.bytes});
  if (is_new) known->second = program_.literals->load(address, access.bytes);
  side.values[access.loaded] = known->second.value_or(Term());
  return known->second.has_value();
}

void Runner::access_cells(Side& side, const Term& guard) {
  const MicroOp& here = op(side);
  const Compiled::Access& access = *here.access;
  const std::span<const Bits> demanded = analysis_.demanded(here.next[0]);
  const auto [first, last] = analysis_.frame.span_of(side.at);
  const int64_t offset = analysis_.frame.cells()[first].offset;
  const Term stored = access.stored ? evaluate(side, *access.stored) : Term();
  for (size_t i = first; i < last; ++i) {
    const Frame::Cell& cell = analysis_.frame.cells()[i];
    Term& value = side.values[analysis_.place_of_cell(i)];
    if (!value && !(stored && guard.is_ones())) value = term::constant(0, 8 * cell.bytes);
    if (!stored) continue;
    const Term part = term::extract(stored, analysis_.shift_of(cell, offset, access.bytes), 8 * cell.bytes);
    value = guard.is_ones() ? part : term::ite(guard, part, value);
  }
  if (!stored && demanded[access.loaded] != 0) side.values[access.loaded] = read(side, offset, access.bytes);
}

Term Runner::read(const Side& side, int64_t offset, unsigned bytes) const {
  const auto [first, last] = analysis_.frame.span(offset, bytes);
  Term value;
  for (size_t i = first; i < last; ++i) {
    const Term& part = side.values[analysis_.place_of_cell(i)];
    if (!part) return {};
    if (!value) {
      value = part;
    } else {
      value = program_.isa->big_endian ? term::concat(value, part) : term::concat(part, value);
    }
  }
  return value;
}

void Runner::move_stack(Side& side) {
  const MicroOp& here = op(side);
  const std::span<const Bits> demanded = analysis_.demanded(here.next[0]);
  for (size_t i = 0; i < analysis_.frame.cells().size(); ++i) {
    const Frame::Cell& cell = analysis_.frame.cells()[i];
    const Place place = analysis_.place_of_cell(i);
    if (!analysis_.exposes(side.at, cell)) continue;
    side.values[place] = demanded[place] == 0 ? Term() : junk(side, static_cast<uint64_t>(cell.offset), 8 * cell.bytes);
  }
  side.least_depth = std::min(side.least_depth, here.depth.value_or(INT64_MAX));
}

void Runner::return_from_call(Side& side, uint64_t group) {
  const ObservableEvent& call = event(side);
  const std::span<const Bits> demanded = analysis_.demanded(op(side).next[0]);
  const isa::RegSet changed = call.callee.clobbers | program_.isa->hazards;
  const isa::RegSet survivors = call.survivors();
  for (size_t reg = 0; reg < program_.isa->registers.size(); ++reg) {
    Term& value = side.values[reg];
    if (demanded[reg] == 0) value = {};
    if (!changed[reg] || demanded[reg] == 0) continue;
    const size_t number = reg + (call.callee.diverges[reg] ? 2 * isa::kMaxRegisters : 0);
    const Term& left =
        variables_.get(Variables::Kind::Input, group, number, program_.isa->registers[reg].value.width());
    value = survivors[reg]
                ? term::ite(variables_.get(Variables::Kind::Input, group, isa::kMaxRegisters + reg, 1), value, left)
                : left;
  }
  for (size_t i = 0; i < analysis_.frame.cells().size(); ++i) {
    const Frame::Cell& cell = analysis_.frame.cells()[i];
    const Place place = analysis_.place_of_cell(i);
    if (analysis_.frame.yields(cell, op(side), call))
      side.values[place] = demanded[place] == 0 ? Term() : part_of_word(Variables::Kind::Input, group, cell);
  }
}

}  // namespace whittle::verify::lockstep

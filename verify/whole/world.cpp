#include "verify/whole/world.hpp"

#include <ranges>
#include <utility>

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::verify {
namespace {

constexpr unsigned kCounterBits = 16;

/// Each load is compared with each store before it, so the work grows with the square of their number.
constexpr size_t kMostPlainAccesses = 200;

/// The name of what a callee leaves in the frame starts with this, and a counterexample shows it.
constexpr std::string_view kStackByte = "stack byte ";

Term left_by_callee(int64_t offset, const Term& call) {
  return term::apply(fmt::format("{}{} after call", kStackByte, offset), call, 8);
}
Term undefined_stack_byte(int64_t offset) {
  return term::variable(fmt::format("stack[{}]", offset), 8, term::VariableKind::Undefined);
}

}  // namespace

bool is_left_by_callee(const Term& value) { return value.is(term::Op::Apply) && value.name().starts_with(kStackByte); }

World::World(const Program& program, const Setting& setting)
    : program_(program),
      contract_(*program.contract),
      isa_(*contract_.target->isa),
      abi_(contract_.target->abi),
      setting_(setting),
      analysis_(program.stack),
      stack_(contract_.entry[abi_.stack_pointer]) {
  behaviour_.fault = behaviour_.returns = behaviour_.unfinished = term::truth(false);
  behaviour_.accesses_by_then = behaviour_.calls_by_then = term::constant(0, kCounterBits);
  behaviour_.footprint.written = program.written;
}

State World::initial_state() const {
  const Term none = term::constant(0, kCounterBits);
  State state{.guard = term::truth(true), .values = contract_.entry, .frame = {}, .accesses = none, .calls = none};
  state.values.resize(program_.first_cell);
  state.values[program_.place(Temporary::Rotation)] = term::constant(0, isa_.word);
  state.values[program_.place(Temporary::Origin)] = stack_;
  return state;
}

Term World::unpredictable(unsigned width) {
  return term::variable(fmt::format("result{}", undefined_count_++), width, term::VariableKind::UndefinedResult);
}

void World::merge(State& state, const State& other) {
  // Only what tells the two guards apart is needed to choose between the states.
  Term chooser = other.guard;
  if (chooser.is(term::Op::And) && state.guard.is(term::Op::And)) {
    for (const size_t i : {0, 1}) {
      if (contains(state.guard.args(), ~other.guard[i])) chooser = other.guard[i];
    }
  }
  const auto choose = [&](Term& mine, const Term& theirs) { mine = term::ite(chooser, theirs, mine); };
  for (size_t reg = 0; reg < contract_.entry.size(); ++reg) choose(state.values[reg], other.values[reg]);
  // The other temporaries are dead between instructions, or never change.
  choose(state.values[program_.place(Temporary::Rotation)], other.values[program_.place(Temporary::Rotation)]);
  for (const auto& [offset, byte] : other.frame) state.frame.emplace(offset, frame_byte(state, offset));
  for (auto& [offset, byte] : state.frame) choose(byte, frame_byte(other, offset));
  choose(state.accesses, other.accesses);
  choose(state.calls, other.calls);
  state.has_shrunk = state.has_shrunk || other.has_shrunk;
  state.guard = state.guard | other.guard;
}

std::optional<int64_t> World::offset_of(const Term& address) const {
  const Term offset = address - stack_;
  return offset.is_const() ? std::optional(term::as_signed(offset.value(), offset.width())) : std::nullopt;
}

void World::check_deadline() const {
  if (setting_.deadline && setting_.deadline->passed()) throw Unsupported("the time ran out");
}

void World::follow_stack(State& state, const Term& pointer) {
  const std::optional<int64_t> moved = offset_of(pointer);
  if (!moved) throw Unsupported("it moves the stack pointer by an amount that is not constant");
  const int64_t depth = abi_.stack_grows_up ? *moved : -*moved;
  behaviour_.regrows_frame = behaviour_.regrows_frame || (state.has_shrunk && depth > state.depth);
  state.has_shrunk = state.has_shrunk || depth < state.depth;
  state.depth = depth;
  behaviour_.footprint.depths.insert(depth);
  for (auto& [offset, byte] : state.frame) {
    if (setting_.is_interrupted && depth_at(offset) > depth)
      byte = term::variable(fmt::format("interrupt{}", undefined_count_++), 8, term::VariableKind::Undefined);
  }
}

Term World::frame_byte(const State& state, int64_t offset) const {
  const auto found = state.frame.find(offset);
  if (found != state.frame.end()) return found->second;
  // A callee may leave a result in its caller's frame.
  const bool may_be_result = !state.calls.is_zero() && depth_at(offset) > 0 && depth_at(offset) <= state.depth;
  return may_be_result ? left_by_callee(offset, state.calls - term::like(state.calls, 1))
                       : undefined_stack_byte(offset);
}

Term World::byte_of(const Term& value, unsigned index) const {
  return term::extract(value, isa_.big_endian ? value.width() - (8 * index) - 8 : 8 * index, 8);
}

Term World::join(const std::vector<Term>& bytes) const {
  Term value = bytes[0];
  for (size_t i = 1; i < bytes.size(); ++i)
    value = isa_.big_endian ? term::concat(value, bytes[i]) : term::concat(bytes[i], value);
  return value;
}

Term World::access(State& state, const isa::Access& access, bool may_restart) {
  const std::optional<int64_t> offset = offset_of(access.address);
  if (!offset) {
    addresses_.push_back(access.address);
    return access_memory(state, access, may_restart);
  }
  const auto [shallowest, deepest] = std::minmax({depth_at(*offset), depth_at(*offset + access.bytes() - 1)});
  const bool is_beyond = deepest > state.depth;
  behaviour_.footprint.uses_red_zone = behaviour_.footprint.uses_red_zone || is_beyond;
  behaviour_.has_frame_access = behaviour_.has_frame_access || deepest > 0;
  for (int64_t depth = std::max<int64_t>(shallowest, 1); depth <= std::min<int64_t>(deepest, abi_.save_area); ++depth)
    behaviour_.footprint.save_area.insert(depth);
  const auto is_listed = [&](int64_t byte) {
    return setting_.iterations && setting_.privacy != nullptr && setting_.privacy->listed_bytes().contains(byte);
  };
  const auto count =
      static_cast<int64_t>(std::ranges::count_if(std::views::iota(*offset, *offset + access.bytes()), is_listed));
  if (count != 0 && std::cmp_not_equal(count, access.bytes()))
    throw Unsupported("an access straddles the edge of its frame");
  if (count != 0 || (setting_.is_frame_private && shallowest > 0)) return access_frame(state, access, *offset);
  if (setting_.is_frame_private && deepest > 0) throw Unsupported("an access straddles the edge of its frame");
  if (is_beyond) throw Unsupported("it shares its frame and reaches beyond the stack pointer");
  return access_memory(state, access, false);
}

Term World::access_frame(State& state, const isa::Access& access, int64_t offset) {
  // The two differ where the machine rounds a misaligned address down.
  if (access.requested != access.address || is_misaligned(access, isa_.word).is_ones())
    behaviour_.footprint.has_misaligned_slot = true;
  std::vector<Term> bytes;
  for (unsigned i = 0; i < access.bytes(); ++i) {
    const Term old = frame_byte(state, offset + i);
    (access.is_store ? behaviour_.slots : loaded_).insert(offset + i);
    if (access.is_store) state.frame[offset + i] = term::ite(access.guard, byte_of(access.value, i), old);
    bytes.push_back(old);
  }
  Term value = join(bytes);
  if (!access.is_store && !state.calls.is_zero() && std::ranges::any_of(term::subterms(value), is_left_by_callee))
    behaviour_.is_presumed = true;
  return value;
}

Term World::read_byte(const Term& address) const {
  const auto as_left_by = [&](const Term& calls) { return term::apply("memory", calls, 8, address); };
  Term byte = as_left_by(term::constant(0, kCounterBits));
  for (const auto& [guard, changed, value] : changes_) {
    byte = changed ? term::ite(guard & term::eq(changed, address), value, byte)
                   : term::ite(guard, as_left_by(value), byte);
  }
  return byte;
}

Term World::access_memory(State& state, const isa::Access& access, bool may_restart) {
  const Term guard = state.guard & access.guard;
  behaviour_.touches.push_back({.access = access,
                                .calls = state.calls,
                                .number = state.accesses,
                                .depth = setting_.is_frame_private ? 0 : state.depth});
  behaviour_.touches.back().access.guard = guard;
  if (access.is_store) leak(access.value);
  const Term before = std::exchange(state.accesses, state.accesses + term::zext(access.guard, kCounterBits));
  const bool is_traced = setting_.memory == MemoryRule::Strict;
  each_count(state, before, [&](Bits number, const Term& is_number) {
    const Term here = is_number & access.guard;
    const Moment moment{.kind = Moment::Kind::Access, .number = number};
    const auto show = [&](Observable::Kind kind, const Term& value, int64_t index = 0) {
      observe({.moment = moment, .kind = kind, .index = index}, here, value, here);
    };
    if (!is_traced) return;
    using enum Observable::Kind;
    // A shared frame is safe from interrupts only while it is in use.
    if (!setting_.is_frame_private) show(StackDepth, term::like(stack_, static_cast<Bits>(state.depth)));
    show(Address, access.requested);
    if (isa_.dialect.restartable)
      observe({.moment = moment, .kind = MayRepeat}, here, term::truth(may_restart), here & term::truth(!may_restart));
    show(BytesLoaded, term::constant(access.is_store ? 0 : access.bytes(), 8));
    show(BytesStored, term::constant(access.is_store ? access.bytes() : 0, 8));
    if (access.is_store) show(StoredValue, access.value, access.value.width());
  });
  if (is_traced && access.is_store) return access.value;
  if (is_traced) return behaviour_.touches.back().access.value = term::apply("load", before, access.value.width());

  if (behaviour_.touches.size() > kMostPlainAccesses)
    throw Unsupported(fmt::format("it has more than the limit of {} accesses for plain memory", kMostPlainAccesses));
  std::vector<Term> bytes;
  for (unsigned i = 0; i < access.bytes(); ++i) {
    const Term address = access.address + term::like(access.address, i);
    bytes.push_back(access.is_store ? byte_of(access.value, i) : read_byte(address));
    if (access.is_store) changes_.push_back({.guard = guard, .address = address, .value = bytes.back()});
  }
  return join(bytes);
}

void World::observe(const Observable& what, const Term& guard, const Term& value, const Term& when) {
  if (guard.is_zero()) return;
  const auto [found, is_new] = behaviour_.observations.emplace(what, Observation{.value = value, .when = when});
  Observation& observation = found->second;
  observation.value = term::ite(guard, value, is_new ? term::like(value, 0) : observation.value);
  observation.when = observation.when | when;
}

bool World::holds_saved_register(int64_t offset, const Term& byte) const {
  if (setting_.privacy == nullptr || !setting_.privacy->is_ordinary_save(offset, analysis_)) return false;
  const std::optional<isa::Reg> reg = isa_.register_of(byte.is(term::Op::Extract) ? byte[0] : byte);
  return reg && (abi_.saved[*reg] || *reg == abi_.link);
}

void World::show_memory(const State& state, const Moment& moment, const Term& guard, bool whole_frame) {
  if (setting_.memory == MemoryRule::Strict) {
    observe({.moment = moment, .kind = Observable::Kind::Accesses}, guard, state.accesses, guard);
  } else {
    observe({.moment = moment, .kind = Observable::Kind::MemoryByte}, guard, read_byte(any_address(isa_)), guard);
  }
  for (const auto& [offset, byte] : state.frame) {
    if (depth_at(offset) > state.depth || (depth_at(offset) <= 0 && !whole_frame)) continue;
    const Observable what{.moment = moment, .kind = Observable::Kind::StackByte, .index = offset};
    // Where the byte was not written, it must not pass for a zero.
    behaviour_.observations.emplace(what,
                                    Observation{.value = undefined_stack_byte(offset), .when = term::truth(false)});
    observe(what, guard, byte, guard);
    if (!whole_frame) shown_.push_back({.what = what, .is_saved_register = holds_saved_register(offset, byte)});
    leak(byte);
  }
}

void World::yield_to_callee(State& state, bool whole_frame) {
  const Term number = state.calls;
  state.calls = state.calls + term::like(state.calls, 1);
  changes_.push_back({.guard = state.guard, .address = {}, .value = state.calls});
  const State exposed = without_saves(state);
  for (const auto& [offset, byte] : exposed.frame) {
    if (whole_frame || depth_at(offset) > std::min<int64_t>(0, state.depth - abi_.home_area))
      state.frame[offset] = left_by_callee(offset, number);
  }
}

void World::give_up_home_area(State& state) const {
  std::erase_if(state.frame, [&](const auto& slot) { return depth_at(slot.first) <= 0; });
}

void World::open_slots(State& state) const {
  for (const int64_t offset : setting_.slots) {
    if (depth_at(offset) <= state.depth) state.frame.emplace(offset, frame_byte(state, offset));
  }
}

State World::without_saves(State state) const {
  std::erase_if(state.frame, [&](const auto& slot) {
    return holds_saved_register(slot.first, slot.second) && depth_at(slot.first) <= state.depth - abi_.home_area;
  });
  return state;
}

Behaviour World::finish() {
  // A slot that is loaded again is a spill, or a saved register, and most likely not an argument.
  for (const ShownByte& shown : shown_) {
    Observation& observation = behaviour_.observations.at(shown.what);
    if (!loaded_.contains(shown.what.index)) continue;
    observation.is_certain = false;
    const auto is_other = [&](const ShownByte& other) { return other.what == shown.what && !other.is_saved_register; };
    if (std::ranges::none_of(shown_, is_other)) observation.when = term::truth(false);
  }
  const Term& pointer = isa_.registers[abi_.stack_pointer].value;
  const bool has_frame = *behaviour_.footprint.depths.rbegin() > 0 || behaviour_.has_frame_access;
  behaviour_.escapes = has_frame && (behaviour_.escapes || contains(term::variables(leaked_), pointer));
  behaviour_.indexes_frame = contains(term::variables(addresses_), pointer);
  return std::move(behaviour_);
}

}  // namespace whittle::verify

#include "sim/machine.hpp"

#include "isa/syntax.hpp"
#include "term/walk.hpp"

namespace whittle::sim {
namespace {

Stop stop_for(isa::Event event) {
  if (event == isa::Event::Trap) return Stop::Trap;
  return event == isa::Event::System ? Stop::System : Stop::Leave;
}

/// The condition under which a jump enters a state that the machine lacks.
Term enters_no_state(const isa::Effect& effect, const isa::Isa& isa) {
  if (!effect.state) return term::truth(false);
  Term is_foreign = effect.jumps;
  for (const isa::spec::State& state : isa.spec.states) is_foreign = is_foreign & ~term::eq(effect.state, state.number);
  return is_foreign;
}

Term loop_count_of(const isa::Isa& isa) {
  return isa.hardware_loop ? isa.registers[isa.hardware_loop->count].value : term::truth(false);
}

Term pointer_to_target(const isa::Effect& effect, const isa::Isa& isa) {
  if (!effect.target) return term::truth(false);
  return (effect.target & term::like(effect.target, ~isa.state_mask())) |
         (effect.state ? effect.state : term::like(effect.target, isa.state));
}

}  // namespace

std::string_view describe(Stop stop) {
  return std::to_array<std::string_view>({"returned", "exited", "stopped", "trapped", "called the system",
                                          "left the exception handler", "faulted", "reached its limit"})
      .at(static_cast<size_t>(stop));
}

Machine::Machine(const Model& model, const linker::Image& image)
    : model_(model),
      isa_(*model.target().isa),
      state_mask_(isa_.state_mask()),
      memory_(isa_.big_endian, isa_.word),
      program_(model.target(), image, memory_),
      symbols_(image.symbols),
      stack_(image.stack),
      predicted_(tape_.add(isa::predicted())),
      loop_count_(tape_.add(loop_count_of(isa_))),
      undefined_(isa_.registers.size()) {
  for (const isa::Register& reg : isa_.registers) slots_.push_back(tape_.add(reg.value));
}

void Machine::set(Reg reg, Bits value) {
  const isa::Register& known = isa_.registers[reg];
  if (!known.is_wired) tape_[slots_[reg]] = value & term::ones(known.value.width());
  undefined_registers_.reset(reg);
}

Machine::Compiled Machine::compile(Bits pointer, const linker::Image::Placed& placed) {
  const isa::Instruction& instruction = placed.instruction;
  const isa::Isa& isa = *instruction.form->isa;
  const isa::Effect effect = effect_of(instruction, isa::Hazards::Tracked);
  term::Substitution settle;
  for (const Term& place : {isa.pc, isa.nearby}) settle.set(place, term::like(place, pointer & ~state_mask_));
  settle.set(isa::taken(), settle(effect.jumps));
  settle.set(isa::executes(), effect.predicate ? settle(effect.predicate) : term::truth(true));
  const auto slot = [&](const Term& value) { return tape_.add(settle(value)); };
  // A value that is read after the registers are written must not share a register's tape slot.
  const auto own_slot = [&](const Term& value) {
    const Term settled = settle(value);
    return tape_.add(isa.register_of(settled)
                         ? term::intern({.op = term::Op::ZExt, .width = settled.width(), .args = {settled}})
                         : settled);
  };

  tape_.forget();
  Compiled step;
  step.placed = &placed;
  step.pointer = pointer;
  step.end = pointer + instruction.bytes();
  step.first = tape_.size();
  for (const isa::Access& access : effect.accesses) {
    step.transfers.push_back({.is_store = access.is_store,
                              .bytes = access.bytes(),
                              .guard = slot(access.guard),
                              .address = slot(access.address),
                              .value = 0});
  }
  step.middle = tape_.size();
  for (size_t i = 0; i < effect.accesses.size(); ++i) step.transfers[i].value = slot(effect.accesses[i].value);
  for (const auto& [reg, value] : effect.writes) {
    const Slot result = effect.writes.size() > 1 || effect.rotation ? own_slot(value) : slot(value);
    const auto is_in_result = [&whole = value](const Term& part) { return term::mentions(whole, part); };
    step.writes.emplace_back(slots_[reg], result);
    step.results.push_back(
        {.reg = reg, .value = result, .is_own_cause = std::ranges::any_of(effect.undefined, is_in_result)});
  }
  const Term never = term::truth(false);
  step.event = effect.event;
  const Term fault = effect.fault | enters_no_state(effect, isa);
  step.stops = slot(fault | (effect.event == isa::Event::Barrier ? never : effect.raises));
  step.fault = slot(fault);
  step.code = slot(effect.code ? effect.code : never);
  step.jumps = own_slot(effect.jumps);
  step.target = own_slot(pointer_to_target(effect, isa));
  step.rotates = bool{effect.rotation};
  step.rotation = slot(effect.rotation ? effect.rotation : never);
  step.skips_slot = own_slot(effect.skips_slot);
  step.has_slot = effect.has_slot;
  step.does_nothing = effect.writes.empty() && effect.accesses.empty() && effect.event == isa::Event::None;
  step.is_branch = model_.target().core.remembers_loop && !effect.jumps.is_const();
  const isa::FormTiming& timing = model_.timing(*instruction.form);
  step.figures = {slot(instantiate(instruction, timing.issue)), slot(instantiate(instruction, timing.latency)),
                  slot(instantiate(instruction, timing.busy))};
  step.last = tape_.size();
  step.usage = model_.usage(instruction);
  step.straddle = model_.straddle(pointer & ~state_mask_, instruction.bytes());
  step.reads = effect.reads;
  for (const Usage::Need& need : step.usage.needs) {
    if (need.resource < isa::kMaxRegisters) step.reads.set(need.resource);
  }
  step.read_list = isa::members(step.reads);
  step.written = effect.written;
  for (const Term& undefined : effect.undefined) {
    step.undefined.emplace_back(tape_.add(undefined), term::ones(undefined.width()));
    tape_[step.undefined.back().first] = kJunk & step.undefined.back().second;
  }
  step.lacks_symbol = !placed.undefined_symbol.empty();
  if (step.lacks_symbol) {
    step.cause = fmt::format("'{}', which is not defined in any input", placed.undefined_symbol);
  } else if (!step.undefined.empty()) {
    step.cause = "a value that is undefined, or not modelled, after " + place_of(step);
  }
  return step;
}

Machine::Compiled* Machine::fetch(Bits pointer, const isa::PrefixState& prefixes) {
  if (const auto known = compiled_.find(pointer); known != compiled_.end()) return known->second.get();
  if (const Bits later = program_.past_gaps(pointer); later != pointer) return fetch(later, prefixes);
  const linker::Image::Placed* const placed = program_.at(pointer, prefixes.condition());
  if (placed == nullptr) return nullptr;
  Compiled& step = *compiled_.emplace(pointer, std::make_unique<Compiled>(compile(pointer, *placed))).first->second;
  step.prefixes = prefixes;
  step.prefixes.pass(placed->instruction.form);
  return &step;
}

void Machine::observe(const Compiled& step, const Pipeline::Stall& stall, int issue) const {
  observer({.placed = step.placed,
            .address = step.pointer & ~state_mask_,
            .start = pipeline_.now() - issue,
            .stall = stall,
            .wait_states = step.usage.wait_states + refill_,
            .issue = issue,
            .is_taken = tape_[step.jumps] != 0});
}

bool Machine::survives(const Compiled& step, Outcome& outcome) {
  outcome.stop = tape_[step.fault] != 0 ? Stop::Fault : stop_for(step.event);
  outcome.code = tape_[step.code];
  outcome.last = step.placed;
  outcome.address = step.pointer & ~state_mask_;
  if (outcome.stop != Stop::System || !system || !system(outcome)) return false;
  outcome = {.instructions = outcome.instructions, .slot_cycles = outcome.slot_cycles};
  return true;
}

void Machine::rotate(int64_t count) {
  constexpr size_t kMostKept = size_t{1} << 24;
  const std::vector<std::optional<Reg>>& window = isa_.window->by_code;
  const auto distance = static_cast<size_t>(std::abs(count));
  if (distance == 0) return;
  if (distance > window.size()) fail("the register window moves by more than its size");
  if (count < 0 && outer_windows_.size() < distance) fail("the program returns from the outermost register window");
  if (outer_windows_.size() > kMostKept)
    fail("calls are nested beyond the limit of {} registers in windows", kMostKept);
  const auto reg = [&](size_t code) { return window[code].value_or(0); };
  const auto move = [&](size_t from, size_t to) {
    tape_[slots_[reg(to)]] = get(reg(from));
    set_undefined(reg(to), undefined(reg(from)));
    pipeline_.rename(reg(from), reg(to));
  };
  if (count > 0) {
    for (size_t i = 0; i < distance; ++i) outer_windows_.emplace_back(get(reg(i)), undefined(reg(i)));
    for (size_t i = distance; i < window.size(); ++i) move(i, i - distance);
    for (size_t i = window.size() - distance; i < window.size(); ++i) {
      static const std::string cause = "a register that has come into the window and has not been written";
      set(reg(i), kJunk);
      set_undefined(reg(i), {.bits = term::ones(isa_.word), .cause = &cause});
    }
    return;
  }
  for (size_t i = window.size(); i-- > distance;) move(i - distance, i);
  for (size_t i = distance; i-- > 0; outer_windows_.pop_back()) {
    set(reg(i), outer_windows_.back().first);
    set_undefined(reg(i), outer_windows_.back().second);
  }
}

bool Machine::execute(const Compiled& step, Outcome& outcome) {
  tape_[predicted_] = static_cast<Bits>(&step == remembered_);
  bool meets_undefined = !step.cause.empty() || (step.reads & undefined_registers_).any();
  if (!step.transfers.empty()) {
    tape_.run(step.first, step.middle);
    for (const Transfer& load : step.transfers) {
      if (load.is_store || tape_[load.guard] == 0) continue;
      tape_[load.value] = memory_.load(tape_[load.address], load.bytes);
      meets_undefined = meets_undefined || memory_.may_be_undefined(tape_[load.address], load.bytes);
    }
  }
  tape_.run(step.middle, step.last);
  const std::string* const cause = meets_undefined ? follow_undefined(step) : nullptr;
  const auto figure = [&](size_t i) { return static_cast<int>(tape_[step.figures[i]]); };
  const Figures figures{.issue = figure(0), .latency = figure(1), .busy = figure(2)};
  const Pipeline::Stall stall = pipeline_.issue(step.usage, figures);
  ++outcome.instructions;
  if (observer) observe(step, stall, figures.issue);
  if (tape_[step.stops] != 0) return survives(step, outcome);
  for (const Transfer& store : step.transfers) {
    if (!store.is_store || tape_[store.guard] == 0) continue;
    program_.check_store(tape_[store.address], store.bytes);
    memory_.store(tape_[store.address], store.bytes, tape_[store.value]);
    if (meets_undefined)
      memory_.set_undefined(tape_[store.address], store.bytes, {.bits = shadow_[store.value], .cause = cause});
  }
  if (step.rotates) rotate(term::as_signed(tape_[step.rotation], isa_.word));
  for (const auto& [reg, value] : step.writes) tape_[reg] = tape_[value];
  undefined_registers_ &= ~step.written;
  if (meets_undefined) keep_undefined(step, cause);
  return true;
}

void Machine::predict(const Compiled& branch, bool was_taken) {
  if (was_taken && tape_[branch.target] <= branch.pointer) remembered_ = &branch;
  if (!was_taken && remembered_ == &branch) remembered_ = nullptr;
}

bool Machine::run_slot(Compiled& jump, Outcome& outcome) {
  if (jump.next == nullptr) jump.next = fetch(jump.end, {});
  if (jump.next == nullptr) fail_at(jump.placed->where, "the jump lacks its delay slot");
  const Compiled& slot = *jump.next;
  if (tape_[jump.skips_slot] == 0) {
    const int64_t start = pipeline_.now();
    const bool goes_on = execute(slot, outcome);
    if (slot.does_nothing) outcome.slot_cycles += pipeline_.now() - start;
    return goes_on;
  }
  outcome.slot_cycles += model_.annulled();
  if (observer) {
    observer({.placed = slot.placed,
              .address = slot.pointer & ~state_mask_,
              .start = pipeline_.now(),
              .issue = model_.annulled(),
              .is_annulled = true});
  }
  pipeline_.idle(model_.annulled());
  return true;
}

inline bool Machine::move_on(Compiled& step, Outcome& outcome, Bits& pointer, Compiled**& link) {
  const bool jumps = tape_[step.jumps] != 0;
  pointer = jumps ? tape_[step.target] : step.end;
  link = jumps ? &step.taken : &step.next;
  if (step.is_branch) predict(step, jumps);
  if (step.has_slot) {
    if (!run_slot(step, outcome)) return false;
    if (!jumps) std::tie(pointer, link) = std::pair(step.next->end, &step.next->next);
  }
  if (tape_[loop_count_] != 0 && !jumps && loops_back(pointer)) link = &step.taken;
  return true;
}

Outcome Machine::run(Bits pointer, Bits end, const Limits& limits) {
  constexpr uint64_t kClockInterval = 1 << 16;
  Outcome outcome;
  pipeline_ = {};
  remembered_ = nullptr;
  pointer = program_.in_own_state(pointer);
  Compiled* step = nullptr;
  Compiled** link = &step;  // Where the instruction at `pointer` may already be known.
  const auto stop = [&](Stop why) {
    if (step == nullptr) fail("the run starts at an undefined symbol");
    outcome.stop = why;
    outcome.last = step->placed;
    outcome.address = step->pointer & ~state_mask_;
  };
  for (uint64_t turn = 1; (pointer ^ end) > state_mask_; ++turn) {
    if (*link == nullptr || (*link)->pointer != pointer)
      *link = fetch(pointer, step == nullptr ? isa::PrefixState() : step->prefixes);
    if (*link == nullptr) {
      stop(Stop::Undefined);
      break;
    }
    const bool has_jumped = step != nullptr && link == &step->taken && tape_[step->jumps] != 0;
    step = *link;
    refill_ = has_jumped ? step->straddle : 0;
    pipeline_.idle(refill_);
    if (outcome.instructions >= limits.instructions || (turn % kClockInterval == 0 && limits.deadline.passed())) {
      stop(Stop::Limit);
      break;
    }
    if (!execute(*step, outcome) || !move_on(*step, outcome, pointer, link)) break;
  }
  outcome.next = pointer;
  outcome.cycles = pipeline_.now();
  outcome.result_wait = pipeline_.wait_for(isa::members(model_.target().abi.all_results()));
  return outcome;
}

bool Machine::loops_back(Bits& pointer) {
  if (!isa_.hardware_loop || (pointer ^ get(isa_.hardware_loop->end)) > state_mask_) return false;
  --tape_[loop_count_];
  pointer = get(isa_.hardware_loop->start) | (pointer & state_mask_);
  return true;
}

std::pair<Bits, Bits> Machine::return_address(Bits callee) const {
  constexpr Bits kMargin = 15;
  Bits link = term::ones(isa_.word) - kMargin;
  if (isa_.window == nullptr) return {link | (callee & state_mask_), link};
  // The return must not rotate the register window. The top bits of the link may encode a rotation, so clear them until
  // they do not.
  const isa::Effect leave = effect_of(isa::parse_one(isa_, model_.target().abi.return_text));
  const auto value = [&](const Term& of) {
    return term::evaluate(of, [&](const Term& variable) { return variable == isa_.nearby ? callee : link; });
  };
  while (leave.rotation && link != 0 && value(leave.rotation) != 0) link = link >> 1 & ~kMargin;
  return {link, leave.target ? value(leave.target) : link};
}

Outcome Machine::call(Bits pointer, std::span<const Bits> arguments, const Limits& limits) {
  const isa::Abi& abi = model_.target().abi;
  const unsigned word = isa_.word;
  const Bits stack = stack_start();
  pointer = program_.in_own_state(pointer);
  // Bits that an earlier run left undefined count as ordinary inputs now.
  undefined_registers_.reset();
  if (isa_.window != nullptr) {
    // An earlier run may have left a pending window rotation in a special register.
    for (const Reg reg : isa::members(isa_.writable() & ~isa_.window->members & ~abi.all_arguments())) set(reg, 0);
    outer_windows_.clear();
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i < abi.arguments.size()) {
      set(abi.arguments[i], arguments[i]);
      continue;
    }
    const Bits offset = abi.home_area + ((i - abi.arguments.size()) * (word / 8));
    memory_.store(abi.stack_grows_up ? stack - offset - (word / 8) : stack + offset, word / 8, arguments[i]);
  }
  for (const auto& [reg, symbol] : abi.symbol_registers) {
    if (symbols_.contains(symbol)) set(reg, symbols_.at(symbol));
  }
  const auto [link, end] = return_address(pointer);
  set(abi.stack_pointer, stack);
  set(abi.link, link);
  const Outcome outcome = run(pointer, end, limits);
  if (outcome.stop == Stop::Returned && ((outcome.next ^ pointer) & state_mask_) != 0)
    fail("the function returns to its caller in the wrong state");
  return outcome;
}

void Machine::construct(const linker::Image& image, const Limits& limits) {
  for (const Bits address : image.constructors) {
    const Outcome outcome = call(memory_.load_defined(address, isa_.word / 8, "a constructor"), {}, limits);
    if (outcome.stop == Stop::Returned) continue;
    fail_at(outcome.last->where, "a constructor does not return: it {} at '{}'", describe(outcome.stop),
            isa::print(outcome.last->written));
  }
}

Bits Machine::stack_start() const {
  if (stack_) return *stack_;
  const Bits middle = term::sign_bit(std::min(isa_.word, 32U));
  return (middle - (middle >> 4)) & -Bits{model_.target().abi.stack_alignment};
}

}  // namespace whittle::sim

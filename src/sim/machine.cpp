#include "sim/machine.hpp"

#include "term/walk.hpp"

namespace whittle::sim {
namespace {

Stop stop_for(isa::Event event) {
  if (event == isa::Event::Trap) return Stop::Trap;
  return event == isa::Event::System ? Stop::System : Stop::Leave;
}

}  // namespace

std::string_view describe(Stop stop) {
  constexpr std::array<std::string_view, 6> kTexts{
      "returned", "trapped", "called the system", "left the exception handler", "faulted", "reached its limit"};
  return kTexts.at(static_cast<size_t>(stop));
}

Machine::Machine(const Model& model, const code::Image& image)
    : model_(model), image_(image), memory_(model.target().isa->big_endian), predicted_(tape_.add(isa::predicted())) {
  for (const isa::Register& reg : model.target().isa->registers) slots_.push_back(tape_.add(reg.value));
  for (const auto& [start, bytes] : image.segments) {
    for (size_t i = 0; i < bytes.size(); ++i) {
      if (bytes[i] != 0) memory_.store(start + i, 1, static_cast<uint8_t>(bytes[i]));
    }
  }
}

void Machine::set(Reg reg, Bits value) {
  const Term& model = model_.target().isa->registers[reg].value;
  if (!model.is_const()) tape_[slots_[reg]] = value & term::ones(model.width());
}

Machine::Compiled Machine::compile(Bits address, const code::Image::Placed& placed) {
  const isa::Instruction& instruction = placed.instruction;
  const isa::Isa& isa = *instruction.form->isa;
  const isa::Effect effect = effect_of(instruction);
  term::Substitution settle;
  settle.set(isa.pc, term::like(isa.pc, address));
  for (const Term& undefined : effect.undefined) settle.set(undefined, term::like(undefined, kJunk));
  settle.set(isa::taken(), settle(effect.jumps));
  const auto slot = [&](const Term& value) { return tape_.add(settle(value)); };
  // A value that is read after the registers are written must not share the slot of one.
  const auto own_slot = [&](const Term& value) {
    const Term settled = settle(value);
    return tape_.add(isa.register_of(settled)
                         ? term::intern({.op = term::Op::ZExt, .width = settled.width(), .args = {settled}})
                         : settled);
  };

  tape_.forget();
  Compiled step;
  step.placed = &placed;
  step.address = address;
  step.end = address + instruction.form->bytes;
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
  for (const auto& [reg, value] : effect.writes)
    step.writes.emplace_back(slots_[reg], effect.writes.size() > 1 ? own_slot(value) : slot(value));
  const Term never = term::truth(false);
  step.event = effect.event;
  step.stops = slot(effect.fault | (effect.event == isa::Event::Barrier ? never : effect.raises));
  step.fault = slot(effect.fault);
  step.code = slot(effect.code ? effect.code : never);
  step.jumps = own_slot(effect.jumps);
  step.target = own_slot(effect.target ? effect.target : never);
  step.skips_slot = own_slot(effect.skips_slot);
  step.has_slot = effect.has_slot;
  step.is_branch = model_.target().core.remembers_loop && !effect.jumps.is_const();
  const isa::FormTiming& timing = model_.timing(*instruction.form);
  step.figures = {slot(instantiate(instruction, timing.issue)), slot(instantiate(instruction, timing.latency)),
                  slot(instantiate(instruction, timing.busy))};
  step.last = tape_.size();
  step.usage = model_.usage(instruction);
  return step;
}

Machine::Compiled& Machine::fetch(Bits address) {
  std::unique_ptr<Compiled>& step = compiled_[address];
  if (step) return *step;
  if (const auto hole = image_.holes.find(address); hole != image_.holes.end()) throw InputError(hole->second);
  const auto placed = image_.instructions.find(address);
  if (placed == image_.instructions.end()) fail("control reaches {:#x}, where there is no instruction", address);
  step = std::make_unique<Compiled>(compile(address, placed->second));
  return *step;
}

bool Machine::execute(const Compiled& step, Outcome& outcome) {
  tape_[predicted_] = static_cast<Bits>(&step == remembered_);
  if (!step.transfers.empty()) {
    tape_.run(step.first, step.middle);
    for (const Transfer& load : step.transfers) {
      if (!load.is_store && tape_[load.guard] != 0) tape_[load.value] = memory_.load(tape_[load.address], load.bytes);
    }
  }
  tape_.run(step.middle, step.last);
  const auto figure = [&](size_t i) { return static_cast<int>(tape_[step.figures[i]]); };
  const Figures figures{.issue = figure(0), .latency = figure(1), .busy = figure(2)};
  const Pipeline::Stall stall = pipeline_.issue(step.usage, figures);
  ++outcome.instructions;
  if (observer) {
    observer({.placed = step.placed,
              .address = step.address,
              .start = pipeline_.now() - figures.issue,
              .stall = stall,
              .wait_states = step.usage.wait_states,
              .issue = figures.issue});
  }
  if (tape_[step.stops] != 0) {
    outcome.stop = tape_[step.fault] != 0 ? Stop::Fault : stop_for(step.event);
    outcome.address = step.address;
    outcome.code = tape_[step.code];
    return false;
  }
  for (const Transfer& store : step.transfers) {
    if (store.is_store && tape_[store.guard] != 0) memory_.store(tape_[store.address], store.bytes, tape_[store.value]);
  }
  for (const auto& [reg, value] : step.writes) tape_[reg] = tape_[value];
  return true;
}

void Machine::predict(const Compiled& branch, bool was_taken) {
  if (was_taken && tape_[branch.target] <= branch.address) remembered_ = &branch;
  if (!was_taken && remembered_ == &branch) remembered_ = nullptr;
}

bool Machine::run_slot(Compiled& jump, Outcome& outcome) {
  if (jump.next == nullptr) jump.next = &fetch(jump.end);
  const Compiled& slot = *jump.next;
  if (tape_[jump.skips_slot] == 0) return execute(slot, outcome);
  if (observer) {
    observer({.placed = slot.placed,
              .address = slot.address,
              .start = pipeline_.now(),
              .issue = model_.annulled(),
              .is_annulled = true});
  }
  pipeline_.idle(model_.annulled());
  return true;
}

Outcome Machine::run(Bits address, Bits end, const Limits& limits) {
  constexpr uint64_t kClockInterval = 1 << 16;
  Outcome outcome;
  pipeline_ = {};
  remembered_ = nullptr;
  Compiled* step = nullptr;
  Compiled** link = &step;  // Where the instruction at `address` may already be known.
  for (uint64_t turn = 1; address != end; ++turn) {
    if (*link == nullptr || (*link)->address != address) *link = &fetch(address);
    step = *link;
    if (outcome.instructions >= limits.instructions || (turn % kClockInterval == 0 && limits.deadline.passed())) {
      outcome.stop = Stop::Limit;
      outcome.address = address;
      break;
    }
    if (!execute(*step, outcome)) break;
    const bool jumps = tape_[step->jumps] != 0;
    address = jumps ? tape_[step->target] : step->end;
    link = jumps ? &step->taken : &step->next;
    if (step->is_branch) predict(*step, jumps);
    if (!step->has_slot) continue;
    if (!run_slot(*step, outcome)) break;
    if (!jumps) std::tie(address, link) = std::pair(step->next->end, &step->next->next);
  }
  outcome.cycles = pipeline_.now();
  outcome.result_wait = pipeline_.wait_for(model_.target().abi.results);
  return outcome;
}

Outcome Machine::call(Bits address, std::span<const Bits> arguments, const Limits& limits) {
  const isa::Abi& abi = model_.target().abi;
  const unsigned word = model_.target().isa->word;
  const Bits stack = (term::sign_bit(word) - (term::sign_bit(word) >> 4)) & -Bits{abi.stack_alignment};
  const Bits end = term::ones(word) - 15;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i < abi.arguments.size()) {
      set(abi.arguments[i], arguments[i]);
      continue;
    }
    const Bits offset = abi.home_area + ((i - abi.arguments.size()) * (word / 8));
    memory_.store(abi.stack_grows_up ? stack - offset - (word / 8) : stack + offset, word / 8, arguments[i]);
  }
  for (const auto& [reg, symbol] : abi.symbol_registers) {
    if (image_.symbols.contains(symbol)) set(reg, image_.symbols.at(symbol));
  }
  set(abi.stack_pointer, stack);
  set(abi.link, end);
  return run(address, end, limits);
}

}  // namespace whittle::sim

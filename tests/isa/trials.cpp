#include "isa/trials.hpp"

#include "common/test.hpp"
#include "isa/assembler.hpp"
#include "isa/check.hpp"
#include "isa/emulator.hpp"
#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/floats.hpp"
#include "term/invert.hpp"
#include "term/walk.hpp"

namespace whittle::test {
namespace {

using isa::Reg;
using term::Term;

constexpr Bits kSlotBytes = 192;
constexpr Bits kUnusedCall = 9999;

bool is_float_class(const isa::RegisterClass* registers) {
  return registers != nullptr && contains(std::array{"f", "low_float", "s", "double"}, registers->name);
}

void put_bytes(Bits value, unsigned bytes, Bits at, State& state) { state.store(at, bytes, value, false); }

/// An address before its low bits are dropped.
Term unmasked(const Term& address) {
  return term::Substitution([](const Term& part) {
    return part.is(term::Op::And) && part[1].is_const() && (part[1].value() | 3) == term::ones(part.width()) ? part[0]
                                                                                                             : part;
  })(address);
}

}  // namespace

bool has_floats(const isa::Form& form) {
  return std::ranges::any_of(form.operands, is_float_class, &isa::Operand::registers);
}

TrialMaker::TrialMaker(const isa::Target& target, uint64_t seed)
    : target_(target),
      isa_(*target.isa),
      random_(seed),
      needs_alignment_(isa_.spec.name == "arm" || isa_.spec.name == "thumb2") {}

Trial TrialMaker::make(const isa::Form& form, bool runs) {
  // A store-conditional that did not run would leave what its reservation has loaded.
  runs = runs || (isa_.dialect.store_conditional && matches(form.mnemonic, *isa_.dialect.store_conditional));
  for (int tries = 0; tries < 5000; ++tries) {
    Trial trial;
    if (!place(form, trial)) continue;
    const isa::Effect effect = effect_of(trial.instruction);
    const Valuation value(trial.instruction, effect, trial.start);
    do {
      fill_registers(effect, trial);
    } while (effect.predicate && (value(effect.predicate) != 0) != runs);
    if (effect.touches_memory()) aim(unmasked(effect.accesses[0].address), effect, trial);
    if (!is_sound(effect, trial)) continue;
    if (effect.target) aim(unmasked(effect.target), effect, trial);
    if (!finish(effect, trial)) continue;
    next_slot_ += kSlotBytes;
    return trial;
  }
  throw std::logic_error("no state lets this run: " + form.pattern());
}

/// Picks the operands, and puts the instruction near the middle of the memory.
bool TrialMaker::place(const isa::Form& form, Trial& trial) {
  trial.address = next_slot_ + (kSlotBytes / 2) + (random_.below(4) * isa_.granule);
  std::optional<isa::Instruction> drawn = isa::random_instruction(form, random_, trial.address);
  if (!drawn) return false;
  const bool is_data = needs_alignment_ && !form.meaning().actions.target;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    Bits& value = drawn->arguments[i].value;
    if (form.operands[i].kind == isa::Operand::Kind::Label)
      value = next_slot_ + (random_.below(kSlotBytes) & -Bits{is_data ? 4 : isa_.granule});
    if (form.mnemonic.starts_with(target_.system.mnemonic)) value = 0;
  }
  const std::optional<Bits> bytes = isa::encode(*drawn, trial.address);
  if (!bytes) return false;
  trial.instruction = must(isa::decode(form, *bytes, trial.address));
  State& start = trial.start;
  start = {.address = trial.address, .mode = isa_.state, .base = next_slot_, .memory = std::string(kSlotBytes, 0)};
  const isa::Actions& actions = trial.instruction.form->meaning().actions;
  for (Bits at = 0; at < kSlotBytes; at += 4) {
    if (actions.accesses.empty()) {
      start.memory.replace(at, 4, illegal_instruction(isa_, isa_.state));
    } else {
      // The entries of a table of branches are short distances.
      put_bytes(random_.next() & (form.timing == "table_jump" ? 0x000f000f : ~Bits{0}), 4, next_slot_ + at, start);
    }
  }
  put_bytes(*bytes, form.bytes, trial.address, start);
  return true;
}

/// Values at the ends of the format and of the integers, and near `other`, where sums cancel and ties arise.
Bits TrialMaker::float_value(unsigned width, Bits other) {
  const term::FloatFormat format = term::FloatFormat::of(width == 64);
  const Bits sign = random_.one_in(2) ? term::sign_bit(width) : 0;
  if (random_.one_in(6)) return ((other + random_.below(3) - 1) ^ sign) & term::ones(width);
  const auto bias = static_cast<Bits>(format.bias());
  const Bits near = random_.below(3);
  const Bits half = bias / 2;
  const Bits top = 2 * bias;
  const std::array<Bits, 8> ends{0,          0,       1 + near,          half + near, top - half + near,
                                 top - near, top + 1, random_.below(top)};
  const std::array<Bits, 8> offsets{0, -near, -near, near, 30 + near, format.precision - near, near - 127, 127 - near};
  const Bits exponent = random_.one_in(2) ? random_.pick(ends) : bias + random_.pick(offsets);
  return sign | (exponent * format.smallest_normal()) | random_.edgy(format.precision - 1);
}

void TrialMaker::fill_registers(const isa::Effect& effect, Trial& trial) {
  std::vector<Bits>& values = trial.start.registers;
  values.clear();
  for (const isa::Register& reg : isa_.registers) values.push_back(random_.next() & term::ones(reg.value.width()));
  const isa::Form& form = *trial.instruction.form;
  const bool is_double = form.mnemonic.ends_with(".d");
  const isa::RegisterClass* const floats =
      !has_floats(form) ? nullptr : &isa_.classes.at(isa_.classes.contains("f") ? "f" : "s");
  const std::vector<Reg> reads = isa::members(effect.reads);
  Bits last = 0;
  for (const Reg reg : reads) {
    const unsigned width = isa_.registers[reg].value.width();
    Bits value = random_.edgy(width);
    if (floats != nullptr && floats->members[reg]) {
      value = is_double ? float_value(64, last)
                        : float_value(32, last) | (random_.one_in(20) ? random_.next() : ~Bits{0}) << 32;
    } else if (width < 8) {
      // Sticky flags show only where they were clear.
      value =
          random_.next() & (isa_.registers[reg].name.ends_with("flags") ? random_.next() & random_.next() : ~Bits{0});
    } else if (random_.one_in(3)) {
      // Comparisons are seldom true of unrelated values.
      value = last;
    } else if (random_.one_in(4) && !form.operands.empty()) {
      value = random_.pick(trial.instruction.arguments).value;
    }
    last = values[reg] = value & term::ones(width);
  }
  fill_doubles(last, trial);
  // QEMU's user mode cannot have a division trap.
  if (const std::optional<Reg> traps = isa_.find_register("div_0_trp")) values[*traps] = 0;
  if (form.mnemonic.starts_with(target_.system.mnemonic)) values[target_.system.number] = kUnusedCall;
}

/// Gives a double to each operand that spans two registers.
void TrialMaker::fill_doubles(Bits last, Trial& trial) {
  const isa::Form& form = *trial.instruction.form;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (!form.operands[i].is_register() || form.operands[i].registers->span != 2) continue;
    last = float_value(64, last);
    trial.start.registers[trial.instruction.arguments[i].value] = last & term::ones(32);
    trial.start.registers[trial.instruction.arguments[i].value + 1] = last >> 32;
  }
}

/// Changes one register, or one word that is loaded, so that `address` is likely to lie in the trial's memory.
void TrialMaker::aim(const Term& address, const isa::Effect& effect, Trial& trial) {
  State& state = trial.start;
  const Valuation value(trial.instruction, effect, state);
  std::vector<Term> inputs = term::variables(address);
  std::erase_if(inputs, [&](const Term& input) {
    return input.width() != isa_.word || input == isa_.pc || input == isa_.nearby;
  });
  if (inputs.empty()) return;
  const Term& input = random_.pick(inputs);
  const Bits wanted = state.base + (random_.below(kSlotBytes) & (random_.one_in(2) ? ~Bits{0} : ~Bits{7}));
  const term::Demand demand = term::invert(address, input, term::exactly(term::like(address, wanted))).demand;
  const Bits aimed =
      (value(demand.value) & value(demand.mask)) | (random_.next() & ~value(demand.mask) & term::ones(isa_.word));
  if (const std::optional<Reg> reg = isa_.register_of(input)) {
    state.registers[*reg] = aimed;
  } else if (const isa::Access* load = value.source_of(input); load != nullptr && value(load->guard) != 0) {
    // The instruction itself stays as it is.
    const Bits at = value(load->address);
    if (at + load->bytes() <= trial.address || at >= trial.address + 4)
      state.store(at, load->bytes(), aimed, isa_.big_endian);
  }
}

/// Whether QEMU can be trusted with the accesses and the operands.
bool TrialMaker::is_sound(const isa::Effect& effect, const Trial& trial) const {
  const Valuation value(trial.instruction, effect, trial.start);
  if (needs_alignment_ && value(effect.fault) != 0) return false;
  // QEMU 7.2 counts on into the upper half.
  if (const isa::Instruction& tried = trial.instruction; tried.form->mnemonic == "ctzw") {
    const Bits counted = trial.start.registers[tried.arguments[1].value];
    if (counted != 0 && static_cast<uint32_t>(counted) == 0) return false;
  }
  return std::ranges::all_of(effect.accesses, [&](const isa::Access& access) {
    if (value(access.guard) == 0) return true;
    const Bits at = value(access.address);
    // The ESP32 takes misaligned accesses, but the nearest processor in QEMU does not.
    if ((effect.event == isa::Event::Barrier || isa_.window != nullptr) && at % access.bytes() != 0) return false;
    return trial.start.holds(at, access.bytes()) && (!needs_alignment_ || value(unmasked(access.address)) == at);
  });
}

void TrialMaker::put(std::string_view line, Bits address, State& state) const {
  const isa::Instruction instruction = isa::parse_one(isa_, line);
  put_bytes(must(isa::encode(instruction, address)), instruction.bytes(), address, state);
}

/// Puts a reservation before a store-conditional, and a prefix before what needs one. Gives the address at which the
/// trial starts.
Bits TrialMaker::lead_in(Trial& trial) const {
  const isa::Form& form = *trial.instruction.form;
  Bits first = trial.address;
  if (const std::optional<isa::Instruction> prefix = prefix_for(isa_, form.condition))
    put(isa::print(*prefix), first -= prefix->bytes(), trial.start);
  const std::string& mnemonic = form.always().mnemonic;
  if (!isa_.dialect.store_conditional || !matches(mnemonic, *isa_.dialect.store_conditional)) return first;
  const std::string line = isa::print_exact(trial.instruction);
  const size_t exclusive = mnemonic.find("ex");
  // The register that gets the outcome is free until then.
  put(exclusive == std::string::npos
          ? (mnemonic == "sc" ? "ll $zero" : "lr" + mnemonic.substr(2, 2) + " zero") + line.substr(line.rfind(','))
          : fmt::format("ldr{} {}, {}", mnemonic.substr(exclusive),
                        isa::print_register(isa_, static_cast<Reg>(trial.instruction.arguments[0].value)),
                        line.substr(line.find('['))),
      first - 4, trial.start);
  return first - 4;
}

/// Whether an illegal instruction can wait at `end`, clear of the code from `first` to `next`.
bool TrialMaker::can_land(const State& end, Bits first, Bits next) const {
  const isa::Isa* entered = target_.states->find(end.mode);
  if (entered == nullptr || end.address % entered->granule != 0 || !end.holds(end.address, 4)) return false;
  return end.address + 4 <= first || end.address >= next;
}

/// Linux answers a call that it does not know with ENOSYS.
void TrialMaker::refuse_call(State& end, Bits junk) const {
  const isa::SystemCalls& system = target_.system;
  end.registers[system.result] = system.failure ? 89 : -38 & term::ones(isa_.word);
  if (system.failure) end.registers[*system.failure] = junk & term::ones(32);
}

/// Adds the instructions around the one under test, and works out the ends.
bool TrialMaker::finish(const isa::Effect& effect, Trial& trial) {
  State& start = trial.start;
  const isa::Instruction& instruction = trial.instruction;
  const Valuation value(instruction, effect, start);
  const Bits next = trial.address + (Bits{instruction.bytes()} * (effect.has_slot ? 2 : 1));
  const auto wait_at = [&](Bits at, unsigned mode) {
    start.memory.replace(at - start.base, 4, illegal_instruction(isa_, mode));
  };
  wait_at(next, isa_.state);
  if (!is_sound(effect, trial)) return false;
  // A delay slot adds one to a register, which may be one that the branch reads.
  const Reg counter = random_.pick(
      isa::members(effect.reads.any() && random_.one_in(2) ? effect.reads : isa::set_of(target_.abi.results)));
  if (effect.has_slot)
    put(fmt::format("addiu {}, 1", isa::print_register(isa_, counter)), next - instruction.bytes(), start);
  const Bits first = lead_in(trial);

  trial.calls_system = instruction.form->mnemonic.starts_with(target_.system.mnemonic) && value(effect.raises) != 0;
  trial.stops = value.stops() && !trial.calls_system;
  const State end = trial.stops ? start : step(instruction, effect, start);
  if (!trial.stops && !can_land(end, first, next)) return false;
  if (!trial.stops) wait_at(end.address, end.mode);
  const auto overwrites_code = [&](const isa::Access& access) {
    const Bits at = value(access.address);
    return access.is_store && value(access.guard) != 0 && at + access.bytes() > first && at < next + 4;
  };
  if (std::ranges::any_of(effect.accesses, overwrites_code)) return false;
  for (const size_t i : {0, 1}) {
    State& state = trial.ends[i] = trial.stops ? start : step(instruction, effect, start, -Bits{i});
    if (state.address != end.address || state.mode != end.mode) return false;
    if (effect.has_slot && value(effect.skips_slot) == 0)
      state.registers[counter] = (state.registers[counter] + 1) & term::ones(32);
    if (trial.calls_system) refuse_call(state, -Bits{i});
  }
  start.address = first;
  return true;
}

}  // namespace whittle::test

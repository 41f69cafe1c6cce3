// Every form of every spec is run in QEMU, and must end in the state that its terms give, and that the simulator
// reaches.

#include "common/test.hpp"
#include "isa/assembler.hpp"
#include "isa/emulator.hpp"
#include "isa/syntax.hpp"
#include "isa/trials.hpp"
#include "sim/machine.hpp"

namespace whittle::test {
namespace {

/// The forms that QEMU's user mode does not run as the machine does. docs/specs.md lists them, and worked_test.cpp and
/// windows_test.cpp hold them to other standards.
bool is_beyond_qemu(const isa::Form& form) {
  static const std::map<std::string, std::regex> by_isa{
      {"mips32", std::regex("eret")},
      {"rv32", std::regex("mret|wfi|csrr.* d, n, .*")},
      {"rv64", std::regex("mret|wfi|csrr.* d, n, .*")},
      {"arm",
       std::regex(
           R"(movs\w* pc.*|subs\w* pc.*|ldm.*\^|m[cr][cr].*|m[rs][rs].*(spsr|[im]sp|psp|[aeix]psr|primask|control|sp_ns).*|tt.*|sg|bl?xns.*)")},
      {"thumb2", std::regex("mrs.*psr|m[rs][rs].*([mp]sp|sp_ns|mask|pri|control).*|tt.*|sg|bl?xns.*|cps.* i?f")},
      {"xtensa", std::regex("rf.*|rsil.*|waiti.*|[rwx]sr .*|entry.*|movsp.*|retw.*|break.*|mul[su]h.*")}};
  // Cores store different values for `pc`.
  if (form.always().pattern() == "stmdb sp!, l") return true;
  // Its number would have to be in a register that RV32E lacks.
  if (form.mnemonic == "ecall" && !form.isa->find_register("a7")) return true;
  return std::regex_match(form.pattern(), by_isa.at(form.isa->spec.name));
}

int trials_of(const isa::Form& form) {
  if (form.bytes == 0 || form.is(isa::spec::Entry::Kind::Pooled) || form.is(isa::spec::Entry::Kind::Prefix) ||
      is_beyond_qemu(form))
    return 0;
  // A predicate holds in every other trial.
  if (form.unpredicated != nullptr) return 2;
  return has_floats(form) ? 64 : 24;
}

/// Empty if the machine ends as the spec says, in every bit that is defined.
std::string difference(const Trial& trial, const State& theirs) {
  const isa::Isa& isa = *trial.instruction.form->isa;
  const auto& [ours, other] = trial.ends;
  if (ours.address != theirs.address || ours.mode != theirs.mode) {
    return fmt::format("it should end at {:#x} in state {}, not at {:#x} in state {}", ours.address, ours.mode,
                       theirs.address, theirs.mode);
  }
  for (const isa::Reg reg : isa::members(isa.writable())) {
    const Bits defined = ~(ours.registers[reg] ^ other.registers[reg]);
    if (((ours.registers[reg] ^ theirs.registers[reg]) & defined) == 0) continue;
    return fmt::format("{} should be {:#x}, not {:#x}", isa.registers[reg].name, ours.registers[reg],
                       theirs.registers[reg]);
  }
  return ours.memory == theirs.memory ? "" : "the memory differs";
}

/// Runs all the trials in one simulator.
std::vector<State> simulate(const isa::Target& machine, const std::vector<Trial>& trials) {
  linker::Image image{.entry = kFirstSlot};
  for (const Trial& trial : trials) image.segments[kFirstSlot] += trial.start.memory;
  const sim::Model model(machine);
  sim::Machine simulator(model, image);
  const std::vector<isa::Reg> registers = isa::members(machine.isa->writable());
  std::vector<State> ends;
  for (const Trial& trial : trials) {
    State& end = ends.emplace_back(trial.start);
    for (const isa::Reg reg : registers) simulator.set(reg, end.registers[reg]);
    const sim::Outcome outcome =
        simulator.run(end.address | end.mode, trial.stops ? 0 : trial.ends[0].address, {.instructions = 3});
    end.address = outcome.address;
    if (outcome.stop == sim::Stop::Returned) {
      end.mode = static_cast<unsigned>(outcome.next & machine.isa->state_mask());
      end.address = outcome.next - end.mode;
    }
    for (const isa::Reg reg : registers) end.registers[reg] = simulator.get(reg);
    for (Bits at = end.base;
         at < end.base + end.memory.size() && !trial.instruction.form->meaning().actions.accesses.empty(); at += 8)
      end.store(at, 8, simulator.memory().load(at, 8), machine.isa->big_endian);
  }
  return ends;
}

std::string describe(const Trial& trial) {
  std::string text = fmt::format("'{}' at {:#x}", isa::print_exact(trial.instruction), trial.address);
  for (const isa::Reg reg : isa::members(effect_of(trial.instruction).reads))
    text += fmt::format(", {} = {:#x}", trial.instruction.form->isa->registers[reg].name, trial.start.registers[reg]);
  return text;
}

}  // namespace

TEST_CASE("every form behaves as it does in QEMU") {
  const isa::Target& machine = target(GENERATE(from_range(distinct_targets())));
  // Debian's QEMU lacks some extensions, which worked_test.cpp has.
  if (machine.tools.compiler.at(0).starts_with("clang")) return;
  std::map<std::string, std::string> faults;
  for (int round = 0; round < scale(); ++round) {
    TrialMaker maker(machine, round);
    std::vector<Trial> trials;
    std::vector<State> starts;
    for (const isa::Form* form : forms_to_test(*machine.isa)) {
      for (int i = trials_of(*form); i > 0; --i)
        starts.push_back(trials.emplace_back(maker.make(*form, i % 2 == 0)).start);
    }
    const auto compare = [&](std::string_view name, const std::vector<State>& ends) {
      for (size_t i = 0; i < trials.size(); ++i) {
        // Without a system, the simulator stops at a call.
        const std::string fault = trials[i].calls_system && name != "QEMU" ? "" : difference(trials[i], ends[i]);
        const std::string line = located(trials[i].instruction.form->where(), "");
        if (!fault.empty() && !faults.contains(line))
          faults[line] = fmt::format("{}, in {}: {}", describe(trials[i]), name, fault);
      }
    };
    compare("QEMU", run_to_signals(machine, starts));
    compare("the simulator", simulate(machine, trials));
  }
  for (const auto& [line, fault] : faults) FAIL_CHECK(machine.name << ", " << line << fault);
  CHECK(faults.empty());
}

}  // namespace whittle::test

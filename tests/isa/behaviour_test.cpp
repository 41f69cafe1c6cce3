// Every form of every spec is run in QEMU and in the simulator, from the same states, in one and the same program.

#include "common/tools.hpp"
#include "isa/check.hpp"
#include "isa/syntax.hpp"
#include "sim/machine.hpp"
#include "term/walk.hpp"

namespace whittle::test {
namespace {

using isa::Reg;
using term::Bits;
using term::Term;

constexpr Bits kScratchBytes = 32;
constexpr int kSystemStatus = 77;

/// The assembly around the instruction under test. {r} is the register in question, {b} a base, and {k} an offset.
struct Harness {
  std::string address;  ///< Puts the address of {k} into {b}.
  std::string load;
  std::string store;
  /// The same through the spare register {t}, for a register {r} that cannot be loaded or stored.
  std::string load_special;
  std::string store_special;
  std::string count;  ///< Adds one to {t}.
  std::string jump;
  std::string finish;                   ///< Writes the bytes from `data` to `end_of_data`, and exits.
  std::map<std::string, Bits> to_exit;  ///< With these, a system call exits with `kSystemStatus`.
};

const Harness& harness_for(const isa::Isa& isa) {
  static const std::map<std::string, Harness> harnesses{
      {"mips32",
       {.address = "lui {b}, %hi({k})\naddiu {b}, {b}, %lo({k})\n",
        .load = "lw {r}, {k}({b})\n",
        .store = "sw {r}, {k}({b})\n",
        .load_special = "lw {t}, {k}({b})\nmt{n} {t}\n",
        .store_special = "mf{n} {t}\nsw {t}, {k}({b})\n",
        .count = "addiu {t}, {t}, 1\n",
        .jump = "j {k}\nnop\n",
        .finish = "li $a0, 1\nla $a1, data\nla $a2, end_of_data\nsubu $a2, $a2, $a1\nli $v0, 4004\nsyscall\nli $a0, "
                  "0\nli $v0, 4001\nsyscall\n",
        .to_exit = {{"v0", 4001}, {"a0", kSystemStatus}}}},
      {"rv32",
       {.address = "la {b}, {k}\n",
        .load = "lw {r}, {k}({b})\n",
        .store = "sw {r}, {k}({b})\n",
        .count = "addi {t}, {t}, 1\n",
        .jump = "jump {k}, {b}\n",
        .finish =
            "li a0, 1\nla a1, data\nla a2, end_of_data\nsub a2, a2, a1\nli a7, 64\necall\nli a0, 0\nli a7, 93\necall\n",
        .to_exit = {{"a7", 93}, {"a0", kSystemStatus}}}}};
  return harnesses.at(isa.spec.name);
}

/// One instruction in one state.
struct Trial {
  isa::Instruction instruction;
  std::vector<std::string> state;  ///< An expression for each register.
  Reg base = 0;
  Reg spare = 0;
  bool is_backward = false;
  bool stops = false;
};

class Program {
 public:
  explicit Program(const isa::Target& target)
      : isa_(*target.isa), harness_(harness_for(isa_)), general_(isa_.registers[target.abi.link].file) {}

  void add_trial(const isa::Form& form) {
    for (int tries = 0; tries < 1000; ++tries) {
      const std::optional<isa::Instruction> instruction = isa::random_instruction(form, random_);
      if (instruction && try_to_add(*instruction)) return;
    }
    FAIL("no state lets '" << form.pattern() << "' run");
  }

  /// Control passes from one trial to the next, but for those that stop the program.
  std::string text() const {
    std::string code = fmt::format(".text\n{}\n.globl start\nstart:\n", fmt::join(isa_.dialect.verbatim, "\n"));
    code += fill(harness_.jump, trials[0], 0, next_label(0));
    std::string data = ".data\n.balign 65536\ndata:\n";
    term::Random bytes(7);
    for (size_t i = 0; i < trials.size(); ++i) {
      code += code_of(trials[i], i);
      data += fmt::format(".balign 16\nscratch{}: .8byte {}, {}, {}, {}\n", i, bytes.next(), bytes.next(), bytes.next(),
                          bytes.next());
      data += fmt::format("state{}: .word {}\n", i, fmt::join(trials[i].state, ", "));
    }
    return fmt::format("{}finish:\n{}{}end_of_data:\n", code, harness_.finish, data);
  }

  std::vector<Trial> trials;

 private:
  bool try_to_add(isa::Instruction instruction) {
    const size_t number = trials.size();
    const bool jumps = bool{instruction.form->meaning().actions.target};
    const std::string place = jumps ? fmt::format("taken{}", number) : fmt::format("scratch{}", number);
    for (size_t i = 0; i < instruction.arguments.size(); ++i) {
      if (instruction.form->operands[i].kind != isa::Operand::Kind::Label) continue;
      instruction.arguments[i].symbolic =
          std::make_shared<isa::Symbolic>(isa::Symbolic{.value = isa::symbol(place, isa_.word), .text = place});
    }
    const isa::Effect effect = effect_of(instruction);
    std::vector<Bits> values;
    values.reserve(isa_.registers.size());
    for (const isa::Register& reg : isa_.registers)
      values.push_back(!values.empty() && random_.one_in(2) ? values.back() : random_.edgy(reg.value.width()));
    // Comparisons are seldom true of unrelated values.
    for (const Reg reg : isa::members(effect.reads)) {
      if (random_.one_in(3)) values[reg] = values[isa::members(effect.reads)[0]];
      if (random_.one_in(5)) values[reg] = random_.one_in(2) ? 0 : instruction.arguments.back().value;
    }
    Trial trial{.instruction = instruction, .is_backward = random_.one_in(2)};
    isa::RegSet used = effect.reads | effect.written;
    for (const auto& [name, value] :
         effect.event == isa::Event::System ? harness_.to_exit : std::map<std::string, Bits>()) {
      values[isa_.register_named(name, {})] = value;
      used.set(isa_.register_named(name, {}));
    }
    for (const Bits value : values) trial.state.push_back(std::to_string(value));
    if (!aim(effect, place, values, trial)) return false;
    const std::vector<Reg> free = isa::members(isa_.writable() & ~used);
    trial.base = free[0];
    trial.spare = free[1];
    trials.push_back(std::move(trial));
    return true;
  }

  /// Points a register so that the jump or the access reaches `place`.
  bool aim(const isa::Effect& effect, const std::string& place, std::vector<Bits>& values, Trial& trial) {
    const Term address = effect.touches_memory() ? effect.accesses[0].address : effect.target;
    if (!address || isa::symbol_name(address)) return true;
    const std::vector<Term> variables = term::variables(address);
    const std::optional<Reg> reg = variables.empty() ? std::nullopt : isa_.register_of(variables[0]);
    if (!reg) return false;
    const auto at = [&](Bits value) {
      return term::evaluate(address, [&](const Term& part) {
        return part == variables[0] ? value : values[isa_.register_of(part).value_or(0)];
      });
    };
    // Barriers, which are atomic, are only defined on aligned addresses.
    const Bits misalignment = effect.event == isa::Event::None && random_.one_in(2) ? random_.below(4) : 0;
    const Bits offset = effect.target ? 0 : 8 + misalignment;
    Bits value = offset - at(0);
    while (at(value) != offset && effect.target) ++value;
    if (effect.event != isa::Event::None && effect.touches_memory() && at(value) != offset) return false;
    trial.state[*reg] = fmt::format("{}{:+}", place, term::as_signed(value & term::ones(32), 32));
    return true;
  }

  template <typename Value>
  std::string fill(const std::string& pattern, const Trial& trial, Reg reg, const Value& value) const {
    return fmt::format(fmt::runtime(pattern), fmt::arg("b", isa::print_register(isa_, trial.base)),
                       fmt::arg("t", isa::print_register(isa_, trial.spare)),
                       fmt::arg("r", isa::print_register(isa_, reg)), fmt::arg("n", isa_.registers[reg].name),
                       fmt::arg("k", value));
  }

  std::string next_label(size_t from) const {
    while (from < trials.size() && trials[from].stops) ++from;
    return from == trials.size() ? "finish" : fmt::format("trial{}", from);
  }

  /// Moves the registers from or to the trial's state.
  std::string transfer(const Trial& trial, size_t number, bool is_store) const {
    std::string plain;
    std::string special;
    for (const Reg reg : isa::members(isa_.writable().reset(trial.base))) {
      if (isa_.registers[reg].file == general_) {
        plain += fill(is_store ? harness_.store : harness_.load, trial, reg, 4 * reg);
      } else {
        special += fill(is_store ? harness_.store_special : harness_.load_special, trial, reg, 4 * reg);
      }
    }
    return fill(harness_.address, trial, 0, fmt::format("state{}", number)) +
           (is_store ? plain + special : special + plain);
  }

  /// The spare register gains one in a delay slot, and two more if the instruction jumps.
  std::string code_of(const Trial& trial, size_t number) const {
    const std::string count = fill(harness_.count, trial, 0, 0);
    const std::string to_end = fill(harness_.jump, trial, 0, fmt::format("end{}", number));
    const std::string taken = fmt::format("taken{}:\n{}{}{}", number, count, count, to_end);
    std::string line = isa::print_exact(trial.instruction);
    // A store-conditional needs its load-linked.
    if (line.starts_with("sc ")) line = fmt::format("ll $zero{}\n{}", line.substr(line.find(',')), line);
    return fmt::format("{1}.globl trial{0}\ntrial{0}:\n{2}{3}\n{4}{5}{6}end{0}:\n{7}done{0}:\n{8}", number,
                       trial.is_backward ? taken : "", transfer(trial, number, false), line,
                       trial.instruction.form->meaning().actions.has_slot ? count : "", to_end,
                       trial.is_backward ? "" : taken, transfer(trial, number, true),
                       fill(harness_.jump, trial, 0, trial.stops ? "finish" : next_label(number + 1)));
  }

  const isa::Isa& isa_;
  const Harness& harness_;
  Reg general_;
  term::Random random_{8};
};

}  // namespace

TEST_CASE("every form behaves as it does in QEMU") {
  const isa::Target& machine = target(GENERATE(from_range(built_in_targets())));
  Program program(machine);
  for (const isa::Form& form : machine.isa->forms) {
    for (int i = 0; i < (form.operands.empty() ? 1 : 16 * scale()) && !form.is_alias(); ++i) program.add_trial(form);
  }
  const auto module = module_of(machine, program.text());
  const code::Image image = code::link(std::array{static_cast<const code::Module*>(module.get())});
  const auto address = [&](std::string_view name, size_t number) {
    return image.symbols.at(fmt::format("{}{}", name, number));
  };
  const sim::Model model(machine);
  sim::Machine simulator(model, image);
  for (size_t i = 0; i < program.trials.size(); ++i) {
    program.trials[i].stops = simulator.run(address("trial", i), address("done", i), {}).stop != sim::Stop::Returned;
  }

  const ScratchFolder scratch;
  const Bits data = image.symbols.at("data");
  const std::string place_data = fmt::format("-Wl,-Tdata={:#x}", data);
  assemble(machine, program.text(), image.symbols.at("start"), scratch / "all", {place_data, "-Wl,-e,start"});
  const Finished run = emulate(machine, scratch / "all");
  INFO(machine.name << ": " << run.errors);
  REQUIRE(run.status == 0);
  sim::Memory theirs(machine.isa->big_endian);
  for (size_t i = 0; i < run.output.size(); ++i) theirs.store(data + i, 1, static_cast<uint8_t>(run.output[i]));
  gcc(machine, {"-c", scratch / "all.s", "-o", scratch / "all.o"});

  std::map<const isa::Form*, int> checks;
  std::map<const isa::Form*, int> stops;
  for (size_t i = 0; i < program.trials.size(); ++i) {
    const Trial& trial = program.trials[i];
    INFO(isa::print_exact(trial.instruction) << " from " << fmt::format("{}", fmt::join(trial.state, " ")));
    if (trial.stops && stops[trial.instruction.form]++ >= scale()) continue;
    ++checks[trial.instruction.form];
    if (trial.stops) {
      gcc(machine, {scratch / "all.o", "-o", scratch / "one",
                    fmt::format("-Wl,-Ttext={:#x},-e,trial{}", image.symbols.at("start"), i), place_data});
      const int status = emulate(machine, scratch / "one").status;
      CHECK((status > 128 || status == kSystemStatus));
      continue;
    }
    for (Bits at = address("scratch", i); at < address("state", i) + (4 * trial.state.size()); at += 4) {
      const Bits ours = simulator.memory().load(at, 4);
      if (ours == theirs.load(at, 4) || ours == (sim::kJunk & term::ones(32))) continue;
      const Bits offset = at - address("scratch", i);
      FAIL(fmt::format("{} is {:#x}, but {:#x} in QEMU",
                       offset < kScratchBytes ? "memory" : machine.isa->registers[(offset - kScratchBytes) / 4].name,
                       ours, theirs.load(at, 4)));
    }
  }
  for (const isa::Form& form : machine.isa->forms) {
    INFO(form.pattern());
    CHECK((form.is_alias() || checks[&form] > 0));
  }
}

}  // namespace whittle::test

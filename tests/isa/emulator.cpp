#include "isa/emulator.hpp"

#include "common/tools.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

/// Where Linux keeps some bits of a register in a signal's context.
struct Field {
  std::string name;  ///< Of a register; or "@address" or "@mode".
  unsigned offset = 0;
  unsigned low = 0;    ///< The lowest bit in the word there.
  unsigned from = 0;   ///< The lowest bit taken from the register.
  unsigned bits = 32;  ///< The most that are taken.
};

std::vector<Field> context_of(const isa::Isa& isa) {
  std::vector<Field> fields;
  const auto add_file = [&](const std::string& name, unsigned offset, unsigned stride) {
    for (const std::optional<isa::Reg>& reg : isa.classes.at(name).by_code) {
      const isa::Register& known = isa.registers[reg.value_or(0)];
      for (unsigned from = 0; from < known.value.width() && !known.is_wired; from += 32)
        fields.push_back({.name = known.name, .offset = offset + (from / 8), .from = from});
      offset += stride;
    }
  };
  // NOLINTBEGIN(modernize-use-designated-initializers)
  if (isa.spec.name == "mips32") {
    const unsigned half = isa.big_endian ? 4 : 0;
    fields = {{"@address", 32 + half}, {"hi", 576 + half}, {"lo", 584 + half}};
    add_file("gpr", 40 + half, 8);
  } else if (is_riscv(isa)) {
    const unsigned integers = isa.word == 64 ? 176 : 160;
    const unsigned floats = integers + (32 * isa.word / 8);
    fields = {{"@address", integers}, {"fflags", floats + 256}, {"frm", floats + 256, 5}};
    add_file("x", integers, isa.word / 8);
    if (isa.classes.contains("f")) add_file("f", floats, 8);
    // QEMU wants a single boxed even where the registers are no wider.
    for (unsigned code = 0; code < 32 && isa.classes.contains("f") && isa.forms_of("fld").empty(); ++code)
      fields.push_back({"@ones", floats + 4 + (8 * code)});
  } else if (isa.spec.name == "arm" || isa.spec.name == "thumb2") {
    fields = {{"@address", 92},
              {"@mode", 96, 5},
              {"N", 96, 31},
              {"Z", 96, 30},
              {"C", 96, 29},
              {"V", 96, 28},
              {"Q", 96, 27},
              {"GE", 96, 16},
              {"fpscr_nzcv", 496, 28},
              {"fpscr_mode", 496, 22},
              {"fpscr_flags", 496, 0, 0, 5},
              {"fpscr_flags", 496, 7, 5, 1}};
    add_file("any", 32, 4);
    if (isa.classes.contains("s")) add_file("s", 240, 4);
  } else {
    fields = {{"@address", 20}, {"callinc", 24, 16}, {"lbeg", 28}, {"lend", 32}, {"lcount", 36}, {"sar", 40}};
    add_file("a", 52, 4);
  }
  // NOLINTEND(modernize-use-designated-initializers)
  std::erase_if(fields, [&](const Field& field) { return field.name[0] != '@' && !isa.find_register(field.name); });
  return fields;
}

/// Turns states into the words that the monitor copies to and from a context, and back.
class Layout {
 public:
  explicit Layout(const isa::Isa& isa) {
    isa::RegSet missing = isa.writable();
    for (const Field& field : context_of(isa)) {
      if (!contains(offsets, field.offset)) offsets.push_back(field.offset);
      Part part{.word = static_cast<size_t>(std::ranges::find(offsets, field.offset) - offsets.begin()),
                .low = field.low,
                .from = field.from};
      if (const std::optional<isa::Reg> reg = isa.find_register(field.name)) {
        part.reg = *reg;
        part.mask = term::ones(std::min(field.bits, isa.registers[*reg].value.width()));
        missing.reset(*reg);
        registers_.push_back(part);
      } else if (field.name == "@ones") {
        ones_.push_back(part.word);
      } else {
        (field.name == "@mode" ? mode_ : address_) = part;
      }
    }
    for (const char* const fixed : {"div_0_trp", "in_user_mode"}) {
      if (const std::optional<isa::Reg> reg = isa.find_register(fixed)) missing.reset(*reg);
    }
    REQUIRE(isa.names(missing).empty());
    mode_.mask = isa.state_mask();
  }

  std::vector<Bits> pack(const State& state) const {
    std::vector<Bits> words(offsets.size());
    const auto put = [&](const Part& part, Bits value) {
      words[part.word] |= (value >> part.from & part.mask) << part.low;
    };
    for (const Part& part : registers_) put(part, state.registers[part.reg]);
    put(address_, state.address);
    put(mode_, state.mode);
    for (const size_t word : ones_) words[word] = term::ones(32);
    return words;
  }

  void unpack(const std::vector<Bits>& words, State& state) const {
    const auto get = [&](const Part& part) { return (words[part.word] >> part.low & part.mask) << part.from; };
    for (const Part& part : registers_) {
      Bits& value = state.registers[part.reg];
      value = (value & ~(part.mask << part.from)) | get(part);
    }
    state.address = get(address_);
    state.mode = static_cast<unsigned>(get(mode_));
  }

  std::vector<unsigned> offsets;

 private:
  struct Part {
    size_t word = 0;
    unsigned low = 0;
    unsigned from = 0;
    Bits mask = term::ones(32);
    isa::Reg reg = 0;
  };
  std::vector<Part> registers_;
  Part address_;
  Part mode_;
  std::vector<size_t> ones_;
};

/// Builds the monitor around its data, and runs it.
std::string run_monitor(const isa::Target& machine, std::string_view data, size_t table) {
  const ScratchFolder scratch;
  const std::string text = fmt::format(
      ".section .trials, \"awx\"\n.globl slots, table, end_of_table\nslots: .incbin \"{}\"\nend_of_table:\n"
      "table = slots + {}\n",
      scratch.write("data", data).string(), table);
  // The ESP32's compiler cannot build the monitor, so it runs without windows.
  const bool has_windows = machine.isa->window != nullptr;
  // QEMU cannot return from a signal in a program that is marked as RV32E.
  const isa::Target& plain = machine.name.starts_with("rv32e") ? target("rv32imac") : machine;
  gcc(has_windows ? target("esp8266") : plain,
      {"-O2", "-w", source_path("tests/data/monitor.c"), scratch.write("data.s", text), "-o", scratch / "monitor",
       fmt::format("-Wl,-e,_start,--section-start=.trials={:#x},--section-start=.room=0x1a358000", kFirstSlot)});
  Command command{"timeout", "300"};
  std::ranges::copy(emulator_of(machine), std::back_inserter(command));
  if (has_windows) command.emplace_back("-xtensa-abi-call0");
  command.push_back(scratch / "monitor");
  return must_run(command);
}

}  // namespace

std::string_view illegal_instruction(const isa::Isa& isa, unsigned mode) {
  if (isa.spec.name == "arm" || isa.spec.name == "thumb2") return mode == 0 ? "\xf0\xde\xf0\xe7" : "\xf0\xde\xf0\xde";
  return {isa.spec.name == "mips32" ? "\xff\xff\xff\xff" : "\0\0\0\0", 4};
}

std::vector<State> run_to_signals(const isa::Target& target, const std::vector<State>& starts) {
  constexpr size_t kPage = 4096;
  const bool big_endian = target.isa->big_endian;
  const Layout layout(*target.isa);
  State image;
  for (const State& start : starts) image.memory += start.memory;
  // Writing to a page of code is slow.
  const size_t table = ((image.memory.size() / kPage) + 2) * kPage;
  image.memory.resize(table + (4 * (1 + (layout.offsets.size() * (starts.size() + 1)))));
  Bits at = table;
  const auto append = [&](Bits word) { image.store(std::exchange(at, at + 4), 4, word, big_endian); };
  append(layout.offsets.size());
  std::ranges::for_each(layout.offsets, append);
  const Bits first_state = at;
  for (const State& start : starts) std::ranges::for_each(layout.pack(start), append);

  image.memory = run_monitor(target, image.memory, table);
  REQUIRE(image.memory.size() == at);
  std::vector<State> ends = starts;
  std::vector<Bits> words(layout.offsets.size());
  at = first_state;
  for (State& end : ends) {
    for (Bits& word : words) word = image.load(std::exchange(at, at + 4), 4, big_endian);
    layout.unpack(words, end);
    end.memory = image.memory.substr(end.base - kFirstSlot, end.memory.size());
  }
  return ends;
}

}  // namespace whittle::test

// What firmware counts on, beyond the values that it computes.

#include "common/optimized.hpp"
#include "common/tools.hpp"
#include "link/image.hpp"
#include "sim/machine.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

using term::Bits;

constexpr std::array kFamilies{"pic32", "rv32imac", "arm9", "arm9-thumb", "cortex-m4", "esp8266"};

std::string compiled(const isa::Target& machine, const std::string& source, Command flags) {
  const ScratchFolder scratch;
  flags.insert(flags.end(), {"-w", "-S", scratch.write("a.c", source), "-o", scratch / "a.s"});
  gcc(machine, flags);
  return read_text(scratch / "a.s");
}

/// A file before and after `opt`, which sees only the assembly.
struct Change {
  Change(const isa::Target& machine, const std::string& text, Command options = {}) : before(module_of(machine, text)) {
    options.insert(options.begin(), {"--effort", "40"});
    result = optimize(machine.name, "a.s", text, options);
    after = module_of(machine, result.assembly);
  }

  std::unique_ptr<assembly::Module> before;
  std::unique_ptr<assembly::Module> after;
  Optimized result;
};

isa::RegSet written_by(const assembly::Module& module, const std::string& function) {
  isa::RegSet written;
  for (const ir::Instruction& step : module.find(function)->insns) written |= step.effect->written;
  return written;
}

/// A call of the function `f` in the simulator.
struct Call {
  Call(const std::vector<const assembly::Module*>& modules, const std::vector<Bits>& arguments)
      : image(linker::link(modules)), model(modules[0]->target), machine(model, image) {
    outcome = machine.call(image.symbols.at("f"), arguments, {.instructions = 100'000});
    REQUIRE(outcome.stop == sim::Stop::Returned);
  }

  Bits result() const { return machine.get(model.target().abi.results[0]); }

  linker::Image image;
  sim::Model model;
  sim::Machine machine;
  sim::Outcome outcome;
};

}  // namespace

TEST_CASE("an interrupt handler changes no register that it has not saved") {
  // The table gives the handler's attribute, or else what it ends with.
  const auto [name, attribute, ending] = GENERATE(table<std::string, std::string, std::string>({
      {"pic32", "interrupt", ""},
      {"pic32", "interrupt, keep_interrupts_masked", ""},
      {"rv32imac", "interrupt", ""},
      {"arm9", "interrupt(\"IRQ\")", ""},
      {"arm7", "interrupt(\"FIQ\")", ""},
      {"esp8266", "", "rfe"},
  }));
  const isa::Target& machine = target(name);
  const std::string source = fmt::format(
      "extern unsigned a, b; __attribute__(({})) void f(void) {{ a = a * 42 + 0x12345678; b = (b ^ a) * 1000 + 7; }}",
      attribute);
  std::string text = compiled(machine, source, {GENERATE("-O0", "-O2")});
  if (!ending.empty()) text.replace(text.find("ret.n"), 5, ending);
  const Change change(machine, text, {"--goal", GENERATE("size", "speed")});
  INFO(name << '\n' << change.result.assembly);
  // An exception return restores the flags.
  CHECK((written_by(*change.after, "f") & ~written_by(*change.before, "f") & ~machine.isa->flags).none());
}

TEST_CASE("a handler may not gain the multiplication that a function may") {
  const std::string chain =
      "sll $v1, $v0, 2; addu $v1, $v1, $v0; sll $v1, $v1, 2; addu $v0, $v1, $v0; sll $v0, $v0, 1\n";
  const std::string frame = "addiu $sp, $sp, -8; sw $v1, 0($sp)\n{}lw $v1, 0($sp); addiu $sp, $sp, 8; {}";
  const auto code_with = [&](const std::string& end) {
    return optimize("pic32", "a.s", function_text(target("pic32"), fmt::format(fmt::runtime(frame), chain, end)),
                    {"--goal", "size"})
        .assembly;
  };
  CHECK(has(code_with("jr $ra; nop"), "mul"));
  CHECK_FALSE(has(code_with("eret"), "mul"));
}

TEST_CASE("a delay loop takes as long for each turn as it did") {
  const isa::Target& machine = target(GENERATE(from_range(kFamilies)));
  const auto [loop, level] = GENERATE(table<std::string, std::string>({
      {"for (volatile int i = 0; i < n; ++i) {}", "-O2"},
      {"while (n--) __asm__ volatile(\"\");", "-Os"},
      {"while (n--) __asm__ volatile(\"nop\");", "-O2"},
      {"for (int i = 0; i < n; ++i) {}", "-O0"},
  }));
  const Change change(machine, compiled(machine, "void f(int n) {" + loop + "}", {level}));
  const auto hundred_turns = [](const assembly::Module& module) {
    return Call({&module}, {110}).outcome.cycles - Call({&module}, {10}).outcome.cycles;
  };
  INFO(machine.name << '\n' << change.result.assembly);
  CHECK(hundred_turns(*change.before) >= 200);
  CHECK(hundred_turns(*change.after) == hundred_turns(*change.before));
}

TEST_CASE("a key that is wiped from the stack stays wiped") {
  const isa::Target& machine = target(GENERATE(from_range(kFamilies)));
  const std::string level = GENERATE("-O0", "-O2");
  const auto copies_left = [&](const std::string& wipe) {
    const Change change(machine, compiled(machine,
                                          "unsigned f(const unsigned *secret, unsigned x) { volatile unsigned key[2];"
                                          "key[0] = secret[0]; key[1] = secret[0]; x = (x ^ key[0]) + (key[1] >> 3);" +
                                              wipe + "return x; } unsigned secret = 0x5ec2e7a1;",
                                          {level}));
    UNSCOPED_INFO(change.result.assembly);
    const auto count = [](const assembly::Module& module) {
      Call call({&module}, {Call({&module}, {0, 0}).image.symbols.at("secret"), 5});
      int found = 0;
      for (Bits below = 4; below <= 128; below += 4)
        found += call.machine.memory().load(call.machine.stack_start() - below, 4) == 0x5ec2e7a1 ? 1 : 0;
      return found;
    };
    return std::pair(count(*change.before), count(*change.after));
  };
  CHECK(copies_left("").first == 2);
  CHECK(copies_left("key[0] = 0; key[1] = 0;") == std::pair(0, 0));
}

TEST_CASE("accesses to a device keep their number, width and order") {
  const isa::Target& machine = target(GENERATE(from_range(kFamilies)));
  const std::string source = R"(
    struct uart { unsigned status, control; unsigned char low, high; };
    unsigned f(volatile struct uart *u) {
      u->control = 0x55; u->control = 0xaa;
      (void)u->status;
      u->low = 0; u->high = 0;
      u->control |= 1;
      return u->status - u->status + (u->control & 0xff);
    })";
  const Change change(machine, compiled(machine, source, {"-O2"}), {"--goal", GENERATE("size", "speed")});
  const auto accesses = [](const assembly::Module& module) {
    std::string text;
    for (const ir::Instruction& step : module.find("f")->insns) {
      for (const isa::Access& access : step.effect->accesses)
        text += fmt::format("{}{} ", access.is_store ? 'w' : 'r', access.bytes());
    }
    return text;
  };
  INFO(change.result.assembly);
  CHECK(has(accesses(*change.before), "w4 w4 r4 "));
  CHECK(accesses(*change.after) == accesses(*change.before));
}

TEST_CASE("a variable on the stack keeps its accesses, unless it is known not to be volatile") {
  const isa::Target& machine = target("rv32imac");
  const std::string source = "int f(int x) { volatile int copy = x; return copy + 1; }";
  const auto is_loaded = [&](const Command& flags, const Command& options) {
    return has(Change(machine, compiled(machine, source, flags), options).result.assembly, "\tlw\t");
  };
  CHECK(is_loaded({"-O2"}, {}));
  CHECK_FALSE(is_loaded({"-O2"}, {"--memory", "plain"}));
  CHECK(is_loaded({"-O2", "-g"}, {"--memory", "plain"}));
  CHECK(has(optimize("rv32imac", "a.c", source, {"--memory", "plain"}).assembly, "\tlw\t"));
  // Only the other variable is volatile.
  const std::string both = "int f(int x) { volatile int kept = x; int copy = x; return kept + copy; }";
  const std::string code = optimize("rv32imac", "a.c", both, {"--", "-O0", "-fomit-frame-pointer"}).code();
  CHECK(split(code, "w").size() == 3);
}

TEST_CASE("a global register variable has its value at each call") {
  const auto [name, home] = GENERATE(table<std::string, std::string>(
      {{"pic32", "s7"}, {"rv32imac", "s11"}, {"arm9", "r9"}, {"arm9-thumb", "r6"}, {"esp8266", "a14"}}));
  const isa::Target& machine = target(name);
  const std::string variable = fmt::format("register unsigned task __asm__(\"{}\");", home);
  const auto callee = module_of(machine, compiled(machine, variable + "unsigned g(void) { return task++; }", {"-O2"}));
  const std::string caller =
      "unsigned g(void); unsigned f(unsigned x) { unsigned old = task; task = x * 3; x = g(); x += task; task = old; "
      "return x; }";
  const Change change(machine, compiled(machine, variable + caller, {GENERATE("-O0", "-O2")}));
  INFO(change.result.assembly);
  CHECK(Call({change.after.get(), callee.get()}, {7}).result() == 43);
}

TEST_CASE("a global register variable in a scratch register is never borrowed") {
  const isa::Target& machine = target("rv32imac");
  const std::string body =
      "unsigned f(unsigned x, unsigned y) { unsigned a = x + y, b = x ^ y; return (a << 3) - (b >> 1) + a * b; }";
  // These are all that is free, once the others are fixed.
  std::string variables;
  Command fixed;
  isa::RegSet homes;
  for (const std::string home : {"a2", "a3"}) {
    variables += fmt::format("register unsigned in_{0} __asm__(\"{0}\");", home);
    fixed.push_back("-ffixed-" + home);
    homes.set(machine.isa->register_named(home, {}));
  }
  const auto borrows = [&](const Command& flags, Command options) {
    options.insert(options.begin(), {"--memory", "plain", "--reserve", "a6,a7,t0,t1,t2,t3,t4,t5,t6"});
    return (written_by(*Change(machine, compiled(machine, variables + body, flags), options).after, "f") & homes).any();
  };
  fixed.insert(fixed.begin(), "--");
  CHECK(borrows({"-O0"}, {}));
  CHECK_FALSE(borrows({"-O0"}, fixed));
  CHECK_FALSE(borrows({"-O0", "-g"}, {}));
}

TEST_CASE("code that saves its registers through the library's routines still runs") {
  const isa::Target& machine = target("rv32imac");
  const std::string runtime = source_path("bench/programs/runtime");
  const Change change(machine,
                      compiled(machine, read_text(source_path("bench/programs/compression.c")),
                               {"-Os", "-msave-restore", "-I", runtime}),
                      {"--goal", "size"});
  REQUIRE(has(change.before->source.text, "__riscv_save_"));
  CHECK(change.result.assembly != change.before->source.text);
  const auto output = [&](const assembly::Module& module) {
    const ScratchFolder scratch;
    gcc(machine, {scratch.write("a.s", module.source.text), runtime + "/start.S", runtime + "/check.c", "-lgcc", "-o",
                  scratch / "a"});
    const Finished run = emulate(machine, scratch / "a");
    CHECK(run.status == 0);
    return run.output;
  };
  CHECK(output(*change.after) == output(*change.before));
}

TEST_CASE("constant-time code takes the same time for all data") {
  const isa::Target& machine = target(GENERATE("pic32", "rv32imac", "arm7", "arm7-thumb", "esp8266"));
  const std::string body = GENERATE("unsigned mask = -(x >> 31); return (y & mask) | (z & ~mask);",
                                    "return x * 10245 + (y ^ z);", "x ^= y; return ((x | -x) >> 31) - 1;");
  const Change change(machine,
                      compiled(machine, "unsigned f(unsigned x, unsigned y, unsigned z) {" + body + "}", {"-O1"}),
                      {"--constant-time", "--goal", "size"});
  const auto timings = [](const assembly::Module& module) {
    std::set<int64_t> cycles;
    for (const Bits x : {0U, 5U, 0x12345U, 0x87654321U}) cycles.insert(Call({&module}, {x, 5, x + 1}).outcome.cycles);
    return cycles.size();
  };
  INFO(change.result.assembly);
  CHECK(timings(*change.after) <= timings(*change.before));
  CHECK(change.result.functions[0].at("gains_data_timing") == false);
}

}  // namespace whittle::test

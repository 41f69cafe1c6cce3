// What GCC's dump says of a function, and how that is tied to its assembly.

#include "toolchain/facts.hpp"

#include <absl/strings/str_replace.h>

#include "common/tools.hpp"
#include "support/text.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::test {
namespace {

constexpr std::array kWithGcc{"pic32",      "rv32imac",  "rv32gc",     "arm9",
                              "arm7-thumb", "cortex-m0", "cortex-m4f", "esp8266"};

toolchain::rtl::Annotated annotated(const std::string& name, const std::string& source, Command flags = {}) {
  const ScratchFolder scratch;
  flags.emplace_back("-w");
  return toolchain::Compiler(target(name), {.flags = flags}).annotated_assembly(scratch.write("a.c", source));
}

std::unique_ptr<assembly::Module> with_facts(const std::string& name, const std::string& source,
                                             const Command& flags = {}) {
  return toolchain::read_annotated(target(name), "a.s", annotated(name, source, flags));
}

ir::CompilerFacts facts_of(const std::string& name, const std::string& source, const Command& flags = {}) {
  const std::shared_ptr<const ir::CompilerFacts> facts = with_facts(name, source, flags)->find("f")->facts;
  REQUIRE(facts != nullptr);
  return *facts;
}

/// Without the registers that are live everywhere.
std::string named(const std::string& name, const isa::RegSet& set) {
  const isa::Abi& abi = target(name).abi;
  return target(name).isa->names(set & ~isa::RegSet(abi.saved | abi.reserved).set(abi.stack_pointer).set(abi.link));
}

}  // namespace

TEST_CASE("GCC says which registers hold results") {
  const auto [name, type, results] = GENERATE(table<std::string, std::string, std::string>({
      {"pic32", "int", "v0"},
      {"pic32", "_Complex double", "v0, v1, a0, a1"},
      {"rv32imac", "long long", "a0, a1"},
      {"rv32gc", "_Complex float", "fa0, fa1"},
      {"rv32gc", "struct { float x; int n; }", "a0, fa0"},
      {"rv64gc", "long long", "a0"},
      {"rv64gc", "long double", "a0, a1"},
      {"cortex-m4f", "double", "s0, s1"},
      {"cortex-m0", "int __attribute__((vector_size(16)))", "r0, r1, r2, r3"},
      {"esp8266", "struct { int a[4]; }", "a2, a3, a4, a5"},
  }));
  const std::string source = "typedef " + type + " T; extern T kept; static T f(void) { return kept; } void *p = f;";
  CHECK(named(name, facts_of(name, source).at_return) == results);
  CHECK(named(name, facts_of(name, "void f(int *p) { *p = 1; }").at_return).empty());
}

TEST_CASE("a tail call for which GCC lists no arguments may read any") {
  const std::string name = GENERATE("rv32imac", "rv64gc");
  const std::string source = "long g(long, long); long f(long x, long y) { return g(x + 1, y); }";
  CHECK(named(name, facts_of(name, source).calls.at("g").reads) == "a0, a1");
  CHECK(has(named(name, facts_of(name, source, {"-msave-restore"}).calls.at("g").reads), "a0, a1, a2"));
}

TEST_CASE("GCC says what each call reads, and whether it returns") {
  const ir::CompilerFacts facts = facts_of("rv32imac", R"(
    int one(int), pair(int, long long), varied(int, ...), renamed(int) __asm__("other");
    void die(void) __attribute__((noreturn)), by_hand(void);
    int f(int x, int (*p)(int, int, int)) {
      if (x == 9) die();
      by_hand();
      __asm__ volatile("call by_hand" ::: "ra");
      return one(x) + pair(x, x) + varied(1) + varied(1, 2, 3, 4) + p(x, x, x) + renamed(x);
    })");
  CHECK(named("rv32imac", facts.calls.at("one").reads) == "a0");
  CHECK(named("rv32imac", facts.calls.at("one").results) == "a0");
  CHECK(named("rv32imac", facts.calls.at("pair").reads) == "a0, a1, a2");
  CHECK(named("rv32imac", facts.calls.at("varied").reads) == "a0, a1, a2, a3");
  CHECK(named("rv32imac", facts.calls.at("").reads).starts_with("a0, a1, a2"));
  CHECK(facts.calls.contains("other"));
  CHECK(facts.calls.at("die").never_returns);
  CHECK_FALSE(facts.calls.at("one").never_returns);
  CHECK_FALSE(facts.calls.contains("by_hand"));
  CHECK_FALSE(facts.calls_returns_twice);
  CHECK(facts_of("pic32", "int g(void) __attribute__((returns_twice)); int f(void) { return g() + 1; }",
                 {"-mabicalls", "-fpic"})
            .calls_returns_twice);
}

TEST_CASE("GCC says which registers are live throughout") {
  const isa::Isa& isa = *target("arm9").isa;
  const std::string source = "register int task __asm__(\"r8\"); int g(void); int f(void) { return g() + 1; }";
  CHECK(isa.names(facts_of("arm9", source).globals) == "r8");
  CHECK_FALSE(facts_of("arm9", source).has_frame_pointer);
  CHECK(isa.names(facts_of("arm9", source, {"-fno-omit-frame-pointer"}).always_live) == "fp");
}

TEST_CASE("GCC says which accesses are spills, and which are volatile") {
  const std::string name = GENERATE(from_range(kWithGcc));
  std::string source = "int g(void); int f(int *p) { volatile int v = 1; int sum = 0;";
  for (int i = 0; i < 20; ++i) source += fmt::format("int x{0} = p[{0}];", i);
  source += "g();";
  for (int i = 0; i < 20; ++i) source += fmt::format("sum = sum * x{} + g();", i);
  const auto module = with_facts(name, source + "return sum + v; }");
  const auto count = [&](bool ir::Instruction::* flag) {
    return std::ranges::count_if(module->find("f")->insns, [&](const ir::Instruction& step) {
      return step.*flag && step.effect->touches_memory();
    });
  };
  INFO(module->source.text);
  CHECK(count(&ir::Instruction::is_volatile) == 2);
  CHECK(count(&ir::Instruction::is_spill) >= 12);
  CHECK_FALSE(module->find("f")->facts->has_only_plain_accesses);
  CHECK(facts_of(name, "int f(int *p) { return p[0] + p[1]; }").has_only_plain_accesses);
  CHECK(facts_of(name, "int f(int *p) { return __atomic_load_n(p, __ATOMIC_RELAXED); }").has_volatile);
}

TEST_CASE("an empty asm is a barrier where it stands") {
  const std::string name = GENERATE(from_range(kWithGcc));
  const auto module = with_facts(name, R"(
    #define STEP(n) *p = n; __asm__ volatile("" ::: "memory");
    void g(void);
    void f(volatile int *p, int x) { __asm__ volatile(""); STEP(1) if (x) { STEP(2) g(); __asm__ volatile(""); } STEP(3) })",
                                 {"-Os", GENERATE("-g", "-g0")});
  std::string order;
  for (const ir::Instruction& step : module->find("f")->insns) {
    if (step.is_fence() && !order.ends_with('|')) order += '|';
    if (step.is_volatile && step.effect->touches_memory()) order += 's';
    if (step.link()) order += 'c';
  }
  INFO(module->source.text);
  CHECK(order == "|s|s|c|s|");
  CHECK(module->find("f")->obstacle.empty());
}

TEST_CASE("each function of real code has facts, and asking for them changes no code") {
  const std::string name = GENERATE(from_range(kWithGcc));
  const Command flags{GENERATE("-O0", "-Os"), "-g", "-I", source_path("bench/programs/runtime")};
  const toolchain::Compiler compiler(target(name), {.flags = flags});
  const std::string path = source_path("bench/programs/printing.c");
  const auto module = toolchain::read_annotated(target(name), "a.s", compiler.annotated_assembly(path));
  CHECK(split(module->source.text, " \t\n") == split(compiler.assembly(path), " \t\n"));
  for (const ir::Function& function : module->functions) {
    INFO(name << ' ' << function.name);
    REQUIRE(function.facts != nullptr);
    CHECK(function.facts->calls.empty() == std::ranges::none_of(function.insns, [&](const ir::Instruction& step) {
            const std::string callee = step.effect->target ? isa::symbol_name(step.effect->target).value_or("") : "";
            return !callee.empty() && !ir::is_local_label(callee) && !step.instruction.form->is_invented;
          }));
  }
}

TEST_CASE("code that the compiler did not write is left alone") {
  const std::string by_hand =
      R"(__asm__(".text; .type h, %function\nh: add r0, r0, #1; add r0, r0, #1; bx lr\n.size h, .-h");)";
  for (const char* const more : {"", "int f(void) { return 1; }"})
    CHECK(has(with_facts("arm9", by_hand + more)->find("h")->protection, "inline assembly"));
}

TEST_CASE("notes that do not agree with the code give no facts") {
  using toolchain::rtl::annotate;
  const ScratchFolder scratch;
  const std::string source =
      scratch.write("a.c", R"(int g(int); int f(int x) { __asm__("" : "+r"(x)); return g(x) + 1; })");
  Command arguments = toolchain::rtl::dump_options(scratch / "dump");
  arguments.insert(arguments.end(), {"-O2", "-S", source, "-o", scratch / "a.s"});
  gcc(target("rv32im"), arguments);
  const std::string assembly = read_text(scratch / "a.s");
  const std::string dump = read_text(scratch / "dump");
  const auto read = [](toolchain::rtl::Annotated given) {
    return *toolchain::read_annotated(target("rv32im"), "a.s", std::move(given))->find("f");
  };
  CHECK(read(annotate(assembly, dump)).facts->calls.contains("g"));
  CHECK(read(annotate(assembly, "")).facts == nullptr);
  CHECK(read(annotate(assembly, "")).protection.empty());
  CHECK(has(read(annotate(assembly, dump.substr(0, dump.find("\n(")))).protection, "inline assembly"));
  CHECK(read(annotate(assembly, dump.substr(0, dump.find("(call_insn")))).facts == nullptr);
  for (const auto& [from, to] : {std::pair("exit block uses", "exit uses"), std::pair("(call_insn ", "(call_insn 9")}) {
    const ir::Function function = read(annotate(assembly, absl::StrReplaceAll(dump, {{from, to}})));
    CHECK(function.facts == nullptr);
    CHECK(has(function.protection, "inline assembly"));
  }
  CHECK(read(annotate(assembly, absl::StrReplaceAll(dump, {{R"(("g"))", R"(("h"))"}}))).facts->calls.empty());

  const std::string packed = pack(annotate(assembly, dump));
  CHECK(read(toolchain::rtl::unpack(packed)).facts != nullptr);
  const toolchain::rtl::Annotated edited =
      toolchain::rtl::unpack(absl::StrReplaceAll(packed, {{"a0,a0,1", "a1,a0,1"}}));
  CHECK(edited.functions.empty());
  CHECK_FALSE(has(edited.assembly, "whittle"));
}

}  // namespace whittle::test

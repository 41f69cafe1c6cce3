// What compilers write is understood, survives being shuffled, and breaks nothing when it is mangled.

#include "analysis/contract.hpp"
#include "analysis/indirect_jumps.hpp"
#include "asm/write/rewrite.hpp"
#include "common/mangle.hpp"
#include "common/test.hpp"
#include "ipa/contracts.hpp"
#include "link/image.hpp"
#include "support/text.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::test {
namespace {

struct Compilation {
  std::string target;
  std::string compiler;  ///< Empty for the target's own.
  std::string flags;
  std::string file = "switches.c";

  toolchain::Compiler tools(const std::string& more = "") const {
    return {test::target(target), {.compiler = split_words(compiler), .flags = split_words(flags + more)}};
  }
  std::string assembly(const std::string& more = "") const {
    return tools((file.ends_with(".c") ? "" : " -xc++") + more).assembly(source_path("tests/data/" + file));
  }
};

std::vector<Compilation> compilations() {
  std::vector<Compilation> all{
      {.target = "rv32imac", .compiler = "", .flags = "-Os -msave-restore -mcmodel=medany -mexplicit-relocs"},
      {.target = "rv32imac", .compiler = "", .flags = "-O2 -freorder-blocks-and-partition"},
      {.target = "arm7", .compiler = "", .flags = "-O2"}};
  for (const std::string name : {"pic32", "rv32imac", "arm9", "arm9-thumb", "cortex-m4", "esp8266"}) {
    for (const std::string flags : {"-O0", "-Os", "-O2 -ffunction-sections"})
      all.push_back({.target = name, .compiler = "", .flags = flags});
    all.push_back(
        {.target = name, .compiler = name == "pic32" ? "clang-22" : "", .flags = "-O2", .file = "exceptions.txt"});
    if (name == "esp8266") continue;
    for (const std::string compiler : {"", "clang-22"})
      all.push_back(
          {.target = name, .compiler = compiler, .flags = name == "pic32" ? "-O2 -mabicalls -fPIC" : "-O2 -fPIC"});
  }
  return all;
}

/// Swaps two stretches that control cannot run into, and has some steps written anew.
ir::Function shuffled(ir::Function function, term::Random& random) {
  std::vector<ir::Instruction>& steps = function.insns;
  std::vector<size_t> cuts;
  for (size_t i = 1; i <= steps.size(); ++i) {
    if (analysis::ends_path(function, i) && (i == steps.size() || !steps[i].is_glued)) cuts.push_back(i);
  }
  if (cuts.size() > 2) {
    const std::span<const size_t> cut = std::span(cuts).subspan(random.below(cuts.size() - 2));
    const std::span<ir::Instruction> both = std::span(steps).subspan(cut[0], cut[2] - cut[0]);
    std::ranges::rotate(both, both.begin() + static_cast<ptrdiff_t>(cut[1] - cut[0]));
    for (auto& [label, step] : function.labels) {
      if (step >= cut[0] && step < cut[2]) step = step < cut[1] ? step + cut[2] - cut[1] : step + cut[0] - cut[1];
    }
  }
  for (ir::Instruction& step : steps) {
    if (!step.is_pinned && random.one_in(6)) step.statement = random.pick(steps).statement;
  }
  return function;
}

std::vector<ir::Function> shuffled_functions(const assembly::Module& module, term::Random& random) {
  std::vector<ir::Function> changed;
  for (const ir::Function& function : module.functions) {
    for (int tries = 0; tries < 4 && (changed.empty() || changed.back().name != function.name); ++tries) try {
        analysis::Cfg(function, module.target).loops();
        ir::Function candidate = shuffled(function, random);
        assembly::check_writable(module, candidate);
        changed.push_back(std::move(candidate));
      } catch (const Unsupported&) {
        continue;  // It moved what is pinned.
      }
  }
  return changed;
}

/// Each step that can be reached, with where it leads.
std::vector<std::string> graph_of(const ir::Function& function, const isa::Target& machine) {
  const analysis::Cfg cfg(function, machine);
  std::vector<std::string> lines;
  for (const size_t index : cfg.order()) {
    std::string& line =
        lines.emplace_back(fmt::format("{}: {} ->", index, function.insns[index].instruction.form->pattern()));
    for (const size_t next : cfg[index].successors()) line += fmt::format(" {}", next);
  }
  return lines;
}

bool has_same_steps(const ir::Function& a, const ir::Function& b) {
  return std::ranges::equal(a.insns, b.insns, {}, &ir::Instruction::instruction, &ir::Instruction::instruction);
}

}  // namespace

TEST_CASE("every function that a compiler writes is understood, and can be written in another order") {
  term::Random random(1);
  size_t functions = 0;
  size_t written = 0;
  for (const Compilation& compilation : compilations()) {
    INFO(compilation.target << ' ' << compilation.compiler << ' ' << compilation.flags << ' ' << compilation.file);
    const isa::Target& machine = target(compilation.target);
    const auto module = module_of(machine, compilation.assembly(" -g"));
    CHECK(assembly::rewrite(*module, module->functions) == module->source.text);
    for (const ir::Function& function : module->functions) {
      INFO(function.name);
      CHECK((function.protection + function.unreadable).empty());
      CHECK_NOTHROW(analysis::Cfg(function, machine).loops());
    }
    const std::vector<ir::Function> changed = shuffled_functions(*module, random);
    const auto again = assembly::read_again(*module, assembly::rewrite(*module, changed));
    for (const ir::Function& function : changed) {
      INFO(function.name);
      CHECK(has_same_steps(function, *again->find(function.name)));
      CHECK(graph_of(function, machine) == graph_of(*again->find(function.name), machine));
    }
    functions += module->functions.size();
    written += changed.size();

    const ScratchFolder scratch;
    Command assembler = compilation.tools().assembler();
    assembler.insert(assembler.end(), {"-o", scratch / "out.o", scratch.write("out.s", again->source.text)});
    const Finished assembled = run_program(assembler);
    INFO(assembled.errors);
    CHECK(assembled.status == 0);
  }
  CHECK(written > functions / 2);
}

TEST_CASE("debug information changes neither steps nor contracts") {
  for (const std::string name : {"pic32", "rv32imac", "arm9", "arm9-thumb", "cortex-m4", "esp8266"}) {
    const Compilation compilation{.target = name, .compiler = "", .flags = GENERATE("-O0", "-Os")};
    const auto plain = module_of(target(name), compilation.assembly());
    const auto debug = module_of(target(name), compilation.assembly(" -g"));
    const auto contracts = ipa::contracts_of(*plain, {});
    for (const auto& [function, contract] : ipa::contracts_of(*debug, {})) {
      INFO(name << ' ' << function);
      CHECK(has_same_steps(*plain->find(function), *debug->find(function)));
      CHECK(plain->find(function)->labels == debug->find(function)->labels);
      CHECK(plain->find(function)->bytes() == debug->find(function)->bytes());
      CHECK(contracts.at(function).reserved == contract.reserved);
    }
  }
}

TEST_CASE("mangled assembly gives a result or a clean error") {
  const std::string macros = R"(
.macro step r, by=1, rest:vararg
.if \by > 0 && \by != 3
.rept \by
nop
.endr
.elseif !\by
.exitm
.else
.L\@: .irpc c, 12
.endr
.endif
.endm
other .req r4
N = 1 << 1
stepper: step a0, N; step a1, by=3
1: .ifdef N; .word 1b, N; .endif
)";
  term::Random random(2);
  size_t results = 0;
  size_t errors = 0;
  for (const std::string name : {"pic32", "rv32imac", "arm9", "arm9-thumb", "cortex-m4", "esp8266"}) {
    const std::array seeds{
        Compilation{.target = name, .compiler = "", .flags = "-Os -fasynchronous-unwind-tables"}.assembly() + macros,
        Compilation{
            .target = name, .compiler = name == "pic32" ? "clang-22" : "", .flags = "-O2", .file = "exceptions.txt"}
            .assembly()};
    for (int i = 0; i < 60 * scale(); ++i) try {
        const std::string text = mangled(random.pick(seeds), random);
        INFO(text);
        const auto module = module_of(target(name), text);
        ipa::contracts_of(*module, {});
        linker::is_all_in_reach(*module);
        REQUIRE(assembly::rewrite(*module, {}) == module->source.text);
        assembly::read_again(*module, assembly::rewrite(*module, shuffled_functions(*module, random)));
        ++results;
      } catch (const InputError& error) {
        REQUIRE(has(error.what(), "test.s"));
        ++errors;
      }
  }
  CHECK(results > errors);
  CHECK(errors > 0);
}

}  // namespace whittle::test

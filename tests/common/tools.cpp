#include "common/tools.hpp"

#include <sys/resource.h>

#include "support/text.hpp"

namespace whittle::test {

Command joined(std::initializer_list<Command> parts) {
  Command all;
  for (const Command& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

namespace {

/// The target whose GCC links programs for this one.
const isa::Target& linking(const isa::Target& machine) { return machine.fallback_tools ? target("esp8266") : machine; }

/// Does with LLVM's programs what GCC's driver would do, but for linking. The result is what is left for the linker.
Command translate(const isa::Tools& llvm, const Command& arguments, const ScratchFolder& scratch) {
  Command options;
  for (const std::string& word : arguments) {
    if (word.size() > 1 && word[0] == '-' && contains(std::string_view("ODIfgw"), word[1])) options.push_back(word);
  }
  const auto output = [&](std::string_view stage, const std::string& name) -> std::string {
    return contains(arguments, stage) ? *(std::ranges::find(arguments, "-o") + 1) : (scratch / name).string();
  };
  Command left = arguments;
  for (size_t i = 0; i < left.size(); ++i) {
    if (i > 0 && left[i - 1] == "-o") continue;
    if (left[i].ends_with(".c")) {
      const std::string middle = scratch / "middle.ll";
      must_run(joined({llvm.compiler, llvm.clang_flags, llvm.front_flags, options, {"-S", left[i], "-o", middle}}));
      left[i] = output("-S", "compiled.s");
      must_run(joined({llvm.back_end, {middle, "-o", left[i]}}));
    }
    if (left[i].ends_with(".s") && !contains(arguments, "-S")) {
      const std::string source = std::exchange(left[i], output("-c", fmt::format("{}.o", i)));
      must_run(joined({llvm.assembler, {source, "-o", left[i]}}));
    }
  }
  return contains(arguments, "-S") || contains(arguments, "-c") ? Command() : left;
}

}  // namespace

std::string must_run(const Command& command) {
  Finished finished = run_program(command);
  if (finished.status != 0)
    FAIL(fmt::format("{} exits with {}:\n{:.3000}", fmt::join(command, " "), finished.status, finished.errors));
  return std::move(finished.output);
}

std::string binutil(const isa::Target& target, std::string_view tool) {
  const std::string& compiler = linking(target).tools.compiler[0];
  return compiler.substr(0, compiler.rfind("gcc")).append(tool);
}

void gcc(const isa::Target& target, const Command& arguments) {
  const ScratchFolder scratch;
  const Command left = target.fallback_tools ? translate(*target.fallback_tools, arguments, scratch) : arguments;
  if (left.empty()) return;
  Command bare{"-nostdlib", "-static", "-Wl,--no-relax,--build-id=none"};
  // Debian's assembler would put a sync before each ll, for the sake of another processor.
  if (target.isa->spec.name == "mips32") bare.emplace_back("-Wa,-mno-fix-loongson3-llsc");
  const isa::Tools& tools = linking(target).tools;
  must_run(joined({tools.compiler, tools.flags, bare, left}));
}

std::string assemble(const isa::Target& target, const std::string& text, term::Bits address, const std::string& program,
                     const Command& flags) {
  write_atomically(program + ".s", text);
  gcc(target, joined({{program + ".s", "-o", program, fmt::format("-Wl,-Ttext={:#x}", address)}, flags}));
  must_run({binutil(target, "objcopy"), "-O", "binary", "-j", ".text", program, program + ".bin"});
  return must_run({"cat", program + ".bin"});
}

term::Bits address_of(const isa::Target& target, const std::string& program, std::string_view symbol) {
  for (const std::string& line : split(must_run({binutil(target, "nm"), "-g", "-P", program}), "\n")) {
    const std::vector<std::string> words = split(line, " ");
    if (words[0] == symbol) return std::stoul(words.at(2), nullptr, 16);
  }
  throw std::logic_error(fmt::format("{} has no symbol {}", program, symbol));
}

Command emulator_of(const isa::Target& target) {
  // QEMU's models of the Cortex-M do not start in user mode.
  static const std::map<std::string, Command> by_core{
      {"arm7tdmi", {"qemu-arm", "-cpu", "ti925t"}},      {"arm946e-s", {"qemu-arm", "-cpu", "arm946"}},
      {"cortex-m0", {"qemu-arm", "-cpu", "cortex-a15"}}, {"cortex-m0plus", {"qemu-arm", "-cpu", "cortex-a15"}},
      {"lx106", {"qemu-xtensa", "-cpu", "lx106"}},       {"lx6", {"qemu-xtensa", "-cpu", "de233_fpu"}}};
  // Some programs are meant to trap.
  const rlimit no_core{.rlim_cur = 0, .rlim_max = 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const isa::Isa& isa = *target.isa;
  if (isa.spec.name == "mips32") return {isa.big_endian ? "qemu-mips" : "qemu-mipsel", "-cpu", "4KEm"};
  if (isa.spec.name == "thumb2" || target.core.name == "cortex-m23") return {"qemu-arm", "-cpu", "max"};
  if (!is_riscv(isa)) return by_core.at(target.core.name);
  std::string processor = isa.spec.name;
  if (isa.forms_of("clz").empty()) processor += ",zba=false,zbb=false,zbs=false";
  if (!isa.forms_of("pack").empty()) processor += ",zbkb=true";
  if (isa.forms_of("fld").empty()) processor += ",d=false";
  return {fmt::format("qemu-riscv{}", isa.word), "-cpu", processor};
}

Finished emulate(const isa::Target& target, const std::string& program) {
  return run_program(joined({emulator_of(target), {program}}));
}

}  // namespace whittle::test

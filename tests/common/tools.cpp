#include "common/tools.hpp"

#include <sys/resource.h>

namespace whittle::test {

std::string must_run(const Command& command) {
  Finished finished = run_program(command);
  if (finished.status != 0)
    FAIL(fmt::format("{} exits with {}:\n{:.3000}", fmt::join(command, " "), finished.status, finished.errors));
  return std::move(finished.output);
}

void gcc(const isa::Target& target, const Command& arguments) {
  Command command = target.tools.compiler;
  const Command bare{"-nostdlib", "-static", "-Wl,--no-relax,--build-id=none"};
  // Debian's assembler would put a sync before each ll, for the sake of another processor.
  if (target.isa->spec.name == "mips32") command.emplace_back("-Wa,-mno-fix-loongson3-llsc");
  for (const Command* words : {&target.tools.flags, &bare, &arguments})
    command.insert(command.end(), words->begin(), words->end());
  must_run(command);
}

std::string assemble(const isa::Target& target, const std::string& text, term::Bits address, const std::string& program,
                     const Command& flags) {
  write_atomically(program + ".s", text);
  Command arguments{program + ".s", "-o", program, fmt::format("-Wl,-Ttext={:#x}", address)};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  gcc(target, arguments);
  const std::string& compiler = target.tools.compiler[0];
  must_run({compiler.substr(0, compiler.rfind("gcc")) + "objcopy", "-O", "binary", "-j", ".text", program,
            program + ".bin"});
  return must_run({"cat", program + ".bin"});
}

Finished emulate(const isa::Target& target, const std::string& program) {
  static const std::map<std::string, Command> emulators{
      {"pic32", {"qemu-mipsel", "-cpu", "4KEm"}},
      {"m4k-be", {"qemu-mips", "-cpu", "4KEm"}},
      {"rv32im", {"qemu-riscv32", "-cpu", "rv32,zba=false,zbb=false,zbs=false"}},
      {"rv32imb", {"qemu-riscv32", "-cpu", "rv32"}}};
  // Some programs are meant to trap.
  const rlimit no_core{.rlim_cur = 0, .rlim_max = 0};
  setrlimit(RLIMIT_CORE, &no_core);
  Command command = emulators.at(target.name);
  command.push_back(program);
  return run_program(command);
}

}  // namespace whittle::test

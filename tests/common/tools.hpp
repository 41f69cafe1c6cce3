#pragma once

#include "common/test.hpp"
#include "support/process.hpp"

/// The outside programs that the tests hold whittle to: GCC, LLVM, binutils and QEMU.
namespace whittle::test {

Command joined(std::initializer_list<Command> parts);
/// Runs a program that must succeed, and returns its output.
std::string must_run(const Command& command);
/// The name of one of the target's binutils, such as "objdump". Those of the ESP32 are the ESP8266's.
std::string binutil(const isa::Target& target, std::string_view tool);
/// Runs the target's GCC, with the target's flags, for a program without libraries. For the ESP32, LLVM compiles and
/// assembles the `.c` and `.s` files, and the ESP8266's linker, which cannot relocate `call8`, links them.
void gcc(const isa::Target& target, const Command& arguments);
/// Assembles and links `text` into `program`, and returns the bytes of its code, which starts at `address`.
std::string assemble(const isa::Target& target, const std::string& text, term::Bits address, const std::string& program,
                     const Command& flags = {});
/// The address of a global symbol in a linked program.
term::Bits address_of(const isa::Target& target, const std::string& program, std::string_view symbol);
/// QEMU, with the processor that is nearest to the target's.
Command emulator_of(const isa::Target& target);
Finished emulate(const isa::Target& target, const std::string& program);

}  // namespace whittle::test

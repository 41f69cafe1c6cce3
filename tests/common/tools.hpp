#pragma once

#include "common/test.hpp"
#include "support/process.hpp"

/// The outside programs that the tests hold whittle to: GCC, binutils and QEMU.
namespace whittle::test {

/// Runs a program that must succeed, and returns its output.
std::string must_run(const Command& command);
/// Runs the target's GCC, with the target's flags, for a program without libraries.
void gcc(const isa::Target& target, const Command& arguments);
/// Assembles and links `text` into `program`, and returns the bytes of its code, which starts at `address`.
std::string assemble(const isa::Target& target, const std::string& text, term::Bits address, const std::string& program,
                     const Command& flags = {});
Finished emulate(const isa::Target& target, const std::string& program);

}  // namespace whittle::test

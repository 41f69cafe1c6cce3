#pragma once

#include "asm/read/module.hpp"
#include "toolchain/rtl/notes.hpp"

namespace whittle::toolchain {

/// Reads assembly, and gives each function the facts that GCC's notes hold of it. A function whose notes are missing,
/// or do not agree with its code, gets none.
std::unique_ptr<assembly::Module> read_annotated(const isa::Target& target, std::string file, rtl::Annotated annotated,
                                                 const assembly::Reading& reading = {});

}  // namespace whittle::toolchain

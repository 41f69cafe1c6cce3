#pragma once

#include "asm/read/module.hpp"
#include "toolchain/rtl/notes.hpp"

namespace whittle::toolchain {

/// Reads assembly, and gives each function the facts from GCC's RTL dump. A function that is missing from the dump, or
/// whose code does not agree with it, gets none.
std::unique_ptr<assembly::Module> read_annotated(const isa::Target& target, std::string file, rtl::Annotated annotated,
                                                 const assembly::Reading& reading = {});

}  // namespace whittle::toolchain

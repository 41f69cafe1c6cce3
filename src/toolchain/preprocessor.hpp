#pragma once

#include "asm/read/module.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::toolchain {

/// Whether a file is assembly that goes through the C preprocessor: a `.S` file, or a `.s` file under
/// `-x assembler-with-cpp`.
bool is_preprocessed(const std::string& path, const Build& build);

/// Fails if a file that was read as plain assembly holds a directive of the C preprocessor, which the assembler takes
/// for a comment. It passes if the build says that the file goes straight to the assembler.
void check_needs_no_preprocessor(const assembly::Module& module, const Build& build);

}  // namespace whittle::toolchain

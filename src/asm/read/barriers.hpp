#pragma once

#include "asm/read/module.hpp"

/// The instructions that stand for statements which the spec does not describe.
namespace whittle::assembly {

/// The instruction on either side of inline assembly. It reads every register, and may change any but the stack
/// pointer.
Instruction fence_at(const Module& module, size_t statement);

/// The opaque instruction for an instruction that cannot be read, or for a directive that may emit one. Throws
/// `Unsupported` if it might jump.
Instruction opaque_insn(const Module& module, size_t statement);

/// Whether a source file has code of its own under a name. That need not do what a library's routine of the name does.
/// A linked program holds the library's, and its statements have no lines.
bool defines_own(const Module& module, const std::string& name);

/// What a statement does, if the spec lists it among its routines.
std::vector<Instruction> routine_insns(const Module& module, size_t statement);

/// The jump that a call of one of the spec's `table_callees` amounts to.
Instruction dispatch_insn(const Instruction& call, const std::string& table, const isa::Abi& abi);

/// The instruction of no bytes that repeats a hardware loop from the label `start`.
Instruction repeat_insn(const isa::Isa& isa, const std::string& start, size_t statement);

/// The function with its inline assembly taken for plain code.
Function without_fences(Function function);

}  // namespace whittle::assembly

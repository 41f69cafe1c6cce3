#pragma once

#include "asm/read/module.hpp"

/// The instructions that stand for statements which the spec does not describe.
namespace whittle::assembly {

/// The instruction on either side of inline assembly. It reads every register, and may change any but the stack
/// pointer.
Instruction fence_at(const Module& module, size_t statement);

/// The bytes that an unknown instruction is taken to have.
unsigned usual_bytes(const isa::Isa& isa);

/// The opaque instruction for an instruction that cannot be read, or for a directive that may emit one. Throws
/// `Unsupported` if it might jump.
Instruction opaque_insn(const Module& module, size_t statement);

/// Whether a source file defines `name` itself, in which case it need not behave like the library routine of that name.
/// False for a linked program (whose statements have no line numbers), since that holds the library's own code.
bool defines_own(const Module& module, const std::string& name);

/// What a statement does, if the spec lists it among its routines.
std::vector<Instruction> routine_insns(const Module& module, size_t statement);

/// The jump that a call of one of the spec's `table_callees` amounts to.
Instruction dispatch_insn(const Instruction& call, const std::string& table, const isa::Abi& abi);

/// The zero-size pseudo-instruction that branches back to `start` at the end of a hardware loop.
Instruction repeat_insn(const isa::Isa& isa, const std::string& start, size_t statement);

/// The function with its inline assembly treated as ordinary code.
Function without_fences(Function function);

}  // namespace whittle::assembly

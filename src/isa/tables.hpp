#pragma once

#include "isa/settings.hpp"
#include "isa/target.hpp"

/// The tables of core and target files. docs/specs.md lists their keys.
namespace whittle::isa {

Core read_core(const Settings& table, const std::string& name);
Abi read_abi(const Settings& table, const Isa& isa);
SystemCalls read_system_calls(const Settings& table, const Isa& isa);
Tools read_tools(const Settings& table);
ElfMatch read_elf_match(const Settings& table);

}  // namespace whittle::isa

#pragma once

#include "export/gcc/plan.hpp"

namespace whittle::exporter::gcc {

/// The function that a reproducer defines.
inline constexpr const char* kReproducerName = "example";

/// Files of C that each do what the rule's example does, with its inputs and its results in different places.
std::vector<std::string> c_reproducers(const Plan& plan, const isa::Abi& abi, const Port& port);

/// A file that hands the rule's example to peephole2 as RTL. After a branch, it holds one instruction more.
std::string rtl_reproducer(const Plan& plan, const isa::Abi& abi, const Port& port);

}  // namespace whittle::exporter::gcc

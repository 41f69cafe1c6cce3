#pragma once

#include "export/gcc/plan.hpp"

namespace whittle::exporter::gcc {

/// A C file whose function is the rule's example in RTL, which starts at the pass peephole2.
std::string rtl_reproducer(const Plan& plan, const isa::Abi& abi, const Port& port);

}  // namespace whittle::exporter::gcc

#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// Whether a directive lists data that names a label within the function.
bool holds_code_addresses(const Module& module, const Function& function, size_t statement);

/// The branches that instruction `jump` chooses from by adding an index to its own address, if the comparison before it
/// keeps the index within them.
std::vector<size_t> row_of_branches(const Function& function, size_t jump);

/// Finds the references to a function's labels other than its own branches. Jump tables, addresses that it takes itself
/// and exception tables go into `entries`; anything else is an obstacle. `anchors` are labels that only serve an
/// instruction's PC-relative arithmetic.
void find_entries(const Module& module, Function& function, const std::set<std::string>& anchors, ir::Entries& entries);

}  // namespace whittle::assembly

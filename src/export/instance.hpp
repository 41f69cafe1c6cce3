#pragma once

#include "rules/binding.hpp"

namespace whittle::exporter {

/// The rule's example with distinct registers for its variables where allowed, and as few dead registers as possible.
std::optional<rules::Binding> widest_example(const rules::Rule& rule, const isa::Abi& abi);

/// What the rule asks of its constants, given the registers of `binding` and which of them are dead. That includes
/// that both sides can be encoded.
term::Term demands_on_constants(const rules::Rule& rule, const rules::Binding& binding);

/// A term with the constants of `binding` in place of the rule's.
term::Term with_constants(const rules::Rule& rule, const term::Term& term, const rules::Binding& binding);

}  // namespace whittle::exporter

#pragma once

#include <deque>

#include "isa/form.hpp"

namespace whittle::isa {

/// Appends a form for each way to take a row from every choice that `entry` mentions.
void expand(const Isa& isa, const spec::Entry& entry, std::deque<Form>& forms);

/// The spelling of `name` in an alias, if `value` is just the name of an operand or of a choice.
std::optional<Syntax> spelling_of(const Form& alias, const spec::Expr& value);

/// The mnemonic and operands that an idiom stands for, spelled with the idiom's own operands.
std::pair<std::string, Syntax> idiom_source(const Form& idiom);

}  // namespace whittle::isa

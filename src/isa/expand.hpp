#pragma once

#include <deque>

#include "isa/form.hpp"

namespace whittle::isa {

/// Appends a form for each way to take a row from every choice that `entry` mentions. What they share goes
/// into `rows`.
void expand(const Isa& isa, const spec::Entry& entry, std::deque<Form>& forms, std::deque<Binding>& rows);

/// The spelling of `name` in an alias, if `value` is just the name of an operand or of a choice.
std::optional<Syntax> spelling_of(const Form& alias, const spec::Expr& value);

/// The mnemonic and operands of a line that an idiom or a short form stands for, spelled with its own operands.
std::pair<std::string, Syntax> source_of(const Form& form, const std::vector<spec::Output>& line);

}  // namespace whittle::isa

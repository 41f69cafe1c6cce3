#pragma once

#include <string_view>

#include "isa/spec/ast.hpp"
#include "isa/spec/lexer.hpp"

namespace whittle::isa::spec {

/// Adds the declarations of one file to `spec`. `enabled` names the extensions, and the state, whose blocks count.
void parse_spec(std::string_view text, const std::string& file, const std::vector<std::string>& enabled, Spec& spec);
/// Adds only the states, the word and the ELF machine, whatever blocks they stand in. This is much quicker.
void parse_identity(std::string_view text, const std::string& file, Spec& spec);
/// Only the name of a file's instruction set, and whether it extends one.
Spec parse_heading(std::string_view text, const std::string& file);

Expr parse_expression(Lexer& lexer);
/// An expression that takes up all of `text`.
Expr parse_expression(std::string_view text, const Location& where);
std::vector<Expr> parse_expressions(Lexer& lexer);
/// Statements between braces.
Block parse_block(Lexer& lexer);

}  // namespace whittle::isa::spec

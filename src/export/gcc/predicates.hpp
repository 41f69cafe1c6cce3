#pragma once

#include "export/gcc/port.hpp"

namespace whittle::exporter::gcc {

/// The predicates that the patterns of one file share. Each method gives the name of one, which it defines if it must.
class Predicates {
 public:
  Predicates(const isa::Isa& isa, const Port& port) : port_(port), general_(port.registers & isa.writable()) {}

  /// One that `is_written` must not be a fixed register, such as the stack pointer.
  std::string for_registers(const RegSet& registers, bool is_written);
  /// For a `const_int` whose value, `number`, meets conditions. Unless they are a range, it is named after `mnemonic`.
  std::string for_numbers(std::span<const Term> conditions, const Term& number, std::string_view mnemonic);
  /// For memory at a register, with or without an offset.
  std::string for_memory(const std::string& base, const std::string& offset);
  /// For a `set` that the port recognizes under the options in force.
  std::string for_valid_insn();

  /// The definitions of those that a text names, and of those that they name.
  std::string definitions_for(std::string text) const;

 private:
  struct Definition {
    std::string name;
    std::string comment;
    std::string body;
  };
  std::string define(const std::string& stem, std::string comment, std::string body);

  const Port& port_;
  const RegSet general_;
  std::vector<Definition> definitions_;
};

}  // namespace whittle::exporter::gcc

#pragma once

#include "export/gcc/plan.hpp"
#include "export/gcc/predicates.hpp"

namespace whittle::exporter::gcc {

/// A `define_peephole2`. In its RTL, `kCodeMark` stands for the code of each operation, so that those that differ only
/// in their codes can become one.
struct Peephole {
  static constexpr char kCodeMark = '\x01';

  std::vector<std::string> match;
  std::vector<std::string> tests;
  std::vector<std::string> replace;
  std::vector<std::string> statements;
  std::vector<std::string> codes;  ///< In the order of their marks.
  bool has_intervening_insn = false;
  size_t matched_codes = 0;  ///< How many of them are in `match`.
};

/// One peephole in the usual case. A branch gets another that is reversed, and so does each spelling of the port's own
/// that the rule's example has. With `has_intervening_insn`, another insn stands before the last line. Throws
/// `Unsupported` if there is none.
std::vector<Peephole> peepholes_for(const Plan& plan, const Port& port, bool has_intervening_insn,
                                    Predicates& predicates);

/// A `define_insn_and_split`, if the match is a tree that the combiner would show as it is, and the rule gains whatever
/// the registers are. Otherwise "".
std::string combined_form(const Plan& plan, const Port& port);

/// What a pass writes to its dump when it applies the rule.
inline constexpr const char* kDumpMark = "whittle applies";
inline std::string dump_line(const Plan& plan) { return fmt::format("{} {};", kDumpMark, plan.name); }
inline std::string dump_statement(const Plan& plan) {
  return fmt::format(R"(if (dump_file) fputs ("{}\n", dump_file);)", dump_line(plan));
}

}  // namespace whittle::exporter::gcc

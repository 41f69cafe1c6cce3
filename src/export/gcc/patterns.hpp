#pragma once

#include "export/gcc/plan.hpp"

namespace whittle::exporter::gcc {

/// How many other insns stand before each line of a match. None stands before the first.
using Gaps = std::vector<int>;

/// A `define_peephole2` for each way in which the match may be spelled, with the usual one first.
/// Throws `Unsupported` if there is none for that.
std::vector<std::string> peepholes_for(const Plan& plan, const Port& port, const Gaps& gaps);

/// A `define_insn_and_split`, if the match is a tree that the combiner would show as it is, and the rule gains whatever
/// the registers are. Otherwise "".
std::string combined_form(const Plan& plan, const Port& port);

/// What a pass writes to its dump when it applies the rule.
inline constexpr const char* kDumpMark = "whittle applies";
inline std::string dump_line(const Plan& plan) { return fmt::format("{} {};", kDumpMark, plan.name); }
inline std::string dump_statement(const Plan& plan) {
  return fmt::format("if (dump_file)\n    fputs (\"{}\\n\", dump_file);", dump_line(plan));
}

}  // namespace whittle::exporter::gcc

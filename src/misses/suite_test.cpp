#include "misses/suite_test.hpp"

#include <fmt/ranges.h>

#include "asm/read/module.hpp"
#include "export/gcc/dejagnu.hpp"
#include "report/alignment.hpp"
#include "report/bug_report.hpp"
#include "support/text.hpp"

namespace whittle::misses {
namespace {

using Lines = std::vector<std::string>;

/// The instructions of a file as it spells them, without the labels that they name.
Lines instructions_in(const isa::Target& target, const std::string& assembly) {
  Lines lines;
  for (const assembly::Statement& statement :
       assembly::split_source("test.s", assembly, target.isa->dialect).statements) {
    if (statement.kind == assembly::Statement::Kind::Instruction)
      lines.push_back(exporter::gcc::stable_part(statement.text()));
  }
  return lines;
}

ptrdiff_t count_of(const Lines& lines, std::string_view mnemonic) {
  return std::ranges::count(lines, mnemonic, [](const std::string& line) { return report::mnemonic_in(line); });
}

/// What a test is to expect of the compiler's output.
struct Expectation {
  std::string mnemonic;  ///< If there is one, it must stand `count` times.
  ptrdiff_t count = 0;
  Lines present;  ///< Otherwise these, which the compiler makes today, must not all stand in this order.
};

/// Looks for a mnemonic that the wanted code has less often, such as one `li` where the compiler wrote two. whittle may
/// write `addi` where the compiler would write `li`, so a mnemonic serves only if the listings, which are both in
/// whittle's spelling, show the same change as the files.
Expectation expectation_of(const Test& test, const isa::Target& target) {
  Expectation expected{.present = instructions_in(target, test.examined.old_assembly)};
  const Lines wanted = instructions_in(target, test.examined.new_assembly);
  std::pair<bool, ptrdiff_t> best{false, 0};
  for (const store::Line& line : test.missed().original.lines) {
    const std::string_view mnemonic = report::mnemonic_in(line.text);
    const ptrdiff_t fewer = count_of(expected.present, mnemonic) - count_of(wanted, mnemonic);
    const ptrdiff_t listed =
        count_of(test.missed().original.texts(), mnemonic) - count_of(test.missed().best.texts(), mnemonic);
    // A compiler that is mended may well turn a branch round.
    const std::pair rank(line.role != store::Role::Jump, fewer);
    if (fewer == 0 || fewer != listed || (!expected.mnemonic.empty() && rank <= best)) continue;
    best = rank;
    expected.mnemonic = mnemonic;
    expected.count = count_of(wanted, mnemonic);
  }
  return expected;
}

std::string dejagnu_test(const Test& test, const Command& options, const Expectation& expected) {
  using exporter::gcc::scan_expression;
  std::string scan = fmt::format("scan-assembler-not {{{}}}", scan_expression(expected.present));
  if (!expected.mnemonic.empty()) {
    const std::string expression = scan_expression({expected.mnemonic}) + "\\s";
    scan = expected.count == 0 ? fmt::format("scan-assembler-not {{{}}}", expression)
                               : fmt::format("scan-assembler-times {{{}}} {}", expression, expected.count);
  }
  return fmt::format("/* {{ dg-do compile }} */\n/* {{ dg-options \"{}\" }} */\n\n{}\n/* {{ dg-final {{ {} }} }} */\n",
                     fmt::join(options, " "), test.source, scan);
}

/// Clang lists hundreds of features as turned off, which a generic processor lacks anyway.
std::string without_absent_features(const std::string& line) {
  static const std::regex absent(R"(,-[\w.-]+)");
  return line.find(R"("target-cpu"="generic)") == std::string::npos ? line : std::regex_replace(line, absent, "");
}

/// LLVM tests a back end on the IR that reaches it.
std::string lit_test(const Test& test, const toolchain::Compiler& compiler, const Expectation& expected) {
  const ScratchFolder scratch;
  Command command = compiler.command();
  command.insert(command.end(), {"-S", "-emit-llvm", "-o", "-", scratch.write(report::kTestName, test.source)});
  Command llc{"llc"};
  if (!compiler.back_end().empty()) llc.insert(llc.end(), compiler.back_end().begin() + 1, compiler.back_end().end());

  std::string text;
  if (expected.mnemonic.empty()) {
    text = fmt::format("; RUN: {} < %s | not FileCheck %s\n\n; This code must not come out.\n", join_words(llc));
    for (const std::string& line : expected.present) text += fmt::format("; CHECK: {}\n", line);
  } else {
    const std::string pattern = fmt::format("{{{{^[[:blank:]]+}}}}{}{{{{[[:space:]]}}}}", expected.mnemonic);
    text = fmt::format("; RUN: {} < %s | FileCheck %s --implicit-check-not='{}'\n\n; CHECK-LABEL: {}:\n",
                       join_words(llc), pattern, test.examined.result.functions[0].name);
    if (expected.count > 0) text += fmt::format("; CHECK-COUNT-{}: {}\n", expected.count, pattern);
  }
  for (const std::string& line : Lines(absl::StrSplit(run_program(command).output, '\n'))) {
    if (!line.starts_with("; ModuleID") && !line.starts_with("source_filename"))
      text += '\n' + without_absent_features(line);
  }
  return text;
}

}  // namespace

std::pair<std::string, std::string> suite_test(const Checker& checker, const Test& test) {
  const isa::Target target = target_of(checker.unit);
  const toolchain::Compiler compiler(target, checker.unit.build());
  const Expectation expected = expectation_of(test, target);
  if (compiler.is_clang()) return {"lit.ll", lit_test(test, compiler, expected)};
  const Command words = report::options_for_test(compiler.command());
  const auto first_option = std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); });
  return {"dejagnu.c", dejagnu_test(test, {first_option, words.end()}, expected)};
}

}  // namespace whittle::misses

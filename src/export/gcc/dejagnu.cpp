#include "export/gcc/dejagnu.hpp"

#include <absl/strings/str_join.h>

#include "analysis/liveness.hpp"
#include "export/gcc/patterns.hpp"
#include "export/gcc/reproducer.hpp"
#include "export/lift.hpp"
#include "export/wrap.hpp"
#include "ipa/contracts.hpp"
#include "support/text.hpp"
#include "toolchain/input.hpp"

namespace whittle::exporter::gcc {
namespace {

/// With these options, the assembly shows what peephole2 left.
Command without_later_passes() {
  return {"-fno-cprop-registers", "-fno-schedule-insns2", "-fno-reorder-blocks", "-fno-if-conversion2",
          "-fno-delayed-branch"};
}

std::vector<std::string> instructions_in(const std::string& assembly, const isa::Dialect& dialect) {
  std::vector<std::string> found;
  for (const std::string& line : split(assembly, "\n")) {
    const std::string text = stable_part(line);
    if (line.starts_with('\t') && !text.empty() && is_word(text[0]) && text != dialect.nop) found.push_back(text);
  }
  return found;
}

}  // namespace

std::string stable_part(std::string_view line) {
  static const std::regex tail(R"(([.$]L\d|\s+[#@;]\s).*)");
  return std::string(trim(std::regex_replace(std::string(line), tail, "")));
}

std::string scan_expression(const std::vector<std::string>& lines) {
  std::vector<std::string> parts;
  for (const std::string& line : lines) {
    std::string& part = parts.emplace_back("\\t");
    for (const char c : line) {
      if (is_word(c) || c == ',') {
        part += c;
      } else {
        part += is_space(c) ? "\\s" : fmt::format("\\{}", c);
      }
    }
    if (is_word(line.back())) part += "\\M";
  }
  return absl::StrJoin(parts, ".*");
}

std::string dejagnu_driver(const std::string& port) {
  return fmt::format(R"(# Runs the tests of whittle's rules.
if ![istarget {}*-*-*] then {{
  return
}}
load_lib gcc-dg.exp
dg-init
dg-runtest [lsort [glob -nocomplain $srcdir/$subdir/*.c]] "" ""
dg-finish
)",
                     port);
}

TestWriter::TestWriter(const isa::Target& target, const Port& port, std::span<const Plan> plans, Command compiler)
    : target_(target), port_(port), plans_(plans), compiler_(std::move(compiler)) {
  const bool is_given = has_compiler();
  if (!is_given) compiler_ = target.tools.compiler;
  if (!has_compiler() || !assembly_of("void __RTL () declared (void);\n", {}).empty()) return;
  if (is_given) fail("'{}' is no GCC that compiles C for {}", fmt::join(compiler_, " "), target.name);
  compiler_.clear();
}

std::string TestWriter::assembly_of(const std::string& source, const Command& options) const {
  if (!find_program(compiler_[0])) return "";
  Command command{compiler_[0]};
  std::ranges::copy(target_.tools.flags, std::back_inserter(command));
  command.insert(command.end(), compiler_.begin() + 1, compiler_.end());
  command.insert(command.end(), {"-Os", "-S", "-o", "-", scratch_.write("example.c", source).string()});
  std::ranges::copy(options, std::back_inserter(command));
  const Finished finished = run_program(command);
  return finished.status == 0 ? finished.output : "";
}

TestWriter::Lines TestWriter::rewritten_lines(const Plan& plan, const std::string& source) const try {
  // GCC's own facts say what is live, as peephole2 will know it.
  const toolchain::Input input = toolchain::read_input(
      scratch_.write("example.c", source), target_,
      {.compiler = compiler_, .flags = without_later_passes(), .for_size = true, .needs_library = false});
  const assembly::Module* const module = input.module.get();
  const std::string& assembly = module->source.text;
  const ir::Function* function = module->find(kLiftedName);
  if (function == nullptr) return {};
  const analysis::Cfg cfg(*function, target_);
  const auto contracts = ipa::contracts_of(*module, input.knowledge);
  const analysis::Liveness liveness(*function, cfg, contracts.at(kLiftedName));
  std::vector<isa::Instruction> code;
  code.reserve(function->insns.size());
  for (const ir::Instruction& step : function->insns) code.push_back(step.instruction);
  for (const auto& [first, end] : cfg.blocks()) {
    for (size_t at = first; at < end; ++at) {
      const auto fires = std::ranges::find_if(plans_, [&, end = end](const Plan& one) {
        const size_t length = one.match.size();
        return at + length <= end && contains(cfg.order(), at + length - 1) &&
               applies(one, std::span(code).subspan(at, length), ~liveness.after(at + length - 1), target_.abi);
      });
      if (fires == plans_.end()) continue;
      // What follows another rule's rewrite is not known.
      if (&*fires != &plan) return {};
      const Lines text = absl::StrSplit(assembly, '\n');
      Lines lines;
      for (const ir::Instruction& step : std::span(function->insns).subspan(at, plan.match.size()))
        lines.push_back(stable_part(text[module->source.statements[step.statement].where.line - 1]));
      lines.erase(std::ranges::unique(lines).begin(), lines.end());
      return lines;
    }
  }
  return {};
} catch (const Unsupported&) {
  return {};
}

std::string TestWriter::test(const std::string& source, const Command& options, const Lines& gone,
                             const std::string& dumped) const {
  Command all{"-Os"};
  std::ranges::copy(target_.tools.flags, std::back_inserter(all));
  std::ranges::copy(options, std::back_inserter(all));
  std::string checks;
  if (!dumped.empty()) {
    all.emplace_back("-fdump-rtl-peephole2");
    checks = fmt::format("/* {{ dg-final {{ scan-rtl-dump \"{}\" \"peephole2\" }} }} */\n", dumped);
  }
  // DejaGnu has no way to break a line.
  const std::string scan = fmt::format("/* {{ dg-final {{ scan-assembler-not {{{}}} }} }} */", scan_expression(gone));
  if (!gone.empty() && (scan.size() <= kLongestLine || checks.empty())) checks += scan + '\n';
  return fmt::format("/* {{ dg-do compile }} */\n/* {{ dg-options \"{}\" }} */\n\n{}\n{}", fmt::join(all, " "),
                     wrapped_code(source), checks);
}

std::string TestWriter::c_test(const Plan& plan, bool in_peephole) const {
  if (!has_compiler()) return "";
  const auto code = rules::instantiate(*plan.rule, plan.rule->match, plan.example);
  for (const std::string& source : code ? lift_to_c(*code, ~plan.example.dead) : Lines()) {
    const Lines matched = rewritten_lines(plan, source);
    if (matched.empty()) continue;
    // Later passes may reorder the instructions, but must not optimize them away.
    Lines shown = instructions_in(assembly_of(source, {}), target_.isa->dialect);
    std::erase_if(shown, [&](const std::string& line) { return !contains(matched, line); });
    // The code may also be another rule's match with its branch reversed, so any rule will do.
    if (std::ranges::is_permutation(shown, matched)) return test(source, {}, shown, in_peephole ? kDumpMark : "");
  }
  return "";
}

std::string TestWriter::rtl_test(const Plan& plan, const std::string& dumped) const {
  const std::string source = rtl_reproducer(plan, target_.abi, port_);
  Lines shown;
  if (has_compiler()) {
    shown = instructions_in(assembly_of(source, without_later_passes()), target_.isa->dialect);
    if (shown.size() != plan.match.size() + (plan.rule->has_branch() ? 1 : 0)) return "";
    shown.resize(plan.match.size());
  }
  return test(source, without_later_passes(), shown, dumped);
}

}  // namespace whittle::exporter::gcc

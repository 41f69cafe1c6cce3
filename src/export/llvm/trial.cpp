#include "export/llvm/trial.hpp"

#include <absl/strings/str_replace.h>

#include "asm/read/module.hpp"
#include "isa/syntax.hpp"
#include "sim/cost.hpp"
#include "support/text.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::exporter::llvm {
namespace {

constexpr const char* kClang = "clang-22";
constexpr const char* kNoWarning = "-Wno-override-module";

using Code = std::vector<isa::Instruction>;

struct Price {
  unsigned length = 0;
  int cycles = 0;
  unsigned bytes = 0;
};

Price price_of(const Code& code, const sim::Model& model) {
  Price price;
  for (const isa::Instruction& instruction : code) {
    const std::vector<Term> unknown(instruction.form->meaning().ports.size());
    const sim::Figures figures = sim::estimate(model, instruction, unknown, false).slowest;
    ++price.length;
    price.cycles += std::max(figures.issue, figures.latency);
    price.bytes += instruction.bytes();
  }
  return price;
}

/// The example's match or replacement without its copies, which are up to the register allocator.
Code work_in(const Flow& flow, const rules::Lines& side) {
  rules::Lines lines = side;
  std::erase_if(lines, [&](const rules::Line& line) { return copied_by(*flow.rule, line, flow.example).has_value(); });
  std::optional<Code> code = rules::instantiate(*flow.rule, lines, flow.example);
  if (!code) throw Unsupported("its example cannot be encoded");
  return *std::move(code);
}

/// It goes by the first measure in which the replacement beats the match.
bool is_as_good(const Price& compiled, const Price& old, const Price& fresh) {
  if (fresh.length < old.length || (fresh.cycles >= old.cycles && fresh.bytes >= old.bytes))
    return compiled.length <= fresh.length;
  return fresh.cycles < old.cycles ? compiled.cycles <= fresh.cycles : compiled.bytes <= fresh.bytes;
}

void judge(Trial& trial, const assembly::Module& module, const Port& port, const sim::Model& model) {
  const ir::Function* const function = module.find(trial.name);
  if (function == nullptr || !function->unreadable.empty()) {
    trial.obstacle = "its code could not be read";
    return;
  }
  Code compiled;
  bool calls = false;
  std::set<size_t> seen;
  for (const ir::Instruction& step : function->insns) {
    const std::string text = module.source.statements[step.statement].text();
    if (step.is_fence() || std::regex_match(text, port.idle)) continue;
    if (seen.insert(step.statement).second) trial.output.push_back(text);
    compiled.push_back(step.instruction);
    calls = calls || (step.effect->target && !trial.flow.jumps) || step.link();
  }
  Price price = price_of(compiled, model);
  // A word in a pool takes room as an instruction does.
  price.length += static_cast<unsigned>(function->own_literals.size());
  price.bytes += static_cast<unsigned>(function->own_literals.size()) * function->isa->word / 8;
  const rules::Rule& rule = *trial.flow.rule;
  const bool gets = !calls && is_as_good(price, price_of(work_in(trial.flow, rule.match), model),
                                         price_of(work_in(trial.flow, rule.replace), model));
  trial.verdict = gets ? Trial::Verdict::Gets : Trial::Verdict::Misses;
}

std::string mnemonic_in(const std::string& line) {
  return std::string(leading(line, [](char c) { return !is_space(c); }));
}

/// What a line of the output may start with. A compiler may print an idiom where we do not, and may invert a branch.
struct Expected {
  std::set<std::string> mnemonics;
  bool is_branch = false;

  bool accepts(const std::string& line) const {
    return is_branch ? has_block(line) : mnemonics.contains(mnemonic_in(line));
  }
  static bool has_block(const std::string& line) { return line.find("BB") != std::string::npos; }
  std::string pattern() const {
    if (is_branch) return "{{.*BB[0-9_]+$}}";
    const std::string any = absl::StrReplaceAll(fmt::to_string(fmt::join(mnemonics, "|")), {{".", "\\."}});
    return fmt::format("{{{{^({}) }}}}", any);
  }
};

std::vector<Expected> expected_of(const Trial& trial) {
  std::vector<Expected> lines;
  if (trial.verdict == Trial::Verdict::Gets) {
    for (const std::string& line : trial.output)
      lines.push_back({.mnemonics = {mnemonic_in(line)}, .is_branch = Expected::has_block(line)});
    return lines;
  }
  for (const isa::Instruction& instruction : work_in(trial.flow, trial.flow.rule->replace)) {
    lines.push_back({.mnemonics = {instruction.form->mnemonic, mnemonic_in(isa::print(instruction))},
                     .is_branch = static_cast<bool>(instruction.form->meaning().actions.target)});
  }
  return lines;
}

bool would_pass(const std::vector<Expected>& lines, std::vector<std::string> output) {
  for (const Expected& line : lines) {
    const auto found = std::ranges::find_if(output, [&](const std::string& text) { return line.accepts(text); });
    if (found == output.end()) return false;
    output.erase(found);
  }
  return output.empty();
}

/// One word of a RUN line.
std::string lit_word(const std::string& word) {
  const auto is_plain = [](char c) { return is_word(c) || contains(std::string_view("-=+.,/"), c); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return '\'' + absl::StrReplaceAll(word, {{"'", R"('\'')"}, {"%", "%%"}, {"\n", " "}, {"\r", " "}}) + '\'';
}

}  // namespace

Trial trial_of(const Flow& flow, const std::string& name, const isa::Target& target) {
  if (flow.inputs.size() > target.abi.arguments.size())
    throw Unsupported("it reads more registers than a function is given");
  const sim::Model model(target);
  const bool for_size = price_of(work_in(flow, flow.rule->replace), model).length <=
                        price_of(work_in(flow, flow.rule->match), model).length;
  return {.flow = flow, .name = name, .for_size = for_size, .function = example_function(flow, name, for_size)};
}

void run_trials(std::span<Trial* const> trials, const isa::Target& target, const Port& port, const Command& compiler) {
  if (trials.empty()) return;
  if (compiler.empty() && (target.tools.clang_flags.empty() || !find_program(kClang))) {
    for (Trial* trial : trials)
      trial->obstacle = target.tools.clang_flags.empty() ? "the target has no flags for Clang"
                                                         : fmt::format("{} is not installed", kClang);
    return;
  }
  Functions all;
  for (const Trial* trial : trials) {
    all.text += trial->function.text;
    all.declarations.insert(trial->function.declarations.begin(), trial->function.declarations.end());
  }
  const ScratchFolder scratch;
  const toolchain::Compiler clang(target,
                                  {.compiler = compiler.empty() ? Command{kClang} : compiler, .flags = {kNoWarning}});
  const auto module =
      assembly::read_module(target, "examples.s", clang.assembly(scratch.write("examples.ll", all.whole())));
  const sim::Model model(target);
  for (Trial* trial : trials) judge(*trial, *module, port, model);
}

std::string test_of(const Trial& trial, const isa::Target& target, const Port& port, const Command& compiler) {
  const std::vector<Expected> lines = expected_of(trial);
  if (trial.verdict == Trial::Verdict::Misses && would_pass(lines, trial.output))
    throw Unsupported("its mnemonics are those that Clang has already");
  Command options = target.tools.clang_flags;
  options.insert(options.end(), {"-O2", kNoWarning});
  const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
  options.insert(options.end(), std::ranges::find_if(compiler, is_option), compiler.end());
  std::ranges::transform(options, options.begin(), lit_word);
  const std::string script = fmt::format("s/[[:space:]]+/ /g; s/ ([#@] .*)?$//; /^ [a-z]/!d; s/^ //; /^({})$/d",
                                         absl::StrReplaceAll(port.idle_text, {{"/", "\\/"}}));
  std::string text = fmt::format("; RUN: clang {} -S %s -o %t.s\n; RUN: sed -E {} %t.s > %t\n; RUN: count {} < %t\n",
                                 fmt::join(options, " "), lit_word(script), lines.size());
  if (!lines.empty()) text += "; RUN: FileCheck %s < %t\n\n";
  for (const Expected& line : lines) text += fmt::format("; CHECK-DAG: {}\n", line.pattern());
  return text + '\n' + trial.function.whole();
}

}  // namespace whittle::exporter::llvm

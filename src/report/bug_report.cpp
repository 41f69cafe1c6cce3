#include "report/bug_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <set>

#include "report/excerpts.hpp"
#include "report/quality.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

/// Markdown's block of code, between more backquotes than it holds in a row.
std::string code_block(std::string_view language, std::string_view text) {
  std::string fence = "```";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", fence, language, text, text.ends_with('\n') ? "" : "\n");
}

std::string listing_section(std::string_view heading, const store::Code& code) {
  std::string text;
  for (const store::Line& line : code.lines) text += fmt::format("{}{}\n", line.bytes == 0 ? "" : "\t", line.text);
  for (const std::string& literal : code.literals) text += literal + '\n';
  return fmt::format("## {}\n\n{}, {}, {} as modelled:\n\n{}", heading, counted(code.size(), "byte"),
                     counted(code.instructions, "instruction"), counted(code.cycles, "cycle"), code_block("asm", text));
}

std::string cost_of(const Study& study, const Miss& miss) {
  std::set<std::string> targets;
  std::set<size_t> kernels;
  for (const Miss::Case& one : miss.cases) {
    targets.insert(study.entries[one.entry].result->name.target);
    kernels.insert(study.entries[one.entry].kernel);
  }
  return fmt::format("{} {}{} in {}, on {}", figure(miss.cost), miss.goal == "speed" ? "modelled " : "",
                     unit_of(miss.goal), counted(kernels.size(), "function"),
                     as_markdown_text(fmt::to_string(fmt::join(targets, ", "))));
}

std::vector<std::string> caveats_on(const Example& example) {
  const store::Function& function = example.function;
  const store::Code& got = function.original;
  const store::Code& wanted = function.best;
  const auto branches = [](const store::Code& code) {
    return std::ranges::any_of(code.lines, [](const store::Line& line) { return line.bytes == 0; });
  };
  std::vector<std::string> caveats{
      fmt::format("Cycles come from a model of the {} core with memory that never waits, and not from silicon.",
                  as_markdown_text(example.result.core))};
  if (branches(got) || branches(wanted))
    caveats.emplace_back("They are a mean over the paths, for which the odds of each branch are guessed.");
  if (got.has_loop) caveats.emplace_back("How often a loop runs is guessed too.");
  if (!got.callees.empty()) caveats.emplace_back("The cycles of callees are left out.");
  if (function.gain_unconfirmed)
    caveats.emplace_back("The difference in cycles rests on a timing that no source confirms.");
  if (function.gains_data_timing)
    caveats.emplace_back(
        "The wanted code has a branch, an address or a timing that depends on data where the old had none.");
  if (wanted.cycles > got.cycles) caveats.emplace_back("The wanted code is slower, so it suits only builds for size.");
  if (wanted.bytes > got.bytes) caveats.emplace_back("The wanted code is larger, so it suits only builds for speed.");
  return caveats;
}

std::string list_section(std::string_view heading, const std::vector<std::string>& items) {
  return items.empty() ? "" : fmt::format("## {}\n\n- {}\n\n", heading, fmt::join(items, "\n- "));
}

/// A unit's command, for a test in place of its input.
std::string command_for_test(const std::string& command) {
  Command words = split_words(command);
  if (words.size() > 3 && words[2] == "&&") words.erase(words.begin(), words.begin() + 3);
  const auto pipe = std::ranges::find(words, "|");
  if (pipe - words.begin() < 2) return command;
  const Command back_end(pipe == words.end() ? pipe : pipe + 1, words.end());
  Command front = options_for_test({words.begin(), pipe - 1});
  front.emplace_back(kTestName);
  return join_words(front) + (back_end.empty() ? "" : " | " + join_words(back_end));
}

}  // namespace

Command options_for_test(const Command& options) {
  constexpr std::array kWithValue{
      "-I",        "-D", "-U",     "-include", "-imacros",       "-isystem", "-iquote", "-idirafter", "-isysroot",
      "--sysroot", "-B", "-specs", "--specs",  "-Xpreprocessor", "-L",       "-T",      "-l",         "-Xlinker"};
  constexpr std::array kWithoutUse{"-W", "-w",       "-g",        "-nostd", "-pedantic", "-pipe", "-fdiagnostics",
                                   "@",  "-std=c++", "-std=gnu++"};
  Command kept;
  bool is_program = true;
  for (size_t i = 0; i < options.size(); ++i) {
    const std::string& word = options[i];
    const auto starts = [&](const char* start) { return word.starts_with(start); };
    is_program = is_program && !starts("-") && !starts("@");
    const bool precedes_path = i + 1 < options.size() && contains(options[i + 1], '/') &&
                               !options[i + 1].starts_with('-') && !options[i + 1].starts_with('@');
    if (is_program) {
      kept.push_back(std::filesystem::path(word).filename());
    } else if (contains(kWithValue, word) || precedes_path) {
      ++i;
    } else if (std::ranges::none_of(kWithValue, starts) && std::ranges::none_of(kWithoutUse, starts) &&
               !contains(word, '/')) {
      kept.push_back(word);
    }
  }
  return kept;
}

std::string name_for_test(std::string_view name) {
  return fmt::to_string(fmt::join(options_for_test(split(name, " ")), " "));
}

std::string bug_report(const Study& study, const std::vector<const Miss*>& misses, const Example& example) {
  const store::Result& result = example.result;
  std::string text = fmt::format("# Missed optimization on {}: {}\n\nIn the code that was examined, it costs:\n\n",
                                 as_markdown_text(result.name.target), as_markdown_text(misses[0]->heading()));
  for (const Miss* miss : misses) text += fmt::format("- {}\n", cost_of(study, *miss));
  text += '\n';
  if (!example.source.empty()) {
    text += fmt::format("## Test\n\nCompiler: {}\n\n{}{}", as_markdown_text(example.compiler_version),
                        code_block("sh", example.command), code_block("c", example.source));
  }
  text += listing_section("Got", example.function.original) + listing_section("Wanted", example.function.best);
  text += fmt::format("## Proof\n\nwhittle {} proved the two equivalent for every input, by {}.\n\n",
                      as_markdown_text(example.whittle_version), as_markdown_text(example.function.proved_by));
  if (!example.whittle_command.empty()) text += code_block("sh", example.whittle_command);
  text += list_section("Timing", caveats_on(example)) + list_section("Other compilers", example.others);
  text.pop_back();
  return text;
}

std::string unreduced_report(const Study& study, const Miss& miss, const std::vector<Miss>& misses) {
  const Entry& entry = study.entries[miss.cases[0].entry];
  const store::Result& result = *entry.result;
  Example example{.result = result,
                  .function = *entry.function,
                  .source = result.source,
                  .command = result.command_line(),
                  .compiler_version = result.compiler_version,
                  .whittle_version = result.whittle};
  if (!result.preprocessed.empty()) {
    example.source = with_its_needs(result.preprocessed, entry.function->name);
    example.command = command_for_test(result.command_line());
  }
  std::set<std::string> compilers{"", miss.compiler};
  for (const Setup& setup : study.setups) {
    const auto is_same = [&](const Miss& other) {
      return other.compiler == setup.name.compiler && other.cause == miss.cause;
    };
    if (setup.name.target != result.name.target || !compilers.insert(setup.name.compiler).second) continue;
    example.others.push_back(fmt::format("{} has {} miss with this cause in that code.",
                                         as_markdown_text(name_for_test(setup.name.compiler)),
                                         std::ranges::any_of(misses, is_same) ? "a" : "no"));
  }
  return bug_report(study, {&miss}, example);
}

}  // namespace whittle::report

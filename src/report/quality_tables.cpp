// The forms of a report that are only tables: text, Markdown and CSV.

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/quality.hpp"
#include "report/table.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

/// A table whose first row names the columns, or else some sentences.
struct Section {
  std::string title;
  Table table{};
  std::vector<std::string> sentences{};
};

std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }
std::string signed_percent(double fraction) { return fmt::format("{:+.1f}%", 100 * fraction); }
std::string author_of(const store::Name& name) {
  return name.compiler.empty() ? "as given" : name.compiler + ' ' + name.flags;
}

Section shortened(Section section, size_t rows) {
  if (section.table.size() > rows + 1) {
    section.sentences.push_back(
        fmt::format("The other {} are in the HTML and JSON forms.", section.table.size() - rows - 1));
    section.table.resize(rows + 1);
  }
  return section;
}

Section totals_section(const Study& study) {
  Section section{.title = "Distance from the best code known",
                  .table = {{"target", "compiler", "goal", "functions", "run", "at best", "above best", "rewritten",
                             "whittle saves", "empty slots", "veneers"}}};
  const auto score = [](const Setup& setup, double fraction) {
    return setup.has_score() ? percent(fraction) : "no score";
  };
  for (const Setup& setup : study.setups) {
    if (setup.failed > 0)
      section.sentences.push_back(
          fmt::format("{}: {} of {} failed.", setup.name.setup(), setup.failed, counted(setup.units, "unit")));
    section.table.push_back({setup.name.target, author_of(setup.name), setup.name.goal, std::to_string(setup.functions),
                             std::to_string(setup.benchmarked), std::to_string(setup.at_best), score(setup, setup.gap),
                             std::to_string(setup.changed), score(setup, setup.saving),
                             setup.slots == 0 ? "" : fmt::format("{} of {}", setup.empty_slots, setup.slots),
                             setup.veneers == 0 ? "" : std::to_string(setup.veneers)});
  }
  if (!study.contents.pending.empty())
    section.sentences.push_back(fmt::format("Units that have no result yet: {}.", study.contents.pending.size()));
  return section;
}

std::string pattern_of(const Miss::Case& one) {
  if (one.got().empty()) return one.wanted().empty() ? "" : ": with " + one.wanted();
  return one.wanted().empty() ? ": without " + one.got() : fmt::format(": {} -> {}", one.got(), one.wanted());
}

Section misses_section(const Quality& quality, const std::string& goal) {
  Section section{.title = fmt::format("Recurring misses, by the {} that they cost", unit_of(goal)),
                  .table = {{std::string(unit_of(goal)), "cases", "compiler", "miss", "example"}}};
  for (const Miss& miss : quality.misses) {
    const Entry& example = quality.study.entries[miss.cases[0].entry];
    if (miss.goal != goal) continue;
    section.table.push_back(
        {figure(miss.cost), std::to_string(miss.cases.size()), miss.compiler, miss.heading(),
         fmt::format("{} on {}{}", example.function->name, example.result->name.target, pattern_of(miss.cases[0]))});
  }
  return section;
}

Section ranking_section(const Study& study) {
  Section section{.title = "Benchmarks, by measured cycles for each call",
                  .table = {{"function", "input", "target", "ranking"}}};
  for (const Kernel& kernel : study.kernels) {
    std::vector<std::string> places;
    for (const auto& [entry, is_new, code] : kernel.versions) {
      std::string place = fmt::format("{}{}: {}", author_of(study.entries[entry].result->name),
                                      is_new ? " + whittle" : "", figure(code->measured.cycles));
      if (code->measured.calls > 0 && !contains(places, place)) places.push_back(std::move(place));
    }
    const Entry& any = study.entries[kernel.versions[0].entry];
    if (places.empty()) continue;
    section.table.push_back(
        {any.function->name, any.result->name.input, any.result->name.target,
         fmt::format("{}{}", kernel.results_differ ? "RESULTS DIFFER; " : "", fmt::join(places, "; "))});
  }
  return section;
}

Section problems_section(const Study& study) {
  Section section{.title = "Problems", .table = {{"kind", "input", "function", "setup", "message"}}};
  std::vector<Problem> problems = study.problems;
  std::ranges::stable_partition(problems, [](const Problem& problem) { return problem.kind != "not run"; });
  for (const Problem& problem : problems)
    section.table.push_back(
        {problem.kind, problem.name.input, problem.function, problem.name.setup(), problem.message});
  return section;
}

Section pairs_section(const Comparison& comparison) {
  Section section{.title = "Against the older store",
                  .table = {{"target", "goal", "before", "now", "change", "compared", "won", "lost", "came", "went"}}};
  for (const Comparison::Pair& pair : comparison.pairs) {
    const store::Name& name = (pair.after == nullptr ? pair.before : pair.after)->name;
    const auto author = [](const Setup* setup) { return setup == nullptr ? "none" : author_of(setup->name); };
    section.table.push_back(
        {name.target, name.goal, author(pair.before), author(pair.after), signed_percent(pair.growth)});
    for (const size_t count : {pair.common, pair.won, pair.lost, pair.came, pair.went})
      section.table.back().push_back(std::to_string(count));
  }
  for (const std::string& warning : comparison.warnings) section.sentences.push_back("Warning: " + warning);
  for (const std::string& breach : comparison.breaches) section.sentences.push_back("Fails: " + breach);
  if (comparison.breaches.empty()) section.sentences.emplace_back("Passes: nothing is past its threshold.");
  return section;
}

Section changes_section(const Comparison& comparison, std::string_view kind) {
  Section section{.title = fmt::format("Functions that {}", kind),
                  .table = {{"function", "input", "setup", "before", "now", "change"}}};
  for (const Comparison::Change& change : comparison.changes) {
    if (change.kind() != kind) continue;
    const store::Name& name = change.entry().result->name;
    section.table.push_back({change.entry().function->name, name.input, name.setup(),
                             change.before == nullptr ? "" : figure(change.old_cost),
                             change.after == nullptr ? "" : figure(change.new_cost),
                             change.growth() == 0 ? "" : signed_percent(change.growth())});
  }
  if (kind == "won") std::reverse(section.table.begin() + 1, section.table.end());
  return section;
}

/// Long tables are cut to `rows`, and empty ones left out.
std::vector<Section> sections_of(const Quality& quality, size_t rows, bool has_all_rankings) {
  std::vector<Section> sections{totals_section(quality.study)};
  for (const char* const goal : {"speed", "size", "length"})
    sections.push_back(shortened(misses_section(quality, goal), rows));
  if (Section ranking = ranking_section(quality.study); has_all_rankings || ranking.table.size() <= rows + 1)
    sections.push_back(std::move(ranking));
  sections.push_back(shortened(problems_section(quality.study), rows));
  if (quality.against) {
    for (const char* const kind : {"lost", "won", "came", "went"})
      sections.push_back(shortened(changes_section(*quality.against, kind), rows));
    sections.push_back(pairs_section(*quality.against));
  }
  std::erase_if(sections,
                [](const Section& section) { return section.table.size() == 1 && section.sentences.empty(); });
  return sections;
}

/// A spreadsheet would take text that starts like a formula for one, so that gets an apostrophe before it.
std::string as_csv_text(const std::string& text) {
  const bool is_risky = !text.empty() && (contains(std::string_view("=+-@"), text[0]) || is_space(text[0]));
  return fmt::format("\"{}{}\"", is_risky ? "'" : "", absl::StrReplaceAll(text, {{"\"", "\"\""}}));
}

std::vector<std::string> csv_figures(const store::Code& code, bool exists) {
  if (!exists) return std::vector<std::string>(5);
  return {code.cycles > 0 ? figure(code.cycles) : "", code.measured.calls > 0 ? figure(code.measured.cycles) : "",
          std::to_string(code.size()), std::to_string(code.instructions), std::to_string(code.empty_slots)};
}

std::string csv_name(const store::Name& name, const std::string& function, std::string_view status,
                     const std::string& reason) {
  std::string row;
  for (const std::string& text :
       {function, name.input, name.target, name.compiler, name.flags, name.goal, std::string(status), reason})
    row += as_csv_text(text) + ',';
  return row;
}

std::string changes_csv(const Comparison& comparison) {
  std::string text = "function,input,target,compiler,flags,goal,change,unit,old_cost,new_cost\r\n";
  for (const Comparison::Change& change : comparison.changes) {
    const store::Name& name = change.entry().result->name;
    text += fmt::format("{}{},{}\r\n",
                        csv_name(name, change.entry().function->name, change.kind(), std::string(unit_of(name.goal))),
                        change.before == nullptr ? "" : figure(change.old_cost),
                        change.after == nullptr ? "" : figure(change.new_cost));
  }
  return text;
}

}  // namespace

std::string quality_text(const Quality& quality) {
  constexpr size_t kRows = 10;
  std::string text;
  for (Section& section : sections_of(quality, kRows, false)) {
    for (std::vector<std::string>& row : section.table) std::ranges::transform(row, row.begin(), printable);
    text += fmt::format("{}{}\n{}", text.empty() ? "" : "\n", section.title, tabulate(section.table, 2));
    for (const std::string& sentence : section.sentences) text += fmt::format("  {}\n", printable(sentence));
  }
  return text;
}

std::string quality_markdown(const Quality& quality) {
  constexpr size_t kRows = 40;
  std::string text = fmt::format("# Code quality report\n\nMade by whittle {} at effort {}. Cycles are modelled.\n\n",
                                 as_markdown_text(fmt::to_string(fmt::join(quality.study.whittles(), ", "))),
                                 fmt::join(quality.study.efforts(), ", "));
  std::vector<std::string> versions;
  for (const Setup& setup : quality.study.setups) {
    if (setup.compiler_version.empty() || contains(versions, setup.compiler_version)) continue;
    text += fmt::format("- {}\n", as_markdown_text(versions.emplace_back(setup.compiler_version)));
  }
  for (Section& section : sections_of(quality, kRows, true)) {
    text += fmt::format("\n## {}\n\n", section.title);
    section.table.emplace(section.table.begin() + 1, section.table[0].size(), "---");
    for (std::vector<std::string>& row : section.table) {
      std::ranges::transform(row, row.begin(), as_markdown_text);
      text += fmt::format("| {} |\n", fmt::join(row, " | "));
    }
    for (const std::string& sentence : section.sentences) text += fmt::format("\n{}\n", as_markdown_text(sentence));
  }
  return text;
}

std::string quality_csv(const Quality& quality) {
  if (quality.against) return changes_csv(*quality.against);
  std::string text =
      "function,input,target,compiler,flags,goal,status,reason,cycles,measured_cycles,bytes,instructions,empty_slots,"
      "new_cycles,new_measured_cycles,new_bytes,new_instructions,new_empty_slots,veneers,cost,best_cost,results_"
      "differ\r\n";
  const Study& study = quality.study;
  for (const Entry& entry : study.entries) {
    const store::Function& function = *entry.function;
    text += fmt::format("{}{},{},{},{},{},{}\r\n",
                        csv_name(entry.result->name, function.name, name_of(function.status), function.reason),
                        fmt::join(csv_figures(function.original, true), ","),
                        fmt::join(csv_figures(function.best, function.is_changed()), ","), entry.veneers,
                        figure(entry.cost), figure(entry.best), study.kernels[entry.kernel].results_differ);
  }
  constexpr size_t kCommasBetweenFigures = 13;
  for (const store::Result& result : study.contents.results) {
    if (result.status != store::Result::Status::Done)
      text += csv_name(result.name, "", name_of(result.status), result.message) +
              std::string(kCommasBetweenFigures, ',') + "\r\n";
  }
  return text;
}

}  // namespace whittle::report

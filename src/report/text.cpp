#include <fmt/format.h>

#include "report/alignment.hpp"
#include "report/report.hpp"
#include "report/table.hpp"
#include "report/wording.hpp"

namespace whittle::report {
namespace {

using Status = opt::FunctionResult::Status;

std::string summary_of(const opt::Version& version) {
  return fmt::format("{} modelled cycles, {} bytes, {}", figure(version.cost.cycles), version.cost.bytes,
                     counted(version.cost.length, "instruction"));
}

std::string listings(const opt::Version& before, const opt::Version& after, const std::string& heading) {
  Table table{{"", heading, "", "whittle"}};
  for (std::vector<std::string>& row : side_by_side(ir::listing(before.function), ir::listing(after.function))) {
    row.emplace(row.begin());
    table.push_back(std::move(row));
  }
  const auto add = [&](const std::string& label, auto get) {
    table.push_back({label, figure(get(before)), "", figure(get(after))});
  };
  add("cycles, modelled", [](const opt::Version& version) { return version.cost.cycles; });
  if (before.cost.bound && after.cost.bound &&
      (before.cost.bound != before.cost.cycles || after.cost.bound != after.cost.cycles)) {
    add("  on the worst path", [](const opt::Version& version) { return version.cost.bound.value_or(0); });
  }
  if (before.cost.until_used != before.cost.cycles || after.cost.until_used != after.cost.cycles) {
    add("  if used at once", [](const opt::Version& version) { return version.cost.until_used; });
  }
  if (before.simulated_cycles && after.simulated_cycles) {
    add("cycles, simulated", [](const opt::Version& version) { return version.simulated_cycles.value_or(0); });
  }
  add("bytes", [](const opt::Version& version) { return version.cost.bytes; });
  add("instructions", [](const opt::Version& version) { return version.cost.length; });
  return tabulate(table, 2);
}

std::string runners_up(const opt::FunctionResult& result, bool are_ties) {
  if (result.finalists.size() < 2) return "";
  Table table;
  for (const opt::Version& version : std::span(result.finalists).subspan(1)) {
    const std::string simulated =
        version.simulated_cycles ? fmt::format(" ({} simulated)", figure(*version.simulated_cycles)) : "";
    table.push_back({fmt::format("{} cycles{}, {} bytes", figure(version.cost.cycles), simulated, version.cost.bytes),
                     fmt::to_string(fmt::join(ir::listing(version.function), "; "))});
  }
  return fmt::format("  {}, all proved:\n{}", are_ties ? "ties" : "runners-up", tabulate(table, 4));
}

/// Describes a search space; in full if the user chose it.
std::string describe(const search::Exhausted& space, const Run& run) {
  std::vector<int64_t> constants;
  constants.reserve(space.constants.size());
  for (const search::Word constant : space.constants)
    constants.push_back(term::as_signed(constant, run.target->isa->word));
  std::ranges::sort(constants);
  const std::string instructions = run.settings->mnemonics.empty() ? counted(space.mnemonics.size(), "instruction")
                                                                   : fmt::to_string(fmt::join(space.mnemonics, ","));
  if (run.settings->search.constants)
    return fmt::format("{} and the constants {}", instructions, fmt::join(constants, ","));
  return fmt::format("{} and {}{}", instructions, counted(constants.size(), "constant"),
                     space.has_all_small_immediates ? " besides every small immediate" : "");
}

std::string search_notes(const opt::FunctionResult& result, const Run& run) {
  std::string text;
  const bool is_bounded_by_cost = !run.settings->from_nothing || result.status == Status::Changed;
  for (const search::Exhausted& space : result.search.exhausted) {
    text += fmt::format("  exhausted: no {}sequence of length {} or less, return and copies aside, from {}\n",
                        is_bounded_by_cost ? "better " : "", space.length, describe(space, run));
    const std::array units{"cycle", "byte", "instruction"};
    text += fmt::format("    lower bound: {} in that space, at any length\n",
                        counted(space.least_cost, units.at(static_cast<size_t>(run.settings->goal))));
  }
  if (result.search.is_narrowed) text += "  the widest spaces were left out to stay under --max-ram\n";
  return text;
}

std::string function_text(const opt::FunctionResult& result, const Run::File& file, const Run& run) {
  if (result.status == Status::Skipped || !result.original)
    return fmt::format("{}: left as it is: {}\n", result.name, result.reason);
  const opt::Version& before = *result.original;
  if (result.status == Status::Unchanged) {
    return fmt::format("{}: {}; it stays at {}\n{}", result.name,
                       run.settings->from_nothing ? "no sequence found" : "nothing better found", summary_of(before),
                       search_notes(result, run));
  }
  const opt::Version& after = result.finalists[0];
  std::string text = fmt::format("{}: {} -> {} modelled cycles, {} -> {} bytes, {} -> {} instructions\n\n", result.name,
                                 figure(before.cost.cycles), figure(after.cost.cycles), before.cost.bytes,
                                 after.cost.bytes, before.cost.length, after.cost.length);
  text += listings(before, after, file.baseline.empty() ? "original" : "compiler");
  text += fmt::format("\n  proved equivalent, by {}\n", verify::name_of(after.method));
  for (const auto& [rule, count] : result.applied_rules)
    text += fmt::format("  rule {} applied {}\n", rule, counted(count, "time"));
  if (result.gains_data_timing)
    text +=
        "  not constant-time: it gains a branch, an address or a timing that depends on data; --constant-time forbids "
        "that\n";
  if (result.is_gain_unconfirmed())
    text += "  the gain in cycles rests on an unconfirmed timing; see 'whittle isa show'\n";
  return text + runners_up(result, run.settings->search.wants_ties) + search_notes(result, run) + '\n';
}

}  // namespace

std::string as_text(const Run& run) {
  std::string text;
  bool is_cut_short = false;
  for (const Run::File& file : run.files) {
    text += fmt::format("{} for {} ({}), goal {}\n", file.path, run.target->name, run.target->core.name,
                        name_of(run.settings->goal));
    if (!file.baseline.empty()) text += fmt::format("compiler: {}\n", file.baseline);
    text += file.result.functions.empty() ? "\nit holds no function\n" : "\n";
    for (const opt::FunctionResult& result : file.result.functions) {
      text += function_text(result, file, run);
      is_cut_short = is_cut_short || result.search.is_cut_short;
    }
    if (!text.ends_with("\n\n")) text += '\n';
    if (const auto bytes = file.assembled; bytes && bytes->before != bytes->after)
      text += fmt::format("once assembled, the file's code goes from {} to {} bytes\n\n", bytes->before, bytes->after);
  }
  if (is_cut_short)
    return text + "The budget ended the search. For a longer one, give --time SECONDS or a larger --effort.\n";
  text.pop_back();
  return text;
}

}  // namespace whittle::report

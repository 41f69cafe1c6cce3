// The table of `opt --stats`.

#include "opt/passes/passes.hpp"
#include "report/report.hpp"
#include "support/text.hpp"

namespace whittle::report {

std::string statistics_as_text(const Run& run) {
  opt::Statistics all;
  for (const Run::File& file : run.files) {
    for (const auto& [pass, own] : file.result.statistics) all[pass] += own;
  }
  std::vector<std::string> names = opt::pass_names();
  for (const auto& [name, own] : all) {
    if (!contains(names, name)) names.emplace_back(name);
  }
  std::string text = fmt::format("{:<18} {:>8} {:>6} {:>7} {:>9} {:>8} {:>8}  {}\n", "pass", "proposed", "kept",
                                 "bytes", "cycles", "ms", "effort", "refused");
  const auto add_row = [&](std::string_view name, const opt::PassStatistics& pass) {
    std::vector<std::string> refusals;
    for (size_t i = 0; i < pass.refused.size(); ++i) {
      if (pass.refused.at(i) > 0)
        refusals.push_back(fmt::format("{} {}", pass.refused.at(i), opt::kRefusalNames.at(i)));
    }
    const std::string row =
        fmt::format("{:<18} {:>8} {:>6} {:>7} {:>9.1f} {:>8.1f} {:>8.1f}  {}", name, pass.proposed, pass.kept,
                    pass.bytes, pass.cycles, 1000 * pass.seconds,
                    static_cast<double>(pass.work) / budgets::limit::kPerEffort, fmt::join(refusals, ", "));
    text += std::string(trim(row)) + '\n';
  };
  opt::PassStatistics total;
  for (const std::string& name : names) {
    if (!all.contains(name)) continue;
    add_row(name, all.at(name));
    total += all.at(name);
  }
  add_row("total", total);
  return text;
}

}  // namespace whittle::report

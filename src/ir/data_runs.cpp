#include "ir/data_runs.hpp"

namespace whittle::ir {

std::vector<DataRun> data_among_code(const Function& function) {
  std::vector<DataRun> runs;
  const std::set<size_t>& islands = function.entries->islands;
  if (islands.empty()) return runs;
  for (const std::string& label : function.symbols()) {
    const auto found = function.literals->by_label.find(label);
    if (found == function.literals->by_label.end() || !islands.contains(found->second.statements[0])) continue;
    const Literals::Literal& literal = found->second;
    runs.push_back({.label = label,
                    .statement = literal.statements[0],
                    .bytes = static_cast<unsigned>(literal.bytes.size()),
                    .alignment = literal.alignment});
  }
  for (const Table& table : function.entries->tables) {
    if (!table.is_among_code) continue;
    DataRun& run =
        runs.emplace_back(DataRun{.label = table.label, .statement = table.follows + 1, .alignment = table.alignment});
    for (const Table::Datum& datum : table.data) run.bytes += datum.bytes;
  }
  std::ranges::stable_sort(runs, {}, &DataRun::statement);
  return runs;
}

}  // namespace whittle::ir

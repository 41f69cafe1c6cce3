#include <nlohmann/json.hpp>

#include "report/report.hpp"

namespace whittle::report {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const opt::Version& version) {
  return {{"code", ir::listing(version.function)},
          {"cycles", version.cost.cycles},
          {"worst_cycles", version.cost.bound ? Json(*version.cost.bound) : Json()},
          {"cycles_until_used", version.cost.until_used},
          {"simulated_cycles", version.simulated_cycles ? Json(*version.simulated_cycles) : Json()},
          {"bytes", version.cost.bytes},
          {"instructions", version.cost.length},
          {"timing_unconfirmed", !version.cost.unconfirmed.empty()}};
}

Json json_of(const search::Summary& summary) {
  Json exhausted = Json::array();
  for (const search::Exhausted& space : summary.exhausted) {
    exhausted.push_back({{"length", space.length},
                         {"lower_bound", space.least_cost},
                         {"instructions", space.mnemonics},
                         {"constants", space.constants},
                         {"all_small_immediates", space.has_all_small_immediates}});
  }
  return {{"exhausted", exhausted}, {"cut_short", summary.is_cut_short}, {"narrowed", summary.is_narrowed}};
}

Json json_of(const opt::FunctionResult& result) {
  Json finalists = Json::array();
  for (const opt::Version& version : result.finalists) {
    finalists.push_back(json_of(version));
    finalists.back().update({{"verdict", "proved"}, {"proved_by", verify::name_of(version.method)}});
  }
  const Json best = finalists.empty() ? Json() : finalists[0];
  if (!finalists.empty()) finalists.erase(0);
  return {{"name", result.name},
          {"status", std::array{"changed", "unchanged", "skipped"}.at(static_cast<size_t>(result.status))},
          {"reason", result.reason.empty() ? Json() : Json(result.reason)},
          {"original", result.original ? json_of(*result.original) : Json()},
          {"best", best},
          {"runners_up", finalists},
          {"gains_data_timing", result.gains_data_timing},
          {"gain_unconfirmed", result.is_gain_unconfirmed()},
          {"rules", result.applied_rules},
          {"search", json_of(result.search)}};
}

}  // namespace

std::string as_json(const Run& run) {
  Json files = Json::array();
  for (const Run::File& file : run.files) {
    Json functions = Json::array();
    for (const opt::FunctionResult& result : file.result.functions) functions.push_back(json_of(result));
    Json assembled;
    if (const auto bytes = file.assembled) assembled = {{"before", bytes->before}, {"after", bytes->after}};
    files.push_back({{"path", file.path},
                     {"compiler", file.baseline.empty() ? Json() : Json(file.baseline)},
                     {"assembled_bytes", assembled},
                     {"functions", functions}});
  }
  const Json root{{"format", 1},
                  {"target", run.target->name},
                  {"core", run.target->core.name},
                  {"goal", name_of(run.settings->goal)},
                  {"files", files}};
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace whittle::report

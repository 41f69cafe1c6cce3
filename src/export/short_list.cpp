#include "export/short_list.hpp"

#include <cmath>

#include "rules/specific.hpp"

namespace whittle::exporter {
namespace {

constexpr double kShareOfGain = 0.85;

/// What a rule may save on other code, for each line that it takes to read. Hits in one file say less than hits in
/// many, and the first says little, since the rule was found there.
double expected_gain(const rules::Rule& rule) {
  constexpr double kDiscount = 0.8;
  const rules::Evidence& seen = rule.evidence;
  const double each = 1.0 * std::max({seen.bytes, seen.cycles, seen.instructions, 1}) / seen.hits;
  const double hits = seen.files == 0 ? seen.hits : seen.files * (1 + std::log(1.0 * seen.hits / seen.files));
  return each * (hits - kDiscount) / static_cast<double>(rule.match.size());
}

}  // namespace

std::vector<std::string> short_list(std::span<const rules::Rule* const> rules) {
  std::vector<std::string> reasons(rules.size());
  std::vector<std::pair<double, size_t>> gains;
  double whole = 0;
  for (size_t i = 0; i < rules.size(); ++i) {
    if (rules[i]->evidence.hits == 0) continue;
    if (rules::has_specific_number(*rules[i])) {
      reasons[i] = "it holds only for one program's constants; --all exports it";
    } else {
      whole += gains.emplace_back(expected_gain(*rules[i]), i).first;
    }
  }
  std::ranges::stable_sort(gains, std::greater(), &std::pair<double, size_t>::first);
  double sum = 0;
  for (const auto& [gain, index] : gains) {
    if (sum >= kShareOfGain * whole) reasons[index] = "it earns little; --all exports it";
    sum += gain;
  }
  return reasons;
}

}  // namespace whittle::exporter

#include "opt/stretch.hpp"

namespace whittle::opt {

std::vector<std::pair<size_t, size_t>> parts_of(const Survey& survey) {
  constexpr size_t kLongestPart = 48;
  std::vector<std::pair<size_t, size_t>> parts;
  if (survey.function.is_rigid) return parts;
  const auto add = [&](size_t first, size_t last) {
    if (first < last) parts.emplace_back(first, last);
  };
  for (const auto& [first, last] : survey.cfg.blocks()) {
    size_t start = first;
    for (size_t node = first; node < last; node = survey.end_of(node)) {
      const bool is_movable = survey.can_reorder(node);
      if (is_movable && survey.end_of(node) - start <= kLongestPart) continue;
      add(start, node);
      start = is_movable ? node : survey.end_of(node);
    }
    add(start, last);
  }
  return parts;
}

Stretch stretch_of(const Survey& survey, size_t first, size_t last) {
  Graph graph(survey.site.module.target.abi, survey.function, survey.values[first].before.registers,
              survey.site.contract.reserved);
  graph.append(std::span(survey.function.insns).subspan(first, last - first));
  graph.keep(survey.live_after(last - 1));
  graph.exit_demands = survey.demands().after(last - 1);
  return {.first = first, .last = last, .graph = std::move(graph)};
}

}  // namespace whittle::opt

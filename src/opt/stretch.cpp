#include "opt/stretch.hpp"

#include "opt/survey.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kLongestStretch = 48;

void add(const Survey& survey, size_t first, size_t last, RegSet live, bool ends_in_call,
         std::vector<Stretch>& stretches) {
  if (first >= last || !survey.are_whole(first, last)) return;
  Graph graph(survey.module.target.abi, survey.function, survey.values[first].before, survey.contract.reserved);
  graph.append(std::span(survey.function.steps).subspan(first, last - first));
  // What is set up for a call and not read may be for a callee with a convention of its own, such as a profiler's.
  if (ends_in_call) live |= graph.unread();
  graph.keep(live);
  stretches.push_back({.first = first, .last = last, .graph = std::move(graph)});
}

}  // namespace

std::vector<Stretch> stretches_of(const code::Module& module, const code::Function& function,
                                  const code::Contract& contract) {
  if (function.is_rigid) return {};
  const Survey survey(module, function, contract);
  const code::Flow& flow = survey.flow;
  std::vector<Stretch> stretches;
  for (const auto& [first, last] : flow.blocks()) {
    size_t start = first;
    for (size_t index = first; index < last; index += flow[index].size) {
      const size_t end = index + flow[index].size;
      const bool is_movable = survey.can_move(index);
      if (!is_movable || end - start > kLongestStretch ||
          (index > start && survey.is_unwind_between(index - 1, end - 1))) {
        add(survey, start, index, survey.liveness.before(index), false, stretches);
        start = is_movable ? index : end;
      }
      if (end == last)
        add(survey, start, last, survey.liveness.after(index), flow[index].transfer == code::Transfer::Call, stretches);
    }
  }
  return stretches;
}

}  // namespace whittle::opt

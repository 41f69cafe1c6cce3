#include "code/function.hpp"

#include <numeric>

#include "isa/syntax.hpp"

namespace whittle::code {

unsigned Step::length() const {
  return instruction.form->is_pseudo() ? static_cast<unsigned>(instruction.form->unit_bytes.size()) : 1;
}

Function Function::with(size_t first, size_t last, const std::vector<isa::Instruction>& code) const {
  Function result = *this;
  size_t anchor = SIZE_MAX;
  for (size_t i = first; i < last; ++i) {
    result.replaced.insert(steps[i].statement);
    anchor = std::min(anchor, steps[i].statement);
  }
  const auto start = result.steps.begin() + static_cast<ptrdiff_t>(first);
  auto place = result.steps.erase(start, start + static_cast<ptrdiff_t>(last - first));
  for (const isa::Instruction& instruction : code) place = result.steps.emplace(place, instruction, anchor) + 1;
  for (auto& [label, index] : result.labels) {
    if (index > first) index = std::max(index, last) - last + first + code.size();
  }
  return result;
}

unsigned Function::bytes() const {
  return std::accumulate(steps.begin(), steps.end(), 0U,
                         [](unsigned sum, const Step& step) { return sum + step.bytes(); });
}

unsigned Function::length() const {
  return std::accumulate(steps.begin(), steps.end(), 0U,
                         [](unsigned sum, const Step& step) { return sum + step.length(); });
}

std::vector<std::string> listing(const Function& function) {
  std::multimap<size_t, std::string> targets;
  std::set<std::string> seen{function.name};
  for (const Step& step : function.steps) {
    const auto name = step.effect->target ? isa::symbol_name(step.effect->target) : std::nullopt;
    if (name && function.labels.contains(*name) && seen.insert(*name).second) {
      targets.emplace(function.labels.at(*name), name->substr(0, name->find('^')));
    }
  }
  std::vector<std::string> lines;
  for (size_t i = 0; i < function.steps.size(); ++i) {
    for (auto [label, end] = targets.equal_range(i); label != end; ++label) lines.push_back(label->second + ':');
    lines.push_back(isa::print(function.steps[i].instruction));
  }
  return lines;
}

}  // namespace whittle::code

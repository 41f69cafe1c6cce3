#pragma once

#include "report/comparison.hpp"
#include "report/misses.hpp"
#include "report/wording.hpp"

namespace whittle::report {

/// All that `whittle report` has to tell. docs/reports.md describes each form of it.
struct Quality {
  const Study& study;
  std::vector<Miss> misses;
  std::optional<Comparison> against{};
};

std::string quality_page(const Quality& quality);
std::string quality_json(const Quality& quality);
std::string quality_csv(const Quality& quality);
std::string quality_markdown(const Quality& quality);
/// The main tables, for a terminal.
std::string quality_text(const Quality& quality);

}  // namespace whittle::report

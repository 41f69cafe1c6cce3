#pragma once

#include <nlohmann/json.hpp>

#include "report/quality.hpp"

namespace whittle::report {

/// The parts of a report that its JSON form and its page share: all but the functions.
nlohmann::ordered_json overview_of(const Quality& quality);

}  // namespace whittle::report

#pragma once

#include "lanes/batch.hpp"

/// For the folders that are compiled once for each width of lanes: `enumerate` and `stochastic`.
namespace whittle::search::inline WHITTLE_LANES {

using lanes::Hash;
using lanes::Lane;
using lanes::Row;

}  // namespace whittle::search::inline WHITTLE_LANES

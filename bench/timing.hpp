#pragma once

#include <sys/resource.h>

#include <chrono>
#include <ctime>

namespace whittle::bench {

template <typename Action>
double wall_seconds(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <typename Action>
double cpu_seconds(Action action) {
  const std::clock_t start = std::clock();
  action();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// The CPU time of the programs that an action runs.
template <typename Action>
double children_cpu_seconds(Action action) {
  const auto so_far = [] {
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
  };
  const double start = so_far();
  action();
  return so_far() - start;
}

}  // namespace whittle::bench

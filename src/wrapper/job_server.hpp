#pragma once

#include <string>

namespace whittle::wrapper {

/// The job slots that make has to spare at this moment, as near the end of a build with `make -j`. They go back when
/// this does. There are none unless MAKEFLAGS names a job server that this process can reach.
class SpareJobs {
 public:
  explicit SpareJobs(size_t most);
  ~SpareJobs();
  SpareJobs(const SpareJobs&) = delete;
  SpareJobs& operator=(const SpareJobs&) = delete;

  size_t count() const { return tokens_.size(); }

 private:
  int pipe_ = -1;
  std::string tokens_;
};

}  // namespace whittle::wrapper

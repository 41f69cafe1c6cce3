#pragma once

#include <optional>
#include <string>

namespace whittle {

/// Keeps the results of pure computations under keys that name all of their inputs. It may forget any. Threads share
/// it.
class ResultCache {
 public:
  virtual ~ResultCache() = default;
  virtual std::optional<std::string> find(const std::string& key) = 0;
  virtual void keep(const std::string& key, std::string result) = 0;
};

}  // namespace whittle

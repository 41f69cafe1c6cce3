#pragma once

#include <absl/container/node_hash_map.h>

#include <mutex>

namespace whittle {

/// Remembers the results of a pure function, for any number of threads. References to results stay valid.
template <typename Key, typename Value>
class Memo {
 public:
  /// `compute` runs without the lock, so it may use the memo too. Two threads may both run it; the first result counts.
  template <typename Compute>
  const Value& get(const Key& key, Compute compute) const {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto known = results_.find(key); known != results_.end()) return known->second;
    }
    Value value = compute();
    const std::scoped_lock lock(mutex_);
    return results_.try_emplace(key, std::move(value)).first->second;
  }

 private:
  mutable std::mutex mutex_;
  mutable absl::node_hash_map<Key, Value> results_;
};

}  // namespace whittle

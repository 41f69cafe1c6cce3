#pragma once

#include <cstdint>

namespace whittle {

/// Whether `bytes` from `offset` on lie within the first `size`. A 64-bit offset may be -1, so no sum is formed.
constexpr bool lies_within(uint64_t offset, uint64_t bytes, uint64_t size) {
  return bytes <= size && offset <= size - bytes;
}

}  // namespace whittle

#pragma once

#include <array>
#include <memory>
#include <vector>

#include "support/error.hpp"
#include "term/op.hpp"

namespace whittle::sim {

/// A 32-bit address space that reads as zero until it is written.
class Memory {
 public:
  using Bits = term::Bits;

  explicit Memory(bool big_endian) : big_endian_(big_endian), pages_(size_t{1} << (32 - kPageBits)) {}

  Bits load(Bits address, unsigned bytes) const {
    Bits value = 0;
    for (unsigned i = 0; i < bytes; ++i) {
      const auto at = static_cast<uint32_t>(address + i);
      if (const auto& page = pages_[at >> kPageBits]) value |= Bits{(*page)[at % kPageSize]} << shift(i, bytes);
    }
    return value;
  }

  void store(Bits address, unsigned bytes, Bits value) {
    for (unsigned i = 0; i < bytes; ++i) {
      const auto at = static_cast<uint32_t>(address + i);
      auto& page = pages_[at >> kPageBits];
      if (!page) page = new_page();
      (*page)[at % kPageSize] = static_cast<uint8_t>(value >> shift(i, bytes));
    }
  }

 private:
  static constexpr unsigned kPageBits = 18;
  static constexpr size_t kPageSize = size_t{1} << kPageBits;
  static constexpr size_t kMaxPages = (size_t{1} << 30) / kPageSize;
  using Page = std::array<uint8_t, kPageSize>;

  unsigned shift(unsigned byte, unsigned bytes) const { return 8 * (big_endian_ ? bytes - 1 - byte : byte); }

  std::unique_ptr<Page> new_page() {
    if (++used_ > kMaxPages) fail("the program writes to more than the limit of 1 GiB of memory");
    return std::make_unique<Page>();
  }

  bool big_endian_;
  size_t used_ = 0;
  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace whittle::sim

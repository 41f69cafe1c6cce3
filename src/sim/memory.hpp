#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>
#include <vector>

#include "sim/undefined.hpp"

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

  /// As `load`, but it throws `UndefinedValue` if a bit is undefined. `use` says what is loaded.
  Bits load_defined(Bits address, unsigned bytes, std::string_view use) const {
    if (const Undefined value = undefined(address, bytes); value.bits != 0) throw UndefinedValue(use, value);
    return load(address, bytes);
  }

  bool may_be_undefined(Bits address, unsigned bytes) const {
    return address <= last_undefined_ && address + bytes > first_undefined_;
  }

  Undefined undefined(Bits address, unsigned bytes) const {
    Undefined value;
    for (unsigned i = 0; may_be_undefined(address, bytes) && i < bytes; ++i) {
      if (const auto byte = undefined_.find(address + i); byte != undefined_.end())
        value = {.bits = value.bits | byte->second.bits << shift(i, bytes), .cause = byte->second.cause};
    }
    return value;
  }

  /// Must follow the store of the value.
  void set_undefined(Bits address, unsigned bytes, const Undefined& value) {
    for (unsigned i = 0; i < bytes; ++i) {
      const Bits bits = value.bits >> shift(i, bytes) & 0xff;
      if (bits == 0) continue;
      if (undefined_.size() == kMaxUndefined)
        fail("the program stores more than the limit of 16 MiB of undefined values");
      undefined_[address + i] = {.bits = bits, .cause = value.cause};
      first_undefined_ = std::min(first_undefined_, address + i);
      last_undefined_ = std::max(last_undefined_, address + i);
    }
  }

  void store(Bits address, unsigned bytes, Bits value) {
    for (unsigned i = 0; may_be_undefined(address, bytes) && i < bytes; ++i) undefined_.erase(address + i);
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
  static constexpr size_t kMaxUndefined = size_t{16} << 20;
  using Page = std::array<uint8_t, kPageSize>;

  unsigned shift(unsigned byte, unsigned bytes) const { return 8 * (big_endian_ ? bytes - 1 - byte : byte); }

  std::unique_ptr<Page> new_page() {
    if (++used_ > kMaxPages) fail("the program writes to more than the limit of 1 GiB of memory");
    return std::make_unique<Page>();
  }

  bool big_endian_;
  size_t used_ = 0;
  std::vector<std::unique_ptr<Page>> pages_;
  absl::flat_hash_map<Bits, Undefined> undefined_;  ///< By the address of a byte.
  Bits first_undefined_ = ~Bits{0};                 ///< All of those lie between these.
  Bits last_undefined_ = 0;
};

}  // namespace whittle::sim

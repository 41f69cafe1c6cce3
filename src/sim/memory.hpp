#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>
#include <vector>

#include "sim/undefined.hpp"

namespace whittle::sim {

/// An address space that reads as zero until it is written.
class Memory {
 public:
  using Bits = term::Bits;

  Memory(bool big_endian, unsigned word)
      : big_endian_(big_endian), last_address_(term::ones(std::max(word, kLowBits))), low_pages_(kLowPages) {}

  Bits load(Bits address, unsigned bytes) const {
    Bits value = 0;
    for (unsigned i = 0; i < bytes; ++i) {
      const Bits at = (address + i) & last_address_;
      if (const Page* const page = page_at(at >> kPageBits)) value |= Bits{(*page)[at % kPageSize]} << shift(i, bytes);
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
      const Bits at = (address + i) & last_address_;
      const Bits number = at >> kPageBits;
      auto& page = number < kLowPages ? low_pages_[number] : high_pages_[number];
      if (!page) page = new_page();
      (*page)[at % kPageSize] = static_cast<uint8_t>(value >> shift(i, bytes));
    }
  }

 private:
  static constexpr unsigned kPageBits = 18;
  /// The pages at addresses of this many bits are found without hashing.
  static constexpr unsigned kLowBits = 32;
  static constexpr size_t kLowPages = size_t{1} << (kLowBits - kPageBits);
  static constexpr size_t kPageSize = size_t{1} << kPageBits;
  static constexpr size_t kMaxPages = (size_t{1} << 30) / kPageSize;
  static constexpr size_t kMaxUndefined = size_t{16} << 20;
  using Page = std::array<uint8_t, kPageSize>;

  unsigned shift(unsigned byte, unsigned bytes) const { return 8 * (big_endian_ ? bytes - 1 - byte : byte); }

  const Page* page_at(Bits number) const {
    if (number < kLowPages) return low_pages_[number].get();
    const auto found = high_pages_.find(number);
    return found == high_pages_.end() ? nullptr : found->second.get();
  }

  std::unique_ptr<Page> new_page() {
    if (++used_ > kMaxPages) fail("the program writes to more than the limit of 1 GiB of memory");
    return std::make_unique<Page>();
  }

  bool big_endian_;
  Bits last_address_;
  size_t used_ = 0;
  std::vector<std::unique_ptr<Page>> low_pages_;
  absl::flat_hash_map<Bits, std::unique_ptr<Page>> high_pages_;
  absl::flat_hash_map<Bits, Undefined> undefined_;  ///< By the address of a byte.
  Bits first_undefined_ = ~Bits{0};                 ///< All of those lie between these.
  Bits last_undefined_ = 0;
};

}  // namespace whittle::sim

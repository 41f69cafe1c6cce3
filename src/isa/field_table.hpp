#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <span>
#include <vector>

#include "term/term.hpp"

namespace whittle::isa {

/// The inverse of an operand's definition, as a table. For `v = ror(zext(b), 2 * q)`, it gives the values of `q` and
/// `b` that make each `v`. That is quicker than trying them, where there are few enough to list.
class FieldTable {
 public:
  static constexpr unsigned kMostBits = 12;

  /// Null if the definition has other variables than these fields, or they have too many bits. Tables are made once.
  static const FieldTable* of(const term::Term& definition, const std::vector<term::Term>& fields);

  /// Each way to make a value, lowest first, as the bits of all fields in a row with the last field lowest.
  std::span<const uint16_t> ways_to(term::Bits value) const;

 private:
  absl::flat_hash_map<term::Bits, absl::InlinedVector<uint16_t, 4>> ways_;
};

}  // namespace whittle::isa

#pragma once

#include <absl/container/node_hash_map.h>

#include <map>
#include <string>

#include "search/operation.hpp"

namespace whittle::search {

/// The operations of an instruction set, cheapest first.
class Vocabulary {
 public:
  /// With `mnemonics`, only those instructions. Otherwise all that only compute or test, and cannot fault. Any load or
  /// store may serve for an access. The `withheld` mnemonics are left out in any case. With `has_literals`, any
  /// constant can be loaded from a pool, if the spec has a way to.
  Vocabulary(const sim::Model& model, const isa::Isa& isa, sim::Goal goal,
             const std::vector<std::string>& mnemonics = {}, std::vector<std::string> withheld = {},
             bool has_literals = false);

  /// Fails unless each of `mnemonics` gave an operation.
  void require(const std::vector<std::string>& mnemonics) const;

  const std::vector<Operation>& operations() const { return operations_; }
  /// The operations that can make an access.
  const std::vector<Operation>& operations(const Access& access) const;
  /// The plain compares under each predicate. Where that does not hold, they give the flags that they were given.
  std::span<const Operation> predicated_compares() const;
  const isa::Isa& isa() const { return isa_; }
  /// `variant_of`, remembered.
  const std::optional<Variant>& variant(const Operation& operation, const std::vector<Bits>& values) const;

 private:
  void add(std::optional<Operation> operation);

  const sim::Model& model_;
  const isa::Isa& isa_;
  sim::Goal goal_;
  std::vector<std::string> withheld_;
  std::vector<Operation> operations_;
  mutable std::mutex mutex_;
  mutable std::map<Access, std::vector<Operation>> accesses_;
  mutable std::optional<std::vector<Operation>> predicated_compares_;
  mutable absl::node_hash_map<std::pair<const Operation*, std::vector<Bits>>, std::optional<Variant>> variants_;
};

}  // namespace whittle::search

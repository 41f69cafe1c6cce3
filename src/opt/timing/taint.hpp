#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "analysis/contract.hpp"
#include "sim/pipeline.hpp"

/// Taint analysis: which of a function's inputs each branch, address and variable timing depends on.
namespace whittle::opt {

/// A source is a register on entry, the result of a call, or something that is loaded. These are their numbers, sorted.
using Sources = absl::InlinedVector<uint32_t, 4>;

/// Numbers the sources by name, so that they are the same in all versions of a function.
class SourceTable {
 public:
  uint32_t named(const std::string& name);
  /// What is loaded from an address that depends on `pointer`.
  uint32_t loaded_through(uint32_t pointer);
  /// What is loaded from an address that is known exactly.
  uint32_t loaded_from(const term::Term& address);

 private:
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  term::TermMap<size_t> addresses_;
  std::vector<int> depths_;  ///< For each source, the loads that lead to it.
};

/// Something that an observer of timing can learn.
struct Leak {
  enum class Kind : uint8_t { Branch, Table, Cycles, Address };

  Kind kind = Kind::Branch;
  size_t statement = 0;                 ///< That of its instruction.
  const isa::Timing* timing = nullptr;  ///< For cycles.
  Sources sources{};
  /// The condition or the cycles in terms of the function's inputs, unless a loop, a call or a join of paths hides
  /// that.
  term::Term exact{};
  size_t guards = 0;  ///< How many branches must go one way for it to happen.
};

/// With `DataAndControl`, a value that differs by path also depends on the branches that choose the path.
enum class Taint : uint8_t { Data, DataAndControl };

std::vector<Leak> leaks_of(const sim::Model& model, const ir::Function& function, const analysis::Contract& contract,
                           SourceTable& table, Taint taint);

}  // namespace whittle::opt

#pragma once

#include "analysis/contract.hpp"
#include "opt/timing/sources.hpp"
#include "sim/pipeline.hpp"

/// Taint analysis: which of a function's inputs each branch, address and variable timing depends on.
namespace whittle::opt {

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

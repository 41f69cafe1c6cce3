#pragma once

#include "search/constants/move.hpp"

namespace whittle::search::derivation {

/// The cost under the optimization goal, times `kUnit`, plus small terms for the other measures, which break ties.
using Price = unsigned;
inline constexpr Price kUnit = 256;
inline constexpr Price kInfinitePrice = UINT32_MAX / 4;

/// Optimistic cost estimates for moves. The exact cost is left to the `Judge`, which schedules and assigns registers.
class CostTable {
 public:
  CostTable(const sim::Model& model, const isa::Isa& isa, sim::Goal goal, Kind kind);

  Price price(const Move& move) const { return price_at(move, move.operation->form->bytes); }
  /// Uses the size of a short encoding if one can hold these immediates, with `handiest_` for every register.
  Price price(const Move& move, const Immediates& immediates) const;
  /// How much a move may cost above its price, with the slowest operands and none of its latency hidden.
  Price risk(const Move& move) const;

 private:
  Price price_at(const Move& move, unsigned bytes) const;
  unsigned least_cycles(const Operation& operation) const;

  const sim::Model& model_;
  sim::Goal goal_;
  isa::Reg handiest_ = 0;  ///< The register that the most short forms can name.
  isa::Reg zero_ = 0;
};

}  // namespace whittle::search::derivation

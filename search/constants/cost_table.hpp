#pragma once

#include "search/constants/move.hpp"

namespace whittle::search::derivation {

/// A cost by the goal, times `kUnit`, plus a little for the other measures, which break ties.
using Price = unsigned;
inline constexpr Price kUnit = 256;
inline constexpr Price kPriceless = UINT32_MAX / 4;

bool has_short_form(const Operation& operation);

/// Prices moves at the least that they are likely to cost. The judge, who has registers and a schedule, knows better.
class CostTable {
 public:
  CostTable(const sim::Model& model, const isa::Isa& isa, sim::Goal goal, Kind kind);

  Price price(const Move& move) const { return price_at(move, move.operation->form->bytes); }
  /// A short form counts if it can hold the immediates, and the handiest register in every place.
  Price price(const Move& move, const Immediates& immediates) const;
  /// How much more a move may cost, with the slowest operands and nothing to do while it waits.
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

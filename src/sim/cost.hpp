#pragma once

#include <set>
#include <tuple>

#include "analysis/contract.hpp"
#include "sim/pipeline.hpp"
#include "term/walk.hpp"

namespace whittle::sim {

enum class Goal : uint8_t { Speed, Size, Length };

/// The three measures of code with that of the goal first. Ties go to the other two.
inline std::array<double, 3> by_goal(Goal goal, double cycles, double bytes, double length) {
  if (goal == Goal::Speed) return {cycles, bytes, length};
  return goal == Goal::Size ? std::array{bytes, cycles, length} : std::array{length, cycles, bytes};
}

struct Cost {
  double cycles = 0;      ///< The mean over all paths, weighted by their `Frequencies`.
  double until_used = 0;  ///< The same, if the caller's first instruction reads the results.
  int worst = 0;          ///< The slowest path, with loops repeated as `Frequencies` says. It only breaks ties.
  /// No run takes more cycles than this. There is none for a function with a loop, a call or a barrier.
  std::optional<int> bound{};
  unsigned bytes = 0;
  unsigned length = 0;
  unsigned branches = 0;                            ///< The number of conditional branches.
  std::multiset<const isa::Timing*> unconfirmed{};  ///< For each instruction whose timing no source confirms.
  /// The timings that depend on data, in terms of the function's inputs.
  std::multimap<const isa::Timing*, Term> data_timed{};

  /// Lower is better. The goal comes first, and ties go to the other measures.
  std::array<double, 5> rank(Goal goal) const;
  /// By cycles, bytes and length alone. The other measures break ties, but are no reason to change code.
  std::partial_ordering compare(const Cost& other, Goal goal) const {
    const auto leading = [&](const Cost& cost) {
      const std::array<double, 5> all = cost.rank(goal);
      return std::tuple(all[0], all[1], all[2]);
    };
    return leading(*this) <=> leading(other);
  }
  /// The figure that `goal` is about.
  double by(Goal goal) const { return rank(goal)[0]; }
};

/// An instruction's timing, given what is known of its operands.
struct Estimate {
  Figures slowest;
  Term varies;  ///< A cycle count that depends on data, if one does.
};

/// `values` maps the ports of the instruction's form to their values.
Estimate estimate(const Model& model, const isa::Instruction& instruction, const std::vector<Term>& values, bool taken,
                  bool is_predicted = false);

/// The modelled cost of a function, from its first instruction through the delay slot of its last. Each
/// instruction is as slow as the known bits of its operands allow. Callees are not counted.
Cost cost_of(const Model& model, const ir::Function& function, const analysis::Contract& contract);

}  // namespace whittle::sim

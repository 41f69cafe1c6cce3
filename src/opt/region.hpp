#pragma once

#include "opt/stretch.hpp"
#include "search/problem.hpp"
#include "verify/behaviour.hpp"

namespace whittle::opt {

/// Some values of a stretch as a function of others: something to search for new code for.
struct Region {
  struct Value {
    Graph::ValueId id = 0;
    Term term;  ///< An input's has at most one variable; an output's is over those of the inputs.
  };

  Stretch stretch;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  Term counts;                ///< The inputs for which the outputs matter.
  std::vector<size_t> nodes;  ///< Those that new code replaces.
  std::vector<isa::Instruction> old_code;
};

/// The whole of a function, if all that it does is to compute its results from its registers.
std::optional<Region> whole_region(const code::Function& function, const code::Contract& contract,
                                   const verify::Behaviour& behaviour);

/// The slices of a stretch: sets of nodes, adjacent or not, that feed one another and have few inputs and outputs.
std::vector<Region> slices_of(const Stretch& stretch);

/// The region as the search takes it. Only with `hints` does the search learn anything of the old code.
search::Problem problem_of(const Region& region, bool hints);

/// A truth that holds where a candidate is wrong.
Term goes_wrong(const Region& region, const search::Candidate& candidate);

}  // namespace whittle::opt

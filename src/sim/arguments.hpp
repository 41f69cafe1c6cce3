#pragma once

#include "analysis/contract.hpp"
#include "sim/machine.hpp"

namespace whittle::sim {

/// An integer, a pointer or a float, as C passes it.
struct Scalar {
  unsigned bits = 0;
  bool is_float = false;
};

/// Passes the arguments of one call as the ABI says.
class Arguments {
 public:
  /// Both must outlive it.
  Arguments(const isa::Target& target, Machine& machine) : target_(target), machine_(machine) {}

  /// A float goes into the machine's float registers while they last. An integer has been extended to 64 bits.
  void add(const Scalar& type, Bits value);
  /// The rest, for `Machine::call`.
  std::vector<Bits> words() const { return words_; }
  /// The same, with each narrow parameter converted as a caller in C would.
  std::vector<Bits> words_for(const analysis::Contract& contract) const;

 private:
  bool add_float(const Scalar& type, Bits value);

  const isa::Target& target_;
  Machine& machine_;
  std::vector<Bits> words_;
  isa::RegSet floats_;  ///< The float registers that are taken.
};

/// What a function has returned. Throws `InputError` if that is not defined, or is too wide for the registers.
Bits result_of(const Machine& machine, const isa::Target& target, const Scalar& type);

}  // namespace whittle::sim

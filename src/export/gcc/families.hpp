#pragma once

#include "export/gcc/patterns.hpp"

namespace whittle::exporter::gcc {

/// The peepholes of a file. Those that differ only in their codes, such as `eq` and `ne`, are a family, which is
/// written as one pattern with a code iterator.
class Families {
 public:
  /// Gives the plan after which the peephole's family is named: its first.
  const Plan& add(const Plan& plan, const Peephole& peephole);

  /// The definitions of the iterators and their attributes.
  std::string iterators() const;
  /// Those that were begun first come first, and GCC takes the first that applies.
  std::string patterns() const;

 private:
  using Codes = std::vector<std::string>;
  struct Family {
    Peephole peephole;
    std::vector<Codes> members;
    std::vector<const Plan*> plans;
  };

  static Codes codes_of(const Family& family, std::vector<std::string>& definitions);

  std::vector<Family> families_;
};

}  // namespace whittle::exporter::gcc

#pragma once

#include <absl/container/flat_hash_map.h>

#include "term/term.hpp"

namespace whittle::opt {

/// A set of sources of data, by its number in a `SourceTable`. A source is a register on entry, the result of a call,
/// or something that is loaded. Equal sets have equal numbers, so the states of an analysis are quick to copy and to
/// compare.
enum class Sources : uint32_t { None };  // NOLINT(performance-enum-size): most values have no name.

/// Makes sets of sources. Sources go by name, so that they are the same in all versions of a function.
class SourceTable {
 public:
  Sources named(const std::string& name);
  /// What is loaded from an address that depends on `pointer`.
  Sources loaded_through(Sources pointer);
  /// What is loaded from an address that is known exactly.
  Sources loaded_from(const term::Term& address);

  Sources both(Sources a, Sources b);
  /// It is `all` itself unless that includes `some`.
  Sources without(Sources all, Sources some);
  bool includes(Sources all, Sources some) const {
    return all == some || std::ranges::includes(members(all), members(some));
  }

 private:
  using Members = std::vector<uint32_t>;  ///< Sorted.

  uint32_t source_named(const std::string& name);
  Sources set_of(Members sorted);
  const Members& members(Sources set) const { return sets_[static_cast<size_t>(set)]; }

  absl::flat_hash_map<std::string, uint32_t> sources_;
  term::TermMap<size_t> addresses_;
  std::vector<int> depths_;  ///< For each source, the loads that lead to it.
  std::vector<Members> sets_ = std::vector<Members>(1);
  absl::flat_hash_map<Members, Sources> numbers_{{Members(), Sources::None}};
  absl::flat_hash_map<std::pair<Sources, Sources>, Sources> unions_;
  absl::flat_hash_map<Sources, Sources> loads_;
};

}  // namespace whittle::opt

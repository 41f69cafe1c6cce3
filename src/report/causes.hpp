#pragma once

#include "store/records.hpp"

namespace whittle::report {

/// Why a compiler's code costs more than it need. Gains with the same cause are one miss.
struct Cause {
  std::string title;
  /// The pass that mends it; `kSearch` for all that search; or empty if the store does not say.
  std::string pass;
  std::string pattern;  ///< For a peephole, what goes, such as "andi srli".

  static constexpr std::string_view kSearch = "search";
  auto operator<=>(const Cause&) const = default;
};

Cause cause_of(const store::Gain& gain);

/// The gains of a function that has changed, as its two listings show them: they are lined up, instructions that only
/// move are set aside, and changes that lie close together count as one. These name no pass.
std::vector<store::Gain> gains_by_listings(const store::Function& function, std::string_view goal);

}  // namespace whittle::report

#include "opt/timing/sources.hpp"

#include <fmt/format.h>

namespace whittle::opt {

uint32_t SourceTable::source_named(const std::string& name) {
  const auto [known, is_new] = sources_.try_emplace(name, static_cast<uint32_t>(sources_.size()));
  if (is_new) depths_.push_back(0);
  return known->second;
}

Sources SourceTable::set_of(Members sorted) {
  const auto [known, is_new] = numbers_.try_emplace(sorted, static_cast<Sources>(sets_.size()));
  if (is_new) sets_.push_back(std::move(sorted));
  return known->second;
}

Sources SourceTable::named(const std::string& name) { return set_of({source_named(name)}); }

Sources SourceTable::loaded_through(Sources pointer) {
  // Without a limit, a loop that follows a linked list would make new sources for ever.
  constexpr int kDeepest = 2;
  if (const auto known = loads_.find(pointer); known != loads_.end()) return known->second;
  Members loaded = members(pointer);
  for (uint32_t& source : loaded) {
    const int depth = depths_[source];
    if (depth == kDeepest) continue;
    source = source_named(fmt::format("load through {}", source));
    depths_[source] = depth + 1;
  }
  std::ranges::sort(loaded);
  loaded.erase(std::ranges::unique(loaded).begin(), loaded.end());
  return loads_[pointer] = set_of(std::move(loaded));
}

Sources SourceTable::loaded_from(const term::Term& address) {
  return named(fmt::format("load from {}", addresses_.try_emplace(address, addresses_.size()).first->second));
}

Sources SourceTable::both(Sources a, Sources b) {
  if (a == b || b == Sources::None) return a;
  if (a == Sources::None) return b;
  const auto [known, is_new] = unions_.try_emplace({std::min(a, b), std::max(a, b)});
  if (!is_new) return known->second;
  Members all;
  std::ranges::set_union(members(a), members(b), std::back_inserter(all));
  return known->second = set_of(std::move(all));
}

Sources SourceTable::without(Sources all, Sources some) {
  if (!includes(all, some)) return all;
  Members rest;
  std::ranges::set_difference(members(all), members(some), std::back_inserter(rest));
  return set_of(std::move(rest));
}

}  // namespace whittle::opt

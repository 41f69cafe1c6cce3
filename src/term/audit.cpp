#include "term/audit.hpp"

#include <map>
#include <mutex>
#include <stdexcept>

#include "term/random.hpp"

namespace whittle::term {
namespace {

struct ClaimLog {
  std::mutex mutex;
  std::map<uint64_t, Claim> by_hash;
};

ClaimLog& claim_log() {
  static ClaimLog log;
  return log;
}

}  // namespace

Audit::Audit() {
  if (recording.exchange(true)) throw std::logic_error("two audits at once");
}

Audit::~Audit() { finish(); }

std::vector<Claim> Audit::finish() {  // NOLINT(readability-convert-member-functions-to-static): it ends this audit.
  ClaimLog& log = claim_log();
  const std::scoped_lock lock(log.mutex);
  recording = false;
  std::vector<Claim> claims;
  for (auto& [hash, claim] : std::exchange(log.by_hash, {})) claims.push_back(std::move(claim));
  return claims;
}

void Audit::record(Claim claim) {
  if (claim.before == claim.after) return;
  uint64_t hash = mix(mix(claim.before.hash() ^ claim.mask) ^ (claim.after ? claim.after.hash() : 0));
  for (const char c : claim.by) hash = mix(hash ^ static_cast<unsigned char>(c));
  for (const Term& premise : claim.premises) hash = mix(hash ^ premise.hash());
  ClaimLog& log = claim_log();
  const std::scoped_lock lock(log.mutex);
  if (is_on()) log.by_hash[hash] = std::move(claim);
}

}  // namespace whittle::term

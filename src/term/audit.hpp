#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "term/term.hpp"

namespace whittle::term {

/// Something that a proof takes as true although Z3 has not seen it: where all `premises` hold, `before` and `after`
/// agree in the bits `mask`. If `after` is null, the claim is that `before.facts()` hold.
struct Claim {
  std::string_view by;  ///< The rule or the method that made it.
  Term before;
  Term after{};
  Bits mask = ~Bits{0};
  std::vector<Term> premises{};
};

/// While one exists, the claims of all threads are recorded, so that a test can have Z3 prove them again. Only one may
/// exist at a time.
class Audit {
 public:
  Audit();
  ~Audit();
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;

  /// Ends the recording. Each claim comes once, in an order that does not depend on the threads.
  std::vector<Claim> finish();

  /// Callers ask this first, so that building a claim costs nothing outside the tests.
  static bool is_on() { return recording.load(std::memory_order_relaxed); }
  static void record(Claim claim);

 private:
  static inline std::atomic<bool> recording = false;
};

}  // namespace whittle::term

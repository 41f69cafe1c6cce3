#pragma once

#include <array>
#include <chrono>
#include <map>
#include <string>

namespace whittle::opt {

/// Why a patch was not kept.
enum class Refusal : uint8_t {
  NoGain,
  Grows,       ///< The function would grow by more than its goal allows.
  BranchBias,  ///< It would lose if a branch mostly went one way, and there is no profile.
  Withheld,    ///< It adds an instruction that the options rule out.
  OutOfReach,  ///< A branch or a literal would be too far away.
  Timing,      ///< It would show more of the data through timing.
  Unwritable,  ///< Its code could not be fitted into the file, as with an unwind directive that cannot be mended.
  Unproved,
};
inline constexpr std::array<std::string_view, 8> kRefusalNames{"no gain",      "grows",  "branch bias", "withheld",
                                                               "out of reach", "timing", "unwritable",  "unproved"};

/// What one pass did.
struct PassStatistics {
  uint64_t proposed = 0;
  uint64_t kept = 0;
  std::array<uint64_t, kRefusalNames.size()> refused{};
  /// What the kept patches saved, by the cost model. Cycles are summed over one call of each function.
  int64_t bytes = 0;
  double cycles = 0;
  uint64_t work = 0;
  double seconds = 0;

  void count(Refusal refusal) { ++refused.at(static_cast<size_t>(refusal)); }
  PassStatistics& operator+=(const PassStatistics& more) {
    proposed += more.proposed;
    kept += more.kept;
    for (size_t i = 0; i < refused.size(); ++i) refused.at(i) += more.refused.at(i);
    bytes += more.bytes;
    cycles += more.cycles;
    work += more.work;
    seconds += more.seconds;
    return *this;
  }
};

/// The work that is no pass's own.
namespace stage_name {
inline constexpr std::string_view kSetUp = "(set-up)";
inline constexpr std::string_view kProofs = "(proofs)";
inline constexpr std::string_view kSimulation = "(simulation)";
inline constexpr std::string_view kReadBack = "(read-back)";
}  // namespace stage_name

/// By the name of a pass or a stage.
using Statistics = std::map<std::string_view, PassStatistics>;

/// Adds to a pass the time and the work from now until this goes.
class PassTimer {
 public:
  PassTimer(PassStatistics& pass, const uint64_t& work) : pass_(pass), work_(work), first_work_(work) {}
  ~PassTimer() {
    pass_.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    pass_.work += work_ - first_work_;
  }
  PassTimer(const PassTimer&) = delete;
  PassTimer& operator=(const PassTimer&) = delete;

 private:
  PassStatistics& pass_;
  const uint64_t& work_;
  uint64_t first_work_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace whittle::opt

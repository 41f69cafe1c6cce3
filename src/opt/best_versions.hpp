#pragma once

#include "opt/context.hpp"
#include "opt/result.hpp"
#include "opt/timing/leaks.hpp"
#include "verify/equivalence.hpp"

namespace whittle::opt {

/// The versions of one function that have been proved against its original, ranked by the goal.
class BestVersions {
 public:
  /// Throws `Unsupported` if a version cannot take the original's place in its file.
  using WriteCheck = std::function<void(const ir::Function&)>;

  /// Throws `Unsupported` if the function is beyond the cost model.
  BestVersions(FunctionContext& context, const ir::Function& original, WriteCheck check_writable);
  BestVersions(const BestVersions&) = delete;
  BestVersions& operator=(const BestVersions&) = delete;

  /// The version to build on: the best, or the original.
  const Version& best() const { return has_gain() ? finalists_.front() : original_; }
  const Version& original() const { return original_; }
  const std::vector<Version>& finalists() const { return finalists_; }
  /// Whether there is a version to write in place of the original.
  bool has_gain() const;
  /// Lets any version win, even one that is worse than the original.
  void disregard_original() { disregards_original_ = true; }

  /// There is none if the function is beyond the cost model.
  std::optional<Version> costed(ir::Function function);
  /// Whether a version would be the best so far; or, with `as_runner_up`, would be worth showing.
  bool would_place(const Version& version, bool as_runner_up) const;
  /// What a version must pass, cheapest first. Each is named by what it refuses.
  static constexpr std::array kChecks{Refusal::Withheld, Refusal::Unwritable, Refusal::Timing, Refusal::Unproved};
  /// Runs one of `kChecks`. A proof notes its method in the version.
  bool passes(Refusal check, Version& version, const verify::Budget& budget);
  /// Runs them all, and ranks the version if it passes and places. Gives the first that fails.
  std::optional<Refusal> admit(Version version, const verify::Budget& budget);

  /// The statement at which the latest proof failed, if that is known.
  std::optional<size_t> stuck_at() const { return stuck_at_; }
  const verify::Checker& checker() const { return checker_; }
  bool gains_data_timing(const Version& version);

 private:
  bool adds_withheld(const Version& version) const;

  FunctionContext& context_;
  const Settings& settings_;
  Version original_;
  WriteCheck check_writable_;
  verify::Checker checker_;
  LeakCheck leaks_;
  std::vector<Version> finalists_;
  std::optional<size_t> stuck_at_;
  bool disregards_original_ = false;
};

}  // namespace whittle::opt

#pragma once

#include "opt/leaks.hpp"
#include "opt/region.hpp"
#include "opt/result.hpp"
#include "opt/settings.hpp"
#include "opt/workshop.hpp"

namespace whittle::opt {

/// The versions of one function that have been proved, ranked by the goal.
class BestVersions {
 public:
  /// Throws `Unsupported` if the function is beyond the cost model.
  BestVersions(OptimizerContext& workshop, const assembly::Module& module, const ir::Function& original,
               const analysis::Contract& contract);
  BestVersions(const BestVersions&) = delete;
  BestVersions& operator=(const BestVersions&) = delete;

  /// The version to build on: the best, or the original.
  const Version& leader() const { return is_won() ? finalists_.front() : original_; }
  const Version& original() const { return original_; }
  const std::vector<Version>& finalists() const { return finalists_; }
  /// Whether there is a version to write in place of the original.
  bool is_won() const;
  /// Lets any version win, even one that is worse than the original.
  void disregard_original() { disregards_original_ = true; }

  /// Schedules `graph` in place of a stretch of `base`.
  std::optional<Version> draft(const ir::Function& base, const Stretch& stretch, Graph graph);
  /// There is none if the function is beyond the cost model.
  std::optional<Version> costed(ir::Function function);
  /// Whether the settings allow a version, as far as a quick look shows. `admit` makes sure.
  bool allows(const Version& version) const;
  bool is_writable(const ir::Function& function) const;
  /// Whether a version would be the best so far; or, with `as_runner_up`, would be worth showing.
  bool would_place(const Version& version, bool as_runner_up) const;
  /// Proves a version against the original, and ranks it if that succeeds and it places.
  bool admit(Version version, const verify::Budget& budget);
  /// `theirs` says what the function's calls do, if that is not what the original's do.
  verify::Answer prove(const ir::Function& function, const verify::Budget& budget,
                       const analysis::Contract* theirs = nullptr);
  const verify::Checker& checker() const { return checker_; }
  bool gains_data_timing(const Version& version) const;

  uint64_t work = 0;
  std::map<std::string, int> applied_rules;  ///< How often each has led to a better version.

 private:
  OptimizerContext& workshop_;
  const Settings& settings_;
  const assembly::Module& module_;
  const analysis::Contract& contract_;
  Version original_;
  verify::Checker checker_;
  mutable LeakCheck leaks_;
  std::vector<Version> finalists_;
  bool disregards_original_ = false;
};

}  // namespace whittle::opt

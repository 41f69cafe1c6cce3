#include "opt/optimize.hpp"

#include <fnmatch.h>

#include "code/image.hpp"
#include "code/rewrite.hpp"
#include "opt/improve.hpp"
#include "opt/tidy.hpp"
#include "sim/measure.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

using Status = FunctionResult::Status;

constexpr uint64_t kLastCheckWork = 20'000'000'000;

constexpr double kSecondsToCheck = 2;
constexpr size_t kStepsOfGrace = 10;

class Optimizer {
 public:
  Optimizer(const code::Module& module, const code::Knowledge& knowledge, const Settings& settings)
      : module_(module),
        knowledge_(knowledge),
        settings_(settings),
        workshop_(module.target, settings),
        contracts_(code::contracts_of(module, knowledge)) {}

  FileResult run() {
    std::vector<const code::Function*> chosen;
    for (const code::Function& function : module_.functions) {
      if (settings_.functions.empty() || contains(settings_.functions, function.name)) chosen.push_back(&function);
    }
    // A short function may be searched whole, so it gets more than its length alone would give it.
    const auto weight = [&](const code::Function& function) { return function.steps.size() + kStepsOfGrace; };
    size_t left = 0;
    for (const code::Function* function : chosen) left += reason_to_skip(*function).empty() ? weight(*function) : 0;
    // The last check takes a little of the time.
    const Deadline end = settings_.search.deadline.share(chosen.size() > 1 ? 0.97 : 1);
    for (const code::Function* function : chosen) {
      FunctionResult& result = result_.functions.emplace_back();
      result.name = function->name;
      result.where = function->where;
      result.reason = reason_to_skip(*function);
      if (!result.reason.empty()) continue;
      const size_t own = weight(*function);
      work_on(*function,
              {.work = settings_.work_per_step == 0 ? settings_.search.work : settings_.work_per_step * own,
               .deadline = end.share(static_cast<double>(own) / static_cast<double>(left))},
              result);
      left -= own;
    }
    while (!write_and_check()) continue;
    return std::move(result_);
  }

 private:
  std::string reason_to_skip(const code::Function& function) const {
    const auto matches = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), function.name.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(settings_.skip, matches)) return "--skip names it";
    if (!function.protection.empty()) return function.protection;
    try {
      const code::Flow flow(function, module_.target);
      return "";
    } catch (const Unsupported& limit) {
      return limit.what();
    }
  }

  bool is_tidied() const { return !settings_.from_nothing && settings_.mnemonics.empty(); }

  void work_on(const code::Function& function, const verify::Budget& budget, FunctionResult& result) {
    const code::Contract& contract = contracts_.at(function.name);
    try {
      if (settings_.search.deadline.passed()) throw Unsupported("the time ran out before its turn");
      const auto counts = settings_.profile == nullptr ? std::nullopt : settings_.profile->counts_of(function);
      auto own = std::make_unique<Contest>(
          workshop_, module_,
          sim::weighed(function, module_.target, counts.value_or(std::vector<sim::Profile::Count>())), contract);
      Contest& contest = *own;
      const Site site = site_of(workshop_, contest, module_, contract);
      const auto& [work, deadline] = budget;
      // What the search gains may let more be tidied, so a little is left for that.
      constexpr uint64_t kParts = 6;
      if (is_tidied()) tidy(contest, site, {.work = work / 2, .deadline = deadline.share(0.5)}, false);

      const bool leaves_some = is_tidied() && function.steps.size() > kParts;
      result.search = improve(workshop_, contest, site,
                              {.work = leaves_some ? work - (work / kParts) : work,
                               .deadline = leaves_some ? deadline.share(1 - (1.0 / kParts)) : deadline});
      if (is_tidied()) tidy(contest, site, {.work = work, .deadline = deadline}, true);
      result.original = contest.original();
      result.original->simulated_cycles = sim::measure(workshop_.model, function, contract);
      result.status = contest.is_won() ? Status::Changed : Status::Unchanged;
      if (!contest.is_won()) return;
      result.finalists = contest.finalists();
      result.gains_data_timing = contest.gains_data_timing(contest.leader());
      for (Version& version : result.finalists)
        version.simulated_cycles = sim::measure(workshop_.model, version.function, contract);
      contests_.emplace(function.name, std::move(own));
    } catch (const Unsupported& limit) {
      result.reason = limit.what();
    }
  }

  /// A new caller must do with a callee that changes whatever its old or its new code does.
  std::shared_ptr<const std::map<std::string, code::Callee>> callees_of(const code::Module& written) const {
    std::map<std::string, code::Callee> callees = *contracts_.begin()->second.callees;
    const std::map<std::string, code::Contract> contracts = code::contracts_of(written, knowledge_);
    for (const auto& [name, callee] : contracts.empty() ? callees : *contracts.begin()->second.callees) {
      if (const auto old = callees.find(name); old != callees.end()) old->second.clobbers |= callee.clobbers;
    }
    return std::make_shared<std::map<std::string, code::Callee>>(std::move(callees));
  }

  /// Reads the new text back, and takes back each change that is not proved there. Says whether all were.
  bool write_and_check() {
    std::vector<code::Function> changed;
    for (const FunctionResult& result : result_.functions) {
      if (result.status == Status::Changed) changed.push_back(result.finalists[0].function);
    }
    result_.assembly = code::rewrite(module_, changed);
    if (changed.empty()) return true;
    const auto written = code::read_again(module_, result_.assembly);
    const auto callees = callees_of(*written);
    bool all_proved = true;
    const Deadline grace = settings_.search.deadline.is_set() ? Deadline::in(kSecondsToCheck) : Deadline();
    for (FunctionResult& result : result_.functions) {
      if (result.status != Status::Changed) continue;
      const code::Function* again = written->find(result.name);
      Contest& contest = *contests_.at(result.name);
      code::Contract theirs = contracts_.at(result.name);
      theirs.callees = callees;
      // The prover remembers its proofs, so this needs no time unless the text says something new.
      if (again != nullptr && contest.prove(*again, {.work = kLastCheckWork, .deadline = grace}, &theirs).verdict ==
                                  verify::Verdict::Proved)
        continue;
      take_back(result, "its new text, read back, could not be proved");
      all_proved = false;
    }
    return all_proved && check_reach(*written) && check_vetoes(changed);
  }

  bool check_vetoes(const std::vector<code::Function>& changed) {
    if (!settings_.vetoes) return true;
    std::vector<std::string> names(changed.size());
    std::ranges::transform(changed, names.begin(), &code::Function::name);
    const std::map<std::string, std::string> reasons = settings_.vetoes(result_.assembly, names);
    for (FunctionResult& result : result_.functions) {
      if (reasons.contains(result.name)) take_back(result, reasons.at(result.name));
    }
    return reasons.empty();
  }

  static void take_back(FunctionResult& result, std::string reason) {
    result.status = Status::Skipped;
    result.reason = std::move(reason);
    result.finalists.clear();
  }

  /// Code that grows can put a label or a literal out of reach. If it may have, the change that grew most is taken
  /// back.
  bool check_reach(const code::Module& written) {
    const auto growth = [](const FunctionResult& result) {
      if (result.status != Status::Changed || !result.original) return INT64_MIN;
      return int64_t{result.finalists[0].cost.bytes} - result.original->cost.bytes;
    };
    FunctionResult& most = *std::ranges::max_element(result_.functions, {}, growth);
    if (module_.target.isa->linker_relaxes || code::is_all_in_reach(written)) return true;
    if (!code::is_all_in_reach(module_) && (growth(most) <= 0 || module_.literals->pooled.empty())) return true;
    take_back(most, "its new code could put a branch or a literal out of reach");
    return false;
  }

  const code::Module& module_;
  const code::Knowledge& knowledge_;
  const Settings& settings_;
  Workshop workshop_;
  std::map<std::string, code::Contract> contracts_;
  std::map<std::string, std::unique_ptr<Contest>> contests_;  ///< Those that were won.
  FileResult result_;
};

}  // namespace

FileResult optimize(const code::Module& module, const code::Knowledge& knowledge, const Settings& settings) {
  return Optimizer(module, knowledge, settings).run();
}

}  // namespace whittle::opt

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
    auto left = static_cast<double>(std::ranges::count_if(
        chosen, [&](const code::Function* function) { return reason_to_skip(*function).empty(); }));
    for (const code::Function* function : chosen) {
      FunctionResult& result = result_.functions.emplace_back();
      result.name = function->name;
      result.where = function->where;
      result.reason = reason_to_skip(*function);
      if (result.reason.empty()) work_on(*function, settings_.search.deadline.share(1 / left--), result);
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
      code::Flow(function, module_.target).loops();
      return "";
    } catch (const Unsupported& limit) {
      return limit.what();
    }
  }

  bool is_tidied() const { return !settings_.from_nothing && settings_.mnemonics.empty(); }

  void work_on(const code::Function& function, const Deadline& deadline, FunctionResult& result) {
    const code::Contract& contract = contracts_.at(function.name);
    try {
      if (settings_.search.deadline.passed()) throw Unsupported("the time ran out before its turn");
      Contest contest(workshop_, function, contract);
      const uint64_t work = settings_.search.work;
      // What the search gains may let more be tidied, so a little is left for that.
      constexpr uint64_t kParts = 16;
      if (is_tidied()) tidy(settings_, contest, module_, contract, {.work = work / 2, .deadline = deadline.share(0.5)});
      const sim::Cost tidied = contest.leader().cost;
      const bool leaves_some = is_tidied() && function.steps.size() > kParts;
      result.search = improve(workshop_, contest, module_, contract,
                              {.work = leaves_some ? work - (work / kParts) : work,
                               .deadline = leaves_some ? deadline.share(1 - (1.0 / kParts)) : deadline});
      if (is_tidied() && contest.leader().cost.rank(settings_.goal) < tidied.rank(settings_.goal))
        tidy(settings_, contest, module_, contract, {.work = work, .deadline = deadline});
      result.original = contest.original();
      result.original->simulated_cycles = sim::measure(workshop_.model, function, contract);
      result.status = contest.is_won() ? Status::Changed : Status::Unchanged;
      if (!contest.is_won()) return;
      result.finalists = contest.finalists();
      result.gains_data_timing = contest.gains_data_timing(contest.leader());
      for (Version& version : result.finalists)
        version.simulated_cycles = sim::measure(workshop_.model, version.function, contract);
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
    for (FunctionResult& result : result_.functions) {
      if (result.status != Status::Changed) continue;
      const code::Function* again = written->find(result.name);
      Contest contest(workshop_, *module_.find(result.name), contracts_.at(result.name));
      code::Contract theirs = contracts_.at(result.name);
      theirs.callees = callees;
      // The prover remembers its proofs, so this needs no time unless the text says something new.
      if (again != nullptr &&
          contest.prove(*again, {.work = kLastCheckWork, .deadline = settings_.search.deadline}, &theirs).verdict ==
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
  FileResult result_;
};

}  // namespace

FileResult optimize(const code::Module& module, const code::Knowledge& knowledge, const Settings& settings) {
  return Optimizer(module, knowledge, settings).run();
}

}  // namespace whittle::opt

#include "opt/optimize.hpp"

#include "asm/write/rewrite.hpp"
#include "ipa/contracts.hpp"
#include "link/image.hpp"
#include "opt/callers.hpp"
#include "opt/deliberate.hpp"
#include "opt/improve.hpp"
#include "opt/skip.hpp"
#include "opt/tidy.hpp"
#include "sim/measure.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

using Status = FunctionResult::Status;

constexpr uint64_t kLastCheckWork = 20'000'000'000;

constexpr double kSecondsToCheck = 2;
constexpr double kShareBeforeCheck = 0.97;
constexpr size_t kFewInsns = 6;

class Optimizer {
 public:
  Optimizer(const assembly::Module& module, const ipa::Knowledge& knowledge, const Settings& settings)
      : module_(module),
        knowledge_(knowledge),
        settings_(settings),
        workshop_(module.target, settings),
        contracts_(ipa::contracts_of(module, knowledge)),
        skipped_(find_skipped(module, settings.skip)) {}

  FileResult run() {
    result_.matched_skips = skipped_.patterns;
    for (const ir::Function& function : module_.functions) {
      if (settings_.functions.empty() || contains(settings_.functions, function.name)) enrol(function);
    }
    const Deadline end = settings_.search.deadline.share(tasks_.size() > 1 ? kShareBeforeCheck : 1);
    if (settings_.has_only_rules) {
      each_task(end, 1, [&](Task& task, const verify::Budget& budget) {
        begin(task);
        tidy(*task.contest, *task.site, budget, Reach::Rules);
        finish(task);
      });
    } else {
      tidy_and_search(end);
    }
    while (!write_and_check()) continue;
    return std::move(result_);
  }

 private:
  /// A function that is being worked on.
  struct Task {
    const ir::Function* function = nullptr;
    size_t result = 0;
    bool has_loop = false;
    std::unique_ptr<BestVersions> contest{};
    std::unique_ptr<Site> site{};

    /// A short function may be searched whole, so it gets more than its length alone would give it.
    size_t weight() const { return function->insns.size() + kFewInsns; }
    bool is_large() const { return has_loop || function->insns.size() > 2 * kFewInsns; }
  };

  /// Tidying gains the most for its time, so all functions have that before any is searched. What the search gains may
  /// let more be tidied, so some of the budget is left for that.
  void tidy_and_search(const Deadline& end) {
    const bool tidies = !settings_.from_nothing && settings_.mnemonics.empty();
    each_task(end.share(0.6), 0.5, [&](Task& task, const verify::Budget& budget) {
      begin(task);
      if (tidies) tidy(*task.contest, *task.site, budget, Reach::Passes);
    });
    const double searched = tidies && std::ranges::any_of(tasks_, &Task::is_large) ? 0.8 : 1;
    each_task(end.share(searched), searched, [&](Task& task, const verify::Budget& budget) {
      result_of(task).search = improve(workshop_, *task.contest, *task.site, budget);
    });
    each_task(end, 0.2, [&](Task& task, verify::Budget budget) {
      budget.work += std::min(task.contest->work, UINT64_MAX - budget.work);
      if (tidies) tidy(*task.contest, *task.site, budget, Reach::Growth);
      finish(task);
    });
  }

  FunctionResult& result_of(const Task& task) { return result_.functions[task.result]; }

  void enrol(const ir::Function& function) {
    FunctionResult& result = result_.functions.emplace_back();
    result.name = function.name;
    result.where = function.where;
    try {
      check_allowed(function);
      const analysis::Cfg cfg(function, module_.target);
      if (settings_.has_only_rules && !has_match(function, cfg)) throw Unsupported("no rule gains anything in it");
      tasks_.push_back({.function = &function, .result = result_.functions.size() - 1, .has_loop = cfg.has_loop()});
    } catch (const Unsupported& limit) {
      result.reason = limit.what();
    }
  }

  /// A first look, which spares most functions their costs and their proofs.
  bool has_match(const ir::Function& function, const analysis::Cfg& cfg) const {
    const analysis::Contract& contract = contracts_.at(function.name);
    const analysis::Liveness liveness(function, cfg, contract);
    return std::ranges::any_of(rules::blocks_of(function, cfg, liveness, contract),
                               [&](const rules::Block& block) { return !workshop_.matcher.matches(block).empty(); });
  }

  /// Each task may work until it has had `share` of its work, and gets its part of the time until `end`. One that turns
  /// out to be beyond whittle is dropped.
  template <typename Work>
  void each_task(const Deadline& end, double share, Work work) {
    size_t left = 0;
    for (const Task& task : tasks_) left += task.weight();
    for (Task& task : tasks_) {
      const uint64_t all =
          settings_.work_per_insn == 0 ? settings_.search.work : settings_.work_per_insn * task.weight();
      const Deadline deadline = end.share(static_cast<double>(task.weight()) / static_cast<double>(left));
      left -= task.weight();
      try {
        work(task, {.work = all == UINT64_MAX ? all : static_cast<uint64_t>(static_cast<double>(all) * share),
                    .deadline = deadline});
      } catch (const Unsupported& limit) {
        result_of(task).reason = limit.what();
      }
    }
    std::erase_if(tasks_, [&](const Task& task) { return !result_of(task).reason.empty(); });
  }

  void check_allowed(const ir::Function& function) const {
    if (!settings_.refusal.empty()) throw Unsupported(settings_.refusal);
    if (skipped_.functions.contains(function.name)) throw Unsupported("--skip names it");
    if (!function.protection.empty()) throw Unsupported(function.protection);
  }

  void begin(Task& task) {
    if (settings_.search.deadline.passed()) throw Unsupported("the time ran out before its turn");
    const ir::Function& function = *task.function;
    const analysis::Contract& contract = contracts_.at(function.name);
    const auto counts = settings_.profile == nullptr ? std::nullopt : settings_.profile->counts_of(function);
    ir::Function weighed = sim::weighed(function, module_.target, counts.value_or(std::vector<sim::Profile::Count>()));
    task.contest = std::make_unique<BestVersions>(
        workshop_, module_, with_deliberate_insns(std::move(weighed), contract, workshop_.prover), contract);
    task.site = std::make_unique<Site>(site_of(workshop_, *task.contest, module_, contract));
  }

  void finish(const Task& task) {
    const BestVersions& contest = *task.contest;
    FunctionResult& result = result_of(task);
    const auto measured = [&](Version version) {
      if (!settings_.has_only_rules)
        version.simulated_cycles = sim::measure(workshop_.model, version.function, task.site->contract);
      return version;
    };
    result.original = measured(contest.original());
    result.status = contest.is_won() ? Status::Changed : Status::Unchanged;
    if (!contest.is_won()) return;
    std::ranges::transform(contest.finalists(), std::back_inserter(result.finalists), measured);
    result.applied_rules = contest.applied_rules;
    result.gains_data_timing = contest.gains_data_timing(contest.leader());
  }

  /// Reads the new text back, and takes back each change that is not proved there. Says whether all were.
  bool write_and_check() {
    std::vector<ir::Function> changed;
    std::set<std::string> names;
    for (const FunctionResult& result : result_.functions) {
      if (result.status != Status::Changed) continue;
      changed.push_back(result.finalists[0].function);
      if (settings_.unproved_pass) settings_.unproved_pass(changed.back());
      names.insert(result.name);
    }
    try {
      result_.assembly = assembly::rewrite(module_, changed);
    } catch (const Unsupported& limit) {
      for (FunctionResult& result : result_.functions) {
        if (result.status == Status::Changed) take_back(result, limit.what());
      }
      return false;
    }
    if (changed.empty()) return true;
    const auto written = assembly::read_again(module_, result_.assembly);
    const NewCallees callees(contracts_, *written, knowledge_, names);
    // Lemmas are remembered, so this needs little time unless the text says something new.
    const verify::Budget budget{
        .work = kLastCheckWork,
        .deadline = settings_.search.deadline.is_set() ? Deadline::in(kSecondsToCheck) : Deadline()};
    return check_changed(*written, callees, budget) && check_callers(names, callees, budget) && check_reach(*written) &&
           check_vetoes(changed);
  }

  bool check_changed(const assembly::Module& written, const NewCallees& callees, const verify::Budget& budget) {
    bool all_proved = true;
    for (const Task& task : tasks_) {
      FunctionResult& result = result_of(task);
      if (result.status != Status::Changed) continue;
      verify::Answer answer{.reason = "it is gone"};
      if (const ir::Function* const found = written.find(result.name)) {
        // The text does not show which instructions are deliberate. If this marks the wrong ones, the proof fails.
        ir::Function again = *found;
        const std::vector<ir::Instruction>& insns = result.finalists[0].function.insns;
        for (size_t i = 0; i < std::min(insns.size(), again.insns.size()); ++i)
          again.insns[i].is_deliberate = insns[i].is_deliberate;
        const analysis::Contract theirs = callees.contract_of(result.name);
        answer = task.contest->prove(again, budget, &theirs);
      }
      if (answer.verdict == verify::Verdict::Proved) continue;
      take_back(result,
                "its new text, read back, could not be proved" + (answer.reason.empty() ? "" : ": " + answer.reason));
      all_proved = false;
    }
    return all_proved;
  }

  /// Proves that each function which has not changed does the same with its new callees.
  bool check_callers(const std::set<std::string>& changed, const NewCallees& callees, const verify::Budget& budget) {
    for (const ir::Function& caller : module_.functions) {
      const std::set<std::string>& suspects = callees.changed_callees(caller.name);
      if (changed.contains(caller.name) || suspects.empty()) continue;
      const verify::Subject old{.function = caller, .contract = contracts_.at(caller.name)};
      verify::Checker checker(workshop_.prover, old, {.excuses_states = false});
      // For a function that is beyond the prover, the analysis of liveness has the last word.
      if (!checker.understands_original() ||
          checker.check({.function = caller, .contract = callees.contract_of(caller.name)}, budget).verdict ==
              verify::Verdict::Proved)
        continue;
      for (FunctionResult& result : result_.functions) {
        if (suspects.contains(result.name))
          take_back(result, fmt::format("its caller {} could not be proved with its new code", caller.name));
      }
      return false;
    }
    return true;
  }

  bool check_vetoes(const std::vector<ir::Function>& changed) {
    if (!settings_.vetoes) return true;
    std::vector<std::string> names(changed.size());
    std::ranges::transform(changed, names.begin(), &ir::Function::name);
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
  bool check_reach(const assembly::Module& written) {
    const auto growth = [](const FunctionResult& result) {
      if (result.status != Status::Changed || !result.original) return INT64_MIN;
      return int64_t{result.finalists[0].cost.bytes} - result.original->cost.bytes;
    };
    FunctionResult& most = *std::ranges::max_element(result_.functions, {}, growth);
    if (module_.target.isa->linker_relaxes || linker::is_all_in_reach(written)) return true;
    if (!linker::is_all_in_reach(module_) && (growth(most) <= 0 || module_.literals->pooled.empty())) return true;
    take_back(most, "its new code could put a branch or a literal out of reach");
    return false;
  }

  const assembly::Module& module_;
  const ipa::Knowledge& knowledge_;
  const Settings& settings_;
  OptimizerContext workshop_;
  ipa::Contracts contracts_;
  Skipped skipped_;
  std::vector<Task> tasks_;
  FileResult result_;
};

}  // namespace

FileResult optimize(const assembly::Module& module, const ipa::Knowledge& knowledge, const Settings& settings) {
  return Optimizer(module, knowledge, settings).run();
}

}  // namespace whittle::opt

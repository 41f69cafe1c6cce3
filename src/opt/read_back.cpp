#include "opt/read_back.hpp"

#include <tbb/parallel_for_each.h>
#include <tbb/task_arena.h>

#include "asm/write/rewrite.hpp"
#include "link/image.hpp"
#include "opt/callers.hpp"

namespace whittle::opt {
namespace {

/// Under `--time`, this proof may go on for so long after the time is up.
constexpr double kSecondsToReadBack = 2;

/// A proof with much work to spare spends it on guesses that it does not need, so the first turns have little.
verify::Answer check_by_turns(verify::Checker& checker, const verify::Subject& subject, const verify::Budget& budget) {
  using namespace budgets::limit;
  for (uint64_t work = kFunctionProof + (kFunctionProofPerInstruction * subject.function.insns.size());; work *= 4) {
    verify::Answer answer = checker.check(subject, {.work = work, .deadline = budget.deadline});
    if (answer.verdict != verify::Verdict::Unknown || work >= budget.work) return answer;
  }
}

class ReadBack {
 public:
  using Status = FunctionResult::Status;

  ReadBack(const OptimizerContext& context, const assembly::Module& module, const ipa::Knowledge& knowledge,
           const ipa::Contracts& contracts, FileResult& result)
      : context_(context),
        settings_(context.settings),
        module_(module),
        knowledge_(knowledge),
        contracts_(contracts),
        result_(result) {}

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
    const verify::Budget budget{.work = budgets::limit::kReadBackProof,
                                .deadline = settings_.search.deadline.or_after_grace(kSecondsToReadBack)};
    return check_changed(*written, callees, budget) && check_callers(names, callees, budget) && check_reach(*written) &&
           check_vetoes(changed);
  }

 private:
  bool check_changed(const assembly::Module& written, const NewCallees& callees, const verify::Budget& budget) {
    std::atomic<bool> all_proved = true;
    tbb::parallel_for_each(result_.functions, [&](FunctionResult& result) {
      if (result.status != Status::Changed) return;
      const verify::Answer answer =
          tbb::this_task_arena::isolate([&] { return prove(result, written, callees, budget); });
      if (answer.verdict == verify::Verdict::Proved) return;
      take_back(result,
                "its new text, read back, could not be proved" + (answer.reason.empty() ? "" : ": " + answer.reason));
      all_proved = false;
    });
    return all_proved;
  }

  verify::Answer prove(const FunctionResult& result, const assembly::Module& written, const NewCallees& callees,
                       const verify::Budget& budget) const {
    const ir::Function* const found = written.find(result.name);
    if (found == nullptr || !result.original) return {.reason = "it is gone"};
    const auto with_marks_of = [](ir::Function function, const Version& marked) {
      for (size_t i = 0; i < std::min(marked.function.insns.size(), function.insns.size()); ++i)
        function.insns[i].is_deliberate = marked.function.insns[i].is_deliberate;
      return function;
    };
    // The text does not show which instructions are deliberate. If this marks the wrong new ones, the proof fails.
    const ir::Function original = with_marks_of(*module_.find(result.name), *result.original);
    const ir::Function again = with_marks_of(*found, result.finalists[0]);
    const analysis::Contract& contract = contracts_.at(result.name);
    verify::Prover prover(context_.solver);
    verify::Checker checker(prover, {.function = original, .contract = contract},
                            {.memory = verify::memory_rule_of(contract), .excuses_states = false});
    return check_by_turns(checker, {.function = again, .contract = callees.contract_of(result.name)}, budget);
  }

  /// Proves that each function which has not changed does the same with its new callees.
  bool check_callers(const std::set<std::string>& changed, const NewCallees& callees, const verify::Budget& budget) {
    for (const ir::Function& caller : module_.functions) {
      const std::set<std::string>& suspects = callees.changed_callees(caller.name);
      if (changed.contains(caller.name) || suspects.empty()) continue;
      const verify::Subject old{.function = caller, .contract = contracts_.at(caller.name)};
      verify::Prover prover(context_.solver);
      verify::Checker checker(prover, old, {.excuses_states = false});
      // For a function that is beyond the prover, the analysis of liveness has the last word.
      if (!checker.understands_original() ||
          check_by_turns(checker, {.function = caller, .contract = callees.contract_of(caller.name)}, budget).verdict ==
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

  const OptimizerContext& context_;
  const Settings& settings_;
  const assembly::Module& module_;
  const ipa::Knowledge& knowledge_;
  const ipa::Contracts& contracts_;
  FileResult& result_;
};

}  // namespace

void write_and_prove(const OptimizerContext& context, const assembly::Module& module, const ipa::Knowledge& knowledge,
                     const ipa::Contracts& contracts, FileResult& result) {
  const uint64_t no_work = 0;
  const PassTimer timer(result.statistics[stage_name::kReadBack], no_work);
  for (ReadBack read_back(context, module, knowledge, contracts, result); !read_back.write_and_check();) continue;
}

}  // namespace whittle::opt

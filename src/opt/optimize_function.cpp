#include "opt/optimize_function.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_split.h>

#include "analysis/stack.hpp"
#include "opt/canonical.hpp"
#include "opt/passes/passes.hpp"
#include "opt/regions/search_function.hpp"
#include "opt/timing/deliberate.hpp"
#include "sim/frequencies.hpp"
#include "sim/measure.hpp"

namespace whittle::opt {
namespace {

void check_red_zone(const ir::Function& function, const analysis::Contract& contract) {
  const analysis::Cfg cfg(function, *contract.target);
  const analysis::StackAnalysis stack(function, cfg, contract);
  stack.each_access(cfg, [&](size_t node, size_t insn, const analysis::StackAnalysis::Access& access) {
    const std::optional<int64_t> depth = stack.note(node, insn).depth;
    if (depth && stack.depth_at(access.offset.value_or(0)) > *depth &&
        !function.insns[insn].effect->written[contract.target->abi.stack_pointer])
      throw Unsupported("it keeps data beyond the stack pointer, where an interrupt could overwrite it");
  });
}

/// The work that a function may take.
uint64_t work_for(const Settings& settings, const isa::Target& target, const ir::Function& function) {
  using namespace budgets::limit;
  if (!settings.is_build) return settings.search.work;
  constexpr size_t kShortest = 5;
  constexpr size_t kLongest = 40;
  const size_t length = function.insns.size();
  const auto only_computes = [](const ir::Instruction& insn) {
    return !insn.link() && (!insn.effect->touches_memory() || insn.effect->reads.none());
  };
  const bool is_kernel = length >= kShortest && length <= kLongest &&
                         std::ranges::all_of(function.insns, only_computes) &&
                         !analysis::Cfg(function, target).has_loop();
  return kBuildPerFunction + (kBuildPerInstruction * length) + (is_kernel ? kBuildPerKernel : 0);
}

/// The passes gain the most for their time, so they come first. What the search gains may give them more to do, so they
/// also come last. Only then may they make the function larger, since the search makes better use of the room.
search::Summary run_passes_and_search(FunctionContext& context, BestVersions& versions, const Deadline& end) {
  const Settings& settings = context.settings;
  const ir::Function& original = versions.original().function;
  const uint64_t work = work_for(settings, context.model.target(), original);
  CurrentEditor editor(context, versions);
  const auto passes = [&](uint64_t share, const Deadline& deadline, bool may_grow) {
    const uint64_t most = std::max(share, budgets::limit::kLeastForPasses * original.insns.size());
    if (Editor* const own = editor.get())
      run_passes(*own, {.work = context.work + most, .deadline = deadline}, may_grow);
  };
  if (settings.has_only_rules) {
    passes(work / 2, end, false);
    return {};
  }
  constexpr size_t kSmall = 12;
  const bool has_passes = !settings.from_nothing && settings.mnemonics.empty();
  if (has_passes) passes(work / 2, end.share(0.6), false);
  const bool keeps_some = has_passes && original.insns.size() > kSmall;
  const verify::Budget for_search{.work = keeps_some && work != budgets::kUnlimited ? work / 5 * 4 : work,
                                  .deadline = end.share(keeps_some ? 0.8 : 1)};
  search::Summary summary = search_function(context, versions, editor, for_search);
  if (has_passes) passes(work / 5, end, true);
  editor.commit();
  return summary;
}

void improve(const OptimizerContext& shared, const FunctionTask& task, bool has_profile, FunctionResult& result,
             Statistics& statistics) {
  FunctionContext context(shared, *task.function.isa, task.contract);
  context.has_profile = has_profile;
  const absl::Cleanup add_statistics = [&] {
    for (const auto& [pass, own] : context.statistics) statistics[pass] += own;
  };
  std::optional<BestVersions> versions;
  {
    const PassTimer timer(context.statistics[stage_name::kSetUp], context.work);
    check_red_zone(task.function, task.contract);
    versions.emplace(context, with_deliberate_insns(task.function, task.contract, context.prover), task.check_writable);
  }
  result.search = run_passes_and_search(context, *versions, task.deadline);
  result.original = versions->original();
  if (versions->has_gain()) {
    result.finalists = versions->finalists();
    result.gains = std::move(context.gains);
    result.applied_rules = std::move(context.applied_rules);
    result.gains_data_timing = !shared.settings.constant_time && versions->gains_data_timing(versions->best());
  }
  result.trace = std::move(context.trace);
}

bool is_writable(const FunctionTask& task, const ir::Function& version) try {
  task.check_writable(version);
  return true;
} catch (const Unsupported&) {
  return false;
}

/// The cache has these lines for a function, each with an encoded version after its first character.
///
/// Whether a version can be written depends on directives and on the rest of the file, which are not in the key. So
/// each answer is recorded, and the entry counts only if all come out the same again.
enum LineKind : char { kOriginalLine = 'o', kBestLine = 'b', kWritableLine = 'y', kUnwritableLine = 'n' };

std::string improve_canonical(const OptimizerContext& shared, const FunctionTask& task,
                              const CanonicalFunction& canonical, bool has_profile, Statistics& statistics) {
  std::string entry;
  const auto check_writable = [&](const ir::Function& version) {
    const std::string text = canonical.encode(version);
    const bool can = is_writable(task, canonical.decode(text));
    entry += fmt::format("{}{}\n", static_cast<char>(can ? kWritableLine : kUnwritableLine), text);
    if (!can) throw Unsupported("it cannot be written");
  };
  FunctionResult result;
  improve(shared,
          {.function = canonical.function(),
           .contract = canonical.contract(),
           .check_writable = check_writable,
           .deadline = task.deadline},
          has_profile, result, statistics);
  if (result.original)
    entry += fmt::format("{}{}\n", static_cast<char>(kOriginalLine), canonical.encode(result.original->function));
  if (!result.finalists.empty())
    entry += fmt::format("{}{}\n", static_cast<char>(kBestLine), canonical.encode(result.finalists[0].function));
  return entry;
}

void improve_with_cache(const OptimizerContext& shared, const FunctionTask& task, bool has_profile,
                        FunctionResult& result, Statistics& statistics) {
  const Settings& settings = shared.settings;
  const CanonicalFunction canonical(task.function, task.contract);
  const std::string key =
      fmt::format("function {} {} {} [{}] {}", shared.key, work_for(settings, shared.model.target(), task.function),
                  has_profile, fmt::join(settings.passes, " "), canonical.key());
  const auto lines_of = [](const std::string& entry) -> std::vector<std::string> {
    return absl::StrSplit(entry, '\n', absl::SkipEmpty());
  };
  const auto holds = [&](const std::string& line) {
    return (line[0] != kWritableLine && line[0] != kUnwritableLine) ||
           is_writable(task, canonical.decode(line.substr(1))) == (line[0] == kWritableLine);
  };
  std::vector<std::string> lines = lines_of(settings.cache->find(key).value_or(""));
  if (lines.empty() || !std::ranges::all_of(lines, holds)) {
    const std::string entry = improve_canonical(shared, task, canonical, has_profile, statistics);
    if (!task.deadline.passed()) settings.cache->keep(key, entry);
    lines = lines_of(entry);
  }
  for (const std::string& line : lines) {
    if (line[0] != kOriginalLine && line[0] != kBestLine) continue;
    Version version{.function = canonical.decode(line.substr(1)), .cost = {}};
    version.cost = sim::cost_of(shared.model, version.function, task.contract);
    if (line[0] == kOriginalLine)
      result.original = std::move(version);
    else
      result.finalists.push_back(std::move(version));
  }
}

}  // namespace

void optimize_function(const OptimizerContext& context, const FunctionTask& task, FunctionResult& result,
                       Statistics& statistics) {
  const Settings& settings = context.settings;
  const sim::Profile* const profile = settings.profile;
  const auto counts = profile == nullptr ? std::nullopt : profile->counts_of(task.function);
  const bool has_profile = profile != nullptr && profile->has_run(task.function.name);
  const ir::Function weighed =
      sim::weighed(task.function, context.model.target(), counts.value_or(std::vector<sim::Profile::Count>()));
  const FunctionTask own{
      .function = weighed, .contract = task.contract, .check_writable = task.check_writable, .deadline = task.deadline};
  // Applying rules takes no longer than a look into the cache.
  if (settings.cache != nullptr && !settings.has_only_rules)
    improve_with_cache(context, own, has_profile, result, statistics);
  else
    improve(context, own, has_profile, result, statistics);
  result.status = result.finalists.empty() ? FunctionResult::Status::Unchanged : FunctionResult::Status::Changed;

  if (settings.cache != nullptr || settings.has_only_rules || !result.original) return;
  const uint64_t no_work = 0;
  const PassTimer timer(statistics[stage_name::kSimulation], no_work);
  result.original->simulated_cycles = sim::measure(context.model, result.original->function, task.contract);
  for (Version& version : result.finalists)
    version.simulated_cycles = sim::measure(context.model, version.function, task.contract);
}

}  // namespace whittle::opt

#include "opt/best_versions.hpp"

#include "opt/align_loops.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kFinalists = 4;
constexpr size_t kMostTies = 1000;

/// Versions that use the same instructions are too alike to be shown side by side.
std::multiset<const isa::Form*> makeup(const Version& version) {
  std::multiset<const isa::Form*> forms;
  for (const ir::Instruction& insn : version.function.insns) forms.insert(insn.instruction.form);
  return forms;
}

ptrdiff_t count_of(const std::string& mnemonic, const Version& version) {
  return std::ranges::count_if(
      version.function.insns, [&](const ir::Instruction& insn) { return insn.instruction.form->mnemonic == mnemonic; });
}

}  // namespace

BestVersions::BestVersions(FunctionContext& context, const ir::Function& original, WriteCheck check_writable)
    : context_(context),
      settings_(context.settings),
      original_{.function = original, .cost = sim::cost_of(context.model, original, context.contract)},
      check_writable_(std::move(check_writable)),
      checker_(context.prover, {.function = original_.function, .contract = context.contract},
               {.memory = verify::memory_rule_of(context.contract), .excuses_states = false}),
      leaks_(context.model, context.prover, original_.function, context.contract) {}

bool BestVersions::has_gain() const {
  if (finalists_.empty() || disregards_original_) return !finalists_.empty();
  return finalists_[0].cost.compare(original_.cost, settings_.goal) < 0;
}

std::optional<Version> BestVersions::costed(ir::Function function) try {
  context_.work += budgets::price::kLayout * function.insns.size();
  align_loops(context_, function);
  sim::Cost cost = sim::cost_of(context_.model, function, context_.contract);
  return Version{.function = std::move(function), .cost = std::move(cost)};
} catch (const Unsupported&) {
  return std::nullopt;
}

bool BestVersions::adds_withheld(const Version& version) const {
  return std::ranges::any_of(settings_.withheld, [&](const std::string& mnemonic) {
    return count_of(mnemonic, version) > count_of(mnemonic, original_);
  });
}

bool BestVersions::gains_data_timing(const Version& version) {
  context_.work += budgets::price::kLeakCheck * version.function.insns.size();
  return has_more_leaks(version.cost, original_.cost) || leaks_.finds_new_leak(version.function);
}

bool BestVersions::would_place(const Version& version, bool as_runner_up) const {
  if (adds_withheld(version) || (settings_.constant_time && has_more_leaks(version.cost, original_.cost))) return false;
  const auto rank = version.cost.rank(settings_.goal);
  const auto beats = [&](const Version& other) { return rank < other.cost.rank(settings_.goal); };
  if (!disregards_original_ && !beats(original_)) return false;
  if (finalists_.empty() || beats(finalists_.front())) return true;
  if (!as_runner_up) return false;
  if (settings_.search.wants_ties) {
    const auto is_same = [&](const Version& other) {
      return std::ranges::equal(other.function.insns, version.function.insns, {}, &ir::Instruction::instruction,
                                &ir::Instruction::instruction);
    };
    return rank[0] == finalists_[0].cost.by(settings_.goal) && finalists_.size() < kMostTies &&
           std::ranges::none_of(finalists_, is_same);
  }
  const auto twin = std::ranges::find(finalists_, makeup(version), makeup);
  return twin != finalists_.end() ? beats(*twin) : finalists_.size() < kFinalists || beats(finalists_.back());
}

bool BestVersions::passes(Refusal check, Version& version, const verify::Budget& budget) try {
  if (check == Refusal::Withheld) return !adds_withheld(version);
  if (check == Refusal::Timing) return !settings_.constant_time || !gains_data_timing(version);
  if (check == Refusal::Unwritable) {
    context_.work += budgets::price::kWritable * version.function.insns.size();
    check_writable_(version.function);
    return true;
  }
  stuck_at_.reset();
  const verify::Answer answer = checker_.check({.function = version.function, .contract = context_.contract}, budget);
  context_.work += answer.work;
  version.method = answer.method;
  const std::vector<ir::Instruction>& insns = original_.function.insns;
  if (answer.stuck_at && *answer.stuck_at < insns.size()) stuck_at_ = insns[*answer.stuck_at].statement;
  if (answer.verdict != verify::Verdict::Proved) throw Unsupported(answer.reason.empty() ? "refuted" : answer.reason);
  return true;
} catch (const Unsupported& limit) {
  if (!settings_.print_after.empty())
    context_.trace += fmt::format("*** {}: {}: {}\n", version.function.name,
                                  kRefusalNames.at(static_cast<size_t>(check)), limit.what());
  return false;
}

std::optional<Refusal> BestVersions::admit(Version version, const verify::Budget& budget) {
  for (const Refusal check : kChecks) {
    if (!passes(check, version, budget)) return check;
  }
  if (!would_place(version, true)) return std::nullopt;
  const bool wants_ties = settings_.search.wants_ties;
  std::erase_if(finalists_, [&](const Version& other) {
    return wants_ties ? other.cost.by(settings_.goal) > version.cost.by(settings_.goal)
                      : makeup(other) == makeup(version);
  });
  const auto rank = [&](const Version& any) { return any.cost.rank(settings_.goal); };
  const auto place = std::ranges::upper_bound(finalists_, rank(version), {}, rank);
  finalists_.insert(place, std::move(version));
  if (!wants_ties && finalists_.size() > kFinalists) finalists_.pop_back();
  return std::nullopt;
}

}  // namespace whittle::opt

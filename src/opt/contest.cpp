#include "opt/contest.hpp"

#include "asm/write/rewrite.hpp"
#include "opt/schedule.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kFinalists = 4;
constexpr size_t kMostTies = 1000;
constexpr uint64_t kWorkPerInsn = 6'000;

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

BestVersions::BestVersions(OptimizerContext& workshop, const assembly::Module& module, const ir::Function& original,
                           const analysis::Contract& contract)
    : workshop_(workshop),
      settings_(workshop.settings),
      module_(module),
      contract_(contract),
      original_{.function = original, .cost = sim::cost_of(workshop.model, original, contract)},
      checker_(workshop.prover, {.function = original_.function, .contract = contract},
               {.memory = verify::memory_rule_of(contract), .excuses_states = false}),
      leaks_(workshop.model, workshop.prover, original_.function, contract) {}

bool BestVersions::is_won() const {
  if (finalists_.empty() || disregards_original_) return !finalists_.empty();
  return finalists_[0].cost.compare(original_.cost, settings_.goal) < 0;
}

std::optional<Version> BestVersions::draft(const ir::Function& base, const Stretch& stretch, Graph graph) {
  std::optional<ir::Fragment> code = schedule(std::move(graph), workshop_.model, settings_.goal, work);
  if (!code) return std::nullopt;
  return costed(base.with(stretch.first, stretch.last, std::move(*code)));
}

std::optional<Version> BestVersions::costed(ir::Function function) try {
  work += kWorkPerInsn * function.insns.size();
  sim::Cost cost = sim::cost_of(workshop_.model, function, contract_);
  return Version{.function = std::move(function), .cost = std::move(cost)};
} catch (const Unsupported&) {
  return std::nullopt;
}

bool BestVersions::allows(const Version& version) const {
  const auto is_added = [&](const std::string& mnemonic) {
    return count_of(mnemonic, version) > count_of(mnemonic, original_);
  };
  return std::ranges::none_of(settings_.withheld, is_added) &&
         !(settings_.constant_time && has_more_leaks(version.cost, original_.cost));
}

bool BestVersions::gains_data_timing(const Version& version) const {
  return has_more_leaks(version.cost, original_.cost) || leaks_.finds_new_leak(version.function);
}

bool BestVersions::would_place(const Version& version, bool as_runner_up) const {
  if (!allows(version)) return false;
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

verify::Answer BestVersions::prove(const ir::Function& function, const verify::Budget& budget,
                                   const analysis::Contract* theirs) {
  verify::Answer answer =
      checker_.check({.function = function, .contract = theirs == nullptr ? contract_ : *theirs}, budget);
  work += answer.work + (kWorkPerInsn * function.insns.size());
  return answer;
}

bool BestVersions::is_writable(const ir::Function& function) const try {
  assembly::check_writable(module_, function);
  return true;
} catch (const Unsupported& e) {
  return false;
}

bool BestVersions::admit(Version version, const verify::Budget& budget) {
  if (!allows(version) || !is_writable(version.function)) return false;
  if (settings_.constant_time && gains_data_timing(version)) return false;
  const verify::Answer answer = prove(version.function, budget);
  if (answer.verdict != verify::Verdict::Proved) return false;
  version.method = answer.method;
  if (!would_place(version, true)) return true;
  const bool wants_ties = settings_.search.wants_ties;
  std::erase_if(finalists_, [&](const Version& other) {
    return wants_ties ? other.cost.by(settings_.goal) > version.cost.by(settings_.goal)
                      : makeup(other) == makeup(version);
  });
  const auto rank = [&](const Version& any) { return any.cost.rank(settings_.goal); };
  const auto place = std::ranges::upper_bound(finalists_, rank(version), {}, rank);
  finalists_.insert(place, std::move(version));
  if (!wants_ties && finalists_.size() > kFinalists) finalists_.pop_back();
  return true;
}

}  // namespace whittle::opt

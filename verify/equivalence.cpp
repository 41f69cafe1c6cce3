#include "verify/equivalence.hpp"

#include "verify/comparison.hpp"
#include "verify/lockstep/lockstep.hpp"

namespace whittle::verify {
namespace {

/// Functions up to this length are compared whole if they are not in step.
constexpr size_t kSmallFunction = 48;
/// For one question of a proof in step, while a comparison of the whole is yet to come.
constexpr uint64_t kFirstTry = 150'000'000;
constexpr uint64_t kAnalysisWorkPerStep = 1500;

}  // namespace

struct Checker::Knowledge {
  Knowledge(Prover& prover, const isa::Abi& abi) : bench(prover, abi) {}

  lockstep::Workbench bench;
  std::optional<lockstep::Analysis> original;
  std::string obstacle;  ///< Why there is none.
};

Checker::Checker(Prover& prover, const Subject& original, Question question)
    : prover_(prover),
      original_(original),
      question_(std::move(question)),
      knowledge_(std::make_unique<Knowledge>(prover, original.contract.target->abi)) {
  try {
    knowledge_->original.emplace(original, knowledge_->bench.formulary, question_.is_frame_volatile);
  } catch (const Unsupported& limit) {
    knowledge_->obstacle = limit.what();
  }
}

Checker::~Checker() = default;

bool Checker::is_private(int64_t offset) const { return knowledge_->original && knowledge_->original->frame.is_private(offset); }

bool Checker::shares_frame() const { return !knowledge_->original || knowledge_->original->frame.is_shared(); }

Answer Checker::check_in_step(const Subject& replacement, const Budget& budget, uint64_t most_per_question, Depth least,
                              Depth most) {
  Answer answer;
  answer.reason = knowledge_->obstacle;
  if (!knowledge_->original) return answer;
  if (replacement.function.isa != original_.function.isa) {
    answer.reason = "they are in different states of the processor";
    return answer;
  }
  uint64_t work = kAnalysisWorkPerStep * replacement.function.steps.size();
  try {
    lockstep::Workbench& bench = knowledge_->bench;
    const lockstep::Analysis analysis(replacement, bench.formulary, *knowledge_->original);
    for (const Depth depth : {Depth::Quick, Depth::Deep, Depth::Full}) {
      if (depth < least || depth > most || answer.verdict == Verdict::Proved) continue;
      bench.oracle.begin({.work = budget.work - std::min(budget.work - 1, work), .deadline = budget.deadline}, most_per_question);
      answer = lockstep::prove(bench, *knowledge_->original, analysis, question_.assumption, depth);
      work += answer.work;
    }
  } catch (const Unsupported& limit) {
    answer.reason = limit.what();
  }
  answer.work = work;
  return answer;
}

Answer Checker::check(const Subject& replacement, const Budget& budget, Depth depth) {
  const bool is_small = std::max(original_.function.steps.size(), replacement.function.steps.size()) <= kSmallFunction;
  if (depth != Depth::Full && !is_small && question_.memory == MemoryRule::Strict)
    return check_in_step(replacement, budget, budget.work, Depth::Quick, depth);

  Answer answer = check_in_step(replacement, budget, std::min(kFirstTry, budget.work / 8), Depth::Quick, std::min(depth, Depth::Deep));
  const auto go_on = [&](auto method) {
    if (answer.verdict != Verdict::Unknown || answer.work >= budget.work) return;
    Answer later = method(Budget{.work = budget.work - answer.work, .deadline = budget.deadline});
    later.work += answer.work;
    answer = std::move(later);
  };
  go_on([&](const Budget& rest) { return compare_whole(prover_, original_, replacement, question_, rest); });
  if (depth == Depth::Full)
    go_on([&](const Budget& rest) { return check_in_step(replacement, rest, rest.work, depth, depth); });
  return answer;
}

}  // namespace whittle::verify

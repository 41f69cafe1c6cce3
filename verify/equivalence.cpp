#include "verify/equivalence.hpp"

#include "support/budgets.hpp"
#include "verify/lockstep/lockstep.hpp"
#include "verify/pointers.hpp"
#include "verify/whole/comparison.hpp"

namespace whittle::verify {
namespace {

/// Functions up to this length are compared whole if they are not in step.
constexpr size_t kSmallFunction = 48;
/// The same under the plain rule, where only that comparison knows all that is allowed.
constexpr size_t kSmallPlainFunction = 160;
constexpr size_t kMostIterations = 256;
/// Each of these gets one in so many parts of the budget. Most that they are tried on cannot be proved.
constexpr uint64_t kSharesForDeepGuess = 3;
constexpr uint64_t kSharesForUnrolling = 8;

}  // namespace

struct Checker::Knowledge {
  Knowledge(Prover& prover, const Subject& subject)
      : context(prover, subject.contract.target->abi), pointers(subject.function) {}

  lockstep::ProofContext context;
  PointerForms pointers;
  std::optional<lockstep::Analysis> original;
  std::string obstacle;  ///< Why there is none.
};

Checker::Checker(Prover& prover, const Subject& original, Question question)
    : prover_(prover),
      original_(original),
      question_(std::move(question)),
      knowledge_(std::make_unique<Knowledge>(prover, original)) {
  try {
    knowledge_->original.emplace(original, knowledge_->context.semantics, question_);
  } catch (const Unsupported& limit) {
    knowledge_->obstacle = limit.what();
  }
}

Checker::~Checker() = default;

bool Checker::understands_original() const { return knowledge_->original.has_value(); }

bool Checker::is_private(int64_t offset) const {
  return knowledge_->original && knowledge_->original->frame.privacy()->is_private(offset);
}

bool Checker::survives_calls(int64_t offset) const {
  const std::optional<lockstep::Analysis>& original = knowledge_->original;
  return original && original->frame.privacy()->is_hidden_from_callees(offset, original->program.stack);
}

bool Checker::shares_frame() const { return !knowledge_->original || knowledge_->original->frame.is_shared(); }

/// Tries one method after another on a replacement, until one decides or the budget is spent.
class Checker::Attempt {
 public:
  Attempt(Checker& checker, const Subject& replacement, const Budget& budget)
      : checker_(checker), known_(*checker.knowledge_), replacement_(replacement), budget_(budget) {
    answer_ = {.reason = known_.obstacle, .work = budgets::price::kProofAnalysis * replacement.function.insns.size()};
    try {
      if (replacement.function.isa != checker.original_.function.isa)
        throw Unsupported("they are in different states of the processor");
      if (known_.original) analysis_.emplace(replacement, known_.context.semantics, *known_.original);
    } catch (const Unsupported& limit) {
      answer_.reason = limit.what();
    }
  }

  Answer run(Depth depth) {
    decide(depth);
    if (answer_.verdict != Verdict::Unknown) answer_.reason.clear();
    return answer_;
  }

 private:
  void decide(Depth depth) {
    const size_t length = std::max(checker_.original_.function.insns.size(), replacement_.function.insns.size());
    // Only the walk in step knows of deliberate steps.
    const bool may_compare_whole =
        (depth == Depth::Full ||
         length <= (checker_.question_.memory == MemoryRule::Plain ? kSmallPlainFunction : kSmallFunction)) &&
        std::ranges::none_of(checker_.original_.function.insns, &ir::Instruction::is_deliberate);
    const bool has_loop = loops(checker_.original_, known_.original) || loops(replacement_, analysis_);
    const uint64_t most_per_question = may_compare_whole && !has_loop
                                           ? std::min(budgets::limit::kFirstLockstepQuery, budget_.work / 8)
                                           : budget_.work / 2;
    walk_in_step(Depth::Quick, most_per_question);
    if (depth != Depth::Quick) walk_in_step(Depth::Deep, most_per_question, kSharesForDeepGuess);
    if (!may_compare_whole) return;
    if (!has_loop) {
      unroll(0, rest());
      const std::string reason = answer_.reason;
      if (is_open()) walk_in_step(std::min(depth, Depth::Deep), budget_.work);
      answer_.reason = reason;
      return;
    }
    if (depth == Depth::Full) walk_in_step(depth, most_per_question);
    const std::string reason = answer_.reason;
    for (size_t iterations = 0;
         depth == Depth::Full && iterations <= kMostIterations && unroll(iterations, rest(kSharesForUnrolling));)
      iterations = std::max<size_t>(2 * iterations, 1);
    if (is_open() && (checker_.question_.memory == MemoryRule::Plain || !analysis_))
      take(compare_by_induction(checker_.prover_, checker_.original_, replacement_, checker_.question_, rest()));
    answer_.reason = analysis_ ? "their loops could not be shown to keep in step: " + reason : reason;
  }

  static bool loops(const Subject& subject, const std::optional<lockstep::Analysis>& analysis) try {
    return analysis ? analysis->program.has_loop : analysis::Cfg(subject.function, *subject.contract.target).has_loop();
  } catch (const Unsupported&) {
    return false;
  }

  bool is_open() const { return answer_.verdict == Verdict::Unknown && answer_.work < budget_.work; }
  Budget rest(uint64_t shares = 1) const {
    return {.work = (budget_.work - std::min(budget_.work, answer_.work)) / shares, .deadline = budget_.deadline};
  }

  void take(Answer later) {
    later.work += answer_.work;
    if (later.verdict == Verdict::Unknown && later.reason.empty()) later.reason = answer_.reason;
    if (answer_.stuck_at) later.stuck_at = answer_.stuck_at;
    answer_ = std::move(later);
  }

  void walk_in_step(Depth depth, uint64_t most_per_question, uint64_t shares = 1) {
    if (answer_.verdict != Verdict::Unknown || !analysis_ || !known_.original) return;
    known_.context.queries.begin(rest(shares), most_per_question);
    take(lockstep::prove(known_.context, *known_.original, *analysis_, checker_.question_.assumption, depth));
  }

  /// Says whether more turns may show more.
  bool unroll(size_t iterations, const Budget& budget) {
    if (answer_.verdict != Verdict::Unknown) return false;
    Unrolled result =
        compare_unrolled(checker_.prover_, checker_.original_, replacement_, checker_.question_, budget, iterations);
    take(std::move(result.answer));
    return result.needs_more_iterations;
  }

  Checker& checker_;
  Knowledge& known_;
  const Subject& replacement_;
  const Budget& budget_;
  std::optional<lockstep::Analysis> analysis_;
  Answer answer_;
};

Answer Checker::check(const Subject& replacement, const Budget& budget, Depth depth) {
  if (const std::optional<std::string> symbol = knowledge_->pointers.ambiguous_with(replacement.function))
    return {.reason = fmt::format("'{}' is named in ways that differ in the lowest bit if it is a function", *symbol)};
  return Attempt(*this, replacement, budget).run(depth);
}

}  // namespace whittle::verify

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

/// The one table of budgets and prices. whittle counts work and not time, so that its output is the same on every
/// machine. A unit of work is meant to take a nanosecond; `whittle opt --stats` shows how near each pass comes.
namespace whittle::budgets {

using Work = uint64_t;
inline constexpr Work kMicrosecond = 1'000;
inline constexpr Work kMillisecond = 1'000'000;
inline constexpr Work kSecond = 1'000'000'000;
inline constexpr Work kUnlimited = UINT64_MAX;

/// What a step of work counts for.
namespace price {

// The optimizer, for each instruction that the step looks at.
inline constexpr Work kLiveness = 400;
inline constexpr Work kSlotLiveness = 30;
inline constexpr Work kStall = 8;
inline constexpr Work kValues = 2'000;
inline constexpr Work kPass = 700;
inline constexpr Work kPatchCost = 700;
inline constexpr Work kLayout = 3'000;
inline constexpr Work kWritable = 3'000;
inline constexpr Work kLeakCheck = 10'000;
inline constexpr Work kDag = 8'000;
inline constexpr Work kRegion = 12'000;

// The optimizer, for each time.
inline constexpr Work kRenamingMove = 50;
inline constexpr Work kRenamingPrice = 20;
inline constexpr Work kRenamingEncoding = 500;
inline constexpr Work kScheduleOrder = 4'000;
inline constexpr Work kScheduleNode = 700;
inline constexpr Work kCandidateTest = 40'000;  ///< For each of its steps.

// The enumerator.
inline constexpr Work kEnumeratorSetUp = 2 * kMillisecond;
inline constexpr Work kVariant = 250;  ///< For laying out an operation with one choice of immediates.
inline constexpr Work kPredicatedCompares = 10 * kMillisecond;
inline constexpr Work kPrefixStep = 40;
inline constexpr Work kMoveTerms = 1500;  ///< For comparing two moves by their terms.
inline constexpr Work kKernelCall = 20;   ///< Besides the work on its rows.
inline constexpr Work kGather = 5;        ///< For looking up a row of keys.
inline constexpr Work kNeed = 10;
inline constexpr Work kFalsePositive = 400;  ///< For a candidate that passes only the first examples.

// The stochastic search.
inline constexpr Work kStochasticSetUp = 6 * kMillisecond;
inline constexpr Work kStochasticKernelCall = 35;
inline constexpr Work kStepCopy = 45;
inline constexpr Work kRewriteOffer = 40;
inline constexpr Work kWindow = 600;
inline constexpr Work kVariantLookUp = 30;
inline constexpr Work kVariantEncoding = 900;
inline constexpr Work kLeastJudgement = 50'000;
inline constexpr Work kNeighbourTry = 5'000;

// Working code out from constants.
inline constexpr Work kExample = 300;
inline constexpr Work kSample = 200;
inline constexpr Work kEdgeProbe = 1'000;
inline constexpr Work kDerivedStepTest = 4'000;
inline constexpr Work kDerivedStep = 600;
inline constexpr Work kChain = 4;
inline constexpr Work kFactor = 6;
inline constexpr Work kFitChoice = 20;
inline constexpr Work kBeamState = 35;
inline constexpr Work kBeamWidth = 400'000;
inline constexpr Work kSeriesTerm = 12'000;
inline constexpr Work kConstantMove = 150;
inline constexpr Work kConstantSum = 10;

// Proofs.
inline constexpr Work kProofAnalysis = 1'500;  ///< For each instruction.
inline constexpr Work kMicroOp = 1'500;
inline constexpr Work kQueryPart = 1'500;
inline constexpr Work kSubterm = 8'000;
inline constexpr Work kDiagramStep = 80;
inline constexpr Work kIntegerResource = 2'000;  ///< One of Z3's own units, in a query on integers.
inline constexpr Work kSolverQuery = 3 * kMillisecond;
inline constexpr Work kSolverResource = 150;  ///< For one of Z3's own units.

// The simulator.
inline constexpr Work kSimulatedInstruction = 10;

}  // namespace price

/// What a task may spend.
namespace limit {

inline constexpr Work kPerEffort = kMillisecond;
/// In a build, a function gets this for each instruction, and `kBuildPerFunction` besides.
inline constexpr Work kBuildPerInstruction = 600 * kMicrosecond;
inline constexpr Work kBuildPerFunction = 3 * kMillisecond;
/// A function of a few instructions that only computes gets this too, since it can be searched as a whole.
inline constexpr Work kBuildPerKernel = 60 * kMillisecond;
/// The passes may have this for each instruction, even if the effort is less, and proofs of their work as much again.
inline constexpr Work kLeastForPasses = 600 * kMicrosecond;

/// Functions are optimized side by side if each has no more work than this, and then each is taken to need so much
/// memory.
inline constexpr Work kMostBesideOthers = 2 * kSecond;
inline constexpr size_t kBytesBesideOthers = size_t{128} << 20;

/// For the proof of a changed function: at least this, and more for each instruction.
inline constexpr Work kFunctionProof = 20 * kMillisecond;
inline constexpr Work kFunctionProofPerInstruction = 100 * kMicrosecond;
/// For showing that two conditions are the same, or that a branch can go either way.
inline constexpr Work kSideProof = 20 * kMillisecond;
inline constexpr Work kReadBackProof = 20 * kSecond;

/// For the proof of new code for a region: a quarter of the search's work, within these.
inline constexpr Work kLeastRegionProof = 10 * kMillisecond;
inline constexpr Work kLeastWholeProof = 400 * kMillisecond;
inline constexpr Work kRunnerUpProof = 30 * kMillisecond;
inline constexpr Work kMostRegionProof = 20 * kSecond;

/// A function is searched as a whole only if it has this much work left.
inline constexpr Work kLeastForWhole = 15 * kMillisecond;
/// For the first stochastic search of a whole function, for each instruction that the enumerator cannot reach.
inline constexpr Work kFirstStochasticPerInstruction = 30 * kMillisecond;
/// With less than this, `search` leaves all to the enumerator.
inline constexpr Work kLeastForStochasticFromNothing = 2 * kSecond;
/// For code that works on a loop's accumulators in place.
inline constexpr Work kAccumulators = 40 * kMillisecond;

// For turning a term into instructions.
inline constexpr Work kLoweringMatch = 100'000;
inline constexpr Work kLoweringSearch = 15 * kMillisecond;

// Within the searches.
inline constexpr Work kLeastForSeriesSolver = 50 * kMillisecond;
inline constexpr Work kMostForSeriesSolver = 400 * kMillisecond;
inline constexpr Work kShortestChainRun = kMillisecond;
inline constexpr Work kLongestChainRun = 40 * kMillisecond;
inline constexpr Work kLeastPatience = 20 * kMillisecond;  ///< A chain that gains nothing for longer may start again.
inline constexpr Work kBeforeClimbing = 500 * kMillisecond;
inline constexpr Work kBeforeMoreChains = kSecond;
inline constexpr Work kLongProof = 80 * kMillisecond;

// Within proofs.
inline constexpr Work kLeastForRefuting = 15 * kMillisecond;  ///< For the wrong guesses of one proof in step.
inline constexpr Work kDiagrams = 4 * kMillisecond;
inline constexpr Work kFirstProverTurn = 30 * kMillisecond;   ///< For each method. Later turns are four times as long.
inline constexpr Work kTurnForIntegers = 400 * kMillisecond;  ///< If nothing is multiplied or divided.
inline constexpr Work kFirstLockstepQuery =
    150 * kMillisecond;  ///< While a comparison of whole functions is yet to come.

// For proofs about rules.
inline constexpr Work kPeepholeProof = 50 * kMillisecond;
inline constexpr Work kGeneralisationProof = 300 * kMillisecond;
inline constexpr Work kRuleProofBeforeCases = 300 * kMillisecond;
inline constexpr Work kRuleProof = 20 * kSecond;

}  // namespace limit

/// What `--effort` is if it is not given.
namespace default_effort {

inline constexpr Work kOptimize = 1500;
inline constexpr Work kVerify = 20'000;
inline constexpr Work kRun = 2000;

}  // namespace default_effort

/// The search goes round the slices of a function with more work each time. After the last of these rounds, each has
/// four times the work of the one before.
struct SliceRound {
  size_t largest_slice;
  Work constants;     ///< For working code out from a slice's constants.
  Work enumeration;   ///< For the enumerator.
  Work stochastic;    ///< For the stochastic search, for each instruction of a large slice.
  size_t orders;      ///< How many orders of its block the scheduler tries for new code.
  bool wants_ties;    ///< Whether code that costs the same is tried too, since it may schedule better.
  bool may_lengthen;  ///< Whether new code may have more instructions than the old.
  bool may_branch;    ///< An early gain by a new branch would cut up the block before greater gains are found.
};
// NOLINTBEGIN(modernize-use-designated-initializers): a table, with a column for each field.
inline constexpr std::array kSliceRounds = std::to_array<SliceRound>({
    {2, 200 * kMicrosecond, 0, 0, 2, true, false, false},
    {3, 200 * kMicrosecond, 0, 0, 4, true, false, false},
    {7, 400 * kMicrosecond, 0, 0, 8, true, true, false},
    {7, 2 * kMillisecond, 3 * kMillisecond, 0, 16, true, true, false},
    {7, 8 * kMillisecond, 8 * kMillisecond, 4 * kMillisecond, 300, true, true, false},
    {7, 400 * kMillisecond, 32 * kMillisecond, 16 * kMillisecond, 300, true, true, true},
});
// NOLINTEND(modernize-use-designated-initializers)

}  // namespace whittle::budgets

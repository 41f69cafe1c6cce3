#pragma once

#include <string>
#include <vector>

#include "verify/definition.hpp"
#include "verify/prover.hpp"

namespace whittle::verify {

/// How rich the invariants are that a proof tries.
enum class Depth : uint8_t {
  Quick,  ///< Equal values, and values that one has computed ahead of the other.
  Deep,   ///< Also path conditions at joins, and known bits and strides in loops.
  Full,   ///< Also bounds on the counters of loops; and counterexamples, whatever the functions' size.
};

struct Question {
  MemoryRule memory = MemoryRule::Strict;
  Term assumption{};  ///< If set, a precondition on the registers at entry. Other states are ignored.
  /// Whether to ignore each initial state from which the original returns something unpredictable. Otherwise only the
  /// unpredictable bits are ignored, which is safer where a register may be live only because no signature is known.
  bool excuses_states = true;
  std::optional<Deadline> deadline{};  ///< For symbolic execution. The budget has its own, for the proof.
};

/// An input on which two functions differ.
struct Counterexample {
  struct Difference {
    std::string what;
    std::string original;
    std::string replacement;
  };
  std::vector<std::pair<std::string, Bits>> inputs;  ///< Any input that is not listed is zero.
  std::vector<Difference> differences;
};

struct Answer {
  Verdict verdict = Verdict::Unknown;
  Method method = Method::Simplifier;
  std::string reason{};              ///< Why it is unknown.
  std::optional<size_t> stuck_at{};  ///< The original's instruction that a proof in step could not get past.
  Counterexample counterexample{};
  uint64_t work = 0;
};

/// Decides which functions may replace one original, as docs/equivalence.md defines it. It caches analyses and queries,
/// so later candidates cost less than the first. The original and the prover must outlive it.
class Checker {
 public:
  Checker(Prover& prover, const Subject& original, Question question);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  /// Tries each depth up to `depth` until one succeeds. Below `Depth::Full`, only small functions are ever refuted.
  Answer check(const Subject& replacement, const Budget& budget, Depth depth = Depth::Deep);

  /// Whether the lockstep prover can analyze the original.
  bool understands_original() const;
  /// Whether the byte at this offset from the stack pointer on entry is private to the original.
  bool is_private(int64_t offset) const;
  /// Whether it is private, and no call may see or change it either. A barrier still may.
  bool survives_calls(int64_t offset) const;
  /// Whether some of its frame is not private.
  bool shares_frame() const;

 private:
  struct Knowledge;
  class Attempt;

  Prover& prover_;
  Subject original_;
  Question question_;
  std::unique_ptr<Knowledge> knowledge_;
};

inline Answer may_replace(Prover& prover, const Subject& original, const Subject& replacement, const Question& question,
                          const Budget& budget) {
  return Checker(prover, original, question).check(replacement, budget, Depth::Full);
}

}  // namespace whittle::verify

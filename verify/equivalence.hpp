#pragma once

#include <string>
#include <vector>

#include "verify/behaviour.hpp"
#include "verify/prover.hpp"

namespace whittle::verify {

struct Question {
  MemoryRule memory = MemoryRule::Strict;
  Term assumption{};  ///< If set, a truth about the registers on entry. Other states do not count.
  /// Whether a state does not count if the original returns something unpredictable from it. Otherwise only the
  /// unpredictable bits are excused, which is safer where a register may be live only for want of a signature.
  bool excuses_states = true;
  bool is_frame_volatile = false;  ///< Whether no slot of the frame is private.
  std::optional<Deadline>
      deadline{};  ///< For working out what the functions do. The budget has its own, for the proof.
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
  std::string reason;  ///< Why it is unknown.
  Counterexample counterexample;
  uint64_t work = 0;
};

/// A function with its contract, which says what its calls do.
struct Subject {
  const code::Function& function;
  const code::Contract& contract;
};

/// Whether `replacement` may stand in for `original`, as docs/equivalence.md defines it.
Answer may_replace(Prover& prover, const Subject& original, const Subject& replacement, const Question& question,
                   const Budget& budget);

}  // namespace whittle::verify

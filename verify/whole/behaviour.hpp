#pragma once

#include <map>
#include <string>

#include "analysis/privacy.hpp"
#include "verify/whole/observation.hpp"

namespace whittle::verify {

/// The value of an `Observable`.
struct Observation {
  Term value;
  Term when;               ///< Where it matters.
  bool is_certain = true;  ///< False if it only may be seen, so that a difference is no refutation.
};

/// An access outside the private frame.
struct Touch {
  isa::Access access;  ///< Under the strict rule, the value of a load is what it read.
  Term calls;          ///< How many calls came before it.
  Term number;         ///< How many accesses did.
  int64_t depth = 0;   ///< The bytes of stack in use, if the frame is shared and so may be what it touches.
};

/// A register at a loop head that is assumed equal to others.
struct Carried {
  isa::Reg reg = 0;
  std::string value;  ///< The name that they share.
  /// The registers of the original and of the replacement that it is compared as, if it is.
  std::optional<std::pair<isa::Reg, isa::Reg>> shown{};
};

/// The register values on entry to a loop and on its back edge.
struct Head {
  std::vector<Term> entering;
  std::vector<Term> repeating;
};

/// All runs of a function, as terms over its initial state. A loop is run for one iteration, from a state that stands
/// for the start of any: see `Setting::carried`.
///
/// What a callee or a device gives back is an uninterpreted function of the number of the call or access. That is
/// sound because both functions of a pair must have shown the outside the same things up to there.
struct Behaviour {
  std::map<Observable, Observation> observations;
  std::vector<Touch> touches;
  std::map<size_t, Head> heads;  ///< By the number of the loop.
  Term fault;                    ///< When it takes an incidental fault.
  Term returns;                  ///< When it leaves by a return.
  Term unfinished;               ///< When it needs more iterations than the setting allows...
  Term accesses_by_then;         ///< ...and how many accesses and calls it has made by then.
  Term calls_by_then;
  std::set<int64_t> slots;  ///< The bytes of its private frame that it stores to, by offset.
  Footprint footprint;

  bool only_returns = true;    ///< Whether it makes no call and has no other exit.
  bool escapes = false;        ///< Whether an address in its frame is stored or passed on.
  bool indexes_frame = false;  ///< Whether it reaches its frame at an offset that is not constant.
  bool regrows_frame = false;  ///< Whether it takes stack again after giving some back.
  bool has_frame_access = false;
  /// Whether a load gives what a callee is only presumed to have left in the frame.
  bool is_presumed = false;
  bool has_table = false;  ///< Whether it jumps through a table, which is taken to hold anything.
};

struct Setting {
  MemoryRule memory = MemoryRule::Strict;
  bool is_frame_private = true;
  /// Whether an interrupt overwrites the stack beyond the stack pointer after every instruction.
  bool is_interrupted = false;
  std::optional<Deadline> deadline{};
  /// For each loop, the registers that are equal in both functions at its head. They are compared on entry and on the
  /// back edge, and both functions use the same variables for them. All else that the loop changes is unknown.
  std::vector<std::vector<Carried>> carried{};
  /// The bytes of the frame that are compared at a loop head even on a path that has not stored to them: an earlier
  /// iteration may have.
  std::set<int64_t> slots{};
  /// If set, loops are unrolled instead: paths are followed until they have taken this many back edges.
  std::optional<size_t> iterations{};
  /// The original's. Without it, a callee may read and write each slot. Its `listed_bytes` are treated as private only
  /// if `iterations` is set.
  const analysis::FramePrivacy* privacy = nullptr;
};

/// Whether a term is a byte of the frame as a callee has left it.
bool is_left_by_callee(const Term& value);

/// Throws `Unsupported` if the function is beyond the analysis.
Behaviour behaviour_of(const ir::Function& function, const analysis::Contract& contract, const Setting& setting);

}  // namespace whittle::verify

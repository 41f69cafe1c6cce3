#pragma once

#include "opt/tidy/edits.hpp"

/// Changes that look across the blocks of a function. They are only likely to be right and to gain: each is proved and
/// costed like any other.
namespace whittle::opt {

// rules.cpp

/// Puts the replacements of peephole rules in place of their matches.
Changes apply_rules(const Survey& survey);

// values.cpp

/// Drops each instruction whose result is not needed, or is in its register already as far as it is needed. Turns into
/// a copy each that is dearer than one from a register that has it.
Changes reuse_values(const Survey& survey);
/// Drops each instruction whose readers can all find its result elsewhere, or at an offset from something else.
Changes bypass_values(const Survey& survey);

// frame.cpp

/// Whether a function touches the stack beyond the stack pointer.
bool uses_red_zone(const Survey& survey);
/// Drops the stores that nothing loads any more, and the frame of a function that has no more use for one.
Changes drop_idle_stores(const Survey& survey);
/// Keeps in a register what a private slot holds.
Changes promote_slots(const Survey& survey);

// rename.cpp

/// Gives live ranges the registers with which copies go and short forms fit.
Changes rename_registers(const Survey& survey, uint64_t& work);

// jumps.cpp

/// The cycles that a branch loses by being taken, if it is in a loop.
size_t cycles_lost_by(const Survey& survey, size_t branch);
/// Sends branches past jumps, and past branches that their values decide.
Changes thread_jumps(const Survey& survey);
/// Puts in place of a jump a copy of the few instructions that it goes to.
Changes copy_tails(const Survey& survey);

// order.cpp

/// Moves code to where control can run on into it, or to where a shorter branch reaches it.
Changes order_blocks(const Survey& survey);

// arms.cpp

/// Runs the arms of a branch under predicates.
Changes predicate_arms(const Survey& survey);
/// Runs one arm of a branch before it, where that is harmless and saves a jump.
Changes speculate_arms(const Survey& survey);

// flags.cpp

/// Drops a compare whose flags an earlier instruction can set, and branches on compares rather than on their truth in a
/// register. Joins an instruction with its twin under the opposite predicate.
Changes shorten_conditions(const Survey& survey);

// common.cpp

/// Keeps one copy of what two ways end with, and of what both arms of a branch start with.
Changes merge_tails(const Survey& survey);
Changes merge_heads(const Survey& survey);

// loops.cpp

/// Makes before a loop what each turn makes alike.
Changes hoist_invariants(const Survey& survey);
/// Runs two turns of a short loop for each branch back.
Changes unroll_loops(const Survey& survey);

// slots.cpp

/// Fills delay slots from before their branches, or from where those go.
Changes fill_slots(const Survey& survey);

// stalls.cpp

/// Moves instructions between a result and the one that waits for it.
Changes hide_stalls(const Survey& survey);

}  // namespace whittle::opt

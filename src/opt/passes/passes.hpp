#pragma once

#include "opt/editor.hpp"

/// The passes, one to a file. A pass only proposes patches: the editor keeps those that gain, and proves them later. So
/// a pass may rest on a heuristic analysis, and need not know what must stay.
namespace whittle::opt {

struct Pass {
  /// What must hold for a pass to run at all.
  enum Needs : uint8_t {
    kNothing = 0,
    kJumps = 1,
    kSpeed = 2,
    kSize = 4,
    kGrowth = 8,
    kSlots = 16,
    kRules = 32,
    kLiterals = 64
  };

  std::string_view name;
  void (*run)(Editor& editor);
  Threshold threshold = Threshold::Gain;
  unsigned needs = kNothing;
};

/// In the order in which they run.
std::span<const Pass> passes();
/// Their names, and then those of the searches, which `regions/` has.
std::vector<std::string> pass_names();

/// Runs the passes until none changes anything or the budget is spent, and commits what they have done.
void run_passes(Editor& editor, const verify::Budget& budget, bool may_grow);

void apply_rules(Editor& editor);
void merge_blocks(Editor& editor);
void remove_redundant_values(Editor& editor);
void propagate_copies(Editor& editor);
void remove_dead_stores(Editor& editor);
void promote_slots(Editor& editor);
void rename_registers(Editor& editor);
void simplify_compares(Editor& editor);
void thread_jumps(Editor& editor);
void hoist_common_code(Editor& editor);
void convert_ifs(Editor& editor);
void speculate_arms(Editor& editor);
void reorder_blocks(Editor& editor);
void hoist_invariants(Editor& editor);
void merge_tails(Editor& editor);
void duplicate_tails(Editor& editor);
void unroll_loops(Editor& editor);
void fill_delay_slots(Editor& editor);
void load_literals(Editor& editor);
void pair_accesses(Editor& editor);
void hide_stalls(Editor& editor);

/// Calls `visit` with each instruction of each body. After a visit that returns true, for a patch that was kept, it
/// comes to the same position again if the instruction has gone.
template <typename Visit>
void each_instruction(Editor& editor, Visit visit) {
  const ir::BlockGraph& graph = editor.graph();
  for (const BlockId id : editor.blocks()) {
    for (size_t index = 0; graph.contains(id) && index < graph[id].body.size() && !editor.is_spent();) {
      const size_t size = graph[id].body.size();
      if (!visit(Position{.block = id, .index = index}) || !graph.contains(id) || graph[id].body.size() >= size)
        ++index;
    }
  }
}

/// Calls `visit` with each block that is still there when its turn comes.
template <typename Visit>
void each_block(Editor& editor, Visit visit) {
  for (const BlockId id : editor.blocks()) {
    if (editor.graph().contains(id) && !editor.is_spent()) visit(id);
  }
}

}  // namespace whittle::opt

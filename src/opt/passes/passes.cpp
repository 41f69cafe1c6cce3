// The list of passes, and the loop that runs it.

#include "opt/passes/passes.hpp"

#include "opt/align_loops.hpp"
#include "opt/regions/search_blocks.hpp"

namespace whittle::opt {
namespace {

constexpr int kMostRounds = 8;
/// How often the passes run again after a commit has dropped one of their patches.
constexpr int kMostRetries = 2;

constexpr Threshold kRobust = Threshold::Robust;
// NOLINTBEGIN(modernize-use-designated-initializers): a table, with a column for each field.
constexpr std::array kPasses = std::to_array<Pass>({
    {"rules", apply_rules, Threshold::Gain, Pass::kRules},
    {"redundant-values", remove_redundant_values, Threshold::Tie},
    {"copy-propagation", propagate_copies, Threshold::Tie},
    {"dead-stores", remove_dead_stores},
    {"promote-slots", promote_slots, Threshold::Tie},
    {"rename-registers", rename_registers, Threshold::Tie},
    {"simplify-compares", simplify_compares, kRobust, Pass::kJumps},
    {"thread-jumps", thread_jumps, kRobust, Pass::kJumps},
    {"merge-blocks", merge_blocks, Threshold::Tie},
    {"hoist-common", hoist_common_code, Threshold::Gain, Pass::kJumps},
    {"if-convert", convert_ifs, kRobust, Pass::kJumps},
    {"speculate", speculate_arms, kRobust, Pass::kJumps},
    {"reorder-blocks", reorder_blocks, kRobust, Pass::kJumps},
    {"hoist-invariants", hoist_invariants, kRobust, Pass::kJumps | Pass::kSpeed},
    {"merge-tails", merge_tails, kRobust, Pass::kJumps | Pass::kSize},
    {"duplicate-tails", duplicate_tails, kRobust, Pass::kJumps},
    {"unroll-loops", unroll_loops, Threshold::Gain, Pass::kJumps | Pass::kSpeed | Pass::kGrowth},
    {"load-literals", load_literals, Threshold::Gain, Pass::kLiterals},
    {"pair-accesses", pair_accesses},
    {"fill-delay-slots", fill_delay_slots, kRobust, Pass::kSlots},
    {"hide-stalls", hide_stalls, kRobust, Pass::kSpeed},
});
// NOLINTEND(modernize-use-designated-initializers)

std::vector<const Pass*> passes_for(const FunctionContext& context, bool may_grow) {
  const unsigned holds =
      (context.info.jump() ? Pass::kJumps : 0) | (context.goal == sim::Goal::Speed ? Pass::kSpeed : Pass::kSize) |
      (may_grow ? Pass::kGrowth : 0) | (context.info.has_delay_slots() ? Pass::kSlots : 0) |
      (context.shared.matcher.has_rules() ? Pass::kRules : 0) | (context.info.has_pooled_loads() ? Pass::kLiterals : 0);
  std::vector<const Pass*> chosen;
  for (const Pass& pass : kPasses) {
    const bool is_wanted =
        context.shared.runs(pass.name) && (!context.settings.has_only_rules || pass.run == apply_rules);
    if (is_wanted && (pass.needs & ~holds) == 0) chosen.push_back(&pass);
  }
  return chosen;
}

void run_to_fixed_point(Editor& editor, std::span<const Pass* const> chosen, const verify::Budget& budget) {
  size_t idle = 0;  // How many passes in a row have changed nothing.
  for (size_t turn = 0; turn < kMostRounds * chosen.size() && !editor.is_at_fixed_point(); ++turn) {
    if (editor.context.has_spent(budget)) return;
    const Pass& pass = *chosen[turn % chosen.size()];
    const bool has_changed = editor.run_as(pass.name, pass.threshold, [&] {
      editor.begin(budget);
      editor.context.work += budgets::price::kPass * editor.analyses().size();
      pass.run(editor);
    });
    idle = has_changed ? 0 : idle + 1;
    if (idle == chosen.size()) editor.mark_fixed_point();
  }
}

}  // namespace

std::span<const Pass> passes() { return kPasses; }

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  names.reserve(kPasses.size() + kSearchNames.size() + 1);
  for (const Pass& pass : kPasses) names.emplace_back(pass.name);
  names.insert(names.end(), kSearchNames.begin(), kSearchNames.end());
  names.emplace_back(kAlignLoops);
  return names;
}

void run_passes(Editor& editor, const verify::Budget& budget, bool may_grow) {
  if (may_grow && editor.context.goal == sim::Goal::Speed) editor.allow_growth();
  const std::vector<const Pass*> chosen = passes_for(editor.context, may_grow);
  for (int attempt = 0; attempt <= kMostRetries; ++attempt) {
    run_to_fixed_point(editor, chosen, budget);
    if (editor.commit()) return;
  }
}

}  // namespace whittle::opt

#pragma once

#include <functional>
#include <map>
#include <string>

#include "rules/rule.hpp"
#include "search/enumerate/search.hpp"
#include "sim/profile.hpp"
#include "support/result_cache.hpp"
#include "verify/equivalence.hpp"

namespace whittle::opt {

struct Settings {
  sim::Goal goal = sim::Goal::Speed;
  /// Whether to find code from nothing, with the original only as a black box, rather than to improve it.
  bool from_nothing = false;
  std::vector<std::string> functions;  ///< If any are named, only those.
  std::vector<std::string> skip;       ///< Lists of shell patterns.
  std::vector<std::string> mnemonics;  ///< If any are named, new code uses only those.
  std::vector<std::string> withheld;   ///< The mnemonics of instructions that must not be added.
  std::string refusal;                 ///< If it is set, every function is skipped for this reason.
  /// Whether new code may add literals. Without the compiler's options to go by, it may in a file that has some.
  std::optional<bool> allows_literals;
  bool constant_time = false;
  bool is_stochastic = true;    ///< Whether the stochastic search takes part.
  size_t longest_derived = 24;  ///< Code that is worked out may be longer than any that could be enumerated.
  /// Its work is for each function, and its deadline for all of them.
  search::Options search;
  bool is_build = false;  ///< Whether a function's work goes by its length instead, as `budgets::limit` says.
  /// The passes to run, or all if there are none. A name that starts with "no-" leaves that pass out.
  std::vector<std::string> passes;
  std::vector<std::string> print_after;  ///< The passes after which `FunctionResult::trace` gets the code.
  bool records_gains = false;            ///< Whether to fill `FunctionResult::gains`.
  /// If set, what is found out about functions and slices is kept there for later runs. It never changes a result.
  ResultCache* cache = nullptr;
  std::span<const rules::RuleSet> rule_sets;  ///< Their rules are applied before anything is searched for.
  bool has_only_rules = false;
  const sim::Profile* profile = nullptr;
  /// Shown the new text, once it is proved, and the functions that it changes. Gives those to take back, with reasons.
  std::function<std::map<std::string, std::string>(const std::string& assembly,
                                                   const std::vector<std::string>& changed)>
      vetoes;
  /// Changes each function after its own proofs, and before it is written. With this, tests check the last proof.
  std::function<void(ir::Function&)> unproved_pass;
  std::function<void(const std::string& function, const search::Progress&)> on_progress;
  /// For a search in shards. The key tells one function's search from any other with these settings.
  std::function<search::Checkpoint(const std::string& key)> load_checkpoint;
  std::function<void(const std::string& key, const search::Checkpoint&, bool is_last)> save_checkpoint;
};

}  // namespace whittle::opt

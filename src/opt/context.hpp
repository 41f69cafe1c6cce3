#pragma once

#include "analysis/contract.hpp"
#include "ir/instr_info.hpp"
#include "opt/gain.hpp"
#include "opt/settings.hpp"
#include "opt/statistics.hpp"
#include "rules/matcher.hpp"
#include "search/constants/derive.hpp"
#include "support/budgets.hpp"
#include "verify/prover.hpp"

namespace whittle::opt {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

struct SliceResult;

/// What all functions of a file share. Threads use it at once, and no result depends on what it has remembered.
class OptimizerContext {
 public:
  OptimizerContext(const isa::Target& target, const Settings& with, bool has_literals = false);

  const search::Vocabulary& vocabulary(const isa::Isa& isa) const;
  const search::ConstantTables& constant_tables(const isa::Isa& isa) const;
  const ir::InstrInfo& instr_info(const isa::Isa& isa) const;
  /// Whether `Settings::passes` lets a pass run.
  bool runs(std::string_view pass) const;

  const Settings& settings;
  const bool allows_literals;
  const std::string key;  ///< The settings that results depend on, for the keys of the cache.
  const sim::Model model;
  rules::Matcher matcher;
  mutable verify::Solver solver;
  /// By a digest of the slice and of the search's options.
  Memo<std::string, std::shared_ptr<const SliceResult>> slice_results;

 private:
  /// Each is made on first use, by one thread, since that takes milliseconds.
  struct Tables {
    mutable std::array<std::once_flag, 2> once;
    mutable std::unique_ptr<search::Vocabulary> vocabulary;
    mutable std::unique_ptr<search::ConstantTables> constants;
    mutable std::unique_ptr<ir::InstrInfo> info;
  };
  const Tables& tables(const isa::Isa& isa) const;

  Memo<const isa::Isa*, std::unique_ptr<Tables>> tables_;
};

/// What holds for all versions of one function, and what has been spent on it. One thread uses it at a time.
struct FunctionContext {
  FunctionContext(const OptimizerContext& all, const isa::Isa& its_isa, const analysis::Contract& its_contract)
      : shared(all), isa(its_isa), contract(its_contract), info(all.instr_info(its_isa)), prover(all.solver) {}

  bool has_spent(const verify::Budget& budget) const { return work >= budget.work || budget.deadline.passed(); }
  /// What is left of a budget.
  uint64_t work_left(const verify::Budget& budget) const { return budget.work - std::min(budget.work, work); }
  /// The stack pointer and the reserved registers, which never hold a value that a pass chooses.
  RegSet special_registers() const { return RegSet(contract.reserved).set(abi.stack_pointer); }

  const OptimizerContext& shared;
  const Settings& settings = shared.settings;
  const sim::Model& model = shared.model;
  const isa::Abi& abi = model.target().abi;
  const sim::Goal goal = settings.goal;
  const isa::Isa& isa;
  const analysis::Contract& contract;
  const ir::InstrInfo& info;
  bool has_profile = false;

  verify::Prover prover;
  uint64_t work = 0;
  Statistics statistics;
  std::map<std::string, int> applied_rules;  ///< How often each has led to a better version.
  std::string trace;
  std::vector<Gain> gains;
};

}  // namespace whittle::opt

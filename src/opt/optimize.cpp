#include "opt/optimize.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "asm/write/rewrite.hpp"
#include "opt/optimize_function.hpp"
#include "opt/read_back.hpp"
#include "opt/skip.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

constexpr double kShareBeforeReadBack = 0.95;

/// A short function may be searched whole, so it gets more time than its length alone would give it.
size_t weight_of(const ir::Function& function) { return function.insns.size() + 6; }

class Optimizer {
 public:
  Optimizer(const assembly::Module& module, const ipa::Knowledge& knowledge, const Settings& settings)
      : module_(module),
        knowledge_(knowledge),
        settings_(settings),
        context_(module.target, settings, !module.literals->pooled.empty()),
        contracts_(ipa::contracts_of(module, knowledge)),
        skipped_(find_skipped(module, settings.skip)) {}

  FileResult run() {
    result_.matched_skips = skipped_.patterns;
    for (const ir::Function& function : module_.functions) {
      if (!settings_.functions.empty() && !contains(settings_.functions, function.name)) continue;
      queue_.emplace_back(&function, result_.functions.size());
      result_.functions.push_back({.name = function.name, .where = function.where});
      weight_left_ += weight_of(function);
    }
    // The queue is taken from its end. With the longest first, no thread is left alone with one at the end. Under a
    // deadline the shortest go first, and the time that they do not need goes to the others.
    const bool has_deadline = settings_.search.deadline.is_set();
    std::ranges::stable_sort(
        queue_, [&](size_t a, size_t b) { return has_deadline ? a > b : a < b; },
        [](const Queued& queued) { return weight_of(*queued.first); });
    end_ = settings_.search.deadline.share(queue_.size() > 1 ? kShareBeforeReadBack : 1);
    threads_ = std::min(threads_for_functions(), queue_.size());
    tbb::parallel_for(size_t{0}, threads_, [&](size_t /*thread*/) { tbb::this_task_arena::isolate([&] { work(); }); });
    write_and_prove(context_, module_, knowledge_, contracts_, result_);
    return std::move(result_);
  }

 private:
  /// A function, and the place of its result.
  using Queued = std::pair<const ir::Function*, size_t>;

  /// A long search may take all the memory that is allowed, and keeps all threads busy by itself.
  size_t threads_for_functions() const {
    const search::Options& options = settings_.search;
    const bool is_short =
        settings_.is_build || settings_.has_only_rules || options.work <= budgets::limit::kMostBesideOthers;
    const size_t fit = is_short ? options.max_bytes / budgets::limit::kBytesBesideOthers : 1;
    return std::clamp<size_t>(fit, 1, static_cast<size_t>(tbb::this_task_arena::max_concurrency()));
  }

  void work() {
    Statistics statistics;
    std::unique_lock lock(mutex_);
    while (!queue_.empty()) {
      const auto [function, place] = queue_.back();
      queue_.pop_back();
      const double share = static_cast<double>(threads_ * weight_of(*function)) / static_cast<double>(weight_left_);
      weight_left_ -= weight_of(*function);
      lock.unlock();
      try {
        check_allowed(*function);
        const FunctionTask task{
            .function = *function,
            .contract = contracts_.at(function->name),
            .check_writable = [&](const ir::Function& version) { assembly::check_writable(module_, version); },
            .deadline = end_.share(std::min(share, 1.0))};
        optimize_function(context_, task, result_.functions[place], statistics);
      } catch (const Unsupported& limit) {
        result_.functions[place] = {.name = function->name, .where = function->where, .reason = limit.what()};
      }
      lock.lock();
    }
    for (const auto& [pass, own] : statistics) result_.statistics[pass] += own;
  }

  void check_allowed(const ir::Function& function) const {
    if (!settings_.refusal.empty()) throw Unsupported(settings_.refusal);
    if (skipped_.functions.contains(function.name)) throw Unsupported("--skip names it");
    if (!function.protection.empty()) throw Unsupported(function.protection);
    const analysis::Cfg cfg(function, module_.target);
    check_calls(function, cfg);
    if (settings_.has_only_rules && !has_match(function, cfg)) throw Unsupported("no rule gains anything in it");
    if (settings_.search.deadline.passed()) throw Unsupported("the time ran out before its turn");
  }

  /// A far call takes a register for its address. Code that passes a value there works if the linker shortens the call.
  void check_calls(const ir::Function& function, const analysis::Cfg& cfg) const {
    RegSet written;
    for (const ir::Instruction& insn : function.insns) written |= insn.effect->target ? RegSet() : insn.effect->written;
    for (const size_t node : cfg.order()) {
      const isa::Effect& call = *function.insns[node].effect;
      if (!function.insns[node].instruction.form->is_pseudo() || call.undefined.empty() ||
          !module_.labels.contains(cfg[node].callee))
        continue;
      RegSet lost = call.written & written & contracts_.at(function.name).callee(cfg[node]).reads;
      if (call.link) lost.reset(*call.link);
      if (lost.any())
        throw Unsupported(fmt::format("it passes {} to {}, which only a short call keeps", function.isa->names(lost),
                                      cfg[node].callee));
    }
  }

  /// A first look, which spares most functions their costs and their proofs.
  bool has_match(const ir::Function& function, const analysis::Cfg& cfg) const {
    const analysis::Contract& contract = contracts_.at(function.name);
    const analysis::Liveness liveness(function, cfg, contract);
    return std::ranges::any_of(rules::blocks_of(function, cfg, liveness, contract),
                               [&](const rules::Block& block) { return !context_.matcher.matches(block).empty(); });
  }

  const assembly::Module& module_;
  const ipa::Knowledge& knowledge_;
  const Settings& settings_;
  OptimizerContext context_;
  ipa::Contracts contracts_;
  Skipped skipped_;
  Deadline end_;
  size_t threads_ = 1;

  std::mutex mutex_;  ///< For the rest.
  std::vector<Queued> queue_;
  size_t weight_left_ = 0;
  FileResult result_;
};

}  // namespace

FileResult optimize(const assembly::Module& module, const ipa::Knowledge& knowledge, const Settings& settings) {
  return Optimizer(module, knowledge, settings).run();
}

}  // namespace whittle::opt

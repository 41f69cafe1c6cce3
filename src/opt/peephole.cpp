#include "opt/peephole.hpp"

#include "asm/read/module.hpp"
#include "isa/syntax.hpp"
#include "opt/regions/schedule.hpp"
#include "opt/regions/slices.hpp"
#include "opt/regions/splice.hpp"
#include "rules/matcher.hpp"
#include "support/budgets.hpp"

namespace whittle::opt {
namespace {

using Instructions = std::vector<isa::Instruction>;

Dag dag_alone(const ir::InstrInfo& info, const isa::Target& target, std::span<const isa::Instruction> code,
              const RegSet& dead) {
  const isa::Isa& isa = *code[0].form->isa;
  const isa::Abi& abi = target.abi;
  ir::Function function;
  function.isa = &isa;
  function.literals = assembly::read_module(target, "", "")->literals;
  RegSet named;
  for (const isa::Instruction& instruction : code) {
    const isa::Effect& effect = *function.insns.emplace_back(instruction, 0).effect;
    named |= effect.reads | effect.written;
  }
  std::vector<Term> entry(isa.registers.size());
  std::ranges::transform(isa.registers, entry.begin(), &isa::Register::value);
  Dag dag(info, abi, function, entry, abi.reserved);
  dag.append(function.insns);
  dag.keep(~dead);
  dag.remove_dead_nodes();
  dag.usable = isa::members(named & ~abi.reserved & ~RegSet().set(abi.stack_pointer));
  return dag;
}

class PeepholeJudge : public search::Judge {
 public:
  PeepholeJudge(const OptimizerContext& context, std::span<const isa::Instruction> code)
      : context_(context), goal_(context.settings.goal), prover_(context.solver) {
    for (const isa::Instruction& instruction : code) old_.push_back(&instruction);
    old_cost_ = rules::saving_of(context.model, old_, {}).rank(goal_)[0];
  }

  void improve(const std::shared_ptr<const Dag>& dag, uint64_t work) {
    uint64_t unused = 0;
    if (std::optional<Instructions> code = gainful(*dag, unused)) keep(*std::move(code));
    Slicer slicer(dag, verify::MemoryRule::Strict);
    const std::optional<Slice> slice = slicer.everything();
    const std::optional<Region> region = slice ? slicer.region_of(*slice) : std::nullopt;
    if (!region) return;
    region_ = &*region;
    problem_ = problem_of(*region, true);
    const search::Options options{
        .max_length = old_.size(), .may_branch = false, .work = work, .deadline = context_.settings.search.deadline};
    search::derive(problem_, context_.constant_tables(*dag->isa), *this, options);
    search::search(problem_, context_.vocabulary(*dag->isa), *this, options);
  }

  /// Only a gain by the goal itself is worth the search.
  unsigned cost_limit() const override {
    return static_cast<unsigned>(std::max(old_cost_ - saving_.rank(goal_)[0] - 1, 0));
  }

  Ruling consider(const search::Candidate& candidate) override {
    Ruling ruling;
    std::optional<Dag> dag = splice(*region_, candidate);
    std::optional<Instructions> code = dag ? gainful(*std::move(dag), ruling.work) : std::nullopt;
    if (!code) return ruling;
    const verify::Decision decision =
        prover_.exclude(std::array{goes_wrong(*region_, candidate)}, {.work = budgets::limit::kPeepholeProof});
    ruling.work += decision.work;
    if (decision.verdict == verify::Verdict::Proved) {
      ruling.kind = Ruling::Kind::Right;
      keep(*std::move(code));
    } else if (decision.verdict == verify::Verdict::Refuted) {
      ruling.kind = Ruling::Kind::Wrong;
      ruling.counterexample = problem_.sample(inputs_at(*region_, decision.counterexample));
    }
    return ruling;
  }

  std::optional<Instructions> best;

 private:
  void keep(Instructions code) {
    saving_ = rules::saving_of(context_.model, old_, code);
    best = std::move(code);
  }

  std::optional<Instructions> gainful(Dag dag, uint64_t& work) const {
    const isa::Isa& isa = *dag.isa;
    std::optional<ir::Fragment> fragment = schedule(std::move(dag), context_.model, goal_, work);
    if (!fragment) return std::nullopt;
    Instructions code = std::move(fragment->instructions);
    if (code.size() > 1 && code[code.size() - 2].form->meaning().actions.has_slot) {
      std::swap(code.back(), code[code.size() - 2]);
      std::erase(code, isa::parse_one(isa, isa.dialect.nop));
    }
    for (isa::Instruction& instruction : code) instruction.short_form = isa::short_form_of(instruction);
    const rules::Saving saving = rules::saving_of(context_.model, old_, code);
    // Nobody wants a division in place of a mask, however short.
    const bool gains = saving.rank(goal_) > saving_.rank(goal_) && saving.cycles + std::max(saving.bytes, 0) >= 0;
    return gains ? std::optional(std::move(code)) : std::nullopt;
  }

  const OptimizerContext& context_;
  sim::Goal goal_;
  verify::Prover prover_;
  std::vector<const isa::Instruction*> old_;
  int old_cost_ = 0;
  rules::Saving saving_;
  const Region* region_ = nullptr;
  search::Problem problem_;
};

}  // namespace

std::optional<Instructions> improve_alone(const OptimizerContext& context, std::span<const isa::Instruction> code,
                                          const RegSet& dead, uint64_t work) {
  PeepholeJudge judge(context, code);
  judge.improve(
      std::make_shared<Dag>(dag_alone(context.instr_info(*code[0].form->isa), context.model.target(), code, dead)),
      work);
  return std::move(judge.best);
}

}  // namespace whittle::opt

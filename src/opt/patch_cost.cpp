#include "opt/patch_cost.hpp"

#include <absl/cleanup/cleanup.h>

#include "ir/own_literals.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

using Line = ir::LaidOutBlock::Line;
using When = ir::LaidOutBlock::When;

/// The stalls on the way into a block with more predecessors are left out, and so are the sizes of their branches.
constexpr size_t kMostPredecessors = 16;

}  // namespace

std::partial_ordering BlockCost::compare_to_zero(sim::Goal goal) const {
  constexpr double kNoise = 2e-4;
  const double rounded = std::abs(cycles.expected()) < kNoise ? 0 : cycles.expected();
  return sim::by_goal(goal, rounded, static_cast<double>(bytes), static_cast<double>(length)) <=>
         std::array<double, 3>{};
}

/// Adds up the costs of blocks of the graph as it is now.
class PatchCosts::Pricer {
 public:
  /// `estimate` has the addresses and frequencies that differ from those in `costs`.
  Pricer(const PatchCosts& costs, const Estimate& estimate, int sign, BlockCost& sum)
      : costs_(costs), context_(costs.context_), graph_(costs.graph_), estimate_(estimate), sign_(sign), sum_(sum) {}

  void add(BlockId id) {
    const Priced& block = priced(id);
    Scenarios runs = costs_.frequencies()[id];
    if (const auto more = estimate_.frequencies.find(id); more != estimate_.frequencies.end()) runs += more->second;
    Scenarios taken = costs_.frequencies().taken(graph_[id].end);
    if (block.code.is_inverted) taken = Scenarios::all(1) - taken;
    const sim::Pipeline entry = pipeline_before(id);
    for (const bool is_taken : {false, true}) {
      sim::Pipeline pipeline = entry;
      run(block, is_taken, pipeline);
      const auto cycles = static_cast<double>(sign_ * (pipeline.now() - entry.now()));
      sum_.cycles += runs * (is_taken ? taken : Scenarios::all(1) - taken) * Scenarios::all(cycles);
    }
    for (size_t i = 0; i < block.code.lines.size(); ++i) {
      const ir::Instruction& insn = block.code.lines[i].insn;
      sum_.bytes += sign_ * insn.bytes();
      sum_.length += sign_ * insn.length();
      sum_.branches += insn.effect->jumps.is_const() ? 0 : sign_;
      sum_.withheld += block.timings[i].is_withheld ? sign_ : 0;
      if (block.timings[i].depends_on_data)
        sum_.data_timed[context_.model.timing(*insn.instruction.form).timing] += sign_;
    }
    sum_.out_of_reach += sign_ * block.out_of_reach;
  }

 private:
  struct Priced {
    ir::LaidOutBlock code;
    std::vector<Timed> timings{};
    int64_t out_of_reach = 0;
  };

  int64_t address_of(BlockId id) const {
    const auto moved = estimate_.addresses.find(id);
    return moved == estimate_.addresses.end() ? costs_.addresses_[id] : moved->second;
  }

  const Priced& priced(BlockId id) {
    const auto [known, is_new] = blocks_.try_emplace(id);
    Priced& block = known->second;
    if (!is_new) return block;
    block.code = costs_.layout_.of(id);
    context_.work += budgets::price::kPatchCost * (block.code.lines.size() + 2);
    int64_t address = address_of(id);
    for (Line& line : block.code.lines) {
      block.out_of_reach += fit(line, address) ? 0 : 1;
      address += line.insn.bytes();
      Timed& timed = block.timings.emplace_back(costs_.timing_of(line.insn));
      const bool loops = line.target && address_of(*line.target) < address && line.insn.probability.value_or(0) > 0.5;
      if (loops && context_.model.target().core.remembers_loop) time(line.insn, {}, true, timed);
      if (!line.insn.is_far) continue;
      // The tools make it a branch around a jump.
      std::swap(timed.figures[0], timed.figures[1]);
      timed.figures[1].issue += timed.figures[0].issue;
    }
    if (std::ranges::any_of(block.timings, &Timed::depends_on_data)) time_by_operands(id, block);
    return block;
  }

  /// Gives an instruction the form that the distance to its label calls for. Says whether it reaches that.
  bool fit(Line& line, int64_t address) const {
    constexpr int64_t kStart = 0x100000;
    ir::Instruction& insn = line.insn;
    std::optional<int64_t> target = line.target ? std::optional(address_of(*line.target)) : literal_address(insn);
    if (!target || insn.link() || insn.share) return true;
    return ir::fit_to_label(insn, kStart + address, kStart + *target);
  }

  std::optional<int64_t> literal_address(const ir::Instruction& insn) const {
    if (costs_.data_labels_.empty() || !insn.effect->touches_memory() || insn.instruction.form->is_pseudo())
      return std::nullopt;
    for (const isa::Argument& argument : insn.instruction.arguments) {
      const auto place = argument.symbolic ? ir::label_plus(argument.symbolic->value) : std::nullopt;
      const auto data = place ? costs_.data_labels_.find(place->first) : costs_.data_labels_.end();
      if (!place || data == costs_.data_labels_.end()) continue;
      const int64_t word = context_.isa.word / 8;
      return ((address_of(data->second.first) + word - 1) & -word) + data->second.second +
             static_cast<int64_t>(place->second);
    }
    return std::nullopt;
  }

  void time(const ir::Instruction& insn, std::vector<Term> operands, bool is_predicted, Timed& timed) const {
    operands.resize(insn.instruction.form->meaning().ports.size());
    const sim::Estimate passing = sim::estimate(context_.model, insn.instruction, operands, false, is_predicted);
    timed.depends_on_data = bool{passing.varies};
    timed.figures = {passing.slowest,
                     sim::estimate(context_.model, insn.instruction, operands, true, is_predicted).slowest};
  }

  /// A multiplier may finish early on a small operand.
  void time_by_operands(BlockId id, Priced& block) const {
    const heuristic::Values* values = costs_.analyses_.cached_values();
    std::vector<Term> registers(context_.isa.registers.size());
    for (size_t reg = 0; reg < registers.size(); ++reg)
      registers[reg] =
          values != nullptr && values->knows(id) ? values->entry_value(id, reg) : context_.isa.registers[reg].value;
    for (size_t i = 0; i < block.code.lines.size(); ++i) {
      const ir::Instruction& insn = block.code.lines[i].insn;
      if (block.timings[i].depends_on_data)
        time(insn, heuristic::operands_in({.registers = registers}, insn.instruction), false, block.timings[i]);
      term::Substitution now;
      isa::each_member(insn.effect->reads,
                       [&](Reg reg) { now.set(context_.isa.registers[reg].value, registers[reg]); });
      isa::each_member(costs_.analyses_.unsafe_across(insn),
                       [&](Reg reg) { registers[reg] = context_.isa.registers[reg].value; });
      for (const auto& [reg, value] : insn.effect->writes) registers[reg] = now(value);
    }
  }

  void run(const Priced& block, bool is_taken, sim::Pipeline& pipeline) const {
    for (size_t i = 0; i < block.code.lines.size(); ++i) {
      const auto& [insn, target, when] = block.code.lines[i];
      if (when == When::Taken && !is_taken) pipeline.idle(context_.model.annulled());
      if (when == (is_taken ? When::NotTaken : When::Taken)) continue;
      const bool jumps = insn.effect->jumps.is_ones() || (insn.effect->target && is_taken);
      pipeline.issue(block.timings[i].usage, block.timings[i].figures.at(jumps ? 1 : 0));
      // A callee leaves nothing pending.
      const ir::Instruction& leader =
          i > 0 && block.code.lines[i - 1].insn.effect->has_slot ? block.code.lines[i - 1].insn : insn;
      if (leader.link() && !insn.effect->has_slot) pipeline.drain();
    }
  }

  /// The results that are still under way when the likeliest predecessor hands over.
  sim::Pipeline pipeline_before(BlockId id) {
    sim::Pipeline pipeline;
    const std::span<const BlockId> sources = graph_.predecessors(id);
    if (sources.empty() || sources.size() > kMostPredecessors) return pipeline;
    const BlockId from = std::ranges::max(sources, {}, [&](BlockId any) {
      const auto more = estimate_.frequencies.find(any);
      return costs_.frequencies().on_edge(any, id) +
             (more == estimate_.frequencies.end() ? 0 : more->second.expected());
    });
    const Priced& block = priced(from);
    run(block, (graph_[from].end.next != id) != block.code.is_inverted, pipeline);
    return pipeline;
  }

  const PatchCosts& costs_;
  FunctionContext& context_;
  const ir::BlockGraph& graph_;
  const Estimate& estimate_;
  int64_t sign_;
  BlockCost& sum_;
  std::map<BlockId, Priced> blocks_;
};

PatchCosts::PatchCosts(FunctionContext& context, ir::BlockGraph& graph, const ir::Layout& layout,
                       const FunctionAnalyses& analyses)
    : context_(context), graph_(graph), analyses_(analyses), layout_(layout) {}

void PatchCosts::refresh() {
  frequencies_ = std::make_unique<BlockFrequencies>(graph_, analyses_.flow());
  literal_loads_.clear();
  int64_t address = 0;
  for (const BlockId id : graph_.in_order()) {
    const ir::Block& block = graph_[id];
    addresses_[id] = address;
    address += block.data_bytes + layout_.rough_bytes(id);
    for (const auto& [label, offset] : block.data_labels) data_labels_[label] = {id, offset};
    for (const ir::Instruction& insn : block.body) count_literals(insn, 1, literal_loads_);
  }
}

const PatchCosts::Timed& PatchCosts::timing_of(const ir::Instruction& insn) const {
  const auto [known, is_new] = timings_.try_emplace(insn.effect);
  Timed& timed = known->second;
  if (!is_new) return timed;
  timed.figures.fill({.issue = 0, .latency = 0, .busy = 0});
  if (insn.bytes() == 0) return timed;
  const std::vector<Term> unknown(insn.instruction.form->meaning().ports.size());
  const sim::Estimate passing = sim::estimate(context_.model, insn.instruction, unknown, false);
  timed = {.usage = context_.model.usage(insn.instruction),
           .figures = {passing.slowest, insn.effect->target
                                            ? sim::estimate(context_.model, insn.instruction, unknown, true).slowest
                                            : passing.slowest},
           .depends_on_data = bool{passing.varies},
           .is_withheld = contains(context_.settings.withheld, insn.instruction.form->mnemonic)};
  return timed;
}

void PatchCosts::count_literals(const ir::Instruction& insn, int count, term::TermMap<int>& loads) const {
  const std::set<std::string>& own = graph_.function().own_literals;
  for (const isa::Argument& argument : own.empty() ? std::span<const isa::Argument>() : insn.instruction.arguments) {
    if (!argument.symbolic || !insn.effect->touches_memory()) continue;
    const auto is_own = [&](const Term& symbol) { return own.contains(symbol.name()); };
    if (std::ranges::any_of(term::variables(argument.symbolic->value), is_own))
      loads[argument.symbolic->value] += count;
  }
}

/// The blocks whose code or stalls may differ in the graph as it is now, because of the change.
std::set<BlockId> PatchCosts::affected_by(const ir::Change& change) const {
  std::set<BlockId> ids;
  for (const auto& [id, entry] : change.entries) {
    if (!graph_.contains(id)) continue;
    ids.insert(id);
    const ir::Terminator& end = graph_[id].end;
    if (!end.cases) std::ranges::copy(end.successors(), std::inserter(ids, ids.end()));
    const bool has_moved = entry.before.above != entry.after.above;
    if (graph_.predecessors(id).size() <= (has_moved ? kMostPredecessors : 1))
      std::ranges::copy(graph_.predecessors(id), std::inserter(ids, ids.end()));
    // A block above may have fallen through this one.
    for (std::optional<BlockId> above = graph_.above(id); above; above = graph_.above(*above)) {
      if (!ids.insert(*above).second || !layout_.is_empty(*above)) break;
    }
  }
  if (context_.info.has_delay_slots()) return with_slot_sharers(ids);
  return ids;
}

/// A branch and the blocks that lend it an instruction for its delay slot are laid out together.
std::set<BlockId> PatchCosts::with_slot_sharers(const std::set<BlockId>& ids) const {
  std::set<BlockId> all = ids;
  for (const BlockId id : ids) {
    const BlockId branch =
        graph_.has_one_predecessor(id) || graph_.predecessors(id).size() == 2 ? graph_.predecessors(id)[0] : id;
    for (const BlockId any : {id, branch}) {
      if (graph_[any].end.slot == ir::Terminator::SlotSource::Body) continue;
      all.insert(any);
      std::ranges::copy(graph_[any].end.successors(), std::inserter(all, all.end()));
    }
  }
  return all;
}

PatchCosts::Estimate PatchCosts::estimate(const ir::Change& change) {
  Estimate result{.frequencies = frequencies_->difference_by(change)};
  std::set<BlockId> ids = affected_by(change);
  for (const auto& [id, more] : result.frequencies) ids.insert(id);
  graph_.undo(change);
  ids.merge(affected_by(change));
  graph_.restore(change);

  // A block that is new or has moved goes right after the one above it. What follows keeps its address.
  const auto has_new_place = [&](BlockId id) {
    const auto entry = change.entries.find(id);
    return entry != change.entries.end() && entry->second.is_placed_anew;
  };
  for (const auto& [first, entry] : change.entries) {
    const std::optional<BlockId> above = entry.after.above;
    if (!has_new_place(first) || !above || has_new_place(*above)) continue;
    int64_t address = addresses_[*above] + graph_[*above].data_bytes + layout_.rough_bytes(*above);
    for (std::optional<BlockId> id = first; id && has_new_place(*id); id = graph_.below(*id))
      result.addresses[*id] = std::exchange(address, address + layout_.rough_bytes(*id));
  }

  const auto add_all = [&](const Estimate& differences, int sign) {
    Pricer pricer(*this, differences, sign, result.difference);
    for (const BlockId id : ids) {
      if (graph_.contains(id)) pricer.add(id);
    }
  };
  add_all(result, 1);
  graph_.undo(change);
  const absl::Cleanup restore = [&] { graph_.restore(change); };
  add_all({}, -1);

  for (const auto& [id, entry] : change.entries) {
    for (const auto& [placed, count] : {std::pair(&entry.before, -1), std::pair(&entry.after, 1)}) {
      if (!placed->block || entry.before.block == entry.after.block) continue;
      for (const ir::Instruction& insn : placed->block->body) count_literals(insn, count, result.literals);
    }
  }
  for (const auto& [address, more] : result.literals) {
    const int loads = literal_loads_[address];
    result.difference.bytes += (context_.isa.word / 8) * (int64_t{loads + more > 0} - int64_t{loads > 0});
  }
  return result;
}

void PatchCosts::keep(const Estimate& estimate) {
  frequencies_->add(estimate.frequencies);
  for (const auto& [id, address] : estimate.addresses) addresses_[id] = address;
  for (const auto& [address, more] : estimate.literals) literal_loads_[address] += more;
}

}  // namespace whittle::opt

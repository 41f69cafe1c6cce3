#include "opt/analyses.hpp"

#include "term/walk.hpp"

namespace whittle::opt {

FunctionAnalyses::FunctionAnalyses(FunctionContext& context, const ir::BlockGraph& graph,
                                   heuristic::Values::Frame frame)
    : context_(context), graph_(graph), frame_(std::move(frame)) {
  refresh();
}

const heuristic::Liveness& FunctionAnalyses::liveness() const {
  if (liveness_) return *liveness_;
  context_.work += budgets::price::kLiveness * size_;
  liveness_ = std::make_unique<heuristic::Liveness>(graph_, has_changed_ ? graph_.flow() : flow_, context_.contract);
  return *liveness_;
}

const heuristic::Demands& FunctionAnalyses::demands() const {
  if (demands_) return *demands_;
  context_.work += budgets::price::kValues * size_;
  demands_ = std::make_unique<heuristic::Demands>(graph_, has_changed_ ? graph_.flow() : flow_, context_.contract);
  return *demands_;
}

const heuristic::Values& FunctionAnalyses::values() const {
  if (values_) return *values_;
  context_.work += budgets::price::kValues * size_;
  values_ =
      std::make_unique<heuristic::Values>(graph_, has_changed_ ? graph_.flow() : flow_, context_.contract, frame_);
  return *values_;
}

void FunctionAnalyses::update(const ir::Change& change) {
  has_changed_ = true;
  if (liveness_) liveness_->update(change);
  if (demands_) demands_->update(change);
  if (values_ && demands_) {
    values_->update(change, [&](BlockId id, Reg reg) {
      const Bits all = term::ones(context_.contract.entry[reg].width());
      return (demands_->on_entry(id)[reg] & all) == all;
    });
  } else if (values_) {
    values_->update(change, [&](BlockId id, Reg reg) { return liveness().on_entry(id)[reg]; });
  }
}

void FunctionAnalyses::refresh() {
  if (!std::exchange(has_changed_, false)) return;
  flow_ = graph_.flow();
  size_ = 0;
  for (const BlockId id : flow_.order()) size_ += graph_[id].size();
  liveness_.reset();
  demands_.reset();
  values_.reset();
}

void FunctionAnalyses::invalidate() {
  has_changed_ = true;
  refresh();
}

std::optional<int64_t> FunctionAnalyses::slot_of(const ir::Instruction& insn, size_t access) const {
  if (insn.frame_offsets.empty() || !frame_.is_private(insn.frame_offsets[access])) return std::nullopt;
  return insn.frame_offsets[access];
}

bool FunctionAnalyses::loads_literal(const ir::Instruction& insn) const {
  const auto is_literal = [&](const Term& symbol) {
    return graph_.function().literals->by_label.contains(symbol.name());
  };
  const auto names_literal = [&](const isa::Argument& argument) {
    return argument.symbolic && std::ranges::all_of(term::variables(argument.symbolic->value), is_literal);
  };
  return std::ranges::none_of(insn.effect->accesses, &isa::Access::is_store) &&
         std::ranges::any_of(insn.instruction.arguments, names_literal);
}

bool FunctionAnalyses::is_pure(const ir::Instruction& insn) const {
  const isa::Effect& effect = *insn.effect;
  if (!is_plain(insn) || (effect.written & context_.special_registers()).any()) return false;
  if (!effect.touches_memory()) return effect.fault.is_zero() && effect.written.any();
  return loads_literal(insn) || std::ranges::all_of(std::views::iota(size_t{0}, effect.accesses.size()), [&](size_t i) {
           return !effect.accesses[i].is_store && slot_of(insn, i);
         });
}

bool FunctionAnalyses::commute(const ir::Instruction& a, const ir::Instruction& b, const RegSet& ignored) const {
  const isa::Effect& x = *a.effect;
  const isa::Effect& y = *b.effect;
  if (((x.written & y.reads) | (y.written & x.reads) | (x.written & y.written & ~ignored)).any()) return false;
  if (x.event != isa::Event::None || y.event != isa::Event::None) return false;
  const bool x_touches = x.touches_memory() && !loads_literal(a);
  const bool y_touches = y.touches_memory() && !loads_literal(b);
  const Reg stack = context_.abi.stack_pointer;
  if ((x_touches && y.written[stack]) || (y_touches && x.written[stack])) return false;
  for (size_t i = 0; i < x.accesses.size() && x_touches && y_touches; ++i) {
    for (size_t k = 0; k < y.accesses.size(); ++k) {
      const std::optional<int64_t> mine = slot_of(a, i);
      const std::optional<int64_t> theirs = slot_of(b, k);
      if (!mine && !theirs) return false;
      if (mine && theirs && (x.accesses[i].is_store || y.accesses[k].is_store) &&
          *mine < *theirs + y.accesses[k].bytes() && *theirs < *mine + x.accesses[i].bytes())
        return false;
    }
  }
  return true;
}

std::vector<Reg> FunctionAnalyses::spare_like(Reg reg) const {
  std::vector<Reg> spare = context_.abi.scratch;
  std::ranges::copy(isa::members(context_.abi.saved), std::back_inserter(spare));
  const std::vector<isa::Register>& registers = context_.isa.registers;
  std::erase_if(spare, [&](Reg other) {
    return context_.special_registers()[other] || registers[other].file != registers[reg].file;
  });
  return spare;
}

RegSet FunctionAnalyses::unsafe_across(const ir::Instruction& insn) const {
  return insn.effect->target ? context_.contract.unsafe_across(analysis::call_node(insn, context_.abi)) : RegSet();
}

}  // namespace whittle::opt

#include "asm/write/debug/unchanged_state.hpp"

#include "analysis/liveness.hpp"

namespace whittle::assembly::debug {
namespace {

/// The argument registers that a caller in the file may fail to set.
RegSet unread_arguments(const Module& module, const analysis::Contract& contract, const Function& function) {
  const auto is_in_code = [&](size_t use) { return module.lines[use].is_code; };
  for (const std::string& label : function.entry_labels()) {
    const auto uses = module.references.find(label);
    if (uses != module.references.end() && std::ranges::any_of(uses->second, is_in_code))
      return module.target.abi.all_arguments() & ~contract.summary({.callee = label}).reads;
  }
  return {};
}

/// If a node is a call within the file: the registers that the old callee left alone, and that a new one need not.
RegSet dead_across(const Module& module, const analysis::Contract& contract, const analysis::Node& node,
                   std::span<const size_t> successors, const analysis::Liveness& liveness) {
  if (node.transfer != analysis::Transfer::Call || (!node.callee.empty() && !module.labels.contains(node.callee)))
    return {};
  RegSet safe = contract.summary(node).clobbers | module.target.abi.saved | contract.reserved;
  for (const size_t successor : successors) safe |= liveness.before(successor);
  return contract.unsafe_across(node) & ~safe;
}

std::optional<analysis::Cfg> flow_if_understood(const Function& function, const isa::Target& target) try {
  return analysis::Cfg(function, target);
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace

bool UnchangedState::Doubt::add(const Doubt& other) {
  const bool grows = (other.is_total && !is_total) || (other.registers & ~registers).any();
  is_total = is_total || other.is_total;
  registers |= other.registers;
  return grows;
}

UnchangedState::UnchangedState(const Module& module, const analysis::Contract& contract, const Function& original,
                               const Function& written, const Placement* placement)
    : original_(original), written_(written), old_insns_(written.insns.size()), doubts_(written.insns.size()) {
  for (const Instruction& insn : original.insns) old_places_.push_back(2 * insn.statement);
  std::ranges::sort(old_places_);
  if (placement != nullptr) {
    match_insns(*placement);
  } else {
    places_ = old_places_;
    for (size_t insn = 0; insn < old_insns_.size(); ++insn) old_insns_[insn] = insn;
  }
  on_entry_.registers = unread_arguments(module, contract, original);
  if (!written.insns.empty()) spread_doubt(module, contract);
}

void UnchangedState::match_insns(const Placement& placement) {
  std::map<size_t, size_t> first_of_statement;
  for (size_t insn = 0; insn < original_.insns.size(); ++insn)
    first_of_statement.emplace(original_.insns[insn].statement, insn);
  for (const auto& [statement, run] : placement.kept) {
    const size_t old_first = first_of_statement.at(written_.insns[run.first].statement);
    for (size_t insn = run.first; insn < run.last; ++insn) {
      old_insns_[insn] = old_first + (insn - run.first);
      places_.push_back(2 * written_.insns[insn].statement);
    }
  }
  for (const auto& [statement, pieces] : placement.after) {
    for (const Placement::Piece& piece : pieces) {
      if (piece.is_insn()) places_.push_back((2 * statement) + 1);
    }
  }
  std::ranges::sort(places_);
}

void UnchangedState::spread_doubt(const Module& module, const analysis::Contract& contract) {
  const std::optional<analysis::Cfg> old_flow = flow_if_understood(original_, module.target);
  const std::optional<analysis::Cfg> cfg = flow_if_understood(written_, module.target);
  if (!old_flow || !cfg) {
    // A function that cannot be analyzed is unchanged, and its callers and callees keep all registers for it.
    on_entry_ = {.is_total = &original_ != &written_};
    std::ranges::fill(doubts_, on_entry_);
    return;
  }
  // Outside knowledge of the results may have made fewer registers live, so assume that none is at a return.
  analysis::Contract least = contract;
  least.at_return = {};
  const analysis::Liveness liveness(original_, *old_flow, least);
  std::vector<Doubt> before(written_.insns.size());
  before[0] = {.is_total = old_insns_[0] != 0, .registers = on_entry_.registers};

  const auto pass = [&](size_t index) {
    const analysis::Node& node = (*cfg)[index];
    const std::optional<size_t> old = before[index].is_total ? std::nullopt : old_insns_[index];
    const auto old_successors = old ? (*old_flow)[*old].successors() : FlowGraph<size_t>::Edges();
    // A debugger reads a caller's variables at the call, so what the call may clobber is in doubt there already.
    const RegSet spoiled = dead_across(module, contract, node, old_successors, liveness);
    if (node.transfer == analysis::Transfer::Call && module.labels.contains(node.callee))
      clobbered_by_[index + node.size - 1] = contract.summary(node).clobbers & ~module.target.abi.saved;
    RegSet registers = before[index].registers;
    for (size_t insn = index; insn < index + node.size; ++insn) {
      doubts_[insn].add({.is_total = !old, .registers = registers | spoiled});
      registers &= ~written_.insns[insn].effect->written;
    }
    return pass_on(node.successors(), old_successors, registers | spoiled, before);
  };
  while (std::ranges::count_if(cfg->order(), pass) > 0) continue;
}

bool UnchangedState::pass_on(std::span<const size_t> successors, std::span<const size_t> old_successors,
                             const RegSet& registers, std::vector<Doubt>& before) {
  bool grows = false;
  for (size_t i = 0; i < successors.size(); ++i) {
    const size_t next = successors[i];
    if (next >= before.size()) continue;
    const bool is_same_way = successors.size() == old_successors.size() && old_insns_[next] == old_successors[i];
    grows = before[next].add({.is_total = !is_same_way, .registers = registers}) || grows;
    if (next == 0) on_entry_ = before[0];
  }
  return grows;
}

UnchangedState::Span UnchangedState::between(const Address& begin, const Address& end) const {
  const auto insns_in = [&](std::span<const size_t> places) {
    const auto insns_before = [&](size_t statement) {
      return static_cast<size_t>(std::ranges::lower_bound(places, 2 * statement) - places.begin());
    };
    const size_t first = insns_before(begin.statement);
    const size_t last = std::max(first, insns_before(end.statement));
    return std::pair(begin.offset < 0 && first > 0 ? first - 1 : first,
                     end.offset > 0 && last < places.size() ? last + 1 : last);
  };
  const auto [first, last] = insns_in(places_);
  const auto [old_first, old_last] = insns_in(old_places_);
  return {.first = first, .last = last, .old_first = old_first, .old_last = old_last, .ends_early = end.offset < 0};
}

size_t UnchangedState::first_in_doubt(const Span& span, const RegSet& registers) const {
  for (size_t insn = span.first; insn < span.last; ++insn) {
    const size_t old = old_insns_[insn].value_or(SIZE_MAX);
    const auto call = span.ends_early && insn + 1 == span.last ? clobbered_by_.end() : clobbered_by_.find(insn);
    if (call != clobbered_by_.end() && (call->second & registers).any()) return insn;
    if (old < span.old_first || old >= span.old_last || doubts_[insn].is_total ||
        (doubts_[insn].registers & registers).any())
      return insn;
  }
  return span.last;
}

bool UnchangedState::holds_throughout(const Span& span, const RegSet& registers) const {
  return span.last - span.first == span.old_last - span.old_first && first_in_doubt(span, registers) == span.last;
}

bool UnchangedState::holds_on_entry(const Span& span, const RegSet& registers) const {
  return span.first == 0 && span.old_first == 0 && !on_entry_.is_total && (on_entry_.registers & registers).none();
}

}  // namespace whittle::assembly::debug

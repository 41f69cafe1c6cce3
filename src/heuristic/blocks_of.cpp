#include "heuristic/blocks_of.hpp"

#include "analysis/indirect_jumps.hpp"
#include "ir/data_runs.hpp"
#include "ir/patch.hpp"
#include "term/walk.hpp"

namespace whittle::heuristic {
namespace {

using analysis::Transfer;
using Kind = ir::Terminator::Kind;

class BlockBuilder {
 public:
  BlockBuilder(const ir::Function& function, const analysis::Contract& contract)
      : function_(function),
        insns_(function.insns),
        cfg_(function, *contract.target),
        stack_(function, cfg_, contract),
        graph_(function),
        patch_(graph_) {
    for (const ir::Instruction& insn : insns_) {
      if (!insn.effect->target && insn.instruction.has_symbol()) ++symbols_in_[insn.statement];
    }
    find_kept_prefixes();
  }

  ir::BlockGraph run() {
    find_data();
    find_starts();
    add_labels();
    BlockId last = ir::kEntry;
    for (auto& [index, start] : starts_) {
      if (const auto data = data_.find(index); data != data_.end()) last = patch_.add_below(last, data->second);
      last = start.id = patch_.add_below(last, std::move(start.block));
    }
    patch_.edit(ir::kEntry).end = ir::Terminator::to(block_at(0));
    for (auto start = starts_.begin(); std::next(start) != starts_.end(); ++start)
      fill(start->second.id, start->first, std::next(start)->first);
    graph_.apply(std::move(patch_));
    return std::move(graph_);
  }

 private:
  struct Start {
    ir::Block block{};
    BlockId id{};
  };

  BlockId block_at(size_t index) const { return starts_.at(index).id; }
  bool is_slot(size_t index) const { return index > 0 && cfg_.is_reached(index - 1) && cfg_[index - 1].size == 2; }
  bool is_dead(size_t index) const { return index < insns_.size() && !cfg_.is_reached(index) && !is_slot(index); }

  static bool ends_block(const analysis::Node& node) {
    return (node.transfer != Transfer::None && node.transfer != Transfer::Call) || !node.next || node.landing;
  }

  /// Layout makes prefixes anew, but one stays if it or anything that it covers is pinned.
  void find_kept_prefixes() {
    for (size_t first = 0; first < insns_.size(); ++first) {
      if (!insns_[first].is_prefix()) continue;
      const size_t covered = function_.isa->prefixes().covered_by(*insns_[first].instruction.form).size();
      const auto group = std::span(insns_).subspan(first, std::min(covered + 1, insns_.size() - first));
      if (std::ranges::none_of(group, &ir::Instruction::is_pinned)) continue;
      for (size_t i = 0; i < group.size(); ++i) in_kept_prefix_.insert(first + i);
    }
  }

  /// Each run of data among the code gets a block, so that layout keeps the jump around it.
  void find_data() {
    const std::set<size_t>& islands = function_.entries->islands;
    if (islands.empty()) return;
    const auto block_of = [&](size_t statement) -> ir::Block& {
      const auto next = std::ranges::lower_bound(insns_, statement, {}, &ir::Instruction::statement);
      ir::Block& block = data_[static_cast<size_t>(next - insns_.begin())];
      block.is_named = true;
      return block;
    };
    for (const ir::DataRun& run : ir::data_among_code(function_)) {
      ir::Block& block = block_of(run.statement);
      block.data_labels.emplace_back(run.label, block.data_bytes);
      block.data_bytes += run.bytes;
    }
    for (const size_t statement : islands) block_of(statement);
    // Control cannot run into data, so any that seems to lie in its way is part of an instruction's own statement.
    std::erase_if(data_,
                  [&](const auto& data) { return data.first == 0 || !analysis::ends_path(function_, data.first); });
  }

  void find_starts() {
    constexpr size_t kShortestRest = 8;
    starts_[0];
    starts_[insns_.size()].block = {.end = {.kind = Kind::RunsOff}, .is_named = true};
    for (const size_t index : cfg_.order()) {
      if (!ends_block(cfg_[index])) continue;
      for (const size_t next : cfg_[index].successors()) starts_[next];
      if (is_dead(index + cfg_[index].size)) starts_[index + cfg_[index].size].block.is_named = true;
    }
    for (const auto& [index, data] : data_) starts_[index];
    for (const size_t index : cfg_.order()) {
      // What follows a slot that is also a branch's target has two predecessors.
      if (is_slot(index)) starts_[index + 1];
    }
    for (auto start = starts_.begin(); std::next(start) != starts_.end(); ++start) {
      size_t cut = start->first + kLongestBlock - kShortestRest;
      while (cut < std::next(start)->first &&
             (!cfg_.is_reached(cut) || insns_[cut].is_glued || insns_[cut].is_covered()))
        ++cut;
      if (cut + kShortestRest < std::next(start)->first) starts_[cut];
    }
  }

  /// Keeps the labels that the function's instructions and tables name, and those that others may know it by.
  void add_labels() {
    std::set<std::string> jumped_to;
    std::set<std::string> named = function_.entries->named;
    for (size_t index = 0; index < insns_.size(); ++index) {
      const bool is_branch = cfg_.is_reached(index) && cfg_[index].target;
      for (const isa::Argument& argument : insns_[index].instruction.arguments) {
        for (const Term& symbol : argument.symbolic ? term::variables(argument.symbolic->value) : std::vector<Term>())
          (is_branch ? jumped_to : named).insert(symbol.name());
      }
    }
    for (const auto& [label, index] : function_.labels) {
      const bool is_used = jumped_to.contains(label) || named.contains(label);
      if (index == 0 && (!is_used || !ir::is_local_label(label) || label == function_.name)) {
        patch_.edit(ir::kEntry).labels.push_back(label);
      } else if (is_used && (!is_slot(index) || cfg_.is_reached(index))) {
        ir::Block& block = starts_[index].block;
        block.labels.push_back(label);
        block.is_named = block.is_named || named.contains(label);
      }
    }
  }

  bool must_freeze(const ir::Instruction& insn) const {
    const isa::Effect& effect = *insn.effect;
    // How the assembler reaches a symbol depends on its options, so a macro that does must stay a macro.
    const auto symbols = symbols_in_.find(insn.statement);
    return insn.is_pinned || insn.is_glued || (effect.rotation && !effect.target) ||
           (effect.event != isa::Event::None && effect.event != isa::Event::Trap) ||
           (symbols != symbols_in_.end() && symbols->second > 1);
  }

  ir::Instruction instruction_at(size_t node, size_t index) const {
    const analysis::Node& own = cfg_[node];
    ir::Instruction insn = insns_[index];
    insn.origin = static_cast<uint32_t>(index);
    insn.is_frozen = own.transfer == Transfer::Table || in_kept_prefix_.contains(index) ||
                     (own.target && insns_[node].link()) ||
                     std::ranges::any_of(std::span(insns_).subspan(node, own.size),
                                         [&](const ir::Instruction& any) { return must_freeze(any); });
    insn.frame_offsets.clear();
    const auto& accesses = stack_.note(node, index).accesses;
    for (const analysis::StackAnalysis::Access& access : accesses) {
      if (access.offset) insn.frame_offsets.push_back(static_cast<int32_t>(*access.offset));
    }
    if (insn.frame_offsets.size() != insn.effect->accesses.size()) insn.frame_offsets.clear();
    return insn;
  }

  ir::Terminator terminator_of(const analysis::Node& node, ir::Instruction jump) const {
    ir::Terminator end{.kind = Kind::Exit, .may_leave = node.may_leave};
    if (node.next) end.next = block_at(*node.next);
    if (node.transfer == Transfer::Return) end.kind = Kind::Return;
    if (node.transfer == Transfer::Table) {
      std::vector<BlockId> cases;
      cases.reserve(node.cases.size());
      for (const analysis::Case& one : node.cases) cases.push_back(block_at(one.insn));
      end.kind = Kind::Table;
      end.cases = std::make_shared<std::vector<BlockId>>(std::move(cases));
    }
    if (node.target) {
      const bool is_plain = !node.next && !jump.is_frozen && jump.effect->written.none();
      end.kind = is_plain ? Kind::Goto : Kind::Branch;
      (is_plain ? end.next : end.taken) = block_at(*node.target);
    }
    end.jump = std::move(jump);
    return end;
  }

  void fill(BlockId id, size_t first, size_t last) {
    if (!cfg_.is_reached(first)) {
      // Something unknown may lead to code that seems dead, so that stays as it is.
      ir::Block& block = patch_.edit(id);
      block.is_named = true;
      for (size_t index = first; index < last; ++index) {
        block.body.push_back(insns_[index]);
        block.body.back().is_frozen = true;
        if (!insns_[index].effect->has_slot || index + 1 == last) continue;
        ir::Instruction& slot = *block.body.insert(block.body.end() - 1, insns_[++index]);
        slot.is_frozen = slot.was_in_slot = true;
      }
      return;
    }
    for (size_t index = first; index < last && add_node(id, index); index += cfg_[index].size) continue;
  }

  /// Says whether the block goes on.
  bool add_node(BlockId id, size_t index) {
    const analysis::Node& node = cfg_[index];
    const bool is_in_body = node.transfer == Transfer::None || node.transfer == Transfer::Call;
    ir::Instruction insn = instruction_at(index, index);
    if (is_in_body && node.size == 1) {
      if (insn.is_frozen || !insn.is_prefix()) patch_.edit(id).body.push_back(std::move(insn));
    } else {
      const ir::Terminator end =
          is_in_body ? ir::Terminator{.jump = std::move(insn)} : terminator_of(node, std::move(insn));
      patch_.end_with(id, end, node.size == 2 ? std::optional(instruction_at(index, index + 1)) : std::nullopt);
      if (!is_in_body) return false;
      ir::Block& block = patch_.edit(id);
      if (block.end.jump) block.body.push_back(*block.end.jump);
    }
    ir::Terminator& end = patch_.edit(id).end = {};
    if (node.landing) end.landing = block_at(*node.landing);
    if (!node.next || !starts_.contains(*node.next)) return node.next.has_value();
    end.kind = Kind::Goto;
    end.next = block_at(*node.next);
    return false;
  }

  const ir::Function& function_;
  const std::vector<ir::Instruction>& insns_;
  analysis::Cfg cfg_;
  analysis::StackAnalysis stack_;
  ir::BlockGraph graph_;
  ir::Patch patch_;
  absl::flat_hash_map<size_t, int> symbols_in_;  ///< By statement, how many of its instructions name a symbol.
  std::set<size_t> in_kept_prefix_;              ///< The prefixes that stay, and what they cover.
  std::map<size_t, Start> starts_;               ///< By the index of their first instruction.
  std::map<size_t, ir::Block> data_;             ///< By the index of the instruction after it.
};

}  // namespace

ir::BlockGraph blocks_of(const ir::Function& function, const analysis::Contract& contract) {
  return BlockBuilder(function, contract).run();
}

}  // namespace whittle::heuristic

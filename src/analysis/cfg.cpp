#include "analysis/cfg.hpp"

#include <algorithm>
#include <map>

#include "analysis/indirect_jumps.hpp"
#include "isa/syntax.hpp"
#include "term/bdd.hpp"
#include "term/walk.hpp"

namespace whittle::analysis {
namespace {

/// The instruction that `address` is the address of, if it is a label of the function plus a constant.
std::optional<size_t> insn_at(const Function& function, const Term& address) {
  const bool has_offset = address.is(term::Op::Add) && address[1].is_const();
  const auto label = function.labels.find(isa::symbol_name(has_offset ? address[0] : address).value_or(""));
  if (label == function.labels.end()) return std::nullopt;
  size_t insn = label->second;
  int64_t offset = has_offset ? term::as_signed(address[1].value(), address.width()) : 0;
  while (offset > 0 && insn < function.insns.size()) offset -= function.insns[insn++].bytes();
  while (offset < 0 && insn > 0) offset += function.insns[--insn].bytes();
  if (offset != 0) throw Unsupported("it jumps to a place that is none of its instructions");
  return insn;
}

/// Whether the compiler or the spec says that a function's calls to `callee` do not return.
bool never_returns(const Function& function, const std::string& callee) {
  const ir::CallFacts* const stated = function.facts ? function.facts->call_to(callee) : nullptr;
  const std::optional<std::regex>& listed = function.isa->dialect.final_callees;
  return stated != nullptr ? stated->never_returns : listed && matches(callee, *listed);
}

/// For a call sequence such as `mov lr, pc; bx r3`: the register in which the previous instruction put the return
/// address.
std::optional<Reg> link_before(const Function& function, size_t index) {
  if (index == 0 || !function.insns[index].is_glued) return std::nullopt;
  return hand_made_link(function.insns[index - 1], function.insns[index]);
}

/// How far a call that links through this register moves the window, if the ABI has such calls.
std::optional<int> window_for(Reg link, const isa::Isa& isa, const isa::Abi& abi) {
  if (isa.window == nullptr || !isa.window->members[link]) return link == abi.link ? std::optional(0) : std::nullopt;
  const auto& by_code = isa.window->by_code;
  return static_cast<int>(std::ranges::find(by_code, link) - std::ranges::find(by_code, abi.link));
}

/// A call to a label within the function may really be a long jump, as Thumb's `bl` is when `b` cannot reach.
bool may_be_far_jump(const Node& node, const isa::Effect& effect, std::optional<size_t> inside) {
  return inside.value_or(0) != 0 && effect.jumps.is_ones() && !node.callee.empty() && !node.names_function();
}

void follow_call(const Function& function, const Instruction& insn, Node& node) {
  const ir::Entries& entries = *function.entries;
  if (insn.effect->target.is(term::Op::Add) && isa::symbol_name(insn.effect->target[0]))
    throw Unsupported(fmt::format("'{}' calls past a label", isa::print(insn.instruction)));
  node.transfer = Transfer::Call;
  if (const auto landing = entries.landings.find(insn.statement); landing != entries.landings.end())
    node.landing = insn_of(function, landing->second);
  if (insn.effect->jumps.is_ones() &&
      ((insn.is_pinned && entries.dead_ends.contains(insn.statement)) || never_returns(function, node.callee)))
    node.next.reset();
}

Node node_at(const Function& function, size_t index, const isa::Target& target) {
  const Instruction& insn = function.insns[index];
  const isa::Effect& effect = *insn.effect;
  const auto refuse = [&](std::string_view problem) {
    return Unsupported(fmt::format("'{}' {}", isa::print(insn.instruction), problem));
  };
  Node node;
  node.size = effect.has_slot ? 2 : 1;
  if (effect.has_slot && index + 1 == function.insns.size()) throw refuse("lacks its delay slot");
  if (effect.has_slot && function.insns[index + 1].effect->target) throw refuse("has a jump in its delay slot");
  if (effect.rotation && index > 0 && !effect.target) throw refuse("moves the register window after its start");
  const bool ends = (effect.event == isa::Event::Trap || effect.event == isa::Event::Leave) && effect.raises.is_ones();
  if (!ends) node.next = index + node.size;
  if (!effect.target || effect.jumps.is_zero()) return node;

  const std::optional<size_t> inside = insn_at(function, effect.target);
  node.callee = isa::symbol_name(effect.target).value_or("");
  const std::optional<Reg> link = insn.link() ? insn.link() : link_before(function, index);

  if (link && (link != target.abi.link || !may_be_far_jump(node, effect, inside))) {
    const std::optional<int> window = window_for(*link, *function.isa, target.abi);
    if (!window) throw refuse("links through a register that the ABI does not use for calls");
    node.window = *window;
    if (inside.value_or(0) != 0) throw refuse("calls into its own function");
    follow_call(function, insn, node);
    return node;
  }
  if (effect.jumps.is_ones()) node.next.reset();
  node.target = inside;
  if (inside) {
    node.transfer = Transfer::Branch;
  } else {
    node.transfer = is_made_from_link(effect.target, target.abi, *function.isa) ? Transfer::Return : Transfer::Exit;
  }
  return node;
}

}  // namespace

bool is_made_from_link(const Term& address, const isa::Abi& abi, const isa::Isa& isa) {
  const Term& link = isa.registers[abi.link].value;
  std::vector<Term> variables = term::variables(address);
  std::erase(variables, isa.nearby);
  if (variables != std::vector{link}) return false;
  // A return may clear the low bits that no instruction's address has, as in `lr & ~1`.
  std::vector<Term> returns{link};
  for (Bits alignment = 2; alignment <= isa.granule && returns.back() != address; alignment *= 2)
    returns.push_back(link & term::like(link, -alignment));
  if (std::ranges::find(returns, address) != returns.end()) return true;
  // It may take the top bits from where the code lies, since its caller lies there too.
  if (term::substitute(address, isa.nearby, link) == link) return true;
  // It may do whatever the ABI's own return instruction does.
  for (const isa::Instruction& instruction : isa::parse(isa, abi.return_text).instructions) {
    if (const Term target = effect_of(instruction).target) returns.push_back(target);
  }
  return std::ranges::any_of(returns, [&](const Term& target) {
    return target.width() == address.width() && term::are_always_equal(target, address);
  });
}

bool Node::names_function() const { return !callee.empty() && !ir::is_local_label(callee); }

Node call_node(const Instruction& call, const isa::Abi& abi) {
  return {.transfer = Transfer::Call,
          .callee = call.effect->target ? isa::symbol_name(call.effect->target).value_or("") : "",
          .window = window_for(call.link().value_or(abi.link), *call.instruction.form->isa, abi).value_or(0)};
}

FlowGraph<size_t>::Edges Node::successors() const {
  FlowGraph<size_t>::Edges list;
  if (target) list.push_back(*target);
  for (const Case& one : cases) list.push_back(one.insn);
  if (landing) list.push_back(*landing);
  if (next) list.push_back(*next);
  return list;
}

Cfg::Cfg(const Function& function, const isa::Target& target) {
  if (!function.obstacle.empty()) throw Unsupported(function.obstacle);
  nodes_ = explore(function, target.abi, [&](size_t index) { return node_at(function, index, target); });
  FlowGraph::operator=(FlowGraph(nodes_.size(), [&](size_t index) {
    Edges edges = nodes_[index].successors();
    edges.erase(std::ranges::remove(edges, nodes_.size()).begin(), edges.end());
    return edges;
  }));
  check_far_jumps(function, target.abi.link);
}

/// A call within the function is a plain jump only if nothing reads the return address that it writes.
void Cfg::check_far_jumps(const Function& function, Reg link) const {
  std::vector<size_t> pending;
  for (const size_t index : order()) {
    if (const std::optional<size_t> target = nodes_[index].target; target && function.insns[index].link())
      pending.push_back(*target);
  }
  std::vector<bool> is_seen(pending.empty() ? 0 : nodes_.size());
  while (!pending.empty()) {
    const size_t index = pending.back();
    pending.pop_back();
    if (index == nodes_.size() || is_seen[index]) continue;
    is_seen[index] = true;
    const Node& node = nodes_[index];
    bool is_overwritten = false;
    bool is_used = false;
    for (const Instruction& insn : std::span(function.insns).subspan(index, node.size)) {
      is_used = is_used || (!is_overwritten && insn.effect->reads[link]);
      is_overwritten = is_overwritten || insn.effect->written[link];
    }
    if (is_used || (!is_overwritten && (node.transfer == Transfer::Exit || node.may_leave)))
      throw Unsupported("it calls into its own code");
    if (!is_overwritten) std::ranges::copy(node.successors(), std::back_inserter(pending));
  }
}

std::vector<std::pair<size_t, size_t>> Cfg::blocks() const {
  std::set<size_t> starts{0};
  for (const size_t index : order()) {
    if (nodes_[index].transfer == Transfer::None && nodes_[index].size == 1) continue;
    for (const size_t successor : nodes_[index].successors()) starts.insert(successor);
  }
  starts.erase(nodes_.size());
  std::vector<std::pair<size_t, size_t>> ranges;
  for (const size_t first : starts) {
    size_t last = first;
    const auto goes_on = [&](const Node& node) {
      return node.transfer == Transfer::None && node.next == last + 1 && last + 1 < nodes_.size() &&
             !starts.contains(last + 1);
    };
    while (goes_on(nodes_[last])) ++last;
    ranges.emplace_back(first, last + nodes_[last].size);
  }
  return ranges;
}

}  // namespace whittle::analysis

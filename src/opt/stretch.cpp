#include "opt/stretch.hpp"

#include "code/liveness.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kLongestStretch = 48;

class Cutter {
 public:
  Cutter(const code::Module& module, const code::Function& function, const code::Contract& contract)
      : module_(module),
        function_(function),
        contract_(contract),
        flow_(function, module.target),
        liveness_(function, flow_, contract, code::Liveness::Mode::Likely) {}

  std::vector<Stretch> run() {
    const auto blocks = flow_.blocks();
    for (const auto& [first, last] : blocks) starts_.insert(first);
    for (const code::Loop& loop : flow_.loops()) {
      if (only_takes_time(loop)) timed_.insert(loop.body.begin(), loop.body.end());
    }
    for (const auto& [first, last] : blocks) {
      size_t start = first;
      for (size_t index = first; index < last; index += flow_[index].size) {
        const size_t end = index + flow_[index].size;
        const bool is_movable = can_move(index);
        if (!is_movable || end - start > kLongestStretch || (index > start && is_unwind_between(index - 1, end - 1))) {
          add(start, index, liveness_.before(index), false);
          start = is_movable ? index : end;
        }
        if (end == last) add(start, last, liveness_.after(index), flow_[index].transfer == code::Transfer::Call);
      }
    }
    return std::move(stretches_);
  }

 private:
  /// Whether a loop may be there to wait: it calls nothing, touches only fixed addresses, and leaves nothing behind
  /// but what it counts with.
  bool only_takes_time(const code::Loop& loop) const {
    const RegSet changed = contract_.changed_in(loop, function_, flow_);
    RegSet counts;
    RegSet left;
    for (const size_t node : loop.body) {
      if (flow_[node].transfer == code::Transfer::Call) return false;
      for (const size_t next : flow_[node].successors()) left |= loop.body.contains(next) ? RegSet() : liveness_.before(next);
      if (flow_[node].transfer == code::Transfer::Return) left |= contract_.at_return;
      if (flow_[node].transfer != code::Transfer::None) counts |= function_.steps[node].effect->reads;
    }
    RegSet moves;  // What differs from turn to turn.
    for (size_t pass = 0; pass < 2; ++pass) {
      for (const size_t node : loop.body) {
        for (const code::Step& step : std::span(function_.steps).subspan(node, flow_[node].size)) {
          const isa::Effect& effect = *step.effect;
          if ((effect.written & counts).any()) counts |= effect.reads;
          if ((effect.reads & (moves | (changed & liveness_.before(loop.head)))).any() || (effect.touches_memory() && !step.instruction.has_symbol())) moves |= effect.written;
          for (const isa::Access& access : effect.accesses) {
            const auto is_moving = [&](const Term& part) { return (moves | (changed & liveness_.before(loop.head)))[function_.isa->register_of(part).value_or(module_.target.abi.stack_pointer)]; };
            if (std::ranges::any_of(term::variables(access.address), is_moving)) return false;
          }
        }
      }
    }
    return (changed & left & ~counts).none();
  }

bool can_move(size_t node) const {
 if (timed_.contains(node)) return false;
    for (size_t i = node; i < node + flow_[node].size; ++i) {
      const isa::Effect& effect = *function_.steps[i].effect;
      if (is_address_macro(function_.steps[i]) || (effect.rotation && !effect.target)) return false;
      if ((effect.event != isa::Event::None && effect.event != isa::Event::Trap) || !effect.skips_slot.is_zero())
        return false;
    }
    if (flow_[node].size == 1) return true;
    const isa::Effect& slot = *function_.steps[node + 1].effect;
    const RegSet linked = function_.steps[node].effect->written;
    return !starts_.contains(node + 1) && !is_unwind_between(node, node + 1) &&
           ((slot.reads | slot.written) & linked).none();
  }

  /// How the assembler reaches a symbol depends on its options, so a macro that does must stay a macro.
  bool is_address_macro(const code::Step& step) const {
    const auto names_data = [&](const code::Step& part) {
      return part.statement == step.statement && !part.effect->target &&
             std::ranges::any_of(part.instruction.arguments,
                                 [](const isa::Argument& argument) { return argument.symbolic != nullptr; });
    };
    return !function_.replaced.contains(step.statement) && std::ranges::count_if(function_.steps, names_data) > 1;
  }

  bool is_unwind_between(size_t early, size_t late) const {
    const auto [first, last] = std::minmax(function_.steps[early].statement, function_.steps[late].statement);
    const auto statements = std::span(module_.source.statements).subspan(first, last - first);
    return std::ranges::any_of(statements,
                               [](const code::Statement& statement) { return statement.name.starts_with(".cfi_"); });
  }

  void add(size_t first, size_t last, RegSet live, bool ends_in_call) {
    if (first >= last) return;
    // A statement is rewritten whole or not at all.
    std::set<size_t> statements;
    for (size_t i = first; i < last; ++i) statements.insert(function_.steps[i].statement);
    std::erase_if(statements, [&](size_t statement) { return function_.replaced.contains(statement); });
    const auto is_inside = [&](const code::Step& step) { return statements.contains(step.statement); };
    const auto steps = std::span(function_.steps).subspan(first, last - first);
    if (std::ranges::count_if(function_.steps, is_inside) != std::ranges::count_if(steps, is_inside)) return;

    std::vector<Term> entry = contract_.entry;
    const bool is_entry = first == 0 && std::ranges::none_of(flow_.order(), [&](size_t node) { return flow_.goes_back(node, 0); });
for (size_t reg = 0; reg < entry.size() && !is_entry; ++reg) entry[reg] = module_.target.isa->registers[reg].value;
    Graph graph(module_.target.abi, function_, entry, contract_.reserved);
    graph.append(steps);
    // What is set up for a call and not read may be for a callee with a convention of its own, such as a profiler's.
    if (ends_in_call) live |= graph.unread();
    graph.keep(live);
    stretches_.push_back({.first = first, .last = last, .graph = std::move(graph)});
  }

  const code::Module& module_;
  const code::Function& function_;
  const code::Contract& contract_;
  code::Flow flow_;
  code::Liveness liveness_;
  std::set<size_t> starts_;
std::set<size_t> timed_;  ///< The nodes of loops that must keep their timing.
  std::vector<Stretch> stretches_;
};

}  // namespace

std::vector<Stretch> stretches_of(const code::Module& module, const code::Function& function,
                                  const code::Contract& contract) {
  return function.is_rigid ? std::vector<Stretch>() : Cutter(module, function, contract).run();
}

}  // namespace whittle::opt

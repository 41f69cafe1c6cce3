#include "code/flow.hpp"

#include <algorithm>
#include <map>

#include "code/source.hpp"
#include "isa/syntax.hpp"
#include "term/walk.hpp"

namespace whittle::code {
namespace {

/// The step that `address` is the address of, if it is a label of the function plus a constant.
std::optional<size_t> step_at(const Function& function, const Term& address) {
  const bool has_offset = address.is(term::Op::Add) && address[1].is_const();
  const auto label = function.labels.find(isa::symbol_name(has_offset ? address[0] : address).value_or(""));
  if (label == function.labels.end()) return std::nullopt;
  size_t step = label->second;
  int64_t offset = has_offset ? term::as_signed(address[1].value(), address.width()) : 0;
  while (offset > 0 && step < function.steps.size()) offset -= function.steps[step++].bytes();
  while (offset < 0 && step > 0) offset += function.steps[--step].bytes();
  if (offset != 0) throw Unsupported("it jumps to a place that is none of its instructions");
  return step;
}

/// What is known of the return address and of pointers into the frame, along one path.
class Trail {
 public:
  Trail(const isa::Isa& isa, const isa::Abi& abi)
      : isa_(&isa),
        stack_(isa.registers[abi.stack_pointer].value & term::constant(-Bits{abi.stack_alignment}, isa.word)),
        link_(isa.registers[abi.link].value),
        registers_{{abi.stack_pointer, stack_}, {abi.link, link_}} {}

  /// Follows a step, and gives its target, if it has one.
  Term follow(const Step& step) {
    const isa::Effect effect = effect_of(step.unconditional());
    term::Substitution now;
    for (const Reg reg : isa::members(effect.reads)) {
      const Term& own = isa_->registers[reg].value;
      now.set(own, registers_.contains(reg) ? registers_.at(reg) : term::variable("@lost", own.width()));
    }
    for (const isa::Access& access : effect.accesses) {
      const Term offset = now(access.address) - stack_;
      if (!offset.is_const()) continue;
      if (!access.is_store && access.value.width() == link_.width() && link_slots_.contains(offset.value()))
        now.set(access.value, link_);
      if (access.is_store) link_slots_.erase(offset.value());
      if (access.is_store && !step.effect->predicate && now(access.value) == link_) link_slots_.insert(offset.value());
    }
    // Where a predicate fails, a jump leaves all as it was; and anything else may or may not have run.
    const bool is_certain = !step.effect->predicate;
    for (const auto& [reg, value] : effect.writes) {
      if (!is_certain && step.effect->target && !step.link()) break;
      const Term next = now(value);
      registers_.erase(reg);
      if (is_certain &&
          (next == link_ || next.is_const() || (next.width() == stack_.width() && (next - stack_).is_const())))
        registers_[reg] = next;
    }
    return effect.target ? now(effect.target) : Term();
  }

 private:
  const isa::Isa* isa_;
  Term stack_;
  Term link_;
  std::map<Reg, Term> registers_;
  std::set<Bits> link_slots_;
};

/// How far a call that links through this register moves the window, if the ABI has such calls.
std::optional<int> window_for(Reg link, const isa::Isa& isa, const isa::Abi& abi) {
  if (isa.window == nullptr || !isa.window->members[link]) return link == abi.link ? std::optional(0) : std::nullopt;
  const auto& by_code = isa.window->by_code;
  return static_cast<int>(std::ranges::find(by_code, link) - std::ranges::find(by_code, abi.link));
}

Node node_at(const Function& function, size_t index, const isa::Target& target) {
  const Step& step = function.steps[index];
  const isa::Effect& effect = *step.effect;
  const auto refuse = [&](std::string_view problem) {
    return Unsupported(fmt::format("'{}' {}", isa::print(step.instruction), problem));
  };
  Node node;
  node.size = effect.has_slot ? 2 : 1;
  if (effect.has_slot && index + 1 == function.steps.size()) throw refuse("lacks its delay slot");
  if (effect.has_slot && function.steps[index + 1].effect->target) throw refuse("has a jump in its delay slot");
  if (effect.rotation && index > 0 && !effect.target) throw refuse("moves the register window after its start");
  const bool ends = (effect.event == isa::Event::Trap || effect.event == isa::Event::Leave) && effect.raises.is_ones();
  if (!ends) node.next = index + node.size;
  if (!effect.target || effect.jumps.is_zero()) return node;

  const std::optional<size_t> inside = step_at(function, effect.target);
  node.callee = isa::symbol_name(effect.target).value_or("");
  if (const std::optional<Reg> link = step.link()) {
    const std::optional<int> window = window_for(*link, *function.isa, target.abi);
    if (!window) throw refuse("links through a register that the ABI does not use for calls");
    node.window = *window;
    if (inside.value_or(0) != 0) throw refuse("calls into its own function");
    if (effect.target.is(term::Op::Add) && isa::symbol_name(effect.target[0])) throw refuse("calls past a label");
    node.transfer = Transfer::Call;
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
  std::vector<Term> variables = term::variables(address);
  std::erase(variables, isa.nearby);
  if (variables != std::vector{isa.registers[abi.link].value}) return false;
  // Bits at either end may be masked off, but a jump past the return address follows a convention of its own.
  const Bits place = Bits{1} << (isa.word / 2);
  term::Substitution settle([&](const Term& part) { return part.is(term::Op::Var) ? term::like(part, place) : part; });
  return settle(address) == term::like(address, place);
}

bool Node::names_function() const { return !callee.empty() && !is_local_label(callee); }

std::vector<size_t> Node::successors() const {
  std::vector<size_t> list;
  if (target) list.push_back(*target);
  if (next) list.push_back(*next);
  return list;
}

Flow::Flow(const Function& function, const isa::Target& target) : nodes_(function.steps.size()) {
  if (!function.unreadable.empty()) throw Unsupported(function.unreadable);
  if (!function.obstacle.empty()) throw Unsupported(function.obstacle);
  enum class Mark : uint8_t { New, Open, Done };
  std::vector<Mark> marks(nodes_.size(), Mark::New);
  marks.push_back(Mark::Done);  // Off the end.
  std::vector<size_t> stack(nodes_.empty() ? 0 : 1, 0);
  while (!stack.empty()) {
    const size_t index = stack.back();
    if (std::exchange(marks[index], Mark::Open) == Mark::New) nodes_[index] = node_at(function, index, target);
    const std::vector<size_t> successors = nodes_[index].successors();
    if (const auto next = std::ranges::find(successors, Mark::New, [&](size_t i) { return marks[i]; });
        next != successors.end()) {
      stack.push_back(*next);
      continue;
    }
    for (const size_t successor : successors) {
      if (marks[successor] == Mark::Open) back_edges_.emplace(index, successor);
    }
    marks[index] = Mark::Done;
    order_.push_back(index);
    stack.pop_back();
  }
  std::ranges::reverse(order_);
  find_returns(function, target.abi);
}

/// The return address may come back from the stack in another register, or in none. It is kept in one place on all
/// paths, so one path to each node is followed.
void Flow::find_returns(const Function& function, const isa::Abi& abi) {
  const auto is_doubtful = [](const Node& node) { return node.transfer == Transfer::Exit && node.callee.empty(); };
  if (std::ranges::none_of(nodes_, is_doubtful)) return;
  std::map<size_t, Trail> trails{{0, Trail(*function.isa, abi)}};
  for (const size_t index : order_) {
    Node& node = nodes_[index];
    Trail trail = trails.at(index);
    const Term target = trail.follow(function.steps[index]);
    if (node.size == 2) trail.follow(function.steps[index + 1]);
    if (is_doubtful(node) && is_made_from_link(target, abi, *function.isa)) node.transfer = Transfer::Return;
    for (const size_t successor : node.successors()) trails.emplace(successor, trail);
  }
}

std::vector<Loop> Flow::loops() const {
  if (!has_loop()) return {};
  std::vector<std::vector<size_t>> predecessors(nodes_.size() + 1);
  for (const size_t index : order_) {
    for (const size_t successor : nodes_[index].successors()) predecessors[successor].push_back(index);
  }
  std::vector<Loop> all;
  for (const size_t head : order_) {
    std::vector<size_t> pending;
    std::ranges::copy_if(predecessors[head], std::back_inserter(pending),
                         [&](size_t from) { return goes_back(from, head); });
    if (pending.empty()) continue;
    std::set<size_t>& body = all.emplace_back(Loop{.head = head, .body = {head}}).body;
    while (!pending.empty()) {
      const size_t node = pending.back();
      pending.pop_back();
      if (!body.insert(node).second) continue;
      if (node == 0) throw Unsupported("it has a loop with more than one way in");
      pending.insert(pending.end(), predecessors[node].begin(), predecessors[node].end());
    }
  }
  return all;
}

std::vector<std::pair<size_t, size_t>> Flow::blocks() const {
  std::set<size_t> starts{0};
  for (const size_t index : order_) {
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

}  // namespace whittle::code

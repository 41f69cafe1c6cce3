#include "analysis/contract.hpp"

namespace whittle::analysis {
namespace {

/// A callee's registers, as they are named in the window of its caller.
Callee seen_from_caller(const Callee& own, const Node& node, const isa::Target& target) {
  const isa::Abi& abi = target.abi;
  const isa::Isa& isa = *target.isa;
  if (node.window == 0) return own;
  const RegSet stack = RegSet().set(abi.stack_pointer);
  const RegSet hidden = isa.window->members & ~isa.rotated(isa.window->members, -node.window);
  return {.reads = isa.rotated(own.reads & ~stack, -node.window) | stack,
          .clobbers = isa.rotated(own.clobbers | stack, -node.window),
          .passes = isa.rotated(own.passes & ~stack, -node.window) | hidden,
          .globals = isa.rotated(own.globals, -node.window),
          .diverges = isa.rotated(own.diverges, -node.window)};
}

Callee look_up(const Callees& callees, const Node& node, const isa::Target& target) {
  auto found = callees.find(node.callee);
  if (found == callees.end())
    found = callees.find(target.abi.is_custom(node.callee) ? CalleeId::Kind::Custom : CalleeId::Kind::External);
  return seen_from_caller(found->second, node, target);
}

}  // namespace

Contract Contract::of_abi(const isa::Target& target, const RegSet& reserved) {
  const isa::Abi& abi = target.abi;
  const RegSet everything = target.isa->writable();
  Contract contract{.target = &target, .reserved = abi.reserved | reserved};
  for (const isa::Register& reg : target.isa->registers) contract.entry.push_back(reg.value);
  Term& stack = contract.entry[abi.stack_pointer];
  stack = stack & term::like(stack, -Bits{abi.stack_alignment});

  const RegSet kept = RegSet(abi.saved).set(abi.stack_pointer) & ~contract.reserved;
  const RegSet always = RegSet(contract.reserved | abi.always_live).set(abi.stack_pointer);
  contract.at_return = (kept | always) & everything;
  const Callee external{.reads = abi.all_arguments() | always,
                        .clobbers = everything & ~kept,
                        .passes = RegSet(everything & ~abi.all_results()).reset(abi.link)};
  Callee indirect = external;
  indirect.reads |= abi.indirect_arguments;
  const Callee custom{.reads = RegSet(everything).reset(abi.link), .clobbers = external.clobbers, .passes = {}};
  contract.callees = contract.summaries = std::make_shared<Callees>(Callees{
      {CalleeId::Kind::External, external}, {CalleeId::indirect(), indirect}, {CalleeId::Kind::Custom, custom}});
  return contract;
}

Callee Contract::callee(const Node& node) const { return look_up(*callees, node, *target); }

Callee Contract::summary(const Node& node) const { return look_up(*summaries, node, *target); }

RegSet Contract::at_tail_call(const Node& node) const {
  const Callee other = callee(node);
  return RegSet(other.reads | (at_return & other.passes)).set(target->abi.link);
}

RegSet Contract::unsafe_across(const Node& call) const {
  return callee(call).clobbers | seen_from_caller(callees->at(CalleeId::Kind::External), call, *target).clobbers;
}

RegSet Contract::changed_in(const Loop& loop, const Function& function, const Cfg& cfg) const {
  if (loop.has_side_entry) return function.isa->writable();
  RegSet changed = function.isa->hazards;
  for (const size_t index : loop.body) {
    for (const Instruction& insn : std::span(function.insns).subspan(index, cfg[index].size)) {
      changed |= insn.effect->written;
      if (insn.effect->event == isa::Event::System) changed |= clobbered_by_system(*target);
    }
    if (cfg[index].transfer == Transfer::Call) changed |= callee(cfg[index]).clobbers;
  }
  return changed;
}

RegSet clobbered_by_system(const isa::Target& target) {
  return target.isa->writable() & ~RegSet(target.abi.saved).set(target.abi.stack_pointer).set(target.abi.link);
}

}  // namespace whittle::analysis

#include "code/contract.hpp"

#include "code/liveness.hpp"

namespace whittle::code {
namespace {

/// A function, with its flow if that is understood.
struct Body {
  const Function* function;
  std::optional<Flow> flow;
};

class Negotiation {
 public:
  Negotiation(const Module& module, const Knowledge& knowledge)
      : module_(module), knowledge_(knowledge), abi_(module.target.abi), everything_(module.target.isa->writable()) {
    base_.target = &module.target;
    base_.reserved = abi_.reserved | knowledge.reserved;
    base_.callees = callees_;
    for (const isa::Register& reg : module.target.isa->registers) base_.entry.push_back(reg.value);
    base_.entry[abi_.stack_pointer] =
        base_.entry[abi_.stack_pointer] & term::constant(-Bits{abi_.stack_alignment}, module.target.isa->word);
    kept_ = RegSet(abi_.saved).set(abi_.stack_pointer) & ~base_.reserved;
    always_ = RegSet(base_.reserved | abi_.always_live).set(abi_.stack_pointer);
    (*callees_)[""] = {.reads = isa::set_of(abi_.arguments) | always_,
                       .clobbers = everything_ & ~kept_,
                       .passes = RegSet(everything_ & ~isa::set_of(abi_.results)).reset(abi_.link)};
    for (const Function& function : module.functions) {
      Body& body = bodies_.emplace_back(Body{.function = &function, .flow = {}});
      try {
        body.flow.emplace(function, module.target);
      } catch (const Unsupported&) {
        body.flow.reset();
      }
    }
  }

  std::map<std::string, Contract> settle() {
    for (const Body& body : bodies_) describe_as(*body.function, {});
    for (bool changed = true; changed;) {
      changed = false;
      for (const Body& body : bodies_) changed = describe_as(*body.function, summarise(body)) || changed;
    }
    for (const Body& body : bodies_) contracts_[body.function->name] = own_contract(*body.function);
    bind_strangers();
    for (size_t before = SIZE_MAX; std::exchange(before, total_live()) != total_live();) {
      for (const Body& body : bodies_) bind_callees(body);
    }
    return std::move(contracts_);
  }

 private:
  /// Widens the description of a function, under each of its names, and says whether that changed it.
  bool describe_as(const Function& function, const Callee& more) {
    const Callee old = (*callees_)[function.name];
    const Callee wider{
        .reads = old.reads | more.reads, .clobbers = old.clobbers | more.clobbers, .passes = old.passes | more.passes};
    for (const auto& [label, step] : function.labels) {
      if (step != 0) continue;
      (*callees_)[label] = wider;
      owners_[label] = function.name;
    }
    return wider != old;
  }

  Callee summarise(const Body& body) const {
    const Callee& stranger = callees_->at("");
    if (!body.flow) return {.reads = everything_ & ~abi_.saved, .clobbers = stranger.clobbers, .passes = everything_};
    const Function& function = *body.function;
    const Flow& flow = *body.flow;
    Callee summary = function.is_weak ? stranger : Callee{};
    RegSet restored = RegSet().set(abi_.stack_pointer);
    for (const Step& step : function.steps) {
      summary.clobbers |= step.effect->event == isa::Event::System ? stranger.clobbers : step.effect->written;
      if (step.effect->touches_memory()) restored |= step.effect->written & kept_;
    }
    for (const size_t index : flow.order()) {
      const Node& node = flow[index];
      if (node.transfer == Transfer::Call || node.transfer == Transfer::Exit)
        summary.clobbers |= base_.callee(node.callee).clobbers;
      if (node.next == function.steps.size()) summary.clobbers |= stranger.clobbers;
    }
    summary.clobbers = (summary.clobbers & ~restored).set(abi_.link);
    Contract probe = base_;
    summary.reads |= Liveness(function, flow, probe, true).before(0) | always_;
    probe.at_return = everything_;
    summary.passes |= Liveness(function, flow, probe).before(0) | (everything_ & ~summary.clobbers);
    summary.reads.reset(abi_.link);
    summary.passes.reset(abi_.link);
    return summary;
  }

  Contract own_contract(const Function& function) const {
    Contract contract = base_;
    const auto found = knowledge_.signatures.find(function.name);
    const Signature signature = found == knowledge_.signatures.end() ? Signature{} : found->second;
    contract.results = knowledge_.live_out.value_or(signature.results.value_or(isa::set_of(abi_.results)));
    contract.at_return = (contract.results | kept_ | always_) & everything_;
    for (const auto& [reg, bits, is_signed] : signature.narrow) {
      Term& value = contract.entry[reg];
      value = (is_signed ? term::sext : term::zext)(term::variable(value.name(), bits), value.width());
    }
    return contract;
  }

  size_t total_live() const {
    size_t total = 0;
    for (const auto& [name, contract] : contracts_) total += contract.at_return.count();
    return total;
  }

  /// Obliges the function that `label` names, if one does, to keep `live`.
  void oblige(const std::string& label, RegSet live) {
    const auto owner = owners_.find(label);
    if (owner == owners_.end()) return;
    // What a C function writes is no result, whatever its caller is thought to pass on.
    if (knowledge_.live_out || knowledge_.signatures.contains(owner->second)) live &= ~callees_->at(label).clobbers;
    contracts_.at(owner->second).at_return |= live.reset(abi_.link);
  }

  void bind_callees(const Body& body) {
    if (!body.flow) return;
    const Function& function = *body.function;
    const Contract contract = contracts_.at(function.name);
    const Liveness liveness(function, *body.flow, contract);
    for (const size_t index : body.flow->order()) {
      const Node& node = (*body.flow)[index];
      if (node.transfer == Transfer::Call) oblige(node.callee, liveness.before(index + node.size));
      if (node.transfer == Transfer::Exit) oblige(node.callee, contract.at_return);
    }
  }

  /// Code that is not understood may rely on anything that the functions it names, or runs into, leave alone.
  void bind_strangers() {
    std::vector<std::string> named;
    std::vector<bool> understood(module_.lines.size());
    for (size_t i = 0; i < bodies_.size(); ++i) {
      const auto& [function, flow] = bodies_[i];
      if (!flow) continue;
      for (const size_t statement : function->statements) understood[statement] = true;
      const auto runs_off = [&](size_t node) {
        return (*flow)[node].next == function->steps.size() && (*flow)[node].transfer != Transfer::Call;
      };
      if (i + 1 < bodies_.size() && std::ranges::any_of(flow->order(), runs_off))
        named.push_back(bodies_[i + 1].function->name);
    }
    for (const auto& [label, uses] : module_.references) {
      const auto is_strange = [&](size_t use) {
        return !understood[use] && module_.source.statements[use].kind == Statement::Kind::Instruction;
      };
      if (owners_.contains(label) && std::ranges::any_of(uses, is_strange)) named.push_back(label);
    }
    for (const std::string& label : named) oblige(label, everything_ & ~callees_->at(label).clobbers);
  }

  const Module& module_;
  const Knowledge& knowledge_;
  const isa::Abi& abi_;
  RegSet everything_;
  RegSet kept_;    ///< What the ABI makes every callee restore.
  RegSet always_;  ///< What is live at every call and return.
  std::shared_ptr<std::map<std::string, Callee>> callees_ = std::make_shared<std::map<std::string, Callee>>();
  Contract base_;
  std::vector<Body> bodies_;
  std::map<std::string, std::string> owners_;  ///< The function that each label is the start of.
  std::map<std::string, Contract> contracts_;
};

}  // namespace

std::map<std::string, Contract> contracts_of(const Module& module, const Knowledge& knowledge) {
  return Negotiation(module, knowledge).settle();
}

}  // namespace whittle::code

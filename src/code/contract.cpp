#include "code/contract.hpp"

#include "code/liveness.hpp"

namespace whittle::code {
namespace {

/// A function, with its flow if that is understood.
struct Body {
  const Function* function;
  std::optional<Flow> flow;
};

/// Whether control may pass from a node into whatever follows the function. A call or a break at the very end is one
/// that does not come back.
bool runs_off(const Body& body, size_t node) {
  return body.flow && (*body.flow)[node].next == body.function->steps.size() &&
         (*body.flow)[node].transfer != Transfer::Call &&
         body.function->steps[node].effect->event != isa::Event::System;
}

/// The names that it calls or leaves for, with "" for an address in a register.
std::set<std::string> callees_of(const Body& body) {
  std::set<std::string> names;
  if (!body.flow) return names;
  const Flow& flow = *body.flow;
  for (const size_t index : flow.order()) {
    const Node& node = flow[index];
    if (node.transfer == Transfer::Call || node.transfer == Transfer::Exit || node.may_leave) names.insert(node.callee);
  }
  return names;
}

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
    (*callees_)[Contract::kStranger] = {.reads = abi_.all_arguments() | always_,
                                        .clobbers = everything_ & ~kept_,
                                        .passes = RegSet(everything_ & ~abi_.all_results()).reset(abi_.link)};
    (*callees_)[Contract::kOdd] = {
        .reads = RegSet(everything_).reset(abi_.link), .clobbers = everything_ & ~kept_, .passes = {}};
    ((*callees_)[""] = callees_->at(Contract::kStranger)).reads |= abi_.indirect_arguments;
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
    for (size_t i = 0; i < bodies_.size(); ++i) introduce(i);
    describe_outsiders();
    describe_all();
    for (const Body& body : bodies_) {
      contracts_[body.function->name] = own_contract(*body.function);
      spoiled_[body.function->name] = surely_spoiled(body);
    }
    bind_strangers();
    for (size_t i = 0; i < bodies_.size(); ++i) unbound_.insert(i);
    // Callers mostly come after their callees.
    while (!unbound_.empty()) bind_callees(bodies_[unbound_.extract(std::prev(unbound_.end())).value()]);
    return std::move(contracts_);
  }

 private:
  /// Describes each function, and again whenever the description of one that it calls has grown.
  void describe_all() {
    std::map<std::string, std::set<size_t>> callers;
    std::set<size_t> pending;
    for (size_t i = 0; i < bodies_.size(); ++i) {
      pending.insert(i);
      for (const std::string& callee : callees_of(bodies_[i])) callers[callee].insert(i);
    }
    const std::vector<std::string> taken = addressed();
    const auto grow = [&](const std::string& name, const Callee& more) {
      if (widen(name, more)) pending.insert(callers[name].begin(), callers[name].end());
    };
    for (size_t next = 0; !pending.empty(); ++next) {
      const auto turn = pending.lower_bound(next);
      next = pending.extract(turn == pending.end() ? pending.begin() : turn).value();
      const Callee summary = summarise(bodies_[next]);
      for (const auto& [label, step] : bodies_[next].function->labels) {
        if (step == 0) grow(label, summary);
        if (step == 0 && std::ranges::binary_search(taken, label)) grow("", summary);
      }
    }
  }

  /// Says whether that changed the description.
  bool widen(const std::string& name, const Callee& more) {
    Callee& known = (*callees_)[name];
    const Callee wider{.reads = known.reads | more.reads,
                       .clobbers = known.clobbers | more.clobbers,
                       .passes = known.passes | more.passes};
    return std::exchange(known, wider) != wider;
  }

  /// Gives a function an empty description under each of its names.
  void introduce(size_t index) {
    for (const auto& [label, step] : bodies_[index].function->labels) {
      if (step != 0) continue;
      widen(label, {});
      owners_[label] = index;
    }
  }

  /// Code at a label of the file that starts no function follows no convention. A helper that the file does not define
  /// has the arguments that compilers give it.
  void describe_outsiders() {
    const Callee anything{.reads = RegSet(everything_).reset(abi_.link),
                          .clobbers = RegSet(everything_).reset(abi_.stack_pointer),
                          .passes = everything_};
    std::set<std::string> strangers;
    for (const Body& body : bodies_) strangers.merge(callees_of(body));
    for (const std::string& label : strangers) {
      if (callees_->contains(label)) continue;
      if (module_.labels.contains(label)) {
        widen(label, anything);
      } else {
        describe_helper(label);
      }
    }
  }

  void describe_helper(const std::string& name) {
    const auto kind = std::ranges::find_if(abi_.helpers, [&](const auto& one) { return matches(name, one.second); });
    if (kind == abi_.helpers.end()) return;
    Callee helper = callees_->at(Contract::kStranger);
    for (const Reg unused : std::span(abi_.arguments).subspan(kind->first)) {
      helper.reads[unused] = always_[unused];
      // Code by hand may know that the helper leaves it alone, even if others return a result there.
      helper.passes.set(unused);
    }
    widen(name, helper);
  }

  /// The functions that an instruction or a literal names, if `counts` holds for its statement.
  template <typename Counts>
  std::vector<std::string> named_by(Counts counts) const {
    std::vector<std::string> labels;
    const auto is_use = [&](size_t use) { return module_.lines[use].is_code && counts(use); };
    for (const auto& [label, uses] : module_.references) {
      if (owners_.contains(label) && std::ranges::any_of(uses, is_use)) labels.push_back(label);
    }
    return labels;
  }

  /// The functions whose address an instruction takes. A compiler may know that a call through a register goes there.
  std::vector<std::string> addressed() const {
    return named_by([&](size_t use) {
      return std::ranges::none_of(module_.lines[use].steps, [](const Step& step) { return bool{step.effect->target}; });
    });
  }

  Callee summarise(const Body& body) const {
    const Callee& stranger = callees_->at(Contract::kStranger);
    if (!body.flow) return {.reads = everything_ & ~abi_.saved, .clobbers = stranger.clobbers, .passes = everything_};
    const Function& function = *body.function;
    const Flow& flow = *body.flow;
    Callee summary = function.is_weak ? stranger : Callee{};
    const RegSet restored = (saved_by(function, abi_) & kept_).set(abi_.stack_pointer);
    for (const Step& step : function.steps)
      summary.clobbers |= step.effect->event == isa::Event::System
                              ? isa::set_of(abi_.results)
                              : step.effect->written & ~(step.is_opaque() ? kept_ : RegSet());
    for (const size_t index : flow.order()) {
      const Node& node = flow[index];
      if (node.transfer == Transfer::Call || node.transfer == Transfer::Exit || node.may_leave)
        summary.clobbers |= base_.callee(node).clobbers;
      if (runs_off(body, index)) summary.clobbers |= stranger.clobbers;
    }
    summary.clobbers = RegSet((summary.clobbers & ~restored) | abi_.call_clobbers).set(abi_.link);
    Contract probe = base_;
    summary.reads |= Liveness(function, flow, probe, Liveness::Mode::SkipSaves).before(0) | always_;
    probe.at_return = everything_;
    summary.passes |= Liveness(function, flow, probe).before(0) | (everything_ & ~summary.clobbers);
    summary.reads.reset(abi_.link);
    summary.passes.reset(abi_.link);
    return summary;
  }

  /// What no compiler can have kept across a call to a function. Its summary may list more, for want of understanding.
  RegSet surely_spoiled(const Body& body) const {
    RegSet spoiled = abi_.call_clobbers;
    for (const Step& step : body.function->steps)
      spoiled |= step.instruction.form->is_invented ? RegSet() : step.effect->written;
    if (!body.flow) return spoiled;
    for (const size_t index : body.flow->order()) {
      const Node& node = (*body.flow)[index];
      const bool calls = node.transfer == Transfer::Call || (node.transfer == Transfer::Exit && node.names_function());
      const bool is_odd = abi_.odd_callees && matches(node.callee, *abi_.odd_callees);
      const bool is_foreign =
          !node.callee.empty() && !module_.labels.contains(node.callee) && !owners_.contains(node.callee);
      if (calls && !is_odd && is_foreign) spoiled |= base_.callee(node).clobbers;
    }
    return spoiled;
  }

  /// The registers by which an unwinder may find the frame of a function while that is in a call.
  RegSet frame_pointers(const Function& function) const {
    if (std::ranges::none_of(function.steps, [](const Step& step) { return step.link().has_value(); })) return {};
    const isa::Isa& isa = *function.isa;
    RegSet named;
    for (const size_t index : function.statements) {
      const Statement& note = module_.source.statements[index];
      if (note.rest.empty() || !(note.is_one_of(isa.dialect.frame_notes) ||
                                 (unwinds_ && note.is_one_of({".cfi_def_cfa", ".cfi_def_cfa_register"}))))
        continue;
      const std::optional<Reg> reg = isa.find_register(note.arguments()[0]);
      // The notes may go by numbers of their own, so any register that is set from the stack pointer may be meant.
      for (const Step& step : function.steps) {
        const isa::Effect& effect = *step.effect;
        const bool is_meant = note.name.starts_with(".cfi_") || (reg && effect.written[*reg]);
        if (is_meant && effect.reads[abi_.stack_pointer] && !effect.touches_memory()) named |= effect.written;
      }
    }
    return named & abi_.saved;
  }

  Contract own_contract(const Function& function) const {
    Contract contract = base_;
    contract.reserved |= frame_pointers(function);
    const auto found = knowledge_.signatures.find(function.name);
    const Signature signature = found == knowledge_.signatures.end() ? Signature{} : found->second;
    contract.results = knowledge_.live_out.value_or(signature.results.value_or(abi_.all_results()));
    contract.at_return = (contract.results | kept_ | always_) & everything_;
    if (!knowledge_.live_out && abi_.odd_callees && matches(function.name, *abi_.odd_callees))
      contract.at_return = RegSet(everything_).reset(abi_.link);
    // An interrupt can come while the stack pointer is not aligned.
    if (std::ranges::any_of(function.steps, [](const Step& step) { return step.effect->event == isa::Event::Leave; })) {
      contract.entry[abi_.stack_pointer] = module_.target.isa->registers[abi_.stack_pointer].value;
    }
    for (const auto& [reg, bits, is_signed] : signature.narrow) {
      Term& value = contract.entry[reg];
      value = (is_signed ? term::sext : term::zext)(term::variable(value.name(), bits), value.width());
    }
    return contract;
  }

  /// Obliges the function that `label` names, if one does, to keep `live`.
  void oblige(const std::string& label, RegSet live) {
    const auto owner = owners_.find(label);
    if (owner == owners_.end()) return;
    const std::string& name = bodies_[owner->second].function->name;
    // What a C function writes is no result, whatever its caller is thought to pass on.
    if (knowledge_.live_out || knowledge_.signatures.contains(name)) live &= ~spoiled_.at(name);
    RegSet& kept = contracts_.at(name).at_return;
    if ((live.reset(abi_.link) & ~kept).any()) unbound_.insert(owner->second);
    kept |= live;
  }

  void bind_callees(const Body& body) {
    if (!body.flow) return;
    const Function& function = *body.function;
    const Contract contract = contracts_.at(function.name);
    const Liveness liveness(function, *body.flow, contract);
    for (const size_t index : body.flow->order()) {
      const Node& node = (*body.flow)[index];
      if (node.transfer == Transfer::Call)
        oblige(node.callee, function.isa->rotated(node.next ? liveness.before(*node.next) : RegSet(), node.window));
      if (node.transfer == Transfer::Exit) oblige(node.callee, contract.at_return);
    }
  }

  /// Code that is not understood may rely on anything about the functions that it names or runs into.
  void bind_strangers() {
    std::vector<bool> understood(module_.lines.size());
    std::map<std::string, bool> is_run_into;  // By section, for the function that comes next.
    for (const Body& body : bodies_) {
      bool& is_entered = is_run_into[module_.lines[body.function->statements[0]].section];
      if (is_entered) oblige(body.function->name, everything_);
      is_entered =
          body.flow && std::ranges::any_of(body.flow->order(), [&](size_t node) { return runs_off(body, node); });
      for (const size_t statement : body.function->statements) understood[statement] = body.flow.has_value();
    }
    const auto is_strange = [&](size_t use) {
      return (!understood[use] || !module_.lines[use].unreadable.empty()) &&
             module_.source.statements[use].kind == Statement::Kind::Instruction;
    };
    for (const std::string& label : named_by(is_strange)) oblige(label, everything_);
    for (const std::string& label : addressed())
      oblige(label, everything_ & ~spoiled_.at(bodies_[owners_.at(label)].function->name));
  }

  const Module& module_;
  const Knowledge& knowledge_;
  const isa::Abi& abi_;
  RegSet everything_;
  /// Whether `.cfi_` notes are for more than a debugger, whose presence must not change the code.
  bool unwinds_ = std::ranges::none_of(module_.source.statements, [](const Statement& statement) {
    return statement.name == ".cfi_sections" && statement.rest == ".debug_frame";
  });
  RegSet kept_;    ///< What the ABI makes every callee restore.
  RegSet always_;  ///< What is live at every call and return.
  std::shared_ptr<std::map<std::string, Callee>> callees_ = std::make_shared<std::map<std::string, Callee>>();
  Contract base_;
  std::vector<Body> bodies_;
  std::set<size_t> unbound_;              ///< The functions whose callees may owe them more than is known yet.
  std::map<std::string, size_t> owners_;  ///< The function that each label is the start of.
  std::map<std::string, Contract> contracts_;
  std::map<std::string, RegSet> spoiled_;
};

}  // namespace

Callee Contract::callee(const Node& node) const {
  const isa::Abi& abi = target->abi;
  const isa::Isa& isa = *target->isa;
  auto found = callees->find(node.callee);
  if (found == callees->end())
    found = callees->find(abi.odd_callees && matches(node.callee, *abi.odd_callees) ? kOdd : kStranger);
  const Callee& own = found->second;
  if (node.window == 0) return own;
  const RegSet stack = RegSet().set(abi.stack_pointer);
  const RegSet hidden = isa.window->members & ~isa.rotated(isa.window->members, -node.window);
  return {.reads = isa.rotated(own.reads & ~stack, -node.window) | stack,
          .clobbers = isa.rotated(own.clobbers | stack, -node.window),
          .passes = isa.rotated(own.passes & ~stack, -node.window) | hidden};
}

RegSet Contract::unsafe_across(const Node& call) const {
  return callee(call).clobbers | callee({.callee = kStranger, .window = call.window}).clobbers;
}

RegSet Contract::changed_in(const Loop& loop, const Function& function, const Flow& flow) const {
  if (loop.has_side_entry) return function.isa->writable();
  RegSet changed = function.isa->hazards;
  for (const size_t index : loop.body) {
    for (const Step& step : std::span(function.steps).subspan(index, flow[index].size)) {
      changed |= step.effect->written;
      if (step.effect->event == isa::Event::System) changed |= function.isa->writable() & ~target->abi.saved;
    }
    if (flow[index].transfer == Transfer::Call) changed |= callee(flow[index]).clobbers;
  }
  return changed;
}

std::map<std::string, Contract> contracts_of(const Module& module, const Knowledge& knowledge) {
  return Negotiation(module, knowledge).settle();
}

}  // namespace whittle::code

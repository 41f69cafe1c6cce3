#include "code/analysis/summaries.hpp"

#include "code/analysis/liveness.hpp"
#include "term/walk.hpp"

namespace whittle::code {
namespace {

/// The stores that only save a register, where nothing reads the register again once it is restored.
Liveness::IgnoredReads idle_saves(const Function& function, const Flow& flow, const StackAnalysis& stack,
                                  const Liveness& liveness) {
  std::set<int64_t> needed = stack.passed;
  stack.each_access(flow, [&](size_t node, size_t step, const StackAnalysis::Access& access) {
    if (access.is_store) return;
    const isa::Effect& effect = *function.steps[step].effect;
    const isa::Access& load = effect.accesses.at(static_cast<size_t>(&access - stack.note(node, step).accesses.data()));
    const RegSet live = liveness.after(node, step);
    const auto is_needed = [&](const auto& write) {
      return live[write.first] && term::mentions(write.second, load.value);
    };
    if (!std::ranges::any_of(effect.writes, is_needed)) return;
    for (unsigned i = 0; i < access.bytes; ++i) needed.insert(access.offset.value_or(0) + i);
  });
  Liveness::IgnoredReads ignored;
  stack.each_access(flow, [&](size_t, size_t step, const StackAnalysis::Access& access) {
    const int64_t offset = access.offset.value_or(0);
    if (access.stored && stack.use_of(offset).is_save() &&
        needed.lower_bound(offset) == needed.lower_bound(offset + access.bytes))
      ignored[step].set(*access.stored);
  });
  return ignored;
}

class Summariser {
 public:
  Summariser(const Module& module, std::span<const Body> bodies, const Knowledge& knowledge)
      : module_(module),
        bodies_(bodies),
        abi_(module.target.abi),
        assumes_worst_(knowledge.unknowns == Unknowns::Worst),
        base_(Contract::of_abi(module.target, knowledge.reserved)),
        callees_(std::make_shared<Callees>(*base_.callees)) {
    base_.callees = callees_;
    base_.at_return = {};
    // Only a compiler can tell that a named function takes no static chain.
    if (assumes_worst_) callees_->at(Contract::kExternal) = callees_->at("");
  }

  Callees run() {
    // A call to a global alias is read as one to the function behind it.
    for (const std::string& name : module_.globals) {
      const Term meant = module_.symbols.resolve(name, module_.source.statements.size() - 1);
      exported_.insert({name, meant ? isa::symbol_name(meant).value_or(name) : name});
    }
    for (const Body& body : bodies_) {
      for (const std::string& name : body.function->entry_labels())
        widen(name, may_be_replaced(body, name) ? external() : Callee{});
    }
    describe_others();
    describe_functions();
    return *callees_;
  }

 private:
  const Callee& external() const { return callees_->at(Contract::kExternal); }

  bool may_be_replaced(const Body& body, const std::string& name) const {
    return body.function->is_weak || (assumes_worst_ && exported_.contains(name));
  }

  /// Says whether that changed the summary.
  bool widen(const std::string& name, const Callee& more) {
    Callee& known = (*callees_)[name];
    const Callee wider{.reads = known.reads | more.reads,
                       .clobbers = known.clobbers | more.clobbers,
                       .passes = known.passes | more.passes};
    return std::exchange(known, wider) != wider;
  }

  /// Code at a label of the file that starts no function follows no convention.
  void describe_others() {
    const Callee anything{.reads = RegSet(everything_).reset(abi_.link),
                          .clobbers = RegSet(everything_).reset(abi_.stack_pointer),
                          .passes = everything_};
    for (const Body& body : bodies_) {
      for (const auto& [index, node] : body.calls()) {
        const std::string& name = node.callee;
        if (callees_->contains(name)) continue;
        if (module_.labels.contains(name)) {
          widen(name, anything);
        } else if (!assumes_worst_) {
          describe_helper(name);
        }
      }
    }
  }

  /// A run-time helper that the target lists, such as `__mulsi3`, has the arguments that compilers give it.
  void describe_helper(const std::string& name) {
    const auto kind = std::ranges::find_if(abi_.helpers, [&](const auto& one) { return matches(name, one.second); });
    if (kind == abi_.helpers.end()) return;
    Callee helper = external();
    for (const Reg unused : std::span(abi_.arguments).subspan(kind->first)) {
      helper.reads[unused] = base_.reserved[unused] || abi_.always_live[unused];
      // Hand-written code may know that the helper leaves it alone, even if others return a result there.
      helper.passes.set(unused);
    }
    widen(name, helper);
  }

  /// Summarises each function, and again whenever the summary of one that it calls has grown.
  void describe_functions() {
    std::map<std::string, std::set<size_t>> callers;
    std::set<size_t> pending;
    for (size_t i = 0; i < bodies_.size(); ++i) {
      pending.insert(i);
      for (const auto& [index, node] : bodies_[i].calls()) callers[node.callee].insert(i);
    }
    const std::set<std::string> addressed = addressed_functions(module_);
    const auto grow = [&](const std::string& name, const Callee& more) {
      if (widen(name, more)) pending.insert(callers[name].begin(), callers[name].end());
    };
    for (size_t next = 0; !pending.empty(); ++next) {
      const auto turn = pending.lower_bound(next);
      next = pending.extract(turn == pending.end() ? pending.begin() : turn).value();
      const std::vector<std::string> names = bodies_[next].function->entry_labels();
      const auto is_called = [&](const std::string& name) {
        return callers.contains(name) || addressed.contains(name);
      };
      if (std::ranges::none_of(names, is_called)) continue;
      const Callee summary = summarise(bodies_[next]);
      for (const std::string& name : names) {
        grow(name, summary);
        if (addressed.contains(name)) grow("", summary);
      }
    }
    // No call has asked for these, so they have no summary.
    for (const Body& body : bodies_) {
      for (const std::string& name : body.function->entry_labels()) {
        if (!callers.contains(name)) callees_->erase(name);
      }
    }
  }

  /// A function that is not understood may read any register, and is taken to keep the callee-saved ones.
  Callee unknown_function() const {
    return {.reads = everything_ & ~abi_.saved, .clobbers = external().clobbers, .passes = everything_};
  }

  Callee summarise(const Body& body) const try {
    if (!body.flow) return unknown_function();
    const Function& function = *body.function;
    const Flow& flow = *body.flow;
    const StackAnalysis stack(function, flow, base_);
    Callee summary{.clobbers = RegSet((stack.altered & everything_) | abi_.call_clobbers).set(abi_.link)};
    if (body.runs_off()) summary.clobbers |= external().clobbers;

    const Liveness with_saves(function, flow, base_, stack);
    summary.reads = Liveness(function, flow, base_, stack, idle_saves(function, flow, stack, with_saves)).before(0) |
                    base_.reserved | abi_.always_live;
    Contract keeping_all = base_;
    keeping_all.at_return = everything_;
    summary.passes = Liveness(function, flow, keeping_all, stack).before(0) | (everything_ & ~summary.clobbers);
    summary.reads.set(abi_.stack_pointer).reset(abi_.link);
    summary.passes.reset(abi_.link);
    return summary;
  } catch (const Unsupported&) {
    return unknown_function();
  }

  const Module& module_;
  std::span<const Body> bodies_;
  const isa::Abi& abi_;
  bool assumes_worst_;
  RegSet everything_ = module_.target.isa->writable();
  std::set<std::string> exported_;  ///< The labels that other files can name.
  Contract base_;
  std::shared_ptr<Callees> callees_;
};

}  // namespace

std::vector<std::pair<size_t, Node>> Body::calls() const {
  std::vector<std::pair<size_t, Node>> nodes;
  if (!flow) return nodes;
  for (const size_t index : flow->order()) {
    const Node& node = (*flow)[index];
    if (node.transfer == Transfer::Call || node.transfer == Transfer::Exit || node.may_leave)
      nodes.emplace_back(index, node);
  }
  return nodes;
}

bool Body::runs_off() const {
  return flow && std::ranges::any_of(flow->order(), [&](size_t index) {
           const Node& node = flow.value()[index];
           return node.next == function->steps.size() && node.transfer != Transfer::Call &&
                  function->steps[index].effect->event != isa::Event::System;
         });
}

std::vector<Body> bodies_of(const Module& module) {
  std::vector<Body> bodies;
  for (const Function& function : module.functions) {
    Body& body = bodies.emplace_back(Body{.function = &function});
    try {
      body.flow.emplace(function, module.target);
    } catch (const Unsupported&) {
      body.flow.reset();
    }
  }
  return bodies;
}

Callees summaries_of(const Module& module, std::span<const Body> bodies, const Knowledge& knowledge) {
  return Summariser(module, bodies, knowledge).run();
}

std::set<std::string> addressed_functions(const Module& module) {
  const auto takes_address = [&](size_t use) {
    const Line& line = module.lines[use];
    return line.is_code && std::ranges::none_of(line.steps, [](const Step& step) { return bool{step.effect->target}; });
  };
  std::set<std::string> names;
  for (const Function& function : module.functions) {
    for (const std::string& label : function.entry_labels()) {
      const auto uses = module.references.find(label);
      if (uses != module.references.end() && std::ranges::any_of(uses->second, takes_address)) names.insert(label);
    }
  }
  return names;
}

}  // namespace whittle::code

#include "ipa/summaries.hpp"

#include "analysis/liveness.hpp"
#include "term/walk.hpp"

namespace whittle::ipa {
namespace {

/// The stores that only save a register, where nothing reads the register again once it is restored.
analysis::Liveness::IgnoredReads idle_saves(const ir::Function& function, const analysis::Cfg& cfg,
                                            const analysis::StackAnalysis& stack, const analysis::Liveness& liveness) {
  std::set<int64_t> needed = stack.passed;
  stack.each_access(cfg, [&](size_t node, size_t insn, const analysis::StackAnalysis::Access& access) {
    if (access.is_store) return;
    const isa::Effect& effect = *function.insns[insn].effect;
    const isa::Access& load = effect.accesses.at(static_cast<size_t>(&access - stack.note(node, insn).accesses.data()));
    const RegSet live = liveness.after(node, insn);
    const auto is_needed = [&](const auto& write) {
      return live[write.first] && term::mentions(write.second, load.value);
    };
    if (!std::ranges::any_of(effect.writes, is_needed)) return;
    for (unsigned i = 0; i < access.bytes; ++i) needed.insert(access.offset.value_or(0) + i);
  });
  analysis::Liveness::IgnoredReads ignored;
  stack.each_access(cfg, [&](size_t, size_t insn, const analysis::StackAnalysis::Access& access) {
    const int64_t offset = access.offset.value_or(0);
    if (access.stored && stack.use_of(offset).is_save() &&
        needed.lower_bound(offset) == needed.lower_bound(offset + access.bytes))
      ignored[insn].set(*access.stored);
  });
  return ignored;
}

class Summariser {
 public:
  Summariser(const assembly::Module& module, std::span<const Body> bodies, const Knowledge& knowledge)
      : module_(module),
        bodies_(bodies),
        abi_(module.target.abi),
        assumes_worst_(knowledge.unknowns == analysis::Unknowns::Worst),
        base_(analysis::Contract::of_abi(module.target, knowledge.reserved)),
        callees_(std::make_shared<analysis::Callees>(*base_.callees)) {
    base_.callees = callees_;
    base_.at_return = {};
    // Only a compiler can tell that a named function takes no static chain.
    if (assumes_worst_) callees_->at(analysis::CalleeId::Kind::External) = callees_->at(analysis::CalleeId::indirect());
  }

  analysis::Callees run() {
    // A call to a global alias is read as one to the function behind it.
    for (const std::string& name : module_.globals) {
      const Term meant = module_.symbols.resolve(name, module_.source.statements.size() - 1);
      exported_.insert({name, meant ? isa::symbol_name(meant).value_or(name) : name});
    }
    for (const Body& body : bodies_) {
      for (const std::string& name : body.function->entry_labels())
        widen(name, may_be_replaced(body, name) ? external() : analysis::Callee{});
    }
    describe_others();
    describe_functions();
    return *callees_;
  }

 private:
  const analysis::Callee& external() const { return callees_->at(analysis::CalleeId::Kind::External); }

  bool may_be_replaced(const Body& body, const std::string& name) const {
    return body.function->is_weak || (assumes_worst_ && exported_.contains(name));
  }

  /// Merges `more` into the summary of `name`, and returns whether that changed it.
  bool widen(const std::string& name, const analysis::Callee& more) {
    analysis::Callee& known = (*callees_)[name];
    const analysis::Callee wider{.reads = known.reads | more.reads,
                                 .clobbers = known.clobbers | more.clobbers,
                                 .passes = known.passes | more.passes};
    return std::exchange(known, wider) != wider;
  }

  /// Code at a label of the file that starts no function follows no convention.
  void describe_others() {
    const analysis::Callee anything{.reads = RegSet(everything_).reset(abi_.link),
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

  /// A run-time helper that the target lists, such as `__mulsi3`, reads only the arguments that compilers pass it.
  void describe_helper(const std::string& name) {
    const auto kind = std::ranges::find_if(abi_.helpers, [&](const auto& one) { return matches(name, one.second); });
    if (kind == abi_.helpers.end()) return;
    analysis::Callee helper = external();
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
    const auto grow = [&](const std::string& name, const analysis::Callee& more) {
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
      const analysis::Callee summary = summarise(bodies_[next]);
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
  analysis::Callee unknown_function() const {
    return {.reads = everything_ & ~abi_.saved, .clobbers = external().clobbers, .passes = everything_};
  }

  analysis::Callee summarise(const Body& body) const try {
    if (!body.cfg) return unknown_function();
    const ir::Function& function = *body.function;
    const analysis::Cfg& cfg = *body.cfg;
    const analysis::StackAnalysis stack(function, cfg, base_);
    analysis::Callee summary{.clobbers = RegSet((stack.altered & everything_) | abi_.call_clobbers).set(abi_.link)};
    if (body.runs_off()) summary.clobbers |= external().clobbers;

    const analysis::Liveness with_saves(function, cfg, base_, stack);
    summary.reads =
        analysis::Liveness(function, cfg, base_, stack, idle_saves(function, cfg, stack, with_saves)).before(0) |
        base_.reserved | abi_.always_live;
    analysis::Contract keeping_all = base_;
    keeping_all.at_return = everything_;
    summary.passes =
        analysis::Liveness(function, cfg, keeping_all, stack).before(0) | (everything_ & ~summary.clobbers);
    summary.reads.set(abi_.stack_pointer).reset(abi_.link);
    summary.passes.reset(abi_.link);
    return summary;
  } catch (const Unsupported&) {
    return unknown_function();
  }

  const assembly::Module& module_;
  std::span<const Body> bodies_;
  const isa::Abi& abi_;
  bool assumes_worst_;
  RegSet everything_ = module_.target.isa->writable();
  std::set<std::string> exported_;  ///< The labels that other files can name.
  analysis::Contract base_;
  std::shared_ptr<analysis::Callees> callees_;
};

}  // namespace

std::vector<std::pair<size_t, analysis::Node>> Body::calls() const {
  std::vector<std::pair<size_t, analysis::Node>> nodes;
  if (!cfg) return nodes;
  for (const size_t index : cfg->order()) {
    const analysis::Node& node = (*cfg)[index];
    if (node.transfer == analysis::Transfer::Call || node.transfer == analysis::Transfer::Exit || node.may_leave)
      nodes.emplace_back(index, node);
  }
  return nodes;
}

bool Body::runs_off() const {
  return cfg && std::ranges::any_of(cfg->order(), [&](size_t index) {
           const analysis::Node& node = cfg.value()[index];
           return node.next == function->insns.size() && node.transfer != analysis::Transfer::Call &&
                  function->insns[index].effect->event != isa::Event::System;
         });
}

std::vector<Body> bodies_of(const assembly::Module& module) {
  std::vector<Body> bodies;
  for (const ir::Function& function : module.functions) {
    Body& body = bodies.emplace_back(Body{.function = &function});
    try {
      body.cfg.emplace(function, module.target);
    } catch (const Unsupported&) {
      body.cfg.reset();
    }
  }
  return bodies;
}

analysis::Callees summaries_of(const assembly::Module& module, std::span<const Body> bodies,
                               const Knowledge& knowledge) {
  return Summariser(module, bodies, knowledge).run();
}

std::set<std::string> addressed_functions(const assembly::Module& module) {
  const auto takes_address = [&](size_t use) {
    const assembly::Line& line = module.lines[use];
    return line.is_code &&
           std::ranges::none_of(line.insns, [](const ir::Instruction& insn) { return bool{insn.effect->target}; });
  };
  std::set<std::string> names;
  for (const ir::Function& function : module.functions) {
    for (const std::string& label : function.entry_labels()) {
      const auto uses = module.references.find(label);
      if (uses != module.references.end() && std::ranges::any_of(uses->second, takes_address)) names.insert(label);
    }
  }
  return names;
}

}  // namespace whittle::ipa

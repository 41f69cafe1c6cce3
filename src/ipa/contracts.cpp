// Works out the contract of each function of a file: from the compiler's facts, from what the user has stated, and
// from what the function's callers in the file rely on.

#include "analysis/liveness.hpp"
#include "ipa/summaries.hpp"

namespace whittle::ipa {
namespace {

/// Whether an instruction is inline assembly. A compiler knows only its declared clobbers, and it may restore the other
/// registers that it writes.
bool is_inline(const assembly::Module& module, const ir::Instruction& insn) {
  return module.source.statements[insn.statement].is_inline;
}

/// The registers that a function's own instructions write.
RegSet written_by(const assembly::Module& module, const ir::Function& function) {
  RegSet written;
  for (const ir::Instruction& insn : function.insns) {
    if (!insn.instruction.form->is_invented && !is_inline(module, insn)) written |= insn.effect->written;
  }
  return written;
}

/// The registers that get a value which nothing reads, though it is still there at a return or a call. For example,
/// `li t0, 0` before a return may clear a secret, or give a result by a convention that the ABI does not have.
struct UnreadWrites {
  RegSet registers;
  bool clears = false;  ///< Whether one of the values is zero.
};

UnreadWrites unread_writes(const Body& body, const analysis::Cfg& cfg, const analysis::Contract& contract,
                           const analysis::StackAnalysis& stack, const analysis::Contract& demanding) {
  const ir::Function& function = *body.function;
  const analysis::Liveness usual(function, cfg, contract, stack);
  const analysis::Liveness widest(function, cfg, demanding, stack);
  UnreadWrites unread;
  for (const size_t node : cfg.order()) {
    for (size_t insn = node; insn < node + cfg[node].size; ++insn) {
      const isa::Effect& effect = *function.insns[insn].effect;
      if (effect.transfers() || (effect.written & usual.after(node, insn)).any()) continue;
      // Written flags count only if the instruction writes nothing else, as with a compare.
      const RegSet data = effect.written & ~function.isa->flags;
      const RegSet lasting = (data.any() ? data : effect.written) & widest.after(node, insn);
      unread.registers |= lasting;
      for (const auto& [reg, value] : effect.writes) unread.clears = unread.clears || (lasting[reg] && value.is_zero());
    }
  }
  return unread;
}

/// Whether a function sets the stack pointer by more than adding a constant, as one does that aligns it anew.
bool may_realign_stack(const ir::Function& function, Reg stack_pointer) {
  const Term& before = function.isa->registers[stack_pointer].value;
  return std::ranges::any_of(function.insns, [&](const ir::Instruction& insn) {
    const auto is_computed = [&](const std::pair<Reg, Term>& write) {
      return write.first == stack_pointer && !(write.second - before).is_const();
    };
    const isa::Effect& effect = *insn.effect;
    return effect.written[stack_pointer] && !effect.touches_memory() && !effect.transfers() &&
           std::ranges::any_of(effect.writes, is_computed);
  });
}

class ContractMaker {
 public:
  ContractMaker(const assembly::Module& module, Knowledge knowledge)
      : module_(module), knowledge_(std::move(knowledge)), abi_(module.target.abi), bodies_(bodies_of(module)) {
    for (const ir::Function& function : module.functions)
      knowledge_.reserved |= function.facts ? function.facts->globals : RegSet();
    base_ = analysis::Contract::of_abi(module.target, knowledge_.reserved);
    base_.unknowns = knowledge_.unknowns;
    base_.callees = base_.summaries = std::make_shared<analysis::Callees>(summaries_of(module, bodies_, knowledge_));
    for (size_t i = 0; i < bodies_.size(); ++i) {
      for (const std::string& label : bodies_[i].function->entry_labels()) owners_[label] = i;
    }
  }

  Contracts run() {
    for (const Body& body : bodies_) {
      contracts_.push_back(own_contract(body));
      stacks_.push_back(stack_of(body, contracts_.back()));
      clobbered_.push_back(surely_clobbered(body));
      if (!body.function->facts && assumes_worst()) keep_unread_writes(contracts_.size() - 1);
    }
    bind_for_unknown_code();
    for (size_t i = 0; i < bodies_.size(); ++i) unbound_.insert(i);
    // Callers mostly come after their callees.
    while (!unbound_.empty()) bind_callees(unbound_.extract(std::prev(unbound_.end())).value());
    for (size_t i = 0; i < bodies_.size(); ++i) note_unpromised(i);
    Contracts named;
    for (size_t i = 0; i < bodies_.size(); ++i) named[bodies_[i].function->name] = std::move(contracts_[i]);
    return named;
  }

 private:
  bool assumes_worst() const { return knowledge_.unknowns == analysis::Unknowns::Worst; }

  static std::optional<analysis::StackAnalysis> stack_of(const Body& body, const analysis::Contract& contract) try {
    return body.cfg ? std::optional(analysis::StackAnalysis(*body.function, *body.cfg, contract)) : std::nullopt;
  } catch (const Unsupported&) {
    return std::nullopt;
  }

  /// The result registers, if the user, the compiler or a declaration has said which they are.
  std::optional<RegSet> stated_results(const ir::Function& function) const {
    if (knowledge_.live_out) return knowledge_.live_out;
    if (function.facts) return function.facts->at_return & RegSet(~base_.at_return).reset(abi_.link);
    const auto found = knowledge_.signatures.find(function.name);
    return found == knowledge_.signatures.end() ? std::nullopt : found->second.results;
  }

  analysis::Contract own_contract(const Body& body) const {
    const ir::Function& function = *body.function;
    const ir::CompilerFacts* const facts = function.facts.get();
    analysis::Contract contract = base_;
    contract.reserved |= facts != nullptr ? facts->always_live : frame_pointers(function);
    const std::optional<RegSet> results = stated_results(function);
    contract.results = results.value_or(abi_.all_results());
    contract.at_return |=
        (contract.results | (results || !assumes_worst() ? RegSet() : abi_.wide_results)) & everything_;
    if (!knowledge_.live_out && abi_.is_custom(function.name)) contract.at_return = all_but_link_;
    contract.callees = std::make_shared<analysis::Callees>(callees_of(body, contract));
    describe_memory(facts, contract);

    // An interrupt handler may be entered with a stack pointer that is aligned only to a word, not as the ABI demands.
    // Where handlers return like other functions, the only sign of one is that it realigns the stack. Assuming the
    // ABI's alignment there would delete that code.
    if (may_realign_stack(function, abi_.stack_pointer)) {
      const Term& pointer = module_.target.isa->registers[abi_.stack_pointer].value;
      const Bits alignment = std::min(abi_.stack_alignment, function.isa->word / 8);
      contract.entry[abi_.stack_pointer] = pointer & term::like(pointer, -alignment);
    }
    if (std::ranges::any_of(function.insns,
                            [](const ir::Instruction& insn) { return insn.effect->event == isa::Event::Leave; }))
      contract.entry[abi_.stack_pointer] = module_.target.isa->registers[abi_.stack_pointer].value;
    if (const auto signature = knowledge_.signatures.find(function.name); signature != knowledge_.signatures.end()) {
      for (const auto& [reg, bits, is_signed] : signature->second.narrow) {
        Term& value = contract.entry[reg];
        value = (is_signed ? term::sext : term::zext)(term::variable(value.name(), bits), value.width());
      }
    }
    return contract;
  }

  void describe_memory(const ir::CompilerFacts* facts, analysis::Contract& contract) const {
    const bool is_said_plain = knowledge_.memory == StatedMemory::Plain;
    if (facts == nullptr) {
      contract.has_plain_memory = is_said_plain && !knowledge_.has_volatile.value_or(false);
      contract.may_have_volatile_slots = knowledge_.has_volatile.value_or(assumes_worst() && !is_said_plain);
    } else if (is_said_plain) {
      contract.has_plain_memory = !facts->has_volatile;
    } else if (knowledge_.memory == StatedMemory::Nothing) {
      contract.has_plain_memory = facts->has_only_plain_accesses;
    }
  }

  /// The registers by which an unwinder may find the frame of a function while that is in a call.
  RegSet frame_pointers(const ir::Function& function) const {
    if (std::ranges::none_of(function.insns, [](const ir::Instruction& insn) { return insn.link().has_value(); }))
      return {};
    const isa::Isa& isa = *function.isa;
    RegSet named;
    for (const size_t index : function.statements) {
      const assembly::Statement& note = module_.source.statements[index];
      if (note.rest.empty() || !(note.is_one_of(isa.dialect.frame_notes) ||
                                 (unwinds_ && note.is_one_of({".cfi_def_cfa", ".cfi_def_cfa_register"}))))
        continue;
      const std::optional<Reg> reg = isa.find_register(note.arguments()[0]);
      // The directives may number registers differently, so any that is set from the stack pointer may be meant.
      for (const ir::Instruction& insn : function.insns) {
        const isa::Effect& effect = *insn.effect;
        const bool is_meant = note.name.starts_with(".cfi_") || (reg && effect.written[*reg]);
        if (is_meant && effect.reads[abi_.stack_pointer] && !effect.touches_memory()) named |= effect.written;
      }
    }
    return named & abi_.saved;
  }

  /// What the compiler says of a function's calls to `name`, if that is all there is to know about them.
  const ir::CallFacts* stated_call(const ir::Function& caller, const std::string& name) const {
    return caller.facts && !abi_.is_custom(name) ? caller.facts->call_to(name) : nullptr;
  }

  analysis::Callees callees_of(const Body& body, const analysis::Contract& contract) const {
    const ir::Function& function = *body.function;
    analysis::Callees callees;
    using Id = analysis::CalleeId;
    for (const Id& id : {Id::indirect(), Id(Id::Kind::External), Id(Id::Kind::Custom)})
      callees[id] = base_.callees->at(id);
    for (const auto& [index, node] : body.calls()) callees[node.callee] = base_.callee({.callee = node.callee});
    const RegSet always = RegSet(contract.reserved | abi_.always_live).set(abi_.stack_pointer);
    // An exception may pass through the function, and then its caller finds in these what they held at the call.
    const RegSet unsaved = assumes_worst() ? abi_.saved & ~written_by(module_, function) : RegSet();
    for (auto& [id, callee] : callees) {
      if (const ir::CallFacts* const stated = id.is_named() ? stated_call(function, id.name) : nullptr) {
        // The compiler may have kept a value in a register that it knew the callee to leave alone.
        callee = {.reads = stated->reads | (stated->never_returns && assumes_worst() ? abi_.saved : RegSet()),
                  .clobbers = base_.callees->at(analysis::CalleeId::Kind::External).clobbers,
                  .passes = all_but_link_ & ~stated->results};
      } else if (!function.facts && assumes_worst()) {
        callee.globals = abi_.saved & ~callee.clobbers;
        callee.reads |= abi_.saved;
        callee.clobbers |= abi_.saved;
      }
      callee.reads |= always | unsaved;
    }
    return callees;
  }

  /// Without facts, what a function writes for no visible reason is taken for a result, or for an argument.
  void keep_unread_writes(size_t index) {
    const Body& body = bodies_[index];
    const std::optional<analysis::StackAnalysis>& stack = stacks_[index];
    if (!body.cfg || !stack) return;
    analysis::Contract& contract = contracts_[index];
    const auto reading = [&](const RegSet& more) {
      analysis::Callees callees = *contract.callees;
      for (auto& [name, callee] : callees) callee.reads |= more;
      return std::make_shared<analysis::Callees>(std::move(callees));
    };
    analysis::Contract at_calls = contract;
    at_calls.callees = reading(all_but_link_);
    analysis::Contract at_returns = contract;
    at_returns.at_return = all_but_link_;
    // A zero in a register that only seldom holds a result is more likely to clear it.
    analysis::Contract usual = contract;
    usual.at_return &= ~abi_.wide_results | contract.results;
    const UnreadWrites results = unread_writes(body, *body.cfg, usual, *stack, at_returns);
    contract.callees = reading(unread_writes(body, *body.cfg, contract, *stack, at_calls).registers);
    if (knowledge_.live_out) return;
    contract.at_return |= results.registers;
    // A function that clears the registers which it has used must not use any more.
    if (results.clears) contract.at_return |= all_but_link_ & ~written_by(module_, *body.function);
  }

  /// The registers that a function certainly clobbers, so that no compiler can have kept a value there across a call.
  RegSet surely_clobbered(const Body& body) const {
    RegSet spoiled = abi_.call_clobbers | written_by(module_, *body.function);
    for (const auto& [index, node] : body.calls()) {
      if (is_inline(module_, body.function->insns[index])) continue;
      const bool calls = node.transfer == analysis::Transfer::Call || node.names_function();
      const bool is_external =
          !node.callee.empty() && !module_.labels.contains(node.callee) && !owners_.contains(node.callee);
      if (calls && is_external && !abi_.is_custom(node.callee)) spoiled |= base_.callee(node).clobbers;
    }
    return spoiled;
  }

  /// The registers that a caller cannot rely on after a call to function `index`, even if they look live there. A
  /// register that a C function writes is a result only if it is stated to be one.
  RegSet excused(const ir::Function* caller, const std::string& label, size_t index) const {
    const ir::Function& callee = *bodies_[index].function;
    const bool is_declared = callee.facts ? caller != nullptr && stated_call(*caller, label) != nullptr
                                          : knowledge_.signatures.contains(callee.name);
    return knowledge_.live_out || is_declared ? clobbered_[index] : RegSet();
  }

  /// Requires the function that `label` names, if there is one, to preserve `live`.
  void require_preserved(const std::string& label, RegSet live, const ir::Function* caller = nullptr) {
    const auto owner = owners_.find(label);
    if (owner == owners_.end()) return;
    live &= ~excused(caller, label, owner->second);
    RegSet& kept = contracts_[owner->second].at_return;
    if ((live.reset(abi_.link) & ~kept).any()) unbound_.insert(owner->second);
    kept |= live;
  }

  void bind_callees(size_t index) {
    const Body& body = bodies_[index];
    const std::optional<analysis::StackAnalysis>& stack = stacks_[index];
    if (!body.cfg || !stack) return;
    const ir::Function& function = *body.function;
    const analysis::Contract contract = contracts_[index];
    const analysis::Liveness liveness(function, *body.cfg, contract, *stack);
    for (const auto& [call, node] : body.calls()) {
      RegSet live = stack->exit_kind(call) == analysis::ExitKind::TailCall ? contract.at_return : everything_;
      if (node.transfer == analysis::Transfer::Call) {
        live.reset();
        for (const size_t next : node.successors()) live |= function.isa->rotated(liveness.before(next), node.window);
      }
      require_preserved(node.callee, live, &function);
    }
  }

  /// Code that is not understood may rely on anything about the functions that it names or runs into.
  void bind_for_unknown_code() {
    std::vector<bool> understood(module_.lines.size());
    std::map<std::string, bool> is_run_into;  // By section, for the function that comes next.
    for (size_t i = 0; i < bodies_.size(); ++i) {
      const ir::Function& function = *bodies_[i].function;
      bool& is_entered = is_run_into[module_.lines[function.statements[0]].section];
      if (is_entered) require_preserved(function.name, everything_);
      is_entered = bodies_[i].runs_off();
      for (const size_t statement : function.statements) understood[statement] = stacks_[i].has_value();
    }
    for (const auto& [label, index] : owners_) {
      const auto uses = module_.references.find(label);
      for (const size_t use : uses == module_.references.end() ? std::span<const size_t>() : uses->second) {
        if (module_.source.statements[use].kind == assembly::Statement::Kind::Instruction &&
            module_.lines[use].is_code && (!understood[use] || !module_.lines[use].unreadable.empty()))
          require_preserved(label, everything_);
      }
    }
    for (const std::string& label : addressed_functions(module_))
      require_preserved(label, everything_ & ~clobbered_[owners_.at(label)]);
  }

  void note_unpromised(size_t index) {
    const Body& body = bodies_[index];
    for (const auto& [call, node] : body.calls()) {
      const std::string& label = node.callee;
      const auto owner = owners_.find(label);
      if (owner == owners_.end()) continue;
      const RegSet promised = contracts_[owner->second].at_return | excused(body.function, label, owner->second);
      contracts_[index].unpromised[label] = all_but_link_ & ~promised;
    }
  }

  const assembly::Module& module_;
  Knowledge knowledge_;
  const isa::Abi& abi_;
  RegSet everything_ = module_.target.isa->writable();
  RegSet all_but_link_ = RegSet(everything_).reset(abi_.link);
  /// Whether the `.cfi_` directives serve unwinding at run time. Those only for a debugger must not affect the code.
  bool unwinds_ = std::ranges::none_of(module_.source.statements, [](const assembly::Statement& statement) {
    return statement.name == ".cfi_sections" && statement.rest == ".debug_frame";
  });
  std::vector<Body> bodies_;
  analysis::Contract base_;
  std::map<std::string, size_t> owners_;  ///< The function that each label is the start of.
  // These have one item for each function.
  std::vector<analysis::Contract> contracts_;
  std::vector<std::optional<analysis::StackAnalysis>> stacks_;
  std::vector<RegSet> clobbered_;
  std::set<size_t> unbound_;  ///< Worklist: functions whose needs have yet to be passed on to their callees.
};

}  // namespace

Contracts contracts_of(const assembly::Module& module, const Knowledge& knowledge) {
  return ContractMaker(module, knowledge).run();
}

}  // namespace whittle::ipa

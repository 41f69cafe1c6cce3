#include "analysis/indirect_jumps.hpp"

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::analysis {
namespace {

/// Tracks the return address and pointers into the frame along one path. One path is enough, since a function keeps
/// them in the same place on all paths.
class ReturnTracker {
 public:
  ReturnTracker(const Function& function, const isa::Abi& abi)
      : function_(&function),
        stack_pointer_(abi.stack_pointer),
        stack_(function.isa->registers[abi.stack_pointer].value &
               term::constant(-Bits{abi.stack_alignment}, function.isa->word)),
        link_(function.isa->registers[abi.link].value),
        registers_{{abi.stack_pointer, stack_}, {abi.link, link_}} {}

  /// Applies an instruction, and returns its jump target, if it has one.
  Term follow(const Instruction& insn) {
    if (!insn.effect->target && !matters(insn)) {
      std::erase_if(registers_, [&](const auto& known) { return insn.effect->written[known.first]; });
      return {};
    }
    const isa::Effect effect = insn.effect->predicate ? effect_of(insn.unconditional()) : *insn.effect;
    term::Substitution now;
    for (const Reg reg : isa::members(effect.reads)) {
      const Term& own = function_->isa->registers[reg].value;
      now.set(own, registers_.contains(reg) ? registers_.at(reg) : term::variable("@lost", own.width()));
    }
    for (const isa::Access& access : effect.accesses) follow(access, !insn.effect->predicate, now);
    // Where a predicate fails, a jump leaves all as it was; and anything else may or may not have run.
    const bool is_certain = !insn.effect->predicate;
    for (const auto& [reg, value] : effect.writes) {
      if (!is_certain && insn.effect->target && !insn.link()) break;
      const Term next = now(value);
      registers_.erase(reg);
      if (is_certain && next.width() == stack_.width() &&
          (next == link_ || next.is_const() || (next - stack_).is_const()))
        registers_[reg] = next;
    }
    return effect.target ? now(effect.target) : Term();
  }

  bool has_stack_in_use() const {
    const auto found = registers_.find(stack_pointer_);
    return found != registers_.end() && found->second != stack_ && !found->second.is_const();
  }

 private:
  bool matters(const Instruction& insn) const {
    return insn.effect->reads.none() ||
           std::ranges::any_of(registers_, [&](const auto& known) { return insn.effect->reads[known.first]; });
  }

  void follow(const isa::Access& access, bool is_certain, term::Substitution& now) {
    const Term address = now(access.address);
    const Term offset = address - stack_;
    if (!offset.is_const()) {
      const bool may_be_literal = !access.is_store && function_->literals;
      if (const auto literal = may_be_literal ? function_->literals->load(address, access.bytes()) : std::nullopt)
        now.set(access.value, *literal);
      return;
    }
    if (!access.is_store && access.value.width() == link_.width() && link_slots_.contains(offset.value()))
      now.set(access.value, link_);
    if (access.is_store) link_slots_.erase(offset.value());
    if (access.is_store && is_certain && now(access.value) == link_) link_slots_.insert(offset.value());
  }

  const Function* function_;
  Reg stack_pointer_;
  Term stack_;
  Term link_;
  std::map<Reg, Term> registers_;
  std::set<Bits> link_slots_;
};

/// For each register that is made, on all paths, from the address of one table or from an entry of it: that table.
struct Origin {
  const ir::Table* table = nullptr;
  bool is_entry = false;   ///< Whether it may be made from an entry, and not only from the table's address.
  bool is_offset = false;  ///< Whether something may have been added to the entry that is no part of the table.

  bool operator==(const Origin&) const = default;
};
using Sources = std::map<Reg, Origin>;

class SourceTracker {
 public:
  SourceTracker(const Function& function, const isa::Abi& abi) : function_(function), abi_(abi) {
    for (const ir::Table& table : function.entries->tables) by_label_[table.label] = &table;
  }

  /// Applies an instruction to `sources`, and returns the table that its jump target comes from, if any.
  const ir::Table* follow(const Instruction& insn, Sources& sources) {
    if (by_label_.empty()) return nullptr;
    const isa::Effect effect =
        insn.effect->predicate && insn.effect->target ? effect_of(insn.unconditional()) : *insn.effect;
    const Sources before = sources;
    const auto of = [&](const Term& value) { return source_of(value, effect, before); };
    for (const isa::Access& access : effect.accesses)
      has_leak = has_leak || (access.is_store && of(access.value) != nullptr);
    for (const auto& [reg, value] : insn.effect->writes) {
      sources.erase(reg);
      const ir::Table* const source = function_.isa->flags[reg] || reg == abi_.stack_pointer ? nullptr : of(value);
      if (source != nullptr) sources[reg] = origin_of(value, source, effect, before);
    }
    const ir::Table* const table = effect.target ? of(effect.target) : nullptr;
    // A compiler jumps only to labels.
    if (table != nullptr && !function_.facts && origin_of(effect.target, table, effect, before).is_offset)
      throw Unsupported("it jumps to an offset from an entry of a table");
    return table;
  }

  /// Returns whether that changed `sources`.
  static bool merge(Sources& sources, const Sources& other) {
    const Sources before = sources;
    std::erase_if(sources, [&](const auto& known) {
      const auto twin = other.find(known.first);
      return twin == other.end() || twin->second.table != known.second.table;
    });
    for (auto& [reg, origin] : sources) {
      origin.is_entry = origin.is_entry || other.at(reg).is_entry;
      origin.is_offset = origin.is_offset || other.at(reg).is_offset;
    }
    return sources != before;
  }

  bool has_leak = false;  ///< Whether something that is made from a table is stored.

 private:
  /// The table that a symbol refers to. The name of a relocation's symbol contains the names of its operands.
  const ir::Table* named_by(const std::string& symbol) const {
    for (const std::string& name : split(symbol, " ")) {
      if (const auto found = by_label_.find(name); found != by_label_.end()) return found->second;
    }
    return nullptr;
  }

  const ir::Table* source_of_variable(const Term& variable, const isa::Effect& effect, const Sources& sources) const {
    if (const std::optional<std::string> symbol = isa::symbol_name(variable)) return named_by(*symbol);
    if (const std::optional<Reg> reg = function_.isa->register_of(variable))
      return sources.contains(*reg) ? sources.at(*reg).table : nullptr;
    for (const isa::Access& load : effect.accesses) {
      if (load.is_store || load.value != variable) continue;
      const std::optional<Term> literal = function_.literals->load(load.address, load.bytes());
      const ir::Table* const source = source_of(load.address, effect, sources);
      return source == nullptr && literal ? source_of(*literal, effect, sources) : source;
    }
    return nullptr;
  }

  /// An entry may be scaled, and added to the address of a label or to a global pointer.
  Origin origin_of(const Term& value, const ir::Table* table, const isa::Effect& effect, const Sources& sources) const {
    Origin origin{.table = table};
    if (effect.touches_memory()) {
      origin.is_entry = effect.reads.any();
      return origin;
    }
    bool adds_register = false;
    bool has_symbol = false;
    for (const Term& variable : term::variables(value)) {
      const std::optional<Reg> reg = function_.isa->register_of(variable);
      has_symbol = has_symbol || !reg;
      const auto known = reg ? sources.find(*reg) : sources.end();
      if (known == sources.end()) {
        adds_register = adds_register || (reg && !abi_.reserved[*reg] && !function_.isa->flags[*reg]);
      } else {
        origin.is_entry = origin.is_entry || known->second.is_entry;
        origin.is_offset = origin.is_offset || known->second.is_offset;
      }
    }
    const auto adds_number = [](const Term& part) {
      return part.is(term::Op::Add) && part[1].is_const() && part[1].value() > 1;
    };
    const bool is_moved = adds_register || (!has_symbol && std::ranges::any_of(term::subterms(value), adds_number));
    origin.is_offset = origin.is_offset || (origin.is_entry && is_moved);
    return origin;
  }

  const ir::Table* source_of(const Term& value, const isa::Effect& effect, const Sources& sources) const {
    if (value.is(term::Op::Ite)) {
      const ir::Table* const source = source_of(value[1], effect, sources);
      return source == source_of(value[2], effect, sources) ? source : nullptr;
    }
    const ir::Table* only = nullptr;
    for (const Term& variable : term::variables(value)) {
      const ir::Table* const source = source_of_variable(variable, effect, sources);
      if (source != nullptr && only != nullptr && source != only) return nullptr;
      if (source != nullptr) only = source;
    }
    return only;
  }

  const Function& function_;
  const isa::Abi& abi_;
  std::map<std::string, const ir::Table*> by_label_;
};

/// Whether a value is worked out from registers, rather than loaded, copied, or put together from parts of a symbol.
bool is_computed_value(const Term& value, const isa::Isa& isa, const RegSet& computed) {
  if (value.is(term::Op::Ite))
    return is_computed_value(value[1], isa, computed) || is_computed_value(value[2], isa, computed);
  if (value.is(term::Op::And) && value[1].is_const()) return is_computed_value(value[0], isa, computed);
  RegSet reads;
  bool has_symbol = false;
  bool has_load = false;
  for (const Term& variable : term::variables(value)) {
    const std::optional<Reg> reg = isa.register_of(variable);
    if (reg) reads.set(*reg);
    has_symbol = has_symbol || isa::symbol_name(variable);
    has_load = has_load || (!reg && !isa::symbol_name(variable));
  }
  // How a word is loaded may depend on the low bits of its address.
  if (has_load) return false;
  return (reads & computed).any() || reads.count() > (has_symbol || value.is(term::Op::Var) ? 1 : 0);
}

bool is_computed_exit(const Node& node) { return node.transfer == Transfer::Exit && node.callee.empty(); }

class NodeFinder {
 public:
  NodeFinder(const Function& function, const isa::Abi& abi, const std::function<Node(size_t)>& node_at)
      : function_(function),
        entries_(*function.entries),
        abi_(abi),
        node_at_(node_at),
        tracker_(function, abi),
        nodes_(function.insns.size()),
        visits_(function.insns.size()),
        needs_trail_(std::ranges::any_of(function.insns,
                                         [&](const Instruction& insn) {
                                           const Term& target = insn.effect->target;
                                           return target && !isa::symbol_name(target) &&
                                                  !is_made_from_link(target, abi, *function.isa);
                                         })),
        names_own_code_(needs_trail_ && (!entries_.loose.empty() || function.symbols().contains(function.name))) {}

  std::vector<Node> run() {
    arrive(0, needs_trail_ ? std::optional(ReturnTracker(function_, abi_)) : std::nullopt, {}, {});
    do {
      while (!pending_.empty()) visit(pending_.extract(pending_.begin()).value());
    } while (give_all_cases());
    for (const ir::Table& table : entries_.tables) {
      if (!used_.contains(&table)) refuse(table.label);
    }
    if (!entries_.loose.empty() && !has_all_cases_) refuse(*entries_.loose.begin());
    for (size_t index = 0; index < nodes_.size(); ++index) check_computed_target(index);
    return std::move(nodes_);
  }

 private:
  struct Visit {
    bool is_reached = false;
    bool is_read = false;
    bool is_computed = false;
    bool has_stack_in_use = false;
    bool has_all_cases = false;
    std::optional<ReturnTracker>
        trail;  ///< Before the node until it is read, and then after it if it may get successors.
    Sources sources;
    RegSet computed;  ///< The registers that may hold a value for which `is_computed_value` is true.
  };

  /// A jump may add an index to the address of code, and so arrive where no label is.
  void check_computed_target(size_t index) const {
    const Visit& visit = visits_[index];
    if (!visit.has_all_cases && !unsure_.contains(index)) return;
    if (names_own_code_ && is_computed_value(function_.insns[index].effect->target, *function_.isa, visit.computed))
      throw Unsupported("it jumps to an address that it may have worked out from one of its labels");
  }

  [[noreturn]] static void refuse(const std::string& label) {
    throw Unsupported(fmt::format("the address of code within it is taken at {}, but none of its jumps goes there",
                                  label.substr(0, label.find('^'))));
  }

  void arrive(size_t index, const std::optional<ReturnTracker>& trail, const Sources& sources, const RegSet& computed) {
    if (index == nodes_.size()) return;
    Visit& visit = visits_[index];
    if (!std::exchange(visit.is_reached, true)) {
      visit.trail = trail;
      visit.sources = sources;
    } else if (!SourceTracker::merge(visit.sources, sources) && (computed & ~visit.computed).none()) {
      return;
    }
    visit.computed |= computed;
    pending_.insert(index);
  }

  void read(size_t index) {
    Visit& visit = visits_[index];
    Node& node = nodes_[index] = node_at_(index);
    if (!visit.trail) return;
    const Term target = visit.trail->follow(function_.insns[index]);
    if (node.size == 2) visit.trail->follow(function_.insns[index + 1]);
    if (is_computed_exit(node) && is_made_from_link(target, abi_, *function_.isa)) node.transfer = Transfer::Return;
    visit.is_computed = is_computed_exit(node);
    visit.has_stack_in_use = visit.trail->has_stack_in_use();
  }

  void visit(size_t index) {
    Visit& visit = visits_[index];
    if (!std::exchange(visit.is_read, true)) read(index);
    Node& node = nodes_[index];
    Sources sources = visit.sources;
    const ir::Table* const table = tracker_.follow(function_.insns[index], sources);
    if (node.size == 2) tracker_.follow(function_.insns[index + 1], sources);
    if (node.transfer == Transfer::Call)
      std::erase_if(sources, [&](const auto& known) { return !abi_.saved[known.first]; });
    if (visit.is_computed && !visit.has_all_cases && table != nullptr) {
      set_cases(index, std::array{table}, {});
    } else if (visit.is_computed && !visit.has_all_cases) {
      unsure_.insert(index);
    }
    const RegSet computed = computed_after(index);
    for (const size_t successor : node.successors()) arrive(successor, visit.trail, sources, computed);
    if (!visit.is_computed) visit.trail.reset();
  }

  RegSet computed_after(size_t index) const {
    RegSet computed = visits_[index].computed;
    for (const Instruction& insn :
         std::span(function_.insns).subspan(index, names_own_code_ ? nodes_[index].size : 0)) {
      const RegSet before = computed;
      for (const auto& [reg, value] : insn.effect->writes)
        computed[reg] = is_computed_value(value, *function_.isa, before);
    }
    return computed;
  }

  void set_cases(size_t index, std::span<const ir::Table* const> tables, std::set<std::string> labels) {
    Node& node = nodes_[index];
    node.transfer = Transfer::Table;
    node.table.clear();
    node.cases.clear();
    for (const ir::Table* table : tables) {
      used_.insert(table);
      labels.insert(table->targets.begin(), table->targets.end());
      node.table += table->text + '\n';
      node.may_leave = node.may_leave || (!table->is_closed && !visits_[index].has_stack_in_use);
    }
    for (const std::string& label : labels) node.cases.push_back({.label = label, .insn = insn_of(function_, label)});
  }

  /// A jump whose address has no known source may go to any label whose address is taken. It is a plain exit only if
  /// each of those is in a private table that another jump uses. Returns whether edges were added.
  bool give_all_cases() {
    if (!entries_.has_cases()) return false;
    std::vector<const ir::Table*> tables;
    bool is_all_known = entries_.loose.empty() && !tracker_.has_leak;
    for (const ir::Table& table : entries_.tables) {
      tables.push_back(&table);
      is_all_known = is_all_known && table.is_private && used_.contains(&table);
    }
    std::erase_if(unsure_, [&](size_t index) {
      Visit& visit = visits_[index];
      if (is_all_known && !visit.has_stack_in_use && nodes_[index].cases.empty()) return false;
      set_cases(index, tables, entries_.loose);
      nodes_[index].may_leave = !visit.has_stack_in_use;
      has_all_cases_ = visit.has_all_cases = true;
      pending_.insert(index);
      return true;
    });
    return !pending_.empty();
  }

  const Function& function_;
  const ir::Entries& entries_;
  const isa::Abi& abi_;
  const std::function<Node(size_t)>& node_at_;
  SourceTracker tracker_;
  std::vector<Node> nodes_;
  std::vector<Visit> visits_;
  bool needs_trail_;
  bool names_own_code_;
  std::set<size_t> pending_;
  std::set<size_t> unsure_;  ///< The jumps whose address has no known source.
  std::set<const ir::Table*> used_;
  bool has_all_cases_ = false;
};

}  // namespace

std::vector<Node> explore(const Function& function, const isa::Abi& abi, const std::function<Node(size_t)>& node_at) {
  return NodeFinder(function, abi, node_at).run();
}

size_t insn_of(const Function& function, const std::string& label) {
  const auto found = function.labels.find(label);
  if (found == function.labels.end())
    throw Unsupported(fmt::format("it lacks the label {}, which a table names", label));
  return found->second;
}

bool ends_path(const Function& function, size_t insn) {
  const std::vector<Instruction>& insns = function.insns;
  if (insn == 0 || insns[insn - 1].effect->has_slot) return false;
  const size_t index = insn > 1 && insns[insn - 2].effect->has_slot ? insn - 2 : insn - 1;
  const Instruction& last = insns[index];
  const isa::Effect& effect = *last.effect;
  if (effect.event == isa::Event::Trap || effect.event == isa::Event::Leave) return effect.raises.is_ones();
  if (!effect.jumps.is_ones()) return false;
  if (last.is_pinned && function.entries->dead_ends.contains(last.statement)) return true;
  if (!last.link()) return !last.is_glued || index == 0 || !hand_made_link(insns[index - 1], last);
  const auto label = function.labels.find(isa::symbol_name(effect.target).value_or(""));
  return label != function.labels.end() && label->second != 0;
}

std::optional<Reg> hand_made_link(const Instruction& first, const Instruction& jump) {
  const isa::Effect effect = effect_of(first.unconditional());
  const Term& here = first.instruction.form->isa->pc;
  if (!jump.effect->target || jump.effect->has_slot || effect.target || effect.writes.size() != 1 ||
      first.effect->predicate != jump.effect->predicate ||
      effect.writes[0].second != here + term::like(here, first.bytes() + jump.bytes()))
    return std::nullopt;
  return effect.writes[0].first;
}

}  // namespace whittle::analysis

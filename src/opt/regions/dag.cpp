#include "opt/regions/dag.hpp"

#include <numeric>
#include <ranges>

#include "heuristic/liveness.hpp"
#include "ir/instr_info.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {

Dag::Dag(const ir::InstrInfo& instr_info, const isa::Abi& abi, const ir::Function& function,
         const std::vector<Term>& entry, const RegSet& reserved)
    : isa(function.isa),
      info(&instr_info),
      literals_(function.literals),
      special_(RegSet(reserved).set(abi.stack_pointer)) {
  for (size_t reg = 0; reg < entry.size(); ++reg) {
    values.push_back({.term = entry[reg], .file = isa->registers[reg].file, .was_in = reg, .must_stay = true});
    contents_.push_back(reg);
  }
  std::ranges::copy_if(abi.scratch, std::back_inserter(usable), [&](Reg reg) { return !special_[reg]; });
}

Dag::ValueId Dag::add_value(Term term, Reg file) {
  values.push_back({.term = std::move(term), .file = file});
  return values.size() - 1;
}

Dag::Node Dag::make_node(isa::Instruction instruction, std::vector<ValueId> reads) {
  const isa::Meaning& meaning = instruction.form->meaning();
  const isa::Instruction aligned = instruction.has_symbol() ? literals_->aligned(instruction) : instruction;
  term::Substitution with_immediates;
  for (size_t i = 0; i < meaning.operands.size(); ++i) {
    const auto& [number, symbolic] = aligned.arguments[i];
    with_immediates.set(meaning.operands[i], symbolic ? symbolic->value : term::like(meaning.operands[i], number));
  }
  std::vector<Term> results(meaning.ports.size());
  std::vector<Term> roots;
  isa::Actions::each_term(meaning.actions, [&](const Term& part) { roots.push_back(part); });
  for (size_t i = 0; i < results.size(); ++i) {
    const isa::Port& port = meaning.ports[i];
    if (!port.after || !instruction.uses(port)) continue;
    const Term result = with_immediates(port.after);
    if (port.operand >= 0 || result != port.before) roots.push_back(results[i] = result);
  }

  term::Substitution known;
  for (size_t i = 0; i < results.size(); ++i) {
    const isa::Port& port = meaning.ports[i];
    const auto reads_it = [&](const Term& root) { return term::mentions(root, port.before); };
    if (port.operand < 0 && (!instruction.uses(port) || std::ranges::none_of(roots, reads_it))) reads[i] = kNone;
    if (reads[i] != kNone) known.set(port.before, values[reads[i]].term);
  }
  for (const Term& undefined : meaning.actions.undefined)
    known.set(undefined, term::variable(fmt::format("{}{}", values.size(), undefined.name()), undefined.width(),
                                        term::VariableKind::Undefined));
  Node node{.instruction = std::move(instruction), .reads = std::move(reads), .writes = {}};
  add_accesses(node, with_immediates, known);
  node.is_pinned = !node.accesses.empty();
  node.jumps = known(with_immediates(meaning.actions.jumps));
  for (size_t i = 0; i < results.size(); ++i) {
    const Reg file = isa->registers[node.instruction.register_at(meaning.ports[i])].file;
    node.writes.push_back(results[i] ? add_value(known(results[i]), file) : kNone);
  }
  return node;
}

void Dag::add_accesses(Node& node, term::Substitution& with_immediates, term::Substitution& known) const {
  const isa::Meaning& meaning = node.instruction.form->meaning();
  for (isa::Access access : meaning.actions.accesses) {
    access.guard = known(with_immediates(access.guard));
    if (access.guard.is_zero() && !meaning.actions.predicate) continue;
    access.address = known(with_immediates(access.address));
    access.requested = known(with_immediates(access.requested));
    const auto literal = access.is_store ? std::nullopt : literals_->load(access.address, access.bytes());
    if (access.is_store) {
      access.value = known(with_immediates(access.value));
    } else {
      const Term loaded =
          term::variable(fmt::format("{}.{}", access.value.name(), values.size()), access.value.width());
      known.set(std::exchange(access.value, loaded), literal.value_or(loaded));
    }
    if (!literal) node.accesses.push_back(std::move(access));
  }
}

Dag::Node Dag::node_for(const ir::Instruction& insn) {
  const std::vector<isa::Port>& ports = insn.instruction.form->meaning().ports;
  std::vector<ValueId> reads;
  reads.reserve(ports.size());
  for (const isa::Port& port : ports)
    reads.push_back(port.is_read ? contents_[insn.instruction.register_at(port)] : kNone);
  Node node = make_node(insn.instruction, std::move(reads));
  const isa::Effect& effect = *insn.effect;
  node.is_pinned = node.is_pinned || effect.transfers() || effect.written.none() || (effect.written & special_).any();
  for (size_t i = 0; i < ports.size(); ++i) {
    const Reg reg = insn.instruction.register_at(ports[i]);
    if (isa->registers[reg].is_wired) node.writes[i] = kNone;
    if (node.writes[i] == kNone) continue;
    contents_[reg] = node.writes[i];
    values[node.writes[i]].was_in = reg;
    values[node.writes[i]].must_stay = special_[reg] || effect.target;
    if (!special_[reg] && !effect.target && !contains(usable, reg)) usable.push_back(reg);
  }
  return node;
}

/// What follows a copy reads its source. The copy's node then stays only if the flags that it sets are read.
void Dag::note_copy(const isa::Effect& effect, const std::vector<ValueId>& before) {
  if (effect.touches_memory() || effect.transfers() || (effect.written & ~isa->flags).count() != 1) return;
  for (const auto& [reg, value] : effect.writes) {
    const auto source = std::ranges::find_if(isa->registers, [&](const isa::Register& other) {
      return other.value == value && other.file == isa->registers[reg].file;
    });
    const auto from = static_cast<size_t>(source - isa->registers.begin());
    if (source != isa->registers.end() && !special_[reg] && !special_[from]) contents_[reg] = before[from];
  }
}

void Dag::append(std::span<const ir::Instruction> insns) {
  for (const ir::Instruction& insn : insns) {
    const std::vector<ValueId> before = contents_;
    Node node = node_for(insn);
    note_copy(*insn.effect, before);
    if (insn.effect->target) {
      jump = std::move(node);
    } else {
      nodes.push_back(std::move(node));
    }
  }
}

void Dag::keep(const RegSet& live) {
  for (const Reg reg : isa::members(live & isa->writable())) exits.emplace_back(reg, contents_[reg]);
}

std::vector<Bits> Dag::demanded() const {
  std::vector<Bits> bits(values.size());
  for (const auto& [reg, value] : exits)
    bits[value] |= exit_demands.empty() || exit_demands[reg] == 0 ? ~Bits{0} : exit_demands[reg];
  const auto follow = [&](const Node& node) {
    heuristic::DemandedBits needed{std::vector<Bits>(isa->registers.size())};
    const std::vector<isa::Port>& ports = node.ports();
    for (size_t i = 0; i < ports.size(); ++i) {
      const ValueId value = node.writes[i];
      if (value != kNone)
        needed.masks[node.instruction.register_at(ports[i])] = values[value].must_stay ? ~Bits{0} : bits[value];
    }
    heuristic::demand_inputs(*isa, *shared_effect_of(node.instruction), needed);
    for (size_t i = 0; i < ports.size(); ++i) {
      if (node.reads[i] != kNone) bits[node.reads[i]] |= needed[node.instruction.register_at(ports[i])];
    }
  };
  if (jump) follow(*jump);
  std::ranges::for_each(std::views::reverse(nodes), follow);
  return bits;
}

std::vector<Dag::Node> Dag::make_lines(const std::vector<isa::Instruction>& lines, Reg from, ValueId value) {
  std::vector<ValueId> held(contents_.size());
  std::iota(held.begin(), held.end(), 0);
  held[from] = value;
  std::vector<Node> made;
  for (const isa::Instruction& line : lines) {
    const std::vector<isa::Port>& ports = line.form->meaning().ports;
    std::vector<ValueId> reads;
    reads.reserve(ports.size());
    for (const isa::Port& port : ports) reads.push_back(port.is_read ? held[line.register_at(port)] : kNone);
    const Node& node = made.emplace_back(make_node(line, std::move(reads)));
    for (size_t i = 0; i < ports.size(); ++i) {
      if (node.writes[i] != kNone) held[line.register_at(ports[i])] = node.writes[i];
    }
  }
  return made;
}

std::optional<Dag::Node> Dag::make_copy(ValueId value, const RegSet& to) {
  const Value& source = values[value];
  const auto is_alike = [&](Reg reg) { return isa->registers[reg].file == source.file; };
  // Each way to copy may take only some registers, so it is tried on a likely pair.
  std::vector<Reg> likely = usable;
  std::ranges::copy(isa::members(to), std::back_inserter(likely));
  const auto into = std::ranges::find_if(likely, [&](Reg reg) { return is_alike(reg) && to[reg]; });
  if (into == likely.end()) return std::nullopt;
  std::vector<Reg> sources = usable;
  if (source.was_in && (source.must_stay || !contains(usable, *source.was_in)))
    sources.insert(sources.begin(), *source.was_in);
  const auto from = std::ranges::find_if(sources, [&](Reg reg) { return is_alike(reg) && reg != *into; });
  if (from == sources.end()) return std::nullopt;
  for (const ir::Instruction& move : info->moves(*into, *from)) {
    const Term wanted = values[value].term;
    Node copy = make_lines({move.instruction}, *from, value)[0];
    if (values[written(copy, values[value].file)].term == wanted) return copy;
  }
  return std::nullopt;
}

Dag::ValueId Dag::written(const Node& node, Reg file) const {
  ValueId found = kNone;
  for (const ValueId value : node.writes) found = value != kNone && values[value].file == file ? value : found;
  return found;
}

bool Dag::is_constant(const Node& node) const {
  return std::ranges::all_of(node.writes,
                             [&](ValueId value) { return value == kNone || values[value].term.is_const(); });
}

void Dag::replace_uses(ValueId old_value, ValueId new_value) {
  for (Node& node : nodes) std::ranges::replace(node.reads, old_value, new_value);
  if (jump) std::ranges::replace(jump->reads, old_value, new_value);
  for (auto& [reg, value] : exits) value = value == old_value ? new_value : value;
}

void Dag::remove_dead_nodes() {
  std::vector<int> uses(values.size());
  const auto count_reads = [&](const Node& node, int count) {
    for (const ValueId value : node.reads) {
      if (value != kNone) uses[value] += count;
    }
  };
  for (const auto& [reg, value] : exits) ++uses[value];
  if (jump) count_reads(*jump, 1);
  for (const Node& node : nodes) count_reads(node, 1);
  const auto is_used = [&](ValueId value) { return value != kNone && uses[value] > 0; };
  // New code may stand after its users, so one sweep is not enough.
  for (size_t before = SIZE_MAX; std::exchange(before, nodes.size()) != nodes.size();) {
    for (size_t i = nodes.size(); i-- > 0;) {
      if (nodes[i].is_pinned || std::ranges::any_of(nodes[i].writes, is_used)) continue;
      count_reads(nodes[i], -1);
      nodes.erase(nodes.begin() + static_cast<ptrdiff_t>(i));
    }
  }
}

}  // namespace whittle::opt

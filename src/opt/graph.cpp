#include "opt/graph.hpp"

#include <ranges>

#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {

Graph::Graph(const isa::Target& for_target, const std::vector<Term>& entry, const RegSet& reserved)
    : target(&for_target), special_(RegSet(reserved).set(for_target.abi.stack_pointer)) {
  for (size_t reg = 0; reg < entry.size(); ++reg) {
    values.push_back({.term = entry[reg], .file = target->isa->registers[reg].file, .was_in = reg, .must_stay = true});
    contents_.push_back(reg);
  }
  std::ranges::copy_if(target->abi.scratch, std::back_inserter(usable), [&](Reg reg) { return !special_[reg]; });
}

Graph::Node Graph::make_node(isa::Instruction instruction, std::vector<ValueId> reads) {
  const isa::Form& form = *instruction.form;
  const isa::Meaning& meaning = form.meaning();
  term::Substitution known;
  for (size_t i = 0; i < reads.size(); ++i) {
    if (reads[i] != kNone) known.set(meaning.ports[i].before, values[reads[i]].term);
  }
  for (size_t i = 0; i < meaning.operands.size(); ++i) {
    const auto& [number, symbolic] = instruction.arguments[i];
    known.set(meaning.operands[i], symbolic ? symbolic->value : term::like(meaning.operands[i], number));
  }
  for (const Term& undefined : meaning.actions.undefined)
    known.set(undefined, term::variable(fmt::format("?{}{}", values.size(), undefined.name()), undefined.width()));
  for (const isa::Access& access : meaning.actions.accesses) {
    if (!access.is_store)
      known.set(access.value,
                term::variable(fmt::format("{}.{}", access.value.name(), values.size()), access.value.width()));
  }
  Node node{.instruction = std::move(instruction), .reads = std::move(reads), .writes = {}};
  for (const isa::Port& port : meaning.ports) {
    node.writes.push_back(port.after ? values.size() : kNone);
    if (port.after)
      values.push_back(
          {.term = known(port.after), .file = form.isa->registers[node.instruction.register_at(port)].file});
  }
  return node;
}

Graph::Node Graph::node_for(const code::Step& step) {
  const std::vector<isa::Port>& ports = step.instruction.form->meaning().ports;
  std::vector<ValueId> reads;
  reads.reserve(ports.size());
  for (const isa::Port& port : ports)
    reads.push_back(port.is_read ? contents_[step.instruction.register_at(port)] : kNone);
  Node node = make_node(step.instruction, std::move(reads));
  const isa::Effect& effect = *step.effect;
  node.is_pinned =
      effect.touches_memory() || effect.transfers() || effect.written.none() || (effect.written & special_).any();
  for (size_t i = 0; i < ports.size(); ++i) {
    const Reg reg = step.instruction.register_at(ports[i]);
    if (is_wired(reg)) node.writes[i] = kNone;
    if (node.writes[i] == kNone) continue;
    contents_[reg] = node.writes[i];
    values[node.writes[i]].was_in = reg;
    values[node.writes[i]].must_stay = special_[reg] || effect.target;
    if (!special_[reg] && !effect.target && !contains(usable, reg)) usable.push_back(reg);
  }
  return node;
}

void Graph::append(std::span<const code::Step> steps) {
  const isa::Isa& isa = *target->isa;
  for (const code::Step& step : steps) {
    const isa::Effect& effect = *step.effect;
    if (jump && step.instruction == isa::parse_one(isa, isa.dialect.nop)) continue;
    if (effect.writes.size() == 1 && !effect.touches_memory() && !effect.transfers()) {
      const auto& [reg, value] = effect.writes[0];
      const auto source = std::ranges::find_if(isa.registers, [&](const isa::Register& other) {
        return other.value == value && other.file == isa.registers[reg].file;
      });
      const auto from = static_cast<size_t>(source - isa.registers.begin());
      if (source != isa.registers.end() && !special_[reg] && !special_[from]) {
        contents_[reg] = contents_[from];
        if (!contains(usable, reg)) usable.push_back(reg);
        continue;
      }
    }
    Node node = node_for(step);
    if (effect.target) {
      jump = std::move(node);
    } else {
      nodes.push_back(std::move(node));
    }
  }
}

void Graph::keep(const RegSet& live) {
  for (const Reg reg : isa::members(live & target->isa->writable())) exits.emplace_back(reg, contents_[reg]);
}

RegSet Graph::unread() const {
  RegSet found;
  for (size_t reg = 0; reg < contents_.size(); ++reg) {
    const auto reads_it = [&](const Node& node) { return contains(node.reads, contents_[reg]); };
    const bool is_copy = values[contents_[reg]].was_in != reg;
    const bool is_junk = values[contents_[reg]].term.name().starts_with('?');
    found[reg] = contents_[reg] != reg && !is_junk && (is_copy || std::ranges::none_of(nodes, reads_it));
  }
  return found;
}

std::optional<Graph::Node> Graph::make_copy(ValueId value) {
  const isa::Isa& isa = *target->isa;
  std::vector<Reg> pair;
  std::ranges::copy_if(usable, std::back_inserter(pair),
                       [&](Reg reg) { return isa.registers[reg].file == values[value].file; });
  if (isa.dialect.moves.empty() || pair.size() < 2) return std::nullopt;
  const isa::Parsed parsed =
      isa::parse(isa, fmt::format(fmt::runtime(isa.dialect.moves[0]), isa::print_register(isa, pair[0]),
                                  isa::print_register(isa, pair[1])));
  if (parsed.instructions.size() != 1) return std::nullopt;
  const isa::Instruction& move = parsed.instructions[0];
  std::vector<ValueId> reads;
  for (const isa::Port& port : move.form->meaning().ports) {
    const ValueId read = move.register_at(port) == pair[1] ? value : move.register_at(port);
    reads.push_back(port.is_read ? read : kNone);
  }
  return make_node(move, std::move(reads));
}

void Graph::replace_uses(ValueId old_value, ValueId new_value) {
  for (Node& node : nodes) std::ranges::replace(node.reads, old_value, new_value);
  if (jump) std::ranges::replace(jump->reads, old_value, new_value);
  for (auto& [reg, value] : exits) value = value == old_value ? new_value : value;
}

void Graph::remove_dead_nodes() {
  const auto is_used = [&](ValueId value) {
    const auto reads_it = [&](const Node& node) { return contains(node.reads, value); };
    return value != kNone && (contains(exits | std::views::values, value) || (jump && reads_it(*jump)) ||
                              std::ranges::any_of(nodes, reads_it));
  };
  for (size_t i = nodes.size(); i-- > 0;) {
    if (!nodes[i].is_pinned && std::ranges::none_of(nodes[i].writes, is_used))
      nodes.erase(nodes.begin() + static_cast<ptrdiff_t>(i));
  }
}

}  // namespace whittle::opt

#include "opt/regions/multiple_accesses.hpp"

#include <ranges>
#include <set>

#include "ir/own_literals.hpp"
#include "isa/encoding.hpp"
#include "isa/shorthand.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

/// A node that loads or stores one register, as it is.
struct WordNode {
  size_t index = 0;
  bool is_store = false;
  Dag::ValueId data = Dag::kNone;
  Dag::ValueId base = Dag::kNone;  ///< There is none for a literal.
  Term address;
};
/// Such nodes for neighbouring words, in the order of their addresses.
using WordRun = std::vector<WordNode>;

std::optional<WordNode> literal_node(const Dag& dag, size_t index) {
  const Dag::Node& node = dag.nodes[index];
  const isa::Instruction& load = node.instruction;
  const std::vector<isa::Access>& accesses = load.form->meaning().actions.accesses;
  if (node.is_pinned || !load.has_symbol() || accesses.size() != 1 || 8 * accesses[0].bytes() != dag.isa->word ||
      node.writes.size() != 1 || isa::label_operand(load) == load.arguments.size())
    return std::nullopt;
  return WordNode{
      .index = index, .data = node.writes[0], .address = load.arguments[isa::label_operand(load)].symbolic->value};
}

/// Multiple accesses fault at a misaligned address, or ignore its low bits. So the single one must do so too.
std::optional<WordNode> access_node(const Dag& dag, size_t index) {
  const Dag::Node& node = dag.nodes[index];
  if (node.accesses.size() != 1 || node.instruction.has_symbol()) return std::nullopt;
  const isa::Access& access = node.accesses[0];
  const bool needs_alignment =
      access.address != access.requested || !node.instruction.form->meaning().actions.fault.is_zero();
  const auto find = [&](const std::vector<Dag::ValueId>& values, const auto& fits) {
    const auto found = std::ranges::find_if(
        values, [&](Dag::ValueId value) { return value != Dag::kNone && fits(dag.values[value].term); });
    return found == values.end() ? Dag::kNone : *found;
  };
  const WordNode word{
      .index = index,
      .is_store = access.is_store,
      .data = find(access.is_store ? node.reads : node.writes, [&](const Term& any) { return any == access.value; }),
      .base =
          find(node.reads,
               [&](const Term& any) { return any.width() == dag.isa->word && (access.requested - any).is_const(); }),
      .address = access.requested};
  const bool writes_more =
      std::ssize(node.writes) - std::ranges::count(node.writes, Dag::kNone) > (access.is_store ? 0 : 1);
  const bool fits = needs_alignment && access.guard.is_ones() && 8 * access.bytes() == dag.isa->word && !writes_more;
  return fits && word.data != Dag::kNone && word.base != Dag::kNone ? std::optional(word) : std::nullopt;
}

void add_runs(std::vector<WordNode> nodes, unsigned word, size_t least, std::vector<WordRun>& runs) {
  while (!nodes.empty()) {
    WordRun run{nodes[0]};
    nodes.erase(nodes.begin());
    for (const int step : {1, -1}) {
      const auto is_next = [&](const WordNode& any) {
        const Term& end = (step > 0 ? run.back() : run.front()).address;
        return any.address == end + term::like(end, static_cast<Bits>(int64_t{step} * word / 8));
      };
      for (auto next = std::ranges::find_if(nodes, is_next); next != nodes.end();
           next = std::ranges::find_if(nodes, is_next)) {
        run.insert(step > 0 ? run.end() : run.begin(), *next);
        nodes.erase(next);
      }
    }
    if (run.size() >= least) runs.push_back(std::move(run));
  }
}

std::vector<WordRun> runs_in(const Dag& dag, bool has_plain_memory) {
  // The address of a literal takes an instruction too.
  constexpr size_t kLeastLiterals = 3;
  std::vector<WordRun> runs;
  std::vector<WordNode> literals;
  std::vector<WordNode> alike;  // Loads, or stores, with no other access between them.
  for (size_t index = 0; index < dag.nodes.size(); ++index) {
    if (const auto literal = literal_node(dag, index)) literals.push_back(*literal);
    if (!dag.nodes[index].is_pinned || !has_plain_memory) continue;
    const std::optional<WordNode> next = access_node(dag, index);
    const bool follows = next && !alike.empty() && next->is_store == alike[0].is_store && next->base == alike[0].base;
    if (!follows) add_runs(std::exchange(alike, {}), dag.isa->word, 2, runs);
    if (next) alike.push_back(*next);
  }
  add_runs(std::move(alike), dag.isa->word, 2, runs);
  add_runs(std::move(literals), dag.isa->word, kLeastLiterals, runs);
  return runs;
}

/// Makes the graph with one instruction for a run.
class RunMerger {
 public:
  RunMerger(Dag dag, const WordRun& run) : dag_(std::move(dag)), run_(run) {}

  /// `registers` are for the words, in ascending order.
  std::optional<Dag> merge(const isa::Form& form, std::span<const Reg> registers, Reg base) && {
    const Dag::ValueId address = run_[0].base == Dag::kNone ? load_address(base) : run_[0].base;
    const Term offset = address == Dag::kNone ? Term() : run_[0].address - dag_.values[address].term;
    const int64_t distance = offset && offset.is_const() ? term::as_signed(offset.value(), offset.width()) : 0;
    const auto instruction = offset ? multiple_access(form, registers, base, distance) : std::nullopt;
    if (!instruction || shared_effect_of(*instruction)->transfers()) return std::nullopt;
    std::vector<Dag::ValueId> reads;
    for (const isa::Port& port : instruction->form->meaning().ports) {
      const Reg reg = instruction->register_at(port);
      const auto word = static_cast<size_t>(std::ranges::find(registers, reg) - registers.begin());
      const bool is_data = run_[0].is_store && word < run_.size() && instruction->uses(port);
      reads.push_back(is_data ? run_[word].data : Dag::kNone);
      if (port.is_read && !is_data) reads.back() = reg == base && port.operand >= 0 ? address : reg;
    }
    const Dag::Node& node = added_.emplace_back(dag_.make_node(*instruction, std::move(reads)));
    if (!makes_the_accesses(node) || !deliver(node, registers)) return std::nullopt;
    replace_nodes();
    return std::move(dag_);
  }

 private:
  Dag::ValueId load_address(Reg base) {
    const isa::Instruction& first = dag_.nodes[run_[0].index].instruction;
    for (const isa::Form* form : dag_.info->address_loads()) {
      isa::Instruction instruction{.form = form, .arguments = isa::Arguments(form->operands.size())};
      for (size_t i = 0; i < form->operands.size(); ++i) {
        if (form->operands[i].is_register()) instruction.arguments[i].value = base;
      }
      instruction.arguments[isa::label_operand(instruction)] = first.arguments[isa::label_operand(first)];
      if (!isa::solve_fields(instruction)) continue;
      const Dag::ValueId address = added_.emplace_back(dag_.make_node(std::move(instruction), {Dag::kNone})).writes[0];
      // The load must overwrite the address (see `ir::loads_through`).
      dag_.values[address].was_in = base;
      dag_.values[address].must_stay = true;
      return address;
    }
    return Dag::kNone;
  }

  bool makes_the_accesses(const Dag::Node& node) const {
    const auto is_same = [&](const isa::Access& access, const WordNode& word) {
      return access.is_store == word.is_store && access.requested == word.address &&
             (!word.is_store || access.value == dag_.values[word.data].term);
    };
    return run_[0].base == Dag::kNone ? node.accesses.empty() : std::ranges::equal(node.accesses, run_, is_same);
  }

  /// Hands what the node writes to those that read the old loads, or an addition that gives its new base.
  bool deliver(const Dag::Node& node, std::span<const Reg> registers) {
    size_t loaded = 0;
    for (size_t port = 0; port < node.writes.size(); ++port) {
      const Dag::ValueId made = node.writes[port];
      if (made == Dag::kNone) continue;
      const Reg reg = node.instruction.register_at(node.ports()[port]);
      const auto word = static_cast<size_t>(std::ranges::find(registers, reg) - registers.begin());
      if (!run_[0].is_store && word < run_.size()) {
        const bool is_literal = run_[0].base == Dag::kNone;
        if (is_literal && dag_.values[made].term != dag_.values[run_[word].data].term) return false;
        dag_.replace_uses(run_[word].data, made);
        ++loaded;
        continue;
      }
      for (const Dag::Node& other : dag_.nodes) {
        const Dag::ValueId sum = other.is_pinned ? Dag::kNone : dag_.written(other, dag_.values[made].file);
        if (sum != Dag::kNone && dag_.values[sum].term == dag_.values[made].term) dag_.replace_uses(sum, made);
      }
    }
    return loaded == (run_[0].is_store ? 0 : run_.size());
  }

  void replace_nodes() {
    const auto [first, last] = std::ranges::minmax(run_ | std::views::transform(&WordNode::index));
    std::vector<Dag::Node> nodes;
    for (size_t index = 0; index < dag_.nodes.size(); ++index) {
      if (index == (run_[0].is_store ? last : first)) std::ranges::move(added_, std::back_inserter(nodes));
      if (std::ranges::find(run_, index, &WordNode::index) == run_.end()) nodes.push_back(std::move(dag_.nodes[index]));
    }
    dag_.nodes = std::move(nodes);
  }

  Dag dag_;
  const WordRun& run_;
  std::vector<Dag::Node> added_;
};

/// Registers to try for the words of a run: those that they had, and the first of the usable ones besides its base.
std::vector<std::vector<Reg>> registers_for(const Dag& dag, const WordRun& run, std::optional<Reg> base) {
  std::set<Reg> own;
  for (const WordNode& word : run) own.insert(dag.values[word.data].was_in.value_or(0));
  std::set<Reg> others;
  for (const Reg reg : dag.usable) {
    if (others.size() < run.size() && reg != base && dag.isa->registers[reg].file == dag.values[run[0].data].file)
      others.insert(reg);
  }
  std::vector<std::vector<Reg>> choices;
  for (const std::set<Reg>& set : std::set{own, others}) {
    if (set.size() == run.size()) choices.emplace_back(set.begin(), set.end());
  }
  return choices;
}

}  // namespace

std::optional<isa::Instruction> multiple_access(const isa::Form& form, std::span<const Reg> registers, Reg base,
                                                int64_t offset) {
  isa::Instruction instruction{.form = &form, .arguments = isa::Arguments(form.operands.size())};
  auto left = std::ranges::count_if(form.operands, &isa::Operand::is_register);
  for (size_t i = 0, next = 0; i < form.operands.size(); ++i) {
    const isa::Operand& operand = form.operands[i];
    Bits& value = instruction.arguments[i].value;
    if (operand.is_register()) {
      value = --left == 0 || next == registers.size() ? base : registers[next++];
    } else if (operand.kind == isa::Operand::Kind::List) {
      for (const Reg reg : registers) {
        if (!operand.registers->members[reg]) return std::nullopt;
        value |= Bits{1} << operand.registers->code_of(reg);
      }
    } else if (operand.kind != isa::Operand::Kind::Field) {
      value = static_cast<Bits>(offset) & term::ones(operand.width);
    }
  }
  return isa::solve_fields(instruction) ? std::optional(isa::shortened(std::move(instruction))) : std::nullopt;
}

std::vector<Dag> with_multiple_accesses(const Dag& dag, bool has_plain_memory) {
  std::vector<Dag> dags;
  if (dag.info->multiple_accesses().empty()) return dags;
  for (const WordRun& run : runs_in(dag, has_plain_memory)) {
    const std::optional<Reg> old_base = run[0].base == Dag::kNone ? std::nullopt : dag.values[run[0].base].was_in;
    for (const std::vector<Reg>& registers : registers_for(dag, run, old_base)) {
      const Reg base = old_base.value_or(registers.back());
      // An interrupt makes some cores repeat a load after it has changed its base.
      if (contains(std::span(registers).first(registers.size() - (run[0].is_store ? 0 : 1)), base)) continue;
      for (const isa::Form* form : dag.info->multiple_accesses()) {
        const std::optional<isa::Instruction> trial = multiple_access(*form, registers, base, 0);
        if (!trial || shared_effect_of(*trial)->accesses.size() != run.size() ||
            shared_effect_of(*trial)->accesses[0].is_store != run[0].is_store)
          continue;
        if (std::optional<Dag> merged = RunMerger(dag, run).merge(*form, registers, base))
          dags.push_back(*std::move(merged));
      }
    }
  }
  return dags;
}

}  // namespace whittle::opt

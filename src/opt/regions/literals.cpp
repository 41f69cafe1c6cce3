#include "opt/regions/literals.hpp"

#include <fmt/format.h>

#include <cmath>

#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

/// The words that some instruction might turn into `bits`: its halves, and its value as a float of either size.
std::vector<Bits> seeds_of(Bits bits, unsigned word) {
  std::vector<Bits> seeds{bits & term::ones(word), (bits >> 32) & term::ones(word)};
  for (const double number : {double{std::bit_cast<float>(static_cast<uint32_t>(bits))}, std::bit_cast<double>(bits)}) {
    if (std::abs(number) < static_cast<double>(term::sign_bit(word)))
      seeds.push_back(static_cast<Bits>(static_cast<int64_t>(number)) & term::ones(word));
  }
  return seeds;
}

/// An instruction of this form that gives `to` the value `wanted` when `from` holds `seed`, and does nothing else.
std::optional<isa::Instruction> transfer(const isa::Form& form, Reg from, Bits seed, Reg to, const Term& wanted) {
  const isa::Isa& isa = *form.isa;
  const auto takes = [&](Reg reg) {
    return [reg](const isa::Operand& operand) { return operand.is_register() && operand.registers->members[reg]; };
  };
  if (form.is_alias() || form.operands.size() != 2 || std::ranges::count_if(form.operands, takes(from)) != 1 ||
      std::ranges::count_if(form.operands, takes(to)) != 1)
    return std::nullopt;
  isa::Instruction instruction{.form = &form, .arguments = {}};
  for (const isa::Operand& operand : form.operands)
    instruction.arguments.push_back({.value = takes(to)(operand) ? to : from});
  if (!isa::solve_fields(instruction)) return std::nullopt;
  const isa::Effect effect = effect_of(instruction);
  const auto given = [&](const Term& t) {
    return term::substitute(t, isa.registers[from].value, term::constant(seed, isa.word));
  };
  const auto is_right = [&](const auto& write) {
    return given(write.second) == (write.first == to ? wanted : isa.registers[write.first].value);
  };
  const bool fits =
      effect.written[to] && !effect.touches_memory() && !effect.transfers() && given(effect.fault).is_zero();
  return fits && std::ranges::all_of(effect.writes, is_right) ? std::optional(instruction) : std::nullopt;
}

void add_builds(const Dag& dag, size_t load, Dag::ValueId literal, Reg scratch, std::vector<Dag>& dags) {
  const isa::Isa& isa = *dag.isa;
  const Dag::Value& wanted = dag.values[literal];
  for (const Bits seed : seeds_of(wanted.term.value(), isa.word)) {
    for (const isa::Form& form : isa.forms) {
      std::optional<isa::Instruction> last = transfer(form, scratch, seed, wanted.was_in.value_or(0), wanted.term);
      if (!last) continue;
      const auto wired = std::ranges::find(isa.registers, term::constant(seed, isa.word), &isa::Register::value);
      std::vector<isa::Instruction> lines;
      if (wired == isa.registers.end())
        lines =
            isa::parse(isa, fmt::format(fmt::runtime(isa.dialect.constant), isa::print_register(isa, scratch), seed))
                .instructions;
      lines.push_back(std::move(*last));
      Dag& built = dags.emplace_back(dag);
      const std::vector<Dag::Node> nodes = built.make_lines(
          lines, scratch, wired == isa.registers.end() ? scratch : static_cast<size_t>(wired - isa.registers.begin()));
      const Dag::ValueId made = built.written(nodes.back(), wanted.file);
      built.values[made].was_in = wanted.was_in;
      built.replace_uses(literal, made);
      built.nodes.insert(built.nodes.begin() + static_cast<ptrdiff_t>(load), nodes.begin(), nodes.end());
      break;
    }
  }
}

}  // namespace

std::vector<Dag> with_literals_built(const Dag& dag, const isa::Abi& abi) {
  std::vector<Dag> dags;
  const Reg integers = dag.isa->registers[abi.stack_pointer].file;
  for (size_t index = 0; index < dag.nodes.size() && !dag.isa->dialect.constant.empty(); ++index) {
    const Dag::Node& node = dag.nodes[index];
    if (node.is_pinned || !node.instruction.has_symbol() || !dag.is_constant(node)) continue;
    for (const Dag::ValueId value : node.writes) {
      if (value != Dag::kNone && dag.values[value].file != integers)
        add_builds(dag, index, value, abi.scratch[0], dags);
    }
  }
  return dags;
}

}  // namespace whittle::opt

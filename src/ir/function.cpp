#include "ir/function.hpp"

#include <fmt/format.h>

#include <numeric>
#include <ranges>

#include "ir/own_literals.hpp"
#include "ir/prefixes.hpp"
#include "isa/syntax.hpp"
#include "term/walk.hpp"

namespace whittle::ir {

unsigned Instruction::length() const {
  return instruction.form->is(isa::spec::Entry::Kind::Pseudo)
             ? static_cast<unsigned>(instruction.form->unit_bytes.size())
             : 1;
}

isa::Instruction Instruction::unconditional() const {
  isa::Instruction always = instruction;
  always.form = &always.form->always();
  return always;
}

std::vector<Instruction> in_place_of(std::span<const Instruction> old, std::vector<isa::Instruction> code) {
  std::vector<const Instruction*> left;
  std::vector<const Instruction*> accessing;
  for (const Instruction& insn : old) {
    left.push_back(&insn);
    if (insn.effect->touches_memory() && insn.effect->reads.any()) accessing.push_back(&insn);
  }
  size_t statement = old.empty() ? 0 : std::ranges::min(old, {}, &Instruction::statement).statement;
  std::vector<Instruction> made;
  made.reserve(code.size());
  for (isa::Instruction& instruction : code) {
    Instruction& insn = made.emplace_back(std::move(instruction), statement);
    const auto is_like = [&](const Instruction* other) {
      return insn.effect->target ? insn.effect->target == other->effect->target
                                 : insn.instruction.form == other->instruction.form;
    };
    auto kin = std::ranges::find(left, insn.instruction, &Instruction::instruction);
    if (kin == left.end()) kin = std::ranges::find_if(left, is_like);
    if (kin == left.end()) continue;
    statement = insn.statement = (*kin)->statement;
    insn.probability = (*kin)->probability;
    left.erase(kin);
  }
  // Accesses keep their order, unless one has gone.
  const auto accesses = [](const Instruction& insn) {
    return insn.effect->touches_memory() && insn.effect->reads.any();
  };
  const bool has_all = std::ranges::count_if(made, accesses) == std::ssize(accessing);
  for (auto next = accessing.begin(); Instruction& insn : made | std::views::filter(accesses)) {
    const auto same = std::ranges::find(accessing, insn.instruction, &Instruction::instruction);
    const auto kin = has_all ? next++ : same;
    if (kin != accessing.end() && (*kin)->frame_offsets.size() == insn.effect->accesses.size())
      insn.frame_offsets = (*kin)->frame_offsets;
  }
  return made;
}

Function Function::with(size_t first, size_t last, Fragment code) const {
  std::vector<Instruction> plain =
      in_place_of(std::span(insns).subspan(first, last - first), std::move(code.instructions));
  // No prefix may cover the target of a branch, so each stretch between two gets its own.
  std::set<size_t> cuts{plain.size()};
  for (const auto& [from, to] : code.branches) cuts.insert({from, to});
  std::map<size_t, size_t> places;
  std::vector<Instruction> made;
  for (size_t start = 0; const size_t end : cuts) {
    std::vector<Instruction> stretch(plain.begin() + static_cast<ptrdiff_t>(start),
                                     plain.begin() + static_cast<ptrdiff_t>(end));
    add_prefixes(stretch, std::identity());
    made.insert(made.end(), stretch.begin(), stretch.end());
    places[start = end] = made.size();
  }
  Function result = *this;
  for (auto& [label, index] : result.labels) {
    if (index > first) index = std::max(index, last) - last + first + made.size();
  }
  const auto start = result.insns.begin() + static_cast<ptrdiff_t>(first);
  result.insns.insert(result.insns.erase(start, start + static_cast<ptrdiff_t>(last - first)), made.begin(),
                      made.end());
  for (const auto& [from, to] : code.branches) {
    result.aim(first + places[from], result.add_label(first + places[to]));
    result.insns[first + places[from]].probability.reset();
  }
  result.relax();
  return result;
}

Function Function::without_code() const {
  Function result = *this;
  result.insns = {};
  result.labels.clear();
  return result;
}

std::string Function::add_label(size_t index) {
  const unsigned number = spare_label++;
  std::string label = new_label(number);
  labels[label] = index;
  new_labels[label] = number;
  return label;
}

std::string new_label(size_t number) { return fmt::format("{}^new", number); }

std::shared_ptr<const isa::Symbolic> Function::operand_for(const std::string& label, size_t index) const {
  const auto number = new_labels.find(label);
  if (number == new_labels.end()) return isa::symbolic(label, isa->word);
  return std::make_shared<isa::Symbolic>(
      isa::Symbolic{.value = isa::symbol(label, isa->word),
                    .text = fmt::format("{}{}", number->second, labels.at(label) > index ? 'f' : 'b')});
}

void Function::aim(size_t index, const std::string& label) {
  Instruction& jump = insns[index];
  for (isa::Argument& argument : jump.instruction.arguments) {
    if (argument.symbolic) argument.symbolic = operand_for(label, index);
  }
  jump.effect = shared_effect_of(jump.instruction);
}

std::vector<std::string> Function::entry_labels() const {
  std::vector<std::string> names;
  for (const auto& [label, insn] : labels) {
    if (insn == 0) names.push_back(label);
  }
  return names;
}

std::set<std::string> Function::symbols() const {
  std::set<std::string> names;
  for (const Instruction& insn : insns) {
    for (const isa::Argument& argument : insn.instruction.arguments) {
      if (!argument.symbolic) continue;
      for (const Term& symbol : term::variables(argument.symbolic->value))
        names.insert(isa::symbol_name(symbol).value_or(""));
    }
  }
  return names;
}

unsigned Function::bytes() const {
  return std::accumulate(insns.begin(), insns.end(), bytes_of_own_literals(*this),
                         [&](unsigned sum, const Instruction& insn) {
                           return sum + insn.bytes() + (insn.is_padded ? padding_bytes() : 0);
                         });
}

unsigned Function::length() const {
  return std::accumulate(insns.begin(), insns.end(), 0U,
                         [](unsigned sum, const Instruction& insn) { return sum + insn.length(); });
}

std::vector<std::string> listing(const Function& function) {
  std::multimap<size_t, std::string> targets;
  std::set<std::string> seen{function.name};
  for (const Instruction& insn : function.insns) {
    const auto name = insn.effect->target ? isa::symbol_name(insn.effect->target) : std::nullopt;
    if (name && function.labels.contains(*name) && seen.insert(*name).second) {
      targets.emplace(function.labels.at(*name), name->substr(0, name->find('^')));
    }
  }
  std::vector<std::string> lines;
  for (size_t i = 0; i < function.insns.size(); ++i) {
    for (auto [label, end] = targets.equal_range(i); label != end; ++label) lines.push_back(label->second + ':');
    lines.push_back(isa::print(function.insns[i].instruction));
  }
  return lines;
}

}  // namespace whittle::ir

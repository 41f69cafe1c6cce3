#include "ir/function.hpp"

#include <fmt/format.h>

#include <numeric>

#include "ir/own_literals.hpp"
#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "term/walk.hpp"

namespace whittle::ir {

namespace {

/// Each new instruction takes the statement of an old one that is the same, or else of the same form. A jump takes the
/// odds of one to the same place.
std::vector<Instruction> heirs_of(std::vector<Instruction> old, std::vector<isa::Instruction> code, size_t anchor) {
  std::vector<Instruction> made;
  made.reserve(code.size());
  for (isa::Instruction& instruction : code) {
    Instruction& insn = made.emplace_back(std::move(instruction), made.empty() ? anchor : made.back().statement);
    auto kin = std::ranges::find(old, insn.instruction, &Instruction::instruction);
    const auto is_like = [&](const Instruction& other) {
      return insn.effect->target ? insn.effect->target == other.effect->target
                                 : insn.instruction.form == other.instruction.form;
    };
    if (kin == old.end()) kin = std::ranges::find_if(old, is_like);
    if (kin == old.end()) continue;
    insn.statement = kin->statement;
    insn.probability = kin->probability;
    old.erase(kin);
  }
  return made;
}

}  // namespace

unsigned Instruction::length() const {
  return instruction.form->is(isa::spec::Entry::Kind::Pseudo)
             ? static_cast<unsigned>(instruction.form->unit_bytes.size())
             : 1;
}

std::optional<Reg> Instruction::link() const {
  for (const auto& [reg, value] : effect->writes) {
    if (effect->target && term::mentions(value, instruction.form->isa->pc)) return reg;
  }
  return std::nullopt;
}

isa::Instruction Instruction::unconditional() const {
  isa::Instruction always = instruction;
  always.form = &always.form->always();
  return always;
}

Function Function::with(size_t first, size_t last, Fragment code) const {
  Function result = *this;
  result.replace(first, last, std::move(code));
  result.relax();
  return result;
}

void Function::replace(size_t first, size_t last, Fragment code) {
  size_t anchor = SIZE_MAX;
  for (size_t i = first; i < last; ++i) {
    anchor = std::min(anchor, insns[i].statement);
  }
  for (auto& [label, index] : labels) {
    if (index > first) index = std::max(index, last) - last + first + code.instructions.size();
  }
  const auto start = insns.begin() + static_cast<ptrdiff_t>(first);
  const auto end = insns.begin() + static_cast<ptrdiff_t>(last);
  const std::vector<Instruction> made = heirs_of({start, end}, std::move(code.instructions), anchor);
  insns.insert(insns.erase(start, end), made.begin(), made.end());
  for (const auto& [from, to] : code.branches) {
    isa::Instruction branch = insns[first + from].instruction;
    aim(branch, first + from, first + to);
    insns[first + from] = Instruction(std::move(branch), insns[first + from].statement);
  }
}

void Function::aim(isa::Instruction& branch, size_t from, size_t to) {
  const unsigned number = spare_label++;
  const std::string label = fmt::format("{}^new", number);
  labels[label] = to;
  new_labels[label] = number;

  const isa::Symbolic target{.value = isa::symbol(label, isa->word),
                             .text = fmt::format("{}{}", number, to > from ? 'f' : 'b')};
  for (isa::Argument& argument : branch.arguments) {
    if (argument.symbolic) argument.symbolic = std::make_shared<isa::Symbolic>(target);
  }
}

void Function::retarget(size_t from, size_t to) {
  Instruction& insn = insns[from];
  const auto own = labels.find(isa::symbol_name(insn.effect->target).value_or(""));
  if (own != labels.end() && own->second == to) return;
  const auto will_do = [&](const auto& label) {
    return label.second == to && is_local_label(label.first) && label.first.find('^') == std::string::npos;
  };
  if (const auto label = std::ranges::find_if(labels, will_do); label == labels.end()) {
    aim(insn.instruction, from, to);
  } else {
    for (isa::Argument& argument : insn.instruction.arguments) {
      if (argument.symbolic) argument.symbolic = isa::symbolic(label->first, isa->word);
    }
  }
  insn.effect = std::make_shared<isa::Effect>(effect_of(insn.instruction));
}

void Function::relax() {
  if (!(isa->has_short_forms() || isa->linker_relaxes) || !protection.empty()) return;
  std::vector<std::pair<size_t, size_t>> branches;
  for (size_t i = 0; i < insns.size(); ++i) {
    const Term& target = insns[i].effect->target;
    const auto label = target ? labels.find(isa::symbol_name(target).value_or("")) : labels.end();
    if (label == labels.end() || insns[i].link() || insns[i].share) continue;
    branches.emplace_back(i, label->second);
    insns[i].instruction.brief = nullptr;
    insns[i].is_far = false;
  }
  // One that shrinks only brings the others nearer to their targets.
  for (bool shrank = !branches.empty(); std::exchange(shrank, false);) {
    std::vector<Bits> addresses{0};
    for (const Instruction& insn : insns) addresses.push_back(addresses.back() + insn.bytes());
    for (const auto& [from, to] : branches) {
      isa::Instruction placed = insns[from].instruction;
      if (placed.brief != nullptr) continue;
      for (isa::Argument& argument : placed.arguments) {
        if (argument.symbolic) argument = {.value = addresses[to]};
      }
      insns[from].instruction.brief = isa::short_form_of(placed, addresses[from]);
      shrank = shrank || insns[from].instruction.brief != nullptr;
      insns[from].is_far = isa->linker_relaxes && insns[from].instruction.brief == nullptr &&
                           !isa::solve_fields(placed, addresses[from]);
    }
  }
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
                         [](unsigned sum, const Instruction& insn) { return sum + insn.bytes(); });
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

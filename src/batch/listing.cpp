#include "batch/listing.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "asm/read/barriers.hpp"
#include "heuristic/values.hpp"
#include "ir/own_literals.hpp"
#include "isa/syntax.hpp"
#include "sim/cost.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::batch {
namespace {

bool is_in_slot(const ir::Function& function, size_t index) {
  return index > 0 && function.insns[index - 1].effect->has_slot;
}

store::Role role_of(const ir::Instruction& insn, const isa::Abi& abi) {
  using enum store::Role;
  const isa::Isa& isa = *insn.instruction.form->isa;
  const isa::Effect& effect = *insn.effect;
  if (effect.written[abi.stack_pointer] || (effect.touches_memory() && effect.reads[abi.stack_pointer])) return Stack;
  if (effect.transfers()) return Jump;
  std::vector<term::Term> values;
  for (const auto& [reg, value] : effect.writes) {
    if (!isa.flags[reg]) values.push_back(value);
  }
  if (!values.empty() && (effect.reads & ~isa.flags).none()) return Constant;
  if (effect.touches_memory()) return Memory;
  if (values.empty()) return effect.written.none() && !insn.is_prefix() ? Nothing : Compare;
  if (values.size() == 1 && isa.register_of(values[0])) return Copy;
  for (const term::Term& part : term::subterms(values)) {
    if (term::is_division(part.op())) return Divide;
    if ((part.is(term::Op::Mul) || part.is(term::Op::MulHigh)) && !part[0].is_const() && !part[1].is_const())
      return Multiply;
  }
  return Compute;
}

bool is_empty_slot(const ir::Function& function, size_t index, const store::Line& line) {
  return is_in_slot(function, index) && line.role == store::Role::Nothing;
}

void note_calls(const ir::Function& function, store::Code& code) {
  for (const ir::Instruction& insn : function.insns) {
    if (!insn.effect->target) continue;
    const std::optional<std::string> name = isa::symbol_name(insn.effect->target);
    if (name ? function.labels.contains(*name) : !insn.link()) continue;
    if (!contains(code.callees, name.value_or(""))) code.callees.push_back(name.value_or(""));
    if (name && !insn.effect->state) code.plain_calls.push_back(*name);
  }
  std::ranges::sort(code.callees);
}

class Explainer {
 public:
  Explainer(const sim::Model& model, const ir::Function& function, const analysis::Contract& contract)
      : model_(model), function_(function), operands_(heuristic::operands_of(function, contract)) {}

  /// The instructions must come in their order.
  void explain(size_t index, store::Line& line) {
    const ir::Instruction& insn = function_.insns[index];
    std::vector<term::Term> operands = operands_[index];
    operands.resize(insn.instruction.form->meaning().ports.size());
    const sim::Estimate timing = sim::estimate(model_, insn.instruction, operands, insn.effect->jumps.is_ones());
    const sim::Usage usage = model_.usage(insn.instruction);
    const sim::Pipeline::Stall stall = pipeline_.issue(usage, timing.slowest);
    line.cycles = usage.wait_states + stall.cycles + timing.slowest.issue;

    std::vector<std::string> notes;
    if (usage.wait_states > 0) notes.push_back(fmt::format("waits {} for its fetch", usage.wait_states));
    if (stall.cycles > 0)
      notes.push_back(
          fmt::format("waits {} for {} after {}", stall.cycles, model_.name_of(stall.cause), users_[stall.cause]));
    if (timing.slowest.issue > 1) {
      notes.push_back(fmt::format("{} takes {}{}", absl::StrReplaceAll(insn.instruction.form->timing, {{"_", " "}}),
                                  timing.varies ? "up to " : "", timing.slowest.issue));
    }
    if (!insn.effect->jumps.is_const()) {
      const int taken = sim::estimate(model_, insn.instruction, operands, true).slowest.issue;
      if (taken != timing.slowest.issue) notes.push_back(fmt::format("{} if taken", taken));
    }
    if (is_empty_slot(function_, index, line)) notes.emplace_back("empty delay slot");
    if (is_in_slot(function_, index) && !function_.insns[index - 1].effect->skips_slot.is_zero())
      notes.emplace_back("annulled if not taken");
    line.note = fmt::to_string(fmt::join(notes, "; "));

    const std::string mnemonic = line.text.substr(0, line.text.find(' '));
    for (const auto& [reg, by] : usage.results) users_[reg] = mnemonic;
    if (usage.unit != 0) users_[usage.unit] = mnemonic;
    const ir::Instruction& leader = function_.insns[is_in_slot(function_, index) ? index - 1 : index];
    if (leader.effect->jumps.is_ones() && !insn.effect->has_slot) pipeline_ = {};
  }

 private:
  const sim::Model& model_;
  const ir::Function& function_;
  const std::vector<std::vector<term::Term>> operands_;
  sim::Pipeline pipeline_;
  std::map<sim::Resource, std::string> users_;  ///< The instruction that last wrote each register or used each unit.
};

std::vector<std::string> literals_of(const assembly::Module& module, const ir::Function& function) {
  std::vector<std::string> lines;
  for (const std::string& name : function.symbols()) {
    const auto literal = function.literals->by_label.find(name);
    if (literal == function.literals->by_label.end()) continue;
    std::vector<std::string> directives;
    for (const size_t index : literal->second.statements) {
      const assembly::Statement& statement = module.source.statements[index];
      if (statement.kind == assembly::Statement::Kind::Directive) directives.push_back(statement.text());
    }
    // A directive such as `.literal .LC0, 5` names its own label.
    const bool has_label =
        module.source.statements[literal->second.statements[0]].kind == assembly::Statement::Kind::Label;
    lines.push_back(fmt::format("{}{}", has_label ? name + ": " : "", fmt::join(directives, "; ")));
  }
  return lines;
}

/// The reader gives up on a function at an instruction that it cannot place, such as an unknown one that might jump.
/// The listing of such a function follows its text, so that it lacks nothing.
store::Code as_written(const assembly::Module& module, const ir::Function& function) {
  store::Code code;
  for (const size_t index : function.statements) {
    const assembly::Statement& statement = module.source.statements[index];
    const assembly::Line& read = module.lines[index];
    if (statement.kind == assembly::Statement::Kind::Label && statement.name != function.name &&
        module.references.contains(statement.name))
      code.lines.push_back({.text = statement.name + ':'});
    if (!read.unreadable.empty()) {
      code.lines.push_back({.text = statement.text(), .bytes = static_cast<int>(assembly::usual_bytes(*read.isa))});
      ++code.instructions;
    }
    for (const ir::Instruction& insn : read.insns) {
      code.lines.push_back(line_of(insn, module.target.abi));
      code.instructions += static_cast<int>(insn.length());
    }
  }
  for (const store::Line& line : code.lines) code.bytes += line.bytes;
  code.bytes += static_cast<int>(ir::bytes_of_own_literals(function));
  return code;
}

/// Whether the text of a function has an instruction that the reader has left out.
bool lacks_instructions(const assembly::Module& module, const ir::Function& function) {
  std::set<size_t> present;
  for (const ir::Instruction& insn : function.insns) present.insert(insn.statement);
  return !function.obstacle.empty() && std::ranges::any_of(function.statements, [&](size_t index) {
    return module.source.statements[index].kind == assembly::Statement::Kind::Instruction && !present.contains(index);
  });
}

}  // namespace

store::Line line_of(const ir::Instruction& insn, const isa::Abi& abi) {
  return {.text = isa::print(insn.instruction), .bytes = static_cast<int>(insn.bytes()), .role = role_of(insn, abi)};
}

store::Code describe(const sim::Model& model, const assembly::Module& module, const ir::Function& function,
                     const analysis::Contract& contract) {
  const bool is_incomplete = lacks_instructions(module, function);
  store::Code code = is_incomplete ? as_written(module, function)
                                   : store::Code{.bytes = static_cast<int>(function.bytes()),
                                                 .instructions = static_cast<int>(function.length())};
  code.literals = literals_of(module, function);
  note_calls(function, code);
  if (is_incomplete) return code;
  std::vector<size_t> places;
  for (std::string& text : ir::listing(function)) {
    store::Line& line = code.lines.emplace_back(store::Line{.text = std::move(text)});
    if (line.text.ends_with(':')) continue;
    const size_t index = places.size();
    places.push_back(code.lines.size() - 1);
    line.bytes = static_cast<int>(function.insns.at(index).bytes());
    line.role = role_of(function.insns[index], model.target().abi);
    code.slots += is_in_slot(function, index) ? 1 : 0;
    code.empty_slots += is_empty_slot(function, index, line) ? 1 : 0;
  }
  try {
    const analysis::Cfg cfg(function, model.target());
    const sim::Cost cost = sim::cost_of(model, function, contract);
    code.has_loop = cfg.has_loop();
    code.cycles = cost.cycles;
    code.worst_cycles = cost.bound.value_or(0);
    Explainer explainer(model, function, contract);
    for (size_t index = 0; index < places.size(); ++index) explainer.explain(index, code.lines[places[index]]);
  } catch (const Unsupported&) {
    code.cycles = 0;  // Its size is still known.
  }
  return code;
}

}  // namespace whittle::batch

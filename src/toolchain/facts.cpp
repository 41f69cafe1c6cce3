#include "toolchain/facts.hpp"

#include <absl/strings/numbers.h>

#include "analysis/indirect_jumps.hpp"
#include "support/text.hpp"

namespace whittle::toolchain {
namespace {

using isa::RegSet;

/// The parts of a value of one of GCC's machine modes.
struct ModeShape {
  unsigned parts = 1;
  unsigned bits = 0;  ///< Of each part.
};

/// Scalar modes are a letter for the size and one for the kind, as in SI and DF. Complex ones are like DC or CSI, and
/// vectors like V4HI.
std::optional<ModeShape> shape_of(std::string_view mode) {
  static const std::map<char, unsigned> sizes{{'Q', 8}, {'H', 16}, {'S', 32}, {'D', 64}, {'T', 128}, {'O', 256}};
  ModeShape shape;
  unsigned lanes = 1;
  if (const std::string_view count = mode.starts_with('V') ? leading(mode.substr(1), is_digit) : "";
      absl::SimpleAtoi(std::string(count), &lanes)) {
    mode.remove_prefix(1 + count.size());
  } else {
    lanes = 1;
  }
  if (mode.size() == 3 && (mode[0] == 'C' || mode[0] == 'U')) {
    shape.parts = mode[0] == 'C' ? 2 : 1;
    mode.remove_prefix(1);
  }
  if (mode.size() != 2 || !sizes.contains(mode[0]) || !contains(std::string_view("IFCQA"), mode[1]))
    return std::nullopt;
  return ModeShape{.parts = mode[1] == 'C' ? 2 : shape.parts, .bits = lanes * sizes.at(mode[0])};
}

/// The parts of a small complex number may share a register, or have one each. So its registers are known only to lie
/// between these bounds.
enum class Extent : uint8_t { Least, Most };

/// A register that the spec does not have is passed over, since no instruction that whittle changes can use it. There
/// is no answer if the extent of a register is not known.
std::optional<RegSet> registers_of(const rtl::Registers& list, const isa::Isa& isa, Extent extent = Extent::Most) {
  RegSet set;
  for (const auto& [name, mode] : list) {
    const std::string& prefix = isa.dialect.register_prefix;
    if (name.empty()) return std::nullopt;
    const std::optional<isa::Reg> first = isa.find_register(name.substr(name.starts_with(prefix) ? prefix.size() : 0));
    if (!first) continue;
    const unsigned width = isa.registers[*first].value.width();
    const std::optional<ModeShape> shape = mode.empty() ? ModeShape{.bits = width} : shape_of(mode);
    if (!shape) return std::nullopt;
    const auto count = [&](size_t bits) { return (bits + width - 1) / width; };
    const size_t end = *first + (extent == Extent::Most ? shape->parts * count(shape->bits)
                                                        : count(size_t{shape->parts} * shape->bits));
    if (end > isa.registers.size()) return std::nullopt;
    for (size_t reg = *first; reg < end; ++reg) set.set(reg);
  }
  return set & isa.writable();
}

/// How many instructions call or jump to each name, with "" for indirect calls. The RTL dump does not describe calls in
/// inline assembly or calls that move a register window, so those invalidate the count.
std::map<std::string, int> count_calls(const assembly::Module& module, const ir::Function& function) {
  constexpr int kSpoilt = 1 << 20;
  std::map<std::string, int> counts;
  for (size_t i = 0; i < function.insns.size(); ++i) {
    const ir::Instruction& insn = function.insns[i];
    if (!insn.effect->target) continue;
    const std::string callee = isa::symbol_name(insn.effect->target).value_or("");
    std::optional<isa::Reg> link = insn.link();
    if (!link && i > 0 && insn.is_glued) link = analysis::hand_made_link(function.insns[i - 1], insn);
    if (!link && callee.empty()) continue;
    const bool is_usual =
        !module.source.statements[insn.statement].is_inline && (!link || link == module.target.abi.link);
    counts[callee] = std::min(kSpoilt, counts[callee] + (is_usual ? 1 : kSpoilt));
  }
  return counts;
}

/// A callee has facts only if the RTL dump has as many calls to it as the code has.
std::map<std::string, ir::CallFacts> call_facts(const rtl::FunctionNotes& notes, const assembly::Module& module,
                                                const ir::Function& function) {
  const isa::Abi& abi = module.target.abi;
  std::map<std::string, int> unexplained = count_calls(module, function);
  std::map<std::string, ir::CallFacts> calls;
  for (const rtl::Call& call : notes.calls) {
    // The code names the function behind an alias.
    const term::Term meant =
        call.callee.empty() ? term::Term() : module.symbols.resolve(call.callee, function.statements[0]);
    const std::string callee = meant ? isa::symbol_name(meant).value_or(call.callee) : call.callee;
    std::optional<RegSet> reads = registers_of(call.reads, *function.isa);
    // A tail call that GCC makes late, as under -msave-restore, lists no arguments, whether it has any or not.
    if (call.is_tail && reads && (*reads & abi.all_arguments()).none())
      *reads |= abi.all_arguments() | abi.indirect_arguments;
    const RegSet results = registers_of(call.results, *function.isa, Extent::Least).value_or(RegSet());
    ir::CallFacts& facts =
        calls.try_emplace(callee, ir::CallFacts{.results = results, .never_returns = true}).first->second;
    facts = {.reads = facts.reads | reads.value_or(function.isa->writable().reset(abi.link)),
             .results = facts.results & results,
             .never_returns = facts.never_returns && call.never_returns};
    if (!call.is_tail || !callee.empty()) --unexplained[callee];
  }
  std::erase_if(calls, [&](const auto& named) { return unexplained[named.first] != 0; });
  return calls;
}

void attach(const rtl::FunctionNotes& notes, const assembly::Module& module, ir::Function& function) {
  if (notes.has_unmarked_asm || (notes.has_asm && std::ranges::none_of(function.insns, &ir::Instruction::is_fence)))
    function.protection = "it may have inline assembly whose place the compiler does not show";
  if (notes.has_throwing_insn) function.obstacle = "an instruction that is no call may throw an exception";
  const isa::Isa& isa = *function.isa;
  const isa::Abi& abi = module.target.abi;
  const std::optional<RegSet> at_exit = registers_of(notes.at_exit, isa);
  const RegSet globals = registers_of(notes.globals, isa).value_or(RegSet());
  const RegSet always_live = registers_of(notes.always_live, isa).value_or(RegSet()) & ~globals;
  // If the stack pointer is not there, the compiler has other names for the registers.
  if (!notes.is_lined_up || !at_exit || !globals[abi.stack_pointer]) return;
  function.facts = std::make_shared<ir::CompilerFacts>(
      ir::CompilerFacts{.at_return = *at_exit,
                        .globals = RegSet(globals).reset(abi.stack_pointer),
                        .always_live = always_live,
                        .has_frame_pointer = (always_live & abi.saved).any(),
                        .calls = call_facts(notes, module, function),
                        .calls_returns_twice = std::ranges::any_of(notes.calls, &rtl::Call::returns_twice),
                        .has_volatile = notes.has_volatile,
                        .has_only_plain_accesses = !notes.has_volatile && !notes.has_vague_access && !notes.has_asm});
  for (ir::Instruction& insn : function.insns) {
    const assembly::Statement& statement = module.source.statements[insn.statement];
    if (statement.is_inline || statement.is_expanded) {
      insn.is_volatile = true;
      continue;
    }
    insn.is_spill = notes.spill_lines.contains(statement.where.line);
    insn.is_volatile = notes.volatile_lines.contains(statement.where.line);
    if (notes.fixed_lines.contains(statement.where.line)) insn.is_fixed = true;
  }
}

}  // namespace

std::unique_ptr<assembly::Module> read_annotated(const isa::Target& target, std::string file, rtl::Annotated annotated,
                                                 const assembly::Reading& reading) {
  std::unique_ptr<assembly::Module> module =
      assembly::read_module(target, std::move(file), std::move(annotated.assembly), reading);
  std::map<std::string, const rtl::FunctionNotes*> by_name;
  for (const rtl::FunctionNotes& notes : annotated.functions) by_name[notes.name] = &notes;
  for (ir::Function& function : module->functions) {
    if (const auto notes = by_name.find(function.name); notes != by_name.end()) {
      attach(*notes->second, *module, function);
    } else if (annotated.lists_all_functions) {
      // Not every port marks the text of an `asm` at the top level.
      function.protection = "it is written in inline assembly";
    }
  }
  return module;
}

}  // namespace whittle::toolchain

// load-literals: loads a constant that several instructions build. If the function has a literal of that value, the
// load shares it, and otherwise it gets a new one. On Thumb-2, this becomes `ldr.n r0, =0x12345678`:
//
//     movw r0, #0x5678; movt r0, #0x1234

#include "ir/own_literals.hpp"
#include "isa/encoding.hpp"
#include "opt/passes/passes.hpp"
#include "opt/passes/uses.hpp"

namespace whittle::opt {
namespace {

/// A load of a literal, and the register that it writes.
using LiteralLoad = std::pair<ir::Instruction, Reg>;

class LiteralLoader {
 public:
  explicit LiteralLoader(Editor& editor) : editor_(editor), analyses_(editor.analyses()) {
    for (const BlockId id : editor.blocks()) {
      for (size_t index = 0; index < editor.graph()[id].body.size(); ++index) {
        const Position at{.block = id, .index = index};
        const ir::Instruction& insn = editor.graph()[at];
        if (!insn.effect->touches_memory() || !insn.instruction.has_symbol()) continue;
        if (const auto result = constant_at(at)) loads_.try_emplace(result->second, insn, result->first);
      }
    }
  }

  bool run(Position at) {
    const ir::Instruction& insn = editor_.graph()[at];
    const auto result = insn.effect->touches_memory() ? std::nullopt : constant_at(at);
    if (!result) return false;
    const auto& [reg, value] = *result;
    const std::vector<size_t> earlier = earlier_parts(at, reg);
    const auto replace = [&](const ir::Instruction& load) {
      ir::Patch patch = editor_.patch();
      patch.replace(at, {load.instruction, insn.statement});
      for (const size_t index : earlier) patch.erase({.block = at.block, .index = index});
      return editor_.propose(std::move(patch));
    };
    if (const auto known = loads_.find(value); known != loads_.end()) {
      const std::optional<ir::Instruction> shared = writing(known->second.first, known->second.second, reg);
      if (shared && replace(*shared)) return true;
    }
    // Flash with wait states makes a load slower than the model says, so for speed it must replace more than two.
    const size_t least = editor_.context.goal == sim::Goal::Speed ? 2 : 1;
    // An address must come from relocations alone. `adr` keeps code position-independent, and in `g + 1` the linker
    // adds before it sets the bit for Thumb.
    const auto is_relocated = [&](size_t index) {
      const isa::Instruction& part = editor_.graph()[at.block][index].instruction;
      return part.has_symbol() && !part.form->has_label();
    };
    if (!value.is_const() && !(is_relocated(at.index) && std::ranges::all_of(earlier, is_relocated))) return false;
    if (earlier.size() < least || !editor_.context.shared.allows_literals) return false;
    if (value.is_const() && ir::fits_one_move(editor_.context.isa, value)) return false;
    return std::ranges::any_of(editor_.context.info.pooled_loads(reg, value), replace);
  }

 private:
  /// The register that an instruction sets to a number or to an address, and that value.
  std::optional<std::pair<Reg, Term>> constant_at(Position at) const {
    const std::optional<Reg> reg = editor_.graph()[at].effect->predicate ? std::nullopt : sole_result(editor_, at);
    if (!reg) return std::nullopt;
    const auto& writes = analyses_.values().of(at).writes;
    const Term& value = std::ranges::find(writes, *reg, &std::pair<Reg, Term>::first)->second;
    const auto address = ir::label_plus(value);
    const bool is_known = value.is_const() || (address && !ir::is_local_label(address->first));
    return is_known ? std::optional(std::pair(*reg, value)) : std::nullopt;
  }

  /// The instructions before one that only serve to build its result in the same register.
  std::vector<size_t> earlier_parts(Position at, Reg reg) const {
    const ir::Block& block = editor_.graph()[at.block];
    std::vector<size_t> parts;
    bool is_wanted = block[at.index].effect->reads[reg];
    for (size_t index = at.index; is_wanted && index-- > 0;) {
      const isa::Effect& effect = *block[index].effect;
      if (!effect.written[reg] && !effect.reads[reg] && !effect.transfers()) continue;
      if (sole_result(editor_, {.block = at.block, .index = index}) != reg) break;
      parts.push_back(index);
      is_wanted = effect.reads[reg];
    }
    return parts;
  }

  Editor& editor_;
  const FunctionAnalyses& analyses_;
  term::TermMap<LiteralLoad> loads_;
};

}  // namespace

void load_literals(Editor& editor) {
  LiteralLoader loader(editor);
  each_instruction(editor, [&](Position at) { return loader.run(at); });
}

}  // namespace whittle::opt

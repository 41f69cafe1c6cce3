// redundant-values: drops an instruction whose result is not needed, or is in its register already as far as it is
// needed. One whose result is in another register becomes a copy, if that is cheaper. For example, the `andi` goes
// here:
//
//     lbu a0, 0(a1); andi a0, a0, 255

#include "opt/passes/passes.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

class RedundancyCheck {
 public:
  RedundancyCheck(Editor& editor, Position at)
      : editor_(editor),
        analyses_(editor.analyses()),
        isa_(editor.context.isa),
        at_(at),
        insn_(editor.graph()[at]),
        before_(analyses_.values().before(at)) {}

  bool run() {
    auto needed = analyses_.values().of(at_).writes;
    needed.erase(
        std::ranges::remove_if(needed, [&](const auto& write) { return has(write.first, write.first, write.second); })
            .begin(),
        needed.end());
    ir::Patch patch = editor_.patch();
    if (needed.empty()) patch.erase(at_);
    const bool may_copy = needed.size() == 1 && !ir::copied_by(insn_);
    if (const auto copy = may_copy ? copy_for(needed[0].first, needed[0].second) : std::nullopt)
      patch.replace(at_, {*copy, insn_.statement});
    return editor_.propose(std::move(patch));
  }

 private:
  std::optional<isa::Instruction> copy_for(Reg to, const Term& value) const {
    const Term settled = before_.settled(value);
    for (size_t index = 0; index < isa_.registers.size(); ++index) {
      const auto from = static_cast<Reg>(index);
      if (isa_.registers[from].file != isa_.registers[to].file || isa_.registers[from].is_wired) continue;
      // Facts only ever make a constant of a value.
      const bool may_have = before_.registers[from] == value || settled.is_const() || insn_.effect->reads[from];
      if (!may_have || !has(from, to, value)) continue;
      std::optional<isa::Instruction> copy = editor_.context.info.copy(to, from, analyses_.liveness().after(at_));
      const bool is_cheap = value.is_const() && !insn_.effect->touches_memory();
      if (copy && copy->bytes() + (is_cheap ? 1 : 0) <= editor_.context.info.shortest(insn_.instruction).bytes())
        return copy;
    }
    return std::nullopt;
  }

  /// Whether `from` has the bits that are needed of what the instruction writes to `to`.
  bool has(Reg from, Reg to, const Term& value) const {
    const Bits mask = analyses_.demands().after(at_)[to] & term::ones(value.width());
    if (mask == 0 || before_.are_equal(before_.registers[from], value)) return true;
    const isa::Effect& effect = *insn_.effect;
    return effect.reads[from] && !effect.touches_memory() && value.width() > 1 && passes_through(from, to, mask);
  }

  /// Tries the instruction alone, on inputs that have the known bits.
  bool passes_through(Reg from, Reg to, Bits mask) const {
    constexpr int kTrials = 64;
    const Term& result = std::ranges::find(insn_.effect->writes, to, &std::pair<Reg, Term>::first)->second;
    term::Random random(0);
    for (int trial = 0; trial < kTrials; ++trial) {
      const Bits seed = random.next();
      const auto value_of = [&](const Term& variable) {
        const std::optional<Reg> reg = isa_.register_of(variable);
        const term::Facts& facts = (reg ? before_.registers[*reg] : variable).facts();
        term::Random own(seed ^ variable.hash());
        return ((trial % 2 == 0 ? own.next() : own.edgy(variable.width())) & ~facts.zeros) | facts.ones;
      };
      if (((term::evaluate(result, value_of) ^ value_of(isa_.registers[from].value)) & mask) != 0) return false;
    }
    return true;
  }

  Editor& editor_;
  const FunctionAnalyses& analyses_;
  const isa::Isa& isa_;
  Position at_;
  const ir::Instruction& insn_;
  heuristic::Values::State before_;
};

}  // namespace

void remove_redundant_values(Editor& editor) {
  each_instruction(editor, [&](Position at) {
    return editor.analyses().is_pure(editor.graph()[at]) && RedundancyCheck(editor, at).run();
  });
}

}  // namespace whittle::opt

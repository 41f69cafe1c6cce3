// simplify-compares, for machines with flags. It drops a compare whose flags an earlier instruction can set; branches
// on two compares, rather than on a truth that they have left in a register; and joins an instruction with its twin
// under the opposite predicate.

#include "opt/passes/motion.hpp"
#include "opt/passes/passes.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

constexpr size_t kLongestCondition = 12;

bool sets_flags(const ir::Instruction& insn) {
  return (insn.effect->written & insn.instruction.form->isa->flags).any();
}

/// The last instruction from `first` on that sets flags before `end`.
std::optional<size_t> last_setter(const ir::Block& block, size_t first, size_t end) {
  for (size_t index = end; index-- > first;) {
    if (sets_flags(block[index])) return index;
  }
  return std::nullopt;
}

/// Makes `if (a & b)` into `if (a && b)`, where `a` and `b` are compares.
class ShortCircuit {
 public:
  ShortCircuit(Editor& editor, BlockId id, ir::Instruction jump)
      : editor_(editor),
        analyses_(editor.analyses()),
        isa_(editor.context.isa),
        id_(id),
        block_(editor.graph()[id]),
        jump_(std::move(jump)),
        flags_(isa::members(isa_.flags)) {}

  void run() {
    const size_t end = block_.body.size();
    const size_t start = std::max(plain_start(block_, end), end - std::min(end, kLongestCondition));
    const std::optional<size_t> retest = last_setter(block_, start, end);
    const std::optional<size_t> second = last_setter(block_, start, retest.value_or(0));
    if (!retest || !second || (live_out() & block_[*retest].effect->written).any()) return;
    first_ = last_setter(block_, start, *second).value_or(start - 1) + 1;
    second_ = *second;
    const Term jumps = in_terms_of_compares();
    if (!jumps) return;
    for (const isa::Form* form : jump_.instruction.form->predicated()) {
      const Term test =
          shared_effect_of(isa::Instruction{.form = form, .arguments = jump_.instruction.arguments})->predicate;
      if (split(jumps, test, false) || split(jumps, test, true)) return;
    }
  }

 private:
  RegSet live_out() const { return analyses_.liveness().after({.block = id_, .index = block_.body.size()}); }

  /// When the branch is taken, by the flags before the second compare and by those after it, which have their own
  /// names. Null unless it depends on the former.
  Term in_terms_of_compares() {
    const heuristic::Values& values = analyses_.values();
    heuristic::Values::State state = values.before({.block = id_, .index = first_});
    for (const Reg flag : flags_)
      early_.push_back(state.registers[flag] = term::variable("@early " + isa_.registers[flag].name, 1));
    for (size_t index = first_; index < block_.body.size(); ++index) {
      values.run(block_[index], state);
      for (const Reg flag : index == second_ ? flags_ : std::vector<Reg>())
        state.registers[flag] = isa_.registers[flag].value;
    }
    const Term jumps = values.run(jump_, state, false).jumps;
    const auto reads_flags = [&](const ir::Instruction& insn) { return (insn.effect->reads & isa_.flags).any(); };
    const auto before_second = std::span(block_.body).subspan(first_, second_ + 1 - first_);
    return std::ranges::any_of(before_second, reads_flags) ? jumps : Term();
  }

  /// If the branch goes one way whenever `test` holds before the second compare, and else by that compare alone.
  bool split(const Term& jumps, const Term& test, bool is_taken) const {
    Term rest;
    for (Bits bits = 0; bits < Bits{1} << flags_.size(); ++bits) {
      const auto bit_of = [&](const Term& flag) {
        return bits >> (std::ranges::find(flags_, isa_.register_of(flag)) - flags_.begin());
      };
      term::Substitution settle;
      for (size_t i = 0; i < early_.size(); ++i) settle.set(early_[i], term::truth((bits >> i & 1) != 0));
      const Term left = settle(jumps);
      const bool holds = term::evaluate(test, bit_of) != 0;
      if (holds ? left != term::truth(is_taken) : rest && left != rest) return false;
      if (!holds) rest = left;
    }
    return rest && !rest.is_const() && propose(test, is_taken, rest);
  }

  bool propose(const Term& test, bool is_taken, const Term& rest) const {
    const ir::InstrInfo& info = editor_.context.info;
    const ir::Instruction always(jump_.unconditional(), jump_.statement);
    ir::Instruction plain = info.jump().value_or(always);
    plain.statement = always.statement;
    std::optional<ir::Instruction> early = info.predicated(is_taken ? always : plain, test);
    std::optional<ir::Instruction> late = info.predicated(always, rest);
    const std::optional<std::vector<ir::Instruction>> code = work_besides_compare();
    if (!early || !late || !code) return false;
    // The two share the probability of the way that both may go.
    const double taken = jump_.probability.value_or(0.5);
    const double shared = is_taken ? taken : 1 - taken;
    early->probability = shared / 2;
    late->probability = is_taken ? shared / (2 - shared) : 1 - (shared / (2 - shared));

    ir::Patch patch = editor_.patch();
    ir::Terminator end = block_.end;
    end.jump = std::move(late);
    const BlockId second = patch.add_below(id_, {.body = {block_[second_]}, .end = end});
    ir::Block& first = patch.edit(id_);
    first.body.erase(first.body.begin() + static_cast<ptrdiff_t>(first_), first.body.end());
    std::ranges::copy(*code, std::back_inserter(first.body));
    if (!is_taken) first.end = {.kind = ir::Terminator::Kind::Branch, .taken = block_.end.next};
    first.end.jump = std::move(early);
    first.end.next = second;
    return editor_.propose(std::move(patch));
  }

  /// The instructions that matter to others, if they can all run before the second compare.
  std::optional<std::vector<ir::Instruction>> work_besides_compare() const {
    std::vector<ir::Instruction> code;
    RegSet live = live_out() | (jump_.effect->reads & ~isa_.flags);
    for (size_t index = block_.body.size(); index-- > first_;) {
      const ir::Instruction& insn = block_[index];
      const bool is_needed = !analyses_.is_pure(insn) || (insn.effect->written & live & ~isa_.flags).any();
      if (is_needed && index >= second_ && (sets_flags(insn) || !analyses_.commute(block_[second_], insn)))
        return std::nullopt;
      if (!is_needed && index != second_) continue;
      live = (index == second_ ? live : live & ~insn.effect->written) | insn.effect->reads;
      if (index != second_) code.insert(code.begin(), insn);
    }
    return code;
  }

  Editor& editor_;
  const FunctionAnalyses& analyses_;
  const isa::Isa& isa_;
  BlockId id_;
  const ir::Block& block_;
  ir::Instruction jump_;
  std::vector<Reg> flags_;
  std::vector<Term> early_;
  size_t first_ = 0;   ///< The instruction after the first compare.
  size_t second_ = 0;  ///< The second compare.
};

bool join_opposites(Editor& editor, Position at) {
  const std::vector<ir::Instruction>& body = editor.graph()[at.block].body;
  const ir::Instruction& own = body[at.index];
  for (size_t index = at.index + 1; index < std::min(body.size(), at.index + kLongestCondition); ++index) {
    const ir::Instruction& other = body[index];
    const bool is_opposite = other.effect->predicate && ir::look_alike(other.effect->predicate, ~own.effect->predicate);
    if (!FunctionAnalyses::is_plain(other)) break;
    const bool is_twin = is_opposite && other.unconditional() == own.unconditional();
    if (std::optional<ir::Instruction> always = is_twin ? ir::derived_from(own, own.unconditional()) : std::nullopt) {
      ir::Patch patch = editor.patch();
      patch.erase(at);
      patch.replace({.block = at.block, .index = index}, *std::move(always));
      return editor.propose(std::move(patch));
    }
    if (sets_flags(other) || (!is_opposite && !editor.analyses().commute(own, other))) break;
  }
  return false;
}

bool fuse_compare(Editor& editor, Position at) {
  const isa::Isa& isa = editor.context.isa;
  const ir::Block& block = editor.graph()[at.block];
  const isa::Effect& compare = *block[at.index].effect;
  const RegSet needed = editor.analyses().liveness().after(at) & isa.flags;
  for (size_t index = at.index, start = plain_start(block, at.index); index-- > start;) {
    const isa::Effect& maker = *block[index].effect;
    if ((maker.written & compare.reads & ~isa.flags).none()) {
      if (((maker.reads | maker.written) & isa.flags).any()) break;
      continue;
    }
    const std::optional<ir::Instruction> setter = editor.context.info.setting_flags(block[index]);
    if (!setter) break;
    term::Substitution after;
    for (const auto& [reg, value] : maker.writes) after.set(isa.registers[reg].value, value);
    const auto is_given = [&, &writes = setter->effect->writes](const std::pair<Reg, Term>& write) {
      const auto theirs = std::ranges::find(writes, write.first, &std::pair<Reg, Term>::first);
      if (!needed[write.first] || theirs == writes.end()) return !needed[write.first];
      // Samples seldom make an equality true, so they cannot tell two apart.
      const Term wanted = after(write.second);
      return wanted.is(term::Op::Eq) ? theirs->second == wanted : ir::look_alike(theirs->second, wanted);
    };
    if (!std::ranges::all_of(compare.writes, is_given)) break;
    ir::Patch patch = editor.patch();
    patch.replace({.block = at.block, .index = index}, *setter);
    patch.erase(at);
    return editor.propose(std::move(patch));
  }
  return false;
}

}  // namespace

void simplify_compares(Editor& editor) {
  const RegSet& flags = editor.context.isa.flags;
  if (flags.none()) return;
  each_instruction(editor, [&](Position at) {
    const ir::Instruction& insn = editor.graph()[at];
    if (FunctionAnalyses::is_plain(insn) && insn.effect->predicate) return join_opposites(editor, at);
    return (insn.effect->written & ~flags).none() && editor.analyses().is_pure(insn) && fuse_compare(editor, at);
  });
  // The second branch is a new one.
  if (editor.context.settings.constant_time) return;
  each_block(editor, [&](BlockId id) {
    const ir::Terminator& end = editor.graph()[id].end;
    if (end.jump && end.next && !end.is_frozen() && end.jump->effect->predicate)
      ShortCircuit(editor, id, *end.jump).run();
  });
}

}  // namespace whittle::opt

// pair-accesses: makes one instruction of the loads or stores of neighbouring words. On Thumb-2, this becomes `ldrd r8,
// r9, [sp, #4]`:
//
//     ldr r8, [sp, #4]; ldr r9, [sp, #8]
//
// Such instructions fault at a misaligned address, where single accesses may work. So the words must lie in the frame,
// or at a pointer that the block has already used in such an instruction.

#include "opt/passes/frame_slots.hpp"
#include "opt/passes/passes.hpp"
#include "opt/regions/multiple_accesses.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

/// How many other instructions may stand between the accesses.
constexpr size_t kFurthestPartner = 4;

/// The load or store of a whole register, at a constant offset from another.
struct WordAccess {
  size_t index = 0;
  bool is_store = false;
  Reg data = 0;
  Reg base = 0;
  int64_t offset = 0;
};

std::optional<std::pair<Reg, int64_t>> base_and_offset(const isa::Isa& isa, const Term& address) {
  const bool has_offset = address.is(term::Op::Add) && address[1].is_const();
  const std::optional<Reg> base = isa.register_of(has_offset ? address[0] : address);
  if (!base) return std::nullopt;
  return std::pair(*base, has_offset ? term::as_signed(address[1].value(), isa.word) : 0);
}

class Pairer {
 public:
  Pairer(Editor& editor, BlockId id) : editor_(editor), isa_(editor.context.isa), id_(id), block_(editor.graph()[id]) {}

  /// Says whether it has replaced the accesses from `index` on.
  bool run(size_t index) {
    const std::optional<WordAccess> first = access_at(index);
    if (!first || !is_aligned(*first)) return false;
    std::vector<WordAccess> run = run_from(*first);
    for (; run.size() > 1; run.pop_back()) {
      for (const isa::Form* form : editor_.context.info.multiple_accesses()) {
        if (replace(run, *form)) return true;
      }
    }
    return false;
  }

 private:
  std::optional<WordAccess> access_at(size_t index) const {
    const ir::Instruction& insn = block_.body[index];
    if (!is_lone_access(insn) || insn.effect->predicate || insn.instruction.has_symbol()) return std::nullopt;
    const isa::Access& access = insn.effect->accesses[0];
    const auto place = base_and_offset(isa_, access.requested);
    const std::optional<Reg> data = access.is_store ? isa_.register_of(access.value) : insn.effect->writes[0].first;
    const bool is_ordinary = editor_.context.contract.has_plain_memory || editor_.analyses().slot_of(insn, 0);
    if (!place || !data || 8 * access.bytes() != isa_.word || !is_ordinary) return std::nullopt;
    return WordAccess{
        .index = index, .is_store = access.is_store, .data = *data, .base = place->first, .offset = place->second};
  }

  bool is_aligned(const WordAccess& access) const {
    const int64_t word = isa_.word / 8;
    if (const auto& offsets = block_.body[access.index].frame_offsets; !offsets.empty()) return offsets[0] % word == 0;
    for (size_t index = access.index; index-- > 0;) {
      const isa::Effect& effect = *block_.body[index].effect;
      if (effect.target || effect.written[access.base]) return false;
      const auto place = effect.touches_memory() && !effect.predicate && !effect.fault.is_zero()
                             ? base_and_offset(isa_, effect.accesses.back().requested)
                             : std::nullopt;
      if (place && place->first == access.base && 8 * effect.accesses.back().bytes() == isa_.word)
        return (access.offset - place->second) % word == 0;
    }
    return false;
  }

  /// The accesses that can move up to the first, each next to those before it. A load of the base can only come last.
  std::vector<WordAccess> run_from(const WordAccess& first) const {
    const int64_t word = isa_.word / 8;
    std::vector<WordAccess> run{first};
    std::vector<size_t> passed;
    int64_t lowest = first.offset;
    for (size_t index = first.index + 1; index < block_.body.size() && passed.size() <= kFurthestPartner; ++index) {
      if ((!first.is_store && run.back().data == first.base) || !FunctionAnalyses::is_plain(block_.body[index])) break;
      const std::optional<WordAccess> next = access_at(index);
      const auto commutes = [&](size_t other) {
        return editor_.analyses().commute(block_.body[other], block_.body[index]);
      };
      const bool joins = next && next->is_store == first.is_store && next->base == first.base &&
                         (next->offset == lowest - word || next->offset == lowest + (word * std::ssize(run))) &&
                         std::ranges::all_of(passed, commutes);
      if (joins) lowest = std::min(lowest, run.emplace_back(*next).offset);
      if (!joins) passed.push_back(index);
    }
    return run;
  }

  /// Whether an instruction makes just these accesses. It may also change the base, if that is dead.
  bool does_the_same(const isa::Effect& effect, std::span<const WordAccess> sorted, const RegSet& live) const {
    const auto is_same = [&](const isa::Access& access, const WordAccess& wanted) {
      const auto loads_it = [&](const auto& write) {
        return write.first == wanted.data && write.second == access.value;
      };
      return access.is_store == wanted.is_store &&
             base_and_offset(isa_, access.requested) == std::pair(wanted.base, wanted.offset) &&
             (access.is_store ? isa_.register_of(access.value) == wanted.data
                              : std::ranges::any_of(effect.writes, loads_it));
    };
    RegSet others = effect.written;
    for (const WordAccess& access : sorted) others[access.data] = others[access.data] && access.is_store;
    return !effect.transfers() && std::ranges::equal(effect.accesses, sorted, is_same) && (others & live).none();
  }

  bool replace(const std::vector<WordAccess>& run, const isa::Form& form) {
    std::vector<WordAccess> sorted = run;
    std::ranges::sort(sorted, {}, &WordAccess::offset);
    // An interrupt makes some cores repeat a load after it has changed its base.
    if (!sorted[0].is_store && sorted[0].data == sorted[0].base) return false;
    std::vector<Reg> registers(sorted.size());
    std::ranges::transform(sorted, registers.begin(), &WordAccess::data);
    const std::optional<isa::Instruction> instruction =
        multiple_access(form, registers, sorted[0].base, sorted[0].offset);
    if (!instruction) return false;
    ir::Instruction insn(*instruction, block_.body[run[0].index].statement);
    RegSet live = editor_.analyses().liveness().after({.block = id_, .index = run.back().index});
    for (size_t index = run[0].index; index < run.back().index; ++index) {
      if (std::ranges::find(run, index, &WordAccess::index) == run.end()) live |= block_.body[index].effect->reads;
    }
    if (!does_the_same(*insn.effect, sorted, live)) return false;
    ir::Patch patch = editor_.patch();
    for (const WordAccess& access : sorted) {
      std::ranges::copy(block_.body[access.index].frame_offsets, std::back_inserter(insn.frame_offsets));
      if (access.index != run[0].index) patch.erase({.block = id_, .index = access.index});
    }
    patch.replace({.block = id_, .index = run[0].index}, std::move(insn));
    return editor_.propose(std::move(patch));
  }

  Editor& editor_;
  const isa::Isa& isa_;
  BlockId id_;
  const ir::Block& block_;
};

}  // namespace

void pair_accesses(Editor& editor) {
  if (editor.context.info.multiple_accesses().empty()) return;
  each_instruction(editor, [&](Position at) { return Pairer(editor, at.block).run(at.index); });
}

}  // namespace whittle::opt

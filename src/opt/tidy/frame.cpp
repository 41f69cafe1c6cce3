// The slots of a private frame.

#include <ranges>

#include "opt/tidy/passes.hpp"

namespace whittle::opt {

namespace {

/// Some bytes of the frame, and the instructions that touch them.
struct Slot {
  int64_t offset = 0;
  unsigned bytes = 0;
  std::vector<size_t> loads{};
  std::vector<size_t> stores{};  ///< Those of just these bytes.
  bool is_tangled = false;       ///< Whether an access takes other bytes too, or only some.
};

template <typename Visit>
void each_frame_access(const Survey& survey, Visit visit) {
  for (size_t insn = 0; insn < survey.size(); ++insn) {
    for (size_t i = 0; i < survey.values[insn].offsets.size(); ++i) {
      if (const std::optional<int64_t> offset = survey.slot_of(insn, i))
        visit(insn, survey[insn].effect->accesses[i], *offset);
    }
  }
}

/// Those that are stored to.
std::vector<Slot> slots_in(const Survey& survey) {
  constexpr int64_t kWidest = term::kMaxWidth / 8;
  std::map<std::pair<int64_t, unsigned>, Slot> slots;
  each_frame_access(survey, [&](size_t insn, const isa::Access& access, int64_t offset) {
    if (!access.is_store) return;
    slots.try_emplace({offset, access.bytes()}, Slot{.offset = offset, .bytes = access.bytes()})
        .first->second.stores.push_back(insn);
  });
  each_frame_access(survey, [&](size_t insn, const isa::Access& access, int64_t offset) {
    for (auto& [key, slot] : std::ranges::subrange(slots.lower_bound({offset - kWidest, 0}),
                                                   slots.lower_bound({offset + access.bytes(), 0}))) {
      if (slot.offset + slot.bytes <= offset) continue;
      if (!access.is_store) slot.loads.push_back(insn);
      slot.is_tangled =
          slot.is_tangled || slot.offset != offset || slot.bytes != access.bytes() || !access.guard.is_ones();
    }
  });
  std::vector<Slot> list;
  list.reserve(slots.size());
  for (auto& [key, slot] : slots) list.push_back(std::move(slot));
  return list;
}

/// The instructions after which the slot may yet be loaded; with `counts_calls`, also by a callee.
std::set<size_t> live_insns(const Survey& survey, const Slot& slot, bool counts_calls) {
  std::set<size_t> live;
  std::vector<size_t> pending = slot.loads;
  if (counts_calls && !survey.site.survives_calls(slot.offset)) {
    for (const size_t node : survey.cfg.order()) {
      if (survey.cfg[node].transfer == analysis::Transfer::Call)
        pending.insert(pending.end(), {node, survey.end_of(node) - 1});
    }
  }
  while (!pending.empty()) {
    const size_t insn = pending.back();
    pending.pop_back();
    const auto reach = [&](size_t earlier) {
      const size_t node = survey.node_of(earlier).value_or(earlier);
      const bool overwrites = std::ranges::binary_search(slot.stores, earlier) && !survey[earlier].effect->predicate &&
                              survey[node].effect->skips_slot.is_zero();
      if (live.insert(earlier).second && !overwrites) pending.push_back(earlier);
    };
    if (survey.node_of(insn) != insn) reach(insn - 1);
    for (const size_t from : survey.predecessors(insn)) {
      if (from != Survey::kEntry) reach(survey.end_of(from) - 1);
    }
  }
  return live;
}

bool has_opaque_insn(const Survey& survey) {
  return std::ranges::any_of(survey.function.insns, &ir::Instruction::is_opaque);
}

/// Whether an instruction makes one access, does nothing else, and may go.
bool is_lone_access(const Survey& survey, size_t insn) {
  const isa::Effect& effect = *survey[insn].effect;
  return survey.can_edit(survey.node_of(insn).value_or(insn)) && !effect.transfers() && effect.accesses.size() == 1 &&
         effect.writes.size() == (effect.accesses[0].is_store ? 0U : 1U);
}

/// The moves of the stack pointer, if they are all that a function does with it.
Change drop_frame(const Survey& survey) {
  const Reg stack = survey.site.module.target.abi.stack_pointer;
  Change change;
  for (const size_t node : survey.cfg.order()) {
    if (survey.cfg[node].transfer == analysis::Transfer::Call) return {};
    for (size_t insn = node; insn < survey.end_of(node); ++insn) {
      const isa::Effect& effect = *survey[insn].effect;
      if (!effect.reads[stack] && !effect.written[stack]) continue;
      if (!survey.can_edit(node) || effect.touches_memory() || effect.written != RegSet().set(stack)) return {};
      change.push_back(edit_of(survey, insn, std::nullopt));
    }
  }
  return change;
}

/// The registers that hold something else, or may be changed, while a slot is live.
RegSet busy_during(const Survey& survey, const std::set<size_t>& live) {
  RegSet busy;
  for (const size_t insn : live) {
    busy |= survey.live_after(insn) | survey[insn].effect->written;
    const analysis::Node& node = survey.cfg[survey.node_of(insn).value_or(insn)];
    if (node.transfer == analysis::Transfer::Call) busy |= survey.site.contract.unsafe_across(node);
  }
  return busy;
}

/// A copy to or from `home` in place of an access.
std::optional<Edit> as_copy(const Survey& survey, size_t insn, Reg home) {
  const isa::Effect& effect = *survey[insn].effect;
  if (!is_lone_access(survey, insn)) return std::nullopt;
  const bool stores = effect.accesses[0].is_store;
  const std::optional<Reg> reg =
      stores ? survey.function.isa->register_of(effect.accesses[0].value) : effect.writes[0].first;
  if (!reg) return std::nullopt;
  if (*reg == home) return edit_of(survey, insn, std::nullopt);
  const auto copy = survey.site.phrases.copy(stores ? home : *reg, stores ? *reg : home, survey.live_after(insn));
  return copy ? std::optional(edit_of(survey, insn, ir::Instruction(*copy, 0))) : std::nullopt;
}

Change promoted(const Survey& survey, const Slot& slot, Reg home) {
  Change change;
  for (const auto* insns : {&slot.stores, &slot.loads}) {
    for (const size_t insn : *insns) {
      std::optional<Edit> edit = as_copy(survey, insn, home);
      if (!edit) return {};
      change.push_back(std::move(*edit));
    }
  }
  return change;
}

}  // namespace

bool uses_red_zone(const Survey& survey) {
  const isa::Abi& abi = survey.site.module.target.abi;
  const auto is_beyond = [&](int64_t offset, const Term& pointer) {
    const Term moved = pointer - survey.site.contract.entry[abi.stack_pointer];
    const int64_t top = term::as_signed(moved.value(), moved.width());
    return moved.is_const() && (abi.stack_grows_up ? offset >= top : offset < top);
  };
  for (size_t insn = 0; insn < survey.size(); ++insn) {
    const heuristic::Values::Known& known = survey.values[insn];
    if (survey[insn].effect->written[abi.stack_pointer]) continue;
    for (const std::optional<int64_t>& offset : known.offsets) {
      if (offset && is_beyond(*offset, known.before.registers[abi.stack_pointer])) return true;
    }
  }
  return false;
}

Changes drop_idle_stores(const Survey& survey) {
  Changes changes;
  if (has_opaque_insn(survey)) return changes;
  for (const Slot& slot : slots_in(survey)) {
    const std::set<size_t> live = live_insns(survey, slot, true);
    for (const size_t store : slot.stores) {
      if (!live.contains(store) && is_lone_access(survey, store))
        changes.push_back({edit_of(survey, store, std::nullopt)});
    }
  }
  if (Change change = drop_frame(survey); !change.empty()) changes.push_back(std::move(change));
  return changes;
}

Changes promote_slots(const Survey& survey) {
  Changes changes;
  if (has_opaque_insn(survey)) return changes;
  const isa::Abi& abi = survey.site.module.target.abi;
  std::vector<Slot> slots = slots_in(survey);
  std::ranges::stable_sort(slots, std::greater(), [&](const Slot& slot) {
    double runs = 0;
    for (const size_t load : slot.loads) runs += survey.frequencies.runs(survey.node_of(load).value_or(load));
    return runs;
  });
  RegSet taken = RegSet().set(abi.link);
  for (const Slot& slot : slots) {
    if (slot.is_tangled || slot.bytes * 8 != survey.function.isa->word) continue;
    const std::set<size_t> live = live_insns(survey, slot, false);
    if (live != live_insns(survey, slot, true)) continue;
    const RegSet busy = taken | busy_during(survey, live);
    for (const Reg home : survey.spare_like(abi.stack_pointer)) {
      Change change = busy[home] ? Change() : promoted(survey, slot, home);
      if (change.empty()) continue;
      changes.push_back(std::move(change));
      taken.set(home);
      break;
    }
  }
  return changes;
}

}  // namespace whittle::opt

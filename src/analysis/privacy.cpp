#include "analysis/privacy.hpp"

#include <ranges>
#include <utility>

namespace whittle::analysis {
namespace {

using StackAccess = StackAnalysis::Access;
using ByteSet = std::set<int64_t>;

auto bytes_of(const StackAccess& access) {
  const int64_t first = access.offset.value_or(0);
  return std::views::iota(first, first + access.bytes);
}

void add_bytes(ByteSet& set, const StackAccess& access) {
  for (const int64_t offset : bytes_of(access)) set.insert(offset);
}

}  // namespace

class FramePrivacy::Finder {
 public:
  Finder(FramePrivacy& result, const Function& function, const Cfg& cfg, const Contract& contract,
         const StackAnalysis& stack)
      : result_(result),
        function_(function),
        cfg_(cfg),
        contract_(contract),
        stack_(stack),
        abi_(contract.target->abi),
        facts_(function.facts.get()) {}

  void run() {
    for (const auto& [offset, use] : stack_.uses) {
      if (use.is_stored()) result_.stored_[offset] = use.is_save();
    }
    // After a second return from `setjmp`, control comes back to slots that looked dead.
    if ((stack_.has_variable_depth && assumes_worst()) || (facts_ != nullptr && facts_->calls_returns_twice)) {
      result_.is_shared_ = true;
      return;
    }
    find_spills();
    const bool is_exposed = stack_.escapes || std::ranges::any_of(function_.insns, [](const Instruction& insn) {
                              return insn.is_opaque() && !insn.is_fence();
                            });
    const ByteSet kept = kept_bytes();
    result_.has_kept_slot_ = std::ranges::any_of(kept, [&](int64_t offset) { return stack_.depth_at(offset) > 0; });
    result_.is_shared_ = is_exposed || result_.has_kept_slot_;
    if (!is_exposed) claim_home_area();
    const bool has_own_saves = is_exposed && keeps_saves_to_itself();
    for (const auto& [offset, use] : stack_.uses) {
      const bool is_own = !is_exposed || result_.spills_.contains(offset) || (has_own_saves && use.is_save());
      if (result_.is_shared_ && is_own && stack_.depth_at(offset) > 0) result_.listed_.insert(offset);
    }
    std::erase_if(result_.listed_, [&](int64_t offset) { return kept.contains(offset); });
    drop_straddled_bytes();
  }

 private:
  bool assumes_worst() const { return contract_.unknowns == Unknowns::Worst; }

  /// A push or a pop. Compilers also use these only to make room, with whatever the registers happen to hold.
  bool moves_stack(size_t insn) const { return function_.insns[insn].effect->written[abi_.stack_pointer]; }

  /// The bytes that only the compiler's spills and reloads touch.
  void find_spills() {
    ByteSet others;
    for (const size_t node : cfg_.order()) {
      for (size_t insn = node; insn < node + cfg_[node].size; ++insn) {
        const bool is_spill = function_.insns[insn].is_spill;
        for (const StackAccess& access : stack_.note(node, insn).accesses) {
          if (is_spill && !access.offset && !access.is_idle) {
            result_.spills_.clear();
            return;
          }
          if (access.offset && !moves_stack(insn)) add_bytes(is_spill ? result_.spills_ : others, access);
        }
      }
    }
    std::erase_if(result_.spills_, [&](int64_t offset) { return others.contains(offset); });
  }

  /// The bytes whose accesses must stay, even if nobody else can have their address.
  ByteSet kept_bytes() const {
    const bool is_leaf =
        std::ranges::none_of(cfg_.order(), [&](size_t node) { return cfg_[node].transfer == Transfer::Call; });
    RegSet written;
    for (const Instruction& insn : function_.insns) written |= insn.effect->written & ~restored_by(insn);
    ByteSet kept = assumes_worst() ? wiped_bytes() : ByteSet();
    stack_.each_access(cfg_, [&](size_t, size_t insn, const StackAccess& access) {
      const bool is_save = stack_.use_of(access.offset.value_or(0)).is_save();
      const bool is_volatile = function_.insns[insn].is_volatile || (contract_.may_have_volatile_slots && !is_save);
      // At a call, all saves are visible anyway.
      const bool is_needless_save = is_save && is_leaf && access.stored &&
                                    (!written[*access.stored] || (facts_ != nullptr && facts_->has_frame_pointer));
      if (is_volatile || (assumes_worst() && is_needless_save)) add_bytes(kept, access);
    });
    return kept;
  }

  /// The registers that an instruction loads from the slots of saves.
  RegSet restored_by(const Instruction& insn) const {
    const auto node = static_cast<size_t>(&insn - function_.insns.data());
    const bool is_slot = node > 0 && function_.insns[node - 1].effect->has_slot;
    const auto& accesses = stack_.note(is_slot ? node - 1 : node, node).accesses;
    const auto restores = [&](const StackAccess& access) {
      return !access.is_store && access.offset && stack_.use_of(*access.offset).is_save();
    };
    return !accesses.empty() && std::ranges::all_of(accesses, restores) ? insn.effect->written : RegSet();
  }

  /// The bytes of the stores that no load can follow, such as those that wipe a key.
  ByteSet wiped_bytes() const {
    std::map<int64_t, size_t> numbers;
    for (const auto& [offset, use] : stack_.uses) {
      if (use.is_overwritten && !result_.spills_.contains(offset)) numbers.emplace(offset, numbers.size());
    }
    ByteSet wiped;
    if (numbers.empty()) return wiped;
    // For each node, the bytes that may yet be loaded.
    std::vector<std::vector<bool>> live(function_.insns.size() + 1, std::vector<bool>(numbers.size()));
    const auto update = [&](size_t node) {
      std::vector<bool> now(numbers.size());
      for (const size_t next : cfg_[node].successors()) {
        for (size_t byte = 0; byte < now.size(); ++byte) now[byte] = now[byte] || live[next][byte];
      }
      for (size_t insn = node + cfg_[node].size; insn-- > node;) step_back(node, insn, numbers, now, wiped);
      return std::exchange(live[node], now) != now;
    };
    cfg_.solve_backward(update);
    wiped.clear();
    std::ranges::for_each(cfg_.order(), update);
    return wiped;
  }

  void step_back(size_t node, size_t insn, const std::map<int64_t, size_t>& numbers, std::vector<bool>& live,
                 ByteSet& wiped) const {
    if (moves_stack(insn)) return;
    const bool may_be_annulled = insn != node && !function_.insns[node].effect->skips_slot.is_zero();
    for (const StackAccess& access : stack_.note(node, insn).accesses) {
      if (!access.offset) continue;
      bool is_read = false;
      for (const int64_t offset : bytes_of(access)) {
        const auto number = numbers.find(offset);
        is_read = is_read || number == numbers.end() || live[number->second];
        if (number != numbers.end() && (!access.is_store || (access.is_certain && !may_be_annulled)))
          live[number->second] = !access.is_store;
      }
      if (access.is_store && !is_read) add_bytes(wiped, access);
    }
  }

  /// For a frame whose address escapes: whether the register saves are still used only for restoring. An exception
  /// handler saves registers for other code to read, and without compiler facts so may any function.
  bool keeps_saves_to_itself() const {
    if (assumes_worst() && contract_.may_have_volatile_slots) return false;
    const RegSet usual = (abi_.saved | abi_.all_arguments() | abi_.reserved).set(abi_.link);
    bool saves_scratch = false;
    stack_.each_access(cfg_, [&](size_t, size_t, const StackAccess& access) {
      saves_scratch = saves_scratch || (access.stored && !usual[*access.stored]);
    });
    const auto is_save = [&](int64_t offset) { return stack_.use_of(offset).is_save(); };
    const auto leaves = [](const Instruction& insn) { return insn.effect->event == isa::Event::Leave; };
    return !saves_scratch && std::ranges::none_of(stack_.passed, is_save) &&
           std::ranges::none_of(function_.insns, leaves);
  }

  /// A word of the home area is private if the function keeps in it the argument that it is meant for.
  void claim_home_area() {
    const int64_t word = function_.isa->word / 8;
    stack_.each_access(cfg_, [&](size_t, size_t, const StackAccess& access) {
      const int64_t offset = access.offset.value_or(0);
      const int64_t height = -stack_.depth_at(offset);
      if (!access.stored || height < 0 || std::cmp_greater_equal(height, abi_.home_area) ||
          !stack_.use_of(offset).is_loaded)
        return;
      const auto number = static_cast<size_t>(height / word);
      if (number >= abi_.arguments.size() || abi_.arguments[number] != *access.stored) return;
      for (int64_t i = 0; i < word; ++i) result_.listed_.insert((offset & -word) + i);
    });
  }

  /// If an access covers both private and shared bytes, all of its bytes become shared.
  void drop_straddled_bytes() {
    for (size_t before = SIZE_MAX; std::exchange(before, result_.listed_.size()) != result_.listed_.size();) {
      stack_.each_access(cfg_, [&](size_t, size_t, const StackAccess& access) {
        if (std::ranges::all_of(bytes_of(access), [&](int64_t offset) { return result_.is_private(offset); })) return;
        for (const int64_t offset : bytes_of(access)) result_.listed_.erase(offset);
      });
    }
  }

  FramePrivacy& result_;
  const Function& function_;
  const Cfg& cfg_;
  const Contract& contract_;
  const StackAnalysis& stack_;
  const isa::Abi& abi_;
  const ir::CompilerFacts* facts_;
};

FramePrivacy::FramePrivacy(const Function& function, const Cfg& cfg, const Contract& contract,
                           const StackAnalysis& stack)
    : grows_up_(contract.target->abi.stack_grows_up), hides_saves_(contract.unknowns == Unknowns::Abi) {
  Finder(*this, function, cfg, contract, stack).run();
}

bool FramePrivacy::is_hidden_from_callees(int64_t offset, const StackAnalysis& stack) const {
  return is_private(offset) && (spills_.contains(offset) || is_ordinary_save(offset, stack));
}

bool FramePrivacy::is_ordinary_save(int64_t offset, const StackAnalysis& stack) const {
  const auto stored = stored_.find(offset);
  return hides_saves_ && stack.use_of(offset).is_save() && (stored == stored_.end() || stored->second);
}

}  // namespace whittle::analysis

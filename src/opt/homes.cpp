#include "opt/homes.hpp"

#include "opt/tidy/edits.hpp"

namespace whittle::opt {

namespace {

constexpr size_t kMostCarried = 3;

/// Pairs of a register and the accumulator that it moves to.
using Homes = std::vector<std::pair<Reg, Reg>>;

class Mover {
 public:
  /// For the plain steps from `first` to `last - 1`, which lie in the loop, and the slot of a branch after them.
  Mover(const Survey& survey, const analysis::Loop& loop, size_t first, size_t last)
      : survey_(survey),
        loop_(loop),
        first_(first),
        last_(last),
        has_slot_((survey.is_jump(last) || survey.is_fork(last)) && survey.cfg[last].size == 2 &&
                  survey.can_reorder(last) && survey.commute(last, last + 1)) {
    for (const size_t node : loop.body) {
      for (size_t insn = node; insn < survey.end_of(node); ++insn) {
        const isa::Effect& effect = *survey[insn].effect;
        const bool is_within = (first <= insn && insn < last) || (has_slot_ && insn == last + 1);
        (is_within ? written_ : elsewhere_) |= is_within ? effect.written : effect.written | effect.reads;
        if (effect.touches_memory()) elsewhere_ |= effect.reads;
      }
      if (survey.cfg[node].transfer == analysis::Transfer::Call) elsewhere_.set();
    }
  }

  void run(std::vector<Rehoused>& found) const {
    const RegSet live = survey_.liveness.before(loop_.head);
    const std::vector<Reg> carried = isa::members(written_ & live & ~elsewhere_);
    std::vector<Reg> accumulators = isa::members(written_ & ~live & ~elsewhere_ & ~survey_.function.isa->flags);
    std::erase_if(accumulators, [&](Reg reg) { return carried.empty() || !is_accumulator(reg, carried[0]); });
    if (carried.size() > kMostCarried) return;
    std::vector<Homes> choices{{}};
    for (const Reg accumulator : accumulators) {
      for (size_t i = 0, count = choices.size(); i < count; ++i) {
        for (const Reg reg : carried) {
          Homes homes = choices[i];
          if (std::ranges::find(homes, reg, &Homes::value_type::first) != homes.end()) continue;
          homes.emplace_back(reg, accumulator);
          choices.push_back(std::move(homes));
        }
      }
    }
    for (const Homes& homes : choices) {
      const Change change = homes.empty() ? Change() : change_for(homes);
      if (!change.empty())
        found.push_back({.function = revised(survey_, std::array{&change}), .statement = survey_[first_].statement});
    }
  }

 private:
  bool is_accumulator(Reg reg, Reg other) const {
    const std::vector<isa::Register>& registers = survey_.function.isa->registers;
    return registers[reg].file != registers[other].file && survey_.site.phrases.transfer(reg, other) &&
           survey_.site.phrases.transfer(other, reg);
  }

  Lines moves(const Homes& homes, bool goes_in, size_t insn) const {
    Lines lines;
    for (const auto& [reg, home] : homes) {
      const auto move = goes_in ? survey_.site.phrases.transfer(home, reg) : survey_.site.phrases.transfer(reg, home);
      if (move) lines.push_back({.insn = {*move, survey_[insn].statement}});
    }
    return lines;
  }

  Change change_for(const Homes& homes) const {
    Change change{{.first = first_, .last = last_, .code = moves(homes, false, first_)}};
    append(change[0].code, copy_of(survey_, first_, last_));
    if (has_slot_) {
      append(change[0].code, work_of(survey_, last_));
      change.push_back(edit_of(survey_, last_ + 1, std::nullopt));
    }
    append(change[0].code, moves(homes, true, first_));
    for (const size_t node : loop_.body) {
      for (const size_t from : survey_.predecessors(node)) {
        if (loop_.body.contains(from) || put_on_way(survey_, from, node, moves(homes, true, node), change)) continue;
        // The other way of the branch may have no use for the accumulators.
        if (!survey_.is_fork(from)) return {};
        Edit& edit =
            change.emplace_back(Edit{.first = from, .last = survey_.end_of(from), .code = moves(homes, true, from)});
        append(edit.code, copy_of(survey_, from, edit.last));
      }
      for (const size_t to : survey_.cfg[node].successors()) {
        if (!loop_.body.contains(to) && !put_on_way(survey_, node, to, moves(homes, false, node), change)) return {};
      }
    }
    return change;
  }

  const Survey& survey_;
  const analysis::Loop& loop_;
  size_t first_;
  size_t last_;
  bool has_slot_;
  RegSet written_;    ///< By the block.
  RegSet elsewhere_;  ///< Those that the rest of the loop, or an access, uses.
};

}  // namespace

std::vector<Rehoused> with_other_homes(const Survey& survey) {
  std::vector<Rehoused> found;
  for (const analysis::Loop& loop : survey.loops) {
    for (const size_t node : loop.body) {
      if (survey.is_plain(node) && survey.plain_start(node) == node)
        Mover(survey, loop, node, survey.plain_end(node)).run(found);
    }
  }
  return found;
}

}  // namespace whittle::opt

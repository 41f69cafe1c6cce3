#include "verify/whole/relation.hpp"

#include "analysis/liveness.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"
#include "verify/trial.hpp"

namespace whittle::verify {
namespace {

using isa::Reg;
using isa::RegSet;

/// The loops of one function.
struct Side {
  explicit Side(const Subject& subject) {
    const isa::Target& target = *subject.contract.target;
    const analysis::Cfg cfg(subject.function, target);
    if (!cfg.has_loop()) return;
    const analysis::Liveness liveness(subject.function, cfg, subject.contract);
    for (const analysis::Loop& loop : cfg.loops()) {
      live.push_back((liveness.before(loop.head) & target.isa->writable()).reset(target.abi.stack_pointer));
      changed.push_back(subject.contract.changed_in(loop, subject.function, cfg));
    }
  }

  std::vector<RegSet> live;
  std::vector<RegSet> changed;
};

/// Gives each uninterpreted function some meaning, so that terms can be run.
Term interpreted(const Term& t) {
  if (!t.is(term::Op::Apply)) return t;
  Term mixed = term::constant(term::variable(t.name(), 1).hash(), term::kMaxWidth);
  for (const Term& argument : t.args())
    mixed = (term::resize(argument, term::kMaxWidth) ^ mixed) * term::like(mixed, term::mix(1) | 1);
  return term::extract(mixed, term::kMaxWidth - t.width(), t.width());
}

class Guesser {
 public:
  Guesser(const Subject& original, const Subject& replacement)
      : subjects_{&original, &replacement}, sides_{Side(original), Side(replacement)}, isa_(*original.function.isa) {
    if (sides_[0].live.size() != sides_[1].live.size()) throw Unsupported("they have different numbers of loops");
    for (size_t side = 0; side < 2; ++side) {
      for (size_t loop = 0; loop < sides_[side].live.size(); ++loop) {
        std::vector<Carried>& list = classes_[side].emplace_back();
        for (const Reg reg : isa::members(sides_[side].live[loop] & sides_[side].changed[loop]))
          list.push_back({.reg = reg, .value = std::to_string(isa_.registers[reg].value.width())});
      }
    }
  }

  Relation run(Setting setting) {
    for (size_t before = SIZE_MAX, now = 0; !classes_[0].empty() && now != before;)
      before = std::exchange(now, refine(setting));
    Relation relation;
    relation.slots = std::move(slots_);
    for (size_t loop = 0; loop < classes_[0].size(); ++loop)
      pair_up(loop, relation.original.emplace_back(), relation.replacement.emplace_back());
    return relation;
  }

 private:
  /// Gives the number of classes that there are afterwards.
  size_t refine(Setting& setting) {
    constexpr size_t kSamples = 24;
    term::Substitution interpret(interpreted);
    std::vector<Term> terms;
    std::vector<std::pair<size_t, Carried*>> members;
    for (size_t side = 0; side < 2; ++side) {
      setting.carried = classes_[side];
      setting.is_interrupted = side == 1;
      const Behaviour behaviour = behaviour_of(subjects_[side]->function, subjects_[side]->contract, setting);
      if (side == 0) slots_ = behaviour.slots;
      for (const auto& [loop, head] : behaviour.heads) {
        for (Carried& member : classes_[side][loop]) {
          members.emplace_back(loop, &member);
          terms.push_back(interpret(head.entering[member.reg]));
          terms.push_back(interpret((head.repeating.empty() ? head.entering : head.repeating)[member.reg]));
        }
      }
    }
    const std::vector<uint64_t> prints = fingerprints(terms, kSamples);
    std::map<std::tuple<size_t, std::string, uint64_t, uint64_t>, size_t> classes;
    for (size_t i = 0; i < members.size(); ++i) {
      const auto& [loop, member] = members[i];
      member->value = std::to_string(
          classes.try_emplace({loop, member->value, prints[2 * i], prints[(2 * i) + 1]}, classes.size()).first->second);
    }
    return classes.size();
  }

  /// Where the samples show no partner, the register of the same name is tried.
  void pair_up(size_t loop, std::vector<Carried>& ours, std::vector<Carried>& theirs) const {
    const auto add = [&](Reg a, Reg b, const std::string& value) {
      ours.push_back({.reg = a, .value = value, .shown = std::pair(a, b)});
      theirs.push_back({.reg = b, .value = value, .shown = std::pair(a, b)});
    };
    RegSet unpaired = sides_[0].live[loop] & sides_[1].live[loop] & sides_[0].changed[loop] & sides_[1].changed[loop];
    // Every member of a class is compared with every one across, so all are equal.
    for (const Carried& a : classes_[0][loop]) {
      for (const Carried& b : classes_[1][loop]) {
        if (a.value != b.value) continue;
        add(a.reg, b.reg, a.value);
        unpaired.reset(a.reg).reset(b.reg);
      }
    }
    for (const Reg reg : isa::members(unpaired)) add(reg, reg, isa_.registers[reg].name);
  }

  std::array<const Subject*, 2> subjects_;
  std::array<Side, 2> sides_;
  const isa::Isa& isa_;
  std::set<int64_t> slots_;
  std::array<std::vector<std::vector<Carried>>, 2> classes_;  ///< By side and loop. Each member's value is its class.
};

}  // namespace

Relation guess_relation(const Subject& original, const Subject& replacement, Setting setting) {
  return Guesser(original, replacement).run(std::move(setting));
}

}  // namespace whittle::verify

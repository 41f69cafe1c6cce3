#include "verify/lockstep/generalise.hpp"

#include <deque>
#include <ranges>

#include "support/text.hpp"
#include "term/random.hpp"
#include "verify/lockstep/bounds.hpp"
#include "verify/lockstep/sums.hpp"

namespace whittle::verify::lockstep {
namespace {

using Effort = QueryCache::Effort;

constexpr int kAbstractionDepth = 8;
constexpr size_t kMostAbstractions = 5;
constexpr unsigned kIntBits = 32;

/// Guesses an invariant from arrivals. It groups the slots into families whose values differ by constants, such as `p`
/// and `p + 4`, and then tries to explain each family: to express it as a function of the others.
class Generaliser {
 public:
  Generaliser(const GuessContext& occasion, std::span<const Arrival> arrivals, bool is_loop)
      : occasion_(occasion),
        slots_(occasion.slots),
        arrivals_(arrivals),
        queries_(occasion.queries),
        is_loop_(is_loop) {
    for (const Arrival& arrival : arrivals) premises_.emplace_back(arrival.facts);
    classify();
  }

  /// The replacement's values are put in terms of the original's where they can be.
  void explain() {
    const bool is_deep_loop = is_loop_ && occasion_.depth != Depth::Quick;
    for (const bool is_original : {false, true}) {
      for (Family& family : families_) {
        if (family.is_kept || family.on[0] != is_original || family.on[Slot::kNeither]) continue;
        if (family.is_lonely() && explain_by_equal_value(family)) continue;
        if (family.is_lonely() || family.has_test || is_deep_loop) explain_by_parts(family);
      }
    }
    for (Family& family : families_) {
      if (is_deep_loop && family.is_open() && !family.on[Slot::kNeither]) explain_by_stride(family);
    }
    for (Family& family : families_) {
      if (is_deep_loop && family.is_open() && family.is_lonely() && !family.on[Slot::kNeither])
        explain_by_change(family);
    }
  }

  bool has_unexplained() const {
    return std::ranges::any_of(families_, [](const Family& family) {
      return family.is_open() && family.is_lonely() && !family.is_used && !family.has_test;
    });
  }

  Invariant invariant(bool has_shapes) {
    Invariant result{.values = {}, .facts = inherited_facts()};
    result.inherited = result.facts.size();
    term::Substitution resolve;
    for (Family& family : families_) {
      if (family.is_kept && family.variable) resolve.set(family.variable, arrivals_[0].values[family.leader]);
      if (!family.is_open()) continue;
      result.variables.emplace_back(variable_of(family), family.leader);
      resolve.set(family.variable, has_shapes ? shaped(family) : plainly_shaped(family));
    }
    for (const Family* family : std::views::reverse(explained_))
      resolve.set(family->variable, resolve(family->meaning));
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      const auto& [number, offset] = members_[slot];
      const Family& family = families_[number];
      result.is_kept.push_back(family.is_kept);
      result.values.push_back(family.is_kept ? arrivals_[0].values[slot] : plus(resolve(family.variable), offset));
    }
    return result;
  }

 private:
  struct Family {
    size_t leader = 0;         ///< The slot that represents it.
    Bits demanded = 0;         ///< Of the leader's value.
    std::array<bool, 3> on{};  ///< By side.
    bool is_kept = false;      ///< Whether its value is the same on every arrival, or is loop-invariant.
    bool has_test = false;

    bool is_used = false;  ///< Whether another is explained by it.
    Term variable{};
    Term meaning{};

    bool is_lonely() const { return !on[0] || !on[1]; }
    bool is_open() const { return !is_kept && !meaning; }
  };

  std::ranges::iota_view<size_t, size_t> columns() const { return std::views::iota(size_t{0}, arrivals_.size()); }
  const Term& value_of(const Family& family, size_t column) const { return arrivals_[column].values[family.leader]; }

  const Term& variable_of(Family& family) {
    const Slot& slot = slots_[family.leader];
    if (!family.variable) {
      family.variable = occasion_.variables.get(Variables::Kind::Input, occasion_.group,
                                                (Bits{slot.place} << 2) | slot.side, value_of(family, 0).width());
    }
    return family.variable;
  }

  bool stays(size_t slot) const {
    return std::ranges::all_of(arrivals_.subspan(1), [&](const Arrival& arrival) {
      return arrival.values[slot] == (is_loop_ ? arrival.before[slot] : arrivals_[0].values[slot]);
    });
  }

  /// Equal for two slots whose values differ by one constant on every arrival.
  uint64_t signature(size_t slot) const {
    const Term& first = arrivals_[0].values[slot];
    const Bits origin = split_offset(first).second;
    uint64_t hash = first.width();
    for (const Arrival& arrival : arrivals_) {
      const auto [base, offset] = split_offset(arrival.values[slot]);
      hash = term::mix(term::mix(hash ^ (base ? base.hash() : 0)) ^ ((offset - origin) & term::ones(first.width())));
    }
    return hash;
  }

  void classify() {
    absl::flat_hash_map<uint64_t, size_t> numbers;
    families_.reserve(slots_.size());
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      const bool is_kept = stays(slot);
      const size_t number = is_kept || slots_[slot].side == Slot::kNeither
                                ? families_.size()
                                : numbers.try_emplace(signature(slot), families_.size()).first->second;
      if (number == families_.size()) families_.push_back({.leader = slot, .is_kept = is_kept});
      Family& family = families_[number];
      const Term& value = arrivals_[0].values[slot];
      const Bits offset = is_kept ? 0 : split_offset(value).second - split_offset(value_of(family, 0)).second;
      members_.emplace_back(number, offset);
      const Bits demanded = slots_[slot].demanded & term::ones(value.width());
      family.demanded |= offset == 0 ? demanded : term::ones(static_cast<unsigned>(std::bit_width(demanded)));
      family.on[slots_[slot].side] = true;
      family.has_test = family.has_test || slots_[slot].is_test;
    }
  }

  Facts inherited_facts() const {
    Facts facts = arrivals_[0].facts;
    for (const Arrival& other : arrivals_.subspan(1)) {
      const Facts& list = is_loop_ ? other.lost : other.facts;
      const auto first = is_loop_ ? facts.begin() : std::ranges::mismatch(facts, list).in1;
      const auto is_lost = [&](const Term& fact) { return (std::ranges::find(list, fact) == list.end()) != is_loop_; };
      facts.erase(std::remove_if(first, facts.end(), is_lost), facts.end());
    }
    return facts;
  }

  /// Whether `value_in` gives the family's value on every arrival.
  template <typename ValueIn>
  bool fits(const Family& family, Effort effort, ValueIn value_in) {
    const Bits mask = family.is_used ? ~Bits{0} : family.demanded;
    const auto looks_right = [&](size_t i) {
      return queries_.may_be_equal(premises_[i], value_in(i), value_of(family, i), mask, effort);
    };
    const auto is_right = [&](size_t i) {
      return queries_.equal(premises_[i], value_in(i), value_of(family, i), mask);
    };
    return std::ranges::all_of(columns(), looks_right) && std::ranges::all_of(columns(), is_right);
  }

  void adopt(Family& family, const Term& meaning, std::span<Family* const> used) {
    for (Family* other : used) {
      other->is_used = true;
      for (const size_t side : {0, 1}) other->on[side] = other->on[side] || (used.size() == 1 && family.on[side]);
    }
    variable_of(family);
    family.meaning = meaning;
    explained_.push_back(&family);
  }

  /// Explains a family as equal to one value of the other function, which may have been computed in another way.
  bool explain_by_equal_value(Family& family) {
    const Slot& own = slots_[family.leader];
    const unsigned width = value_of(family, 0).width();
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      const auto& [number, offset] = members_[slot];
      Family& other = families_[number];
      const unsigned theirs = arrivals_[0].values[slot].width();
      if (slots_[slot].side != 1 - own.side || other.meaning || (theirs == 1) != (width == 1)) continue;
      const bool is_likely = slots_[slot].place == own.place || (slots_[slot].is_test && family.has_test);
      for (const Bits flip : width == 1 ? std::vector<Bits>{0, 1} : std::vector<Bits>{0}) {
        const auto value_in = [&](size_t i) { return plus(term::resize(arrivals_[i].values[slot], width), flip); };
        if (!fits(family, is_likely && (!is_loop_ || occasion_.depth == Depth::Full) ? Effort::Need : Effort::Guess,
                  value_in))
          continue;
        adopt(family, plus(term::resize(plus(variable_of(other), offset), width), flip), std::array{&other});
        return true;
      }
    }
    return false;
  }

  /// The family's term on one arrival, with variables for the values of the others.
  class Abstraction {
   public:
    /// Where several values are equal to a part only by the facts, `pick` says which is taken.
    Abstraction(Generaliser& owner, const Family& family, size_t column, size_t pick)
        : owner_(owner), family_(family), column_(column), pick_(pick) {
      for (Family& other : owner.families_) {
        const auto [base, offset] = split_offset(owner.value_of(other, column));
        if (&other == &family || other.meaning || !base) continue;
        Family*& known = by_base_[base];
        if (known == nullptr || (known->is_kept && !other.is_kept)) known = &other;
      }
    }

    /// Null if it has a part that none of them holds.
    Term operator()(const Term& value, int depth = kAbstractionDepth) {
      if (const auto found = by_base_.find(value); found != by_base_.end())
        return use(*found->second, -split_offset(owner_.value_of(*found->second, column_)).second);
      if (value.is_const() || isa::symbol_name(value)) return value;
      if (value.args().empty()) return equal_by_facts(value);
      if (depth == 0 || ++size_ > kMostParts) return {};
      term::Shape shape = term::shape_of(value);
      for (size_t i = 0; i < value.args().size(); ++i) {
        shape.args[i] = (*this)(value[i], depth - 1);
        if (!shape.args[i]) return {};
      }
      return term::make(std::move(shape));
    }

    std::vector<Family*> used;
    bool has_other_picks = false;

   private:
    static constexpr size_t kMostParts = 48;

    Term use(Family& other, Bits offset) {
      if (!contains(used, &other)) used.push_back(&other);
      return plus(owner_.variable_of(other), offset);
    }

    /// Finds a value that the facts show equal to `variable`. A function that is ahead may have computed its value from
    /// one that only the other function still holds.
    Term equal_by_facts(const Term& variable) {
      Premises& premises = owner_.premises_[column_];
      const bool is_tied = premises.simplified(variable) != variable;
      size_t count = 0;
      Term found;
      for (size_t slot = 0; slot < owner_.slots_.size() && is_tied; ++slot) {
        Family& other = owner_.families_[owner_.members_[slot].first];
        const Term& value = owner_.arrivals_[column_].values[slot];
        if (&other == &family_ || !other.is_open() ||
            owner_.slots_[slot].side != 1 - owner_.slots_[family_.leader].side || value.width() != variable.width() ||
            !owner_.queries_.may_be_equal(premises, value, variable, ~Bits{0}, Effort::Guess))
          continue;
        if (count++ == pick_) found = use(other, owner_.members_[slot].second);
      }
      has_other_picks = has_other_picks || count > pick_ + 1;
      return found;
    }

    Generaliser& owner_;
    const Family& family_;
    size_t column_;
    size_t pick_;
    term::TermMap<Family*> by_base_;
    size_t size_ = 0;
  };

  /// Explains a family as an expression over others, as when an instruction has been moved past the cut point.
  bool explain_by_parts(Family& family) {
    for (const size_t column : columns() | std::views::reverse | std::views::take(kMostAbstractions)) {
      bool has_pick = !value_of(family, column).is_const();
      for (size_t pick = 0; has_pick; ++pick) {
        Abstraction abstract(*this, family, column, pick);
        const Term meaning = abstract(value_of(family, column));
        has_pick = abstract.has_other_picks;
        const auto value_in = [&](size_t i) {
          term::Substitution bind;
          for (const Family* other : abstract.used) bind.set(other->variable, value_of(*other, i));
          return bind(meaning);
        };
        if (!meaning || !fits(family, Effort::Guess, value_in)) continue;
        adopt(family, meaning, abstract.used);
        return true;
      }
    }
    return false;
  }

  /// Explains a family as an induction variable: its entry value plus a stride times the iteration count.
  bool explain_by_stride(Family& family) {
    Family& iterations = families_[members_.back().first];
    const Term& start = value_of(family, 0);
    if (!iterations.on[Slot::kNeither] || start.width() != value_of(iterations, 0).width()) return false;
    // An inner loop may have ended because the value came to equal another.
    const Term& second = value_of(family, 1);
    // The undemanded bits may do anything.
    const Term first_step =
        term::Substitution([](const Term& t) { return t.is(term::Op::Var) ? term::like(t, 0) : t; })(second - start);
    std::vector<Term> seconds{start + first_step, second};
    for (const Term& fact : arrivals_[1].facts) {
      for (size_t i = 0; i < 2 && fact.is(term::Op::Eq); ++i) {
        if (fact[i].width() == second.width()) seconds.push_back(difference(second, fact[i]) + fact[1 - i]);
      }
    }
    for (const Term& candidate : seconds) {
      const Term stride = difference(candidate, start);
      const auto after = [&](const Term& count) {
        const bool falls = stride.is_const() && stride.value() >= term::sign_bit(stride.width());
        return falls ? start - (count * -stride) : start + (count * stride);
      };
      if (!entry_variables_.suffice_for(stride) ||
          !fits(family, occasion_.depth == Depth::Full ? Effort::Need : Effort::Guess,
                [&](size_t i) { return after(value_of(iterations, i)); }))
        continue;
      adopt(family, after(variable_of(iterations)), std::array{&iterations});

      return true;
    }
    return false;
  }

  /// Explains a family's change since loop entry by that of others: as a multiple of one's change, as the same flipped
  /// bits, or as the sum of two changes.
  bool explain_by_change(Family& family) {
    const Term& start = value_of(family, 0);
    std::vector<Family*> others;
    for (Family& other : families_) {
      if (&other != &family && other.is_open() && !other.on[Slot::kNeither] &&
          value_of(other, 0).width() == start.width())
        others.push_back(&other);
    }
    const auto attempt = [&](Family& first, Family& second, auto formula) {
      if (!fits(family, Effort::Guess, [&](size_t i) { return formula(value_of(first, i), value_of(second, i)); }))
        return false;
      adopt(family, formula(variable_of(first), variable_of(second)), std::array{&first, &second});
      return true;
    };
    for (Family* other : others) {
      const Term& origin = value_of(*other, 0);
      for (const Bits factor : factors(family, *other)) {
        const auto scaled = [&](const Term& x, const Term&) { return start + ((x - origin) * term::like(x, factor)); };
        if (attempt(*other, *other, scaled)) return true;
      }
      if (attempt(*other, *other, [&](const Term& x, const Term&) { return x ^ (origin ^ start); })) return true;
      for (Family* second : others) {
        const auto sum = [&](const Term& x, const Term& y) {
          return (x + y) + (start - origin - value_of(*second, 0));
        };
        if (second->leader < other->leader && attempt(*other, *second, sum)) return true;
      }
    }
    return false;
  }

  /// Candidate ratios of the family's stride to that of `other`.
  std::vector<Bits> factors(const Family& family, const Family& other) const {
    std::vector<Bits> found{1, ~Bits{0}, 2, 4};
    for (const Arrival& turn : arrivals_.subspan(1)) {
      const Term ours = difference(turn.values[family.leader], turn.before[family.leader]);
      const Term theirs = difference(turn.values[other.leader], turn.before[other.leader]);
      if (!ours.is_const() || !theirs.is_const() || theirs.is_zero()) continue;
      const Bits ratio = term::binary(term::Op::SDiv, ours, theirs).value();
      if (ratio != 0 && !contains(found, ratio)) found.push_back(ratio);
    }
    return found;
  }

  /// The family's variable, with the zero bits or the sign extension that all arrivals share.
  Term shaped(const Family& family) const {
    const Term& variable = family.variable;
    Bits zeros = ~Bits{0};
    for (const size_t i : columns()) zeros &= value_of(family, i).facts().zeros;
    if (is_loop_) {
      // Keep only a few patterns of known zeros, or widening would give up a counter's bits one at a time.
      const auto width = static_cast<unsigned>(std::bit_width(~zeros & term::ones(variable.width())));
      zeros = term::ones(std::min(std::countr_one(zeros), 2)) |
              ~term::ones(width <= 1 ? 1 : std::max(8U, std::bit_ceil(width)));
    }
    for (const unsigned narrow : {8U, 16U}) {
      if (is_sign_extended(family, narrow) && (zeros & term::sign_bit(variable.width())) == 0)
        return term::sext_in_place(variable, narrow);
    }
    if (is_sign_extended(family, kIntBits) && (zeros & term::sign_bit(kIntBits)) == 0) return plainly_shaped(family);
    return variable & term::like(variable, ~zeros);
  }

  /// The family's variable, with only the sign extension of an `int`, which nearly all loops on 64 bits depend on.
  Term plainly_shaped(const Family& family) const {
    return is_sign_extended(family, kIntBits) ? term::sext_in_place(family.variable, kIntBits) : family.variable;
  }

  bool is_sign_extended(const Family& family, unsigned bits) const {
    return bits < family.variable.width() &&
           std::ranges::all_of(columns(), [&](size_t i) { return value_of(family, i).is_sign_extended(bits); });
  }

  const GuessContext& occasion_;
  std::span<const Slot> slots_;
  std::span<const Arrival> arrivals_;
  EntryVariables entry_variables_{arrivals_[0]};
  QueryCache& queries_;
  bool is_loop_;
  std::deque<Premises> premises_;
  std::vector<Family> families_;                  ///< It never grows past its reserve.
  std::vector<std::pair<size_t, Bits>> members_;  ///< For each slot, its family and its offset from the leader.
  std::vector<const Family*> explained_;          ///< Each only by those that were still open.
};

/// Replaces each variable by a choice among its values on the arrivals, and keeps each arrival's path condition.
void spell_out(Invariant& invariant, const GuessContext& occasion, std::span<const Arrival> arrivals) {
  constexpr size_t kMostOwnFacts = 8;
  const auto choice = [&](auto value_in) {
    Term value = value_in(arrivals[0]);
    for (size_t i = 1; i < arrivals.size(); ++i)
      value = term::ite(occasion.variables.get(Variables::Kind::Input, occasion.group, (i << 2) | 3, 1),
                        value_in(arrivals[i]), value);
    return value;
  };
  Arrival any;
  any.values.resize(invariant.values.size());
  for (const auto& [variable, slot] : invariant.variables)
    any.values[slot] = choice([&, own = slot](const Arrival& arrival) { return arrival.values[own]; });
  term::Substitution bind = invariant.binding(any);
  for (Term& value : invariant.values) value = bind(value);
  const Facts common = invariant.facts;
  add_fact(invariant.facts, choice([&](const Arrival& arrival) {
             Term all = term::truth(true);
             for (const Term& fact : arrival.facts | std::views::reverse | std::views::take(kMostOwnFacts)) {
               if (std::ranges::find(common, fact) == common.end()) all = all & fact;
             }
             return all;
           }));
}

}  // namespace

std::optional<Invariant> join(const GuessContext& occasion, std::span<const Arrival> arrivals) {
  constexpr size_t kMostSpelledOut = 8;
  Generaliser generaliser(occasion, arrivals, false);
  generaliser.explain();
  const bool is_exact =
      (occasion.depth != Depth::Quick || generaliser.has_unexplained()) && arrivals.size() <= kMostSpelledOut;
  Invariant invariant = generaliser.invariant(!is_exact);
  const auto is_admitted = [&](const Arrival& arrival) {
    return invariant.admits(occasion.slots, arrival, occasion.queries);
  };
  if (!std::ranges::all_of(arrivals, is_admitted)) return std::nullopt;
  if (is_exact) spell_out(invariant, occasion, arrivals);
  return invariant;
}

Invariant widen(const GuessContext& occasion, std::span<const Arrival> arrivals) {
  const bool is_deep = occasion.depth != Depth::Quick;
  Generaliser generaliser(occasion, arrivals, true);
  if (arrivals.size() > 2 || !is_deep) generaliser.explain();
  if (arrivals.size() == 2 && (is_deep || generaliser.has_unexplained())) {
    // Constant folding in the first iteration hides how values are computed, so it is run again with variables for the
    // constants.
    Invariant pinned = Generaliser(occasion, arrivals, true).invariant(false);
    for (const auto& [variable, slot] : pinned.variables)
      add_fact(pinned.facts, term::eq(variable, arrivals[0].values[slot]));
    return pinned;
  }
  Invariant invariant = generaliser.invariant(is_deep);
  if (occasion.depth == Depth::Full) add_bounds(invariant, occasion, arrivals);
  return invariant;
}

}  // namespace whittle::verify::lockstep

// Changes to the order of a function's blocks.

#include "isa/shorthand.hpp"
#include "opt/tidy/passes.hpp"

namespace whittle::opt {

namespace {

/// One past the last instruction that control can run on to from `first`, if all of them may be moved.
std::optional<size_t> chain_end(const Survey& survey, size_t first) {
  size_t node = first;
  while (survey.can_edit(node) && survey.cfg[node].next) node = survey.end_of(node);
  return survey.can_edit(node) ? std::optional(survey.end_of(node)) : std::nullopt;
}

class Orderer {
 public:
  explicit Orderer(const Survey& survey) : survey_(survey), cfg_(survey.cfg) {}

  Changes run() {
    for (const size_t node : cfg_.order()) {
      if (survey_.is_jump(node)) close_up(node, cfg_[node].target.value_or(0));
      if (survey_.is_fork(node) && survey_.site.has_profile && survey_.frequencies.taken(node) > 0.5) turn_around(node);
      if (survey_.is_fork(node) && survey_.site.goal != sim::Goal::Speed) bring_near(node);
    }
    return std::move(changes_);
  }

 private:
  bool starts_chain(size_t node) const { return node > 0 && !survey_.falls_from(node); }

  /// Brings a jump and its target together.
  void close_up(size_t jump, size_t to) {
    const std::optional<size_t> end = chain_end(survey_, to);
    const bool holds_jump = end && to <= jump && jump < *end;
    if (starts_chain(to) && end && !holds_jump) {
      changes_.push_back(pull(jump, to, *end));
      return;
    }
    if (starts_chain(to) && holds_jump) {
      rotate(jump, to);
      return;
    }
    const std::optional<size_t> fork = survey_.falls_from(to);
    if (!fork || !survey_.is_fork(*fork)) return;
    // The branch that runs on into the target may as well run on into its own.
    const size_t other = cfg_[*fork].target.value_or(0);
    const std::optional<size_t> other_end = chain_end(survey_, other);
    std::optional<Lines> code = inverse_of(survey_, *fork, to);
    if (!code || !other_end || !starts_chain(other) || (other <= *fork && *fork < *other_end)) return;
    append(*code, moved(survey_, other, *other_end));
    Change change{{.first = *fork, .last = to, .code = std::move(*code)}, {.first = other, .last = *other_end}};
    if (jump < other || jump >= *other_end) {
      if (!end || holds_jump) return;
      std::ranges::move(pull(jump, to, *end), std::back_inserter(change));
    }
    changes_.push_back(std::move(change));
  }

  Change pull(size_t jump, size_t first, size_t last) const {
    Lines code = work_of(survey_, jump);
    append(code, moved(survey_, first, last));
    return {{.first = jump, .last = survey_.end_of(jump), .code = std::move(code)}, {.first = first, .last = last}};
  }

  /// A chain that ends by jumping to its own start can end with any branch that leaves it instead.
  void rotate(size_t jump, size_t first) {
    const size_t last = survey_.end_of(jump);
    for (size_t fork = first; fork < jump; fork = survey_.end_of(fork)) {
      const size_t rest = survey_.end_of(fork);
      const std::optional<Lines> inverse = survey_.is_fork(fork) ? inverse_of(survey_, fork, rest) : std::nullopt;
      const size_t exit = cfg_[fork].target.value_or(0);
      if (!inverse || exit == first || !starts_chain(exit)) continue;
      Lines code = work_of(survey_, jump);
      append(code, moved(survey_, first, fork));
      append(code, *inverse);
      code[code.size() - inverse->size()].place = fork;
      Change change{{.first = first, .last = rest}};
      if (const std::optional<size_t> end = chain_end(survey_, exit)) {
        append(code, moved(survey_, exit, *end));
        change.push_back({.first = exit, .last = *end});
      } else {
        append_jump(survey_, code, exit, survey_[jump].statement);
      }
      change.push_back({.first = jump, .last = last, .code = std::move(code)});
      changes_.push_back(std::move(change));
    }
  }

  /// Moves the target of a branch that is long, or that goes around a jump, to a gap beside it.
  void bring_near(size_t fork) {
    const size_t next = survey_.end_of(fork);
    const bool goes_around = survey_.is_jump(next) && cfg_[fork].target == survey_.end_of(next);
    const size_t to = cfg_[goes_around ? next : fork].target.value_or(0);
    const isa::Instruction& own = survey_[fork].instruction;
    const auto can_say_it = [&](const isa::Shorthand& brief) {
      return brief.brief->bytes < own.bytes() && isa::abbreviate(brief, own);
    };
    const bool is_long =
        survey_[fork].is_far || std::ranges::any_of(own.form->isa->shorthands_of(*own.form), can_say_it);
    if (!goes_around && !is_long) return;
    const size_t end = chain_end(survey_, to).value_or(0);
    const std::optional<Lines> inverse = inverse_of(survey_, fork, to);
    if (end == 0 || !inverse || !starts_chain(to) || (to <= fork && fork < end)) return;
    size_t first = fork;
    while (const std::optional<size_t> before = survey_.falls_from(first)) first = *before;
    for (const size_t gap : {chain_end(survey_, goes_around ? survey_.end_of(next) : next).value_or(0), first}) {
      if (gap == 0 || (to <= gap && gap <= end)) continue;
      Change& change = changes_.emplace_back(
          Change{{.first = to, .last = end}, {.first = gap, .last = gap, .code = moved(survey_, to, end)}});
      if (goes_around) change.push_back({.first = fork, .last = survey_.end_of(next), .code = *inverse});
    }
  }

  /// Makes a branch run on into the way that it mostly goes.
  void turn_around(size_t fork) {
    const size_t next = survey_.end_of(fork);
    const size_t to = cfg_[fork].target.value_or(0);
    const std::optional<size_t> end = chain_end(survey_, to);
    std::optional<Lines> code = inverse_of(survey_, fork, next);
    if (!code || !end || to <= next) return;
    append(*code, moved(survey_, to, *end));
    Edit gap{.first = to, .last = *end};
    if (!starts_chain(to)) append_jump(survey_, gap.code, to, survey_[to].statement);
    changes_.push_back({{.first = fork, .last = next, .code = std::move(*code)}, std::move(gap)});
  }

  const Survey& survey_;
  const analysis::Cfg& cfg_;
  Changes changes_;
};

}  // namespace

Changes order_blocks(const Survey& survey) { return Orderer(survey).run(); }

}  // namespace whittle::opt

// Changes that take fewer jumps to get to the same place.

#include "opt/tidy/passes.hpp"

namespace whittle::opt {

namespace {

constexpr size_t kTailStepsPerCycle = 3;
constexpr size_t kLongestThread = 6;

/// The first node from `first` on that is not plain, if it comes soon. Ways may join on the way there.
std::optional<size_t> next_transfer(const Survey& survey, size_t first, size_t most) {
  size_t node = first;
  while (survey.is_plain(node) && node - first < most) ++node;
  return survey.can_edit(node) && !survey.is_plain(node) ? std::optional(node) : std::nullopt;
}

/// One past the last step that control can run on to from `first`, if all of them may be moved.
std::optional<size_t> chain_end(const Survey& survey, size_t first) {
  size_t node = first;
  while (survey.can_edit(node) && survey.flow[node].next) node = survey.end_of(node);
  return survey.can_edit(node) ? std::optional(survey.end_of(node)) : std::nullopt;
}

class Threader {
 public:
  explicit Threader(const Survey& survey) : survey_(survey), flow_(survey.flow) {}

  Changes run() {
    for (const size_t node : flow_.order()) {
      if (!survey_.can_edit(node)) continue;
      if (survey_.is_fork(node)) {
        settle(node);
        skip_jump(node);
      }
      if (const std::optional<size_t> target = flow_[node].target; target && !survey_[node].link())
        thread(node, *target, true);
      const std::optional<size_t> next = flow_[node].next;
      if (next && survey_.predecessors(*next).size() > 1) thread(node, *next, false);
    }
    return std::move(changes_);
  }

 private:
  /// A branch that always goes one way.
  void settle(size_t node) {
    const code::Values::Known& known = survey_.values[node];
    const Term jumps = known.jumps ? known.before.settled(known.jumps) : Term();
    if (!jumps || !jumps.is_const()) return;
    const bool runs_slot = jumps.is_ones() || survey_[node].effect->skips_slot.is_zero();
    Edit edit{.first = node, .last = survey_.end_of(node), .code = runs_slot ? work_of(survey_, node) : Lines()};
    if (jumps.is_ones()) append_jump(survey_, edit.code, flow_[node].target.value_or(0), survey_[node].statement);
    changes_.push_back({std::move(edit)});
  }

  /// A branch around a jump.
  void skip_jump(size_t node) {
    const size_t jump = survey_.end_of(node);
    if (!survey_.is_jump(jump)) return;
    const size_t to = flow_[jump].target.value_or(0);
    std::optional<Lines> code = inverse_of(survey_, node, to);
    if (const Lines work = work_of(survey_, jump); code && !work.empty()) {
      const std::optional<code::Step> annulling = survey_.site.phrases.with_other_slot((*code)[0].step);
      if (!annulling || !survey_.commute(node, node + 1)) return;
      code = work_of(survey_, node);
      append(*code, {{.step = *annulling, .target = to}, work[0]});
    }
    if (!code) return;
    append_jump(survey_, *code, flow_[node].target.value_or(0), survey_[node].statement);
    changes_.push_back({{.first = node, .last = jump, .code = std::move(*code)}});
  }

  /// Follows the way from a node to `to`, up to a branch that is decided on that way.
  void thread(size_t from, size_t to, bool is_taken) {
    const std::optional<size_t> branch = next_transfer(survey_, to, kLongestThread);
    if (!branch || *branch == from || !(survey_.is_jump(*branch) || survey_.is_fork(*branch))) return;
    const std::optional<bool> jumps =
        survey_.is_jump(*branch) ? std::optional(true) : outcome(from, is_taken, to, *branch);
    if (!jumps || (!is_taken && survey_.is_jump(*branch))) return;
    const size_t goal = *jumps ? flow_[*branch].target.value_or(0) : survey_.end_of(*branch);
    if (goal == to) return;
    const Lines work = needed_of(to, *branch, *jumps, goal);
    if (is_taken && work.empty()) return changes_.push_back({redirect(survey_, from, goal)});
    if (is_taken && !survey_.is_jump(from)) return;
    Edit edit{.first = from, .last = survey_.end_of(from)};
    edit.code = is_taken ? work_of(survey_, from) : copy_of(survey_, from, edit.last);
    if (!is_taken && survey_.is_plain(from) && is_idle_for(from, work, goal)) edit.code.clear();
    append(edit.code, work);
    append_jump(survey_, edit.code, goal, survey_[from].statement);
    changes_.push_back({std::move(edit)});
  }

  std::optional<bool> outcome(size_t from, bool is_taken, size_t first, size_t branch) const {
    code::Values::State state = survey_.values.after(from, survey_.values[from].before, is_taken);
    RegSet read;
    for (size_t step = first; step <= branch; ++step) read |= survey_[step].effect->reads;
    for (const Reg reg : isa::members(read)) state.registers[reg] = state.settled(state.registers[reg]);
    for (size_t step = first; step < branch; ++step) survey_.values.run(step, state);
    const Term jumps = survey_.values.run(branch, state).jumps;
    const Term settled = jumps ? state.settled(jumps) : Term();
    return settled && settled.is_const() ? std::optional(settled.is_ones()) : std::nullopt;
  }

  /// The steps from `first` through the slot of a branch that matter to the code at `goal`.
  Lines needed_of(size_t first, size_t branch, bool jumps, size_t goal) const {
    Lines lines;
    RegSet live = survey_.liveness.before(goal);
    const bool runs_slot = jumps || survey_[branch].effect->skips_slot.is_zero();
    for (size_t step = runs_slot ? survey_.end_of(branch) : branch; step-- > first;) {
      const isa::Effect& effect = *survey_[step].effect;
      if (step == branch || is_idle(survey_[step]) || (survey_.is_pure(step) && (effect.written & live).none()))
        continue;
      live = (live & ~effect.written) | effect.reads;
      lines.insert(lines.begin(), {.step = survey_[step]});
    }
    return lines;
  }

  bool is_idle_for(size_t step, const Lines& work, size_t goal) const {
    return work.empty() && survey_.is_pure(step) &&
           (survey_[step].effect->written & survey_.liveness.before(goal)).none();
  }

  const Survey& survey_;
  const code::Flow& flow_;
  Changes changes_;
};

/// Ways to end a copy of the steps up to `last`, which is not plain, so that control goes on as it would have.
std::vector<Lines> endings(const Survey& survey, size_t last, size_t statement) {
  const code::Node& node = survey.flow[last];
  if (node.transfer == code::Transfer::Call) return {};
  std::vector<Lines> ways{copy_of(survey, last, survey.end_of(last))};
  if (!node.next) return ways;
  append_jump(survey, ways[0], *node.next, statement);
  std::optional<Lines> inverse = survey.is_fork(last) ? inverse_of(survey, last, *node.next) : std::nullopt;
  if (inverse) append_jump(survey, ways.emplace_back(std::move(*inverse)), node.target.value_or(0), statement);
  return ways;
}

class Orderer {
 public:
  explicit Orderer(const Survey& survey) : survey_(survey), flow_(survey.flow) {}

  Changes run() {
    for (const size_t node : flow_.order()) {
      if (survey_.is_jump(node)) close_up(node, flow_[node].target.value_or(0));
      if (survey_.is_fork(node) && survey_.site.has_profile && survey_.odds.taken(node) > 0.5) turn_around(node);
    }
    return std::move(changes_);
  }

 private:
  bool starts_chain(size_t node) const { return node > 0 && !survey_.falls_from(node); }

  /// Brings a jump and its target together.
  void close_up(size_t jump, size_t to) {
    const std::optional<size_t> end = chain_end(survey_, to);
    const bool holds_jump = end && to <= jump && jump < *end;
    if (starts_chain(to) && end && !holds_jump) return changes_.push_back(pull(jump, to, *end));
    if (starts_chain(to) && holds_jump) return rotate(jump, to);
    const std::optional<size_t> fork = survey_.falls_from(to);
    if (!fork || !survey_.is_fork(*fork)) return;
    // The branch that runs on into the target may as well run on into its own.
    const size_t other = flow_[*fork].target.value_or(0);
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
      const size_t exit = flow_[fork].target.value_or(0);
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

  /// Makes a branch run on into the way that it mostly goes.
  void turn_around(size_t fork) {
    const size_t next = survey_.end_of(fork);
    const size_t to = flow_[fork].target.value_or(0);
    const std::optional<size_t> end = chain_end(survey_, to);
    std::optional<Lines> code = inverse_of(survey_, fork, next);
    if (!code || !end || to <= next) return;
    append(*code, moved(survey_, to, *end));
    Edit gap{.first = to, .last = *end};
    if (!starts_chain(to)) append_jump(survey_, gap.code, to, survey_[to].statement);
    changes_.push_back({{.first = fork, .last = next, .code = std::move(*code)}, std::move(gap)});
  }

  const Survey& survey_;
  const code::Flow& flow_;
  Changes changes_;
};

}  // namespace

size_t cycles_lost_by(const Survey& survey, size_t branch) {
  const isa::Instruction& instruction = survey[branch].instruction;
  const std::vector<Term> unknown(instruction.form->meaning().ports.size());
  const sim::Model& model = survey.site.model;
  const int taken =
      sim::estimate(model, instruction, unknown, true, model.target().core.remembers_loop && survey.is_fork(branch))
          .slowest.issue;
  const int passed = survey.is_jump(branch) ? 0 : sim::estimate(model, instruction, unknown, false).slowest.issue;
  return static_cast<size_t>(std::max(taken - passed, 0));
}

Changes thread_jumps(const Survey& survey) { return Threader(survey).run(); }

Changes copy_tails(const Survey& survey) {
  Changes changes;

  for (const size_t node : survey.flow.order()) {
    const size_t to = survey.flow[node].target.value_or(0);
    if (!survey.is_jump(node)) continue;
    const size_t most =
        survey.site.goal == sim::Goal::Speed ? 1 + (kTailStepsPerCycle * cycles_lost_by(survey, node)) : 1;
    const std::optional<size_t> last = next_transfer(survey, to, most);
    if (!last || last == node) continue;
    for (const Lines& ending : endings(survey, *last, survey[node].statement)) {
      Lines code = work_of(survey, node);
      append(code, copy_of(survey, to, *last));
      append(code, ending);
      changes.push_back({{.first = node, .last = survey.end_of(node), .code = std::move(code)}});
    }
  }
  return changes;
}

Changes order_blocks(const Survey& survey) { return Orderer(survey).run(); }

}  // namespace whittle::opt

#include "search/enumerate/enumerator.hpp"

#include "term/random.hpp"

namespace whittle::search::inline WHITTLE_LANES {

Enumerator::Enumerator(const Problem& problem, const Space& space, const Bank& bank)
    : space_(space),
      prefix_(problem, space, bank),
      finisher_(problem, space, bank, prefix_),
      chooser_(problem, bank, prefix_),
      prefilter_(problem, space, bank, prefix_) {}

void Enumerator::start(const RoundOptions& round_options, const std::vector<uint32_t>& path) {
  constexpr size_t kMostCandidates = 48;
  constexpr size_t kMostTies = 4096;
  round_options_ = round_options;
  findings_ = {.room = round_options.wants_ties ? kMostTies : kMostCandidates};
  prefix_.work = 0;
  finisher_.reset(round_options.cost_limit, findings_);
  chooser_.reset(round_options.cost_limit, findings_);
  prefilter_.reset(round_options.cost_limit, round_options.wants_ties);
  prefix_.reset();
  for (const uint32_t move : path) {
    prefix_.explore();
    prefix_.index();
    push(move);
  }
}

void Enumerator::push(size_t move) {
  if (prefix_.depth() < findings_.start.size()) findings_.start[prefix_.depth()] = static_cast<uint32_t>(move);
  moves_.resize(prefix_.depth());
  moves_.push_back(move);
  const Reach reach = prefix_.reach(move);
  prefix_.push(reach.move(), &reach);
}

/// Prefixes are shared out by their first two moves, but before the prefilter has to look at them.
bool Enumerator::is_in_share(size_t move) const {
  const std::optional<Shard>& shard = round_options_.shard;
  const size_t depth = round_options_.shape.prefix() > 2 ? 1 : 0;
  if (!shard || prefix_.depth() != depth) return true;
  const uint64_t before = depth == 0 ? 0 : term::mix(findings_.start[0]);
  return (term::mix(before + move) % shard->count) + 1 == shard->number;
}

Allowance Enumerator::allowance() const {
  const Shape& shape = round_options_.shape;
  const size_t floor = space_.floor_of(shape.steps - prefix_.depth() - 1, shape.tests());
  return {.cost = int64_t{round_options_.cost_limit} - static_cast<int64_t>(prefix_.top().cost + floor),
          .may_be_unusual = !prefix_.top().has_unusual_step && shape.may_be_unusual(prefix_.depth())};
}

bool Enumerator::enter(size_t move) {
  if (!is_in_share(move)) return false;
  prefix_.explore();
  prefix_.index();
  const Shape& shape = round_options_.shape;
  const Reach reach = prefix_.reach(move);
  const size_t left = shape.steps - prefix_.depth() - 1;
  const bool must_give_target = reach.move().operation().must_give_target();
  if (!allowance().admits(reach.move()) || prefix_.is_at_hand(reach) ||
      (!round_options_.wants_ties && prefix_.is_made_earlier(reach, round_options_.shard.has_value())))
    return false;
  const unsigned missing = prefix_.top().missing;
  push(move);
  const bool is_wasted = must_give_target && prefix_.top().missing == missing;
  // Prune if the steps that are left cannot read all unused ones. Each reads at most `space_.most_inputs`, and must
  // itself be read unless it gives a target.
  const size_t targets = std::min(left, static_cast<size_t>(std::popcount(prefix_.top().missing)));
  // A guard also reads what it tests, and a value to fall back on.
  const size_t reads = (left * space_.most_inputs) + ((space_.most_inputs + 2) * shape.guards);
  if (!is_wasted && targets > 0 && prefix_.idle_steps() + left <= reads + targets) return true;
  prefix_.pop();
  return false;
}

void Enumerator::leave() {
  prefix_.pop();
  finisher_.forget_above(prefix_.depth());
  chooser_.forget_above(prefix_.depth());
}

void Enumerator::mark_finds(size_t first) {
  if (!round_options_.shard || round_options_.wants_ties || first == findings_.finds.size()) return;
  const auto is_pruned = [&](size_t move) { return prefix_.is_made_earlier(prefix_.reach(move), false); };
  if (std::ranges::none_of(std::span(moves_).first(prefix_.depth()), is_pruned)) return;
  for (Findings::Find& find : std::span(findings_.finds).subspan(first)) find.is_only_in_shard = true;
}

void Enumerator::finish() {
  const Shape& shape = round_options_.shape;
  const size_t known = findings_.finds.size();
  if (shape.guarding == Shape::Guarding::Together) {
    chooser_.finish_together();
  } else if (shape.guarding == Shape::Guarding::BeforeLast) {
    if (std::has_single_bit(prefix_.top().missing))
      chooser_.finish_before_last(shape.guards, finisher_.needs_of(prefix_.key_target()));
  } else if (shape.guards > 0) {
    chooser_.finish(shape.guards);
  } else if (shape.steps == 0) {
    finisher_.collect();
  } else {
    shape.steps == 1 ? finisher_.finish_in_one() : finisher_.finish_in_two();
  }
  mark_finds(known);
}

void Enumerator::enumerate(size_t first, size_t last) {
  const bool ends_prefix = prefix_.depth() + 1 == round_options_.shape.prefix();
  const auto visit = [&](size_t move) {
    if (findings_.must_stop(prefix_.work) || !enter(move)) return;
    ends_prefix ? finish() : enumerate(first_after(move), prefix_.move_count());
    leave();
  };
  // For a prefix of one step, setting up the prefilter would cost more than it saves.
  if (ends_prefix && prefix_.depth() > 0 && round_options_.shape.guards == 0 && prefilter_.is_of_use()) {
    prefix_.explore();
    std::ranges::for_each(prefilter_.filter(finisher_.needs_of(prefix_.key_target()), first, last, allowance()), visit);
  } else {
    for (size_t move = first; move < last && !findings_.is_truncated; ++move) visit(move);
  }
}

Findings Enumerator::run(const Task& task, const RoundOptions& round_options, const Deadline& deadline) {
  if (deadline.passed()) return {.is_truncated = true};
  start(round_options, task.path);
  findings_.deadline = deadline;
  round_options.shape.prefix() == 0 ? finish() : enumerate(task.first, task.last);
  findings_.work = prefix_.work;
  return std::move(findings_);
}

std::vector<Task> Enumerator::take_tasks(Cursor& cursor, const RoundOptions& round_options, size_t count) {
  if (round_options.shape.prefix() == 0) {
    cursor.is_done = true;
    return {Task{}};
  }
  auto& [depth, moves_per_task, path, next, is_done, share] = cursor;
  start(round_options, path);
  std::vector<Task> tasks;
  while (tasks.size() < count && !is_done) {
    const auto moves = static_cast<uint32_t>(prefix_.move_count());
    if (path.empty()) share = static_cast<double>(next) / std::max(moves, 1U);
    if (next >= moves) {
      is_done = path.empty();
      if (is_done) break;
      next = path.back() + 1;
      path.pop_back();
      prefix_.pop();
    } else if (path.size() == depth) {
      const auto last = static_cast<uint32_t>(std::min<size_t>(moves, next + moves_per_task));
      tasks.push_back({.path = path, .first = std::exchange(next, last), .last = last});
    } else if (enter(next)) {
      path.push_back(next);
      next = static_cast<uint32_t>(first_after(next));
    } else {
      ++next;
    }
  }
  return tasks;
}

}  // namespace whittle::search::inline WHITTLE_LANES

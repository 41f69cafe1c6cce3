#include "search/walker.hpp"

namespace whittle::search {

Walker::Walker(const Problem& problem, const Space& space, const Bank& bank)
    : prefix_(problem, space, bank), finisher_(problem, space, bank, prefix_), chooser_(problem, bank, prefix_) {
  for (const Family& family : space.families) {
    least_cost_ = std::min(least_cost_, family.operation->least_cost);
    most_inputs_ = std::max(most_inputs_, family.operation->inputs.size());
  }
}

void Walker::replay(const std::vector<uint32_t>& path) {
  prefix_.reset();
  for (const uint32_t move : path) {
    prefix_.explore();
    prefix_.index();
    const Reach reach = prefix_.reach(move);
    prefix_.push(reach.move(), &reach);
  }
}

bool Walker::enter(size_t move, Shape shape, unsigned cost_limit) {
  prefix_.explore();
  prefix_.index();
  const Reach reach = prefix_.reach(move);
  const Operation& operation = reach.move().operation();
  const size_t left = shape.steps - prefix_.depth() - 1;
  if (prefix_.top().cost + operation.least_cost + (left * least_cost_) > cost_limit || prefix_.is_redundant(reach))
    return false;
  const unsigned missing = prefix_.top().missing;
  prefix_.push(reach.move(), &reach);
  const bool is_wasted = operation.must_give_target() && prefix_.top().missing == missing;
  // Each step that is left reads at most `most_inputs_` idle ones, and all but the last are idle themselves or targets.
  const size_t targets = std::min(left, static_cast<size_t>(std::popcount(prefix_.top().missing)));
  if (!is_wasted && targets > 0 && (shape.guards > 0 || prefix_.idle_steps() + left <= (left * most_inputs_) + targets))
    return true;
  prefix_.pop();
  return false;
}

void Walker::leave() {
  prefix_.pop();
  finisher_.forget_above(prefix_.depth());
  chooser_.forget_above(prefix_.depth());
}

void Walker::finish(Shape shape) {
  if (shape.guards > 0) {
    chooser_.finish(shape.guards);
  } else if (shape.steps == 0) {
    finisher_.collect();
  } else {
    shape.steps == 1 ? finisher_.finish_in_one() : finisher_.finish_in_two();
  }
}

Findings Walker::run(const Task& task, Shape shape, unsigned cost_limit, const Deadline& deadline) {
  constexpr uint64_t kWorkBetweenLooks = 1'000'000;
  Findings findings;
  prefix_.work = 0;
  finisher_.reset(cost_limit, findings);
  chooser_.reset(cost_limit, findings);
  replay(task.path);
  if (shape.prefix() == 0) finish(shape);
  for (uint64_t move = task.first, next_look = 0; move < task.last && !findings.is_truncated; ++move) {
    if (prefix_.work >= next_look) {
      next_look = prefix_.work + kWorkBetweenLooks;
      findings.is_truncated = deadline.passed();
    }
    if (!enter(move, shape, cost_limit)) continue;
    finish(shape);
    leave();
  }
  findings.work = prefix_.work;
  return findings;
}

std::vector<Task> Walker::Cursor::take(size_t count, unsigned cost_limit) {
  if (shape_.prefix() == 0) {
    is_done_ = true;
    return {Task{}};
  }
  Prefix& prefix = walker_.prefix_;
  walker_.replay(path_);
  std::vector<Task> tasks;
  while (tasks.size() < count && !is_done_) {
    const auto moves = static_cast<uint32_t>(prefix.move_count());
    if (path_.empty()) progress_ = static_cast<double>(next_) / std::max(moves, 1U);
    if (next_ >= moves) {
      is_done_ = path_.empty();
      if (is_done_) break;
      next_ = path_.back() + 1;
      path_.pop_back();
      prefix.pop();
    } else if (path_.size() + 1 == shape_.prefix()) {
      const uint32_t last = std::min(moves, next_ + static_cast<uint32_t>(moves_per_task_));
      tasks.push_back({.path = path_, .first = std::exchange(next_, last), .last = last});
    } else {
      if (walker_.enter(next_, shape_, cost_limit)) path_.push_back(next_);
      ++next_;
    }
  }
  return tasks;
}

}  // namespace whittle::search

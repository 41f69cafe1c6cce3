#include "search/enumerate/schedule.hpp"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

namespace whittle::search::inline WHITTLE_LANES {

Shape Stage::shape() const {
  Shape shape = plan.first;
  shape.steps = steps;
  return shape;
}

size_t Stage::length() const {
  const auto is_branch = [](const Family& test) { return test.operation->role == Operation::Role::Branch; };
  return steps + (std::ranges::any_of(space.tests, is_branch) ? plan.first.tests() : 0);
}

size_t Stage::bytes() const {
  size_t total = 0;
  for (const auto& enumerator : enumerators) total += enumerator ? enumerator->bytes() : 0;
  return total;
}

Cursor cursor_for(const Stage& stage) {
  constexpr double kWorkPerTask = 2e6;
  constexpr double kLeastTasks = 256;
  constexpr double kLeastWorkPerTask = 2e5;
  constexpr double kLeastPrefixes = 16;
  constexpr double kMostWorkPerTask = 1e7;
  const std::vector<double>& per_move = stage.size.work_per_move;
  if (per_move.empty()) return {};
  const double even = stage.size.work * stage.trust / kLeastTasks;
  const double wanted = std::clamp(even, kLeastWorkPerTask, kWorkPerTask);
  size_t depth = 0;
  while (depth + 1 < per_move.size() && per_move[depth] * stage.trust > wanted) ++depth;
  const double each = per_move[depth] * stage.trust;
  const double least =
      depth + 1 == per_move.size() ? std::min(kLeastPrefixes, std::max(kMostWorkPerTask, even) / each) : 0;
  return {.depth = depth, .moves_per_task = std::max<size_t>(static_cast<size_t>(std::max(wanted / each, least)), 1)};
}

Stage* cheapest_of(std::span<Stage* const> stages) {
  // A speculative stage is not even set up until the exhaustive ones have become expensive.
  constexpr double kSpeculativeStart = 2e7;
  const auto weight = [](const Stage* stage) {
    const double to_open =
        static_cast<double>(stage->plan.setup_work) + (stage->plan.is_speculative() ? kSpeculativeStart : 0);
    return stage->plan.reluctance() * (stage->is_open ? stage->work() : to_open);
  };
  return stages.empty() ? nullptr : std::ranges::min(stages, {}, weight);
}

Stage* widest_within(std::span<Stage* const> stages, double work) {
  const auto widest = std::ranges::find_if(stages, [](const Stage* stage) { return stage->plan.is_widest; });
  if (widest == stages.end()) return nullptr;
  Stage& stage = **widest;
  // Once a pass is under way, its own pace tells more than the forecast.
  constexpr double kShareToTrust = 0.05;
  const double share = stage.pass.cursor.share;
  const auto done = static_cast<double>(stage.pass.work);
  const double left = share >= kShareToTrust ? done * (1 - share) / share : stage.work() - done;
  return stage.is_open && left <= work ? &stage : nullptr;
}

bool make_room(Stage& stage, std::deque<Stage>& stages, size_t max_bytes) {
  const size_t threads = std::min(static_cast<size_t>(tbb::this_task_arena::max_concurrency()),
                                  tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  size_t each = static_cast<size_t>(stage.size.bytes_per_thread) + 1;
  for (const auto& enumerator : stage.enumerators) each = std::max(each, enumerator ? enumerator->bytes() : 0);
  if (each > max_bytes) stage.enumerators.clear();
  stage.enumerators.resize(std::clamp<size_t>(max_bytes / each, 1, threads));
  size_t total = each * stage.enumerators.size();
  for (Stage& other : stages) {
    if (&other == &stage) continue;
    const size_t bytes = other.bytes();
    if (total + bytes > max_bytes) {
      other.enumerators.clear();
    } else {
      total += bytes;
    }
  }
  return stage.enumerators.size() == threads;
}

}  // namespace whittle::search::inline WHITTLE_LANES

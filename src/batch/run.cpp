#include "batch/run.hpp"

#include <absl/strings/numbers.h>

#include <list>
#include <thread>

#include "batch/attempt.hpp"

namespace whittle::batch {
namespace {

class Runner {
 public:
  Runner(Plan& plan, const store::Store& store, const RunOptions& options)
      : plan_(plan), store_(store), options_(options), queue_(enlist(plan, store, options.shard, options.retry)) {
    for (size_t i = 0; i < plan.tasks.size(); ++i) progress_.total += options.shard.holds(i) ? 1 : 0;
    progress_.reused = progress_.total - queue_.size();
    for (const Task* task : queue_) weight_left_ += static_cast<double>(task->weight);
  }

  Progress run() {
    while (!progress_.is_complete() && !options_.deadline.passed()) {
      while (running_.size() < options_.cores && next_ < queue_.size()) start(*queue_[next_++]);
      update_times();
      if (options_.on_progress) options_.on_progress(progress_);
      const size_t ended = running_.remove_if([this](Attempt& attempt) { return collect(attempt); });
      if (ended == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
    update_times();
    return progress_;
  }

 private:
  void start(const Task& task) {
    // Another process may be at work on the same store.
    if (const std::string key = stored_key(plan_, task, store_, options_.retry); !key.empty()) {
      store_.assign(task.unit.name, key);
      ++progress_.reused;
      weight_left_ -= static_cast<double>(task.weight);
      return;
    }
    // The last tasks may use the cores that fall idle. The number of threads does not change a result.
    const size_t waiting = queue_.size() - next_;
    const size_t threads = waiting < options_.cores ? std::max<size_t>(2, options_.cores / queue_.size()) : 1;
    running_.emplace_back(plan_, task, std::min<size_t>(threads, options_.cores));
  }

  bool collect(Attempt& attempt) {
    const std::optional<store::Result> result = attempt.outcome();
    if (!result) return false;
    store_.save(attempt.task().unit.name, *result);
    ++progress_.done;
    progress_.failed += result->status == store::Result::Status::Done ? 0 : 1;
    const auto weight = static_cast<double>(attempt.task().weight);
    weight_left_ -= weight;
    weight_done_ += weight;
    seconds_spent_ += result->seconds;
    last_result_ = progress_.seconds;
    if (options_.on_result) options_.on_result(*result);
    return true;
  }

  void update_times() {
    progress_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    if (progress_.done == 0) return;
    const auto busy = static_cast<double>(std::max<size_t>(1, running_.size()));
    const double needed = weight_left_ * seconds_spent_ / weight_done_ / busy;
    progress_.seconds_left = std::max(0.0, needed - (progress_.seconds - last_result_));
  }

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Plan& plan_;
  const store::Store& store_;
  const RunOptions& options_;
  const std::vector<const Task*> queue_;
  size_t next_ = 0;
  std::list<Attempt> running_;
  Progress progress_;
  double weight_left_ = 0;
  double weight_done_ = 0;
  double seconds_spent_ = 0;
  double last_result_ = 0;
};

}  // namespace

Shard Shard::parse(const std::string& text) {
  const size_t slash = text.find('/');
  Shard shard;
  if (slash == std::string::npos || !absl::SimpleAtoi(text.substr(0, slash), &shard.number) ||
      !absl::SimpleAtoi(text.substr(slash + 1), &shard.count) || shard.number == 0 || shard.number > shard.count) {
    fail("--shard: expected I/N with I from 1 to N, such as 1/4, and not '{}'", text);
  }
  return shard;
}

std::filesystem::path Shard::store_for(std::filesystem::path whole) const {
  return whole.replace_extension(fmt::format(".{}-of-{}.db", number, count));
}

std::string stored_key(Plan& plan, const Task& task, const store::Store& store, Retry retry) {
  using enum store::Result::Status;
  std::string failure;
  for (const auto& [stamp, status] : store.made_by(task.recipe)) {
    const std::string key = plan.keys.of_result(task.unit, stamp);
    if (status == Done && stamp.key == key) return key;
    const bool stands = status == Failed ? retry == Retry::None : status != Done && retry != Retry::All;
    if (stands && stamp.key == key_of_failure(key, task.timeout)) failure = stamp.key;
  }
  return failure;
}

std::vector<const Task*> enlist(Plan& plan, const store::Store& store, const Shard& shard, Retry retry) {
  std::vector<const Task*> needed;
  std::vector<store::Store::Entry> entries;
  for (const Task& task : plan.tasks) {
    const bool is_ours = shard.holds(entries.size());
    const std::string key = stored_key(plan, task, store, is_ours ? retry : Retry::None);
    entries.push_back({.name = task.unit.name, .key = key});
    if (is_ours && key.empty()) needed.push_back(&task);
  }
  store.enlist(plan.job.path, entries);
  return needed;
}

Progress run(Plan& plan, const store::Store& store, const RunOptions& options) {
  return Runner(plan, store, options).run();
}

}  // namespace whittle::batch

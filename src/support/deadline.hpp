#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>

namespace whittle {

/// The moment at which work must stop. An interruption (Ctrl-C) makes every deadline pass.
class Deadline {
 public:
  /// A deadline that only an interruption brings about.
  Deadline() = default;

  static Deadline in(double seconds) {
    constexpr double kTenYears = 3.2e8;
    const std::chrono::duration<double> span(std::min(seconds, kTenYears));
    return Deadline(Clock::now() + std::chrono::duration_cast<Clock::duration>(span));
  }

  /// For what must be finished so that earlier work is not lost. It passes `seconds` later than this one, or than now
  /// if that is later; and an interruption does not bring it about.
  Deadline or_after_grace(double seconds) const {
    Deadline deadline = is_set() || passed() ? in(seconds) : *this;
    if (is_set() && !passed()) deadline.end_ += end_ - Clock::now();
    deadline.heeds_interruption_ = false;
    return deadline;
  }

  bool is_set() const { return end_ != Clock::time_point::max(); }
  bool passed() const {
    return (heeds_interruption_ && interrupted.load(std::memory_order_relaxed)) || (is_set() && Clock::now() >= end_);
  }

  /// The deadline for work that may take `fraction` of the time that is left.
  Deadline share(double fraction) const { return is_set() ? in(seconds_left() * fraction) : *this; }
  double seconds_left() const { return std::chrono::duration<double>(end_ - Clock::now()).count(); }

 private:
  friend class CatchInterruption;
  using Clock = std::chrono::steady_clock;
  explicit Deadline(Clock::time_point end) : end_(end) {}

  static inline std::atomic<bool> interrupted{false};
  Clock::time_point end_ = Clock::time_point::max();
  bool heeds_interruption_ = true;
};

/// While one of these lives, the first Ctrl-C or termination request ends the work in good order. A second one kills.
class CatchInterruption {
 public:
  CatchInterruption() {
    handle_with([](int) {
      Deadline::interrupted = true;
      handle_with(SIG_DFL);
    });
  }
  ~CatchInterruption() {
    handle_with(SIG_DFL);
    Deadline::interrupted = false;
  }
  CatchInterruption(const CatchInterruption&) = delete;
  CatchInterruption& operator=(const CatchInterruption&) = delete;

 private:
  static void handle_with(void (*handler)(int)) {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, handler);
  }
};

}  // namespace whittle

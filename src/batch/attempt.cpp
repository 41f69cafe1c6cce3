#include "batch/attempt.hpp"

#include <cstring>

#include "batch/tools.hpp"
#include "batch/work.hpp"
#include "support/text.hpp"

namespace whittle::batch {
namespace {

/// The default time limit: a base for the unit, plus an allowance for each function that grows with the effort.
constexpr double kSecondsForUnit = 120;
constexpr double kSecondsForFunction = 15;
constexpr double kSecondsForEffort = 0.02;

void explain_death(int status, const std::string& errors, store::Result& result) {
  constexpr int kBadInput = 2;
  const int signal = status - 128;
  // Bad input, or a kill from outside (as when memory runs short), may not recur, so neither counts as a crash.
  const bool may_pass = status == kBadInput || contains(std::array{SIGKILL, SIGTERM, SIGINT, SIGHUP}, signal);
  result.status = may_pass ? store::Result::Status::Failed : store::Result::Status::Crashed;
  const std::vector<std::string> lines = split(errors, "\n");
  result.message = signal > 0 ? fmt::format("its process was ended by signal {} ({})", signal, strsignal(signal))
                              : fmt::format("its process exited with status {}", status);
  if (!lines.empty()) result.message += ": " + lines.back();
}

}  // namespace

Attempt::Attempt(Plan& plan, const Task& task, unsigned threads)
    : plan_(plan),
      task_(task),
      process_(command(threads), plan.job.folder),
      limit_(task.timeout > 0 ? task.timeout : kSecondsForUnit) {}

Command Attempt::command(unsigned threads) const {
  const std::filesystem::path unit = scratch_.write(kUnitFile, pack(task_.unit));
  if (!task_.member.empty()) scratch_.write(kMemberFile, task_.member);
  return {worker_program(), "work", "-j", std::to_string(threads), std::filesystem::absolute(unit).parent_path(),
          task_.recipe};
}

store::Result Attempt::last_result() const {
  const std::string output = process_.output();
  if (const size_t end = output.rfind('\n'); end != std::string::npos && end > 0) {
    const size_t start = output.rfind('\n', end - 1) + 1;
    return store::decode(std::string_view(output).substr(start, end - start));
  }
  store::Result result{.stamp = {.recipe = task_.recipe}, .effort = task_.unit.options.effort};
  result.stamp.key = plan_.keys.of_result(task_.unit, result.stamp);
  return result;
}

double Attempt::elapsed() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

bool Attempt::is_overdue() {
  if (elapsed() > limit_ && task_.timeout == 0) {
    const double each = kSecondsForFunction + (kSecondsForEffort * static_cast<double>(task_.unit.options.effort));
    limit_ = kSecondsForUnit + (each * static_cast<double>(last_result().functions.size()));
  }
  return elapsed() > limit_;
}

std::optional<store::Result> Attempt::outcome() {
  const std::optional<int> status = process_.status();
  if (!status && !is_overdue()) return std::nullopt;
  store::Result result = last_result();
  if (status && status != 0) explain_death(*status, process_.errors(), result);
  if (!status) {
    result.status = store::Result::Status::TimedOut;
    result.message = fmt::format("it was stopped after {:g} s, while {}; the job's 'timeout' sets that", limit_,
                                 result.functions.empty() ? "being compiled or read" : "being optimized or run");
  }
  if (result.status != store::Result::Status::Done) {
    result.functions.clear();
    result.stamp.key = key_of_failure(result.stamp.key, task_.timeout);
  }
  result.name = task_.unit.name;
  result.command = task_.command;
  result.compiler_version = task_.compiler_version;
  result.whittle = plan_.whittle;
  result.seconds = elapsed();
  return result;
}

}  // namespace whittle::batch

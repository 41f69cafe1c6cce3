// whittle batch, and whittle merge

#include "cli/batch.hpp"

#include <tbb/info.h>

#include <cmath>
#include <ostream>

#include "batch/run.hpp"
#include "batch/slurm.hpp"
#include "batch/work.hpp"
#include "report/quality.hpp"
#include "support/files.hpp"

namespace whittle::cli {
namespace {

using Open = store::Database::Open;

std::string clock_text(double seconds) {
  const auto whole = std::llround(seconds);
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// On a terminal, one line that is written over. In a log, a line now and then.
class BatchLog {
 public:
  explicit BatchLog(const Console& console) : console_(console) {}
  ~BatchLog() { clear(); }
  BatchLog(const BatchLog&) = delete;
  BatchLog& operator=(const BatchLog&) = delete;

  void show(const batch::Progress& progress) {
    if (progress.seconds < next_ || (!console_.shows_progress && progress.done == done_)) return;
    done_ = progress.done;
    next_ = progress.seconds + (console_.shows_progress ? 0.2 : std::clamp(progress.seconds / 4, 1.0, 300.0));
    std::string line = fmt::format("{} of {} units", progress.reused + progress.done, progress.total);
    if (progress.failed > 0) line += fmt::format(", {} failed", progress.failed);
    line += fmt::format(", {} so far", clock_text(progress.seconds));
    if (progress.seconds_left) line += fmt::format(", about {} left", clock_text(*progress.seconds_left));
    is_shown_ = console_.shows_progress;
    console_.errors << (is_shown_ ? '\r' + line + "\x1b[K" : line + '\n') << std::flush;
  }

  void tell(const store::Result& result) {
    if (result.message.empty()) return;
    clear();
    const bool is_done = result.status == store::Result::Status::Done;
    console_.errors << report::printable(fmt::format("whittle: {} ({}) {}: {}", result.name.input, result.name.setup(),
                                                     is_done ? "is done, but" : name_of(result.status), result.message))
                    << '\n';
  }

 private:
  void clear() {
    if (std::exchange(is_shown_, false)) console_.errors << "\r\x1b[K" << std::flush;
  }

  const Console& console_;
  double next_ = 0;
  size_t done_ = 0;
  bool is_shown_ = false;
};

ExitStatus submit_batch(const Arguments& arguments, batch::Plan& plan, const std::filesystem::path& store,
                        const Console& console) {
  Command more;
  for (const std::string& spec : arguments.specs) more.insert(more.end(), {"--spec", std::filesystem::absolute(spec)});
  if (arguments.effort) more.insert(more.end(), {"--effort", std::to_string(*arguments.effort)});
  if (arguments.seconds) more.insert(more.end(), {"--time", fmt::to_string(*arguments.seconds)});
  if (arguments.batch.retries) more.emplace_back("--retry");
  const batch::Submission submitted = batch::submit(plan, store, more);
  console.out << fmt::format("Submitted the shards as job array {}, and their merge into {} as job {}.\n",
                             submitted.array, store.string(), submitted.merge);
  return kDone;
}

batch::Progress run_here(const Arguments& arguments, batch::Plan& plan, const store::Store& store,
                         batch::RunOptions options, const Console& console) {
  BatchLog log(console);
  options.cores = arguments.threads == 0 ? static_cast<unsigned>(tbb::info::default_concurrency()) : arguments.threads;
  options.retry = arguments.batch.retries ? batch::Retry::All : batch::Retry::Errors;
  options.on_progress = [&](const batch::Progress& progress) { log.show(progress); };
  options.on_result = [&](const store::Result& result) { log.tell(result); };
  const CatchInterruption catch_interruption;
  return batch::run(plan, store, options);
}

}  // namespace

ExitStatus run_batch(const Arguments& arguments, const Console& console) {
  if (!arguments.compiler_flags.empty()) fail("flags for the compiler go into the job file, and not after --");
  batch::RunOptions options{.deadline = arguments.seconds ? Deadline::in(*arguments.seconds) : Deadline()};
  if (arguments.batch.shard) options.shard = batch::Shard::parse(*arguments.batch.shard);
  batch::Plan plan = batch::make_plan(arguments.inputs[0], {.specs = arguments.specs, .effort = arguments.effort});
  for (const std::string& note : plan.notes) console.errors << "whittle: " << note << '\n';
  if (arguments.batch.is_dry_run) {
    for (size_t i = 0; i < plan.tasks.size(); ++i) {
      const store::Name& name = plan.tasks[i].unit.name;
      if (options.shard.holds(i)) console.out << report::printable(name.input + ": " + name.setup()) << '\n';
    }
    return kDone;
  }
  std::filesystem::path path = arguments.batch.store;
  if (path.empty()) path = arguments.batch.shard ? options.shard.store_for(plan.job.store) : plan.job.store;
  if (arguments.batch.uses_slurm) return submit_batch(arguments, plan, path, console);

  // A limit on the size of files is then told as a full disk is.
  std::signal(SIGXFSZ, SIG_IGN);
  const store::Store store(path, Open::OrCreate);
  const batch::Progress progress = run_here(arguments, plan, store, options, console);
  const report::Study study(store.contents());
  console.out << report::quality_text({.study = study, .misses = {}});
  console.out << fmt::format("\nUnits: {} in all, {} already in the store, {} run in {}, of which {} failed.\n",
                             progress.total, progress.reused, progress.done, clock_text(progress.seconds),
                             progress.failed);
  if (!progress.is_complete()) {
    console.out << "The job was stopped. The same command goes on from here.\n";
    return kUndecided;
  }
  console.out << fmt::format("The results are in {}, for 'whittle {}'.\n", path.string(),
                             options.shard.count > 1 ? "merge" : "report");
  return study.has_differing_results() ? kDiffers : kDone;
}

ExitStatus merge_stores(const Arguments& arguments, const Console& console) {
  std::signal(SIGXFSZ, SIG_IGN);
  std::vector<store::Store> parts;
  parts.reserve(arguments.inputs.size());
  for (const std::string& path : arguments.inputs) parts.emplace_back(path, Open::Existing);
  const store::Store whole(arguments.output, Open::OrCreate);
  whole.absorb(parts);
  const store::Contents contents = whole.contents();
  console.out << fmt::format("{} has results for {} of {} units.\n", arguments.output, contents.results.size(),
                             contents.results.size() + contents.pending.size());
  if (!contents.pending.empty()) console.errors << "whittle: warning: a shard is missing, or has not finished\n";
  return kDone;
}

ExitStatus work_for_batch(const Arguments& arguments) {
  batch::serve(arguments.inputs.at(0), arguments.inputs.at(1));
  return kDone;
}

}  // namespace whittle::cli

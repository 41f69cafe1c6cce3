// whittle opt, and whittle search

#include "opt/optimize.hpp"

#include <chrono>
#include <ostream>

#include "cli/job.hpp"
#include "report/report.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::cli {
namespace {

constexpr uint64_t kDefaultSearchEffort = 1500;

/// One line on a terminal, which appears once a search has taken a while and goes when it ends.
class ProgressLine {
 public:
  explicit ProgressLine(std::ostream& terminal) : terminal_(terminal) {}
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const std::string& function, const search::Progress& progress) {
    const Clock::time_point now = Clock::now();
    if (now < next_) return;
    next_ = now + std::chrono::milliseconds(200);
    is_shown_ = true;
    terminal_ << fmt::format("\r{:.30}: searching length {}, space {} of {}, {:.0f}% ({} s)\x1b[K", function,
                             progress.length, progress.stage, progress.stages, 100 * progress.share,
                             std::chrono::duration_cast<std::chrono::seconds>(now - start_).count())
              << std::flush;
  }

  void clear() {
    if (std::exchange(is_shown_, false)) terminal_ << "\r\x1b[K" << std::flush;
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::ostream& terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + std::chrono::milliseconds(500);
  bool is_shown_ = false;
};

opt::Settings settings_of(const Job& job) {
  const Arguments& arguments = job.arguments;
  opt::Settings settings;
  if (arguments.goal != "speed") settings.goal = arguments.goal == "size" ? sim::Goal::Size : sim::Goal::Length;
  settings.from_nothing = arguments.verb == Arguments::Verb::Search;
  settings.functions = arguments.functions;
  settings.skip = arguments.skip;
  for (const std::string& mnemonic : arguments.use) settings.mnemonics.push_back(lower(trim(mnemonic)));
  settings.memory = job.memory();
  settings.constant_time = arguments.constant_time;
  search::Options& options = settings.search;
  options.max_length = arguments.max_length.value_or(options.max_length);
  settings.longest_derived = arguments.max_length.value_or(settings.longest_derived);
  options.is_bounded = arguments.max_length && !arguments.seconds && !arguments.effort;
  options.work = job.work(options.is_bounded ? 0 : kDefaultSearchEffort);
  options.wants_ties = arguments.all;
  options.max_bytes = arguments.max_bytes;
  if (!arguments.constants.empty()) {
    const std::vector<term::Bits> constants = job.words(arguments.constants, "--constants");
    options.constants.emplace(constants.begin(), constants.end());
  }
  return settings;
}

void check_outputs(const Job& job) {
  const Arguments& arguments = job.arguments;
  if (!arguments.output.empty() && job.inputs.size() > 1) fail("-o writes one file, so it takes one input");
  if (!arguments.output.empty() && arguments.output == arguments.json)
    fail("-o and --json both name {}", arguments.output);
  for (const std::string& input : arguments.inputs) {
    std::error_code ignored;
    // Plain assembly may be improved in place. Anything else would lose its source.
    const bool is_lost = std::filesystem::equivalent(input, arguments.json, ignored) ||
                         (!input.ends_with(".s") && std::filesystem::equivalent(input, arguments.output, ignored));
    if (is_lost) fail("{}: the output would overwrite this input", input);
  }
}

}  // namespace

ExitStatus optimize(const Job& job, const Console& console) {
  const Arguments& arguments = job.arguments;
  check_outputs(job);
  opt::Settings settings = settings_of(job);
  ProgressLine progress(console.errors);
  if (console.shows_progress)
    settings.on_progress = [&](const std::string& function, const search::Progress& now) {
      progress.show(function, now);
    };

  const CatchInterruption catch_interruption;
  report::Run run{.target = &job.target, .settings = &settings, .files = {}};
  for (const toolchain::Input& input : job.inputs) {
    settings.search.deadline = job.deadline.share(1.0 / static_cast<double>(job.inputs.size() - run.files.size()));
    settings.is_frame_volatile = input.has_volatile;
    run.files.push_back({.path = input.path,
                         .baseline = input.baseline,
                         .result = opt::optimize(*input.module, input.knowledge, settings)});
  }
  progress.clear();
  const auto is_slowed = [](const report::Run::File& file) {
    return std::ranges::any_of(file.result.functions,
                               [](const opt::FunctionResult& result) { return result.search.is_slowed; });
  };
  // This depends on the number of threads, so it is no part of the results.
  if (std::ranges::any_of(run.files, is_slowed))
    console.errors << "whittle: threads were left idle to stay under --max-ram\n";

  const auto deliver = [&](const std::string& path, const std::string& contents) {
    if (path == "-") {
      console.out << contents;
    } else {
      write_atomically(path, contents);
    }
  };
  if (!arguments.output.empty()) deliver(arguments.output, run.files[0].result.assembly);
  if (!arguments.json.empty()) deliver(arguments.json, report::as_json(run));
  if (arguments.output != "-" && arguments.json != "-") console.out << report::as_text(run);
  return kDone;
}

}  // namespace whittle::cli

// whittle opt, and whittle search

#include "cli/optimize.hpp"

#include <chrono>
#include <mutex>
#include <ostream>

#include "cli/rules.hpp"
#include "opt/optimize.hpp"
#include "opt/passes/passes.hpp"
#include "opt/skip.hpp"
#include "support/budgets.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "toolchain/assembler.hpp"

namespace whittle::cli {
namespace {

/// One line on a terminal, which appears once a search has taken a while and goes when it ends.
class ProgressLine {
 public:
  explicit ProgressLine(std::ostream& terminal) : terminal_(terminal) {}
  ~ProgressLine() {
    if (is_shown_) terminal_ << "\r\x1b[K" << std::flush;
  }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const std::string& function, const search::Progress& progress) {
    const std::scoped_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    if (now < next_) return;
    next_ = now + std::chrono::milliseconds(200);
    is_shown_ = true;
    terminal_ << fmt::format("\r{:.30}: searching length {}, space {} of {}, {:.0f}% ({} s)\x1b[K", function,
                             progress.length, progress.stage, progress.stages, 100 * progress.share,
                             std::chrono::duration_cast<std::chrono::seconds>(now - start_).count())
              << std::flush;
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::ostream& terminal_;
  std::mutex mutex_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + std::chrono::milliseconds(500);
  bool is_shown_ = false;
};

opt::Settings settings_of(const Job& job) {
  const Arguments& arguments = job.arguments;
  opt::Settings settings;
  settings.goal = goal_of(arguments);
  settings.from_nothing = arguments.verb == Arguments::Verb::Search;
  settings.functions = arguments.functions;
  settings.skip = arguments.skip;
  for (const std::string& mnemonic : arguments.use) settings.mnemonics.push_back(lower(trim(mnemonic)));
  settings.has_only_rules = arguments.rules.are_alone;
  settings.constant_time = arguments.constant_time;
  search::Options& options = settings.search;
  options.max_length = arguments.max_length.value_or(options.max_length);
  settings.longest_derived = arguments.max_length.value_or(settings.longest_derived);
  // A budget only interrupts a shard, which must go on with the same spaces under any other.
  const bool is_sharded = arguments.shards.own || arguments.shards.to_merge > 0;
  options.is_bounded = arguments.max_length && (is_sharded || (!arguments.seconds && !arguments.effort));
  options.work = job.work(options.is_bounded ? 0 : budgets::default_effort::kOptimize);
  settings.is_build = arguments.verb == Arguments::Verb::Wrapped && !arguments.effort;
  settings.passes = arguments.passes;
  settings.print_after = arguments.print_after;
  const std::vector<std::string> passes = opt::pass_names();
  for (const std::string& word : arguments.passes) {
    const std::string name = word.starts_with("no-") ? word.substr(3) : word;
    if (!contains(passes, name)) fail("--passes: {}", unknown_name("pass", name, passes));
  }
  for (const std::string& name : arguments.print_after) {
    if (name != "all" && !contains(passes, name)) fail("--print-after: {}", unknown_name("pass", name, passes));
  }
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
    const bool is_plain = input.ends_with(".s") && !job.inputs[0].module->reading.is_preprocessed;
    const bool is_lost = std::filesystem::equivalent(input, arguments.json, ignored) ||
                         (!is_plain && std::filesystem::equivalent(input, arguments.output, ignored));
    if (is_lost) fail("{}: the output would overwrite this input", input);
  }
}

/// The assembler that the results are held to. There is none if the target has no tools.
Command assembler_for(const Job& job, const toolchain::Input& input) {
  const Arguments& arguments = job.arguments;
  if (!arguments.assembler.empty()) return arguments.assembler;
  if (arguments.verb != Arguments::Verb::Opt || input.kind != toolchain::Input::Kind::Source) return {};
  try {
    return toolchain::Compiler(job.target, {.compiler = arguments.compiler, .flags = arguments.compiler_flags})
        .assembler();
  } catch (const InputError&) {
    return {};
  }
}

/// All that a build's cached results depend on, besides their own keys.
store::Digest scope_of(const Job& job, std::vector<std::filesystem::path> files) {
  store::Digest scope;
  scope.add(job.arguments.target).add(job.arguments.core).add_program(job.arguments.solver_library);
  scope.add_program(program_folder() / "whittle").add_program(program_folder() / "whittle-solver");
  files.insert(files.end(), job.spec_files.begin(), job.spec_files.end());
  for (const std::filesystem::path& file : files) {
    if (std::filesystem::is_regular_file(file)) scope.add_file(file);
  }
  return scope;
}

/// All that the progress of a shard depends on, besides its key. The files may be at other paths on each machine.
store::Digest scope_of_shards(const Job& job) {
  store::Digest scope;
  scope.add(job.target.name).add(job.arguments.core).add_file(program_folder() / "whittle");
  for (const std::filesystem::path& file : job.spec_files) {
    if (std::filesystem::is_regular_file(file)) scope.add_file(file);
  }
  return scope;
}

/// For a search, which has one input.
bool is_cut_short(const report::Run& run) {
  return std::ranges::any_of(run.files[0].result.functions,
                             [](const opt::FunctionResult& result) { return result.search.is_cut_short; });
}

/// A shard has no results of its own to show.
ExitStatus tell_of_shard(const report::Run& run, const ShardFiles& files, const Console& console) {
  const bool is_done = !is_cut_short(run);
  for (const std::string& path : files.written()) console.out << "The shard's progress is in " << path << ".\n";
  console.out
      << (is_done
              ? "The shard is done. Once all are, the same command with --merge in place of --shard gives the result.\n"
              : "The shard was stopped. The same command goes on from here.\n");
  return is_done ? kDone : kUndecided;
}

void warn_if_stale(const sim::Profile& profile, const toolchain::Input& input, std::ostream& errors) {
  for (const ir::Function& function : input.module->functions) {
    if (profile.has_run(function.name) && function.unreadable.empty() && !profile.counts_of(function))
      errors << fmt::format("whittle: {}: the profile of {} is of other code, and is not used\n", input.path,
                            function.name);
  }
}

void warn_of_unmatched_skips(const report::Run& run, std::ostream& errors) {
  for (const std::string& pattern : opt::skip_patterns(run.settings->skip)) {
    const auto has_match = [&](const report::Run::File& file) { return file.result.matched_skips.contains(pattern); };
    if (std::ranges::none_of(run.files, has_match))
      errors << fmt::format("whittle: warning: --skip '{}' matches no function; was it inlined?\n", pattern);
  }
}

}  // namespace

Optimization::Optimization(const Job& job, const Console& console)
    : job_(job),
      restrictions_(toolchain::restrictions_of(job.target, job.build())),
      settings_(settings_of(job)),
      run_{.target = &job.target, .settings = &settings_, .files = {}} {
  const ReadLog rule_files;
  settings_.rule_sets = rule_sets_ = rule_sets_to_apply(job.arguments, job.target);
  if (job.arguments.verb == Arguments::Verb::Wrapped)
    settings_.cache = &cache_.emplace(job.arguments.cache, scope_of(job, rule_files.files));
  if (job.arguments.shards.own || job.arguments.shards.to_merge > 0)
    shard_files_.emplace(job.arguments, scope_of_shards(job)).attach_to(settings_);
  settings_.withheld = restrictions_.withheld;
  settings_.refusal = restrictions_.refusal;
  if (const std::string& path = job.arguments.profile; !path.empty())
    settings_.profile = &profile_.emplace(sim::Profile::parse(path, read_text(path)));
  for (const toolchain::Input& input : job.inputs) run_.files.push_back(optimize(input, console));
}

void Optimization::save_cache() {
  if (cache_) cache_->save();
}

report::Run::File Optimization::optimize(const toolchain::Input& input, const Console& console) const {
  opt::Settings settings = settings_;
  settings.search.deadline = job_.deadline.share(1.0 / static_cast<double>(job_.inputs.size() - run_.files.size()));
  const auto has_facts = [](const ir::Function& function) { return function.facts != nullptr; };
  settings.allows_literals =
      restrictions_.allows_literals(!input.baseline.empty() || std::ranges::any_of(input.module->functions, has_facts));
  if (profile_) warn_if_stale(*profile_, input, console.errors);
  ProgressLine progress(console.errors);
  if (console.shows_progress) settings.on_progress = std::bind_front(&ProgressLine::show, &progress);

  toolchain::Audit audit(assembler_for(job_, input), *input.module,
                         {.forbids_growth = settings.goal == sim::Goal::Size,
                          .trusts_errors = job_.arguments.specs.empty() || !job_.arguments.assembler.empty()});
  settings.vetoes = std::bind_front(&toolchain::Audit::vetoes, &audit);
  ipa::Knowledge knowledge = input.knowledge;
  knowledge.reserved |= restrictions_.reserved;
  audit.heed_debug_information(knowledge);
  report::Run::File file{
      .path = input.path, .baseline = input.baseline, .result = opt::optimize(*input.module, knowledge, settings)};
  if (const auto sizes = audit.sizes(file.result.assembly))
    file.assembled = {.before = sizes->before, .after = sizes->after};
  return file;
}

ExitStatus optimize(const Job& job, const Console& console) {
  const Arguments& arguments = job.arguments;
  check_outputs(job);
  if (arguments.shards.for_slurm > 0) return submit_search(arguments, console);
  const CatchInterruption catch_interruption;
  const Optimization optimization(job, console);
  const report::Run& run = optimization.run();
  if (const std::string& refusal = run.settings->refusal; !refusal.empty())
    console.errors << "whittle: warning: the code is left as it is: " << refusal << '\n';
  warn_of_unmatched_skips(run, console.errors);
  const auto is_slowed = [](const report::Run::File& file) {
    return std::ranges::any_of(file.result.functions,
                               [](const opt::FunctionResult& result) { return result.search.is_slowed; });
  };
  // This depends on the number of threads, so it is no part of the results.
  if (std::ranges::any_of(run.files, is_slowed))
    console.errors << "whittle: threads were left idle to stay under --max-ram\n";

  if (const auto& files = optimization.shard_files(); files && arguments.shards.own)
    return tell_of_shard(run, *files, console);
  if (arguments.shards.to_merge > 0 && is_cut_short(run))
    console.errors << "whittle: warning: a shard has not finished; run it again, and then the merge\n";
  for (const report::Run::File& file : run.files) {
    for (const opt::FunctionResult& result : file.result.functions) console.errors << result.trace;
  }
  if (arguments.shows_statistics) console.errors << report::statistics_as_text(run);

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

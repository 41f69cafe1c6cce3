// whittle rules mine

#include "mine/mine.hpp"

#include <absl/cleanup/cleanup.h>

#include <fstream>

#include "batch/plan.hpp"
#include "cli/job.hpp"
#include "cli/rules.hpp"
#include "rules/file.hpp"
#include "store/store.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"
#include "toolchain/objects.hpp"

namespace whittle::cli {
namespace {

bool is_store(const std::string& path) {
  constexpr std::string_view kSignature = "SQLite format 3";
  std::string start(kSignature.size(), '\0');
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kSignature;
}

void add_store(const std::string& path, mine::Corpus& corpus) {
  const std::vector<store::Result> results = store::Store(path, store::Database::Open::Existing).contents().results;
  std::set<std::string> targets;
  for (const store::Result& result : results) {
    targets.insert(result.name.target);
    if (result.name.target == corpus.target.name) corpus.add(result);
  }
  if (!targets.contains(corpus.target.name))
    fail("{}: it holds no result for {}{}{}", path, corpus.target.name, targets.empty() ? "" : ", only for ",
         fmt::join(targets, ", "));
}

/// Whether an input stands for others, as a compile_commands.json, a job or a pattern does.
bool is_list(const std::string& path) {
  const std::string extension = std::filesystem::path(path).extension();
  return extension == ".json" || extension == ".toml" ||
         (path.find_first_of("*?[") != std::string::npos && !std::filesystem::exists(path));
}

batch::Plan plan_for(const std::string& path, const Arguments& arguments, const isa::Target& target) {
  if (path.ends_with(".toml")) return batch::make_plan(path, {.specs = arguments.specs});
  const Location where{.file = path};
  batch::Group group{.where = where,
                     .inputs = {{.text = path, .where = where}},
                     .targets = {{.text = target.name, .where = where}},
                     .common_flags = arguments.compiler_flags,
                     .goals = {arguments.goal}};
  if (!arguments.compiler.empty())
    group.compilers = {{.name = arguments.compiler[0], .words = arguments.compiler, .where = where}};
  batch::Job job{.folder = std::filesystem::current_path(), .groups = {group}};
  for (const std::string& spec : arguments.specs) job.specs.push_back({.text = spec, .where = where});
  return batch::make_plan(job);
}

/// Compiles each unit as a batch job would. As there, one that fails does not stop the others.
class ListReader {
 public:
  ListReader(mine::Corpus& corpus, std::string goal, const Console& console)
      : corpus_(corpus), target_(corpus.target), goal_(std::move(goal)), console_(console) {}

  void read(const std::string& path, batch::Plan plan) {
    const size_t before = inputs_.size();
    std::ranges::sort(plan.tasks, {}, [](const batch::Task& task) { return task.unit.name; });
    // A job with several goals has each input once for each, and its hits must count only once.
    std::set<std::string> with_goal;
    for (const batch::Task& task : plan.tasks) {
      if (task.unit.target == target_.name && task.unit.name.goal == goal_) with_goal.insert(task.unit.name.input);
    }
    const absl::Cleanup go_back = [start = std::filesystem::current_path()] { std::filesystem::current_path(start); };
    for (const batch::Task& task : plan.tasks) {
      const batch::Unit& unit = task.unit;
      if (unit.target != target_.name || (unit.name.goal != goal_ && with_goal.contains(unit.name.input))) continue;
      std::filesystem::current_path(plan.job.folder / unit.folder);
      try {
        toolchain::Input& input = inputs_.emplace_back(read(task));
        unit.options.add_to(input.knowledge, *target_.isa);
        corpus_.add(input.path, *input.module, input.knowledge, std::bind_front(&batch::Options::wants, &unit.options));
      } catch (const InputError& error) {
        console_.errors << fmt::format("whittle: warning: {} is left out: {}\n", unit.name.input, error.what());
      }
    }
    if (inputs_.size() == before) fail("{}: it gives no code for {}", path, target_.name);
  }

 private:
  toolchain::Input read(const batch::Task& task) const {
    const batch::Unit& unit = task.unit;
    if (unit.kind != batch::Unit::Kind::Elf && unit.kind != batch::Unit::Kind::Member)
      return toolchain::read_input(unit.path, target_, unit.build());
    const ScratchFolder scratch;
    const elf::File file =
        elf::read_file(task.member.empty() ? std::filesystem::path(unit.path) : scratch.write("member.o", task.member));
    toolchain::Input input = toolchain::read_object(file.objects.at(0), target_);
    input.path = unit.name.input;
    return input;
  }

  mine::Corpus& corpus_;
  const isa::Target& target_;
  const std::string goal_;
  const Console& console_;
  std::deque<toolchain::Input> inputs_;  ///< The corpus refers to them.
};

ExitStatus mine_from(const mine::Corpus& corpus, const Arguments& arguments, const Deadline& deadline,
                     const Console& console) {
  mine::Options options{.goal = goal_of(arguments),
                        .least_hits = arguments.rules.least_hits,
                        .keeps_specific = arguments.rules.keeps_all,
                        .deadline = deadline};
  if (arguments.rules.most_windows > 0) options.most_windows = arguments.rules.most_windows;
  if (arguments.effort) options.work = *arguments.effort * budgets::limit::kPerEffort;
  const CatchInterruption catch_interruption;
  const auto [rule_set, tally] = mine::mine(corpus, options);
  write_atomically(arguments.output, rules::as_text(rule_set));

  rules::Evidence sum;
  for (const rules::Rule& rule : rule_set.rules) {
    for (int rules::Evidence::* count : {&rules::Evidence::hits, &rules::Evidence::bytes, &rules::Evidence::cycles})
      sum.*count += rule.evidence.*count;
  }
  console.out << fmt::format(
      "{} instructions; {} windows searched; {} rewrites, which gave {} rules\n"
      "{} of the {} rewrites that hold a constant generalise beyond it\n"
      "{} rules are in {}; in {} hits they save {} bytes and {} modelled cycles\n",
      corpus.instructions, tally.searched, tally.rewrites, tally.rules, tally.beyond_constants, tally.with_constants,
      rule_set.rules.size(), arguments.output, sum.hits, sum.bytes, sum.cycles);
  if (tally.specific > 0)
    console.out << fmt::format("{} more hold only for this code's constants; --all keeps them\n", tally.specific);
  return kDone;
}

}  // namespace

ExitStatus mine_rules(const Arguments& arguments, const Console& console) {
  const Deadline deadline = arguments.seconds ? Deadline::in(*arguments.seconds) : Deadline();
  check_output(arguments, arguments.output);
  Arguments of_code = arguments;
  of_code.output.clear();
  std::erase_if(of_code.inputs, [](const std::string& path) { return is_store(path) || is_list(path); });
  const std::unique_ptr<const Job> job = of_code.inputs.empty() ? nullptr : std::make_unique<Job>(of_code);
  const isa::Target target = job ? job->target : target_of(arguments, {});
  mine::Corpus corpus(target);
  ListReader lists(corpus, arguments.goal, console);
  for (const std::string& path : arguments.inputs) {
    if (is_store(path))
      add_store(path, corpus);
    else if (is_list(path))
      lists.read(path, plan_for(path, arguments, target));
  }
  for (const toolchain::Input& input : job ? std::span(job->inputs) : std::span<const toolchain::Input>())
    corpus.add(input.path, *input.module, input.knowledge);
  return mine_from(corpus, arguments, deadline, console);
}

}  // namespace whittle::cli

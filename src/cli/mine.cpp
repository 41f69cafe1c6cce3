// whittle rules mine

#include "mine/mine.hpp"

#include <fstream>

#include "cli/job.hpp"
#include "cli/rules.hpp"
#include "rules/file.hpp"
#include "store/store.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"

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

ExitStatus mine_from(const mine::Corpus& corpus, const Arguments& arguments, const Deadline& deadline,
                     const Console& console) {
  mine::Options options{.goal = goal_of(arguments), .least_hits = arguments.rules.least_hits, .deadline = deadline};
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
  return kDone;
}

}  // namespace

ExitStatus mine_rules(const Arguments& arguments, const Console& console) {
  const Deadline deadline = arguments.seconds ? Deadline::in(*arguments.seconds) : Deadline();
  check_output(arguments, arguments.output);
  Arguments of_code = arguments;
  of_code.output.clear();
  std::erase_if(of_code.inputs, is_store);
  const std::unique_ptr<const Job> job = of_code.inputs.empty() ? nullptr : std::make_unique<Job>(of_code);
  const isa::Target target = job ? job->target : target_of(arguments, {});
  mine::Corpus corpus(target);
  for (const std::string& path : arguments.inputs) {
    if (is_store(path)) add_store(path, corpus);
  }
  for (const toolchain::Input& input : job ? std::span(job->inputs) : std::span<const toolchain::Input>())
    corpus.add(input.path, *input.module, input.knowledge);
  return mine_from(corpus, arguments, deadline, console);
}

}  // namespace whittle::cli

#include "cli/commands.hpp"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <filesystem>
#include <ostream>

#include "cli/batch.hpp"
#include "cli/job.hpp"
#include "cli/rules.hpp"

namespace whittle::cli {
namespace {

ExitStatus dispatch(const Arguments& arguments, const Console& console) {
  switch (arguments.verb) {
    case Arguments::Verb::Opt:
    case Arguments::Verb::Search: return optimize(Job(arguments), console);
    case Arguments::Verb::Verify: return verify(Job(arguments), console);
    case Arguments::Verb::Run: return simulate(Job(arguments), console);
    case Arguments::Verb::Disasm: return disassemble(arguments, console);
    case Arguments::Verb::Wrapper: return show_wrapper(console);
    case Arguments::Verb::Wrapped: return run_wrapped(arguments, console);
    case Arguments::Verb::Summary: return summarize(arguments, console);
    case Arguments::Verb::Manual: return show_manual(arguments, console);
    case Arguments::Verb::Batch: return run_batch(arguments, console);
    case Arguments::Verb::Work: return work_for_batch(arguments);
    case Arguments::Verb::Merge: return merge_stores(arguments, console);
    case Arguments::Verb::Report: return write_report(arguments, console);
    case Arguments::Verb::Shows: return check_candidate(arguments);
    case Arguments::Verb::RulesMine: return mine_rules(arguments, console);
    case Arguments::Verb::RulesList: return list_rules(arguments, console);
    case Arguments::Verb::RulesCheck: return check_rules(arguments, console);
    case Arguments::Verb::RulesExport: return export_rules(arguments, console);
    default: return inspect(arguments, console);
  }
}

}  // namespace

ExitStatus run(const std::vector<std::string>& words, const Console& console) {
  const auto complain = [&](std::string_view kind, const std::exception& error, ExitStatus status) {
    console.errors << "whittle: " << kind << error.what() << '\n';
    return status;
  };
  try {
    const std::optional<Arguments> arguments = parse_arguments(words, console.out);
    if (!arguments) return kDone;
    const int threads =
        arguments->threads == 0 ? tbb::info::default_concurrency() : static_cast<int>(arguments->threads);
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    return tbb::task_arena(threads).execute([&] { return dispatch(*arguments, console); });
  } catch (const InputError& error) {
    return complain("", error, kBadInput);
  } catch (const std::filesystem::filesystem_error& error) {
    return complain("", error, kBadInput);
  } catch (const std::exception& error) {
    return complain("internal error: ", error, kInternalError);
  }
}

}  // namespace whittle::cli

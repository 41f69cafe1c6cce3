// whittle report

#include <tbb/task_arena.h>

#include <map>
#include <ostream>

#include "cli/batch.hpp"
#include "misses/checker.hpp"
#include "misses/folder.hpp"
#include "misses/reduce.hpp"
#include "report/quality.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::cli {
namespace {

using Writer = std::string (*)(const report::Quality&);

Writer writer_for(const std::string& path, const std::string& format) {
  const std::map<std::string, Writer> writers{{"html", report::quality_page},         {"htm", report::quality_page},
                                              {"json", report::quality_json},         {"csv", report::quality_csv},
                                              {"markdown", report::quality_markdown}, {"md", report::quality_markdown},
                                              {"text", report::quality_text},         {"txt", report::quality_text}};
  const std::string extension = lower(std::filesystem::path(path).extension().string());
  const auto found = writers.find(format.empty() && !extension.empty() ? extension.substr(1) : format);
  if (found == writers.end())
    fail("{}: give a name that ends in .html, .json, .csv, .md or .txt, or else --format", path);
  return found->second;
}

std::vector<std::pair<std::string, Writer>> outputs_of(const Arguments& arguments) {
  const Arguments::Report& asked = arguments.report;
  std::vector<std::pair<std::string, Writer>> outputs;
  outputs.reserve(asked.outputs.size() + 1);
  for (const std::string& path : asked.outputs) outputs.emplace_back(path, writer_for(path, asked.format));
  if (!arguments.json.empty()) outputs.emplace_back(arguments.json, report::quality_json);
  if (outputs.empty()) {
    const std::string path = asked.format.empty() ? "report.html" : "-";
    outputs.emplace_back(path, writer_for(path, asked.format));
  }
  for (const auto& [path, writer] : outputs) {
    if (path != "-") check_writable(path);
    for (const std::string& store : {arguments.inputs[0], asked.against.value_or("")}) {
      if (std::error_code ignored; std::filesystem::equivalent(path, store, ignored))
        fail("{}: the report would overwrite this store", store);
    }
  }
  return outputs;
}

store::Contents contents_in(const std::string& path) {
  store::Contents contents = store::Store(path, store::Database::Open::Existing).contents();
  if (contents.results.empty()) fail("{}: this store has no results yet", path);
  return contents;
}

/// Says whether it got to the end.
bool write_misses(const Arguments& arguments, report::Quality& quality, const Console& console) {
  misses::FolderOptions options{.path = arguments.report.misses.value_or(""), .tell = [&](const std::string& line) {
                                  console.errors << line << '\n' << std::flush;
                                }};
  options.top = arguments.report.top.value_or(options.top);
  options.seconds = arguments.seconds.value_or(options.seconds);
  if (!misses::can_reduce())
    console.errors << "whittle: warning: without Debian's cvise, a test that cannot be lifted is only partly reduced\n";
  const CatchInterruption catch_interruption;
  return misses::write_folders(quality.study, quality.misses, options);
}

}  // namespace

ExitStatus check_candidate(const Arguments& arguments) {
  const misses::Checker checker = misses::Checker::unpack(read_bytes(arguments.inputs[0]));
  // C-Vise runs as many of these as there are cores.
  const std::filesystem::path cache = std::filesystem::path(arguments.inputs[0]).parent_path();
  const auto shows = [&] { return checker.seems_to_show(read_bytes(arguments.inputs[1]), cache); };
  return tbb::task_arena(1).execute(shows) ? kDone : kDiffers;
}

ExitStatus write_report(const Arguments& arguments, const Console& console) {
  const Arguments::Report& asked = arguments.report;
  if (!(asked.threshold >= 0) || !(asked.function_threshold.value_or(0) >= 0))
    fail("a threshold is a percentage, from 0 up");
  if (asked.misses == "") fail("--misses: give the name of a folder");
  const auto outputs = outputs_of(arguments);
  const report::Study study(contents_in(arguments.inputs[0]));
  report::Quality quality{.study = study, .misses = report::find_misses(study)};
  std::optional<report::Study> older;
  if (asked.against) {
    quality.against = report::compare(older.emplace(contents_in(*asked.against)), study,
                                      {.mean = asked.threshold, .function = asked.function_threshold});
    for (const std::string& warning : quality.against->warnings)
      console.errors << "whittle: warning: " << report::printable(warning) << '\n';
  } else if (const size_t pending = study.contents.pending.size(); pending > 0) {
    console.errors << fmt::format("whittle: warning: the store lacks the results of {} of its units\n", pending);
  }

  std::string written;
  if (asked.misses && !write_misses(arguments, quality, console)) {
    console.errors << "whittle: stopped; the same command keeps the tests that are done\n";
    return kUndecided;
  }
  if (asked.misses) written = fmt::format("Wrote {}.\n", (std::filesystem::path(*asked.misses) / "README.md").string());
  for (const auto& [path, writer] : outputs) {
    if (path == "-") {
      console.out << writer(quality);
    } else {
      write_atomically(path, writer(quality));
      written += fmt::format("Wrote {}.\n", path);
    }
  }
  if (std::ranges::none_of(outputs, [](const auto& output) { return output.first == "-"; }))
    console.out << report::quality_text(quality) << '\n' << written;
  return quality.against && !quality.against->breaches.empty() ? kDiffers : kDone;
}

}  // namespace whittle::cli

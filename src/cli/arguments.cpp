// The only file that includes CLI11, which is slow to compile.

#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <cmath>

#include "support/error.hpp"
#include "support/text.hpp"

namespace whittle::cli {
namespace {

using Verb = Arguments::Verb;

class Grammar {
 public:
  explicit Grammar(Arguments& arguments) : arguments_(arguments) {
    app.set_version_flag("--version", "whittle " WHITTLE_VERSION);
    app.require_subcommand(1);
    app.footer(
        "Words after -- go to the compiler. Exit status: 0 done, 1 a check failed, 2 bad input,\n3 verify "
        "could not decide, or a batch job was stopped.");
    add_opt();
    add_search();
    add_verify();
    add_run();
    add_disasm();
    add_isa();
    add_build();
    add_batch();
    add_report();
    add_rules();
  }

  CLI::App app{"whittle finds cheaper code for in-order cores, and proves it equivalent.", "whittle"};

 private:
  CLI::App& plain(const std::string& name, const std::string& description, Verb verb) {
    return *app.add_subcommand(name, description)->callback([this, verb] { arguments_.verb = verb; });
  }

  CLI::App& command(CLI::App& parent, const std::string& name, const std::string& description, Verb verb) {
    CLI::App& added = *parent.add_subcommand(name, description);
    added.callback([this, verb] { arguments_.verb = verb; });
    repeatable(added, "--spec", arguments_.specs, "An .isa or .toml file of your own", "FILE");
    return added;
  }

  static CLI::Option* repeatable(CLI::App& to, const std::string& name, Arguments::Words& words,
                                 const std::string& description, const std::string& type) {
    return to.add_option(name, words, description)->allow_extra_args(false)->type_name(type);
  }

  /// Newer versions of CLI11 would take an empty word for none.
  static CLI::Option* optional_text(CLI::App& to, const std::string& name, std::optional<std::string>& text,
                                    const std::string& description) {
    return to.add_option_function<std::string>(name, [&text](const std::string& given) { text = given; }, description);
  }

  static void list(CLI::App& to, const std::string& name, Arguments::Words& words, const std::string& description,
                   const std::string& type) {
    repeatable(to, name, words, description, type + ",...")->delimiter(',');
  }

  void add_target(CLI::App& to) {
    to.add_option("-t,--target", arguments_.target,
                  "The target; 'whittle isa list' shows them. An ELF file names its own")
        ->type_name("TARGET");
  }

  void add_threads(CLI::App& to) {
    to.add_option("-j,--jobs", arguments_.threads, "Threads (default: one for each core)")
        ->check(CLI::Range(1, 1024))
        ->option_text("N");
  }

  void add_machine(CLI::App& to) {
    add_target(to);
    to.add_option("--cpu", arguments_.core, "The core to model, in place of the target's own")->type_name("CORE");
  }

  void add_budget(CLI::App& to, const std::string& unit = "function") {
    to.add_option("--time", arguments_.seconds, "Stop after this long, with the best so far")
        ->check(CLI::Range(0.001, 1e9))
        ->option_text("SECONDS");
    to.add_option("--effort", arguments_.effort,
                  "Stop each " + unit + " after this much work; 1000 is about a CPU second")
        ->check(CLI::Range(int64_t{1}, int64_t{1'000'000'000'000}))
        ->option_text("N");
  }

  void add_shared(CLI::App& to) {
    Arguments& a = arguments_;
    add_machine(to);
    repeatable(to, "-f,--function", a.functions, "Only this function", "FUNCTION");
    add_goal(to);
    add_budget(to);
    add_threads(to);
    to.add_option("--max-ram", a.max_bytes, "A limit on memory, such as 512M (default: 2G)")
        ->transform(CLI::AsSizeValue(false))
        ->option_text("SIZE");
    list(to, "--live-out", a.live_out, "The registers that hold results, or 'none'", "REG");
    list(to, "--reserve", a.reserve, "Registers that are always live and never scratch", "REG");
    to.add_option("--memory", a.memory,
                  "Whether every access must stay as it is (default: unless the compiler says not)")
        ->check(CLI::IsMember({"strict", "plain"}));
    to.add_flag("--constant-time,!--no-constant-time", a.constant_time,
                "Whether to add nothing whose timing depends on data (default: only for opt)");
    repeatable(to, "--skip", a.skip, "Leave alone the functions that match", "GLOB,...");
    add_compiler(to);
  }

  void add_compiler(CLI::App& to) {
    to.add_option_function<std::string>(
          "--cc", [this](const std::string& command) { arguments_.compiler = CLI::detail::split_up(command); },
          "The C compiler")
        ->type_name("COMMAND");
  }

  void add_goal(CLI::App& to) {
    to.add_option("--goal", arguments_.goal, "Fewest cycles, bytes or instructions")
        ->check(CLI::IsMember({"speed", "size", "length"}))
        ->capture_default_str();
  }

  void add_rule_files(CLI::App& to) {
    Arguments::Rules& asked = arguments_.rules;
    repeatable(to, "--rules", asked.files, "Apply the rules of this file before searching", "FILE");
    to.add_flag("--installed-rules", asked.uses_installed, "Likewise, for the rules that come with whittle");
    to.add_flag("--rules-only", asked.are_alone,
                "Do nothing but apply rules: the installed ones, unless --rules is given");
  }

  void add_passes(CLI::App& to) {
    list(to, "--passes", arguments_.passes, "Run only these passes; 'no-PASS' leaves one out", "PASS");
  }

  void add_outputs(CLI::App& to) {
    to.add_option("-o,--output", arguments_.output, "Write the whole file's assembly here")->type_name("OUT.s");
    to.add_option("--json", arguments_.json, "Write the results here as JSON; '-' prints them instead of the text")
        ->type_name("FILE");
  }

  /// For the commands that write code that ships.
  void default_to_constant_time(CLI::App& command) {
    command.preparse_callback([this](size_t /*words*/) { arguments_.constant_time = true; });
  }

  void add_opt() {
    CLI::App& opt = command(app, "opt", "Improve the functions of C, assembly and ELF files", Verb::Opt);
    opt.add_option("INPUT", arguments_.inputs)->required();
    add_outputs(opt);
    opt.add_option("--profile", arguments_.profile, "Weigh code by how often it ran, as 'whittle run' has recorded it")
        ->type_name("FILE");
    add_rule_files(opt);
    add_passes(opt);
    list(opt, "--print-after", arguments_.print_after,
         "Show the code each time that one of these passes, or 'all', has changed it", "PASS");
    opt.add_flag("--stats", arguments_.shows_statistics, "Show what each pass proposed and gained, and its time");
    add_shared(opt);
    default_to_constant_time(opt);
  }

  void add_search() {
    CLI::App& search = command(app, "search", "Find code for a function from nothing", Verb::Search);
    CLI::Option* input = search.add_option("INPUT", arguments_.inputs)->expected(0, 1);
    optional_text(search, "-e,--expression", arguments_.expression, "A C expression in the unsigned x, y and z")
        ->excludes(input)
        ->type_name("EXPR");
    search.add_flag("--all", arguments_.all, "List every sequence that ties with the best");
    CLI::Option* length =
        search.add_option("--max-length", arguments_.max_length, "The most instructions, return and copies aside")
            ->check(CLI::Range(0, 12))
            ->option_text("N");
    list(search, "--use", arguments_.use, "Only these instructions", "MNEMONIC");
    list(search, "--constants", arguments_.constants, "Only these immediates", "N");
    add_shards(search, length);
    add_outputs(search);
    add_shared(search);
  }

  void add_shards(CLI::App& search, CLI::Option* length) {
    Arguments::Shards& asked = arguments_.shards;
    const auto with_count = [&](const std::string& name, size_t& count, const std::string& description) {
      return search.add_option(name, count, description)
          ->check(CLI::Range(1, 100'000))
          ->option_text("N")
          ->needs(length);
    };
    CLI::Option* shard = optional_text(search, "--shard", asked.own, "Search only part I of N, or go on with it")
                             ->type_name("I/N")
                             ->needs(length);
    CLI::Option* merge = with_count("--merge", asked.to_merge, "Put together the results of N shards")->excludes(shard);
    with_count("--slurm", asked.for_slurm, "Submit N shards and their merge to Slurm")
        ->excludes(shard)
        ->excludes(merge);
    search.add_option("--shard-folder", asked.folder, "Where shards keep their progress (default: this folder)")
        ->type_name("FOLDER");
  }

  void add_verify() {
    CLI::App& verify = command(app, "verify", "Prove that the functions of B may replace those of A", Verb::Verify);
    verify.add_option("FILE", arguments_.inputs, "A and B")->required()->expected(2);
    verify.add_option("--assume", arguments_.assume, "A condition on the registers at entry, such as 'a0 >= 0'")
        ->type_name("EXPR");
    add_shared(verify);
  }

  void add_run() {
    CLI::App& run = command(app, "run", "Run a function or a program in the simulator and count its cycles", Verb::Run);
    run.add_option("INPUT", arguments_.inputs)->required();
    list(run, "--args", arguments_.values, "The arguments: words, or floats such as 1.5 and 1.5f", "N");
    run.add_flag("--trace", arguments_.trace, "Show each instruction, with its stalls and their causes");
    run.add_option("--profile", arguments_.profile, "Write here how often each instruction ran")->type_name("FILE");
    add_shared(run);
  }

  void add_disasm() {
    CLI::App& disasm = command(app, "disasm", "Show the code of an ELF object, archive or program", Verb::Disasm);
    disasm.add_option("FILE", arguments_.inputs)->required()->expected(1);
    add_target(disasm);
    add_threads(disasm);
  }

  void add_isa() {
    CLI::App& isa = *app.add_subcommand("isa", "Look at the specs")->require_subcommand(1);
    command(isa, "list", "List the targets and cores", Verb::IsaList);
    CLI::App& show = command(isa, "show", "Show a target's registers, instructions and timings", Verb::IsaShow);
    show.add_option("NAME", arguments_.inputs, "The target, unless -t gives it; then any mnemonics");
    add_machine(show);
    CLI::App& check = command(isa, "check", "Look for faults in specs", Verb::IsaCheck);
    check.add_option("NAME", arguments_.inputs, "Targets or spec files (default: those of --spec, or else all)");
    add_machine(check);
  }

  void add_build() {
    plain("wrapper", "Print the folder that puts whittle into a build, if GCC is given it with -B", Verb::Wrapper);
    plain("summary", "Show what whittle did in a build, and what bypassed it", Verb::Summary)
        .add_option("PATH", arguments_.inputs, "Folders, objects, archives or programs (default: this folder)");
    plain("manual", "Print the man page, the completion for bash, or the targets that it offers", Verb::Manual)
        .add_option("KIND", arguments_.inputs)
        ->required()
        ->expected(1)
        ->check(CLI::IsMember({"man", "bash", "targets"}));

    CLI::App& wrapped = *command(app, "wrapped", "What the wrapper runs", Verb::Wrapped).group("");
    wrapped.add_option("INPUT", arguments_.inputs)->required()->expected(1);
    wrapped.add_option("--result", arguments_.output)->required();
    repeatable(wrapped, "--as", arguments_.assembler, "", "WORD")->required();
    wrapped.add_option("--profile", arguments_.profile);
    wrapped.add_option("--cache", arguments_.cache);
    wrapped.add_option("--solver-library", arguments_.solver_library);
    add_rule_files(wrapped);
    add_passes(wrapped);
    add_shared(wrapped);
    default_to_constant_time(wrapped);
    wrapped.add_option("--level", arguments_.level)->required();
    repeatable(wrapped, "--lto-object", arguments_.lto_objects, "", "OPTIONS");
    wrapped.add_flag("--optimize-debug-builds,!--no-optimize-debug-builds", arguments_.optimizes_debug_builds);
    // The user's options follow the wrapper's.
    for (CLI::Option* option : wrapped.get_options()) {
      if (option->nonpositional() && option->get_expected_max() == 1) option->take_last();
    }
  }

  void add_batch() {
    Arguments::Batch& asked = arguments_.batch;
    CLI::App& batch = command(app, "batch", "Run a job of many inputs, targets, compilers and flags", Verb::Batch);
    batch.add_option("JOB", arguments_.inputs, "A TOML file")->required()->expected(1);
    batch.add_option("--store", asked.store, "Where the results go (default: the job's name with .db)")
        ->type_name("FILE");
    CLI::Option* shard =
        optional_text(batch, "--shard", asked.shard, "Run only part I of N, counted from 1")->type_name("I/N");
    batch.add_flag("--slurm", asked.uses_slurm, "Submit the shards and their merge to Slurm")->excludes(shard);
    batch.add_flag("--retry", asked.retries, "Try again the units that timed out or crashed");
    batch.add_flag("--dry-run", asked.is_dry_run, "Only check the job and list its units");
    add_budget(batch);
    add_threads(batch);

    CLI::App& merge = plain("merge", "Put the stores of shards together", Verb::Merge);
    merge.add_option("STORE", arguments_.inputs)->required();
    merge.add_option("-o,--output", arguments_.output, "The store to make or add to")->required()->type_name("FILE");

    CLI::App& work = *plain("work", "What batch runs for each unit", Verb::Work).group("");
    work.add_option("ORDER", arguments_.inputs)->required()->expected(2);
    add_threads(work);
  }

  void add_report() {
    Arguments::Report& asked = arguments_.report;
    CLI::App& report = plain("report", "Show how good the compilers of a batch job were", Verb::Report);
    report.add_option("STORE", arguments_.inputs)->required()->expected(1);
    repeatable(report, "-o,--output", asked.outputs,
               "Write an .html, .json, .csv, .md or .txt file (default: report.html)", "FILE");
    report.add_option("--json", arguments_.json, "Write JSON here; '-' prints it")->type_name("FILE");
    report.add_option("--format", asked.format, "The form of the report; without -o, it is printed")
        ->check(CLI::IsMember({"html", "json", "csv", "markdown", "md", "text"}));
    CLI::Option* against =
        optional_text(report, "--against", asked.against, "Compare with an older store")->type_name("FILE");
    report
        .add_option("--threshold", asked.threshold, "Exit with 1 if a compiler's mean cost grew by more (default: 0)")
        ->needs(against)
        ->type_name("PERCENT");
    report
        .add_option("--function-threshold", asked.function_threshold,
                    "Exit with 1 if any one function's cost grew by more")
        ->needs(against)
        ->type_name("PERCENT");
    CLI::Option* misses =
        optional_text(report, "--misses", asked.misses, "Write a small test and a bug report for each miss here")
            ->type_name("FOLDER");
    report.add_option("--top", asked.top, "Only for the N costliest misses of each compiler")
        ->check(CLI::Range(1, 1'000'000))
        ->needs(misses)
        ->option_text("N");
    report.add_option("--time", arguments_.seconds, "Reduce each function for at most so long (default: 60)")
        ->check(CLI::PositiveNumber)
        ->needs(misses)
        ->option_text("SECONDS");
    add_threads(report);

    CLI::App& shows = *plain("shows", "What C-Vise runs for each candidate", Verb::Shows).group("");
    shows.add_option("FILES", arguments_.inputs)->required()->expected(2);
  }

  void add_rules() {
    Arguments::Rules& asked = arguments_.rules;
    CLI::App& rules = *app.add_subcommand("rules", "Mine, prove and export peephole rules")->require_subcommand(1);
    CLI::App& mine =
        command(rules, "mine", "Find rules in sources, ELF files, a compile_commands.json or a store", Verb::RulesMine);
    mine.add_option("INPUT", arguments_.inputs)->required();
    mine.add_option("-o,--output", arguments_.output, "The rule file to write")->required()->type_name("FILE");
    add_machine(mine);
    add_goal(mine);
    mine.add_option("--min-hits", asked.least_hits, "Keep only the rules that gain so often (default: 1)")
        ->check(CLI::Range(1, 1'000'000))
        ->option_text("N");
    mine.add_option("--windows", asked.most_windows, "Search so many pieces of code of each length (default: 3000)")
        ->check(CLI::Range(1, 100'000'000))
        ->option_text("N");
    mine.add_flag("--all", asked.keeps_all, "Also keep the rules that hold only for one program's constants");
    add_budget(mine, "piece of code");
    add_threads(mine);
    add_compiler(mine);

    const auto on_file = [&](const std::string& name, const std::string& description, Verb verb) -> CLI::App& {
      CLI::App& added = command(rules, name, description, verb);
      added.add_option("RULES", arguments_.inputs, "A rule file (default: the installed one for -t)")->expected(0, 1);
      added.add_option("-t,--target", arguments_.target, "The target, in place of the one that the file names")
          ->type_name("TARGET");
      return added;
    };
    on_file("list", "Show the rules of a file, and what they saved", Verb::RulesList);
    add_budget(on_file("check", "Prove the rules of a file", Verb::RulesCheck), "rule");
    CLI::App& to = on_file("export", "Write the rules of a file for a compiler", Verb::RulesExport);
    to.add_option("--to", asked.format, "Whom they are for")->required()->check(CLI::IsMember({"gcc", "llvm", "json"}));
    to.add_option("-o,--output", arguments_.output, "The folder to write")->required()->type_name("FOLDER");
    to.add_option("--port", asked.port, "How the compiler spells the machine, in place of the built-in file")
        ->type_name("FILE");
    to.add_flag("--all", asked.keeps_all, "Export every rule, and not only those that earn most of the gain");
    add_compiler(to);
  }

  Arguments& arguments_;
};

/// Names the first word that fits nothing, which is more use than a complaint about what it left missing.
void reject_stray_word(CLI::App& app) {
  if (const std::vector<CLI::App*> chosen = app.get_subcommands(); !chosen.empty()) reject_stray_word(*chosen[0]);
  const std::vector<std::string> strays = app.remaining();
  if (strays.empty()) return;
  std::vector<std::string> valid;
  if (strays[0].starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) valid.push_back(option->get_name());
    fail("{}", unknown_name("option", strays[0].substr(0, strays[0].find('=')), valid));
  }
  for (const CLI::App* command : app.get_subcommands({})) valid.push_back(command->get_name());
  if (!valid.empty()) fail("{}", unknown_name("command", strays[0], valid));
}

Usage::Option usage_of(const CLI::Option& option) {
  Usage::Option usage{.names = split(option.get_name(false, true), ","), .description = option.get_description()};
  for (std::string& name : usage.names) name = name.substr(0, name.find('{'));
  if (option.get_type_size() == 0 || option.get_expected_min() == 0) return usage;
  // The type of an option with choices reads "TEXT:{a,b}".
  const std::string type = option.get_option_text().empty() ? option.get_type_name() : option.get_option_text();
  usage.value = type.substr(0, type.find(':'));
  if (const size_t brace = type.find('{'); brace != std::string::npos) usage.choices = split(type.substr(brace), "{,}");
  return usage;
}

Usage usage_of(const CLI::App& app) {
  Usage usage{.name = app.get_name(), .description = app.get_description(), .footer = app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty() || option == app.get_help_ptr()) continue;
    if (option->nonpositional()) {
      usage.options.push_back(usage_of(*option));
      continue;
    }
    const std::string words = option->get_name(true) + (option->get_expected_max() > 1 ? "..." : "");
    usage.operands += option->get_required() ? ' ' + words : " [" + words + ']';
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) usage.commands.push_back(usage_of(*command));
  }
  return usage;
}

}  // namespace

Usage usage() {
  Arguments unused;
  return usage_of(Grammar(unused).app);
}

std::optional<Arguments> parse_arguments(std::vector<std::string> words, std::ostream& out) {
  Arguments arguments;
  arguments.words = words;
  if (const auto divider = std::ranges::find(words, "--"); divider != words.end()) {
    arguments.compiler_flags.assign(divider + 1, words.end());
    words.erase(divider, words.end());
  }
  Grammar grammar(arguments);
  std::ranges::reverse(words);
  try {
    grammar.app.parse(words);
  } catch (const CLI::Success& request) {
    grammar.app.exit(request, out, out);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    reject_stray_word(grammar.app);
    fail("{}; --help shows the usage", error.what());
  }
  if (arguments.seconds && std::isnan(*arguments.seconds)) fail("--time: not a number of seconds");
  return arguments;
}

}  // namespace whittle::cli

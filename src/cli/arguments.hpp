#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace whittle::cli {

/// A command line, as it was typed. The commands check what the words mean.
struct Arguments {
  enum class Verb : uint8_t {
    Opt,
    Search,
    Verify,
    Run,
    Disasm,
    IsaList,
    IsaShow,
    IsaCheck,
    Wrapper,
    Wrapped,
    Summary,
    Manual,
    Batch,
    Work,
    Merge,
    Report,
    Shows,
    RulesMine,
    RulesList,
    RulesCheck,
    RulesExport
  };
  using Words = std::vector<std::string>;

  Words words;  ///< All of them.
  Verb verb = Verb::Opt;
  Words inputs;
  std::string target;
  std::string core;
  Words specs;
  Words functions;
  Words compiler;
  Words compiler_flags;
  Words assembler;    ///< That of a build, with its options.
  Words lto_objects;  ///< For each kind of object in a build's link, the options with which it was compiled.
  std::string level;  ///< The -O option under which a build has compiled the code.
  bool optimizes_debug_builds = false;
  std::string cache;           ///< The folder for a build's results, if it can have one.
  std::string solver_library;  ///< The file of Z3, on which those depend.

  std::string output;
  std::string json;
  std::string profile;
  std::string goal = "speed";
  std::string memory;
  Words live_out;
  Words reserve;
  Words skip;
  Words passes;
  Words print_after;
  bool shows_statistics = false;
  bool constant_time = false;  ///< The default of `opt` and of a build is true.

  std::optional<double> seconds;
  std::optional<uint64_t> effort;
  unsigned threads = 0;  ///< Zero for all.
  size_t max_bytes = size_t{2} << 30;

  std::optional<std::string> expression;
  bool all = false;
  std::optional<size_t> max_length;
  Words use;
  Words constants;
  struct Shards {
    std::optional<std::string> own;  ///< As "I/N".
    size_t to_merge = 0;
    size_t for_slurm = 0;
    std::string folder = ".";
  } shards;
  std::string assume;
  Words values;
  bool trace = false;

  struct Batch {
    std::string store;
    std::optional<std::string> shard;
    bool uses_slurm = false;
    bool retries = false;
    bool is_dry_run = false;
  } batch;
  struct Report {
    Words outputs;
    std::string format;
    std::optional<std::string> against;
    double threshold = 0;
    std::optional<double> function_threshold;
    std::optional<std::string> misses;  ///< The folder for them.
    std::optional<size_t> top;
  } report;
  struct Rules {
    Words files;
    bool uses_installed = false;
    bool are_alone = false;
    int least_hits = 1;
    size_t most_windows = 0;
    std::string format;
    std::string port;
    bool keeps_all = false;
  } rules;
};

/// What the help says of a command.
struct Usage {
  struct Option {
    std::vector<std::string> names;
    std::string value;  ///< What it takes, such as "FILE".
    std::vector<std::string> choices;
    std::string description;
  };

  std::string name;
  std::string operands;
  std::string description;
  std::string footer;
  std::vector<Option> options;
  std::vector<Usage> commands;
};
Usage usage();

/// Throws `InputError` for a faulty command line. Gives nothing if it has printed the help or the version to `out`.
std::optional<Arguments> parse_arguments(std::vector<std::string> words, std::ostream& out);

}  // namespace whittle::cli

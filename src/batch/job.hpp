#pragma once

#include <filesystem>
#include <map>

#include "batch/mistakes.hpp"
#include "batch/unit.hpp"

namespace whittle::batch {

struct Declared {
  Benchmark benchmark;
  Location where;
};
/// By the name of the function.
using Benchmarks = std::map<std::string, Declared>;

/// Words for a command line, with a name for reports.
struct Choice {
  std::string name;
  Command words;
  Location where;
};

/// Inputs x targets x compilers x flags x goals.
struct Group {
  Location where;
  std::vector<Item> inputs;
  std::vector<std::string> exclude;
  std::vector<Item> targets;
  Item core;
  std::vector<Choice> compilers;
  std::vector<Choice> flags;
  Command common_flags;
  std::vector<std::string> goals;
  std::vector<Item> registers;  ///< Every register that the group's options name.
  std::vector<Item> libraries;
  Options options;
  double timeout = 0;  ///< For each unit. Zero lets it follow from the effort.
};

struct SlurmSettings {
  int shards = 8;
  int cpus = 1;
  Command options;
};

/// A job file. docs/batch.md gives its schema.
struct Job {
  std::filesystem::path path;
  std::filesystem::path folder;  ///< Absolute.
  std::filesystem::path store;
  std::vector<Item> specs;
  std::vector<Group> groups;
  Benchmarks benchmarks;
  SlurmSettings slurm;
};

Job read_job(const std::filesystem::path& path, Mistakes& mistakes);

}  // namespace whittle::batch

#pragma once

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "elf/file.hpp"
#include "sim/cost.hpp"
#include "support/budgets.hpp"
#include "toolchain/input.hpp"
#include "verify/equivalence.hpp"

namespace whittle::cli {

/// What the commands that work on code share: the target, the budget and the inputs, all checked.
class Job {
 public:
  explicit Job(const Arguments& given);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// The work that `--effort` allows; with neither that nor `--time`, `default_effort`'s.
  uint64_t work(uint64_t default_effort) const;
  toolchain::Build build() const;
  /// Numbers in C's notation, which may be negative, as words of the target.
  std::vector<term::Bits> words(const Arguments::Words& numbers, std::string_view option) const;

  const Arguments& arguments;
  const Deadline deadline;
  std::vector<std::filesystem::path> spec_files;  ///< Those that `target` was read from.
  const isa::Target target;
  std::vector<toolchain::Input> inputs;  ///< Of an archive, one for each member that matters.

 private:
  /// The ELF files among the arguments, by their position.
  using Binaries = std::map<size_t, elf::File>;

  Job(const Arguments& given, const Deadline& end, const Binaries& binaries);
  void read_inputs(const Binaries& binaries);
  void read_binary(const Binaries& binaries, size_t position, std::vector<const elf::Object*>& library);
};

/// Fails if a file cannot be written, or is one of the inputs.
void check_output(const Arguments& arguments, const std::string& path);

/// Freeing thousands of forms would be a good part of a short run, so this leaves that to the end of the process.
void leave_to_exit(const isa::Target& target);

sim::Goal goal_of(const Arguments& arguments);

/// The target of -t, or else that of the first of some ELF files. All of them must be for it.
isa::Target target_of(const Arguments& arguments, const std::vector<const elf::File*>& files);

ExitStatus optimize(const Job& job, const Console& console);
ExitStatus verify(const Job& job, const Console& console);
ExitStatus simulate(const Job& job, const Console& console);
ExitStatus disassemble(const Arguments& arguments, const Console& console);
ExitStatus inspect(const Arguments& arguments, const Console& console);
ExitStatus show_wrapper(const Console& console);
ExitStatus run_wrapped(const Arguments& given, const Console& console);
ExitStatus summarize(const Arguments& arguments, const Console& console);
ExitStatus show_manual(const Arguments& arguments, const Console& console);

}  // namespace whittle::cli

// The cc1, cc1plus and lto1 that GCC finds through -B. Each runs the real one, and adds to its assembly what GCC knows
// of the code and the assembly does not show. The wrapper's `as` reads that.

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "toolchain/rtl/notes.hpp"
#include "wrapper/environment.hpp"
#include "wrapper/invocation.hpp"

namespace whittle::wrapper {
namespace {

/// Where the compiler writes assembly that is bound for the assembler: a file, or "-" for a pipe. There is none if it
/// makes no code, if the user will see the text, or if the user has asked for the same dump.
std::optional<std::string> assembly_output(const Command& arguments) {
  const auto any_starts_with = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(arguments, [&](const std::string& word) {
      return std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
    });
  };
  const auto is_on = [&](const std::string& name) {
    const auto last = std::find_if(arguments.rbegin(), arguments.rend(), [&](const std::string& word) {
      return word == "-f" + name || word.starts_with("-f" + name + '=') || word == "-fno-" + name;
    });
    return last != arguments.rend() && !last->starts_with("-fno-");
  };
  const auto output = std::ranges::find(arguments, "-o");
  if (arguments.end() - output < 2 || contains(arguments, "-E") ||
      contains(split_words(variable("COLLECT_GCC_OPTIONS")), "-S") || (is_on("lto") && !is_on("fat-lto-objects")) ||
      any_starts_with({"-fwpa", "-fsyntax-only", "--output-pch", "--help", "--version", "-fdump-rtl-final"}))
    return std::nullopt;
  return output[1] == "-" || !std::filesystem::is_other(output[1]) ? std::optional(output[1]) : std::nullopt;
}

/// A file in memory, which a child process can open by name. Nothing is left behind if the build is stopped.
struct MemoryFile {
  int descriptor = memfd_create("whittle", 0);
  std::string path = fmt::format("/proc/self/fd/{}", descriptor);
};

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(text).str();
}

/// Runs a program with this one's streams, but for `output` as its standard output. If it fails, so does this one, in
/// the same way.
void run_in_place(const std::string& program, const Command& arguments, int output) {
  const pid_t child = fork();
  if (child < 0) fail("cannot run '{}': {}", program, std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output, STDOUT_FILENO);
    become(program, arguments);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (WIFSIGNALED(status)) std::raise(WTERMSIG(status));
  if (status != 0) std::exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

void compile(const std::string& name, Command arguments) {
  const std::string program = Invocation({}).find_compiler_proper(name);
  const std::optional<std::string> output = assembly_output(arguments);
  if (!output) become(program, arguments);
  const MemoryFile dump;
  const MemoryFile piped;
  if (dump.descriptor < 0 || piped.descriptor < 0) fail("cannot make a file in memory: {}", std::strerror(errno));
  std::ranges::copy(toolchain::rtl::dump_options(dump.path), std::back_inserter(arguments));
  const bool is_piped = *output == "-";
  run_in_place(program, arguments, is_piped ? piped.descriptor : STDOUT_FILENO);
  const std::string text =
      pack(toolchain::rtl::annotate(contents_of(is_piped ? piped.path : *output), contents_of(dump.path)));
  if (!is_piped) {
    write_atomically(*output, text);
  } else if (!(std::cout << text << std::flush)) {
    fail("cannot pass the assembly on");
  }
}

}  // namespace
}  // namespace whittle::wrapper

int main(int argc, char** argv) try {
  whittle::wrapper::compile(std::filesystem::path(argv[0]).filename(), {argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::cerr << "whittle: " << error.what() << '\n';
  return 2;
}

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
    bool is_set = false;
    for (const std::string& word : arguments) {
      if (word == "-f" + name || word.starts_with("-f" + name + '=')) is_set = true;
      if (word == "-fno-" + name) is_set = false;
    }
    return is_set;
  };
  const auto output = std::ranges::find(arguments, "-o");
  if (arguments.end() - output < 2 || contains(arguments, "-E") ||
      contains(split_words(variable("COLLECT_GCC_OPTIONS")), "-S") || (is_on("lto") && !is_on("fat-lto-objects")) ||
      any_starts_with({"-fwpa", "-fsyntax-only", "--output-pch", "--help", "--version", "-fdump-rtl-final"}))
    return std::nullopt;
  return output[1] == "-" || !std::filesystem::is_other(output[1]) ? std::optional(output[1]) : std::nullopt;
}

/// The compiler writes its dump to a file in memory, so that nothing is left behind if the build is stopped. It finds
/// that under a fixed number, since an LTO object records its options.
constexpr int kDumpDescriptor = 200;

std::string path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

int memory_file() {
  const int descriptor = memfd_create("whittle", MFD_CLOEXEC);
  if (descriptor < 0) fail("cannot make a file in memory: {}", std::strerror(errno));
  return descriptor;
}

/// A dump may be larger than `read_bytes` allows.
std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(text).str();
}

/// Runs a program with this one's streams, but for `output` as its standard output. If it fails, so does this one, in
/// the same way.
void run_in_place(const std::string& program, const Command& arguments, int output, int dump) {
  const pid_t child = fork();
  if (child < 0) fail("cannot run '{}': {}", program, std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (dup2(output, STDOUT_FILENO) < 0 || dup2(dump, kDumpDescriptor) < 0)
      fail("cannot pass a file on: {}", std::strerror(errno));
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
  const int dump = memory_file();
  std::ranges::copy(toolchain::rtl::dump_options(path_of(kDumpDescriptor)), std::back_inserter(arguments));
  const bool is_piped = *output == "-";
  const int stream = is_piped ? memory_file() : STDOUT_FILENO;
  run_in_place(program, arguments, stream, dump);
  const std::string assembly = contents_of(is_piped ? path_of(stream) : *output);
  const std::string text = pack(toolchain::rtl::annotate(assembly, contents_of(path_of(dump))));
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

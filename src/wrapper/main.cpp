// The `as` that a compiler finds through -B. It hands the real assembler what whittle has made of the input.
//
// It is a small program of its own: a rebuild pays only for a look into the cache, and no crash of whittle's is its
// own.

#include <absl/cleanup/cleanup.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <thread>

#include "store/digest.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/no_target.hpp"
#include "support/text.hpp"
#include "wrapper/build_identity.hpp"
#include "wrapper/cache.hpp"
#include "wrapper/environment.hpp"
#include "wrapper/job_server.hpp"
#include "wrapper/options.hpp"

namespace whittle::wrapper {
namespace {

/// The user has stopped the build.
struct Interrupted {};

void warn(const Invocation& invocation, std::string_view what, std::string_view why) {
  // One write, so that the warnings of parallel jobs do not mix.
  std::fputs(fmt::format("whittle: warning: {}: {}: {}\n", invocation.output, what, trim(why)).c_str(), stderr);
}

std::string read_standard_input() {
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (std::feof(stdin) == 0) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stdin));
    if (std::ferror(stdin) != 0) fail("cannot read standard input: {}", std::strerror(errno));
  }
  return text;
}

void replace_standard_input(std::string_view text) {
  const int file = memfd_create("assembly", 0);
  if (file < 0 || pwrite(file, text.data(), text.size(), 0) != std::ssize(text) || dup2(file, STDIN_FILENO) < 0)
    fail("cannot pass the text on: {}", std::strerror(errno));
}

/// Code that a person wrote may keep to a convention that nothing here knows of. The first pass of link-time
/// optimization makes no code at all.
bool is_compiled_code(const Invocation& invocation, std::string_view text) {
  const auto has = [&](std::string_view part) { return text.rfind(part) != std::string_view::npos; };
  return has(contains(invocation.compiler_options, "-fno-ident") ? "\t.file" : "\n\t.ident\t\"") &&
         !has("\t__gnu_lto_slim,");
}

std::string failure_of(const Finished& run) {
  constexpr std::string_view kPrefix = "whittle: ";
  constexpr int kSignalled = 128;
  if (run.status > kSignalled) return fmt::format("whittle crashed ({})", strsignal(run.status - kSignalled));
  if (run.errors.empty()) return fmt::format("whittle exits with status {}", run.status);
  return run.errors.substr(run.errors.starts_with(kPrefix) ? kPrefix.size() : 0);
}

Cache::Entry run_whittle(const Invocation& invocation, const Command& options, std::string_view text,
                         const std::string& cache) {
  const std::filesystem::path home = program_folder().parent_path();
  Cache::Entry entry{.assembler = invocation.find_assembler()};
  entry.programs = {home / "whittle", home / "whittle-solver", WHITTLE_SOLVER_LIBRARY, entry.assembler};
  std::ranges::copy(invocation.assembler_candidates(entry.assembler), std::back_inserter(entry.programs));
  const CatchInterruption catch_interruption;
  const ScratchFolder scratch;
  // What a crash leaves behind then goes with this folder.
  const absl::Cleanup restore = [outer = variable("TMPDIR")] { set_variable("TMPDIR", outer); };
  set_variable("TMPDIR", scratch / "");
  Command command{home / "whittle",         "wrapped", scratch.write("input.s", text), "--result", scratch / "output.s",
                  "--as=" + entry.assembler};
  // Another thread is of use only for a file of some size. It never changes the result.
  constexpr size_t kBytesPerThread = 16 << 10;
  const SpareJobs spare(std::min<size_t>(text.size() / kBytesPerThread, std::thread::hardware_concurrency() - 1));
  command.insert(command.end(), {"--cache", cache, "--solver-library", WHITTLE_SOLVER_LIBRARY, "-j",
                                 std::to_string(1 + spare.count())});
  for (const std::string& option : invocation.assembler_options()) command.push_back("--as=" + option);
  for (const Command& more : {options, Command{"--"}, invocation.compiler_options})
    command.insert(command.end(), more.begin(), more.end());
  const Finished run = run_program(command);
  if (Deadline().passed()) throw Interrupted();
  if (run.status != 0) throw InputError(failure_of(run));
  entry.assembly = read_bytes(scratch / "output.s");
  entry.files = split(run.output, "\n");
  std::erase_if(entry.files, [&](const std::string& file) { return file.starts_with((scratch / "").string()); });
  return entry;
}

/// Whether something that went into a result has changed since `start`, so that whittle may have seen its old state.
bool has_changed_since(std::filesystem::file_time_type start, const Cache::Entry& entry) {
  const auto has_changed = [&](const std::string& path) {
    std::error_code missing;
    const std::filesystem::file_time_type time = std::filesystem::last_write_time(path, missing);
    return !missing && start <= time && time <= std::filesystem::file_time_type::clock::now();
  };
  return std::ranges::any_of(entry.files, has_changed) || std::ranges::any_of(entry.programs, has_changed);
}

Cache::Entry improved(const Invocation& invocation, std::string_view text) {
  const Command options = options_for(invocation);
  store::Digest key;
  key.add(text).add_all(options).add_all(invocation.compiler_options).add_all(invocation.assembler_options());
  key.add_all(invocation.surroundings()).add(program_folder().string());
  std::optional<Cache> cache;
  const auto with_cache = [&](const auto& work) {
    try {
      work();
    } catch (const InputError& error) {
      warn(invocation, "the cache is not used", error.what());
      cache.reset();
    }
  };
  std::optional<Cache::Entry> known;
  with_cache([&] { known = cache.emplace(cache_folder()).find(key.hex()); });
  if (known) return *std::move(known);
  const auto start = std::filesystem::file_time_type::clock::now();
  Cache::Entry entry = run_whittle(invocation, options, text, cache ? cache_folder() : "");
  if (cache && !has_changed_since(start, entry)) with_cache([&] { cache->keep(key.hex(), entry); });
  return entry;
}

/// Whether no other job of this build has had the same to say.
bool is_first_in_build(std::string_view warning) try {
  return store::Cache(cache_folder()).claim(store::Digest().add(build_identity()).add(warning).hex());
} catch (const InputError&) {
  return true;
}

[[noreturn]] void wrap(const Invocation& invocation) {
  const bool is_piped = invocation.input == "-";
  std::string text = is_piped ? read_standard_input() : "";
  std::optional<Cache::Entry> entry;
  try {
    if (invocation.input && !is_piped && std::filesystem::is_regular_file(*invocation.input))
      text = read_bytes(*invocation.input);
    if (is_compiled_code(invocation, text)) entry = improved(invocation, text);
  } catch (const std::exception& error) {
    if (!std::string_view(error.what()).starts_with(kNoTarget))
      warn(invocation, "left as the compiler made it", error.what());
    else if (is_first_in_build(error.what()))
      warn(invocation, "left as the compiler made it, like the rest of the build", error.what());
  }
  if (entry || is_piped) replace_standard_input(entry ? entry->assembly : text);
  if (entry) become(entry->assembler, invocation.without_input());
  become(invocation.find_assembler(), invocation.arguments);
}

}  // namespace
}  // namespace whittle::wrapper

int main(int argc, char** argv) try {
  whittle::wrapper::wrap(whittle::wrapper::Invocation({argv + 1, argv + argc}));
} catch (const whittle::wrapper::Interrupted&) {
  return 128 + SIGINT;
} catch (const std::exception& error) {
  std::fprintf(stderr, "whittle: %s\n", error.what());
  return 2;
}

#include "wrapper/invocation.hpp"

#include <absl/strings/str_join.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "support/compiler_options.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "wrapper/environment.hpp"

namespace whittle::wrapper {
namespace {

namespace fs = std::filesystem;

/// Whether a program is this one, or that of another installation.
bool is_wrapper(const fs::path& program) {
  std::error_code missing;
  const fs::path real = fs::canonical(program, missing);
  return !missing && (real == fs::read_symlink("/proc/self/exe") ||
                      fs::exists(real.parent_path().parent_path() / "whittle-solver", missing));
}

/// Whether the driver finds a wrapper under a folder, or under the start of a name.
bool leads_to_wrapper(const std::string& prefix) { return is_wrapper(prefix + "as") || is_wrapper(prefix + "/as"); }

/// The driver and its options. GCC exports them, and Clang's can only be read off its process.
Command driver_command() {
  if (const std::string gcc = variable("COLLECT_GCC"); !gcc.empty()) {
    Command words = split_words(variable("COLLECT_GCC_OPTIONS"));
    words.insert(words.begin(), gcc);
    return words;
  }
  std::error_code hidden;
  if (fs::read_symlink(fmt::format("/proc/{}/exe", getppid()), hidden).filename().string().find("clang") ==
      std::string::npos)
    return {};
  return with_response_files_opened(command_of(getppid()));
}

bool locates_assembler(const std::string& option) {
  return option.starts_with("-B") || option.starts_with("--target=");
}

}  // namespace

Command command_of(pid_t process) {
  return absl::StrSplit(read_bytes(fmt::format("/proc/{}/cmdline", process)), '\0', absl::SkipEmpty());
}

Invocation::Invocation(Command given) : arguments(std::move(given)) {
  // A driver ends the line with "-o OUTPUT INPUT", and leaves the input out if it comes through a pipe.
  const size_t count = arguments.size();
  if (count >= 2 && arguments[count - 2] == "-o") {
    output_at_ = count - 2;
    input = "-";
  } else if (count >= 3 && arguments[count - 3] == "-o" &&
             (arguments.back() == "-" || !arguments.back().starts_with('-'))) {
    output_at_ = count - 3;
    input = arguments.back();
  }
  if (input) output = arguments[output_at_ + 1];

  const Command driver = driver_command();
  if (!driver.empty()) compiler = driver[0];
  for (size_t i = 1; i < driver.size(); ++i) {
    std::string option = driver[i];
    if ((option == "-B" || option == "-target") && i + 1 < driver.size())
      option = (option == "-B" ? option : "--target=") + driver[++i];
    if (option.starts_with("-B") && leads_to_wrapper(option.substr(2))) continue;
    if (locates_assembler(option)) search_options_.push_back(option);
  }
  compiler_options = code_options(driver);
  // What reaches the assembler is among its own arguments.
  std::erase_if(compiler_options, [](const std::string& option) { return option.starts_with("-Wa,"); });
}

std::string Invocation::ask_driver_for(const std::string& program) const {
  // At link time, the driver has added its -B folders to this.
  std::vector<std::string> folders = split(variable("COMPILER_PATH"), ":");
  if (std::erase_if(folders, leads_to_wrapper) > 0) set_variable("COMPILER_PATH", absl::StrJoin(folders, ":"));
  return std::string(trim(ask_compiler("-print-prog-name=" + program)));
}

std::string Invocation::find_assembler() const {
  std::string name = variable("WHITTLE_AS");
  if (name.empty()) {
    if (compiler.empty())
      fail("this is for GCC or Clang to call; for any other caller, name the real assembler in WHITTLE_AS");
    name = ask_driver_for("as");
  }
  const std::optional<std::string> path = find_program(name);
  if (!path || is_wrapper(*path)) fail("cannot find the real assembler '{}'; name it in WHITTLE_AS", name);
  return *path;
}

Command Invocation::surroundings() const {
  Command all{variable("WHITTLE_AS"), find_program(variable("WHITTLE_AS")).value_or(""), variable("COMPILER_PATH"),
              variable("GCC_EXEC_PREFIX"), find_program(compiler).value_or("")};
  all.insert(all.end(), search_options_.begin(), search_options_.end());
  return all;
}

Command Invocation::assembler_candidates(const fs::path& assembler) const {
  if (!variable("WHITTLE_AS").empty()) return {};
  Command candidates{compiler, assembler.filename()};
  // The first line with a list reads "programs: =FOLDER:FOLDER:...", with the first word in the user's language.
  const std::vector<std::string> lines = split(ask_compiler("-print-search-dirs"), "\n");
  const auto programs = std::ranges::find_if(lines, [](const std::string& line) { return contains(line, '='); });
  if (programs == lines.end()) return candidates;
  for (const std::string& prefix : split(programs->substr(programs->find('=') + 1), ":")) {
    for (const std::string& name : std::set<std::string>{"as", assembler.filename()}) {
      // A prefix is a folder, or the start of a name.
      candidates.insert(candidates.end(), {prefix + name, fmt::format("{}/{}", prefix, name)});
    }
  }
  return candidates;
}

std::string Invocation::ask_compiler(const std::string& question) const {
  Command command{compiler, question};
  command.insert(command.end(), search_options_.begin(), search_options_.end());
  return run_program(command).output;
}

Command Invocation::without_input() const {
  return {arguments.begin(), arguments.begin() + static_cast<ptrdiff_t>(output_at_) + 2};
}

Command Invocation::assembler_options() const {
  return with_response_files_opened({arguments.begin(), arguments.begin() + static_cast<ptrdiff_t>(output_at_)});
}

std::string Invocation::find_compiler_proper(const std::string& name) const {
  if (compiler.empty()) fail("this is for GCC to call");
  const std::optional<std::string> path = find_program(ask_driver_for(name));
  if (!path || is_wrapper(*path)) fail("cannot find the real {} of {}", name, compiler);
  return *path;
}

void become(const std::string& program, Command arguments) {
  arguments.insert(arguments.begin(), program);
  std::vector<char*> words;
  for (std::string& word : arguments) words.push_back(word.data());
  words.push_back(nullptr);
  execv(words[0], words.data());
  fail("cannot run '{}': {}", program, std::strerror(errno));
}

}  // namespace whittle::wrapper

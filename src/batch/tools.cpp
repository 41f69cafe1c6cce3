#include "batch/tools.hpp"

#include <thread>

#include "store/digest.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::batch {
namespace fs = std::filesystem;
namespace {

constexpr const char* kUnknown = "unknown";

/// What a program prints for an option; nothing if it fails or hangs, which its units will show.
std::vector<std::string> answer_to(Command program, const std::string& option, const fs::path& folder) try {
  constexpr double kPatience = 10;
  program.push_back(option);
  const Isolated process(program, folder);
  for (const Deadline end = Deadline::in(kPatience); !process.status() && !end.passed();)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return process.status() == 0 ? split(process.output(), "\r\n") : std::vector<std::string>();
} catch (const InputError&) {
  return {};
}

}  // namespace

fs::path worker_program() { return program_folder() / "whittle"; }

Identity whittle_identity() {
  const std::string digest = store::Digest().add_file(worker_program()).hex();
  return {.version = fmt::format("{} ({:.8})", WHITTLE_VERSION, digest), .digest = digest};
}

std::string compiler_version(const Command& compiler, const fs::path& folder) {
  const std::vector<std::string> lines = answer_to(compiler, "--version", folder);
  return lines.empty() ? kUnknown : lines[0];
}

Identity compiler_identity(const Command& compiler, const fs::path& folder, Keys& keys) {
  const std::string version = compiler_version(compiler, folder);
  if (version == kUnknown) return {.version = version, .digest = ""};
  store::Digest digest;
  digest.add(version);
  // Rebuilding GCC may change cc1 but neither the driver nor the version, so cc1 is hashed too.
  for (const std::string& proper : answer_to(compiler, "-print-prog-name=cc1", folder))
    digest.add(keys.of_file(folder / proper));
  for (const char* const name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
    const char* const value = std::getenv(name);
    digest.add(value == nullptr ? "" : value);
  }
  return {.version = version, .digest = digest.hex()};
}

std::string digest_of_named_files(const Command& command, const fs::path& folder, Keys& keys) {
  store::Digest digest;
  for (const std::string& word : command) {
    const std::string name = word.substr(word.find_last_of("@=") + 1);
    if (name.empty() || name.starts_with('-')) continue;
    digest.add(keys.of_file(folder / name));
    if (name == word && !contains(name, '/')) digest.add(keys.of_file(find_program(name).value_or("")));
  }
  return digest.hex();
}

}  // namespace whittle::batch

#include "wrapper/build_identity.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "support/text.hpp"

namespace whittle::wrapper {
namespace {

struct Ancestor {
  std::string program;
  std::string identity;  ///< Its number and its start time, since numbers are used again.
};

/// The parent of this process, its parent, and so on.
std::vector<Ancestor> ancestors() {
  constexpr size_t kParent = 1;
  constexpr size_t kStartTime = 19;
  std::vector<Ancestor> found;
  for (std::string id = std::to_string(getppid()); id != "0";) {
    std::string line;
    std::getline(std::ifstream("/proc/" + id + "/stat"), line);
    const size_t start = line.find('(');
    const size_t end = line.rfind(')');
    const std::vector<std::string> fields = split(end == std::string::npos ? "" : line.substr(end + 1), " ");
    if (fields.size() <= kStartTime) break;
    found.push_back({.program = line.substr(start + 1, end - start - 1), .identity = id + ' ' + fields[kStartTime]});
    id = fields[kParent];
  }
  return found;
}

}  // namespace

std::string build_identity() {
  static const std::vector<std::string> tools{"make", "gmake", "ninja", "samu", "scons"};
  const std::vector<Ancestor> all = ancestors();
  if (all.size() < 2) return std::to_string(getpid());
  const Ancestor* outermost = &all[1];
  for (const Ancestor& one : all) {
    if (contains(tools, one.program)) outermost = &one;
  }
  std::string boot;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot);
  return fmt::format("{} {}", boot, outermost->identity);
}

}  // namespace whittle::wrapper

#include "wrapper/job_server.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/text.hpp"
#include "wrapper/environment.hpp"

namespace whittle::wrapper {
namespace {

/// The path of the job server's pipe, or nothing. Make names it as `fifo:PATH`, or by two descriptors such as `3,4`.
std::string job_server_path() {
  constexpr std::string_view kOption = "--jobserver-auth=";
  constexpr std::string_view kFifo = "fifo:";
  std::string named;
  for (const std::string& word : split(variable("MAKEFLAGS"), " ")) {
    if (word.starts_with(kOption)) named = word.substr(kOption.size());
  }
  std::vector<std::string> ends = split(named, ",");
  for (std::string& end : ends) end.insert(0, "/proc/self/fd/");
  if (named.starts_with(kFifo)) ends.assign(2, named.substr(kFifo.size()));
  // Make closes the descriptors for most recipes, and their numbers may then be in other use.
  struct stat reading{};
  struct stat writing{};
  const bool is_one_pipe = ends.size() == 2 && stat(ends[0].c_str(), &reading) == 0 &&
                           stat(ends[1].c_str(), &writing) == 0 && S_ISFIFO(reading.st_mode) &&
                           reading.st_ino == writing.st_ino;
  return is_one_pipe ? ends[0] : "";
}

}  // namespace

SpareJobs::SpareJobs(size_t most)
    : pipe_(open(job_server_path().c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)), tokens_(most, '\0') {
  tokens_.resize(static_cast<size_t>(std::max<ssize_t>(0, pipe_ < 0 ? 0 : read(pipe_, tokens_.data(), most))));
}

SpareJobs::~SpareJobs() {
  if (pipe_ < 0) return;
  std::ignore = write(pipe_, tokens_.data(), tokens_.size());
  close(pipe_);
}

}  // namespace whittle::wrapper

#include "support/process.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "support/error.hpp"

namespace whittle {
namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

/// Starts `command` with `streams` as its standard input, output and error.
pid_t spawn(const Command& command, const std::array<int, 3>& streams) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
  pid_t process = 0;
  const int error = posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run '{}': {}", command[0], std::strerror(error));
  return process;
}

int wait_for(pid_t process) {
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string contents_of(int file) {
  std::string text(static_cast<size_t>(lseek(file, 0, SEEK_END)), '\0');
  checked(static_cast<int>(pread(file, text.data(), text.size(), 0)));
  return text;
}

}  // namespace

Finished run_program(const Command& command) {
  const std::array streams{checked(open("/dev/null", O_RDONLY | O_CLOEXEC)),
                           checked(memfd_create("output", MFD_CLOEXEC)), checked(memfd_create("errors", MFD_CLOEXEC))};
  const absl::Cleanup close_streams = [&] {
    for (const int stream : streams) close(stream);
  };
  const int status = wait_for(spawn(command, streams));
  return {.status = status, .output = contents_of(streams[1]), .errors = contents_of(streams[2])};
}

Worker::Worker(const Command& command) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  const absl::Cleanup close_theirs = [&] { close(ends[1]); };
  absl::Cleanup close_ours = [&] { close(ends[0]); };
  process_ = spawn(command, {ends[1], ends[1], STDERR_FILENO});
  socket_ = ends[0];
  std::move(close_ours).Cancel();
}

Worker::~Worker() {
  kill(process_, SIGKILL);
  wait_for(process_);
  close(socket_);
}

std::optional<std::string> Worker::ask(std::string_view line, const Deadline& deadline) const {
  constexpr int kPollMilliseconds = 20;
  const std::string request = std::string(line) + '\n';
  std::string_view unsent = request;
  std::string answer;
  std::array<char, 1 << 14> buffer{};
  while (!answer.ends_with('\n')) {
    if (deadline.passed()) return std::nullopt;
    pollfd watched{.fd = socket_, .events = static_cast<short>(unsent.empty() ? POLLIN : POLLOUT), .revents = 0};
    if (poll(&watched, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t moved = unsent.empty() ? recv(socket_, buffer.data(), buffer.size(), 0)
                                         : send(socket_, unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (moved <= 0) return std::nullopt;
    if (unsent.empty()) {
      answer.append(buffer.data(), static_cast<size_t>(moved));
    } else {
      unsent.remove_prefix(static_cast<size_t>(moved));
    }
  }
  return answer;
}

}  // namespace whittle

#include "support/process.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "support/error.hpp"
#include "support/text.hpp"

namespace whittle {
namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

std::atomic<size_t> worker_deaths{0};

/// Starts `command` with `streams` as its standard input, output and error. If it is given a folder to run in, it also
/// leads a new process group.
pid_t spawn(const Command& command, const std::array<int, 3>& streams, const char* folder = nullptr) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (folder != nullptr) {
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  }
  pid_t process = 0;
  const int error = posix_spawnp(&process, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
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
  struct stat about{};
  checked(fstat(file, &about));
  std::string text(static_cast<size_t>(about.st_size), '\0');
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

Command split_words(std::string_view line) {
  Command words;
  bool is_open = false;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote == 0 && is_space(c)) {
      is_open = false;
      continue;
    }
    if (!std::exchange(is_open, true)) words.emplace_back();
    const bool escapes = c == '\\' && i + 1 < line.size() &&
                         (quote == 0 || (quote == '"' && contains(std::string_view("\"\\$`"), line[i + 1])));
    if (escapes) {
      words.back() += line[++i];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) fail("a quote is not closed in: {}", line);
  return words;
}

std::string join_words(const Command& words) {
  const auto is_plain = [](char c) { return is_word(c) || contains(std::string_view("-=+.,/:@%"), c); };
  return absl::StrJoin(words, " ", [&](std::string* line, const std::string& word) {
    const bool needs_quotes = word.empty() || !std::ranges::all_of(word, is_plain);
    *line += needs_quotes ? '\'' + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + '\'' : word;
  });
}

std::optional<std::string> find_program(const std::string& name) {
  const auto runs = [](const std::string& file) {
    return access(file.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(file);
  };
  if (contains(name, '/')) return runs(name) ? std::optional(name) : std::nullopt;
  const char* const folders = std::getenv("PATH");
  for (const std::filesystem::path folder : split(folders == nullptr ? "" : folders, ":")) {
    if (runs(folder / name)) return folder / name;
  }
  return std::nullopt;
}

Isolated::Isolated(const Command& command, const std::string& folder)
    : output_(checked(memfd_create("output", MFD_CLOEXEC))), errors_(checked(memfd_create("errors", MFD_CLOEXEC))) {
  absl::Cleanup close_ours = [&] {
    for (const int file : {lifeline_, output_, errors_}) close(file);
  };
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC));
  lifeline_ = ends[1];
  const absl::Cleanup close_theirs = [&] { close(ends[0]); };
  process_ = spawn(command, {ends[0], output_, errors_}, folder.c_str());
  std::move(close_ours).Cancel();
}

Isolated::~Isolated() {
  kill(-process_, SIGKILL);
  wait_for(process_);
  for (const int file : {lifeline_, output_, errors_}) close(file);
}

std::optional<int> Isolated::status() const {
  // It is not reaped yet, so that no other group can get its number.
  siginfo_t end{};
  checked(waitid(P_PID, static_cast<id_t>(process_), &end, WEXITED | WNOHANG | WNOWAIT));
  if (end.si_pid == 0) return std::nullopt;
  return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}

std::string Isolated::output() const { return contents_of(output_); }
std::string Isolated::errors() const { return contents_of(errors_); }

size_t Worker::deaths() { return worker_deaths; }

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
    if (moved <= 0) {
      ++worker_deaths;
      return std::nullopt;
    }
    if (unsent.empty()) {
      answer.append(buffer.data(), static_cast<size_t>(moved));
    } else {
      unsent.remove_prefix(static_cast<size_t>(moved));
    }
  }
  return answer;
}

}  // namespace whittle

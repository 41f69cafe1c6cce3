#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/deadline.hpp"

namespace whittle {

/// A program and its arguments. No shell ever sees it.
using Command = std::vector<std::string>;

struct Finished {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended the program.
  std::string output;
  std::string errors;
};

/// Runs a program to its end, with no input. Fails if it cannot be started.
Finished run_program(const Command& command);

/// The words of a command line, with quotes and backslashes as a shell takes them. Nothing is expanded.
Command split_words(std::string_view line);

/// The words as a line that `split_words`, or a shell, takes apart again.
std::string join_words(const Command& words);

/// The file that running `name` would start, if there is one.
std::optional<std::string> find_program(const std::string& name);

/// A program that runs in a process group of its own. The whole group is killed when this goes.
class Isolated {
 public:
  /// Its standard input never yields a byte, and ends when this process does, however that comes about.
  Isolated(const Command& command, const std::string& folder);
  ~Isolated();
  Isolated(const Isolated&) = delete;
  Isolated& operator=(const Isolated&) = delete;

  /// As `Finished::status`, once it has ended.
  std::optional<int> status() const;
  /// What it has printed so far.
  std::string output() const;
  std::string errors() const;

 private:
  pid_t process_ = 0;
  int lifeline_ = -1;
  int output_ = -1;
  int errors_ = -1;
};

/// A child process that answers each line it is sent with one line. It is killed when this goes.
class Worker {
 public:
  explicit Worker(const Command& command);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// The answer, or nothing if the worker died or the deadline passed. After that the worker is of no more use.
  std::optional<std::string> ask(std::string_view line, const Deadline& deadline) const;

  /// How many workers of this process have died on a question.
  static size_t deaths();

 private:
  pid_t process_ = 0;
  int socket_ = -1;
};

}  // namespace whittle

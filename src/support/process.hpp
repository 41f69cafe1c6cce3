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

/// A child process that answers each line it is sent with one line. It is killed when this goes.
class Worker {
 public:
  explicit Worker(const Command& command);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// The answer, or nothing if the worker died or the deadline passed. After that the worker is of no more use.
  std::optional<std::string> ask(std::string_view line, const Deadline& deadline) const;

 private:
  pid_t process_ = 0;
  int socket_ = -1;
};

}  // namespace whittle

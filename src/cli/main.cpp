#include <unistd.h>

#include <iostream>

#include "cli/commands.hpp"

int main(int argc, char** argv) {
  const whittle::cli::Console console{
      .out = std::cout, .errors = std::cerr, .shows_progress = isatty(STDERR_FILENO) != 0};
  const int status = whittle::cli::run({argv + 1, argv + argc}, console);
  if (std::cout.flush()) return status;
  std::cerr << "whittle: cannot write to standard output\n";
  return whittle::cli::kBadInput;
}

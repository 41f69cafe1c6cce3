#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "term/term.hpp"

namespace whittle::verify {

using term::Bits;
using term::Term;

/// A value for each variable. One that is left out is zero.
using Assignment = term::TermMap<Bits>;

/// Assertions in SMT-LIB, on one line.
struct Query {
  std::string logic;
  std::string script;
  std::vector<std::pair<std::string, Term>> variables;  ///< The name that the script gives each.
};

struct Reply {
  enum class Kind : uint8_t { Satisfiable, Unsatisfiable, Unknown };
  Kind kind = Kind::Unknown;
  Assignment model;
  uint64_t resources = 0;
};

/// Z3, in a process of its own, so that it can be stopped at any moment and cannot take whittle down with it.
class Solver {
 public:
  explicit Solver(size_t max_bytes = size_t{2} << 30) : max_bytes_(max_bytes) {}

  /// `resources` is in Z3's own units, which do not depend on the machine.
  Reply check(const Query& query, uint64_t resources, const Deadline& deadline);

 private:
  size_t max_bytes_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace whittle::verify

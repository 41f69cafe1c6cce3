#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/result_cache.hpp"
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
/// Threads may share it, and each then gets a process. A reply does not depend on earlier queries.
class Solver {
 public:
  /// With a cache, it keeps its replies there by the text of their queries.
  explicit Solver(size_t max_bytes = size_t{2} << 30, ResultCache* cache = nullptr)
      : max_bytes_(max_bytes), cache_(cache) {}

  /// `resources` is in Z3's own units, which do not depend on the machine.
  Reply check(const Query& query, uint64_t resources, const Deadline& deadline);

 private:
  std::string ask(const std::string& request, uint64_t resources, const Deadline& deadline);

  size_t max_bytes_;
  ResultCache* cache_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace whittle::verify

#include "verify/solver.hpp"

#include <map>
#include <sstream>

#include "support/error.hpp"
#include "support/files.hpp"

namespace whittle::verify {

Reply Solver::check(const Query& query, uint64_t resources, const Deadline& deadline) {
  if (deadline.passed()) return {};
  if (!worker_)
    worker_ = std::make_unique<Worker>(Command{program_folder() / "whittle-solver", std::to_string(max_bytes_ >> 20)});
  resources = std::clamp<uint64_t>(resources, 1, UINT32_MAX);
  // Some of Z3's loops count no resources. It is stopped at about thirty times the time that its resources should take.
  constexpr double kLeastPatience = 10;
  constexpr double kPatiencePerResource = 5e-6;
  const Deadline end = deadline.is_set()
                           ? deadline
                           : Deadline::in(kLeastPatience + (kPatiencePerResource * static_cast<double>(resources)));
  const std::optional<std::string> answer =
      worker_->ask(fmt::format("{} {} {}", resources, query.logic, query.script), end);
  std::istringstream words(answer.value_or(""));
  std::string result;
  Reply reply;
  words >> result >> reply.resources;
  if (result == "sat") reply.kind = Reply::Kind::Satisfiable;
  if (result == "unsat") reply.kind = Reply::Kind::Unsatisfiable;
  if (reply.kind == Reply::Kind::Unknown) {
    // Running out of memory is an error too, but one that says nothing against the query.
    if (result == "error" && words.str().find("(error") != std::string::npos)
      throw std::logic_error("Z3 rejects a query: " + words.str());
    if (result != "unknown") worker_.reset();
    reply.resources = resources;
    return reply;
  }
  const std::map<std::string, Term> variables(query.variables.begin(), query.variables.end());
  std::string name;
  for (Bits value = 0; words >> name >> value;) {
    if (const auto variable = variables.find(name); variable != variables.end()) reply.model[variable->second] = value;
  }
  return reply;
}

}  // namespace whittle::verify

#include "verify/solver.hpp"

#include <map>
#include <sstream>

#include "support/error.hpp"
#include "support/files.hpp"

namespace whittle::verify {

/// Empty if the worker died or was stopped.
std::string Solver::ask(const std::string& request, uint64_t resources, const Deadline& deadline) {
  if (std::optional<std::string> known = cache_ == nullptr ? std::nullopt : cache_->find("z3 " + request))
    return *std::move(known);
  std::unique_ptr<Worker> worker;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    worker = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!worker)
    worker = std::make_unique<Worker>(Command{program_folder() / "whittle-solver", std::to_string(max_bytes_ >> 20)});
  // Some of Z3's loops count no resources. It is stopped at about thirty times the time that its resources should take.
  constexpr double kLeastPatience = 10;
  constexpr double kPatiencePerResource = 5e-6;
  const Deadline end = deadline.is_set()
                           ? deadline
                           : Deadline::in(kLeastPatience + (kPatiencePerResource * static_cast<double>(resources)));
  std::string answer = worker->ask(request, end).value_or("");
  if (answer.empty() || answer.starts_with("error")) return answer;
  if (cache_ != nullptr) cache_->keep("z3 " + request, answer);
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(worker));
  return answer;
}

Reply Solver::check(const Query& query, uint64_t resources, const Deadline& deadline) {
  if (deadline.passed()) return {};
  resources = std::clamp<uint64_t>(resources, 1, UINT32_MAX);
  std::istringstream words(ask(fmt::format("{} {} {}", resources, query.logic, query.script), resources, deadline));
  std::string result;
  Reply reply;
  words >> result >> reply.resources;
  if (result == "sat") reply.kind = Reply::Kind::Satisfiable;
  if (result == "unsat") reply.kind = Reply::Kind::Unsatisfiable;
  if (reply.kind == Reply::Kind::Unknown) {
    // Running out of memory is an error too, but one that says nothing against the query.
    if (result == "error" && words.str().find("(error") != std::string::npos)
      throw std::logic_error("Z3 rejects a query: " + words.str());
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

// The solver worker: the only program that links Z3. It answers each line of its input with one line.
//
//   request:  RESOURCE-LIMIT LOGIC SMT-LIB-ASSERTIONS
//   answer:   (sat | unsat | unknown) RESOURCES-USED [NAME VALUE]...

#include <malloc.h>
#include <sys/prctl.h>
#include <z3++.h>

#include <csignal>
#include <iostream>
#include <sstream>
#include <string>

namespace {

unsigned resources_used(const z3::solver& solver) {
  const z3::stats stats = solver.statistics();
  for (unsigned i = 0; i < stats.size(); ++i) {
    if (stats.key(i) == "rlimit count" && stats.is_uint(i)) return stats.uint_value(i);
  }
  return 0;
}

/// Z3's tactics for integers look at the clock, which would make answers differ from run to run. Its core does not.
z3::solver solver_for(z3::context& context, const std::string& logic) {
  if (logic == "QF_LIA") return (z3::tactic(context, "simplify") & z3::tactic(context, "smt")).mk_solver();
  if (logic == "QF_FPBV") {
    // Z3's own preparation of bit-vectors takes several times as long as these circuits take to solve.
    z3::tactic steps(context, "fpa2bv");
    for (const char* name : {"simplify", "propagate-values", "bit-blast"}) steps = steps & z3::tactic(context, name);
    return (steps &
            z3::cond(z3::probe(context, "is-propositional"), z3::tactic(context, "sat"), z3::tactic(context, "smt")))
        .mk_solver();
  }
  return {context, logic.c_str()};
}

std::string answer(const std::string& request) {
  std::istringstream words(request);
  unsigned limit = 0;
  std::string logic;
  std::string script;
  std::getline(words >> limit >> logic, script);

  // A fresh context makes the answer independent of earlier requests.
  z3::context context;
  z3::solver solver = solver_for(context, logic);
  solver.set("rlimit", limit);
  solver.add(context.parse_string(script.c_str()));
  const z3::check_result result = solver.check();
  std::ostringstream reply;
  reply << result << ' ' << resources_used(solver);
  if (result != z3::sat) return reply.str();
  const z3::model model = solver.get_model();
  for (unsigned i = 0; i < model.num_consts(); ++i) {
    const z3::func_decl constant = model.get_const_decl(i);
    if (uint64_t value = 0; model.get_const_interp(constant).is_numeral_u64(value))
      reply << ' ' << constant.name() << ' ' << value;
  }
  return reply.str();
}

}  // namespace

int main(int argc, char** argv) try {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Each query has a context of its own. If its memory went back to the system, getting it again would take longer than
  // most queries do.
  constexpr int kKeptBytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kKeptBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kKeptBytes);
  if (argc > 1) z3::set_param("memory_max_size", argv[1]);
  // No query looks at the results that the theory leaves open, and with fixed ones it comes down to bit-vectors alone.
  z3::set_param("rewriter.hi_fp_unspecified", true);
  for (std::string request; std::getline(std::cin, request);) {
    try {
      std::cout << answer(request) << '\n' << std::flush;
    } catch (const z3::exception& error) {
      const std::string message = error.msg();
      std::cout << "error 0 " << message.substr(0, message.find('\n')) << '\n' << std::flush;
    }
  }
  return 0;
} catch (...) {
  return 1;
}

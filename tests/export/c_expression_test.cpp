#include "export/c_expression.hpp"

#include "common/terms.hpp"
#include "common/tools.hpp"
#include "verify/trial.hpp"

namespace whittle::test {

TEST_CASE("a term in C has the term's value, and no undefined behaviour") {
  std::string program = "int main(void) {\n";
  for (int seed = 0; seed < 300 * scale(); ++seed) {
    TermMaker maker(seed, {1, 5, 12, 32, 44, 64});
    const term::Term made = maker.grow(4);
    const verify::Assignment values = maker.assignment(made);
    const auto spell = [&](const term::Term& part) {
      if (!part.is(term::Op::Var)) return std::string();
      return fmt::format("(volatile unsigned{}) {{{}u}}", part.width() > 32 ? " long long" : "",
                         verify::value_of(part, values));
    };
    program += fmt::format("  if ({} != {}ull) __builtin_printf(\"{} \");\n", exporter::c_expression(made, spell),
                           verify::value_of(made, values), seed);
  }
  const ScratchFolder scratch;
  must_run({"cc", "-w", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error",
            scratch.write("a.c", program + "__builtin_printf(\"done\");}\n"), "-o", scratch / "a"});
  CHECK(must_run({scratch / "a"}) == "done");
}

}  // namespace whittle::test

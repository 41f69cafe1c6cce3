#include "common/optimized.hpp"

#include "common/tools.hpp"
#include "support/text.hpp"

namespace whittle::test {

Optimized optimize(const std::string& target_name, const std::string& file, const std::string& text,
                   std::vector<std::string> options, const std::string& verb) {
  const ScratchFolder scratch;
  if (!contains(options, "--effort")) options.insert(options.begin(), {"--effort", "150"});
  options.insert(options.begin(),
                 {verb, scratch.write(file, text), "-t", target_name, "-o", scratch / "out.s", "--json", "-"});
  const Outcome outcome = whittle(options);
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  gcc(target(target_name), {"-c", scratch / "out.s", "-o", scratch / "out.o"});
  return {.functions = nlohmann::json::parse(outcome.out).at("files").at(0).at("functions"),
          .assembly = read_text(scratch / "out.s")};
}

}  // namespace whittle::test

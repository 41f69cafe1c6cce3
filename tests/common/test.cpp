#include "common/test.hpp"

#include <absl/strings/numbers.h>

#include <sstream>

#include "cli/commands.hpp"
#include "isa/catalog.hpp"

namespace whittle::test {

const isa::Target& target(const std::string& name) {
  static std::map<std::string, isa::Target> targets;
  if (!targets.contains(name)) {
    const std::vector files{source_path("tests/data/toy8.isa"), source_path("tests/data/toy8.toml")};
    targets.emplace(name, isa::Catalog(name == "toy8" ? files : std::vector<std::string>()).target(name));
  }
  return targets.at(name);
}

std::vector<std::string> built_in_targets() { return isa::Catalog().targets(); }

int scale() {
  const char* const text = std::getenv("WHITTLE_TEST_SCALE");
  int value = 1;
  return text != nullptr && absl::SimpleAtoi(text, &value) ? value : 1;
}

std::string function_text(const isa::Target& target, std::string_view body) {
  const isa::Dialect& dialect = target.isa->dialect;
  // The legacy syntax has no long forms.
  const std::string syntax = dialect.long_suffix.empty() ? "" : dialect.legacy_syntax.back() + '\n';
  return fmt::format(".text\n{}{}\n.globl f\n.type f, %function\nf:\n{}\n.size f, .-f\n", syntax,
                     fmt::join(dialect.verbatim, "\n"), body);
}

std::unique_ptr<assembly::Module> module_of(const isa::Target& target, std::string text) {
  return assembly::read_module(target, "test.s", std::move(text));
}

Outcome whittle(const std::vector<std::string>& words) {
  std::ostringstream out;
  std::ostringstream errors;
  const int status = cli::run(words, {.out = out, .errors = errors});
  return {.status = status, .out = out.str(), .errors = errors.str()};
}

}  // namespace whittle::test

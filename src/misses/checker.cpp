#include "misses/checker.hpp"

#include <nlohmann/json.hpp>

#include "isa/catalog.hpp"
#include "opt/regions/search_blocks.hpp"
#include "report/bug_report.hpp"
#include "store/digest.hpp"
#include "support/text.hpp"

namespace whittle::misses {
namespace {

constexpr int64_t kMostBytes = int64_t{2} << 30;

Finished compile(Command command, const std::string& source) {
  const ScratchFolder scratch;
  command.insert(command.end(), {"-S", "-o", "-", scratch.write(report::kTestName, source)});
  return run_program(command);
}

}  // namespace

isa::Target target_of(const batch::Unit& unit) { return isa::Catalog(unit.specs).target(unit.target, unit.core); }

Checker Checker::for_setup_of(const store::Result& result, const report::Cause& cause) {
  const store::Invocation& how = result.invocation;
  // The program keeps its path, and the folders of its parts, since it is to be run.
  const auto first_option =
      std::ranges::find_if(how.compiler, [](const std::string& word) { return word.starts_with('-'); });
  Command flags(first_option, how.compiler.end());
  flags.insert(flags.end(), how.flags.begin(), how.flags.end());
  Command program(how.compiler.begin(), first_option);
  std::ranges::copy_if(flags, std::back_inserter(program),
                       [](const std::string& word) { return word.starts_with("-B/"); });
  Checker checker{.unit = {.name = result.name,
                           .specs = how.specs,
                           .target = how.target,
                           .core = how.core,
                           .compiler = program,
                           .flags = report::options_for_test(flags),
                           .needs_library = false,
                           .options = {.effort = result.effort,
                                       .max_bytes = kMostBytes,
                                       .reserve = how.reserve,
                                       .memory = how.memory,
                                       .constant_time = how.constant_time}},
                  .cause = cause};
  if (!cause.pass.empty() && cause.pass != report::Cause::kSearch) {
    for (const std::string_view search : opt::kSearchNames)
      checker.unit.options.passes.push_back(fmt::format("no-{}", search));
  }
  return checker;
}

batch::Examined Checker::examine(const std::string& source) const {
  const ScratchFolder scratch;
  batch::Unit own = unit;
  own.path = scratch.write(report::kTestName, source);
  return batch::examine(own);
}

std::optional<Test> Checker::check(const std::string& source) const try {
  if (!warnings.empty() && compile(warnings, source).status != 0) return std::nullopt;
  Test test{.source = source, .examined = examine(source)};
  const std::string& goal = unit.name.goal;
  for (const store::Function& function : test.examined.result.functions) {
    const auto has_cause = [&](const store::Gain& gain) { return report::cause_of(gain) == cause; };
    if (function.is_changed() &&
        report::cost_by(goal, function.best, false) < report::cost_by(goal, function.original, false) &&
        std::ranges::any_of(cause.pass.empty() ? report::gains_by_listings(function, goal) : function.gains, has_cause))
      return test;
    ++test.function;
  }
  return std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

bool Checker::seems_to_show(const std::string& source, const std::filesystem::path& cache) const {
  const Finished compiled = compile(warnings, source);
  if (compiled.status != 0) return false;
  store::Digest digest;
  // Other lines may name the file, whose folder is another each time.
  for (const std::string& line : split(compiled.output, "\n"))
    digest.add(line.find(report::kTestName) == std::string::npos ? line : "");
  const std::filesystem::path answer = cache / digest.hex();
  if (!exists(answer)) write_atomically(answer, Checker{.unit = unit, .cause = cause}.check(source) ? "yes" : "no");
  return read_bytes(answer) == "yes";
}

void Checker::heed_warnings(const std::string& source) {
  const isa::Target target = target_of(unit);
  warnings = toolchain::Compiler(target, unit.build()).command();
  constexpr std::array kHeeded{
      "implicit-int",      "implicit-function-declaration", "return-type",      "uninitialized", "init-self",
      "strict-prototypes", "old-style-definition",          "null-dereference", "array-bounds",  "sequence-point"};
  for (const char* const name : kHeeded) warnings.push_back(fmt::format("-W{}", name));
  // GCC ends a warning with "[-Wname]", and so does Clang.
  static const std::regex named(R"(\[-W([\w-]+)=?\])");
  const std::string drawn = compile(warnings, source).errors;
  for (std::sregex_iterator match(drawn.begin(), drawn.end(), named), end; match != end; ++match) {
    if (const std::string option = "-Wno-" + match->str(1); !contains(warnings, option)) warnings.push_back(option);
  }
  for (const char* const name : kHeeded) {
    if (!contains(warnings, fmt::format("-Wno-{}", name))) warnings.push_back(fmt::format("-Werror={}", name));
  }
  // All other warnings are errors too, unless the file draws one that has no name to turn it off by.
  warnings.emplace_back("-Werror");
  if (compile(warnings, source).status != 0) warnings.pop_back();
}

std::string Checker::pack() const {
  const std::string bytes = batch::pack(unit);
  std::string packed;
  nlohmann::json::to_cbor(nlohmann::json::array({nlohmann::json::binary({bytes.begin(), bytes.end()}), cause.title,
                                                 cause.pass, cause.pattern, warnings}),
                          packed);
  return packed;
}

Checker Checker::unpack(const std::string& bytes) {
  const nlohmann::json parts = nlohmann::json::from_cbor(bytes);
  const auto& unit = parts.at(0).get_binary();
  return {.unit = batch::unpack({unit.begin(), unit.end()}),
          .cause = {.title = parts.at(1), .pass = parts.at(2), .pattern = parts.at(3)},
          .warnings = parts.at(4)};
}

}  // namespace whittle::misses

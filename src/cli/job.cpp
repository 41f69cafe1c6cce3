#include "cli/job.hpp"

#include "isa/catalog.hpp"
#include "isa/expression.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::cli {
namespace {

isa::RegSet registers_named(const Arguments::Words& names, const isa::Isa& isa, const std::string& option) {
  isa::RegSet set;
  for (const std::string& name : names) set.set(isa.register_named(trim(name), {.file = option}));
  return set;
}

}  // namespace

Job::Job(const Arguments& given)
    : arguments(given),
      deadline(given.seconds ? Deadline::in(*given.seconds) : Deadline()),
      target(isa::Catalog(given.specs).target(given.target, given.core)) {
  const isa::RegSet reserved = registers_named(given.reserve, *target.isa, "--reserve");
  std::optional<isa::RegSet> live_out;
  if (given.live_out == Arguments::Words{"none"}) {
    live_out.emplace();
  } else if (!given.live_out.empty()) {
    live_out = registers_named(given.live_out, *target.isa, "--live-out");
  }
  for (const std::string& path : {given.output, given.json}) {
    if (!path.empty() && path != "-") check_writable(path);
  }

  const toolchain::Build build{
      .compiler = given.compiler, .flags = given.compiler_flags, .for_size = given.goal == "size"};
  if (given.expression) inputs.push_back(toolchain::read_expression(*given.expression, target, build));
  for (const std::string& path : given.inputs) inputs.push_back(toolchain::read_input(path, target, build));
  if (inputs.empty()) fail("give an input file, or an expression with -e");
  std::vector<std::string> known;
  for (toolchain::Input& input : inputs) {
    input.knowledge.live_out = live_out;
    input.knowledge.reserved |= reserved;
    std::ranges::copy(input.module->function_names(), std::back_inserter(known));
  }
  for (const std::string& name : given.functions) {
    if (!contains(known, name)) fail("{}: {}", inputs[0].path, unknown_name("function", name, known));
  }
}

uint64_t Job::work(uint64_t default_effort) const {
  constexpr uint64_t kWorkPerEffort = 1'000'000;
  if (!arguments.effort && (arguments.seconds || default_effort == 0)) return UINT64_MAX;
  return arguments.effort.value_or(default_effort) * kWorkPerEffort;
}

verify::MemoryRule Job::memory() const {
  const bool has_volatile = std::ranges::any_of(inputs, &toolchain::Input::has_volatile);
  return arguments.memory == "plain" && !has_volatile ? verify::MemoryRule::Plain : verify::MemoryRule::Strict;
}

std::vector<term::Bits> Job::words(const Arguments::Words& numbers, std::string_view option) const {
  const unsigned word = target.isa->word;
  std::vector<term::Bits> values;
  for (const std::string& text : numbers) {
    std::string_view rest = text;
    const auto number = isa::read_expression(*target.isa, rest, [](std::string_view) { return term::Term(); }, false);
    if (!number || !trim(rest).empty()) fail("{}: '{}' is not a number", option, text);
    const term::Bits value = number->value.value();
    if (value > term::ones(word) && ~value >= term::sign_bit(word))
      fail("{}: {} does not fit in {} bits", option, text, word);
    values.push_back(value & term::ones(word));
  }
  return values;
}

}  // namespace whittle::cli

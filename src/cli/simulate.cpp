// whittle run

#include <fmt/format.h>

#include <ostream>

#include "cli/job.hpp"
#include "report/answers.hpp"
#include "term/walk.hpp"

namespace whittle::cli {
namespace {

constexpr uint64_t kDefaultEffort = 2000;
constexpr uint64_t kWorkPerInstruction = 10;

/// The function that -f names, or else `main`, or else the only one.
std::pair<const toolchain::Input*, const code::Function*> choose_function(const Job& job) {
  if (job.arguments.functions.size() > 1) fail("run takes one -f");
  std::vector<std::string> names;
  for (const toolchain::Input& input : job.inputs)
    std::ranges::copy(input.module->function_names(), std::back_inserter(names));
  if (names.empty()) fail("{}: holds no function; one starts at a label in a code section", job.inputs[0].path);
  std::string name = names.size() == 1 ? names[0] : "main";
  if (!job.arguments.functions.empty()) name = job.arguments.functions[0];
  for (const toolchain::Input& input : job.inputs) {
    if (const code::Function* function = input.module->find(name)) return {&input, function};
  }
  fail("{}: say with -f which function to run: {}", job.inputs[0].path, fmt::join(names, ", "));
}

}  // namespace

ExitStatus simulate(const Job& job, const Console& console) {
  const auto [input, function] = choose_function(job);
  if (!function->unreadable.empty()) throw InputError(function->unreadable);
  std::vector<const code::Module*> modules{input->module.get()};
  for (const toolchain::Input& other : job.inputs) {
    if (&other != input) modules.push_back(other.module.get());
  }
  const code::Image image = code::link(modules);
  const code::Contract contract = code::contracts_of(*input->module, input->knowledge).at(function->name);

  // A narrow argument is converted as a C caller would convert it.
  std::vector<term::Bits> values = job.words(job.arguments.values, "--args");
  const std::vector<isa::Reg>& registers = job.target.abi.arguments;
  for (size_t i = 0; i < std::min(values.size(), registers.size()); ++i) {
    values[i] = term::evaluate(contract.entry[registers[i]], [&](const term::Term& part) {
      return part.width() == 1 ? term::Bits{values[i] != 0} : values[i];
    });
  }

  const sim::Model model(job.target);
  sim::Machine machine(model, image);
  if (job.arguments.trace) {
    console.out << report::trace_heading();
    machine.observer = [&](const sim::Passage& passage) { console.out << report::trace_line(model, passage); };
  }
  const sim::Outcome outcome =
      machine.call(image.symbols.at(function->name), values,
                   {.instructions = job.work(kDefaultEffort) / kWorkPerInstruction, .deadline = job.deadline});
  console.out << report::outcome_text(model, machine, image, outcome, contract.results);
  if (outcome.stop == sim::Stop::Limit) console.out << "For a longer run, give --time SECONDS or a larger --effort.\n";
  return kDone;
}

}  // namespace whittle::cli

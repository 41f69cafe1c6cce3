// whittle run

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <iostream>

#include "cli/job.hpp"
#include "ipa/contracts.hpp"
#include "report/answers.hpp"
#include "sim/arguments.hpp"
#include "sim/profiler.hpp"
#include "sim/services.hpp"
#include "support/budgets.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::cli {
namespace {

using term::Bits;

/// Where a run starts.
struct Start {
  const toolchain::Input* input = nullptr;
  std::string symbol;  ///< Empty for the entry of a linked program, or for a first instruction that has no label.
};

/// The first statement of a module that is an instruction, if it lies before every function.
std::optional<size_t> unlabelled_start(const assembly::Module& module) {
  const std::vector<assembly::Statement>& statements = module.source.statements;
  const auto first = std::ranges::find(statements, assembly::Statement::Kind::Instruction, &assembly::Statement::kind);
  const auto index = static_cast<size_t>(first - statements.begin());
  if (first == statements.end() || !module.lines[index].is_code) return std::nullopt;
  return module.functions.empty() || module.functions[0].statements[0] > index ? std::optional(index) : std::nullopt;
}

Start choose_start(const Job& job) {
  const Arguments::Words& asked = job.arguments.functions;
  if (asked.size() > 1) fail("run takes one -f");
  const toolchain::Input& first = job.inputs[0];
  if (first.program) return {.input = &first, .symbol = asked.empty() ? "" : asked[0]};
  const auto has_label = [](const assembly::Module& module, const std::string& name) {
    return std::ranges::any_of(module.functions, [&](const ir::Function& f) { return f.labels.contains(name); });
  };
  for (const std::string& name : asked.empty() ? Arguments::Words{"_start", "__start", "main", "start"} : asked) {
    for (const toolchain::Input& input : job.inputs) {
      if (has_label(*input.module, name)) return {.input = &input, .symbol = name};
    }
  }
  if (const std::optional<size_t> statement = unlabelled_start(*first.module))
    return {.input = &first, .symbol = assembly::Symbols::place_of(*statement)};
  const std::vector<std::string> names = first.module->function_names();
  if (names.empty()) fail("{}: holds no function; one starts at a label in a code section", first.path);
  if (names.size() > 1) fail("{}: say with -f which function to run: {}", first.path, fmt::join(names, ", "));
  return {.input = &first, .symbol = names[0]};
}

linker::Image link(const Job& job, const toolchain::Input& first) {
  std::vector<const assembly::Module*> modules{first.module.get()};
  for (const toolchain::Input& other : job.inputs) {
    if (&other != &first) modules.push_back(other.module.get());
  }
  return linker::link(modules);
}

/// The pointers to the functions of all inputs.
std::multimap<Bits, std::string> entries_of(const Job& job, const linker::Image& image) {
  std::multimap<Bits, std::string> entries;
  std::set<std::string> names = image.veneers;
  for (const toolchain::Input& input : job.inputs) {
    if (input.program) return input.entries;
    for (const ir::Function& function : input.module->functions) names.insert(function.name);
  }
  for (const std::string& name : names) {
    if (image.symbols.contains(name)) entries.emplace(image.symbols.at(name), name);
  }
  return entries;
}

struct Float {
  Bits bits = 0;
  unsigned width = 0;
};

/// A number with a point is a double, or with an `f` after it a single.
std::optional<Float> float_in(const std::string& text) {
  if (!contains(text, '.')) return std::nullopt;
  float single = 0;
  double twice = 0;
  if (text.ends_with('f') && absl::SimpleAtof(text.substr(0, text.size() - 1), &single))
    return Float{.bits = std::bit_cast<uint32_t>(single), .width = 32};
  if (!absl::SimpleAtod(text, &twice)) fail("--args: '{}' is not a number", text);
  return Float{.bits = std::bit_cast<Bits>(twice), .width = 64};
}

sim::Arguments pass_arguments(const Job& job, sim::Machine& machine) {
  sim::Arguments arguments(job.target, machine);
  for (const std::string& text : job.arguments.values) {
    if (const std::optional<Float> number = float_in(text)) {
      arguments.add({.bits = number->width, .is_float = true}, number->bits);
    } else {
      arguments.add({.bits = job.target.isa->word}, job.words({text}, "--args")[0]);
    }
  }
  return arguments;
}

void set_entry_state(const isa::Target& target, bool starts_program, sim::Machine& machine) {
  for (const isa::Reg reg : target.system.set_at_entry) machine.set(reg, starts_program ? 1 : 0);
}

/// Unless something says which registers hold the result, all but the first may well be scratch.
void check_results(const sim::Machine& machine, const isa::Target& target, isa::RegSet results) {
  if (results == target.abi.all_results() && !target.abi.results.empty())
    results = isa::set_of({target.abi.results[0]});
  for (const isa::Reg reg : isa::members(results))
    machine.get_defined(reg, "the result in " + target.isa->registers[reg].name);
}

}  // namespace

ExitStatus simulate(const Job& job, const Console& console) {
  const std::string& profile = job.arguments.profile;
  if (!profile.empty()) check_output(job.arguments, profile);
  const auto [input, symbol] = choose_start(job);
  const ir::Function* const function = input->module->find(symbol);
  if (function != nullptr && !input->program && !function->unreadable.empty()) throw InputError(function->unreadable);
  const linker::Image image = input->program ? *input->program : link(job, *input);
  if (!symbol.empty() && !image.symbols.contains(symbol))
    fail("{}: {}", input->path, unknown_name("function", symbol, keys_of(image.symbols)));

  const sim::Model model(job.target);
  sim::Machine machine(model, image);
  sim::Services services(job.target, image, machine, {.in = std::cin, .out = console.out, .errors = console.errors});
  const sim::Machine::Limits limits{
      .instructions = job.work(budgets::default_effort::kRun) / budgets::price::kSimulatedInstruction,
      .deadline = job.deadline};
  // Start-up code sees to the constructors itself.
  if (symbol != "_start" && symbol != "__start") machine.construct(image, limits);
  set_entry_state(job.target, input->program && symbol.empty(), machine);
  const sim::Arguments arguments = pass_arguments(job, machine);
  std::vector<Bits> words = arguments.words();
  isa::RegSet results = input->knowledge.live_out.value_or(job.target.abi.all_results());
  if (function != nullptr) {
    const analysis::Contract contract = ipa::contracts_of(*input->module, input->knowledge).at(symbol);
    words = arguments.words_for(contract);
    results = contract.results;
  }

  sim::VeneerTally veneers(*job.target.isa, image);
  if (job.arguments.trace) console.out << report::trace_heading();
  sim::Profiler profiler;
  if (job.arguments.trace || !profile.empty() || !veneers.veneers().empty()) {
    machine.observer = [&](const sim::Passage& passage) {
      veneers.count(passage);
      if (!profile.empty()) profiler.count(passage);
      if (!job.arguments.trace) return;
      services.end_line();
      console.out << report::trace_line(model, passage);
    };
  }
  const sim::Outcome outcome =
      machine.call(symbol.empty() ? image.entry.value_or(0) : image.symbols.at(symbol), words, limits);
  services.end_line();
  if (outcome.stop == sim::Stop::Returned) check_results(machine, job.target, results);
  console.out << report::outcome_text(model, machine, image, outcome, results) << report::veneers_text(veneers);
  if (outcome.stop == sim::Stop::Limit) console.out << "For a longer run, give --time SECONDS or a larger --effort.\n";
  if (!profile.empty()) write_atomically(profile, profiler.profile(job.target, image, entries_of(job, image)).text());
  return kDone;
}

}  // namespace whittle::cli

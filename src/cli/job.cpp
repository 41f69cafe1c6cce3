#include "cli/job.hpp"

#include <regex>

#include "elf/machine.hpp"
#include "isa/catalog.hpp"
#include "isa/expression.hpp"
#include "support/budgets.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "toolchain/objects.hpp"

namespace whittle::cli {
namespace {

isa::RegSet registers_named(const Arguments::Words& names, const isa::Isa& isa, const std::string& option) {
  isa::RegSet set;
  for (const std::string& name : names) set |= isa.registers_named(trim(name), {.file = option});
  return set;
}

std::map<size_t, elf::File> read_binaries(const Arguments& arguments) {
  std::map<size_t, elf::File> files;
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    const std::string& path = arguments.inputs[i];
    const bool should_be = contains(std::array{".o", ".a", ".elf"}, std::filesystem::path(path).extension());
    if (should_be || elf::has_signature(path)) files.emplace(i, elf::read_file(path));
  }
  return files;
}

std::vector<const elf::File*> all_of(const std::map<size_t, elf::File>& files) {
  std::vector<const elf::File*> all;
  all.reserve(files.size());
  for (const auto& [position, file] : files) all.push_back(&file);
  return all;
}

/// The target that the compiler's options describe, as an ISA string does.
std::string named_by_options(const Arguments& arguments) {
  std::vector<std::string> latest_first(arguments.compiler_flags.rbegin(), arguments.compiler_flags.rend());
  latest_first.insert(latest_first.end(), arguments.compiler.rbegin(), arguments.compiler.rend());
  for (const isa::Family& family : isa::Catalog::families()) {
    if (const std::optional<std::string> name = family.member_for(latest_first)) return *name;
  }
  fail(
      "--target is required, unless an input is an ELF file or -march gives an ISA string; 'whittle isa list' shows "
      "the targets");
}

}  // namespace

isa::Target target_of(const Arguments& arguments, const std::vector<const elf::File*>& files) {
  const isa::Catalog catalog(arguments.specs);
  std::string name = arguments.target;
  if (name.empty()) name = files.empty() ? named_by_options(arguments) : choose_target(*files[0], catalog);
  isa::Target target = catalog.target(name, arguments.core);
  for (const elf::File* file : files) check_target(*file, target, catalog);
  return target;
}

Job::Job(const Arguments& given)
    : Job(given, given.seconds ? Deadline::in(*given.seconds) : Deadline(), read_binaries(given)) {}

Job::Job(const Arguments& given, const Deadline& end, const Binaries& binaries)
    : arguments(given), deadline(end), target([&] {
        const ReadLog log;
        isa::Target read = target_of(given, all_of(binaries));
        spec_files = log.files;
        return read;
      }()) {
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

  if (!given.output.empty() && !binaries.empty()) {
    fail(
        "{}: -o writes assembly in place of a source, and this is an ELF file; without -o, what could be gained is "
        "reported",
        binaries.begin()->second.path);
  }
  read_inputs(binaries);
  std::vector<std::string> known;
  using Verb = Arguments::Verb;
  const bool writes_code = given.verb == Verb::Opt || given.verb == Verb::Search || given.verb == Verb::Wrapped;
  for (toolchain::Input& input : inputs) {
    input.knowledge.live_out = live_out;
    input.knowledge.memory = ipa::stated_memory(given.memory);
    if (!writes_code) input.knowledge.unknowns = analysis::Unknowns::Abi;
    input.knowledge.reserved |= reserved;
    std::ranges::copy(input.module->function_names(), std::back_inserter(known));
  }
  for (const std::string& name : given.functions) {
    if (!contains(known, name))
      fail("{}: {}", given.inputs.empty() ? "-e" : given.inputs[0], unknown_name("function", name, known));
  }
  if (inputs.empty() && !binaries.empty()) fail("{}: say with -f which function to run", given.inputs[0]);
  if (inputs.empty()) fail("give an input file, or an expression with -e");
}

toolchain::Build Job::build() const {
  toolchain::Build build{.compiler = arguments.compiler,
                         .flags = arguments.compiler_flags,
                         .for_size = arguments.goal == "size",
                         .assembler = arguments.assembler};
  std::ranges::transform(arguments.lto_objects, std::back_inserter(build.lto_objects), split_words);
  return build;
}

void Job::read_inputs(const Binaries& binaries) {
  const toolchain::Build build = this->build();
  if (arguments.expression) inputs.push_back(toolchain::read_expression(*arguments.expression, target, build));
  std::vector<const elf::Object*> library;
  for (size_t position = 0; position < arguments.inputs.size(); ++position) {
    const size_t before = inputs.size();
    if (binaries.contains(position)) {
      read_binary(binaries, position, library);
    } else {
      inputs.push_back(toolchain::read_input(arguments.inputs[position], target, build));
    }
    for (toolchain::Input& input : std::span(inputs).subspan(before)) input.position = position;
  }
  toolchain::add_needed(library, target, inputs);
  for (toolchain::Input& input : inputs) input.knowledge.reserved |= toolchain::fixed_registers(target, build);
}

/// The members of an archive that a run may or may not need go to `library`.
void Job::read_binary(const Binaries& binaries, size_t position, std::vector<const elf::Object*>& library) {
  const elf::File& file = binaries.at(position);
  const bool runs = arguments.verb == Arguments::Verb::Run;
  const Arguments::Words& wanted = arguments.functions;
  for (const elf::Object& object : file.objects) {
    if (runs && object.is_linked) {
      if (arguments.inputs.size() > 1 || file.is_archive)
        fail("{}: a linked program must be the only input of run", object.name);
      inputs.push_back(toolchain::read_program(object, target, wanted));
    } else if (arguments.verb == Arguments::Verb::Verify && object.is_linked) {
      const auto other = binaries.find(1 - position);
      const elf::Object* const peer = other == binaries.end() ? nullptr : other->second.objects.data();
      inputs.push_back(toolchain::read_object(object, target, wanted, elf::find_addresses(object, target, peer)));
    } else if (!file.is_archive || (wanted.empty() ? !runs : toolchain::defines(object, wanted))) {
      inputs.push_back(toolchain::read_object(object, target, wanted));
    } else if (runs) {
      library.push_back(&object);
    }
  }
}

void leave_to_exit(const isa::Target& target) {
  static auto* const kept = new std::shared_ptr<isa::States>;
  *kept = target.states;
}

sim::Goal goal_of(const Arguments& arguments) {
  if (arguments.goal == "speed") return sim::Goal::Speed;
  return arguments.goal == "size" ? sim::Goal::Size : sim::Goal::Length;
}

void check_output(const Arguments& arguments, const std::string& path) {
  check_writable(path);
  for (const std::string& input : arguments.inputs) {
    if (std::error_code ignored; std::filesystem::equivalent(input, path, ignored))
      fail("{}: the output would overwrite this input", input);
  }
}

uint64_t Job::work(uint64_t default_effort) const {
  if (!arguments.effort && (arguments.seconds || default_effort == 0)) return UINT64_MAX;
  return arguments.effort.value_or(default_effort) * budgets::limit::kPerEffort;
}

std::vector<term::Bits> Job::words(const Arguments::Words& numbers, std::string_view option) const {
  const unsigned word = target.isa->word;
  static const std::regex negative(R"(-\w{1,70})");
  std::vector<term::Bits> values;
  for (const std::string& text : numbers) {
    std::string_view rest = text;
    const auto number = isa::read_expression(*target.isa, rest, [](std::string_view) { return term::Term(); }, false);
    if (!number || !trim(rest).empty()) fail("{}: '{}' is not a number", option, text);
    const term::Bits value = number->value.value();
    // At 64 bits, a number that is too far below zero has wrapped round.
    const bool has_wrapped = word == term::kMaxWidth && std::regex_match(text, negative) && value - 1 < INT64_MAX;
    if (has_wrapped || (value > term::ones(word) && ~value >= term::sign_bit(word)))
      fail("{}: {} does not fit in {} bits", option, text, word);
    values.push_back(value & term::ones(word));
  }
  return values;
}

}  // namespace whittle::cli

// whittle wrapper and whittle summary; and whittle wrapped, which the wrapper runs.

#include <absl/strings/escaping.h>

#include <ostream>
#include <ranges>

#include "cli/optimize.hpp"
#include "elf/machine.hpp"
#include "isa/catalog.hpp"
#include "report/marks.hpp"
#include "support/compiler_options.hpp"
#include "support/files.hpp"
#include "support/no_target.hpp"
#include "support/text.hpp"
#include "toolchain/assembler.hpp"

namespace whittle::cli {
namespace {

/// The core that the compiler tunes for, if it is one that is modelled. Otherwise the target's own will do.
std::string core_named_in(const Command& options, const isa::Catalog& catalog, const std::string& isa) {
  std::string core;
  for (const std::string key : {"-march=", "-mcpu=", "-mtune="}) {
    for (const std::string& option : options) {
      // A variant such as "cortex-m0plus.small-multiply" has the pipeline of its core.
      const std::string value = option.starts_with(key) ? lower(option.substr(key.size())) : "";
      const std::string name = contains(catalog.cores(), value) ? value : value.substr(0, value.find_first_of(".+"));
      if (contains(catalog.cores(), name) && catalog.isa_of_core(name) == isa) core = name;
    }
  }
  return core;
}

/// What a build calls its processor; or else what its object does.
std::string processor_of(const elf::Object& object, const Command& options) {
  constexpr std::string_view kName = "5=";
  for (const std::string_view key : {"-mcpu=", "-march="}) {
    for (const std::string& option : std::views::reverse(options)) {
      if (option.starts_with(key)) return option;
    }
  }
  for (const std::string& attribute : object.attributes) {
    if (attribute.starts_with(kName)) return attribute.substr(kName.size());
  }
  return fmt::format("the {}-bit ELF machine {:#x}", object.address_bits, object.machine);
}

/// The arguments, with the target and core that the compiler's options ask for. The assembler knows best what those
/// mean.
Arguments with_machine(Arguments arguments) {
  toolchain::Assembled original = toolchain::assemble(arguments.assembler, read_bytes(arguments.inputs[0]));
  if (!original.file) fail("the assembler rejects it: {}", original.complaint);
  elf::File& file = *original.file;
  file.path = file.objects[0].name = "its object";
  const isa::Catalog catalog(arguments.specs);
  try {
    if (arguments.target.empty()) arguments.target = choose_target(file, catalog, arguments.compiler_flags);
  } catch (const elf::NoTarget&) {
    fail(
        "{}{}; 'whittle isa list' shows the targets, and with a spec of your own, WHITTLE_FLAGS='--spec FILE' adds one",
        kNoTarget, processor_of(file.objects[0], arguments.compiler_flags));
  }
  if (arguments.core.empty())
    arguments.core = core_named_in(arguments.compiler_flags, catalog, catalog.summary(arguments.target).isa);
  return arguments;
}

/// What the first `.file` directive in a compiler's output names.
std::string source_of(std::string_view assembly) {
  const size_t at = assembly.find("\t.file");
  if (at == std::string_view::npos) return "?";
  const std::string line(assembly.substr(at, assembly.find('\n', at) - at));
  const size_t end = line.rfind('"');
  const size_t start = line.rfind('"', end - 1) + 1;
  std::string name;
  return end != std::string::npos && absl::CUnescape(line.substr(start, end - start), &name) ? name : "?";
}

/// The ELF files in a folder and below it, without those of CMake's probes.
std::vector<std::filesystem::path> products_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (auto entry = std::filesystem::recursive_directory_iterator(
           folder, std::filesystem::directory_options::skip_permission_denied);
       entry != std::filesystem::recursive_directory_iterator(); ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with("CompilerId") || name.starts_with("CMakeDetermineCompilerABI") || name.starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && elf::has_signature(entry->path())) {
      files.push_back(entry->path().lexically_normal());
    }
  }
  std::ranges::sort(files);
  return files;
}

elf::File read_or_leave_out(const std::filesystem::path& product, const Console& console) try {
  return elf::read_file(product);
} catch (const InputError& error) {
  console.errors << "whittle: left out: " << error.what() << '\n';
  return {};
}

}  // namespace

ExitStatus show_wrapper(const Console& console) {
  const std::filesystem::path folder = program_folder() / "wrapper" / "";
  if (!find_program(folder / "as")) fail("{}: the wrapper is missing", (folder / "as").string());
  console.out << folder.string() << '\n';
  return kDone;
}

ExitStatus run_wrapped(const Arguments& given, const Console& console) {
  if (given.seconds) fail("--time would make the build differ from run to run; give --effort");
  const std::string text = read_bytes(given.inputs[0]);
  if (is_debug_level(given.level) && !given.optimizes_debug_builds) {
    write_atomically(given.output, text + report::mark_of_debug_build(given.level, source_of(text)));
    return kDone;
  }
  const CatchInterruption catch_interruption;
  const ReadLog reads;
  const Arguments arguments = with_machine(given);
  const Job job(arguments);
  leave_to_exit(job.target);
  Optimization optimization(job, console);
  const report::Run& run = optimization.run();
  if (!run.settings->refusal.empty()) throw InputError(run.settings->refusal);
  if (job.deadline.passed()) fail("interrupted");
  if (Worker::deaths() > 0) fail("the solver crashed");
  if (!run.files[0].assembled) fail("the assembler rejects the new code");
  optimization.save_cache();
  write_atomically(arguments.output, run.files[0].result.assembly + report::mark_of(run, source_of(text)));
  for (const std::filesystem::path& file : reads.files) console.out << file.string() << '\n';
  return kDone;
}

ExitStatus summarize(const Arguments& arguments, const Console& console) {
  report::BuildSummary summary;
  const isa::Catalog catalog(arguments.specs);
  std::map<unsigned, bool> has_target;
  const auto is_cross_built = [&](const elf::Object& object) {
    if (object.address_bits <= 32 || report::has_mark(object)) return true;
    if (!has_target.contains(object.machine)) has_target[object.machine] = elf::has_target(object, catalog);
    return has_target.at(object.machine);
  };
  for (const std::string& path : arguments.inputs.empty() ? Arguments::Words{"."} : arguments.inputs) {
    if (!std::filesystem::is_directory(path)) {
      for (const elf::File file = elf::read_file(path); const elf::Object& object : file.objects) summary.add(object);
      continue;
    }
    for (const std::filesystem::path& product : products_in(path)) {
      const elf::File file = read_or_leave_out(product, console);
      // A build may make tools for its host too.
      if (file.objects.empty() || !is_cross_built(file.objects[0])) continue;
      for (const elf::Object& object : file.objects) summary.add(object);
    }
  }
  console.out << summary.text();
  return summary.is_complete() ? kDone : kDiffers;
}

}  // namespace whittle::cli

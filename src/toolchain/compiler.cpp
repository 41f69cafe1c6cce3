#include "toolchain/compiler.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/text.hpp"

namespace whittle::toolchain {
namespace {

constexpr const char* kDebugOption = "-gdwarf-4";

bool is_option(const std::string& word) { return word.starts_with('-'); }

bool names_clang(const Command& command) {
  return std::any_of(command.begin(), std::ranges::find_if(command, is_option), [](const std::string& word) {
    return std::filesystem::path(word).filename().string().find("clang") != std::string::npos;
  });
}

bool is_installed(const Command& command) {
  if (command.empty()) return false;
  if (contains(command[0], '/')) return access(command[0].c_str(), X_OK) == 0;
  const char* const folders = std::getenv("PATH");
  return std::ranges::any_of(split(folders == nullptr ? "" : folders, ":"), [&](const std::string& folder) {
    return access((folder + '/' + command[0]).c_str(), X_OK) == 0;
  });
}

const isa::Tools& tools_for(const isa::Target& target, const Build& build) {
  const bool own_will_do = build.compiler.empty() ? is_installed(target.tools.compiler)
                                                  : !names_clang(build.compiler) || !target.tools.clang_flags.empty();
  return own_will_do || !target.fallback_tools ? target.tools : *target.fallback_tools;
}

Command joined(Command first, const Command& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The options that let a compiler find the target's C library, if that is installed. A relative folder starts at the
/// built-in specs.
Command library_options(const std::vector<std::string>& folders, bool is_clang) {
  Command options;
  for (const std::string& name : folders) {
    const std::filesystem::path folder = program_folder() / "isa-specs" / name;
    if (!is_directory(folder)) return {};
    options.push_back("-idirafter" + folder.string());
  }
  // For a target that its driver knows little of, Clang would take the host's headers.
  if (is_clang && !options.empty()) options.emplace_back("-nostdlibinc");
  return options;
}

std::string as_operand(const std::string& file) {
  return file.starts_with('-') || file.starts_with('@') ? "./" + file : file;
}

/// What to add to an error that is about a missing header.
std::string advice_on_headers(const std::string& error, const isa::Tools& tools) {
  static const std::regex missing(R"(\.h'?:? (No such file|file not found)|no include path)");
  if (!std::regex_search(error, missing)) return "";
  std::string advice = "; name the folder of its headers with -I or -isystem among the compiler's flags";
  if (!tools.library_package.empty() && library_options(tools.headers, false).empty())
    advice += fmt::format(". Debian's {} has a C library for this target", tools.library_package);
  return advice;
}

/// LLVM's assembler cannot read all the CFI directives that its back ends write, and signatures need none.
std::string without_cfi_directives(const std::string& assembly) {
  std::string kept;
  for (const std::string& line : split(assembly, "\n")) {
    if (!trim(line).starts_with(".cfi_")) kept += line + '\n';
  }
  return kept;
}

}  // namespace

bool is_compiled_source(const std::filesystem::path& path) {
  return contains(std::array{".c", ".cc", ".cpp", ".cxx", ".C"}, path.extension());
}

Compiler::Compiler(const isa::Target& target, const Build& build)
    : tools_(tools_for(target, build)),
      command_(build.compiler.empty() ? tools_.compiler : build.compiler),
      is_clang_(names_clang(command_)) {
  if (command_.empty())
    fail("target {} has no compiler; give one with --cc, or give assembly in a .s file", target.name);
  const Command given = joined(build.compiler, build.flags);
  const auto has_option = [&](std::string_view start) {
    return std::ranges::any_of(given, [&](const std::string& word) { return word.starts_with(start); });
  };
  may_change_abi_ = has_option("-m");
  // A Clang that is not told otherwise compiles for the host.
  if (is_clang_ && tools_.clang_flags.empty() && !tools_.compiler.empty() && !names_clang(tools_.compiler) &&
      !has_option("--target") && !has_option("-target")) {
    fail("target {} has no flags for Clang; give them with --cc, starting with --target", target.name);
  }
  Command flags = is_clang_ ? tools_.clang_flags : tools_.flags;
  // A compiler that is given by its path, or is told of a library, has headers of its own.
  const bool has_library =
      contains(command_[0], '/') ||
      std::ranges::any_of(std::array{"-nostdinc", "-nostdlibinc", "--sysroot", "-specs", "--specs", "--config"},
                          has_option);
  if (build.needs_library && !has_library)
    flags = joined(flags, library_options(is_clang_ ? tools_.clang_headers : tools_.headers, is_clang_));
  if (!has_option("-O")) flags.emplace_back(build.for_size ? "-Os" : "-O2");
  command_.insert(std::ranges::find_if(command_, is_option), flags.begin(), flags.end());
  command_ = joined(command_, build.flags);
}

std::string Compiler::preprocess(const std::string& path, Command more) const {
  more.emplace_back("-E");
  return run(command_, more, path, path);
}

rtl::Annotated Compiler::annotated_assembly(const std::string& path) const {
  if (!is_clang_ && tools_.back_end.empty()) {
    const ScratchFolder scratch;
    const std::string dump = scratch.write("dump", "");
    try {
      const std::string text =
          run(joined(command_, rtl::dump_options(dump)), {"-fno-lto", "-S", "-o", "-"}, path, path);
      std::ostringstream dumped;
      dumped << std::ifstream(dump).rdbuf();
      return rtl::annotate(text, dumped.view());
    } catch (const InputError&) {
      // The compiler may not be GCC, so retry without the dump. An error in the source will recur.
      return {.assembly = assembly(path)};
    }
  }
  return {.assembly = assembly(path)};
}

void Compiler::make_debug_object(const std::string& path, const std::filesystem::path& object) const {
  if (tools_.assembler.empty() && tools_.back_end.empty()) {
    run(command_, {kDebugOption, "-fno-lto", "-c", "-o", object}, path, path);
    return;
  }
  const ScratchFolder scratch;
  const std::string text = scratch.write("debug.s", without_cfi_directives(translate(path, true)));
  run(assembler(), {"-o", object}, text, path);
}

Command Compiler::assembler() const { return tools_.assembler.empty() ? joined(command_, {"-c"}) : tools_.assembler; }

std::string Compiler::command_line(const std::string& path) const {
  Command words = joined(command_, tools_.front_flags);
  if (std::ranges::any_of(words, [](const std::string& word) { return word.starts_with("-flto"); }))
    words.emplace_back("-fno-lto");
  const std::string front = join_words(joined(words, {"-S", "-o", "-", as_operand(path)}));
  return tools_.back_end.empty() ? front : front + " | " + join_words(tools_.back_end);
}

std::string Compiler::translate(const std::string& path, bool with_debug) const {
  // Link-time optimization would leave no code to read.
  const Command options = joined(with_debug ? Command{kDebugOption} : Command(), {"-fno-lto", "-S", "-o"});
  if (tools_.back_end.empty()) return run(command_, joined(options, {"-"}), path, path);
  const ScratchFolder scratch;
  const std::string intermediate = scratch / "intermediate";
  run(joined(command_, tools_.front_flags), joined(options, {intermediate}), path, path);
  return run(tools_.back_end, {"-o", "-"}, intermediate, path);
}

std::string Compiler::run(const Command& program, const Command& more, const std::string& file,
                          const std::string& source) const {
  Command whole = joined(program, more);
  whole.push_back(as_operand(file));
  Finished finished;
  try {
    finished = run_program(whole);
  } catch (const InputError& error) {
    const bool is_own = contains(joined(joined(tools_.compiler, tools_.back_end), tools_.assembler), whole[0]);
    fail("{}: {}{}", source, error.what(),
         is_own && !tools_.package.empty()
             ? fmt::format("; install Debian's {}, or give a compiler with --cc", tools_.package)
             : "");
  }
  if (finished.status == 0) return std::move(finished.output);
  const std::vector<std::string> lines = split(finished.errors, "\n");
  const auto first = std::ranges::find_if(
      lines, [](const std::string& line) { return lower(line).find("error:") != std::string::npos; });
  if (first != lines.end())
    fail("{}{}{}", file == source ? "" : source + ": ", *first, advice_on_headers(*first, tools_));
  fail("{}: {} exits with status {}{}", source, whole[0], finished.status, lines.empty() ? "" : ": " + lines[0]);
}

}  // namespace whittle::toolchain

#include "toolchain/input.hpp"

#include <fmt/format.h>

#include "support/files.hpp"
#include "support/text.hpp"
#include "toolchain/signatures.hpp"

namespace whittle::toolchain {
namespace {

class Compiler {
 public:
  Compiler(const isa::Target& target, const Build& build)
      : target_(target), command_(build.compiler.empty() ? target.tools.compiler : build.compiler) {
    if (command_.empty())
      fail("target {} has no compiler; give one with --cc, or give assembly in a .s file", target.name);
    const auto options = std::ranges::find_if(command_, [](const std::string& word) { return word.starts_with('-'); });
    is_clang_ = std::any_of(command_.begin(), options, [](const std::string& word) {
      return std::filesystem::path(word).filename().string().find("clang") != std::string::npos;
    });
    Command flags = is_clang_ ? target.tools.clang_flags : target.tools.flags;
    flags.emplace_back(build.for_size ? "-Os" : "-O2");
    command_.insert(options, flags.begin(), flags.end());
    command_.insert(command_.end(), build.flags.begin(), build.flags.end());
  }

  const Command& command() const { return command_; }

  /// The options for debug information that can be read without relocating it.
  Command debug_options() const {
    return is_clang_ ? Command{"-gdwarf-4", "-mllvm", "-dwarf-inlined-strings=Enable"}
                     : Command{"-g", "-fno-merge-debug-strings"};
  }

  /// Runs the compiler on `path` and returns what it prints.
  std::string run(const std::string& path, const Command& more) const {
    Command whole = command_;
    whole.insert(whole.end(), more.begin(), more.end());
    whole.push_back(path.starts_with('-') || path.starts_with('@') ? "./" + path : path);
    Finished finished;
    try {
      finished = run_program(whole);
    } catch (const InputError& error) {
      const bool is_own = !target_.tools.package.empty() && contains(target_.tools.compiler, whole[0]);
      fail("{}: {}{}", path, error.what(),
           is_own ? fmt::format("; install Debian's {}, or give a compiler with --cc", target_.tools.package) : "");
    }
    if (finished.status == 0) return std::move(finished.output);
    const std::vector<std::string> lines = split(finished.errors, "\n");
    const auto first = std::ranges::find_if(
        lines, [](const std::string& line) { return lower(line).find("error:") != std::string::npos; });
    if (first != lines.end()) throw InputError(*first);
    fail("{}: {} exits with status {}{}", path, whole[0], finished.status, lines.empty() ? "" : ": " + lines[0]);
  }

 private:
  const isa::Target& target_;
  Command command_;
  bool is_clang_ = false;
};

/// Notes what only the C source shows: volatile data, and variables that live in a named register.
void study_source(const std::string& preprocessed, const isa::Isa& isa, Input& input) {
  std::string_view previous;
  for (std::string_view rest = preprocessed; !rest.empty();) {
    const std::string_view word = leading(rest, is_word);
    rest.remove_prefix(std::max<size_t>(1, word.size()));
    const auto is_asm = [](std::string_view name) { return name == "asm" || name == "__asm" || name == "__asm__"; };
    if (word.empty()) continue;
    if ((word == "volatile" || word.starts_with("__volatile")) && !is_asm(previous)) input.has_volatile = true;
    if (const auto reg = isa.find_register(word); reg && is_asm(previous) && rest.starts_with('"'))
      input.knowledge.reserved.set(*reg);
    previous = word;
  }
}

void compile(const std::string& path, const isa::Target& target, const Build& build, Input& input) {
  const Compiler compiler(target, build);
  const ScratchFolder scratch;
  // Link-time optimization would leave no code to read.
  input.module =
      code::read_module(target, input.path + " (as assembly)", compiler.run(path, {"-fno-lto", "-S", "-o", "-"}));
  Command with_debug = compiler.debug_options();
  with_debug.insert(with_debug.end(), {"-fno-lto", "-c", "-o", scratch / "debug.o"});
  compiler.run(path, with_debug);
  input.knowledge.signatures = read_signatures(scratch / "debug.o", target);
  study_source(compiler.run(path, {"-E", "-P"}), *target.isa, input);
  input.baseline = fmt::to_string(fmt::join(compiler.command(), " "));
}

Input new_input(const std::string& path, const isa::Target& target, const Build& build) {
  constexpr std::string_view kFixed = "-ffixed-";
  Input input;
  input.path = path;
  for (const Command& words : {target.tools.flags, build.compiler, build.flags}) {
    for (const std::string& flag : words) {
      if (flag.starts_with(kFixed))
        input.knowledge.reserved.set(target.isa->register_named(flag.substr(kFixed.size()), {.file = flag}));
    }
  }
  return input;
}

}  // namespace

Input read_input(const std::string& path, const isa::Target& target, const Build& build) {
  const std::string extension = std::filesystem::path(path).extension();
  if (!contains(std::array{".c", ".s", ".S"}, extension) && std::filesystem::is_regular_file(path)) {
    fail("{}: expected a file that ends in .c, .s or .S", path);
  }
  std::string text = read_text(path);
  Input input = new_input(path, target, build);
  if (extension == ".c") {
    compile(path, target, build, input);
  } else if (extension == ".S") {
    input.module = code::read_module(target, path, Compiler(target, build).run(path, {"-E"}), true);
  } else {
    input.module = code::read_module(target, path, std::move(text));
  }
  return input;
}

Input read_expression(const std::string& expression, const isa::Target& target, const Build& build) {
  const ScratchFolder scratch;
  const std::string source = fmt::format(
      "#include <stdint.h>\nuint{0}_t f(uint{0}_t x, uint{0}_t y, uint{0}_t z) {{ return (\n#line 1 \"-e\"\n{1}); }}\n",
      target.isa->word, expression);
  Build strict = build;
  strict.flags.insert(strict.flags.begin(), {"-Werror=implicit-function-declaration", "-fwrapv"});
  Input input = new_input(expression, target, build);
  compile(scratch.write("expression.c", source), target, strict, input);
  return input;
}

}  // namespace whittle::toolchain

#include "toolchain/input.hpp"

#include <fmt/format.h>

#include "support/files.hpp"
#include "support/text.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/facts.hpp"
#include "toolchain/preprocessor.hpp"
#include "toolchain/signatures.hpp"

namespace whittle::toolchain {
namespace {

/// Whether preprocessed C has a volatile or atomic type anywhere.
bool mentions_volatile(std::string_view rest) {
  for (std::string_view previous; !rest.empty();) {
    const std::string_view word = leading(rest, is_word);
    rest.remove_prefix(std::max<size_t>(1, word.size()));
    const bool follows_asm = previous == "asm" || previous == "__asm" || previous == "__asm__";
    if ((word == "volatile" || word.starts_with("__volatile")) && !follows_asm) return true;
    if (word == "_Atomic" || word.starts_with("__atomic_") || word.starts_with("__sync_")) return true;
    if (!word.empty()) previous = word;
  }
  return false;
}

/// What the options of a build tell the assembler: where included files lie, and which symbols are defined.
assembly::Reading reading_of(const Build& build) {
  Command words = build.assembler;
  for (const Command& options : {build.compiler, build.flags}) {
    for (const std::string& option : options)
      std::ranges::copy(option.starts_with("-Wa,") ? split(option, ",") : Command{option}, std::back_inserter(words));
  }
  std::erase_if(words, [](const std::string& word) { return word == "-Wa" || word == "-Xassembler"; });
  assembly::Reading reading;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool has_next = i + 1 < words.size();
    if (word.starts_with("-I"))
      reading.include_folders.push_back(word == "-I" && has_next ? words[++i] : word.substr(2));
    if (!word.starts_with("--defsym") && !word.starts_with("-defsym")) continue;
    const std::string definition = !contains(word, '=') && has_next ? words[++i] : word.substr(word.find('=') + 1);
    reading.symbols.push_back(absl::StrSplit(definition, absl::MaxSplits('=', 1)));
  }
  return reading;
}

void compile(const std::string& path, const isa::Target& target, const Build& build, Input& input) {
  const Compiler compiler(target, build);
  input.module =
      read_annotated(target, input.path + " (as assembly)", compiler.annotated_assembly(path), reading_of(build));
  const ScratchFolder scratch;
  compiler.make_debug_object(path, scratch / "debug.o");
  const elf::File debug = elf::read_file(scratch / "debug.o");
  input.knowledge.signatures = read_declarations(debug.objects[0], target, compiler.may_change_abi()).signatures;
  input.knowledge.has_volatile = mentions_volatile(compiler.preprocess(path, {"-P"}));
  input.baseline = compiler.command_line(path);
}

}  // namespace

isa::RegSet fixed_registers(const isa::Target& target, const Build& build) {
  isa::RegSet fixed;
  for (const Command& words : {target.tools.flags, build.compiler, build.flags}) {
    for (const std::string& flag : words) {
      for (const std::string_view start : {"-ffixed-", "-fcall-saved-"}) {
        if (flag.starts_with(start)) fixed |= target.isa->registers_named(flag.substr(start.size()), {.file = flag});
      }
    }
  }
  return fixed;
}

Input read_input(const std::string& path, const isa::Target& target, const Build& build) {
  const std::string extension = std::filesystem::path(path).extension();
  const bool is_compiled = is_compiled_source(path);
  if (!is_compiled && extension != ".s" && extension != ".S" && std::filesystem::is_regular_file(path))
    fail("{}: expected a file that ends in .c, .cpp, .s or .S, or an ELF file", path);
  std::string text = is_compiled ? read_text(path) : read_bytes(path);
  Input input = {.path = path, .module = {}, .knowledge = {.reserved = fixed_registers(target, build)}};
  if (is_compiled) {
    compile(path, target, build, input);
  } else if (is_preprocessed(path, build)) {
    assembly::Reading reading = reading_of(build);
    reading.is_preprocessed = true;
    input.module = assembly::read_module(target, path, Compiler(target, build).preprocess(path), reading);
  } else {
    input.module = read_annotated(target, path, rtl::unpack(std::move(text)), reading_of(build));
    check_needs_no_preprocessor(*input.module, build);
  }
  return input;
}

Input read_expression(const std::string& expression, const isa::Target& target, const Build& build) {
  const ScratchFolder scratch;
  const std::string head =
      fmt::format("uint{0}_t f(uint{0}_t x, uint{0}_t y, uint{0}_t z) {{ return (", target.isa->word);
  const std::string source = fmt::format("#include <stdint.h>\n{}\n#line 1 \"-e\"\n{}); }}\n", head, expression);
  Build strict = build;
  strict.flags.insert(strict.flags.begin(), {"-Werror=implicit-function-declaration", "-fwrapv"});
  Input input = {.path = expression, .module = {}, .knowledge = {.reserved = fixed_registers(target, build)}};
  strict.needs_library = false;
  compile(scratch.write("expression.c", source), target, strict, input);
  strict.flags.insert(strict.flags.end(), {"-include", "stdint.h", "-xc"});
  input.baseline = fmt::format("echo {} | {}", join_words({head + expression + "); }"}),
                               Compiler(target, strict).command_line("/dev/stdin"));
  return input;
}

}  // namespace whittle::toolchain

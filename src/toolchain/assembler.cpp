#include "toolchain/assembler.hpp"

#include <absl/strings/numbers.h>

#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::toolchain {
namespace {

void note_errors(const std::string& messages, const std::string& path, Assembled& assembled) {
  constexpr std::string_view kError = "error: ";
  for (const std::string& message : split(messages, "\n")) {
    const size_t at = lower(message).find(kError);
    if (at == std::string::npos) continue;
    if (assembled.complaint.empty()) assembled.complaint = message.substr(at + kError.size());
    int line = 0;
    if (message.starts_with(path + ':') &&
        absl::SimpleAtoi(std::string(leading(std::string_view(message).substr(path.size() + 1), is_digit)), &line))
      assembled.faulty_lines.insert(line);
  }
}

/// The functions of a module in which some lines of a new text of it lie.
std::set<std::string> functions_at(const std::set<int>& lines, const std::string& text,
                                   const assembly::Module& module) {
  const std::vector<std::string> all = module.function_names();
  const std::set<std::string> names(all.begin(), all.end());
  std::set<std::string> found;
  std::string current;
  for (int number = 1; const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::string label(trim(std::string(line.substr(0, line.find(':')))));
    if (names.contains(label)) current = label;
    if (lines.contains(number++)) found.insert(current);
  }
  return found;
}

}  // namespace

term::Bits Assembled::code_bytes() const {
  term::Bits bytes = 0;
  if (!file) return bytes;
  for (const elf::Section& section : file->objects[0].sections) bytes += section.is_code ? section.size : 0;
  return bytes;
}

std::map<std::string, term::Bits> Assembled::function_bytes() const {
  std::map<std::string, term::Bits> bytes;
  if (!file) return bytes;
  for (const elf::Symbol& symbol : file->objects[0].symbols) bytes[symbol.name] = symbol.size;
  return bytes;
}

Assembled assemble(const Command& assembler, std::string_view text) {
  Assembled assembled;
  try {
    const ScratchFolder scratch;
    const std::string path = scratch.write("text.s", without_byte_order_mark(text));
    Command command = assembler;
    command.insert(command.end(), {"-o", scratch / "text.o", path});
    const Finished run = run_program(command);
    if (run.status == 0) return {.file = elf::read_file(scratch / "text.o")};
    note_errors(run.errors, path, assembled);
    if (assembled.complaint.empty()) assembled.complaint = fmt::format("it exits with status {}", run.status);
  } catch (const InputError& error) {
    assembled.complaint = error.what();
  }
  return assembled;
}

const Assembled& Audit::assembled(const std::string& text) {
  if (const auto known = by_text_.find(text); known != by_text_.end()) return known->second;
  return by_text_[text] = assembler_.empty() ? Assembled() : assemble(assembler_, text);
}

const Assembled& Audit::original() { return assembled(module_.source.text); }

void Audit::heed_debug_information(ipa::Knowledge& knowledge) {
  const auto has_facts = [](const ir::Function& function) { return function.facts != nullptr; };
  if (std::ranges::all_of(module_.functions, has_facts) || module_.source.text.find(".debug_info") == std::string::npos)
    return;
  const std::optional<elf::File>& file = original().file;
  if (!file) return;
  const Declarations declared = read_declarations(file->objects[0], module_.target, true);
  knowledge.reserved |= declared.reserved;
  if (declared.has_volatile) knowledge.has_volatile = true;
}

std::map<std::string, std::string> Audit::vetoes(const std::string& text, const std::vector<std::string>& changed) {
  std::map<std::string, std::string> reasons;
  if (changed.empty() || !original().file) return reasons;
  const Assembled& now = assembled(text);
  if (now.file && rules_.forbids_growth) {
    std::map<std::string, term::Bits> before = original().function_bytes();
    std::map<std::string, term::Bits> after = now.function_bytes();
    for (const std::string& name : changed) {
      if (after[name] > before[name]) reasons[name] = "its new code is larger once it is assembled";
    }
  } else if (!now.file && rules_.trusts_errors) {
    const std::set<std::string> faulty = functions_at(now.faulty_lines, text, module_);
    const bool is_placed = std::ranges::any_of(changed, [&](const std::string& name) { return faulty.contains(name); });
    for (const std::string& name : changed) {
      if (!is_placed || faulty.contains(name)) reasons[name] = "the assembler rejects the new code: " + now.complaint;
    }
  }
  return reasons;
}

std::optional<Audit::Sizes> Audit::sizes(const std::string& text) {
  if (!original().file || !assembled(text).file) return std::nullopt;
  return Sizes{.before = original().code_bytes(), .after = assembled(text).code_bytes()};
}

}  // namespace whittle::toolchain

// The RTL facts travel from cc1 to the assembler inside the assembly, so pipes and parallel jobs need no extra files.

#include <fmt/format.h>
#include <xxhash.h>

#include <nlohmann/json.hpp>

#include "toolchain/rtl/notes.hpp"

namespace whittle::toolchain::rtl {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Register, name, mode)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Call, callee, is_tail, reads, results, never_returns, returns_twice)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FunctionNotes, name, is_lined_up, at_exit, globals, always_live, calls, spill_lines,
                                   volatile_lines, fixed_lines, has_volatile, has_vague_access, has_asm,
                                   has_unmarked_asm, has_throwing_insn)

namespace {

/// A line that starts with # is a comment to the assemblers of all machines.
constexpr std::string_view kHeading = "\n# whittle's notes ";

std::string heading_for(std::string_view assembly) {
  return fmt::format("{}{:016x} ", kHeading, XXH3_64bits(assembly.data(), assembly.size()));
}

}  // namespace

std::string pack(const Annotated& annotated) {
  return annotated.assembly + heading_for(annotated.assembly) +
         nlohmann::json::array({annotated.lists_all_functions, annotated.functions})
             .dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) +
         '\n';
}

Annotated unpack(std::string text) {
  const size_t start = text.rfind(kHeading);
  if (start == std::string::npos || text.find('\n', start + 1) != text.size() - 1) return {.assembly = std::move(text)};
  const std::string line = text.substr(start);
  text.resize(start);
  Annotated annotated{.assembly = std::move(text)};
  if (const std::string heading = heading_for(annotated.assembly); line.starts_with(heading)) {
    try {
      const nlohmann::json notes = nlohmann::json::parse(line.substr(heading.size()));
      notes.at(1).get_to(annotated.functions);
      notes.at(0).get_to(annotated.lists_all_functions);
    } catch (const nlohmann::json::exception&) {
      annotated.functions.clear();
    }
  }
  return annotated;
}

}  // namespace whittle::toolchain::rtl

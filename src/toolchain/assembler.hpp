#pragma once

#include <map>
#include <optional>
#include <set>

#include "asm/read/module.hpp"
#include "elf/file.hpp"
#include "ipa/contracts.hpp"
#include "support/process.hpp"
#include "toolchain/signatures.hpp"

namespace whittle::toolchain {

/// What a real assembler makes of a text.
struct Assembled {
  std::optional<elf::File> file;
  std::string complaint;       ///< Its first error, if there is no file.
  std::set<int> faulty_lines;  ///< Those that its errors name.

  /// Of all sections of code, with their literals and padding.
  term::Bits code_bytes() const;
  std::map<std::string, term::Bits> function_bytes() const;
};

/// `assembler` is a command that `-o OUTPUT INPUT` completes. It need not be installed.
Assembled assemble(const Command& assembler, std::string_view text);

/// Checks rewritten versions of a module with the real assembler, against the original. The assembler pads, narrows and
/// lengthens code by its own rules, and the build's flags may allow fewer instructions than the target has.
class Audit {
 public:
  struct Rules {
    bool forbids_growth = false;
    bool trusts_errors = false;  ///< False if the assembler may not know a user's custom instructions.
  };
  struct Sizes {
    term::Bits before = 0;
    term::Bits after = 0;
  };

  Audit(Command assembler, const assembly::Module& module, Rules rules)
      : assembler_(std::move(assembler)), module_(module), rules_(rules) {}

  const Assembled& original();
  /// Adds the restrictions that the original's debug information implies. What it would permit is ignored, so that -g
  /// never enables more optimization.
  void heed_debug_information(ipa::Knowledge& knowledge);
  /// The `changed` functions of a text that must be reverted, with the reasons.
  std::map<std::string, std::string> vetoes(const std::string& text, const std::vector<std::string>& changed);
  /// The bytes of code, if both the original and the text can be assembled.
  std::optional<Sizes> sizes(const std::string& text);

 private:
  const Assembled& assembled(const std::string& text);

  Command assembler_;
  const assembly::Module& module_;
  Rules rules_;
  std::map<std::string, Assembled> by_text_;
};

}  // namespace whittle::toolchain

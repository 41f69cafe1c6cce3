#pragma once

#include <string>

#include "isa/target.hpp"
#include "support/files.hpp"
#include "toolchain/rtl/notes.hpp"

namespace whittle::toolchain {

struct Build {
  Command compiler;  ///< In place of the target's. Its own options come after the target's.
  Command flags;
  bool for_size = false;
  Command assembler{};  ///< With its options, if they are known.
  /// After link-time optimization: the options with which the objects were compiled.
  std::vector<Command> lto_objects{};
  bool needs_library = true;  ///< False if the source includes no header.
};

/// Whether the name of a file says that it holds C or C++.
bool is_compiled_source(const std::filesystem::path& path);

/// The C compiler for a target: the user's, or else the target's own if that is installed, or else its fallback.
class Compiler {
 public:
  Compiler(const isa::Target& target, const Build& build);

  std::string preprocess(const std::string& path, Command more = {}) const;
  std::string assembly(const std::string& path) const { return translate(path, false); }
  /// The assembly with the facts from GCC's RTL dump, if the compiler writes one.
  rtl::Annotated annotated_assembly(const std::string& path) const;

  void make_debug_object(const std::string& path, const std::filesystem::path& object) const;

  /// What assembles a file, given `-o OUTPUT INPUT`.
  Command assembler() const;

  /// The compiler with its flags.
  const Command& command() const { return command_; }
  /// What turns its output into assembly, if that is not assembly yet.
  const Command& back_end() const { return tools_.back_end; }
  /// A line for a shell that prints the assembly of a file.
  std::string command_line(const std::string& path) const;
  bool is_clang() const { return is_clang_; }
  /// Whether the user gave a machine option, which may move floats to other registers than the target's ABI says.
  bool may_change_abi() const { return may_change_abi_; }

 private:
  std::string translate(const std::string& path, bool with_debug) const;
  /// Runs a program on `file`, which is `source` or was made from it, and returns what it prints.
  std::string run(const Command& program, const Command& more, const std::string& file,
                  const std::string& source) const;

  const isa::Tools& tools_;
  Command command_;
  bool is_clang_ = false;
  bool may_change_abi_ = false;
};

}  // namespace whittle::toolchain

#pragma once

#include <filesystem>
#include <map>
#include <regex>

#include "export/number_tests.hpp"

/// Rules for LLVM's SelectionDAG. docs/llvm.md describes what is written.
namespace whittle::exporter::llvm {

using isa::Reg;
using isa::RegSet;
using term::Bits;
using term::Term;

/// How a back end spells one form.
struct Opcode {
  std::string name;
  std::vector<std::string> operands;  ///< Each is "%name", "{formula}", "@name", or a word that stands as it is.
  std::vector<std::string> names;     ///< What `operands` call those that the form's spelling shows, in its order.
  std::vector<std::string> predicates;
  bool clobbers = false;  ///< Whether it changes fixed registers too, which TableGen counts among its results.
  Location where;
};

/// What a port file says about a back end.
class Port {
 public:
  /// Throws `InputError` for a malformed file.
  Port(const std::filesystem::path& file, const isa::Isa& isa);

  /// Where the built-in port is, if there is one.
  static std::filesystem::path built_in(const isa::Isa& isa);

  /// Null if the port lacks the form.
  const Opcode* find(const isa::Form& form) const;

  std::string include;                       ///< The back end's top file.
  std::vector<std::string> include_between;  ///< Two lines of it, between which a patch includes the patterns; or none.
  std::string type;
  std::string register_class;
  std::map<Reg, std::string> wired;
  std::vector<std::string> predicates;
  /// Those under which the processor drops the low bits of a misaligned address, if the spec says that it does.
  std::vector<std::string> aligning_predicates;
  std::vector<std::string> lacks;  ///< Nodes that never reach the patterns.
  std::string branch;              ///< The node of a conditional branch, if patterns can have one.
  bool branch_compares = false;    ///< Whether it takes two values and a condition code, rather than a Boolean.
  /// Lines of assembly that only the calling convention brings about, as a POSIX extended expression.
  std::string idle_text;
  std::regex idle;
  NumberTests numbers;

 private:
  std::map<std::string, Opcode> opcodes_;  ///< By mnemonic and outline.
};

}  // namespace whittle::exporter::llvm

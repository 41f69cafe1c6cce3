#pragma once

#include <absl/container/flat_hash_set.h>

#include <set>

#include "asm/read/expansion.hpp"
#include "asm/read/source.hpp"
#include "asm/read/symbols.hpp"
#include "ir/function.hpp"

namespace whittle::assembly {

using ir::Function;
using ir::Instruction;
using isa::Reg;
using isa::RegSet;

/// What the assembler makes of one statement.
struct Line {
  std::string section;
  const isa::Isa* isa = nullptr;   ///< The instruction set in the state that the assembler is in.
  bool is_legacy = false;          ///< Whether legacy spellings count here.
  bool is_code = false;            ///< Whether its section holds instructions.
  bool may_be_unreadable = false;  ///< Whether its section has a flag of its machine's own, as execute-only code does.
  bool is_read_only = false;       ///< Whether its section holds constants.
  bool is_debug = false;           ///< Whether its section only describes the code, for debuggers or unwinders.
  bool is_handler_data = false;    ///< Whether its section holds exception tables.
  bool is_harmless = false;        ///< Whether it is a directive that emits nothing, and whose meaning is known.
  bool automatic_slots = false;    ///< Whether the assembler fills delay slots here.
  /// The alignment of the widest data that follows in its section with no `.align` for it, such as 4 for a `.word`. The
  /// size of the code here may change only by multiples of this.
  unsigned alignment_ahead = 1;
  isa::Condition condition = 0;  ///< What a prefix gives the next instruction, which may be its own.
  /// The instructions that it emits, with slots filled as the assembler fills them.
  std::vector<Instruction> insns;
  std::string unreadable;                  ///< Why an instruction statement could not be parsed.
  std::string obstacle;                    ///< Why what it emits cannot be known.
  std::string protection;                  ///< Why no other instruction may be put here.
  std::vector<const std::regex*> refused;  ///< Patterns for the mnemonics that the assembler refuses here.
};

/// An assembly file, read for a target.
class Module {
 public:
  Module(const isa::Target& for_target, Source from, Reading how = {});
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const isa::Target& target;
  const Reading reading;
  const Source source;
  const Symbols symbols;
  std::vector<Line> lines;  ///< One per statement.
  std::set<std::string> globals;
  std::map<std::string, size_t> labels;  ///< The statement of each, outside debug information.
  /// For each label, the statements outside debug information that name it.
  std::map<std::string, std::vector<size_t>> references;
  std::set<std::pair<std::string, size_t>> offset_references;  ///< Those that add something to the label.
  absl::flat_hash_set<std::string> debug_names;                ///< What debug information names.
  /// By label, the statements of call frame information that advance to it.
  std::multimap<std::string, size_t> frame_advances;
  std::shared_ptr<const ir::Literals> literals;
  std::vector<Function> functions;

  const Function* find(std::string_view name) const;
  std::vector<std::string> function_names() const;

 private:
  std::map<std::string, size_t, std::less<>> by_name_;
};

std::unique_ptr<Module> read_module(const isa::Target& target, std::string file, std::string text,
                                    bool preprocessed = false);

std::unique_ptr<Module> read_module(const isa::Target& target, std::string file, std::string text,
                                    const Reading& reading);
/// Reads the lines of a listing, in which delay slots are filled, as a file with one function.
std::unique_ptr<Module> read_listing(const isa::Target& target, const std::string& name,
                                     const std::vector<std::string>& lines);
/// Reads new text for the same file with the same options. Its functions keep the compiler's facts.
std::unique_ptr<Module> read_again(const Module& module, std::string text);

/// Whether a directive neither emits anything nor changes how instructions are read.
bool is_harmless(const Statement& statement, const isa::Dialect& dialect);

}  // namespace whittle::assembly

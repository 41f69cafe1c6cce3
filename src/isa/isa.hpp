#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <regex>
#include <span>

#include "isa/form.hpp"

namespace whittle::isa {

/// How a machine's assembler reads a file. Directives are held in lower case with single spaces.
struct Dialect {
  using Words = std::vector<std::string>;
  Words comment;
  std::string register_prefix;
  std::string nop;
  std::string move;  ///< Copies register {1} to register {0}.
  Words manual_slots;
  Words automatic_slots;  ///< While these hold, as they do at first, the assembler fills delay slots itself.
  Words save_modes;
  Words restore_modes;
  Words verbatim;         ///< These make the assembler take instructions exactly as they are written.
  std::string temporary;  ///< A register that the assembler keeps for itself unless told `verbatim`.
  Words function_start;
  Words function_end;
  Words frame_notes;  ///< These describe a function's frame.
  Words harmless;     ///< These may stand in a function and emit nothing.
  /// From a directive that matches `on` until one that matches `off`, the assembler does not take what the spec says.
  struct Mode {
    std::regex on;
    std::regex off;
    bool is_foreign = false;  ///< Whether it reads instructions differently, or merely refuses some of them.
  };
  std::vector<Mode> modes;
  Words half_words;  ///< Data directives of two bytes.
  Words words;       ///< Data directives of four bytes.
};

/// An instruction set: everything that is derived from a spec.
class Isa {
 public:
  Isa(spec::Spec source, bool is_big_endian);
  Isa(const Isa&) = delete;
  Isa& operator=(const Isa&) = delete;

  spec::Spec spec;
  bool big_endian;
  unsigned word = 0;
  bool misaligned_faults = true;
  /// Whether the linker may replace the base register of a relocated operand, trusting that it holds the rest of the
  /// symbol's address and nothing else.
  bool linker_relaxes = false;
  Dialect dialect;
  std::vector<Register> registers;
  RegSet hazards;
  std::map<std::string, RegisterClass> classes;
  std::deque<Form> forms;  ///< Aliases included, in the order of the spec.
  Term pc;                 ///< The variable for an instruction's own address.

  /// Finds a register by any of its names, in either case, without the prefix.
  std::optional<Reg> find_register(std::string_view name) const;
  /// As `find_register`, with the prefix optional; it fails for an unknown name.
  Reg register_named(std::string_view name, const Location& where) const;
  std::vector<std::string> register_names() const { return keys_of(by_name_); }
  /// The register that `value` is the `Register::value` of.
  std::optional<Reg> register_of(const Term& value) const;
  /// All registers that are neither hazards nor wired to a constant.
  RegSet writable() const;
  std::string names(const RegSet& set) const;

  std::span<const Form* const> forms_of(const std::string& mnemonic) const;
  std::vector<std::string> mnemonics() const { return keys_of(by_mnemonic_); }
  /// The idioms that stand for an instruction with this mnemonic.
  std::span<const Form* const> idioms_for(const std::string& mnemonic) const;

 private:
  void read_settings();
  void declare_registers();
  void declare_class(const spec::ClassDeclaration& declared);

  std::map<std::string, Reg, std::less<>> by_name_;
  term::TermMap<Reg> by_value_;
  std::map<std::string, std::vector<const Form*>> by_mnemonic_;
  absl::flat_hash_map<std::string, std::vector<const Form*>> idioms_;
};

}  // namespace whittle::isa

#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <regex>
#include <span>

#include "isa/expand.hpp"
#include "isa/form_index.hpp"
#include "isa/prefixes.hpp"
#include "isa/shorthand.hpp"
#include "support/memo.hpp"
#include "support/patterns.hpp"

namespace whittle::isa {

/// How a machine's assembler reads a file. Directives are held in lower case with single spaces.
struct Dialect {
  using Words = std::vector<std::string>;
  Words comment;
  std::string register_prefix;
  std::string nop;
  Words moves;           ///< Each copies register {1} to register {0}, if it can take them.
  std::string constant;  ///< Puts the number {1} into register {0}.
  std::string optional;  ///< Characters of spellings that may be left out.
  /// Regex rewrites. A line that fits no instruction's syntax, but matches one of these, is rewritten and parsed again.
  std::vector<std::pair<std::regex, std::string>> respellings;
  /// The directive that enables `legacy` syntax, which is on at the start of a file; and the one that disables it.
  Words legacy_syntax;
  bool spells_short_forms = false;  ///< Whether new code names them, rather than leave them to the assembler.
  std::string long_suffix;          ///< After a mnemonic, it keeps the assembler from picking a short form.
  std::string align_code;           ///< The directive that pads code with nops up to the start of a word.
  bool aligns_by_bytes = false;     ///< Whether `.align` takes a number of bytes, rather than a power of two.
  bool aligns_data = false;  ///< Whether numbers among data are aligned to their size, with the labels before them.
  Words veneer;              ///< The lines of the stub that a linker puts into a jump to function {0} of another state.
  Words literal;             ///< These give a name to words that the assembler puts in a pool.
  Words pool;                ///< These say where the assembler may put a pool.
  Words function_mark;       ///< These say that the next label is a function.
  Words manual_slots;
  Words automatic_slots;  ///< While these hold, as they do at first, the assembler fills delay slots itself.
  Words save_modes;
  Words restore_modes;
  Words verbatim;         ///< These make the assembler take instructions exactly as they are written.
  std::string temporary;  ///< A register that the assembler keeps for itself unless told `verbatim`.
  Words function_start;
  Words function_end;
  Words frame_notes;  ///< The directives that describe a function's frame.
  /// The directives that give a frame's size and the mask of its saved registers (e.g. `.frame`, `.mask`); and those
  /// that each describe one prologue instruction: a push, a stack adjustment, and setting the frame pointer (e.g.
  /// `.save`, `.pad`, `.setfp`).
  std::string size_note;
  std::string mask_note;
  std::string push_note;
  std::string pad_note;
  std::string pointer_note;
  Words harmless;  ///< These may stand in a function and emit nothing.
  Words
      handler_data;  ///< The directive that enters the section of a function's exception table, and one that leaves it.
  Words raw_instructions;  ///< These emit an instruction that is given in another way, as by its bits.
  Words register_alias;    ///< The directive that gives a register another name, and the one that takes that back.
  Words symbol_alias;      ///< These make their first argument another name for their second, as `.weakref` does.
  Words call_suffixes;     ///< These may follow the name of a function that another file may define instead.
  /// Statements that must not move: an instruction stays right after what precedes it, and a directive right before its
  /// instruction.
  std::optional<std::regex> fixed;
  std::optional<std::regex> unknown_jumps;  ///< Statements that the spec cannot parse and that may jump.
  /// Switch helpers: they index the table after the call by their first argument.
  std::optional<std::regex> table_callees;
  std::optional<std::regex> final_callees;      ///< Routines that never return.
  std::optional<std::regex> restartable;        ///< Mnemonics whose accesses an interrupt may cause to be made twice.
  std::optional<std::regex> load_reserved;      ///< Mnemonics that start an atomic sequence...
  std::optional<std::regex> store_conditional;  ///< ...and those that end one.
  /// A statement that matches one of these does what the lines of its replacement do.
  std::vector<std::pair<std::regex, std::string>> routines;
  /// A function with a jump, a barrier or an unknown instruction that matches one of these is left alone, for the
  /// reason beside it.
  std::vector<std::pair<std::regex, std::string>> foreign_code;
  /// An assembler mode that departs from the spec, from a directive that matches `on` until one that matches `off`.
  struct Mode {
    std::regex on;
    std::regex off;
    bool is_foreign = false;  ///< Whether it reads instructions differently, or merely refuses some of them.
    std::optional<std::regex> refused{};  ///< The mnemonics that it refuses, if they are known.
  };
  std::vector<Mode> modes;
  Words half_words;  ///< Data directives of two bytes.
  Words words;       ///< Data directives of four bytes.
};

/// How a machine's code is represented in ELF files. Its relocations are in the spec itself.
struct ElfDialect {
  unsigned machine = 0;
  std::string data_symbol;                     ///< The mapping symbol for data among code.
  std::optional<std::regex> literal_sections;  ///< These are marked as code, but hold data.
  std::optional<std::regex> veneers;           ///< The symbols of the stubs that a linker puts into calls.
  /// Sections whose entries each describe a region in three words: address, size and flags. Code has
  /// `code_region_flag`.
  std::optional<std::regex> region_tables;
  unsigned code_region_flag = 0;
  bool adds_in_place = false;  ///< Whether a word's contents are added to its relocation's explicit addend.
};

/// What a machine does with a misaligned access.
enum class Misaligned : uint8_t {
  Faults,
  Works,
  Rounds,  ///< It ignores the low bits of the address.
};

/// What `shared_effect_of` remembers.
struct EffectCache;
std::shared_ptr<EffectCache> make_effect_cache();

/// An instruction set with everything that is derived from its spec, in one *state*: one of the encodings that a
/// processor switches between, such as ARM and Thumb.
class Isa {
 public:
  Isa(spec::Spec source, bool is_big_endian, unsigned in_state = 0);
  Isa(const Isa&) = delete;
  Isa& operator=(const Isa&) = delete;

  spec::Spec spec;
  bool big_endian;
  unsigned state;
  unsigned word = 0;
  /// The unit of the offsets in GCC's call frame instructions, in bytes. Zero stands for a word.
  unsigned unwind_factor = 0;
  unsigned fetch_ahead = 0;  ///< How far past an instruction the program counter reads.
  Misaligned misaligned = Misaligned::Faults;
  /// Whether the tools lengthen a branch that cannot reach; and may replace the base register of a relocated operand,
  /// trusting that it holds the rest of the symbol's address and nothing else.
  bool linker_relaxes = false;
  Dialect dialect;
  ElfDialect elf;
  std::vector<Register> registers;
  RegSet hazards;
  RegSet flags;
  const RegisterClass* window = nullptr;  ///< The registers that `rotate` moves.
  /// A zero-overhead loop: while `count` is not zero, falling through to the address in `end` decrements it and jumps
  /// to `start`.
  struct HardwareLoop {
    Reg start;
    Reg end;
    Reg count;
  };
  std::optional<HardwareLoop> hardware_loop;
  std::map<std::string, RegisterClass> classes;
  std::deque<Form> forms;  ///< The unconditional ones, aliases included, in the order of the spec.
  Term pc;                 ///< The variable for an instruction's own address.
  Term size;               ///< The variable for its bytes, which are fewer in a short form.
  Term nearby;             ///< The variable for an address in the same function, of which only the top bits matter.
  unsigned granule = 0;    ///< Every instruction's size is a multiple of this.
  /// The forms that `invent` has made, keyed by their description.
  struct Inventions {
    std::mutex mutex;
    std::map<std::string, Form> forms;
  };
  mutable Inventions inventions;
  std::shared_ptr<EffectCache> effects = make_effect_cache();

  /// Finds a register by any of its names, in either case, without the prefix.
  std::optional<Reg> find_register(std::string_view name) const;
  /// As `find_register`, with the prefix optional; it fails for an unknown name.
  Reg register_named(std::string_view name, const Location& where) const;
  /// The register of a name; or those that it overlaps, lowest bits first. None if the name is unknown.
  std::vector<Reg> find_registers(std::string_view name) const;
  /// As `find_registers`, with the prefix optional; it fails for an unknown name.
  RegSet registers_named(std::string_view name, const Location& where) const;
  /// The member of a class that a name stands for, or else any register of that name.
  std::optional<Reg> find_register(std::string_view name, const RegisterClass& within) const;
  std::vector<std::string> register_names() const { return keys_of(by_name_); }
  /// The register that `value` is the `Register::value` of.
  std::optional<Reg> register_of(const Term& value) const;
  /// All registers that are neither hazards nor wired.
  RegSet writable() const;
  std::string names(const RegSet& set) const;
  /// The same registers, as they are called once the window has moved by `count`. Those that leave it are dropped.
  RegSet rotated(const RegSet& set, int count) const;
  /// Where an access of so many bytes starts, if an instruction requests it at this address.
  Term first_byte(const Term& requested, unsigned bytes) const;
  /// The bits of a pointer to code that hold its state.
  Bits state_mask() const;

  /// The number in DWARF of so many registers from `reg` on, and the registers that such a number stands for.
  unsigned dwarf_number(Reg reg, unsigned span = 1) const;
  std::vector<Reg> dwarf_registers(uint64_t number) const;

  const Form& form(uint32_t number) const;
  /// Each of `forms`, followed by its predicated versions. It takes time to make them all.
  std::vector<const Form*> all_forms() const;
  std::span<const Form* const> forms_of(const std::string& mnemonic) const;
  std::vector<std::string> mnemonics() const;
  /// The mapping from a short form to its full form.
  const Shorthand& meaning_of(const Form& short_form) const;
  bool has_short_forms() const { return !meanings_.empty(); }
  /// Whether a predicated instruction needs a prefix before it, since its own encoding has no room for a predicate.
  bool has_prefixes() const { return has_prefixes_; }
  const Prefixes& prefixes() const;
  /// The forms whose fixed bits may agree with `bytes`, which are in memory order. None needs a prefix.
  std::span<const Form* const> candidates(Bits bytes) const;

 private:
  friend class Form;

  void read_settings();
  void read_register_settings();
  void add_shorthands(const Form& short_form);
  void declare_registers();
  void declare_class(const spec::ClassDeclaration& declared);

  std::map<std::string, Reg, std::less<>> by_name_;
  term::TermMap<Reg> by_value_;
  /// The classes that have numbers of their own in DWARF, each with that of its first code.
  std::vector<std::pair<const RegisterClass*, unsigned>> dwarf_classes_;
  mutable FormMaker maker_{*this};
  absl::flat_hash_map<std::string, std::vector<const Form*>> by_mnemonic_;
  absl::flat_hash_map<const Form*, std::vector<Shorthand>> shorthands_;
  absl::flat_hash_map<const Form*, Shorthand> meanings_;
  // The same for predicated forms.
  Memo<std::string, std::vector<const Form*>> with_predicated_;
  Memo<const Form*, Shorthand> predicated_meanings_;
  bool has_prefixes_ = false;
  mutable std::array<std::once_flag, 2> once_;
  mutable std::unique_ptr<FormIndex> index_;
  mutable std::unique_ptr<Prefixes> prefixes_;
};

}  // namespace whittle::isa

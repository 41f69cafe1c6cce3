#include "asm/read/module.hpp"

#include "asm/read/split_functions.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::assembly {
namespace {

using Kind = Statement::Kind;

/// Follows the directives that switch sections.
class Sections {
 public:
  struct Section {
    std::string name = ".text";
    bool is_code = true;
    bool may_be_unreadable = false;
    bool is_read_only = false;
    bool is_debug = false;
    bool is_handler_data = false;
  };

  explicit Sections(const isa::Dialect& dialect) : dialect_(dialect) {}

  const Section& current() const { return now_; }

  void follow(const Statement& statement) {
    static const std::vector<std::string> plain{".text", ".data", ".bss", ".rdata", ".sdata", ".sbss", ".rodata"};
    const std::string& name = statement.name;
    if (statement.kind != Kind::Directive) return;
    if (name == ".pushsection") stack_.push_back(now_);
    if (!dialect_.handler_data.empty() && name == dialect_.handler_data[0]) {
      handled_ = now_;
      enter({.name = name, .is_code = false, .is_handler_data = true});
    } else if (handled_ && name == dialect_.handler_data[1]) {
      enter(*handled_);
      handled_.reset();
    } else if (contains(plain, name)) {
      enter({.name = name, .is_code = name == ".text", .is_read_only = name == ".rdata" || name == ".rodata"});
    } else if (name == ".section" || name == ".pushsection") {
      enter(described_by(statement.arguments()));
    } else if (name == ".previous") {
      std::swap(now_, before_);
    } else if (name == ".popsection" && !stack_.empty()) {
      enter(stack_.back());
      stack_.pop_back();
    }
  }

 private:
  void enter(Section section) { before_ = std::exchange(now_, std::move(section)); }

  Section described_by(const std::vector<std::string>& arguments) {
    std::string name = arguments.empty() ? "" : arguments[0];
    std::erase(name, '"');
    const bool has_flags = arguments.size() > 1;
    const Section section{
        .name = name,
        .is_code = has_flags ? contains(arguments[1], 'x') : name.starts_with(".text"),
        .may_be_unreadable = has_flags && arguments[1].find_first_not_of("\"?adeowxGMRST") != std::string::npos,
        .is_read_only = has_flags ? contains(arguments[1], 'a') && !contains(arguments[1], 'w')
                                  : name.starts_with(".rodata") || name.starts_with(".srodata"),
        .is_debug =
            name.starts_with(".debug") || name.starts_with(".stab") || name == ".eh_frame" || name == ".stack_sizes",
        .is_handler_data = name.starts_with(".gcc_except_table")};
    // Sections of one name may differ in their flags, with `unique`.
    Section& known = known_.emplace(name, section).first->second;
    known.may_be_unreadable = known.may_be_unreadable || section.may_be_unreadable;
    return known;
  }

  const isa::Dialect& dialect_;
  std::optional<Section> handled_;  ///< The section of the function whose exception table is being read.
  Section now_;
  Section before_;
  std::vector<Section> stack_;
  std::map<std::string, Section> known_;
};

/// Whether a directive is one of the many that only emit data or debug information.
bool is_routine_data(const std::string& name) {
  static const absl::flat_hash_set<std::string> names{".byte",    ".2byte",   ".4byte",  ".short", ".long",
                                                      ".uleb128", ".sleb128", ".string", ".ascii", ".asciz"};
  return names.contains(name);
}

bool is_debug_directive(const std::string& name) { return name == ".loc" || name.starts_with(".cfi_"); }

/// Computes the `Line` of each statement, in order.
class LineReader {
 public:
  explicit LineReader(Module& module)
      : module_(module), isa_(*module.target.isa), dialect_(isa_.dialect), sections_(dialect_) {
    modes_.isa = &isa_;
    modes_.is_legacy = !dialect_.legacy_syntax.empty();
    modes_.automatic_slots = !dialect_.automatic_slots.empty();
  }

  void read(size_t index) {
    const Statement& statement = module_.source.statements[index];
    const bool may_switch =
        statement.kind == Kind::Directive && !is_routine_data(statement.name) && !is_debug_directive(statement.name);
    if (may_switch) {
      sections_.follow(statement);
      follow_modes(statement);
    }
    Line& line = module_.lines.emplace_back();
    line.isa = modes_.isa;
    line.is_legacy = modes_.is_legacy;
    line.is_read_only = sections_.current().is_read_only;
    line.section = sections_.current().name;
    line.is_debug = sections_.current().is_debug;
    line.is_handler_data = sections_.current().is_handler_data;
    line.is_harmless = is_harmless(statement, dialect_) || (may_switch && state_entered(statement, isa_));
    line.is_code = sections_.current().is_code;
    line.may_be_unreadable = sections_.current().may_be_unreadable;
    line.automatic_slots = modes_.automatic_slots;
    if (index >= module_.source.first_in_doubt) line.obstacle = module_.source.doubt;
    if (statement.kind == Kind::Instruction && line.obstacle.empty()) note_modes(line);
    line.condition = prefixes_.condition();
    if (statement.kind == Kind::Instruction && line.obstacle.empty()) {
      read_instruction(index, line);
    } else if (movable_ && !is_only_for_debugging(index)) {
      movable_.reset();
    }
    if (statement.kind == Kind::Instruction && line.insns.empty()) prefixes_.pass(nullptr);
    for (const Instruction& insn : line.insns) prefixes_.pass(insn.instruction.form);
  }

 private:
  /// Whether a statement is only debug information, which the assembler moves an instruction past to fill a slot. That
  /// includes `name = .`, if only debug information uses the name.
  bool is_only_for_debugging(size_t index) {
    const Statement& statement = module_.source.statements[index];
    if (statement.kind != Kind::Assignment || !module_.symbols.label_at(index))
      return is_debug_directive(statement.name);
    for (; scanned_ < module_.source.statements.size(); ++scanned_) {
      const Statement& other = module_.source.statements[scanned_];
      if (other.kind != Kind::Instruction && is_routine_data(other.name)) continue;
      for (const std::string_view name : names_in(other.rest)) names_in_use_.emplace(name);
    }
    return !names_in_use_.contains(statement.name);
  }

  struct Modes {
    const isa::Isa* isa = nullptr;
    bool is_legacy = false;
    bool automatic_slots = false;
    std::map<const isa::Dialect::Mode*, std::string> special;  ///< Each with the directive that started it.
  };

  void note_modes(Line& line) const {
    for (const auto& [mode, directive] : modes_.special) {
      if (mode->is_foreign) {
        line.obstacle = fmt::format("under '{}' the spec does not describe it", directive);
      } else if (mode->refused) {
        line.refused.push_back(&*mode->refused);
      } else {
        line.protection =
            fmt::format("'{}' allows fewer instructions than target {} has", directive, module_.target.name);
      }
    }
  }

  void follow_modes(const Statement& statement) {
    if (const std::optional<unsigned> state = state_entered(statement, isa_))
      modes_.isa = module_.target.states->find(*state);
    if (statement.is_one_of(dialect_.legacy_syntax))
      modes_.is_legacy = statement.is_one_of({dialect_.legacy_syntax[0]});
    if (statement.is_one_of(dialect_.manual_slots)) modes_.automatic_slots = false;
    if (statement.is_one_of(dialect_.automatic_slots)) modes_.automatic_slots = true;
    for (const isa::Dialect::Mode& mode : dialect_.modes) {
      if (statement.matches(mode.off)) modes_.special.erase(&mode);
      if (statement.matches(mode.on)) modes_.special[&mode] = statement.text();
    }
    if (statement.is_one_of(dialect_.save_modes)) saved_.push_back(modes_);
    if (statement.is_one_of(dialect_.restore_modes) && !saved_.empty()) {
      modes_ = saved_.back();
      saved_.pop_back();
    }
  }

  void read_instruction(size_t index, Line& line) {
    parse(index, line);
    const bool needs_slot = line.automatic_slots && !line.insns.empty() && line.insns.back().effect->has_slot;
    if (needs_slot) fill_slot(index, line);

    const bool can_move =
        line.automatic_slots && !module_.source.statements[index].is_expanded && !line.insns.empty() &&
        std::ranges::none_of(line.insns, [](const Instruction& insn) { return insn.effect->transfers(); });
    movable_ = can_move ? std::optional(index) : std::nullopt;
  }

  /// Parses an instruction. Those that name no symbol are cached by their text, since most lines recur.
  void parse(size_t index, Line& line) {
    const Statement& statement = module_.source.statements[index];
    auto key = std::tuple(statement.text(), line.isa, line.is_legacy, line.protection.empty(), line.condition);
    if (const auto known = parsed_.find(key); known != parsed_.end()) {
      line.insns = known->second;
      for (Instruction& insn : line.insns) insn.statement = index;
      return;
    }
    bool names_symbol = false;
    const auto resolve = [&](std::string_view name) {
      names_symbol = true;
      return module_.symbols.resolve(name, index);
    };
    isa::Parsed parsed =
        isa::parse(*line.isa, std::get<0>(key), resolve, {.is_legacy = line.is_legacy, .condition = line.condition});
    if (parsed.instructions.empty()) line.unreadable = located(statement.where, parsed.problem);
    for (isa::Instruction& instruction : parsed.instructions) {
      const bool is_settled = instruction.short_form != nullptr || !line.protection.empty();
      line.insns.emplace_back(is_settled ? std::move(instruction) : isa::shortened(std::move(instruction)), index);
    }
    if (!names_symbol && !line.insns.empty()) parsed_.emplace(std::move(key), line.insns);
  }

  /// The assembler moves the instruction before a branch into its slot if nothing forbids that, and else adds a nop.
  void fill_slot(size_t index, Line& line) {
    if (movable_ && line.insns.size() == 1) {
      std::vector<Instruction>& donor = module_.lines[*movable_].insns;
      const isa::Effect& branch = *line.insns[0].effect;
      const isa::Effect& before = *donor.back().effect;
      const RegSet conflicts = (before.written & (branch.reads | branch.written)) | (before.reads & branch.written);
      if (conflicts.none() && branch.skips_slot.is_zero()) {
        line.insns.push_back(donor.back());
        donor.pop_back();
        return;
      }
    }
    line.insns.emplace_back(isa::parse_one(*line.isa, dialect_.nop), index);
  }

  Module& module_;
  const isa::Isa& isa_;
  const isa::Dialect& dialect_;
  Sections sections_;
  Modes modes_;
  isa::PrefixState prefixes_;
  std::vector<Modes> saved_;
  absl::flat_hash_map<std::tuple<std::string, const isa::Isa*, bool, bool, isa::Condition>, std::vector<Instruction>>
      parsed_;
  absl::flat_hash_set<std::string> names_in_use_;  ///< The names used outside debug information.
  size_t scanned_ = 0;
  std::optional<size_t> movable_;  ///< The statement just before, if its last instruction could go into a slot.
};

void find_alignments_ahead(Module& module) {
  const isa::Isa& isa = *module.target.isa;
  // Instructions that are all whole words cannot misalign anything.
  if (isa.granule >= isa.word / 8) return;
  std::map<std::string_view, unsigned> by_section;
  for (size_t index = module.lines.size(); index-- > 0;) {
    const Statement& statement = module.source.statements[index];
    unsigned& needed = by_section.try_emplace(module.lines[index].section, 1).first->second;
    module.lines[index].alignment_ahead = needed;
    if (statement.kind != Statement::Kind::Directive) continue;
    needed = std::max(needed, std::bit_floor(std::min(datum_size(statement, isa.dialect), isa.word / 8)));
    if (alignment_of(statement, isa.dialect).value_or(1) >= needed) needed = 1;
  }
}

}  // namespace

Module::Module(const isa::Target& for_target, Source from, Reading how)
    : target(for_target), reading(std::move(how)), source(std::move(from)), symbols(*target.isa, source.statements) {
  lines.reserve(source.statements.size());
  LineReader reader(*this);
  for (size_t i = 0; i < source.statements.size(); ++i) reader.read(i);
  find_alignments_ahead(*this);
  split_functions(*this);
  for (size_t i = 0; i < functions.size(); ++i) by_name_.emplace(functions[i].name, i);
}

const Function* Module::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &functions[found->second];
}

std::vector<std::string> Module::function_names() const {
  std::vector<std::string> names;
  names.reserve(functions.size());
  for (const Function& function : functions) names.push_back(function.name);
  return names;
}

std::unique_ptr<Module> read_module(const isa::Target& target, std::string file, std::string text, bool preprocessed) {
  return read_module(target, std::move(file), std::move(text), Reading{.is_preprocessed = preprocessed});
}

std::unique_ptr<Module> read_module(const isa::Target& target, std::string file, std::string text,
                                    const Reading& reading) {
  return std::make_unique<Module>(target, expand_source(std::move(file), std::move(text), *target.isa, reading),
                                  reading);
}

std::unique_ptr<Module> read_listing(const isa::Target& target, const std::string& name,
                                     const std::vector<std::string>& lines) {
  const isa::Dialect& dialect = target.isa->dialect;
  std::string text;
  if (!dialect.manual_slots.empty()) text += dialect.manual_slots.front() + '\n';
  if (!dialect.legacy_syntax.empty()) text += dialect.legacy_syntax.back() + '\n';
  text += fmt::format(".globl {0}\n{0}:\n", name);
  for (const std::string& line : lines) text += line + '\n';
  return read_module(target, name, text);
}

std::unique_ptr<Module> read_again(const Module& module, std::string text) {
  std::unique_ptr<Module> again = read_module(module.target, module.source.file, std::move(text), module.reading);
  for (Function& function : again->functions) {
    if (const Function* const original = module.find(function.name)) function.facts = original->facts;
  }
  return again;
}

bool is_harmless(const Statement& statement, const isa::Dialect& dialect) {
  static const std::vector<std::string> everywhere{
      ".loc",        ".file",        ".ident",    ".type",          ".size",     ".globl",
      ".global",     ".local",       ".weak",     ".hidden",        ".comm",     ".lcomm",
      ".extern",     ".align",       ".text",     ".section",       ".previous", ".pushsection",
      ".popsection", ".protected",   ".balign",   ".p2align",       ".func",     ".endfunc",
      ".addrsig",    ".addrsig_sym", ".internal", ".symver",        ".weakref",  ".loc_mark_labels",
      ".stabs",      ".stabn",       ".stabd",    ".gnu_attribute", ".list",     ".nolist",
      ".data",       ".bss",         ".rdata",    ".sdata"};
  if (statement.kind != Kind::Directive || is_routine_data(statement.name)) return false;
  if (is_debug_directive(statement.name) || statement.is_inline_mark()) return true;
  const auto lists = {&everywhere,
                      &dialect.harmless,
                      &dialect.frame_notes,
                      &dialect.function_start,
                      &dialect.function_end,
                      &dialect.manual_slots,
                      &dialect.automatic_slots,
                      &dialect.save_modes,
                      &dialect.restore_modes,
                      &dialect.legacy_syntax,
                      &dialect.function_mark,
                      &dialect.literal};
  const auto switches = [&](const isa::Dialect::Mode& mode) {
    return statement.matches(mode.on) || statement.matches(mode.off);
  };
  return std::ranges::any_of(dialect.modes, switches) ||
         std::ranges::any_of(lists, [&](const auto* list) { return statement.is_one_of(*list); });
}

}  // namespace whittle::assembly

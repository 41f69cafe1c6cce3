#include "asm/write/unwind.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <ranges>

#include "asm/read/split_functions.hpp"
#include "asm/write/saved_registers.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::assembly {
namespace {

using Lines = std::vector<std::string>;

/// A row of DWARF's table: the stack pointer on entry is `base` plus `offset`, and `saves` count from there. Registers
/// have the spec's numbers here, and DWARF's in the text.
struct Rule {
  int64_t base = 0;
  int64_t offset = 0;
  std::map<Reg, int64_t> saves{};

  bool operator==(const Rule&) const = default;
};

/// A function in its text, with what it does to its frame.
struct Framed {
  Framed(const Module& module, const Function& of, const Placement& placed)
      : function(of), placement(placed), cfg(of, module.target), frames(frames_of(of, cfg, module.target)) {}

  const Function& function;
  const Placement& placement;
  analysis::Cfg cfg;
  std::vector<Frame> frames;
};

/// DWARF's number for the name of a register.
std::optional<unsigned> dwarf_number_of(const isa::Isa& isa, std::string_view text) {
  const std::string& prefix = isa.dialect.register_prefix;
  const std::vector<Reg> named =
      text.starts_with(prefix) ? isa.find_registers(text.substr(prefix.size())) : std::vector<Reg>();
  return named.empty() ? std::nullopt : std::optional(isa.dwarf_number(named[0], static_cast<unsigned>(named.size())));
}

/// Follows `.cfi_` directives.
class RuleReader {
 public:
  RuleReader(const Module& module, const Function& function) : module_(module), isa_(*function.isa) {
    rule.base = module.target.abi.stack_pointer;
  }

  void follow(size_t index) {
    const Statement& note = module_.source.statements[index];
    // Each part of a function has a table of its own.
    if (std::exchange(has_ended_, has_ended_ || note.name == ".cfi_endproc") &&
        note.kind == Statement::Kind::Instruction)
      is_foreign = true;
    if (!is_cfi_state_directive(note)) return;
    std::vector<int64_t> numbers;
    for (const std::string& argument : note.arguments()) numbers.push_back(number_of(argument, index));
    const std::string_view name = std::string_view(note.name).substr(5);
    is_foreign = is_foreign || note.is_expanded || note.is_inline;
    if (name == "restore" || name == "same_value") {
      for (const int64_t number : numbers) {
        for (const Reg reg : isa_.dwarf_registers(number)) rule.saves.erase(reg);
      }
    } else if (name == "remember_state") {
      remembered_.push_back(rule);
    } else if (name == "restore_state" && !remembered_.empty()) {
      rule = remembered_.back();
      remembered_.pop_back();
    } else if (!follow_numbers(name, numbers)) {
      is_foreign = true;
    }
  }

  Rule rule;
  bool is_foreign = false;  ///< Whether it has read a directive that cannot be regenerated.

 private:
  bool follow_numbers(std::string_view name, const std::vector<int64_t>& numbers) {
    if (numbers.size() == 2 && name == "def_cfa") {
      rule.base = numbers[0];
      rule.offset = numbers[1];
    } else if (numbers.size() == 2 && (name == "offset" || name == "rel_offset")) {
      int64_t offset = numbers[1] - (name == "offset" ? 0 : rule.offset);
      for (const Reg reg : isa_.dwarf_registers(numbers[0]))
        rule.saves[reg] = std::exchange(offset, offset + (isa_.registers[reg].value.width() / 8));
    } else if (numbers.size() == 1 && name == "def_cfa_register") {
      rule.base = numbers[0];
    } else if (numbers.size() == 1 && (name == "def_cfa_offset" || name == "adjust_cfa_offset")) {
      rule.offset = numbers[0] + (name == "def_cfa_offset" ? 0 : rule.offset);
    } else {
      return false;
    }
    return true;
  }

  int64_t number_of(std::string_view text, size_t index) {
    if (const std::optional<unsigned> number = dwarf_number_of(isa_, text)) return *number;
    const auto number = isa::read_expression(isa_, text, module_.symbols.resolver(index), true);
    if (number && number->value.is_const()) return static_cast<int32_t>(number->value.value());
    is_foreign = true;
    return 0;
  }

  const Module& module_;
  const isa::Isa& isa_;
  std::vector<Rule> remembered_;
  bool has_ended_ = false;
};

bool is_true_of(const Rule& rule, const Frame& frame, const isa::Abi& abi) {
  const auto base = frame.pointers.find(static_cast<Reg>(rule.base));
  if (base == frame.pointers.end() || base->second + rule.offset != 0) return false;
  const std::map<Reg, int64_t> saves = frame.saves();
  return std::ranges::all_of(isa::members(RegSet(abi.saved).set(abi.link)), [&](Reg reg) {
    const auto save = rule.saves.find(reg);
    if (save == rule.saves.end()) return frame.is_unchanged(reg) || !saves.contains(reg);
    return frame.slots.contains(save->second) && frame.slots.at(save->second) == reg;
  });
}

/// The rule for a frame, or the one before if nothing points into it.
Rule rule_for(const Frame& frame, const Rule& before, const isa::Abi& abi) {
  auto base = frame.pointers.find(abi.stack_pointer);
  if (base == frame.pointers.end())
    base = std::ranges::find_if(frame.pointers, [&](const auto& pointer) { return abi.saved[pointer.first]; });
  if (!frame.is_reached || base == frame.pointers.end()) return before;
  Rule rule{.base = base->first, .offset = -base->second};
  for (const auto& [reg, offset] : frame.saves()) rule.saves[reg] = offset;
  return rule;
}

Lines directives_between(const isa::Isa& isa, const Rule& before, const Rule& after) {
  Lines lines;
  if (before.base != after.base) {
    lines.push_back(fmt::format(".cfi_def_cfa {}, {}", after.base, after.offset));
  } else if (before.offset != after.offset) {
    lines.push_back(fmt::format(".cfi_def_cfa_offset {}", after.offset));
  }
  for (const auto& [reg, offset] : before.saves) {
    if (!after.saves.contains(reg)) lines.push_back(fmt::format(".cfi_restore {}", isa.dwarf_number(reg)));
  }
  for (const auto& [reg, offset] : after.saves) {
    if (!before.saves.contains(reg) || before.saves.at(reg) != offset)
      lines.push_back(fmt::format(".cfi_offset {}, {}", isa.dwarf_number(reg), offset));
  }
  return lines;
}

/// The same as data, for a compiler that writes DWARF's call frame instructions itself.
Lines data_between(const isa::Isa& isa, const Rule& before, const Rule& after) {
  const int64_t factor = isa.unwind_factor == 0 ? isa.word / 8 : isa.unwind_factor;
  // GNU as for RISC-V takes only one number in a directive.
  const auto number = [](int64_t value) { return fmt::format(".uleb128 {}", value); };
  Lines lines;
  if (before.base != after.base || before.offset != after.offset)
    lines = {".byte\t0xc", number(after.base), number(after.offset)};
  for (const auto& [reg, offset] : before.saves) {
    if (!after.saves.contains(reg)) lines.insert(lines.end(), {".byte\t0x6", number(isa.dwarf_number(reg))});
  }
  for (const auto& [reg, offset] : after.saves) {
    if (offset < 0 && (!before.saves.contains(reg) || before.saves.at(reg) != offset))
      lines.insert(lines.end(), {".byte\t0x5", number(isa.dwarf_number(reg)), number(-offset / factor)});
  }
  return lines;
}

/// The frame as described by directives that hold for a whole function, such as `.frame` or `.save`.
struct Extent {
  int64_t size = 0;
  std::map<Reg, int64_t> saves{};
  std::optional<std::pair<Reg, int64_t>> pointer{};

  bool operator==(const Extent&) const = default;
};

bool is_summary_directive(const Statement& statement, const isa::Dialect& dialect) {
  return statement.kind == Statement::Kind::Directive &&
         contains(std::array{dialect.size_note, dialect.mask_note, dialect.push_note, dialect.pad_note,
                             dialect.pointer_note},
                  statement.name);
}

bool makes_frame(const Instruction& insn, const isa::Abi& abi) {
  const isa::Effect& effect = *insn.effect;
  const bool moves_saved = ((effect.reads | effect.written) & RegSet(abi.saved).set(abi.link)).any();
  return effect.written[abi.stack_pointer] || (effect.reads[abi.stack_pointer] && moves_saved);
}

bool changes_frame(const Function& original, const Function& changed, const Placement& placement, const isa::Abi& abi) {
  for (const auto& [statement, pieces] : placement.after) {
    for (const Placement::Piece& piece : pieces) {
      if (piece.is_insn() && makes_frame(changed.insns[piece.insn], abi)) return true;
    }
  }
  return std::ranges::any_of(original.insns, [&](const Instruction& insn) {
    return placement.dropped.contains(insn.statement) && makes_frame(insn, abi);
  });
}

class Mender {
 public:
  Mender(const Module& module, const Function& original, const Function& changed, const Placement& placement)
      : module_(module),
        statements_(module.source.statements),
        abi_(module.target.abi),
        dialect_(original.isa->dialect),
        unchanged_(place_code(module, original)),
        old_(module, original, unchanged_),
        new_(module, changed, placement) {}

  UnwindEdits run() {
    const std::vector<size_t>& own = old_.function.statements;
    if (std::ranges::any_of(own, [&](size_t i) { return statements_[i].name.starts_with(".cfi_"); })) mend_directives();
    if (changes_frame(old_.function, new_.function, new_.placement, abi_)) mend_data();
    if (std::ranges::any_of(own, [&](size_t i) { return is_summary_directive(statements_[i], dialect_); }))
      mend_summaries();
    return std::move(edits_);
  }

 private:
  static constexpr size_t kNewInsn = SIZE_MAX;

  /// The statements at whose instructions the directives are not true.
  std::set<size_t> untrue_in(const Framed& code, RuleReader& reader) const {
    std::set<size_t> untrue;
    std::optional<Rule> before_run;
    const auto check = [&](const Rule& rule, size_t insn, size_t name) {
      if (code.frames[insn].is_reached && !is_true_of(rule, code.frames[insn], abi_)) untrue.insert(name);
    };
    code.placement.walk(
        code.function,
        [&](size_t statement) {
          if (!before_run && statements_[statement].kind == Statement::Kind::Instruction) before_run = reader.rule;
          reader.follow(statement);
          const auto run = code.placement.kept.find(statement);
          if (run == code.placement.kept.end()) return;
          check(before_run.value_or(reader.rule), run->second.first, statement);
          before_run.reset();
        },
        [&](const Placement::Piece& piece, size_t) {
          if (piece.is_insn()) check(reader.rule, piece.insn, kNewInsn);
        });
    return untrue;
  }

  /// Calls `visit` with the instruction after which the rule changes, and with the rules before and after.
  template <typename Visit>
  void each_change(Visit visit) const {
    std::vector<bool> is_within(new_.frames.size());
    for (const auto& [statement, run] : new_.placement.kept) {
      for (size_t insn = run.first + 1; insn < run.last; ++insn) is_within[insn] = true;
    }
    Rule rule{.base = abi_.stack_pointer};
    for (size_t insn = 1; insn < new_.frames.size(); ++insn) {
      if (is_within[insn] || new_.function.insns[insn - 1].effect->has_slot) continue;
      const Rule next = rule_for(new_.frames[insn], rule, abi_);
      if (next != rule) visit(insn - 1, rule, next);
      rule = next;
    }
  }

  void mend_directives() {
    RuleReader old_reader(module_, old_.function);
    RuleReader new_reader(module_, new_.function);
    const auto has_frame = [&](const Framed& code) {
      return std::ranges::any_of(code.function.insns,
                                 [&](const Instruction& insn) { return insn.effect->written[abi_.stack_pointer]; });
    };
    if (std::ranges::includes(untrue_in(old_, old_reader), untrue_in(new_, new_reader)) &&
        has_frame(old_) == has_frame(new_))
      return;
    if (old_reader.is_foreign) {
      if (!changes_frame(old_.function, new_.function, new_.placement, abi_)) return;
      throw Unsupported("its new code has another frame, and its unwind notes cannot be written again");
    }
    for (const size_t index : old_.function.statements) {
      if (is_cfi_state_directive(statements_[index]) && !is_about_unknown_register(statements_[index]))
        edits_.replaced[index] = {};
    }
    each_change([&](size_t insn, const Rule& before, const Rule& after) {
      std::ranges::copy(directives_between(*old_.function.isa, before, after),
                        std::back_inserter(edits_.after_insn[insn]));
    });
  }

  bool is_about_unknown_register(const Statement& note) const {
    size_t number = 0;
    return note.is_one_of({".cfi_offset", ".cfi_restore"}) &&
           absl::SimpleAtoi(std::string(leading(note.rest, is_digit)), &number) &&
           (isa::set_of(old_.function.isa->dwarf_registers(number)) & RegSet(abi_.saved).set(abi_.link)).none();
  }

  /// The call frame instructions of a function start with an advance from its start to one of its labels.
  void mend_data() {
    std::map<std::string, size_t> starts;  // By section.
    for (const size_t index : old_.function.statements) {
      const auto [first, last] = module_.frame_advances.equal_range(module_.symbols.label_at(index).value_or(""));
      for (auto use = first; use != last; ++use) starts.emplace(module_.lines[use->second].section, use->second);
    }
    if (starts.empty()) return;
    Lines program;
    std::string previous(names_in(statements_[starts.begin()->second].rest).back());
    each_change([&](size_t insn, const Rule& before, const Rule& after) {
      std::string label = fmt::format(".Lframe_{}_{}", old_.function.name, insn);
      while (module_.labels.contains(label)) label += '_';
      edits_.after_insn[insn].push_back(label + ':');
      program.insert(program.end(), {".byte\t0x4", fmt::format(".4byte\t{}-{}", label, previous)});
      std::ranges::copy(data_between(*old_.function.isa, before, after), std::back_inserter(program));
      previous = label;
    });
    for (const auto& [section, start] : starts) {
      for (size_t i = start;
           i < statements_.size() && statements_[i].kind == Statement::Kind::Directive && !module_.lines[i].is_harmless;
           ++i)
        edits_.replaced[i] = {};
      edits_.replaced[start - 1] = program;
    }
  }

  Extent extent_of(const Frame& frame, std::optional<Reg> pointer) const {
    Extent extent{.saves = frame.saves()};
    for (const auto& [reg, offset] : extent.saves) extent.size = std::max(extent.size, -offset);
    if (frame.pointers.contains(abi_.stack_pointer)) extent.size = -frame.pointers.at(abi_.stack_pointer);
    if (pointer && frame.pointers.contains(*pointer)) extent.pointer = {*pointer, frame.pointers.at(*pointer)};
    return extent;
  }

  /// The distinct frame layouts at calls; or the fullest frame, if there is no call or no push directive in the
  /// dialect.
  std::vector<Extent> extents_of(const Framed& code, std::optional<Reg> pointer) const {
    std::vector<Extent> at_calls;
    Extent fullest;
    const auto fullness = [](const Extent& one) {
      return std::tuple(one.saves.size(), one.pointer.has_value(), one.size);
    };
    for (const size_t node : code.cfg.order()) {
      const Extent extent = extent_of(code.frames[node], pointer);
      if (fullness(extent) > fullness(fullest)) fullest = extent;
      if (code.cfg[node].transfer == analysis::Transfer::Call && !contains(at_calls, extent))
        at_calls.push_back(extent);
    }
    // The delay slot of a call may save one more register.
    return at_calls.empty() || dialect_.push_note.empty() ? std::vector{fullest} : at_calls;
  }

  void mend_summaries() {
    const isa::Isa& isa = *old_.function.isa;
    std::vector<size_t> notes;
    std::optional<Reg> pointer;
    for (const size_t index : old_.function.statements) {
      const Statement& note = statements_[index];
      if (is_summary_directive(note, dialect_)) notes.push_back(index);
      if (note.name == dialect_.pointer_note && !note.rest.empty()) pointer = isa.find_register(note.arguments()[0]);
    }
    const std::vector<Extent> before = extents_of(old_, pointer);
    const std::vector<Extent> after = extents_of(new_, pointer);
    if (std::ranges::all_of(after, [&](const Extent& extent) { return contains(before, extent); })) return;
    const auto is_fixed = [&](size_t index) { return statements_[index].is_expanded || statements_[index].is_inline; };
    if (after.size() > 1 || std::ranges::any_of(notes, is_fixed))
      throw Unsupported("its new code has a frame that its unwind notes cannot describe");
    Lines pushes = dialect_.push_note.empty() ? Lines() : pushes_for(after[0]);
    for (const size_t index : notes) {
      const Statement& note = statements_[index];
      const bool is_row = note.name == dialect_.size_note || note.name == dialect_.mask_note;
      const Lines lines = is_row ? Lines{row_for(note, after[0], before[0])} : std::exchange(pushes, {});
      if (!is_row || !lines[0].empty()) edits_.replaced[index] = lines;
    }
  }

  /// The new text of a directive, or empty if it stays as it is.
  std::string row_for(const Statement& note, const Extent& extent, const Extent& before) const {
    Lines arguments = note.arguments();
    if (arguments.size() < 2) return "";
    if (note.name == dialect_.size_note) {
      if (extent.size == before.size) return "";
      arguments[1] = std::to_string(extent.size);
    } else {
      if (extent.saves == before.saves) return "";
      Bits mask = 0;
      for (const auto& [reg, offset] : extent.saves) mask |= reg < 64 ? Bits{1} << reg : 0;
      arguments = {fmt::format("{:#010x}", mask), std::to_string(mask == 0 ? 0 : extent.saves.rbegin()->second)};
    }
    return fmt::format("{}\t{}", note.name, fmt::join(arguments, ","));
  }

  /// The directives of a prologue that would build this frame.
  Lines pushes_for(const Extent& extent) const {
    const isa::Isa& isa = *old_.function.isa;
    const int64_t word = isa.word / 8;
    const std::string& sign = dialect_.optional;
    std::map<int64_t, Reg, std::greater<>> slots;
    for (const auto& [reg, offset] : extent.saves) {
      if (isa.registers[reg].file != isa.registers[abi_.stack_pointer].file)
        throw Unsupported("its new code has a frame that its unwind notes cannot describe");
      slots[offset] = reg;
    }
    Lines lines;
    int64_t top = 0;
    const auto pad_to = [&](int64_t offset) {
      if (offset < top) lines.push_back(fmt::format("{} {}{}", dialect_.pad_note, sign, top - offset));
      top = offset;
    };
    for (auto slot = slots.begin(); slot != slots.end();) {
      pad_to(slot->first + word);
      Lines names;
      for (size_t above = SIZE_MAX; slot != slots.end() && slot->first == top - word && slot->second < above; ++slot) {
        names.insert(names.begin(), isa::print_register(isa, slot->second));
        above = slot->second;
        top -= word;
      }
      lines.push_back(fmt::format("{} {{{}}}", dialect_.push_note, fmt::join(names, ", ")));
    }
    if (const auto& pointer = extent.pointer) {
      lines.push_back(fmt::format("{} {}, {}, {}{}", dialect_.pointer_note, isa::print_register(isa, pointer->first),
                                  isa::print_register(isa, abi_.stack_pointer), sign, pointer->second - top));
    } else {
      pad_to(-extent.size);
    }
    return lines;
  }

  const Module& module_;
  const std::vector<Statement>& statements_;
  const isa::Abi& abi_;
  const isa::Dialect& dialect_;
  Placement unchanged_;
  Framed old_;
  Framed new_;
  UnwindEdits edits_;
};

}  // namespace

UnwindEdits update_unwind_directives(const Module& module, const Function& original, const Function& changed,
                                     const Placement& placement) {
  const auto is_note = [&](size_t index) {
    const Statement& statement = module.source.statements[index];
    return statement.name.starts_with(".cfi_") || is_summary_directive(statement, original.isa->dialect) ||
           (statement.kind == Statement::Kind::Label && module.frame_advances.contains(statement.name));
  };
  if (std::ranges::none_of(original.statements, is_note)) return {};
  return Mender(module, original, changed, placement).run();
}

bool may_invalidate_unwind_directives(const Module& module, const Function& original, const Function& changed,
                                      const Placement& placement) {
  RuleReader reader(module, original);
  bool has_summary = false;
  for (const size_t index : original.statements) {
    const Statement& statement = module.source.statements[index];
    reader.follow(index);
    has_summary = has_summary || (is_summary_directive(statement, original.isa->dialect) &&
                                  (statement.name == original.isa->dialect.push_note || statement.is_expanded));
  }
  return (has_summary || reader.is_foreign) && changes_frame(original, changed, placement, module.target.abi);
}

}  // namespace whittle::assembly
